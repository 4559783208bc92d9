"""Reading and writing one cell of an array or of a record of arrays, for loops over lanes.

An array's last axis is the lane. A cell has a place, counted through the whole array, and a lane.
An array with one axis has a value for each lane, and a number is the same everywhere.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

from ts_gym.engine.faults import MISFIT
from ts_gym.engine.lowering import WORD, KernelType, make_array, numba_type, read_field


def flat(array: NDArray[Any]) -> NDArray[Any]:
    """A view of a C-contiguous array as one row, for one long loop in place of nested ones."""
    return array.reshape(-1)


def load(source: Any, place: int, lane: int) -> Any:
    """A number, or for a record or a tuple, the same with a number in place of each array."""
    if isinstance(source, tuple):
        cells = [load(part, place, lane) for part in source]
        return tuple(cells) if type(source) is tuple else type(source)(*cells)
    if isinstance(source, np.ndarray):
        return source[lane] if source.ndim == 1 else flat(source)[place]
    return source


def store(target: Any, place: int, value: Any) -> None:
    if isinstance(target, tuple):
        for part, cell in zip(target, value, strict=True):
            store(part, place, cell)
    else:
        flat(target)[place] = value


def each(out: Any, formula: Callable[..., Any], *inputs: Any) -> None:
    """out = formula(*inputs), cell by cell."""
    first = out[0] if isinstance(out, tuple) else out
    for place in range(first.size):
        store(out, place, formula(*load(inputs, place, place % first.shape[-1])))


def _members(kind: Any) -> list[Any] | None:
    """The types within a record or a tuple."""
    if isinstance(kind, KernelType) and issubclass(kind.layout.cls, tuple):
        return [numba_type(field) for _, field in kind.layout.fields]
    return list(kind) if isinstance(kind, types.BaseTuple) else None


def _unpack(context: Any, builder: Any, kind: Any, value: Any) -> list[tuple[Any, Any]]:
    if isinstance(kind, KernelType):
        values = [read_field(context, builder, kind, value, name) for name in kind.places]
    else:
        values = [builder.extract_value(value, i) for i in range(len(kind))]
    return list(zip(_members(kind) or (), values, strict=True))


def _arrays_in(kind: Any) -> list[Any]:
    members = _members(kind)
    if members is None:
        return [kind] if isinstance(kind, types.Array) else []
    return [array for member in members for array in _arrays_in(member)]


def _is_contiguous(kind: Any) -> bool:
    return all(array.layout == "C" for array in _arrays_in(kind))


def _cell_type(kind: Any) -> Any:
    members = _members(kind)
    if members is None:
        return kind.dtype if isinstance(kind, types.Array) else types.unliteral(kind)
    record = kind.layout.cls if isinstance(kind, KernelType) else None
    return types.BaseTuple.from_types(list(map(_cell_type, members)), record)


def _fits(target: Any, value: Any) -> bool:
    members = _members(target)
    if members is None:
        return isinstance(value, types.Number | types.Boolean)
    matching = isinstance(value, types.BaseTuple) and len(value) == len(members)
    return matching and all(map(_fits, members, value))


def _address(context: Any, builder: Any, kind: Any, array: Any, place: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [place])


def _read(context: Any, builder: Any, kind: Any, value: Any, place: Any, lane: Any) -> Any:
    if _members(kind) is not None:
        members = _unpack(context, builder, kind, value)
        cells = [_read(context, builder, *member, place, lane) for member in members]
        return context.make_tuple(builder, _cell_type(kind), cells)
    if not isinstance(kind, types.Array):
        return context.cast(builder, value, kind, _cell_type(kind))
    address = _address(context, builder, kind, value, lane if kind.ndim == 1 else place)
    return context.unpack_value(builder, kind.dtype, address)


def _write(
    context: Any, builder: Any, kind: Any, target: Any, place: Any, cell_kind: Any, cell: Any
) -> None:
    if _members(kind) is None:
        number = context.cast(builder, cell, cell_kind, kind.dtype)
        address = _address(context, builder, kind, target, place)
        context.pack_value(builder, kind.dtype, number, address)
        return
    cells = _unpack(context, builder, cell_kind, cell)
    for member, part in zip(_unpack(context, builder, kind, target), cells, strict=True):
        _write(context, builder, *member, place, *part)


@type_callable(flat)
def _type_flat(_: Any) -> Any:
    return lambda array: array.copy(ndim=1) if array.layout == "C" else None


@lower_builtin(flat, types.Array)
def _lower_flat(context: Any, builder: Any, called: Any, values: Any) -> Any:
    source = context.make_array(called.args[0])(context, builder, values[0])
    return make_array(context, builder, called.return_type, source.data, [source.nitems])


@type_callable(load)
def _type_load(_: Any) -> Any:
    return lambda source, place, lane: _cell_type(source) if _is_contiguous(source) else None


@lower_builtin(load, types.Any, types.Integer, types.Integer)
def _lower_load(context: Any, builder: Any, called: Any, values: Any) -> Any:
    return _read(context, builder, called.args[0], *values)


@type_callable(store)
def _type_store(_: Any) -> Any:
    def result(target: Any, place: Any, value: Any) -> Any:
        if not _fits(target, value):
            raise TypingError(MISFIT)
        return types.none if _is_contiguous(target) else None

    return result


@lower_builtin(store, types.Any, types.Integer, types.Any)
def _lower_store(context: Any, builder: Any, called: Any, values: Any) -> Any:
    target, place, cell = values
    _write(context, builder, called.args[0], target, place, called.args[2], cell)
    return context.get_dummy_value()


@infer_global(each)
class _EachTemplate(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        out, formula, *inputs = map(types.unliteral, arguments)
        if keywords or not all(map(_is_contiguous, [out, *inputs])):
            return None
        called = _formula_signature(self.context, formula, inputs)
        if called is None or not _fits(out, called.return_type):
            raise TypingError(MISFIT)
        return signature(types.none, out, formula, *inputs)


def _formula_signature(typing: Any, formula: Any, inputs: Any) -> Any:
    return typing.resolve_function_type(formula, tuple(map(_cell_type, inputs)), {})


@lower_builtin(each, types.VarArg(types.Any))
def _lower_each(context: Any, builder: Any, called: Any, values: Any) -> Any:
    """The loop is written into its caller, which alone can see if `out` is also an input.

    Compiled apart, it would be vectorised only for arrays that do not overlap.
    """
    (out, formula, *inputs) = called.args
    (target, owner, *sources) = values
    inner = _formula_signature(context.typing_context, formula, inputs)
    run = context.get_function(formula, inner)
    rows, lanes = _extent(context, builder, out, target, inputs)
    with cgutils.for_range(builder, rows) as row, cgutils.for_range(builder, lanes) as lane:
        place = builder.add(builder.mul(row.index, lanes), lane.index)
        cells = [owner] if inner.recvr else []
        for kind, source, wanted in zip(inputs, sources, inner.args, strict=True):
            cell = _read(context, builder, kind, source, place, lane.index)
            cells.append(context.cast(builder, cell, _cell_type(kind), wanted))
        _write(context, builder, out, target, place, inner.return_type, run(builder, cells))
    return context.get_dummy_value()


def _extent(context: Any, builder: Any, kind: Any, value: Any, inputs: Any) -> list[Any]:
    """The rows and lanes of a loop: one long row, unless some input has a value for each lane."""
    if _members(kind) is not None:
        kind, value = _unpack(context, builder, kind, value)[0]
    array = context.make_array(kind)(context, builder, value)
    if kind.ndim == 2 and any(a.ndim == 1 for source in inputs for a in _arrays_in(source)):
        return [builder.extract_value(array.shape, axis) for axis in (0, 1)]
    return [WORD(1), array.nitems]
