"""Upper confidence bounds.

The papers take rewards in [0, 1]. Here r is the width of the range, or twice the noise level where
rewards are unbounded, which has the same tail bound.
"""

import math

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.engine import compiled, larger, smaller
from ts_gym.numerics.formulas import revise
from ts_gym.numerics.lanes import copy
from ts_gym.numerics.maths import log
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.setting import Bound, Setting
from ts_gym.rules.per_arm import Average, IndexPolicy


class UCB1(IndexPolicy):
    """Auer, Cesa-Bianchi and Fischer (2002): mean + r sqrt(alpha ln t / pulls).

    Args:
        alpha: The paper has 2.
    """

    def tune(self, alpha: float = 2.0) -> None:
        self.alpha = checks.positive("alpha", alpha)
        self.r = 2 * self.require_noise(0.5)

    @compiled
    def index(self, t: int, mean: float, pulls: float) -> float:
        return mean + self.r * math.sqrt(self.alpha * log(t) / pulls)

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        """Their Theorem 1."""
        if setting.gaps is None or not setting.bernoulli or (self.alpha, self.r) != (2, 1):
            return None
        gaps = setting.gaps[setting.gaps > 0]
        constant = (1 + math.pi**2 / 3) * gaps.sum()
        return Bound("Auer et al.", 8 * (1 / gaps).sum() * np.log(rounds) + constant)


class MOSS(IndexPolicy):
    """Audibert and Bubeck (2009): mean + r sqrt(max(0, ln(T / (K pulls))) / pulls), for K arms.

    With no horizon, the round t stands in for T.
    """

    def tune(self) -> None:
        self.horizon = self.problem.horizon or 0
        self.r = 2 * self.require_noise(0.5)

    @compiled
    def index(self, t: int, mean: float, pulls: float) -> float:
        rarity = 1 / pulls
        fair_share = (self.horizon if self.horizon else t) / self.n_arms
        return mean + self.r * math.sqrt(larger(log(fair_share * rarity), 0.0) * rarity)


class SlidingWindowUCB(IndexPolicy):
    """Garivier and Moulines (2011): mean + r sqrt(xi ln min(t, window) / pulls), in the window.

    Args:
        window: How many of the latest rounds count. By default 2 sqrt(T ln T), or twice the arms.
        xi: Their theorem needs more than 1/2.
    """

    sets_shapes = ("window",)

    def tune(self, window: int | None = None, xi: float = 0.6) -> None:
        if window is None:
            horizon = self.require_horizon("window=")
            window = max(round(2 * math.sqrt(horizon * math.log(horizon))), 2 * self.n_arms)
        self.window = checks.whole("window", window, 1, 10**7)
        self.xi = checks.positive("xi", xi)
        self.r = 2 * self.require_noise(0.5)

    def start(self, keys: KeyChain) -> None:
        checks.within_limit("window x copies", self.window * len(keys), 10**9)
        super().start(keys)
        self.recent_arms = np.zeros((self.window, len(keys)), np.uint32)
        self.recent_rewards = np.zeros((self.window, len(keys)))

    def check_state(self) -> None:
        super().check_state()
        checks.inside("recent_arms", self.recent_arms, 0, self.n_arms - 1)

    def settle_arms(self, places: Ints, t: int) -> None:
        """The rounds of an arm that has gone stay in the window, with a reward that marks them."""
        moved = self.recent_arms == places
        self.recent_rewards[~moved.any(1)] = math.inf
        self.recent_arms[:, 0] = moved.argmax(1)

    @compiled
    def index(self, t: int, mean: float, pulls: float) -> float:
        return mean + self.r * math.sqrt(self.xi * log(smaller(t, self.window)) / pulls)

    @compiled
    def forgotten(self, arm: Average, reward: float) -> Average:
        if reward == math.inf:
            return arm
        pulls = arm.pulls - 1
        if pulls == 0:  # drop the rounding error that is left
            return Average(0.0, 0.0, 0.0)
        total = arm.total - reward
        return Average(pulls, total, total / pulls)

    @compiled
    def learn(self, t: int) -> None:
        arms = self.recent_arms[t % self.window]
        rewards = self.recent_rewards[t % self.window]
        if t >= self.window:
            revise(self.beliefs, arms, self.forgotten, rewards)
        copy(arms, self.turn.arms)
        copy(rewards, self.turn.rewards)
        revise(self.beliefs, arms, self.updated, rewards)
