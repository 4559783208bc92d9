"""The part of a graph that a route can use. A route goes from source to target, and no node twice.

Nodes are numbers here. Everything takes time in proportion to the size of the graph.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple


class Arc(NamedTuple):
    """One direction of an edge."""

    tail: int
    head: int
    edge: int


Neighbours = dict[int, list[int]]


def neighbours(steps: Iterable[tuple[int, int]]) -> Neighbours:
    """Where one can step from each node."""
    found = defaultdict(list)
    for start, end in steps:
        found[start].append(end)
    return found


def neighbours_ahead(arcs: list[Arc]) -> Neighbours:
    return neighbours((tail, head) for tail, head, _ in arcs)


def neighbours_either_way(arcs: list[Arc]) -> Neighbours:
    steps = (step for tail, head, _ in arcs for step in ((tail, head), (head, tail)))
    return neighbours(dict.fromkeys(steps))


def distances(onward: Neighbours, start: int) -> dict[int, int]:
    """The fewest steps to each node that can be reached."""
    found = {start: 0}
    queue = [start]
    for node in queue:
        for following in onward[node]:
            if following not in found:
                found[following] = found[node] + 1
                queue.append(following)
    return found


def usable(arcs: list[Arc], source: int, target: int) -> list[Arc]:
    """Without loops, dead ends, and parts that are cut off. It is empty if there is no route.

    No arc of a route is lost. Some others may stay: to find them all is NP-hard.
    """
    arcs = [arc for arc in arcs if arc.tail not in (arc.head, target) and arc.head != source]
    arcs = _between(arcs, source, target)
    if not arcs:
        return []
    return _between(_through_blocks(arcs, source, target), source, target)


def _between(arcs: list[Arc], source: int, target: int) -> list[Arc]:
    """Those that the source reaches, and that reach the target."""
    reached = distances(neighbours_ahead(arcs), source)
    reaching = distances(neighbours((head, tail) for tail, head, _ in arcs), target)
    return [arc for arc in arcs if arc.tail in reached and arc.head in reaching]


def _through_blocks(arcs: list[Arc], source: int, target: int) -> list[Arc]:
    """Blocks are the parts that single nodes separate. All routes cross the same ones.

    A route enters and leaves each at fixed nodes, and can return to neither.
    """
    parents, depths, highest = _search_in_depth(neighbours_either_way(arcs), source)
    blocks: dict[int, int] = {}  # each is named by its first node after the entrance
    for node, parent in parents.items():
        blocks[node] = node if highest[node] >= depths[parent] else blocks[parent]

    exits = {}
    node = target
    while node != source:
        exits[blocks[node]] = node
        node = parents[blocks[node]]

    def leads_through(arc: Arc) -> bool:
        block = blocks[arc.tail if depths[arc.tail] > depths[arc.head] else arc.head]
        return block in exits and arc.tail != exits[block] and arc.head != parents[block]

    return list(filter(leads_through, arcs))


def _search_in_depth(
    around: Neighbours, root: int
) -> tuple[dict[int, int], dict[int, int], dict[int, int]]:
    """Each node's parent, its depth, and the least depth that its subtree has an edge to."""
    parents = {}
    depths = {root: 0}
    highest = {root: 0}
    stack = [(root, iter(around[root]))]
    while stack:
        node, untried = stack[-1]
        for other in untried:
            if other not in depths:
                parents[other] = node
                depths[other] = highest[other] = len(stack)
                stack.append((other, iter(around[other])))
                break
            highest[node] = min(highest[node], depths[other])
        else:
            stack.pop()
            if stack:
                highest[parents[node]] = min(highest[parents[node]], highest[node])
    return parents, depths, highest
