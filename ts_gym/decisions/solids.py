"""The cube and the ball."""

import math

from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.decisions.base import DecisionSet, Geometry
from ts_gym.engine import compiled, larger
from ts_gym.numerics.gaussian import expected_length


class Cube(DecisionSet):
    """Any subset of n items: {0, 1}^n.

    >>> Cube(3).argmax([0.5, -2, 1])
    array([1., 0., 1.])
    """

    binary = True

    def __init__(self, n: int) -> None:
        self.n = checks.whole("n", n)

    @compiled
    def solve(self, scores: Floats, decision: Floats) -> None:
        for i in range(len(scores)):
            decision[i] = scores[i] > 0

    def measure(self) -> Geometry:
        return Geometry(self.n, self.n / math.sqrt(2 * math.pi), (0, self.n), self.n, 1)

    def describe(self, decision: ArrayLike) -> list[int]:
        """The chosen items."""
        return self._support(decision)


class Ball(DecisionSet):
    """The Euclidean unit ball in R^n. Scores of zero give its centre.

    >>> Ball(2).argmax([3, -4])
    array([ 0.6, -0.8])
    """

    def __init__(self, n: int) -> None:
        self.n = checks.whole("n", n)

    @compiled
    def solve(self, scores: Floats, decision: Floats) -> None:
        peak = 0.0
        squares = 0.0
        for i in range(len(scores)):
            peak = larger(peak, abs(scores[i]))
        if peak > 0:
            for i in range(len(scores)):
                decision[i] = scores[i] / peak  # so that squares cannot overflow
                squares += decision[i] * decision[i]
            for i in range(len(scores)):
                decision[i] /= math.sqrt(squares)

    def measure(self) -> Geometry:
        """The ball has no edges, but its curvature, spread over n directions, acts as stride 1."""
        root = math.sqrt(self.n)
        return Geometry(2 * root, expected_length(self.n), (-root, root), root, 1, -1.0, 1.0)
