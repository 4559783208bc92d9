"""The two ways to find the best route: exactly where there is no cycle, and else by Dijkstra's."""

import math
from graphlib import TopologicalSorter

import numpy as np

from ts_gym.common.arrays import Floats
from ts_gym.common.fixed import Sealable, fixed
from ts_gym.decisions.base import Geometry
from ts_gym.decisions.route_bounds import bound_routes
from ts_gym.decisions.routes import Arc
from ts_gym.engine import Kernel, compiled, larger

# A tag holds a count of edges above a node's number, so that one comparison orders both.
ONE_EDGE = 1 << 32
UNREACHED = 1 << 62


class Search(Sealable, Kernel):
    """What `Paths` hands the methods of these names to."""

    def allocate(self) -> None:
        raise NotImplementedError

    @compiled
    def solve(self, scores: Floats, decision: Floats) -> None:
        raise NotImplementedError

    def measure(self) -> Geometry:
        raise NotImplementedError


@fixed("firsts", "entering", "tails")
class Sweep(Search):
    """Visits the nodes in an order in which all arcs lead forward, or raises `CycleError`."""

    def __init__(self, arcs: list[Arc], n_nodes: int, source: int, target: int) -> None:
        arrivals: list[list[Arc]] = [[] for _ in range(n_nodes)]
        for arc in arcs:
            arrivals[arc.head].append(arc)
        tails = {node: [arc.tail for arc in into] for node, into in enumerate(arrivals)}
        # Number the nodes that the source reaches, so that every edge leads to a higher number.
        reached, entering, routes = {source: 0}, [], [(0, 0, 0.0)]
        firsts = [0, 0]
        for node in TopologicalSorter(tails).static_order():
            live = [(edge, reached[tail]) for tail, _, edge in arrivals[node] if tail in reached]
            if live and target not in reached:
                reached[node] = len(reached)
                entering += live
                firsts.append(len(entering))
                routes.append(_extend([routes[tail] for _, tail in live]))
        self.last = reached[target]
        self._routes = routes[-1]
        self.firsts = np.array(firsts, np.uint64)
        self.entering, self.tails = np.array(entering, np.uint64).T.copy()

    def allocate(self) -> None:
        self.best = np.zeros(self.last + 1)

    @compiled
    def solve(self, scores: Floats, decision: Floats) -> None:
        for node in range(1, self.last + 1):
            top = -np.inf
            for j in range(self.firsts[node], self.firsts[node + 1]):
                top = larger(top, self.best[self.tails[j]] + scores[self.entering[j]])
            self.best[node] = top
        node = self.last
        while node:  # walk back along edges that attain the best
            j, end = int(np.int64(self.firsts[node])), np.int64(self.firsts[node + 1]) - 1
            while j < end and self.best[self.tails[j]] + scores[self.entering[j]] < self.best[node]:
                j += 1
            decision[self.entering[j]] = 1
            node = int(np.int64(self.tails[j]))

    def measure(self) -> Geometry:
        shortest, longest, log_count = self._routes
        diameter = min(2 * longest, len(self.entering)) if log_count else 0
        return Geometry.of_subsets((shortest, longest), diameter, log_count, diameter)


def _extend(routes: list[tuple[int, int, float]]) -> tuple[int, int, float]:
    """A node's (fewest edges, most edges, log of the number of paths), from its predecessors'."""
    fewest, most, logs = zip(*routes, strict=True)
    top = max(logs)
    return min(fewest) + 1, max(most) + 1, top + math.log(sum(math.exp(x - top) for x in logs))


@compiled
def _precedes(cost: float, tag: int, other_cost: float, other_tag: int) -> bool:
    return (cost < other_cost) | ((cost == other_cost) & (tag < other_tag))


