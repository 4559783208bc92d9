"""Zimmert and Seldin's Tsallis-INF (2021), for stochastic and adversarial bandits alike."""

import math

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.engine import compiled, each
from ts_gym.numerics.formulas import revise
from ts_gym.numerics.lanes import add, take
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.setting import Bound, Setting
from ts_gym.rules.inverse_squares import InverseSquares

RATES = {"iw": 2.0, "rv": 4.0}  # eta sqrt(t), from their Theorem 1


class TsallisINF(InverseSquares):
    """In round t, pull arm i with chance w_i = 4 / (eta (L_i - x))^2.

    L sums the estimated losses, moved to [0, 1], and x makes the chances add up to 1. Each arm's
    estimate is its baseline B_i, and the pulled arm's has (loss - B_i) / chance more.

    Args:
        estimator: "iw", importance weights: B_i = 0 and eta = 2 / sqrt(t). Or "rv", reduced
            variance: B_i = 1/2 where w_i >= eta^2, and eta = 4 / sqrt(t).

    A late outcome is divided by the chance that its action had. Its baselines come from w as it is
    on arrival, since an estimate is unbiased only if B_i is the same whichever arm was pulled.
    """

    scratch = ["baselines", "own_baseline"]

    @compiled
    def baseline(self, weight: float, total: float, eta_squared: float) -> float:
        return 0.5 if weight >= eta_squared * total else 0.0

    @compiled
    def updated(self, gain: float, reward: float, chance: float, baseline: float) -> float:
        loss = 1 - (reward - self.low) / self.width
        return gain - (loss - baseline) / chance

    @compiled
    def learn(self, t: int) -> None:
        """The gains are -L, and this was round t + 1."""
        turn = self.turn
        if self.has_baselines:
            each(self.baselines, self.baseline, self.weights, self.total, self.rate**2 / (t + 1))
            add(self.gains, self.baselines, -1.0)
            take(self.own_baseline, self.baselines, turn.arms)
        revise(self.gains, turn.arms, self.updated, turn.rewards, turn.chances, self.own_baseline)
        self.reweigh(t + 1)

    @compiled
    def root(self, t: int) -> float:
        return 2 / self.rate * math.sqrt(t + 1)  # 2 / eta

    def tune(self, estimator: str = "iw") -> None:
        self.estimator = checks.one_of("estimator", estimator, RATES)
        self.rate = RATES[estimator]
        self.has_baselines = estimator == "rv"
        self.exploration = 0.0
        self.low, self.width = self.require_range()

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.baselines = np.zeros_like(self.weights)
        self.own_baseline = np.zeros(len(keys))

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        """Their Theorem 1, for any fixed sequence.

        For "rv" it is printed with 10 K ln T. Their Lemma 11 has 7 K eta^2 / 8 in each round, which
        sums to 14 K ln T, so we claim only that.
        """
        if not setting.fixed_sequence:
            return None
        K = self.n_arms
        if self.has_baselines:
            regret = 2 * np.sqrt(K * rounds) + 14 * K * np.log(rounds) + 16
        else:
            regret = 4 * np.sqrt(K * rounds) + 1
        return Bound("Zimmert-Seldin", self.width * regret)
