"""A search down many columns at once, in vector registers.

LLVM vectorises only innermost loops, and so would go through memory for each row.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

from ts_gym.common.arrays import Floats, Ints
from ts_gym.engine.lowering import WORD

TIED = -1

Scan = Callable[[NDArray[Any], int, Floats, Ints], None]


def column_scan(width: int, folded: bool = False) -> Scan:
    """Make `scan(values, first, tops, rows)`, for so many columns from the `first` on.

    It writes each one's largest value, and its row or `TIED`, into the same places of `tops` and
    `rows`. NaN is passed over. A `folded` scan first cuts a single column into rows of that
    width, and does not see what is left over.
    """

    def scan(values: NDArray[Any], first: int, tops: Floats, rows: Ints) -> None:
        if folded:
            values = values[: len(values) - len(values) % width].reshape(-1, width)
        columns = slice(first, first + width)
        tops[columns] = np.fmax.reduce(values[:, columns].astype(float), initial=-np.inf)
        leading = values[:, columns] == tops[columns]
        alone = (leading.sum(0) == 1) & (tops[columns] > -np.inf)
        rows[columns] = np.where(alone, leading.argmax(0), TIED)

    type_callable(scan)(lambda context: lambda values, first, tops, rows: types.none)
    kinds = types.Array, types.int64, types.float64[::1], types.int64[::1]
    lower_builtin(scan, *kinds)(partial(_lower_scan, width, folded))
    return scan


def _lower_scan(
    width: int, folded: bool, context: Any, builder: Any, called: Any, arguments: Any
) -> Any:
    kind = called.args[0]
    first = arguments[1]
    values = context.make_array(kind)(context, builder, arguments[0])

    def cell(row: Any, offset: int) -> Any:
        place = [row, builder.add(first, WORD(offset))]
        if folded:
            place = [builder.add(builder.mul(row, WORD(width)), WORD(offset)), WORD(0)]
        address = cgutils.get_item_pointer(context, builder, kind, values, place)
        number = context.unpack_value(builder, kind.dtype, address)
        return context.cast(builder, number, kind.dtype, types.float64)

    count = builder.extract_value(values.shape, 0)
    if folded:
        count = builder.udiv(count, WORD(width))
    found = _emit_loop(builder, width, count, cell)
    for vector, out_kind, out in zip(found, called.args[2:], arguments[2:], strict=True):
        start = builder.gep(context.make_array(out_kind)(context, builder, out).data, [first])
        builder.store(vector, builder.bitcast(start, vector.type.as_pointer()), align=8)
    return context.get_dummy_value()


def _emit_loop(builder: Any, width: int, count: Any, cell: Any) -> tuple[Any, Any]:
    numbers = ir.VectorType(ir.DoubleType(), width)
    rows = ir.VectorType(WORD, width)
    tied = rows([TIED] * width)
    top = cgutils.alloca_once_value(builder, numbers([-np.inf] * width))
    leader = cgutils.alloca_once_value(builder, tied)
    row = cgutils.alloca_once_value(builder, rows([0] * width))
    with cgutils.for_range(builder, count) as loop:
        value = numbers(None)
        for offset in range(width):  # LLVM joins the loads of neighbouring cells into one
            value = builder.insert_element(value, cell(loop.index, offset), WORD(offset))
        best, here = builder.load(top), builder.load(row)
        above = builder.fcmp_ordered(">", value, best)
        level = builder.fcmp_ordered("==", value, best)
        builder.store(builder.select(above, value, best), top)
        kept = builder.select(level, tied, builder.load(leader))
        builder.store(builder.select(above, here, kept), leader)
        builder.store(builder.add(here, rows([1] * width)), row)
    return builder.load(top), builder.load(leader)
