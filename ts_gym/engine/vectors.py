"""A search down many columns at once, in vector registers.

LLVM vectorises only innermost loops, and so would go through memory for each row.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

from ts_gym.common.arrays import Floats, Ints
from ts_gym.engine.lowering import WORD

COLUMNS = 16
TIED = -1

_VALUES = ir.VectorType(ir.DoubleType(), COLUMNS)
_ROWS = ir.VectorType(WORD, COLUMNS)


def scan_columns(values: NDArray[Any], first: int, tops: Floats, rows: Ints) -> None:
    """For `COLUMNS` columns from the `first` on: the largest value, and its row or `TIED`.

    They go into the same places of `tops` and `rows`. NaN is passed over.
    """
    columns = slice(first, first + COLUMNS)
    tops[columns] = np.fmax.reduce(values[:, columns].astype(float), initial=-np.inf)
    leading = values[:, columns] == tops[columns]
    alone = (leading.sum(0) == 1) & (tops[columns] > -np.inf)
    rows[columns] = np.where(alone, leading.argmax(0), TIED)


def scan_folded(values: NDArray[Any], first: int, tops: Floats, rows: Ints) -> None:
    """The same, for a single column cut into rows of `COLUMNS`. What is left over is not seen."""
    whole = len(values) - len(values) % COLUMNS
    scan_columns(values[:whole].reshape(-1, COLUMNS), first, tops, rows)


def _lower_scan(function: Any, folded: bool) -> None:
    type_callable(function)(lambda context: lambda values, first, tops, rows: types.none)

    @lower_builtin(function, types.Array, types.int64, types.float64[::1], types.int64[::1])
    def _(context: Any, builder: Any, called: Any, arguments: Any) -> Any:
        kind, first = called.args[0], arguments[1]
        values = context.make_array(kind)(context, builder, arguments[0])

        def cell(row: Any, offset: int) -> Any:
            place = [row, builder.add(first, WORD(offset))]
            if folded:
                place = [builder.add(builder.mul(row, WORD(COLUMNS)), WORD(offset)), WORD(0)]
            address = cgutils.get_item_pointer(context, builder, kind, values, place)
            number = context.unpack_value(builder, kind.dtype, address)
            return context.cast(builder, number, kind.dtype, types.float64)

        count = builder.extract_value(values.shape, 0)
        found = _scan(builder, builder.udiv(count, WORD(COLUMNS)) if folded else count, cell)
        for vector, out_kind, out in zip(found, called.args[2:], arguments[2:], strict=True):
            start = builder.gep(context.make_array(out_kind)(context, builder, out).data, [first])
            builder.store(vector, builder.bitcast(start, vector.type.as_pointer()), align=8)
        return context.get_dummy_value()


def _scan(builder: Any, count: Any, cell: Callable[[Any, int], Any]) -> tuple[Any, Any]:
    """Emit the loop. LLVM joins the loads of neighbouring cells into one."""
    tied = _ROWS([TIED] * COLUMNS)
    top = cgutils.alloca_once_value(builder, _VALUES([-np.inf] * COLUMNS))
    leader = cgutils.alloca_once_value(builder, tied)
    row = cgutils.alloca_once_value(builder, _ROWS([0] * COLUMNS))
    with cgutils.for_range(builder, count) as loop:
        value = _VALUES(None)
        for offset in range(COLUMNS):
            value = builder.insert_element(value, cell(loop.index, offset), WORD(offset))
        best, here = builder.load(top), builder.load(row)
        above = builder.fcmp_ordered(">", value, best)
        level = builder.fcmp_ordered("==", value, best)
        builder.store(builder.select(above, value, best), top)
        kept = builder.select(level, tied, builder.load(leader))
        builder.store(builder.select(above, here, kept), leader)
        builder.store(builder.add(here, _ROWS([1] * COLUMNS)), row)
    return builder.load(top), builder.load(leader)


_lower_scan(scan_columns, folded=False)
_lower_scan(scan_folded, folded=True)
