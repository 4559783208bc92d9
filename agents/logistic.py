"""Chapelle and Li, "An Empirical Evaluation of Thompson Sampling" (2011), Algorithm 3."""

from ts_gym.common import checks
from ts_gym.engine import compiled
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.fits import Fit
from ts_gym.rules.likelihoods import Laplace
from ts_gym.rules.linear import ADAPTIVE, LinearSampler


class LogisticTS(LinearSampler):
    """Thompson sampling where a reward, moved to [0, 1], is 1 with chance sigmoid(<x, theta>).

    After each reward the posterior is replaced by Laplace's approximation, N(mode, V^-1). They keep
    only the diagonal of V, and this keeps all of it. Draw theta ~ N(mode, v^2 V^-1), and pull the
    best <x, theta>. On a context, each arm has a theta of its own.

    Args:
        v: Their alpha; 1 by default. On a context it is "adaptive": it rises from 1/4 to 1.
        regularization: The prior's precision, lambda. By default d / 16, for d columns.
        intercept: Whether to fit one. By default, unless `regularization` is given.
        standardise: Whether to standardise the columns. By default, likewise.
    """

    @compiled
    def width(self, noise: float, maturity: float) -> float:
        return maturity if self.adapts else self.fixed_width

    def tune(
        self,
        v: float | str | None = None,
        regularization: float | None = None,
        intercept: bool | None = None,
        standardise: bool | None = None,
    ) -> None:
        self.require_features(regularization, intercept, standardise, 1 / 16)
        self.low, self.span = self.require_range()
        if v is None:
            v = ADAPTIVE if self.problem.n_context else 1.0
        self.v = self.set_width("v", v, checks.positive)

    def new_fit(self, keys: KeyChain) -> Fit:
        return self.standardised_fit(Laplace(self.low, self.span), 0.25, len(keys))
