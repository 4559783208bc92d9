"""Expected norms and maxima of n independent standard normals."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.common.arrays import Floats

_legendre = lru_cache(np.polynomial.legendre.leggauss)


def quadrature(breaks: ArrayLike, order: int = 12) -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes and weights on each piece between sorted breaks, along axis 0."""
    ends = np.asarray(breaks, np.float64)
    nodes, weights = (part.reshape(-1, *[1] * (ends.ndim - 1)) for part in _legendre(order))
    left = ends[:-1, None]
    half = np.diff(ends, axis=0)[:, None] / 2
    shape = (-1, *ends.shape[1:])
    return (left + half * (1 + nodes)).reshape(shape), (half * weights).reshape(shape)


def expected_length(n: int) -> float:
    """K(2, n) = E |z|_2."""
    from scipy.special import poch

    return math.sqrt(2) * float(poch(n / 2, 0.5))


@lru_cache
def expected_peak(n: int) -> float:
    """K(inf, n) = E |z|_inf."""
    weights, tail = _upper_tail()
    return float(weights @ -np.expm1(n * np.log1p(-2 * tail)))


@lru_cache
def expected_maximum(n: int) -> float:
    """G(n) = E max_i z_i."""
    weights, tail = _upper_tail()
    return float(weights @ (-np.expm1(n * np.log1p(-tail)) - tail**n)) if n > 1 else 0.0


@lru_cache
def _upper_tail() -> tuple[Floats, Floats]:
    x, weights = quadrature(np.linspace(0, 14, 57))
    return weights, np.array([math.erfc(point / math.sqrt(2)) / 2 for point in x])
