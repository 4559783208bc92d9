"""Cover's agent for two experts, whose worst case is the least that any agent can have."""

import numpy as np

from ts_gym.common.arrays import Floats
from ts_gym.engine import compiled
from ts_gym.numerics.signs import mean_clipped
from ts_gym.protocol.setting import Bound, Setting
from ts_gym.rules.rule import Law
from ts_gym.rules.two_experts import TwoExperts
from ts_gym.theory import bounds


class Minimax(TwoExperts):
    """Follow an expert with chance 1/2 + E clip(k + B, -1, 1) / 2.

    k is its lead in units of the range, and B is a sum of as many fair signs as there are rounds
    after this one. It needs the horizon and the range.

    >>> import ts_gym
    >>> agent = Minimax(ts_gym.Problem(2, horizon=4, reward_range=(0, 1)), seed=0)
    >>> agent.update(0, 1.0, [1.0, 0.0])
    >>> agent.probabilities()
    array([0.75, 0.25])
    """

    @compiled
    def chance(self, lead: float, later: int) -> float:
        return 0.5 + mean_clipped(lead, later) / 2

    def exact_law(self) -> Law | None:
        return self.law

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        """It holds in every round, since an adversary can keep any regret by paying both alike."""
        if not setting.plain_hindsight:
            return None
        value = self.problem.constants().W * bounds.minimax_regret(self.horizon)
        return Bound("Cover", np.full(np.shape(rounds), value))
