"""The row of each lane's largest value, uniformly at random among ties."""

import numpy as np

from ts_gym.common.arrays import Floats, Ints
from ts_gym.engine import TIED, Kernel, aligned, column_scan, compiled, outlined, smaller
from ts_gym.numerics.random import Dice, Keys

WIDE, NARROW = 16, 4
LONG_LANE = 4 * WIDE  # from here on, a single lane is quicker folded into columns

_scan_wide = column_scan(WIDE)
_scan_narrow = column_scan(NARROW)
_scan_folded = column_scan(WIDE, folded=True)


@compiled
def _after(top: float, leader: int, value: float, row: int) -> tuple[float, int]:
    """The largest value and its row, once one more has been seen."""
    if value > top:
        return value, row
    return top, TIED if value == top else leader


class Argmax(Kernel):
    """Finds each lane's best row of an array, and breaks ties with dice of its own."""

    scratch = ["tops", "_leaders"]

    def __init__(self, keys: Keys) -> None:
        self.dice = Dice(keys)
        self.tops = aligned(np.zeros(max(len(keys), WIDE)))
        self._leaders = aligned(np.zeros(len(self.tops), np.int64))

    @compiled
    def pick(self, values: Floats, out: Ints) -> None:
        """Write into `out` the best row in each column of (rows, lanes) `values`."""
        n, lanes = values.shape
        if lanes >= WIDE:
            for first in range(0, lanes, WIDE):  # the last block overlaps the one before
                _scan_wide(values, smaller(first, lanes - WIDE), self.tops, self._leaders)
        elif lanes >= NARROW:
            for first in range(0, lanes, NARROW):
                _scan_narrow(values, smaller(first, lanes - NARROW), self.tops, self._leaders)
        elif lanes == 1 and n >= LONG_LANE:
            self._scan_long_lane(values)
        else:
            self._scan_one_by_one(values)
        tied = False
        for lane in range(lanes):
            leader = self._leaders[lane]
            out[lane] = leader
            tied |= leader == TIED
        if tied:
            self._break_ties(values, out)

    @compiled
    def _scan_long_lane(self, values: Floats) -> None:
        _scan_folded(values, 0, self.tops, self._leaders)
        top, leader = -np.inf, TIED
        for column in range(WIDE):
            fold = self._leaders[column]
            row = TIED if fold == TIED else fold * WIDE + column
            top, leader = _after(top, leader, self.tops[column], row)
        for row in range(len(values) - len(values) % WIDE, len(values)):
            top, leader = _after(top, leader, values[row, 0], row)
        self.tops[0], self._leaders[0] = top, leader

    @compiled
    def _scan_one_by_one(self, values: Floats) -> None:
        for lane in range(values.shape[1]):
            top, leader = -np.inf, TIED
            for row in range(values.shape[0]):
                top, leader = _after(top, leader, values[row, lane], row)
            self.tops[lane], self._leaders[lane] = top, leader

    @outlined
    def _break_ties(self, values: Floats, out: Ints) -> None:
        for lane in range(values.shape[1]):
            if self._leaders[lane] == TIED:
                ties = 0
                for k in range(values.shape[0]):
                    ties += values[k, lane] == self.tops[lane]
                if ties == 0:
                    raise ValueError("cannot choose among scores that are NaN")
                passed = self.dice.below(lane, ties)
                row = 0
                for k in range(values.shape[0]):
                    passed -= values[k, lane] == self.tops[lane]
                    row += passed >= 0
                out[lane] = row
