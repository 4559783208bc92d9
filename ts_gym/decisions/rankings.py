"""Sets whose best decision comes from sorting the scores."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.fixed import fixed
from ts_gym.decisions.base import DecisionSet, Geometry
from ts_gym.decisions.sorting import Selector, Sorter
from ts_gym.engine import compiled
from ts_gym.numerics.gaussian import expected_length


@fixed("k")
class TopK(DecisionSet):
    """Choose exactly k of n items.

    >>> TopK(4, 2).argmax([3, -1, 0, 2])
    array([1., 0., 0., 1.])
    """

    binary = True

    def __init__(self, n: int, k: int) -> None:
        self.n, self.k = checks.whole("n", n), checks.whole("k", k)
        if k > n:
            raise ValueError(f"cannot choose k={k} of n={n} items: k must be at most n")

    def allocate(self) -> None:
        self.selector = Selector(self.k)

    @compiled
    def solve(self, scores: Floats, decision: Floats) -> None:
        self.selector.select(scores)
        for i in self.selector.items:
            decision[i] = 1

    def measure(self) -> Geometry:
        """G is at most n times the normal's expected part above its top k/n quantile."""
        n = self.n
        k = self.k
        normal = NormalDist()
        width = n * normal.pdf(normal.inv_cdf(k / n)) if k < n else 0.0
        return Geometry(2 * min(k, n - k), width, (k, k), k, 2)

    def describe(self, decision: ArrayLike) -> list[int]:
        """The chosen items."""
        return self._support(decision)

    def arguments(self) -> dict[str, Any]:
        return {"n": self.n, "k": self.k}

    def __repr__(self) -> str:
        return f"TopK({self.n}, {self.k})"


@fixed("weights", "falling")
class Rankings(DecisionSet):
    """Put n items in order: coordinate i is the weight of the position that item i gets.

    Args:
        weights: What each position is worth, such as the chance that it is looked at.

    >>> Rankings([1, 0.5, 0]).argmax([0.1, 0.7, 0.3])
    array([0. , 1. , 0.5])
    """

    encodes_decisions = True

    def __init__(self, weights: ArrayLike) -> None:
        self.weights = checks.array("weights", weights, 1)
        self.n = checks.whole("the number of weights", len(self.weights))
        self.falling = np.sort(self.weights)[::-1].copy()
        self.binary = bool(np.isin(self.weights, (0, 1)).all())

    def allocate(self) -> None:
        self.sorter = Sorter(self.n)

    @compiled
    def solve(self, scores: Floats, decision: Floats) -> None:
        order = self.sorter.places[self.sorter.sort(scores)]
        for position in range(self.n):
            decision[order[position]] = self.falling[position]

    def encode(self, decisions: Floats) -> Floats:
        return np.searchsorted(self.falling[::-1], decisions) / self.n

    def measure(self) -> Geometry:
        """G is bounded by Cauchy and Schwarz's inequality."""
        weights = self.falling
        diameter = float(abs(weights - weights[::-1]).sum())
        total = float(weights.sum())
        width = math.dist(weights, [weights.mean()] * self.n) * expected_length(self.n)
        norm = float(abs(weights).sum())
        return Geometry(diameter, width, (total, total), norm, 2, weights[-1], weights[0])

    def describe(self, decision: ArrayLike) -> list[int]:
        """The item in each position."""
        items = np.empty(self.n, int)
        by_weight = np.argsort(self._vector("decision", decision), kind="stable")
        items[np.argsort(self.weights, kind="stable")] = by_weight
        return items.tolist()

    def arguments(self) -> dict[str, Any]:
        return {"weights": self.weights.tolist()}

    def __repr__(self) -> str:
        return f"Rankings({self.n} positions)"
