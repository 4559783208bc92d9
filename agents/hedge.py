"""Exponential weights: play decision i with chance proportional to exp(eta S_i)."""

import math
from typing import Any

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.engine import Call, compiled, each, larger, smaller
from ts_gym.numerics.lanes import add, copy, dot
from ts_gym.numerics.maths import exp, log
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.setting import Bound, Setting
from ts_gym.rules.rule import Law
from ts_gym.rules.weights import FINITE, Field, Weights
from ts_gym.theory import bounds


class ExponentialWeights(Weights):
    """Keeps totals rather than weights, so that no weight overflows or is lost for good."""

    @compiled
    def updated(self, total: float, reward: float, field: Field) -> float:
        return total + (reward - field.best)  # so that an outlier common to all costs no digits

    @compiled
    def weight(self, total: float, leader: float, rate: float) -> float:
        return exp(rate * (total - leader))

    def require_spread(self) -> float:
        """The most by which two decisions' rewards can differ in a round."""
        return self.require_constants(", or eta=").W


class Hedge(ExponentialWeights):
    """Freund and Schapire's Hedge (1997).

    Args:
        eta: The learning rate. By default sqrt(8 ln n / T) / r for rewards that span r. With no
            horizon, or given "anytime", the round t stands in for T.
    """

    @compiled
    def rate(self, t: int) -> float:
        return self.first_rate / math.sqrt(t + 1) if self.falls else self.first_rate

    def tune(self, eta: float | str | None = None) -> None:
        if isinstance(eta, str):
            checks.one_of("eta", eta, ["anytime"])
        self.falls = eta == "anytime" or (eta is None and self.problem.horizon is None)
        if eta is None or self.falls:
            rounds = 1 if self.falls else self.require_horizon()
            eta = math.sqrt(8 * math.log(max(2, self.n_arms)) / rounds) / self.require_spread()
        self.first_rate = checks.positive("eta", eta)
        self.eta = "anytime" if self.falls else self.first_rate

    def exact_law(self) -> Law | None:
        return self.law

    def law(self, t: Any, totals: Floats) -> Floats:
        """The chance of following each expert after t rounds, for each column of `totals`."""
        weights = np.exp(np.vectorize(self.rate, [float])(t) * (totals - totals.max(0)))
        return weights / weights.sum(0)

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        if not setting.plain_hindsight:
            return None
        eta, n, spread = self.first_rate, self.n_arms, self.problem.constants().W
        if self.falls:  # ln n / eta_T + spread^2 / 8 * sum of eta_t
            return Bound("Hedge", (math.log(n) / eta + eta * spread**2 / 4) * np.sqrt(rounds))
        return Bound("Hedge", bounds.hedge_bound(eta=eta, horizon=rounds, n=n, spread=spread))


