"""Scalar formulas, applied to every arm of every run. The engine's `each` is one more.

A formula is a compiled function or method of numbers. Its inputs here may be (rows, lanes) arrays,
arrays with a value for each lane, numbers, or records: named tuples of such arrays, of which the
formula gets a named tuple of numbers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.common.arrays import Floats, Ints
from ts_gym.engine import aligned, compiled, each, load, store
from ts_gym.numerics.lanes import fill

Formula = Callable[..., Any]


def spread_out(first: Any, *shape: int) -> Any:
    """An array full of a number, or a record of such arrays from a named tuple."""
    if isinstance(first, tuple) and type(first) is not tuple:
        return type(first)(*(spread_out(part, *shape) for part in first))
    if not isinstance(first, int | float | np.number):
        raise TypeError(f"a belief must be a number or a NamedTuple of numbers, not {first!r:.80}")
    dtype = np.float32 if isinstance(first, np.float32) else np.float64
    return aligned(np.full(shape, first, dtype))


@compiled
def sum_each(out: NDArray[Any], rows: int, formula: Formula, *inputs: Any) -> None:
    """Each lane's sum of formula(*inputs) over the rows."""
    lanes = len(out)
    fill(out, 0)
    for row in range(rows):
        for lane in range(lanes):
            out[lane] += formula(*load(inputs, row * lanes + lane, lane))


@compiled
def fold(out: Any, rows: int, lanes: int, formula: Formula, *inputs: Any) -> None:
    """Row by row, each lane's out = formula(out, *inputs)."""
    for row in range(rows):
        for lane in range(lanes):
            cells = load(inputs, row * lanes + lane, lane)
            store(out, lane, formula(load(out, lane, lane), *cells))


@compiled
def revise(beliefs: Any, arms: Ints, formula: Formula, *inputs: Any) -> None:
    """For each lane's own arm alone, belief = formula(belief, *inputs)."""
    lanes = len(arms)
    for lane in range(lanes):
        place = arms[lane] * lanes + lane
        store(beliefs, place, formula(load(beliefs, place, lane), *load(inputs, lane, lane)))


@compiled
def revise_together(beliefs: Any, arms: Ints, row: Any, formula: Formula, rewards: Floats) -> None:
    """Like `revise`, by way of a `row` with a belief for each lane, so that divisions vectorise."""
    lanes = len(arms)
    for lane in range(lanes):
        store(row, lane, load(beliefs, arms[lane] * lanes + lane, lane))
    each(row, formula, row, rewards)
    for lane in range(lanes):
        store(beliefs, arms[lane] * lanes + lane, load(row, lane, lane))
