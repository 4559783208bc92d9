"""A value with its 95% interval."""

import math
from typing import NamedTuple

from scipy.special import stdtrit

from ts_gym.logs.log import Log

FEWEST_ROWS = 10  # fewer show nothing of their own error


class Estimate(NamedTuple):
    value: float
    ci_low: float
    ci_high: float
    rows: int

    @classmethod
    def of(cls, log: Log, value: float, variance: float, freedom: float, rows: float) -> "Estimate":
        """Student's interval, stretched towards the middle of the range as Wilson's is.

        Without that, rare rewards that happen to be absent would look certain to be.
        """
        low, high = log.reward_range
        if rows < FEWEST_ROWS:
            return cls(value, low, high, round(rows))
        reach = float(stdtrit(freedom, 0.975)) * math.sqrt(variance)
        shift = 1.96**2 * ((low + high) / 2 - value) / (rows + 1.96**2)
        stretched = abs(shift) + math.hypot(reach, shift)
        below, above = (reach, stretched) if shift > 0 else (stretched, reach)
        return cls(value, max(low, value - below), min(high, value + above), round(rows))