class AdaHedge(ExponentialWeights):
    """De Rooij, van Erven, Grunwald and Koolen's AdaHedge (2014). It needs no range or horizon.

    The rate is ln n / Delta, where Delta sums each round's mixability gap: how far the mix reward
    ln(sum_i w_i exp(eta s_i)) / eta exceeds the expected reward. While Delta is 0 it is FTL.
    """

    scratch = ["average", "expected", "mixed"]

    @compiled
    def rate_for(self, gap: float) -> float:
        return smaller(self.log_n / gap, FINITE) if gap > 0 else FINITE

    @compiled
    def potential_of(self, leader: float, weights: float, rate: float) -> float:
        """ln(mean_i exp(eta S_i)) / eta, whose increase is the mix reward."""
        return leader + log(weights / self.n_arms) / rate

    @compiled
    def widened(self, gap: float, mixed: float, expected: float) -> float:
        return gap + larger(mixed - expected, 0.0)

    @compiled
    def set_rates(self, t: int) -> None:
        each(self.rates, self.rate_for, self.gap)

    @compiled
    def learn(self, t: int) -> None:
        # The old potential plus the expected reward, which is the rise in the average total.
        copy(self.expected, self.potential)
        dot(self.average, self.weights, self.totals)
        add(self.expected, self.average, -1.0)
        self.update_beliefs()
        dot(self.average, self.weights, self.totals)
        add(self.expected, self.average, 1.0)

        # The old potential plus the mix reward, which is the new potential at the old rate.
        self.weigh(t)
        each(self.mixed, self.potential_of, self.leaders, self.sums, self.rates)
        each(self.gap, self.widened, self.gap, self.mixed, self.expected)

        self.weigh(t + 1)
        self.note_potential()

    @compiled
    def note_potential(self) -> None:
        each(self.potential, self.potential_of, self.leaders, self.sums, self.rates)

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.gap = np.zeros(len(keys))
        self.potential = np.zeros(len(keys))
        self.average, self.expected, self.mixed = (np.zeros(len(keys)) for _ in range(3))
        self.log_n = math.log(self.n_arms)

    def settle_arms(self, places: Ints, t: int) -> None:
        super().settle_arms(places, t)
        Call(self.note_potential)()

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        if not setting.plain_hindsight:
            return None
        per_spread = np.sqrt(rounds * self.log_n) + 4 / 3 * self.log_n + 2
        return Bound("AdaHedge", self.problem.constants().W * per_spread)


class FixedShare(ExponentialWeights):
    """Herbster and Warmuth's Fixed Share (1998), which tracks a best expert that changes.

    After Hedge's update, each decision gives a share alpha of its weight evenly to the others.

    Args:
        eta: The learning rate. By default it minimises the bound for `switches` switches.
        alpha: The share. By default switches / (T - 1).
        switches: How many switches the defaults are set for.
    """

    @compiled
    def rate(self, t: int) -> float:
        return self.eta

    @compiled
    def shared(self, weight: float) -> float:
        return (1 - self.alpha) * weight + self.alpha / (self.n_arms - 1) * (1 - weight)

    @compiled
    def total_for(self, weight: float) -> float:
        return log(weight) * (1 / self.eta)

    @compiled
    def learn(self, t: int) -> None:
        self.update_beliefs()
        self.weigh(t + 1)
        if self.alpha > 0 and self.n_arms > 1:
            each(self.weights, self.shared, self.weights)
            each(self.totals, self.total_for, self.weights)

    def tune(self, eta: float | None = None, alpha: float | None = None, switches: int = 3) -> None:
        self.switches = checks.whole("switches", switches, 0, checks.MAX_HORIZON)
        if alpha is None:
            alpha = min(0.5, switches / max(1, self.require_horizon("eta= and alpha=") - 1))
        self.alpha = checks.number("alpha", alpha, 0, 1)
        if eta is None:
            horizon = self.require_horizon("eta= and alpha=")
            cost = self._code_length(min(switches, horizon - 1), np.float64(horizon))
            if not 0 < cost < math.inf:
                cost = math.log(max(2, self.n_arms))
            eta = math.sqrt(8 * cost / horizon) / self.require_spread()
        self.eta = checks.positive("eta", eta)

    def _code_length(self, switches: int, rounds: Any) -> Any:
        """Minus the log of the least prior weight on a sequence with at most so many switches."""
        from scipy.special import xlog1py, xlogy

        most = np.minimum(switches, rounds - 1)
        others = max(1, self.n_arms - 1)
        costs = [
            -xlogy(m, self.alpha / others) - xlog1py(rounds - 1 - m, -self.alpha) for m in (0, most)
        ]
        return math.log(self.n_arms) + np.maximum(*costs)

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        cost = self._code_length(setting.max_switches, rounds)
        if setting.regret != "hindsight" or setting.switching_cost or not np.isfinite(cost).all():
            return None
        spread = self.problem.constants().W
        return Bound("Fixed Share", cost / self.eta + self.eta * spread**2 * rounds / 8)
