"""How strongly two arms' rewards say that one is better, and how strong is enough."""

import math
from functools import lru_cache

import numpy as np

from ts_gym.common.arrays import Flags, Floats, Ints
from ts_gym.engine import compiled, larger, smaller
from ts_gym.numerics.maths import log


@compiled
def _bernoulli_divergence(p: float, q: float) -> float:
    return p * (log(p) - log(q)) + (1 - p) * (log(1 - p) - log(1 - q))


@compiled
def log_likelihood_ratio(n: float, mean: float, m: float, rival: float, sigma: float) -> float:
    """For a mean of n rewards being truly above a rival's of m, against the likeliest other case.

    Rewards are Gaussian with this sigma or, where it is 0, lie in [0, 1].
    """
    if mean <= rival or n == 0 or m == 0:
        return 0.0
    if sigma:
        lead = (mean - rival) / sigma
        return n * m / (n + m) * lead * lead / 2
    pooled = smaller((n * mean + m * rival) / (n + m), 1.0)
    ratio = n * _bernoulli_divergence(mean, pooled) + m * _bernoulli_divergence(rival, pooled)
    return larger(ratio, 0.0)


def bounded_threshold(t: int, rivals: int, delta: float) -> float:
    """Garivier and Kaufmann (2016), Theorem 10."""
    return math.log(2 * max(t, 1) * rivals / delta)


@lru_cache(64)
def gaussian_threshold(rivals: int, delta: float) -> float:
    """Kaufmann and Koolen (2021), for two arms, without each arm's `_allowance`.

    Every lambda in (1/2, 1) gives a valid threshold, so the least on a grid is one.
    """
    from scipy.special import zeta

    lambdas = np.linspace(0.5, 1, 2001)[1:-1]
    g = 2 * lambdas * (1 - np.log(4 * lambdas)) + np.log(zeta(2 * lambdas)) - np.log1p(-lambdas) / 2
    return float(np.min((2 * g + math.log(rivals / delta)) / lambdas))


@compiled
def _allowance(pulls: float) -> float:
    return 2 * log(4 + log(larger(pulls, 1.0)))


@compiled
def beats_all(
    out: Flags, leaders: Ints, pulls: Floats, means: Floats, sigma: float, threshold: float
) -> None:
    """Whether each lane's leader passes the threshold against every other arm."""
    for lane in range(len(out)):
        leader = leaders[lane]
        n, mean = pulls[leader, lane], means[leader, lane]
        out[lane] = True
        for k in range(len(pulls)):
            m = pulls[k, lane]
            needed = threshold + _allowance(n) + _allowance(m) if sigma else threshold
            if k != leader and not log_likelihood_ratio(n, mean, m, means[k, lane], sigma) > needed:
                out[lane] = False
                break
