"""Perfect matchings of n workers to n jobs."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.fixed import fixed
from ts_gym.decisions.base import DecisionSet, Geometry
from ts_gym.engine import compiled
from ts_gym.numerics.lanes import fill


@fixed("side")
class Assignments(DecisionSet):
    """Give each of n workers a different job: coordinate i * n + j is worker i on job j.

    The oracle is the Hungarian method, in n^3 steps.

    >>> Assignments(2).argmax([1, 5, 4, 2])
    array([0., 1., 1., 0.])
    """

    binary = True

    def __init__(self, n: int) -> None:
        self.side = checks.whole("n", n, 1, math.isqrt(checks.MAX_COORDINATES))
        self.n = self.side**2

    def allocate(self) -> None:
        # Job number `side` is a dummy, which holds the worker who is being placed.
        jobs = self.side + 1
        self.wages = np.empty(jobs)
        self.prices = np.empty(jobs)
        self.slack = np.empty(jobs)
        self.holder = np.empty(jobs, np.int64)
        self.previous = np.empty(jobs, np.int64)
        self.visited = np.empty(jobs, np.int64)

    @compiled
    def solve(self, scores: Floats, decision: Floats) -> None:
        n = self.side
        holder = self.holder
        fill(self.wages, 0.0)
        fill(self.prices, 0.0)
        fill(holder, -1)
        for worker in range(n):
            holder[n] = worker
            job = n
            fill(self.slack, np.inf)
            fill(self.visited, 0)
            fill(self.previous, n)
            while holder[job] >= 0:
                job = self._grow(scores, job)
            while job != n:
                holder[job] = holder[self.previous[job]]
                job = self.previous[job]
        for job in range(n):
            decision[holder[job] * n + job] = 1

    @compiled
    def _grow(self, scores: Floats, job: int) -> int:
        """Add a job to the tree of tight pairs, move the prices, and return the next job to add."""
        n = self.side
        worker = self.holder[job]
        self.visited[job] = 1
        step, nearest = np.inf, -1
        for other in range(n):
            if not self.visited[other]:
                slack = self.wages[worker] + self.prices[other] - scores[worker * n + other]
                if slack < self.slack[other]:
                    self.slack[other] = slack
                    self.previous[other] = job
                if nearest < 0 or self.slack[other] < step:
                    step, nearest = self.slack[other], other
        for other in range(n + 1):
            if self.visited[other]:
                self.wages[self.holder[other]] -= step
                self.prices[other] += step
            else:
                self.slack[other] -= step
        return nearest

    def measure(self) -> Geometry:
        n = self.side
        diameter = 2 * n if n > 1 else 0
        return Geometry.of_subsets((n, n), diameter, math.lgamma(n + 1), 2 * n)

    def describe(self, decision: ArrayLike) -> list[int]:
        """Each worker's job."""
        return [place % self.side for place in self._support(decision)]

    def arguments(self) -> dict[str, Any]:
        return {"n": self.side}

    def __repr__(self) -> str:
        return f"Assignments({self.side})"
