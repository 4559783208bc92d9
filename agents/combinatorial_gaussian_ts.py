"""Wang and Chen's combinatorial Thompson sampling (2018), on a Gaussian model of our own."""

import math

from ts_gym.common import checks
from ts_gym.engine import compiled, larger, smaller
from ts_gym.numerics.students import Student, Tally
from ts_gym.rules.coordinate_sampler import CoordinateSampler, Survey


class CombinatorialGaussianTS(CoordinateSampler):
    """For semi-bandit rewards of unknown size. It needs no range or noise level.

    Each coordinate is Gaussian, with a mean and a variance of its own. Try each once. Then play
    the argmax of mean + sqrt(S) T / n, where n is the coordinate's plays, T is drawn from
    Student's law with n degrees of freedom, and

        S = max(squared deviations, repeats reach max(reach, step) / 2) + step^2 + (reach / 4n)^2.

    `step` is the usual change from one reward of a coordinate to its next, and stands for the
    prior's one observation. `reach` is how far the coordinate trails the best mean, so that one
    unlucky reward is soon followed by another. From then on it stops at the larger of the mean's
    own size and the step, or one huge coordinate would keep all others in doubt. A coordinate that
    repeats a reward may hide rare ones, as in `StudentTS`. The constants are fitted.

    Args:
        reshape: Multiplies S, so below 1 it explores less.

    >>> import ts_gym
    >>> agent = CombinatorialGaussianTS(ts_gym.Problem(1, "semi-bandit"), seed=0)
    >>> for reward in (1.0, 3.0, 5.0, 7.0):  # S = 20 + 2^2
    ...     agent.update(0, reward, [reward])
    >>> agent.posterior().mean(), agent.posterior().var()
    (array([4.]), array([3.]))
    """

    @compiled
    def law(self, tally: Tally, survey: Survey) -> Student:
        n = larger(tally.pulls, 1.0)
        step = survey.step
        size = larger(abs(tally.mean), step if step > 0 else survey.least_size)
        gap = abs(survey.best_mean - tally.mean)
        reach = smaller(gap, size) if n > 1 else gap
        doubt = reach if step > 0 else larger(reach, size)  # or the best might have no spread

        unit = larger(larger(tally.scatter, step), doubt)  # S itself would overflow in some units
        per_unit = 1 / unit
        own = (tally.scatter * per_unit) ** 2
        hidden = tally.repeats * (reach * per_unit) * (larger(reach, step) * per_unit) / 2
        prior = (step * per_unit) ** 2 + (doubt * per_unit / (4 * n)) ** 2
        S = larger(own, hidden) + prior
        return Student(n, tally.mean, unit * math.sqrt(self.reshape * S) / n)

    def tune(self, reshape: float = 1.0) -> None:
        self.require_binary_decisions()
        self.reshape = checks.number("reshape", checks.positive("reshape", reshape), 1e-6, 1e6)
