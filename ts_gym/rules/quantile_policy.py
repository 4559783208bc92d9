"""A driver for index policies whose index is a quantile of each arm's posterior."""

import math

import numpy as np

from ts_gym.common.arrays import Flags, Floats
from ts_gym.engine import Call, compiled, each
from ts_gym.numerics.beta import Beta
from ts_gym.numerics.chances import of_leading
from ts_gym.numerics.quantiles import beta_quantile, normal_quantile
from ts_gym.numerics.race import Race
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.agent import atomic
from ts_gym.rules.conjugate import Conjugate
from ts_gym.rules.per_arm import Average, IndexPolicy


class QuantilePolicy(Conjugate, IndexPolicy):
    """Write `log_tail`, and have `tune` call `choose_posterior`."""

    scratch = ["race"]

    @compiled
    def log_tail(self, t: int) -> float:
        """The log of the posterior's mass above the index, after t pulls in all."""
        raise NotImplementedError

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.start_shapes(keys)
        self.race = Race(*self.shapes.a.shape)

    def check_state(self) -> None:
        super().check_state()
        self.check_shapes()

    @compiled
    def score(self, t: int) -> None:
        """Beta scores tell only which of the available arms lead."""
        if self.sigma:
            z = normal_quantile(self.log_tail(t))
            each(self.scores, _gaussian_quantile, self.beliefs, self.sigma * z)
        else:
            self.race.score(self.shapes, self.log_tail(t), self.turn.available, self.scores)

    @compiled
    def learn(self, t: int) -> None:
        self._count_reward(t)
        if not self.sigma:
            self.race.follow(self.shapes, self.turn.arms, self.log_tail(t + 1))

    @compiled
    def _solve_all(self, t: int) -> None:
        each(self.scores, _log_odds_quantile, self.shapes, self.log_tail(t))

    def _quantiles(self) -> Floats:
        """Of a Beta, as log odds: those differ even where the quantiles all round to 1."""
        Call(self.score if self.sigma else self._solve_all)(self.rounds_seen)
        return self.scores

    def next_chances(self, available: Flags) -> Floats:
        return of_leading(self._quantiles(), available)

    @atomic
    def indices(self) -> Floats:
        """Each arm's index for the next round. A Gaussian's is infinite until it is pulled."""
        from scipy.special import expit

        quantiles = self.per_copy(self._quantiles())
        return quantiles if self.sigma else self.low + self.width * expit(quantiles)


@compiled
def _gaussian_quantile(arm: Average, reach: float) -> float:
    return arm.mean + reach / math.sqrt(arm.pulls) if arm.pulls > 0 else np.inf


@compiled
def _log_odds_quantile(arm: Beta, log_tail: float) -> float:
    return beta_quantile(arm.a, arm.b, log_tail)[0]
