"""Each arm's average, with a Beta posterior on bounded rewards or else a Gaussian one."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.engine import compiled, larger, smaller
from ts_gym.numerics.beta import MIN_SHAPE, Beta
from ts_gym.numerics.formulas import revise
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.agent import atomic
from ts_gym.rules.per_arm import Averaging
from ts_gym.rules.priors import Prior, checked_prior, spread_prior
from ts_gym.rules.samplers import Thompson


class Conjugate(Thompson, Averaging):
    """Have `tune` call `choose_posterior`."""

    sigma: float
    """The noise level of a Gaussian posterior with a flat prior, or 0 for a Beta posterior."""
    prior: Prior | None
    low: float
    width: float

    def choose_posterior(self, prior: ArrayLike | None) -> None:
        """Gaussian where a noise level is declared and no Beta prior is given."""
        if self.problem.noise and prior is None:
            self.prior = None
            self.sigma = self.problem.noise
            self.low, self.width = 0.0, 1.0
        else:
            self.prior = checked_prior(
                (1, 1) if prior is None else prior, self.n_arms, self.problem.labels
            )
            self.sigma = 0.0
            advice = " or noise=" if prior is None else ", since prior= is a Beta prior"
            self.low, self.width = self.require_range(advice)

    @compiled
    def counted(self, arm: Beta, reward: float) -> Beta:
        """A reward x, moved to [0, 1], counts as x of a win and 1 - x of a loss."""
        win = smaller(larger((reward - self.low) / self.width, 0.0), 1.0)
        return Beta(arm.a + win, arm.b + (1 - win))

    @compiled
    def learn(self, t: int) -> None:
        revise(self.beliefs, self.turn.arms, self.updated, self.turn.rewards)
        if not self.sigma:
            revise(self.shapes, self.turn.arms, self.counted, self.turn.rewards)

    _count_reward = learn  # for a subclass that does more

    def start_shapes(self, keys: KeyChain) -> None:
        n_betas = 1 if self.sigma else self.n_arms  # compiled code needs the arrays either way
        self.shapes = spread_prior(self.prior or (1, 1), n_betas, len(keys))

    def check_shapes(self) -> None:
        checks.inside("shapes.a", self.shapes.a, MIN_SHAPE, 2 * checks.MAX_HORIZON)
        checks.inside("shapes.b", self.shapes.b, MIN_SHAPE, 2 * checks.MAX_HORIZON)

    def merits(self, t: int) -> Floats:
        return super().merits(t) if self.sigma else self.shapes.a / (self.shapes.a + self.shapes.b)

    @atomic
    def posterior(self) -> Any:
        """The law of each arm's mean, as a frozen SciPy distribution with array parameters."""
        from scipy.stats import beta, norm

        if not self.sigma:
            return beta(*map(self.per_copy, self.shapes), self.low, self.width)
        with np.errstate(divide="ignore"):
            spreads = self.sigma / np.sqrt(self.beliefs.pulls)
        return norm(self.per_copy(self.beliefs.mean), self.per_copy(spreads))
