"""The two ways to find the best route: exactly where there is no cycle, and else by Dijkstra's."""

import math
import sys
from graphlib import TopologicalSorter

import numpy as np

from ts_gym.common.arrays import Floats
from ts_gym.common.fixed import Sealable, fixed
from ts_gym.decisions.base import Geometry
from ts_gym.decisions.route_bounds import bound_routes
from ts_gym.decisions.routes import Arc
from ts_gym.engine import Kernel, compiled, larger, smaller

JUST_OVER_ONE = 1 + sys.float_info.epsilon
LEAST_COST = sys.float_info.min
MOST_COST = sys.float_info.max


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
        reached = {source: 0}
        entering = []
        routes = [(0, 0, 0.0)]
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
            j = int(np.int64(self.firsts[node]))
            end = np.int64(self.firsts[node + 1]) - 1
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


class Heap(Kernel):
    """A binary heap of nodes by cost, with the least at place 1. Its user keeps the size."""

    def __init__(self, n_nodes: int) -> None:
        self.costs = np.zeros(n_nodes + 1)
        self.nodes = np.zeros(n_nodes + 1, np.uint64)
        self.places = np.zeros(n_nodes, np.int64)

    @compiled
    def clear(self) -> None:
        for node in range(len(self.places)):
            self.places[node] = 0

    @compiled
    def offer(self, size: int, cost: float, node: int) -> int:
        """Add a node that was never in it, or lower the cost of one that is. Returns the size."""
        is_new = self.places[node] == 0
        size += is_new
        self._rise(self.places[node] + is_new * size, cost, node)
        return size

    @compiled
    def drop_least(self, size: int) -> int:
        """The gap sinks to the bottom, and the last entry fills it: that mispredicts least."""
        gap = 1
        while 2 * gap < size:
            left = 2 * gap
            child = left + (self.costs[np.uint64(left + 1)] < self.costs[np.uint64(left)])
            self._move(child, gap)
            gap = child
        if gap < size:
            self._rise(gap, self.costs[np.uint64(size)], self.nodes[np.uint64(size)])
        return size - 1

    @compiled
    def _rise(self, gap: int, cost: float, node: int) -> None:
        while gap > 1 and cost < self.costs[np.uint64(gap >> 1)]:
            self._move(gap >> 1, gap)
            gap >>= 1
        self._put(gap, cost, node)

    @compiled
    def _move(self, start: int, end: int) -> None:
        self._put(end, self.costs[np.uint64(start)], self.nodes[np.uint64(start)])

    @compiled
    def _put(self, place: int, cost: float, node: int) -> None:
        self.costs[np.uint64(place)] = cost
        self.nodes[np.uint64(place)] = node
        self.places[node] = place


@fixed("firsts", "tails", "heads", "edges")
class Dijkstra(Search):
    """An edge costs minus its score, and at least a rounding error, so that no detour is free.

    Of free routes, one whose scores are all above 0 wins. So a route's 0/1 vector selects it.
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
        self.arrivals = np.zeros(n_nodes, np.uint64)
        self.heap = Heap(n_nodes)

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
        self.costs[self.source] = 0.0
        self.heap.clear()
        size = self.heap.offer(0, 0.0, self.source)
        while np.int64(self.heap.nodes[1]) != self.target:
            cost, node = self.heap.costs[1], self.heap.nodes[1]
            size = self.heap.drop_least(size)
            least = cost * JUST_OVER_ONE + LEAST_COST
            least_unwanted = least + LEAST_COST * 2 * len(self.costs)  # above any route of others
            for arc in range(self.firsts[node], self.firsts[node + np.uint64(1)]):
                head = self.heads[arc]
                score = scores[self.edges[arc]]
                onward = cost - score
                floor = least if score > 0 else least_unwanted
                # Whatever the score, this is finite and no less than `cost`: the target is always
                # reached, and no node returns to the heap.
                onward = smaller(onward if onward > floor else floor, MOST_COST)
                if onward < self.costs[head]:
                    self.costs[head] = onward
                    self.arrivals[head] = arc
                    size = self.heap.offer(size, onward, head)

    def measure(self) -> Geometry:
        arcs = map(Arc, self.tails.tolist(), self.heads.tolist(), self.edges.tolist())
        return bound_routes(list(arcs), self.source, self.target)
