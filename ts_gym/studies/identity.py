"""Fingerprints of settings and code, so that results from different ones are never mixed.

Code in a file counts by that file. Anything else counts by what its pickle would hold. The pickle's
own bytes would not do: they change between processes, with addresses, paths and the order of sets.
"""

import copyreg
import hashlib
import inspect
import io
import json
import pickle
import random
import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping
from functools import partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np
import pandas as pd
from gymnasium.envs.registration import load_env_creator

from ts_gym.common.origin import digest, is_ours
from ts_gym.decisions import DecisionSet
from ts_gym.decisions.graphs import is_networkx_graph
from ts_gym.experiments.local_code import file_of, local_file
from ts_gym.studies.sources import source_digests, with_submodules

# Their states differ in each process, and `from random import choice` brings one along.
_GLOBAL_GENERATORS = [draw.__self__ for draw in (random.choice, np.random.rand)]  # type: ignore[union-attr]
# What Python notes on a class as it is used, or takes from where it stands.
_CLASS_NOTES = {"__slotnames__", "__annotations__", "__doc__", "__firstlineno__"}
_CLASS_NOTES |= {"__annotate_func__", "__annotations_cache__"}


def fingerprint(*settings: Any) -> str:
    describer = _Describer()
    described = describer.describe(settings)
    # Any name in pickled code may be that of a module which it imports, or of a submodule.
    modules = with_submodules(describer.modules | describer.names, describer.names)
    return digest(json.dumps([described, source_digests(modules)]))


def _recipe(env: gym.Env[Any, Any]) -> list[Any]:
    """The code and the arguments that made an environment, or its state where they are unknown."""
    spec = env.spec
    recorded = {w.name: w.kwargs for w in spec.additional_wrappers} if spec else {}
    layers: list[Any] = []
    while isinstance(env, gym.Wrapper):
        state: Any = env.__getstate__()
        # `gym.make`'s own wrappers are not listed: the spec has their arguments.
        known = spec is not None and recorded.get(env.class_name(), {}) is not None
        layers.append([type(env), None if known else {**state, "env": None}])
        env = env.env
    if spec is None:
        return [layers, type(env), env.__getstate__()]
    maker: Any = spec.entry_point
    if isinstance(maker, str):
        maker = load_env_creator(maker)
    arguments = [sorted(spec.kwargs.items()), spec.max_episode_steps, spec.additional_wrappers]
    return [layers, type(env), spec.id, maker, arguments]


class _Describer:
    def __init__(self) -> None:
        self.modules: set[str] = set()
        """Those whose files count, if they are the user's."""
        self.names: set[str] = set()
        """Those that pickled code mentions."""
        self.known: ChainMap[int, tuple[Any, str]] = ChainMap()
        """Each value's description. The value is kept, so that no other gets its id."""

    def describe(self, value: Any) -> Any:
        if isinstance(value, np.number | np.bool_):
            value = value.item()
        if isinstance(value, float) and value.is_integer():
            return int(value)
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, bytes | bytearray):
            return [digest(bytes(value))]
        if id(value) not in self.known:
            self.known[id(value)] = value, "itself"
            parts = [self.describe(part) for part in self._parts(value)]
            self.known[id(value)] = value, digest(json.dumps(parts))
        return [self.known[id(value)][1]]

    def _alone(self, value: Any) -> str:
        """A description that does not depend on which member of a set came first."""
        self.known = self.known.new_child()
        described = json.dumps(self.describe(value))
        self.known = self.known.parents
        return described

    def _parts(self, value: Any) -> list[Any]:
        """What makes a value what it is."""
        if type(value) in (list, tuple):
            return list(value)
        if isinstance(value, set | frozenset):
            return ["set", *sorted(map(self._alone, value))]
        if isinstance(value, Mapping):
            return [type(value), *value.items()]
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        if isinstance(value, CodeType):
            return self._code(value)
        return _object_parts(value)

    def _module(self, module: ModuleType) -> list[Any]:
        self.modules.add(module.__name__)
        return [module.__name__]

    def _definition(self, code: Any) -> list[Any]:
        """A class or a function."""
        home = str(code.__module__)
        name = f"{home}:{code.__qualname__}"
        self.modules.add(home)
        module = sys.modules.get(home)
        file = file_of(module)
        pickled = cloudpickle.Pickler(io.BytesIO()).reducer_override(code)
        # Otherwise it is a notebook's, a script's, or made by a call.
        has_name = pickled is NotImplemented
        if is_ours(code) or (file and home != "__main__" and not local_file(module)):
            source = file.read_bytes() if file and not is_ours(code) else None
            return [name, source, None if has_name else _closure(code)]
        if has_name and (file or home in sys.builtin_module_names):
            return [name, code.__bases__ if isinstance(code, type) else None]
        if isinstance(code, type):
            members = {key: part for key, part in code.__dict__.items() if key not in _CLASS_NOTES}
            return [name, code.__bases__, members]
        defaults = [code.__defaults__, code.__kwdefaults__]
        return [name, code.__code__, defaults, dict(code.__dict__), _closure(code), _globals(code)]

    def _code(self, code: CodeType) -> list[Any]:
        self.names.update(code.co_names, filter(_is_dotted_name, code.co_consts))
        return [code.co_code, code.co_consts, code.co_names, code.co_varnames]


