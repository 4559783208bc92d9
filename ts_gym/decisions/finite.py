"""Sets small enough to list, whose actions are row numbers."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.common.fixed import fixed
from ts_gym.common.labelling import labels_of, places_of
from ts_gym.decisions.base import DecisionSet, Geometry
from ts_gym.engine import Call, Link, compiled, nothing
from ts_gym.numerics.gaussian import expected_maximum
from ts_gym.numerics.lanes import fill


class FiniteSet(DecisionSet):
    """A set small enough to list. Its `size` decisions are numbered, and an action is a number."""

    def payoffs(self, rewards: Floats) -> tuple[Floats, Link]:
        """A (size, lanes) array, and a call that fills it with what each decision earns."""
        raise NotImplementedError

    def values_of(self, rewards: Floats) -> Floats:
        """What each decision earns, worked out once."""
        values, evaluate = self.payoffs(np.ascontiguousarray(rewards))
        evaluate()
        return values


class Experts(FiniteSet):
    """Follow one of n experts, or pull one of n arms: the n unit vectors.

    >>> Experts(3).argmax([0.2, 0.9, -1.0])
    array([0., 1., 0.])
    """

    binary = True

    def __init__(self, n: int) -> None:
        self.n = self.size = checks.whole("the number of experts or arms", n)

    @compiled
    def solve(self, scores: Floats, decision: Floats) -> None:
        best = 0
        for i in range(len(scores)):
            best = i if scores[i] > scores[best] else best
        decision[best] = 1

    def payoffs(self, rewards: Floats) -> tuple[Floats, Link]:
        return rewards, Call(nothing)

    def values_of(self, rewards: Floats) -> Floats:
        return rewards

    def rows(self, arms: Ints, decisions: Floats) -> Link:
        return Call(self._mark, arms, decisions)

    @compiled
    def _mark(self, arms: Ints, decisions: Floats) -> None:
        fill(decisions, 0.0)
        for lane in range(len(arms)):
            decisions[arms[lane], lane] = 1

    def measure(self) -> Geometry:
        diameter = 2 if self.n > 1 else 0
        return Geometry(diameter, expected_maximum(self.n), (1, 1), 1, 2)

    def describe(self, decision: ArrayLike) -> int:
        """The expert's number."""
        return int(self._vector("decision", decision).argmax())


@fixed("matrix")
class Finite(FiniteSet):
    """Play one row of a (decisions, coordinates) matrix.

    Args:
        matrix: A row for each decision. A DataFrame's columns are matched to rewards by name.

    >>> Finite([[1, 1, 0], [0, 0, 3]]).argmax([1, 1, 1])
    array([0., 0., 3.])
    """

    def __init__(self, matrix: ArrayLike) -> None:
        self.matrix = checks.array("matrix", matrix, 2)
        self.size = checks.whole("the number of decisions", len(self.matrix))
        self.n = checks.whole("the number of coordinates", self.matrix.shape[1])
        self.binary = bool(np.isin(self.matrix, (0, 1)).all())
        self._columns = labels_of(matrix)

    def places_of(self, names: list[str]) -> list[int] | None:
        return places_of(self._columns, names, "the rewards to the matrix's columns")

    @compiled
    def solve(self, scores: Floats, decision: Floats) -> None:
        best, top = 0, -np.inf
        for row in range(self.size):
            value = 0.0
            for i in range(self.n):
                value += self.matrix[row, i] * scores[i]
            if value > top:
                best, top = row, value
        for i in range(self.n):
            decision[i] = self.matrix[best, i]

    def payoffs(self, rewards: Floats) -> tuple[Floats, Link]:
        values = np.zeros((self.size, rewards.shape[1]))
        return values, Call(self._multiply, rewards, values)

    @compiled
    def _multiply(self, rewards: Floats, values: Floats) -> None:
        fill(values, 0.0)
        for row in range(self.size):
            for i in range(self.n):
                entry = self.matrix[row, i]
                for lane in range(values.shape[1]):
                    values[row, lane] += entry * rewards[i, lane]

    def rows(self, arms: Ints, decisions: Floats) -> Link:
        return Call(self._look_up, arms, decisions)

    @compiled
    def _look_up(self, arms: Ints, decisions: Floats) -> None:
        for lane in range(len(arms)):
            for i in range(self.n):
                decisions[i, lane] = self.matrix[arms[lane], i]

    def measure(self) -> Geometry:
        """G is bounded by Sudakov and Fernique's inequality. A long list is measured by radius."""
        from scipy.spatial.distance import pdist

        rows = self.matrix
        if self.size <= 2000 and self.size * rows.size <= 10**8:
            l1, l2 = (np.append(pdist(rows, metric), 0) for metric in ("cityblock", "euclidean"))
            stride = ((l1[l2 > 0] / l2[l2 > 0]) ** 2).max(initial=1)
        else:
            l1, l2 = (2 * np.linalg.norm(rows - rows.mean(0), order, axis=1) for order in (1, 2))
            stride = self.n
        width = l2.max() / math.sqrt(2) * expected_maximum(self.size)
        sums = float(rows.sum(1).min()), float(rows.sum(1).max())
        norm = float(abs(rows).sum(1).max())
        return Geometry(l1.max(), width, sums, norm, float(stride), rows.min(0), rows.max(0))

    def describe(self, decision: ArrayLike) -> int:
        """The row's number."""
        return int(abs(self.matrix - self._vector("decision", decision)).sum(1).argmin())

    def arguments(self) -> dict[str, Any]:
        return {"matrix": self.matrix.tolist()}

    def __repr__(self) -> str:
        return f"Finite({self.size} x {self.n})"