class Heap(Kernel):
    """A binary heap of (cost, tag), with the least at place 1. Its user keeps count of the size."""

    def __init__(self, capacity: int) -> None:
        self.costs = np.zeros(capacity + 1)
        self.tags = np.zeros(capacity + 1, np.int64)

    @compiled
    def push(self, size: int, cost: float, tag: int) -> None:
        self._rise(size + 1, cost, tag)

    @compiled
    def drop_least(self, size: int) -> None:
        """The gap sinks to the bottom, and the last entry fills it: that mispredicts least."""
        gap = 1
        while 2 * gap < size:
            left, right = np.uint64(2 * gap), np.uint64(2 * gap + 1)
            goes_right = _precedes(
                self.costs[right], self.tags[right], self.costs[left], self.tags[left]
            )
            child = 2 * gap + goes_right
            self._move(child, gap)
            gap = child
        self._rise(gap, self.costs[size], self.tags[size])

    @compiled
    def _rise(self, gap: int, cost: float, tag: int) -> None:
        while gap > 1:
            parent = np.uint64(gap >> 1)
            if not _precedes(cost, tag, self.costs[parent], self.tags[parent]):
                break
            self._move(gap >> 1, gap)
            gap >>= 1
        self.costs[np.uint64(gap)] = cost
        self.tags[np.uint64(gap)] = tag

    @compiled
    def _move(self, start: int, end: int) -> None:
        self.costs[np.uint64(end)] = self.costs[np.uint64(start)]
        self.tags[np.uint64(end)] = self.tags[np.uint64(start)]


@fixed("firsts", "tails", "heads", "edges")
class Dijkstra(Search):
    """An edge costs minus its score, and 0 at least. Of equal routes it takes one of fewest edges.

    So each step makes a route worse, also at no cost, and none can return to a node.
    """

    def __init__(self, arcs: list[Arc], n_nodes: int, source: int, target: int) -> None:
        """The arcs must hold a route."""
        self.source, self.target = source, target
        self.tails, self.heads, self.edges = np.array(sorted(arcs), np.uint64).T.copy()
        nodes = np.arange(n_nodes + 1, dtype=np.uint64)
        self.firsts = np.searchsorted(self.tails, nodes).astype(np.uint64)

    def allocate(self) -> None:
        n_nodes = len(self.firsts) - 1
        self.costs = np.zeros(n_nodes)
        self.tags = np.zeros(n_nodes, np.int64)
        self.arrivals = np.zeros(n_nodes, np.uint64)
        self.heap = Heap(len(self.heads) + 1)  # an arc is tried once at most

    @compiled
    def solve(self, scores: Floats, decision: Floats) -> None:
        self._explore(scores)
        node = self.target
        while node != self.source:
            arc = self.arrivals[node]
            decision[self.edges[arc]] = 1
            node = int(np.int64(self.tails[arc]))

    @compiled
    def _explore(self, scores: Floats) -> None:
        """Find the last arc of the best route to each node, until the target's is certain."""
        for node in range(len(self.costs)):
            self.costs[node] = np.inf
            self.tags[node] = UNREACHED  # so that a cost which overflows still arrives
        self.costs[self.source] = 0.0
        self.tags[self.source] = self.source
        self.heap.push(0, 0.0, self.source)
        size = 1
        while True:
            cost, tag = self.heap.costs[1], self.heap.tags[1]
            node = tag & (ONE_EDGE - 1)
            if node == self.target:
                return
            self.heap.drop_least(size)
            size -= 1
            if cost != self.costs[node] or tag != self.tags[node]:
                continue  # a better route has been found since
            for arc in range(self.firsts[node], self.firsts[node + 1]):
                head, score = self.heads[arc], scores[self.edges[arc]]
                new_cost = cost - (score if score < 0 else 0.0)
                new_tag = tag - node + ONE_EDGE + np.int64(head)
                if _precedes(new_cost, new_tag, self.costs[head], self.tags[head]):
                    self.costs[head] = new_cost
                    self.tags[head] = new_tag
                    self.arrivals[head] = arc
                    self.heap.push(size, new_cost, new_tag)
                    size += 1

    def measure(self) -> Geometry:
        arcs = map(Arc, self.tails.tolist(), self.heads.tolist(), self.edges.tolist())
        return bound_routes(list(arcs), self.source, self.target)
