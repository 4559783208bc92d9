"""Spanning trees of an undirected graph."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.common.arrays import Floats
from ts_gym.common.fixed import fixed
from ts_gym.decisions.base import DecisionSet, Geometry
from ts_gym.decisions.edge_names import places_of_edges
from ts_gym.decisions.graphs import Edge, read_edges
from ts_gym.decisions.sorting import Sorter
from ts_gym.engine import compiled


@fixed("edges", "n_nodes", "ends")
class SpanningTrees(DecisionSet):
    """The spanning trees of a connected graph, with a coordinate for each edge, in the order given.

    The oracle is Kruskal's algorithm.

    Args:
        edges: A list of pairs of nodes, a networkx graph, or its edges.

    >>> triangle = SpanningTrees([("a", "b"), ("b", "c"), ("a", "c")])
    >>> triangle.describe(triangle.argmax([1, -5, 2]))
    [('a', 'b'), ('a', 'c')]
    """

    binary = True

    def __init__(self, edges: Iterable[Any]) -> None:
        self.edges, _, numbers = read_edges(edges)
        self.n = len(self.edges)
        self.n_nodes = len(numbers)
        self.ends = np.array([[numbers[node] for node in edge] for edge in self.edges], np.int64)
        parts = self.n_nodes - int(self.argmax(np.zeros(self.n)).sum())
        if parts > 1:
            raise ValueError(f"the graph is not connected: its {parts} parts have no spanning tree")

    def places_of(self, names: list[str]) -> list[int] | None:
        return places_of_edges(self.edges, names, directed=False)

    def allocate(self) -> None:
        self.sorter = Sorter(self.n)
        self.parents = np.empty(self.n_nodes, np.int64)

    @compiled
    def solve(self, scores: Floats, decision: Floats) -> None:
        order = self.sorter.places[self.sorter.sort(scores)]
        for node in range(self.n_nodes):
            self.parents[node] = node
        for edge in order[: self.n]:
            left, right = self._root(self.ends[edge, 0]), self._root(self.ends[edge, 1])
            self.parents[left] = right
            decision[edge] = left != right

    @compiled
    def _root(self, node: int) -> int:
        while self.parents[node] != node:
            self.parents[node] = self.parents[self.parents[node]]
            node = self.parents[node]
        return node

    def measure(self) -> Geometry:
        """There are no more trees than subsets of the edges of a tree's size."""
        n = self.n
        size = self.n_nodes - 1
        log_count = math.lgamma(n + 1) - math.lgamma(size + 1) - math.lgamma(n - size + 1)
        return Geometry.of_subsets((size, size), 2 * min(size, n - size), log_count, 2)

    def describe(self, decision: ArrayLike) -> list[Edge]:
        """The tree's edges."""
        return [self.edges[edge] for edge in self._support(decision)]

    def arguments(self) -> dict[str, Any]:
        return {"edges": self.edges}

    def __repr__(self) -> str:
        return f"SpanningTrees({self.n} edges, {self.n_nodes} nodes)"
