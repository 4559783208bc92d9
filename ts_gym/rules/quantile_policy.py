"""A driver for index policies whose index is a quantile of each arm's posterior."""

import math
from typing import Any

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats
from ts_gym.engine import Call, compiled, each
from ts_gym.numerics.beta import MIN_SHAPE, Beta
from ts_gym.numerics.chances import of_leading
from ts_gym.numerics.formulas import revise
from ts_gym.numerics.quantiles import beta_quantile, normal_quantile
from ts_gym.numerics.race import Race
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.agent import atomic
from ts_gym.rules.per_arm import Average, IndexPolicy
from ts_gym.rules.priors import Prior, spread_prior
from ts_gym.rules.samplers import Thompson


class QuantilePolicy(Thompson, IndexPolicy):
    """Write `log_tail` and `counted`, and have `tune` set the four attributes below."""

    sigma: float
    """The noise level of a Gaussian posterior with a flat prior, or 0 for a Beta posterior."""
    prior: Prior | None
    low: float
    width: float
    scratch = ["race"]

    @compiled
    def log_tail(self, t: int) -> float:
        """The log of the posterior's mass above the index, after t pulls in all."""
        raise NotImplementedError

    @compiled
    def counted(self, arm: Beta, reward: float) -> Beta:
        """A Beta posterior, after one more reward."""
        raise NotImplementedError

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        n_betas = 1 if self.sigma else self.n_arms  # compiled code needs the arrays either way
        self.shapes = spread_prior(self.prior or (1, 1), n_betas, len(keys))
        self.race = Race(n_betas, len(keys))

    def merits(self, t: int) -> Floats:
        return super().merits(t) if self.sigma else self.shapes.a / (self.shapes.a + self.shapes.b)

    def check_state(self) -> None:
        super().check_state()
        checks.inside("shapes.a", self.shapes.a, MIN_SHAPE, 2 * checks.MAX_HORIZON)
        checks.inside("shapes.b", self.shapes.b, MIN_SHAPE, 2 * checks.MAX_HORIZON)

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
        revise(self.beliefs, self.turn.arms, self.updated, self.turn.rewards)
        if not self.sigma:
            revise(self.shapes, self.turn.arms, self.counted, self.turn.rewards)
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

    @atomic
    def posterior(self) -> Any:
        """The law of each arm's mean, as a frozen SciPy distribution with array parameters."""
        from scipy.stats import beta, norm

        if not self.sigma:
            return beta(*map(self.per_copy, self.shapes), self.low, self.width)
        with np.errstate(divide="ignore"):
            return norm(self.per_copy(self.means), self.per_copy(self.sigma / np.sqrt(self.pulls)))


@compiled
def _gaussian_quantile(arm: Average, reach: float) -> float:
    return arm.mean + reach / math.sqrt(arm.pulls) if arm.pulls > 0 else np.inf


@compiled
def _log_odds_quantile(arm: Beta, log_tail: float) -> float:
    return beta_quantile(arm.a, arm.b, log_tail)[0]
