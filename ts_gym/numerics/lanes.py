"""Loops that many kernels share. Arrays are (choices, lanes): a lane is one independent run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.common.arrays import Floats, Ints
from ts_gym.engine import compiled, flat, larger


@compiled
def fill(array: NDArray[Any], value: Any) -> None:
    cells = flat(array)
    for i in range(len(cells)):
        cells[i] = value


@compiled
def copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    to, cells = flat(target), flat(source)
    for i in range(len(to)):
        to[i] = cells[i]


@compiled
def broadcast(target: NDArray[Any], column: NDArray[Any]) -> None:
    """Copy one vector into every lane."""
    for k in range(target.shape[0]):
        value = column[k]
        for lane in range(target.shape[1]):
            target[k, lane] = value


@compiled
def add(target: Floats, source: NDArray[Any], scale: float) -> None:
    """target += scale * source."""
    to, cells = flat(target), flat(source)
    for i in range(len(to)):
        to[i] += scale * cells[i]


@compiled
def take(out: Floats, values: Floats, rows: Ints) -> None:
    """Each lane's value in its own row."""
    for lane in range(len(rows)):
        out[lane] = values[np.uint64(rows[lane]), lane]


@compiled
def total(out: Floats, values: Floats) -> None:
    """Each lane's sum."""
    fill(out, 0.0)
    for k in range(values.shape[0]):
        for lane in range(values.shape[1]):
            out[lane] += values[k, lane]


@compiled
def any_lane(flags: Ints) -> bool:
    found = 0
    for lane in range(len(flags)):
        found |= flags[lane]
    return found != 0


@compiled
def dot(out: Floats, left: Floats, right: Floats) -> None:
    """Each lane's inner product."""
    fill(out, 0.0)
    for k in range(left.shape[0]):
        for lane in range(left.shape[1]):
            out[lane] += left[k, lane] * right[k, lane]


@compiled
def all_within(values: NDArray[Any], low: float, high: float) -> bool:
    inside, cells = True, flat(values)
    for i in range(len(cells)):
        inside &= (low <= cells[i]) & (cells[i] <= high)
    return inside


@compiled
def largest(out: Floats, values: Floats) -> None:
    """Each lane's maximum."""
    if values.shape[1] == 1:  # in four registers, so that a step need not wait on the last
        n = values.shape[0]
        a = b = c = d = -np.inf
        for k in range(n >> 2):
            a, b = larger(values[4 * k, 0], a), larger(values[4 * k + 1, 0], b)
            c, d = larger(values[4 * k + 2, 0], c), larger(values[4 * k + 3, 0], d)
        for k in range(n & ~3, n):
            a = larger(values[k, 0], a)
        out[0] = larger(larger(a, b), larger(c, d))
        return
    fill(out, -np.inf)
    for k in range(values.shape[0]):
        for lane in range(values.shape[1]):
            out[lane] = larger(values[k, lane], out[lane])


@compiled
def sample(out: Ints, weights: Floats, marks: Floats) -> None:
    """The row in which each lane's running sum of weights passes its mark. Uses up `marks`."""
    fill(out, 0)
    for k in range(weights.shape[0] - 1):
        for lane in range(weights.shape[1]):
            marks[lane] -= weights[k, lane]
            out[lane] += marks[lane] >= 0


@compiled
def explore(arms: Ints, n: int, chance: float, u: Floats) -> None:
    """Where u[0] is below the chance, play a uniform arm instead, taken from u[1]."""
    for lane in range(len(arms)):
        detour = np.int32(u[1, lane] * n) - arms[lane]
        arms[lane] += detour & -np.int64(u[0, lane] < chance)  # a mask, since a branch is slower
