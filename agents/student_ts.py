"""Honda and Takemura, "Optimality of Thompson Sampling for Gaussian Bandits Depends on Priors"."""

import math

from ts_gym.common import checks
from ts_gym.engine import compiled, larger
from ts_gym.numerics.students import UNTRIED, Student, Tally, check_tallies, tallied
from ts_gym.rules.student_sampler import Seen, StudentSampler


class StudentTS(StudentSampler):
    """Thompson sampling for rewards of unknown mean and variance. It needs no range or noise level.

    Pull each arm max(2, 3 - ceil(2 alpha)) times, in turn. Then pull the largest
    mean + sqrt(S / (n f)) T, where n is the arm's pulls, S its sum of squared deviations, and T is
    drawn from Student's law with f = n + 2 alpha - 1 degrees of freedom.

    We depart from the paper only for an arm that repeats a reward, which no continuous law does.
    Such an arm may hide rare rewards, so S is at least repeats r (gap + r / n). Here r is the span
    of all rewards so far, and gap is how far the arm trails the best mean. Jumps of size r that
    closed the gap would add about r gap to its variance, and r / n allows for one jump more.

    Args:
        alpha: The prior is (sigma^2)^(-1 - alpha). Regret is asymptotically optimal below 0, and
            can be polynomial from 0 up. The default is uniform in the mean and in sigma.

    >>> import ts_gym
    >>> agent = StudentTS(ts_gym.Problem(1, "bandit"), seed=0)
    >>> for reward in (3.0, 5.0, 7.0, 9.0, 11.0):
    ...     agent.update(0, reward)
    >>> agent.posterior().mean(), agent.posterior().var()
    (array([7.]), array([8.]))
    """

    @compiled
    def is_untried(self, arm: Tally) -> bool:
        return arm.pulls < self.first_pulls

    @compiled
    def law(self, arm: Tally, seen: Seen) -> Student:
        freedom = arm.pulls + 2 * self.alpha - 1
        scatter = larger(arm.scatter, self.least_scatter(arm, seen))
        return Student(freedom, arm.mean, scatter / math.sqrt(arm.pulls * freedom))

    @compiled
    def least_scatter(self, arm: Tally, seen: Seen) -> float:
        span = seen.highest_reward - seen.lowest_reward
        r = span if span > 0 else 1.0  # while all rewards are equal, any unit gives the same choice
        gap = seen.best_mean - arm.mean
        return r * math.sqrt(arm.repeats * (gap / r + 1 / arm.pulls))

    @compiled
    def updated(self, arm: Tally, reward: float) -> Tally:
        return tallied(arm, reward)

    def tune(self, alpha: float = -0.5) -> None:
        self.alpha = checks.number("alpha", alpha, -1000, 1000)
        self.first_pulls = max(2, 3 - math.ceil(2 * self.alpha))

    def first_belief(self) -> Tally:
        return UNTRIED

    def check_state(self) -> None:
        super().check_state()
        check_tallies(self.beliefs)
