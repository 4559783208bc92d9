"""Adversaries that aim at a learner's weakness."""

import numpy as np

from ts_gym.adversaries.base import Adversary, Stage
from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.fixed import fixed
from ts_gym.decisions import DecisionSet
from ts_gym.engine import compiled, each, flat, larger, smaller
from ts_gym.numerics.lanes import add, largest
from ts_gym.numerics.seeds import KeyChain


def _box(decisions: DecisionSet) -> tuple[Floats, Floats]:
    """The least and the greatest value of each coordinate of a decision."""
    shape = decisions.geometry
    return np.full(decisions.n, shape.low, float), np.full(decisions.n, shape.high, float)


class LeaderTrap(Adversary):
    """Gives the worst rewards to the decision that leads so far, and the best to the rest.

    Follow-the-Leader therefore earns the least possible in every round. The sequence is fixed in
    advance: a uniform first round settles the order in which decisions take the lead.
    """

    oblivious = True

    def __init__(self) -> None:
        self.seal()

    def start(self, stage: Stage, keys: KeyChain) -> None:
        self.opening = keys.uniforms(stage.decisions.n)
        self.totals = np.zeros_like(self.opening)
        self.leader = np.zeros_like(self.opening)
        self.find_leader = stage.decisions.oracle(self.totals, self.leader)
        self.middle = np.mean(_box(stage.decisions), axis=0)

    @compiled
    def within_range(self, u: float) -> float:
        return smaller(self.low + (self.high - self.low) * u, self.high)

    @compiled
    def play(self, t: int) -> None:
        if t == 0:
            each(self.rewards, self.within_range, self.opening)
        else:
            self.find_leader()
            low, high = self.low, self.high
            for i in range(self.rewards.shape[0]):
                middle = self.middle[i]
                for lane in range(self.rewards.shape[1]):
                    self.rewards[i, lane] = low if self.leader[i, lane] > middle else high
        add(self.totals, self.rewards, 1.0)


@compiled
def _faint(habit: float) -> float:
    return habit * 1e-9


@fixed("memory")
class Adaptive(Adversary):
    """Punishes each coordinate in proportion to how much the learner has been using it.

    Use is averaged over about `memory` rounds. The most used coordinate gets the bottom of the
    range, and an unused one the top. The first round is uniform.
    """

    def __init__(self, memory: float = 10) -> None:
        self.memory = checks.number("memory", memory, 1)

    def start(self, stage: Stage, keys: KeyChain) -> None:
        self.floor, _ = _box(stage.decisions)
        self.habits = keys.uniforms(stage.decisions.n)
        self.strongest = np.zeros(len(keys))

    @compiled
    def play(self, t: int) -> None:
        n, lanes = self.habits.shape
        if t == 0:  # faint, so that the first real use outweighs them
            each(self.habits, _faint, self.habits)
        else:
            kept = 1 - 1 / self.memory
            for i in range(n):
                for lane in range(lanes):
                    use = self.last[i, lane] - self.floor[i]
                    # The floor keeps an unused coordinate out of the slow subnormal range.
                    self.habits[i, lane] = larger(kept * self.habits[i, lane] + use, 1e-200)
        largest(self.strongest, self.habits)
        for i in range(n):
            for lane in range(lanes):
                self.rewards[i, lane] = self.habits[i, lane] / self.strongest[lane]
        rewards, low, high = flat(self.rewards), self.low, self.high
        for i in range(len(rewards)):
            rewards[i] = smaller(larger(high - (high - low) * rewards[i], low), high)
