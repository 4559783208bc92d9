"""Kaufmann, Cappe and Garivier, "On Bayesian Upper Confidence Bounds for Bandit Problems"."""

import math

from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.engine import compiled
from ts_gym.rules.quantile_policy import QuantilePolicy


class BayesUCB(QuantilePolicy):
    """Algorithm 1: in round t, the index is the posterior's quantile at 1 - 1 / (t (ln T)^c).

    On bounded rewards the posterior is Beta. A reward x, moved to [0, 1], counts as x of a win and
    1 - x of a loss. Where a noise level is declared, and no `prior` is given, it is
    N(mean, noise^2 / pulls), after one pull of each arm.

    Args:
        c: Their theorem has 5, and they advise 0, which needs no horizon T.
        prior: The Beta's (a, b), or an (arms, 2) array with one for each arm. (1, 1) by default.

    >>> import ts_gym
    >>> agent = BayesUCB(ts_gym.Problem(2, "bandit", reward_range=(0, 1)), seed=0)
    >>> for reward in (0.0, 0.0, 0.0):
    ...     agent.update(0, reward)
    >>> agent.indices().round(3)
    array([0.293, 0.75 ])
    """

    @compiled
    def log_tail(self, t: int) -> float:
        """The log of the posterior's mass above the index, after t pulls in all."""
        return -math.log(t + 1) - self.c * self.log_log_horizon

    def tune(self, c: float = 0.0, prior: ArrayLike | None = None) -> None:
        self.c = checks.number("c", c, 0, 20)
        horizon = self.require_horizon("c=0") if self.c else 1
        self.log_log_horizon = math.log(max(math.log(horizon), 1))  # a tail cannot exceed 1
        self.choose_posterior(prior)
