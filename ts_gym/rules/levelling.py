"""Where a new arm starts, for rules that have no prior."""

from collections.abc import Callable

import numpy as np

from ts_gym.common.arrays import Floats, Ints
from ts_gym.rules.rule import NEW


def take_the_mean(values: Floats, places: Ints) -> None:
    """Give a new arm the mean of the others' values."""
    values[places == NEW] = values[places != NEW].mean(0)


def level_with_average(
    values: Floats, places: Ints, weigh: Callable[[], None], weights: Floats
) -> None:
    """Set a new arm's value, by bisection, so that its chance is the average one.

    `weigh` sets all the `weights` again, in proportion to the chances.
    """
    if places[-1] == NEW:
        shortfall = 0.0
        step = float(np.ptp(values[:-1]))
        for _ in range(60):
            step /= 2
            values[-1] = values[:-1].max() - (shortfall + step)
            weigh()
            if weights[-1] >= weights.mean():
                shortfall += step
        values[-1] = values[:-1].max() - shortfall
    weigh()
