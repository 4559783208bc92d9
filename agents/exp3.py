"""Auer, Cesa-Bianchi, Freund and Schapire, "The Nonstochastic Multiarmed Bandit Problem" (2002)."""

import math

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.engine import compiled
from ts_gym.protocol.setting import Bound, Setting
from ts_gym.rules.bandit_weights import LogWeights


class Exp3(LogWeights):
    """Pull arm i with chance p_i = (1 - gamma) w_i / sum(w) + gamma / K, for K arms.

    A reward x, moved to [0, 1], multiplies the pulled arm's weight by exp(gamma x / (p_i K)).

    Args:
        gamma: By default min(1, sqrt(K ln K / ((e - 1) T))), as in their Corollary 3.2.
    """

    @compiled
    def gain(self, reward: float, chance: float) -> float:
        return self.gamma / self.n_arms * (reward - self.low) / (self.width * chance)

    def tune(self, gamma: float | None = None) -> None:
        if gamma is None:
            K = max(2, self.n_arms)
            horizon = self.require_horizon("gamma=")
            gamma = min(1, math.sqrt(K * math.log(K) / ((math.e - 1) * horizon)))
        self.gamma = checks.share("gamma", gamma)
        self.exploration = self.gamma
        self.low, self.width = self.require_range()

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        """Their Theorem 3.1."""
        if not setting.fixed_sequence:
            return None
        start = self.n_arms * math.log(self.n_arms) / self.gamma
        return Bound("Auer et al.", self.width * ((math.e - 1) * self.gamma * rounds + start))
