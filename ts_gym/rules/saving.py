"""Agents on disk: a zip of `agent.json` and one `.npy` array for each named piece of state.

Arrays have the copy as their first axis, whatever the layout in memory. Nothing is pickled.
"""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ts_gym import decisions as sets
from ts_gym import registry
from ts_gym.common import archives, notation
from ts_gym.common.labelling import labels_of
from ts_gym.engine import Kernel, Link, parts_of, scratch_of, state_of
from ts_gym.protocol.problem import Problem
from ts_gym.rules.face import Face
from ts_gym.rules.rule import Rule

FORMAT = archives.Format("agent", 3)
STORED_SETS = {
    kind.__name__: kind
    for kind in (
        sets.Experts,
        sets.Finite,
        sets.TopK,
        sets.Paths,
        sets.Assignments,
        sets.Rankings,
        sets.SpanningTrees,
        sets.Cube,
        sets.Ball,
    )
}


def write_agent(rule: Rule, face: Face, new: Rule | None, file: BinaryIO) -> None:
    """For a user's class, `new` is the same agent before it has played."""
    name = registry.name_of(type(rule))
    if name is None:
        raise TypeError(f"to save a {type(rule).__name__}, name it with ts_gym.register_agent")
    problem = {field.name: getattr(rule.problem, field.name) for field in fields(Problem)}
    decisions = problem.pop("decisions")
    known = type(decisions) in STORED_SETS.values()
    in_use = parameters_in_use(rule)
    labelled = {
        name
        for name, value in rule.given_parameters.items()
        if labels_of(value) or isinstance(value, Mapping)
    }
    header = {
        **FORMAT.stamp,
        "agent": name,
        "parameters": in_use,
        "given": rule.given_parameters | {name: in_use[name] for name in labelled & in_use.keys()},
        "range_use": rule.range_use.value,
        "problem": problem,
        "decisions": {"kind": type(decisions).__name__, "n": decisions.n},
        "decisions_arguments": decisions.arguments() if known else None,
        "copies": face.copies,
        "seeds": face.seeds,
        "attributes": {} if new is None else _changed_attributes(rule, new),
        **face.notes(),
    }
    text = json.dumps(header, default=_plain, indent=1)
    with zipfile.ZipFile(file, "w") as archive:
        archives.write(archive, FORMAT, text, arrays_of(rule, face))


def arrays_of(rule: Rule, face: Face) -> dict[str, NDArray[Any]]:
    """Views of the live arrays, with the copy first."""
    arrays = state_of(rule) | {f"turn.{name}": array for name, array in face.arrays().items()}
    return {key: np.moveaxis(np.atleast_1d(array), -1, 0) for key, array in arrays.items()}


def parameters_in_use(rule: Rule) -> dict[str, Any]:
    """The values of the parameters, as JSON gives them back."""
    names = notation.keywords(type(rule).tune)
    storable = str | int | float | tuple | list | np.ndarray | np.generic
    values = {k: v for k, v in rule.parameters.items() if k in names and isinstance(v, storable)}
    return dict(json.loads(json.dumps(values, default=_plain)))


def _changed_attributes(rule: Rule, new: Rule) -> dict[str, Any]:
    """The state that a user's Python keeps outside arrays, which must be plain enough for JSON."""
    import cloudpickle

    new_shapes = {path: array.shape for path, array in state_of(new).items()}
    lost = [path for path, array in state_of(rule).items() if array.shape != new_shapes.get(path)]
    in_arrays = {id(part) for _, part in parts_of(rule)}
    before = new.__getstate__()
    changed = {}
    for name, value in rule.__getstate__().items():
        kept_elsewhere = id(value) in in_arrays or isinstance(value, Kernel | Link | Face | Problem)
        if kept_elsewhere or callable(value) or name in scratch_of(type(rule)):
            continue
        if name in before and cloudpickle.dumps(value) == cloudpickle.dumps(before[name]):
            continue
        if name not in ("fixed_names", "range_use", "given_parameters"):
            changed[name] = value
    lost += [name for name, value in changed.items() if not _survives_json(value)]
    if lost:
        raise TypeError(
            f"cannot save {type(rule).__name__}.{lost[0]}: keep state in arrays that start makes "
            "and Dice, or in plain numbers, text, lists and dicts with text keys; "
            "or name it in `scratch`"
        )
    return changed


def _survives_json(value: Any) -> bool:
    try:
        return bool(json.loads(json.dumps(value, default=_plain)) == value)
    except (TypeError, ValueError):
        return False


def _plain(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"cannot save {value!r}: labels must be numbers, text or tuples of them")
    return value.tolist()
