"""Garivier and Cappe, "The KL-UCB Algorithm for Bounded Stochastic Bandits and Beyond" (2011)."""

import math

import numpy as np

from ts_gym.common import checks
from ts_gym.engine import compiled, each, larger, smaller
from ts_gym.numerics.maths import exp, log
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.per_arm import Average, IndexPolicy

NEWTON_STEPS = 4  # from our starting point, these leave an error below 1e-9


class KLUCB(IndexPolicy):
    """The index is the largest q with pulls KL(mean, q) <= ln t + c ln ln t.

    KL is between Bernoulli laws on rewards moved to [0, 1], or between Gaussians where the problem
    declares a noise level.

    Args:
        c: Their theorem has 3, and they advise 0.
    """

    scratch = ["p", "target"]

    @compiled
    def score(self, t: int) -> None:
        log_t = math.log(larger(t, 1))
        budget = log_t + self.c * math.log(larger(log_t, 1.0))
        if self.sigma:
            each(self.scores, self.gaussian_index, self.beliefs, budget)
            return
        # Solve -p ln q - (1 - p) ln(1 - q) = entropy + level, in y = -ln(1 - q). The left side is
        # convex in y, so Newton's method falls to the root from any point above it.
        y, p, target = self.scores, self.p, self.target
        each((y, p, target), self.equation, self.beliefs, budget)
        each(y, _start_above, y, p, target)
        for _ in range(NEWTON_STEPS):
            each(y, _newton_step, y, p, target)
        each(self.scores, self.bernoulli_index, self.beliefs, y, p)

    @compiled
    def gaussian_index(self, arm: Average, budget: float) -> float:
        index = arm.mean + self.sigma * math.sqrt(2 * budget / arm.pulls)
        return index if arm.pulls > 0 else np.inf

    @compiled
    def equation(self, arm: Average, budget: float) -> tuple[float, float, float]:
        """A floor on 1 - q; p; and the right side."""
        p = smaller(larger((arm.mean - self.low) / self.width, 0.0), 1 - 2.0**-53)
        level = larger(budget / larger(arm.pulls, 1.0), 1e-15)
        # KL(p, q) >= (q - p)^2 / (2 v), where v is at most 1/4, q and 1 - p.
        by_q = level + math.sqrt(level * (level + 2 * p))
        floor = 1 - p - smaller(by_q, math.sqrt(2 * level * smaller(0.25, 1 - p)))
        return floor, p, level - p * log(p) - (1 - p) * log(1 - p)

    @compiled
    def bernoulli_index(self, arm: Average, y: float, p: float) -> float:
        index = self.low + self.width * larger(1 - exp(-larger(y, 0.0)), p)
        return index if arm.pulls > 0 else np.inf

    def tune(self, c: float = 0.0) -> None:
        self.c = checks.number("c", c, 0)
        self.sigma = self.problem.noise or 0.0
        self.low, self.width = (0.0, 1.0) if self.sigma else self.require_range(" or noise=")

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.p = np.zeros_like(self.means)
        self.target = np.zeros_like(self.means)


@compiled
def _start_above(floor: float, p: float, target: float) -> float:
    return smaller(-log(larger(floor, 1e-300)), target / (1 - p))


@compiled
def _newton_step(y: float, p: float, target: float) -> float:
    q = 1 - exp(-y)
    return y - q * ((1 - p) * y - p * log(q) - target) / larger(q - p, 1e-17)
