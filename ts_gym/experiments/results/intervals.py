"""95% confidence intervals for a mean."""

from typing import NamedTuple

import numpy as np

from ts_gym.common.arrays import Floats


class Estimate(NamedTuple):
    """A mean and its 95% interval, which is NaN for a single run."""

    mean: Floats
    ci_low: Floats
    ci_high: Floats


def estimate(samples: Floats) -> Estimate:
    """Along axis 0: Student's interval, stretched on the side of the longer tail.

    Regret is skewed, since a few runs go badly wrong, and the plain interval then falls short on
    that side. That end comes from Hall's cubic transformation (1992) instead.
    """
    from scipy.special import stdtrit

    n = len(samples)
    mean = samples.mean(0)
    if n == 1:
        return Estimate(mean, mean * np.nan, mean * np.nan)
    size = np.maximum(samples.max(0) - mean, mean - samples.min(0))
    scaled = (samples - mean) / np.where(size > 0, size, 1)  # so that cubes cannot overflow
    squares = scaled * scaled
    spread = np.sqrt(squares.sum(0) / (n - 1))
    skew = (squares * scaled).mean(0) / np.where(spread > 0, spread, 1) ** 3
    t = stdtrit(n - 1, 0.975)
    a = abs(skew) / (6 * np.sqrt(n))
    root = np.cbrt(1 - 6 * a * (t + a))
    far = 3 * (t + a) / (1 + root + root**2)  # (1 - root) / (2 a), without dividing by 0
    error = size * spread / np.sqrt(n)
    below = error * np.where(skew < 0, far, t)
    above = error * np.where(skew > 0, far, t)
    return Estimate(mean, mean - below, mean + above)
