"""The best possible play on two Bernoulli arms with uniform means, by dynamic programming."""

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.engine import Call, Kernel, compiled, larger, viewer

MAX_ROUNDS = 1000


def bayes_regret(horizon: int) -> float:
    """The least Bayesian regret of any agent, on two Bernoulli arms with uniform means.

    It takes about T^4 / 48 steps and T^3 / 12 numbers, so the horizon T is at most 1,000.

    >>> round(bayes_regret(10), 6)
    0.644881
    """
    horizon = checks.whole("horizon", horizon, 1, MAX_ROUNDS)
    plan = _Plan(horizon)
    step_back = Call(plan.step_back)
    for t in reversed(range(horizon)):  # in Python, so that Ctrl-C is heard
        step_back(t)
    return 2 * horizon / 3 - float(plan.values[0])  # the better of two uniform means averages 2/3


class _Plan(Kernel):
    """The reward still to come from each state of one round, rewritten in place for the one before.

    The arms are alike, so the *rare* arm is the one with fewer pulls. `values` has a row for each
    count of its pulls and wins, which runs over the other arm's wins.
    """

    def __init__(self, horizon: int) -> None:
        self.horizon = horizon
        pulls = np.arange(horizon // 2 + 1)
        sizes = (pulls + 1) * (horizon - pulls + 1)
        self.starts = np.cumsum(sizes) - sizes
        self.values = np.zeros(sizes.sum())
        self.means = np.zeros(horizon)

    @viewer
    def _row(self, pulls: int, wins: int) -> Floats:
        return self.values[self.starts[pulls] + wins * (self.horizon - pulls + 1) :]

    @compiled
    def step_back(self, t: int) -> None:
        for rare in range(t // 2 + 1):
            other = t - rare
            for wins in range(other + 1):
                self.means[wins] = (wins + 1) / (other + 2)
            for wins in range(rare + 1):
                self._pull_other(rare, wins, other)
                if rare < other:
                    self._or_pull_rare(rare, wins, other)
            if rare == other:
                self._or_swap_arms(rare)

    @compiled
    def _pull_other(self, rare: int, wins: int, other: int) -> None:
        row = self._row(rare, wins)
        for i in range(other + 1):
            row[i] = self.means[i] * (1 + row[i + 1]) + (1 - self.means[i]) * row[i]

    @compiled
    def _or_pull_rare(self, rare: int, wins: int, other: int) -> None:
        row = self._row(rare, wins)
        won = self._row(rare + 1, wins + 1)
        lost = self._row(rare + 1, wins)
        mean = (wins + 1) / (rare + 2)
        for i in range(other + 1):
            row[i] = larger(row[i], mean * (1 + won[i]) + (1 - mean) * lost[i])

    @compiled
    def _or_swap_arms(self, pulls: int) -> None:
        """With equal pulls, pulling the first arm is pulling the second in the mirrored state."""
        for wins in range(pulls + 1):
            row = self._row(pulls, wins)
            for i in range(pulls + 1):
                row[i] = larger(row[i], self._row(pulls, i)[wins])
