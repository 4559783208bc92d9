"""What `manifest.json` holds. It lists cells: an agent on a problem, under an id."""

import json
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

import ts_gym
from ts_gym.common.files import check_format
from ts_gym.experiments.players.player import Measures
from ts_gym.experiments.results.outcome import Outcome

FORMAT = "ts-gym results"
VERSION = 1
Manifest = dict[str, Any]

# A shape is a type, a dictionary of the keys that must be there, or a list of its items' shape.
_FACTS = {
    "description": str,
    "protocol": str,
    "uses_range": bool,
    "bound_source": str,
    "vacuous": bool,
}
_CELL = {"id": str, "problem": str, "agent": str, "horizon": int, "bound": list | None, **_FACTS}
# Version 0.1 wrote none of these.
_LATER_KEYS = {"n_arms": int | None, "arm_counts": list | None, "lai_robbins_rate": float | None}
_LATER_KEYS |= {"arm_labels": list | None, "fixed_means": bool | None}
_SETTINGS = {"name": str, "options": dict, "swept": dict}
_STUDY_CELL = {
    **_CELL,
    "problem_settings": {**_SETTINGS, "env": str},
    "agent_settings": {**_SETTINGS, "agent": str},
}
_COMMON = {"kind": str, "libraries": dict, "runs": int, "checkpoints": dict}
_KINDS = {
    "comparison": {"settings": dict, "cells": [_CELL]},
    "study": {
        "settings": {"title": str, "seed": int, "first_run_seed": int},
        "cells": [_STUDY_CELL],
        "earlier_cells": [_STUDY_CELL],
    },
}


def new_manifest(kind: str, **contents: Any) -> Manifest:
    header = {"format": FORMAT, "version": VERSION, "kind": kind, "libraries": _libraries()}
    return header | contents


def read_manifest(file: Path) -> Manifest:
    try:
        manifest = json.loads(file.read_bytes())
        check_format(manifest, FORMAT, VERSION)
        _check_contents(manifest)
    except ValueError as error:
        raise ValueError(f"cannot read {file}: {error}") from None
    return manifest


def _check_contents(manifest: Manifest) -> None:
    _check_shape(manifest, _COMMON, "")
    if manifest["kind"] not in _KINDS:
        raise ValueError(f"it is of the unknown kind {manifest['kind']!r:.40}")
    _check_shape(manifest, _KINDS[manifest["kind"]], "")
    horizons = {str(cell["horizon"]): [int] for cell in manifest["cells"]}
    _check_shape(manifest["checkpoints"], horizons, "checkpoints")
    for number, cell in enumerate(manifest["cells"]):
        _check_shape(dict.fromkeys(_LATER_KEYS) | cell, _LATER_KEYS, f"cells[{number}]")
        _check_counts(cell, len(manifest["checkpoints"][str(cell["horizon"])]))
        if cell.get("arm_labels") is not None and len(cell["arm_labels"]) != cell.get("n_arms"):
            raise ValueError("it is damaged: arm_labels is not a name for each arm")
    if manifest["runs"] < 1 or not manifest["cells"]:
        raise ValueError("it is damaged: it lists no runs")


def _check_counts(cell: dict[str, Any], checkpoints: int) -> None:
    if cell.get("arm_counts") is None:
        return
    with suppress(ValueError):  # from rows of different lengths
        counts = np.array(cell["arm_counts"])
        if counts.dtype.kind == "i" and counts.shape == (checkpoints, cell.get("n_arms")):
            return
    raise ValueError("it is damaged: arm_counts is not a count for each checkpoint and arm")


def _check_shape(value: Any, shape: Any, where: str) -> None:
    kind = type(shape) if isinstance(shape, dict | list) else shape
    if not isinstance(value, kind):
        raise ValueError(f"it is damaged: {where} cannot be {value!r:.40}")
    if isinstance(shape, list):
        for number, item in enumerate(value):
            _check_shape(item, shape[0], f"{where}[{number}]")
    elif isinstance(shape, dict):
        for key, inner in shape.items():
            place = f"{where}.{key}".removeprefix(".")
            if key not in value:
                raise ValueError(f"it is damaged: the key {place} is missing")
            _check_shape(value[key], inner, place)


@cache
def _libraries() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in ("gymnasium", "numba", "numpy", "scipy")}
    return {"ts-gym": ts_gym.__version__, **versions}


def cell_entry(
    identity: str, problem: str, agent: str, outcome: Outcome, horizon: int, rate: float | None
) -> dict[str, Any]:
    """What the manifest says of a cell."""
    facts = {key: getattr(outcome, key) for key in _FACTS}
    bound = None
    if outcome.bound is not None and np.isfinite(outcome.bound).all():
        bound = outcome.bound.tolist()
    counts = {} if outcome.arm_counts is None else {"arm_counts": outcome.arm_counts.tolist()}
    return {
        "id": identity,
        "problem": problem,
        "agent": agent,
        "horizon": horizon,
        **facts,
        "uses_range": bool(outcome.uses_range),
        "protocol": str(outcome.protocol or ""),
        "bound": bound,
        "lai_robbins_rate": rate,
        "n_arms": outcome.n_arms,
        "arm_labels": outcome.arm_labels,
        "fixed_means": outcome.fixed_means,
        **counts,
    }


def outcome_of(cell: dict[str, Any], measures: Measures, places: Any = slice(None)) -> Outcome:
    """`places` are those of the cell's checkpoints that the measures have."""
    bound = None if cell["bound"] is None else np.array(cell["bound"], float)[places]
    facts = {key: cell[key] for key in _FACTS}
    outcome = Outcome(**facts, bound=bound, measures=measures, n_arms=cell.get("n_arms"))
    outcome.arm_labels = cell.get("arm_labels")
    outcome.fixed_means = cell.get("fixed_means")
    if cell.get("arm_counts") is not None:
        outcome.arm_counts = np.array(cell["arm_counts"], np.int32)[places]
    if "length" not in measures:  # uneven runs wait until their curves are cut
        outcome.condense_arms()
    return outcome
