"""The law of a sum of n fair signs, in a time that does not grow with n."""

import math

import numpy as np

from ts_gym.common.arrays import Floats
from ts_gym.engine import compiled, larger, polynomial, smaller

TABULATED = 256  # from here on, the series is good to 1e-11
CERTAIN = 9.0  # standard deviations, past which a tail is below 1e-18

# Hermite's polynomials over z, in powers of z^2.
_HE3 = (1.0, -3.0)
_HE5 = (1.0, -10.0, 15.0)
_HE7 = (1.0, -21.0, 105.0, -105.0)
_HE9 = (1.0, -36.0, 378.0, -1260.0, 945.0)
_HE11 = (1.0, -55.0, 990.0, -6930.0, 17325.0, -10395.0)


def _by_pascal() -> Floats:
    """At [n, j], the chance that fewer than j of n signs are positive."""
    table = np.ones((TABULATED, TABULATED + 1))
    table[:, 0] = 0
    for n in range(1, TABULATED):
        table[n, 1:] = (table[n - 1, 1:] + table[n - 1, :-1]) / 2
    return table


_FEWER = _by_pascal()


@compiled
def _by_edgeworth(n: int, j: int) -> float:
    """The series to order n^-3, for the cumulants of n ln cosh s - ln(sinh s / s).

    The second term is Sheppard's correction, for a point halfway between two possible sums.
    """
    precision = 1 / (n - 1 / 3)
    z = (2 * j - 1 - n) * math.sqrt(precision)
    if abs(z) > CERTAIN:
        return 1.0 if z > 0 else 0.0
    c4 = (1 / 180 - n / 12) * precision**2
    c6 = (n / 45 - 1 / 2835) * precision**3
    c8 = (1 / 37800 - 17 * n / 2520) * precision**4
    square = z * z
    series = (
        c4 * polynomial(square, _HE3)
        + c6 * polynomial(square, _HE5)
        + (c8 + c4**2 / 2) * polynomial(square, _HE7)
        + c4 * c6 * polynomial(square, _HE9)
        + c4**3 / 6 * polynomial(square, _HE11)
    )
    density = math.exp(-square / 2) / math.sqrt(2 * math.pi)
    return larger(math.erfc(-z / math.sqrt(2)) / 2 - density * z * series, 0.0)


@compiled
def _fewer_positive(n: int, j: int) -> float:
    return _FEWER[n, j] if n < TABULATED else _by_edgeworth(n, j)


@compiled
def mean_clipped(lead: float, n: int) -> float:
    """E clip(lead + B, -1, 1), where B is a sum of n fair signs and n is at least 0.

    Sums are 2 apart, so just one escapes the clip, and this interpolates B's distribution function.
    """
    place = (n + 1 - abs(lead)) / 2
    if not place > 0:
        return math.copysign(1.0, lead)
    j = int(place)
    upset = _fewer_positive(n, j)
    if place > j:
        upset += (place - j) * (_fewer_positive(n, j + 1) - upset)
    return math.copysign(1 - 2 * smaller(upset, 0.5), lead)
