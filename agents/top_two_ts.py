"""Russo, "Simple Bayesian Algorithms for Best Arm Identification" (2016)."""

from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.engine import compiled
from ts_gym.numerics.evidence import log_likelihood_ratio
from ts_gym.rules.top_two import Estimate, TopTwo


class TopTwoTS(TopTwo):
    """Thompson sampling for finding the best arm, rather than for earning on the way.

    The leader is the arm with the largest draw from the posterior. Pull it with chance beta, and
    otherwise its challenger. Russo draws again until another arm leads, which takes exponentially
    long once the posterior is sure. Here the challenger is the arm that the leader has beaten
    least clearly, as in T3C of Shang, de Heide, Kaufmann, Menard and Valko (2020).

    On bounded rewards the posterior is Beta, and a fraction is part of a win. Where a noise level
    is declared, and no `prior` is given, it is N(mean, noise^2 / pulls), after one pull of each.

    Args:
        beta: The chance of pulling the leader. 1 is Thompson sampling.
        prior: The Beta's (a, b), or an (arms, 2) array with one for each arm. (1, 1) by default.

    >>> import ts_gym
    >>> agent = TopTwoTS(ts_gym.Problem(["a", "b"], "bandit", reward_range=(0, 1)), seed=0)
    >>> agent.update_many(["a", "b"] * 10, [0, 1] * 10)
    >>> agent.probabilities().round(3), agent.recommend(), agent.can_stop(0.05)
    (array([0.5, 0.5]), 'b', True)
    """

    @compiled
    def cost(self, leader: Estimate, rival: Estimate) -> float:
        """Their transportation cost, which is 0 for a rival whose mean is at least the leader's."""
        return log_likelihood_ratio(leader.pulls, leader.mean, rival.pulls, rival.mean, self.sigma)

    def tune(self, beta: float = 0.5, prior: ArrayLike | None = None) -> None:
        self.beta = checks.share("beta", beta)
        self.choose_posterior(prior)