def _is_dotted_name(text: Any) -> bool:
    return isinstance(text, str) and all(map(str.isidentifier, text.split(".")))


def _closure(code: Any) -> list[Any]:
    cells = code.__closure__ if isinstance(code, FunctionType) else None
    return [cell.cell_contents for cell in cells or () if cell != CellType()]


def _globals(function: FunctionType) -> list[tuple[str, Any]]:
    """Those that its pickle takes along."""
    # A copy cannot be found by its name, so it is pickled by value.
    nameless = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    _, _, (_, state), *_ = cloudpickle.Pickler(io.BytesIO()).reducer_override(nameless)
    return sorted(state["__globals__"].items())


def _object_parts(value: Any) -> list[Any]:
    if any(value is generator for generator in _GLOBAL_GENERATORS):
        return [type(value)]
    if isinstance(value, partial):
        return [value.func, value.args, sorted(value.keywords.items())]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, classmethod | staticmethod):
        return [value.__func__]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if callable(value) and (inner := inspect.unwrap(value)) is not value:  # cached, or compiled
        return [type(value), inner]
    if isinstance(value, gym.Env):
        return _recipe(value)
    if isinstance(value, DecisionSet):
        if is_ours(type(value)):
            return [type(value), value.arguments()]
        return [type(value), {**value.__getstate__(), "geometry": None}]  # kept on first use
    if is_networkx_graph(value):  # its pickle also holds whichever views have been used
        return [type(value), value.graph, dict(value.nodes), dict(value.edges)]
    if isinstance(value, pd.DataFrame | pd.Series):
        labels = [pd.util.hash_pandas_object(axis).to_numpy().tobytes() for axis in value.axes]
        return [labels, value.to_numpy()]
    if isinstance(value, np.ndarray):
        return _array_parts(value)
    # Neither library is imported here, and their pickles hold addresses and clocks.
    lineage = {f"{cls.__module__}.{cls.__name__}" for cls in type(value).__mro__}
    if "torch.Tensor" in lineage:
        return [value.detach().cpu().double().numpy()]
    if "stable_baselines3.common.base_class.BaseAlgorithm" in lineage:
        return [type(value), type(value.policy), value.policy.parameters_to_vector()]
    return _pickled_parts(value)


def _array_parts(array: np.ndarray) -> list[Any]:
    if array.dtype.kind not in "biuf":
        return [array.tolist()]
    numbers = np.ascontiguousarray(array, float)
    return [array.shape, hashlib.sha256(numbers.data).hexdigest(), np.ma.getmask(array)]


def _pickled_parts(value: Any) -> list[Any]:
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    except (TypeError, RuntimeError, pickle.PicklingError):  # a lock or an open file is no setting
        return [type(value)]
    if isinstance(recipe, str):
        return [type(value), recipe]
    return [type(value), *(list(part) if isinstance(part, Iterator) else part for part in recipe)]
