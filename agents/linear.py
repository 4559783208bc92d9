"""Linear bandits. Both agents fit theta by ridge regression, with V = lambda I + sum(x x').

Any lambda above 0 says how large theta is, in some unit. So on arms with features, by default
lambda is 0 and the fit has an intercept: no unit or offset of the features or the rewards then
changes a decision. An arm whose mean the pulls so far do not determine is pulled first.

On a context of d numbers, each arm has a theta of its own. By default lambda is d / 2 on
standardised columns, and the noise level is measured from the errors.

With neither, `LinTS` takes each decision's own vector as its features, on any decision set.
"""

import math

from ts_gym.common import checks
from ts_gym.engine import compiled
from ts_gym.rules.linear import ADAPTIVE, LinearOptimist
from ts_gym.rules.ridge_sampler import RidgeSampler

LI_ALPHA = 1 + math.sqrt(math.log(2 / 0.05) / 2)


class LinTS(RidgeSampler):
    """Agrawal and Goyal (2013): draw theta ~ N(estimate, v^2 V^-1), and pull the best <x, theta>.

    With no features and no context, x is the decision itself, and the oracle finds the best.

    Args:
        v: By default the noise level, which makes this the exact posterior. On a context it is
            "adaptive": it rises from a quarter of the measured noise level to all of it.
            On decisions "adaptive" is the measured level throughout, and the prior's spread
            follows the size of the rewards where that level is small.
        regularization: lambda. The paper has 1. On decisions it must be above 0.
        intercept: Whether to fit one. By default, unless `regularization` is given. On decisions
            it is the prior's mean: a level common to all coordinates, from the first reward.
        standardise: Whether to standardise a context's columns. By default, likewise.
    """

    @compiled
    def width(self, noise: float, maturity: float) -> float:
        return noise * maturity if self.adapts else self.fixed_width

    def tune(
        self,
        v: float | str | None = None,
        regularization: float | None = None,
        intercept: bool | None = None,
        standardise: bool | None = None,
    ) -> None:
        self.require_features_or_decisions(regularization, intercept, standardise)
        if v is None:
            v = ADAPTIVE if self.measures_errors else self.require_noise(0.5)
        self.v = self.set_width("v", v, checks.positive)


class LinUCB(LinearOptimist):
    """Li, Chu, Langford and Schapire (2010): the index is <x, estimate> + alpha sqrt(x' V^-1 x).

    Args:
        alpha: By default the noise level times their 1 + sqrt(ln(2 / delta) / 2), at delta = 0.05.
            On a context it is "adaptive": it rises from half of that, at the measured noise level.
        regularization: lambda. The paper has 1.
        intercept: Whether to fit one. By default, unless `regularization` is given.
        standardise: Whether to standardise a context's columns. By default, likewise.
    """

    @compiled
    def index(self, mean: float, variance: float, alpha: float) -> float:
        return mean + alpha * math.sqrt(variance)

    @compiled
    def width(self, noise: float, maturity: float) -> float:
        return LI_ALPHA * noise * math.sqrt(maturity) if self.adapts else self.fixed_width

    def tune(
        self,
        alpha: float | str | None = None,
        regularization: float | None = None,
        intercept: bool | None = None,
        standardise: bool | None = None,
    ) -> None:
        self.require_features(regularization, intercept, standardise)
        if alpha is None:
            alpha = ADAPTIVE if self.measures_errors else self.require_noise(1.0) * LI_ALPHA
        self.alpha = self.set_width("alpha", alpha, checks.not_negative)
