"""Finite-horizon Gittins indices of a Bernoulli arm, by calibration against a grid of prices.

The index is the largest ratio of expected reward to expected pulls, over all rules for stopping.
At each price for a pull, backward induction finds the rule of most profit from every state at
once, and each state keeps the best ratio that it meets. That is the ratio of a real rule, so it
is never too high, and its error is of second order in the spacing of the prices.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ts_gym.common.arrays import Floats
from ts_gym.engine import Call, Kernel, compiled, larger, smaller
from ts_gym.numerics.lanes import fill

PRICES = 512
SAFE_LEAD = 3.5  # in standard deviations: an arm so far above the price is kept to the end


@compiled
def states_below(pulls: int) -> int:
    """How many (wins, losses) have fewer pulls. A state's place is that, plus its wins."""
    return pulls * (pulls + 1) // 2


def calibrate(a: float, b: float, span: int, bonuses: NDArray[np.float32]) -> None:
    """Raise zeros to index - mean, for each state of a Beta(a, b) arm with `span` pulls in all."""
    Call(_Calibration(a, b, span, bonuses).try_every_price)()


def _prices(a: float, b: float, span: int) -> Floats:
    """Over the means that can arise, and closer near 0 and 1, where posteriors are narrower."""
    low, high = np.arcsin(np.sqrt(np.array([a, a + span]) / (a + b + span)))
    return np.sin(np.linspace(low, high, PRICES)) ** 2


class _Calibration(Kernel):
    """`profits` and `stays` (expected pulls) go by wins, and are rewritten for each pull fewer."""

    def __init__(self, a: float, b: float, span: int, bonuses: NDArray[np.float32]) -> None:
        self.a = float(a)
        self.b = float(b)
        self.span = span
        self.bonuses = bonuses
        self.prices = _prices(a, b, span)
        self.profits = np.zeros(span + 1)
        self.stays = np.zeros(span + 1)
        self.shapes = a + np.arange(span + 1.0)

    @compiled
    def try_every_price(self) -> None:
        for place in range(len(self.prices)):
            self._try_price(self.prices[place])

    @compiled
    def _try_price(self, price: float) -> None:
        """Only a band of states needs work: those below it stop, and those above it never do."""
        fill(self.profits, 0.0)
        fill(self.stays, 0.0)
        first = 0
        for pulls in range(self.span - 1, -1, -1):
            safe = self._fewest_safe_wins(price, pulls)
            first = smaller(first, safe)
            self._step_back(price, pulls, first, safe)

            left = self.span - pulls
            self.profits[safe] = left * (self.shapes[safe] / (self.a + self.b + pulls) - price)
            self.stays[safe] = left

            while self.stays[first] == 0:
                first += 1
            first = larger(first - 1, 0)  # with fewer wins, even one more win leads to a stop

    @compiled
    def _fewest_safe_wins(self, price: float, pulls: int) -> int:
        weight = self.a + self.b + pulls
        nearly = price * weight + SAFE_LEAD * math.sqrt(price * (1 - price) * weight) + 4
        surely = price * (self.a + self.b + self.span) + 1
        return int(smaller(larger(smaller(nearly, surely) - self.a, 0.0), pulls + 1.0))

    @compiled
    def _step_back(self, price: float, pulls: int, first: int, end: int) -> None:
        # Slices start at 0, so that the loop needs no test for negative indices, and vectorises.
        profits = self.profits[first:]
        stays = self.stays[first:]
        shapes = self.shapes[first:]
        bonuses = self.bonuses[states_below(pulls) + first :]
        per_weight = 1 / (self.a + self.b + pulls)
        for i in range(end - first):
            mean = shapes[i] * per_weight
            profit = mean - price + mean * profits[i + 1] + (1 - mean) * profits[i]
            stay = 1 + mean * stays[i + 1] + (1 - mean) * stays[i]
            bonuses[i] = larger(bonuses[i], np.float32(price - mean + profit / stay))
            profits[i] = larger(profit, 0.0)
            stays[i] = stay if profit > 0 else 0.0
