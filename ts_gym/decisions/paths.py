"""Routes through a graph."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from graphlib import CycleError
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.fixed import fixed
from ts_gym.decisions.base import DecisionSet, Geometry
from ts_gym.decisions.edge_names import places_of_edges
from ts_gym.decisions.graphs import counted_keys, is_undirected, label, read_edges
from ts_gym.decisions.routes import Arc, distances, neighbours_ahead, neighbours_either_way, usable
from ts_gym.decisions.searches import Dijkstra, Search, Sweep
from ts_gym.engine import compiled


@fixed("edges", "keys", "source", "target", "directed")
class Paths(DecisionSet):
    """The paths from `source` to `target` that visit no node twice. Each edge is a coordinate.

    Where routes meet a cycle, the oracle is Dijkstra's algorithm, and `clips_scores` is true:
    a score above 0 counts as 0, and no reward may be positive.

    Args:
        edges: A list of pairs of nodes, a networkx graph, or its edges.
        source: The node at which every path starts.
        target: The node at which it ends.
        directed: Whether an edge is one-way, from its first node to its second. By default a
            graph keeps its own kind, and a list is directed.

    >>> roads = Paths([("a", "b"), ("b", "c"), ("a", "c")], "a", "c")
    >>> roads.describe(roads.argmax([-1, -1, -3]))
    ['a', 'b', 'c']
    >>> back = Paths(roads.edges, "c", "a", directed=False)
    >>> back.describe(back.argmax([-1, -1, -3]))
    ['c', 'b', 'a']
    """

    binary = True

    def __init__(
        self,
        edges: Iterable[Any],
        source: Hashable,
        target: Hashable,
        *,
        directed: bool | None = None,
    ) -> None:
        if not isinstance(directed, bool | np.bool_ | None):
            raise TypeError(f"directed must be True, False or None, not {directed!r:.80}")
        self.directed = not is_undirected(edges) if directed is None else bool(directed)
        self.edges, self._keys, numbers = read_edges(edges)
        self.n = len(self.edges)
        self._source, self._target = label(source), label(target)
        start = _number_of("source", self._source, numbers)
        end = _number_of("target", self._target, numbers)
        if start == end:
            raise ValueError(f"the source and the target are the same node, {source!r}")

        arcs = [Arc(numbers[tail], numbers[head], e) for e, (tail, head) in enumerate(self.edges)]
        if not self.directed:
            arcs += [Arc(head, tail, edge) for tail, head, edge in arcs]
        if end not in distances(neighbours_ahead(arcs), start):
            message = f"there is no path from {source!r} to {target!r}"
            if end in distances(neighbours_either_way(arcs), start):
                message += ": edges are one-way, unless you give directed=False"
            raise ValueError(message)
        self._search = _choose_search(arcs, len(numbers), start, end, self.directed)
        self.clips_scores = isinstance(self._search, Dijkstra)

    @classmethod
    def grid(cls, rows: int, columns: int | None = None, *, directed: bool = True) -> Self:
        """The paths across a grid of (row, column) nodes, from (0, 0) to the opposite corner.

        Args:
            rows: The number of nodes down.
            columns: The number across; by default the same.
            directed: Whether paths go only right and down.
        """
        rows = checks.whole("rows", rows)
        columns = rows if columns is None else checks.whole("columns", columns)
        checks.whole("the number of edges", 2 * rows * columns - rows - columns)
        edges = [
            ((r, c), end)
            for r in range(rows)
            for c in range(columns)
            for end in ((r, c + 1), (r + 1, c))
            if end[0] < rows and end[1] < columns
        ]
        return cls(edges, (0, 0), (rows - 1, columns - 1), directed=directed)

    @property
    def source(self) -> Hashable:
        """The node at which every path starts."""
        return self._source

    @property
    def target(self) -> Hashable:
        """The node at which every path ends."""
        return self._target

    @property
    def keys(self) -> list[Hashable]:
        """What tells parallel edges apart: a multigraph's keys, or else a count from 0."""
        return list(self._keys or counted_keys(self.edges))

    def places_of(self, names: list[str]) -> list[int] | None:
        return places_of_edges(self.edges, names, self.directed, self.keys)

    def allocate(self) -> None:
        self._search = self._search.unsealed_copy()
        self._search.allocate()

    @compiled
    def solve(self, scores: Floats, decision: Floats) -> None:
        self._search.solve(scores, decision)

    def measure(self) -> Geometry:
        return self._search.measure()

    def describe(self, decision: ArrayLike) -> list[Hashable]:
        """The path's nodes, from the source to the target."""
        onward = defaultdict(list)
        for edge in self._support(decision):
            tail, head = self.edges[edge]
            onward[tail].append(head)
            if not self.directed:
                onward[head].append(tail)
        node = self._source
        visited = {node: None}
        while ahead := [other for other in onward[node] if other not in visited]:
            node = ahead[-1]
            visited[node] = None
        return list(visited)

    def arguments(self) -> dict[str, Any]:
        """Defaults are left out, since stored studies know a set by these."""
        edges: list[Any] = self.edges
        if self._keys:
            edges = [(*pair, key, {}) for pair, key in zip(edges, self._keys, strict=True)]
        arguments = {"edges": edges, "source": self._source, "target": self._target}
        return arguments if self.directed else {**arguments, "directed": False}

    def __repr__(self) -> str:
        kind = "edges" if self.directed else "two-way edges"
        return f"Paths({self.n} {kind}, {self._source!r} to {self._target!r})"


def _number_of(role: str, node: Hashable, numbers: dict[Hashable, int]) -> int:
    if node in numbers:
        return numbers[node]
    if node is None:
        raise ValueError(f"a graph needs {role}=, one of its nodes")
    raise ValueError(f"there is no path: the {role} {node!r} is on no edge")


def _choose_search(arcs: list[Arc], n_nodes: int, start: int, end: int, directed: bool) -> Search:
    """The exact one, unless a cycle is left in the part of the graph that routes can use."""
    if directed:
        with suppress(CycleError):
            return Sweep(arcs, n_nodes, start, end)
    arcs = usable(arcs, start, end)
    # Two-way edges form no cycle only if they are one road, which has one arc into each node.
    if directed or len({arc.head for arc in arcs}) == len(arcs):
        with suppress(CycleError):
            return Sweep(arcs, n_nodes, start, end)
    return Dijkstra(arcs, n_nodes, start, end)
