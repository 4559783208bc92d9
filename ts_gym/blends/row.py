"""One row of forecasts, and the loss that a blend of them has."""

import math
from typing import Any

import numpy as np

from ts_gym.common.arrays import Floats
from ts_gym.common.losses import Loss, cost_of
from ts_gym.engine import Kernel, compiled, larger

ROUNDING = 2.0**-44  # an error this small, beside the truth, has a sign only by chance
_cost_of = compiled(cost_of)


class Row(Kernel):
    """The forecasts as their mean and the deviations from it, so that an offset costs no digits.

    With no `loss`, they are price relatives, and a blend p of them has the loss -ln p.
    """

    scratch = ["awake", "deviations", "mean", "count", "truth"]

    def __init__(self, n: int, loss: Loss | None) -> None:
        self.n = n
        self.is_prices = loss is None
        _, self.squared, self.over, self.under = loss or Loss("")
        self.awake = np.ones((n, 1), bool)
        self.deviations = np.zeros(n)
        """0 for an expert that sleeps."""
        self.mean = np.zeros(1)
        self.count = np.zeros(1)
        self.truth = np.zeros(1)

    @compiled
    def read(self, forecasts: Floats) -> None:
        """At least one is not NaN."""
        mean = 0.0
        count = 0.0
        for i in range(self.n):
            self.awake[i, 0] = not math.isnan(forecasts[i])
            if self.awake[i, 0]:
                count += 1
                mean += (forecasts[i] - mean) / count  # exact where all agree
        for i in range(self.n):
            self.deviations[i] = forecasts[i] - mean if self.awake[i, 0] else 0.0
        self.mean[0] = mean
        self.count[0] = count

    @compiled
    def offset(self, weights: Floats) -> float:
        """How far a blend is above the mean."""
        total = 0.0
        for i in range(self.n):
            total += weights[i] * self.deviations[i]
        return total

    @compiled
    def blend(self, weights: Floats) -> float:
        return self.mean[0] + self.offset(weights)

    @compiled
    def share_remainder(self, weights: Floats) -> None:
        """Give sleepers no weight, and the others equal parts of what is missing to 1."""
        missing = 1.0
        for i in range(self.n):
            missing -= weights[i] if self.awake[i, 0] else 0.0
        share = missing / self.count[0]
        for i in range(self.n):
            weights[i] = weights[i] + share if self.awake[i, 0] else 0.0

    @compiled
    def error(self, blend: float) -> float:
        error = blend - self.truth[0]
        size = larger(abs(self.truth[0]), abs(self.mean[0]))
        return error if abs(error) > ROUNDING * size else 0.0

    @compiled
    def loss(self, blend: float) -> Any:
        if self.is_prices:
            return -np.log(blend)
        return _cost_of(self.error(blend), self.squared, self.over, self.under)

    @compiled
    def slope(self, blend: float) -> float:
        """The derivative of the loss."""
        if self.is_prices:
            return -1 / blend
        error = self.error(blend)
        if self.squared:
            return 2 * error
        if error > 0:
            return self.over
        return -self.under if error < 0 else 0.0
