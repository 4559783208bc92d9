"""The constants of the routes through a graph with cycles, where exact ones are NP-hard to find."""

import math
from collections import Counter

from ts_gym.decisions.base import Geometry
from ts_gym.decisions.routes import (
    Arc,
    Neighbours,
    distances,
    neighbours_ahead,
    neighbours_either_way,
)


def bound_routes(arcs: list[Arc], source: int, target: int) -> Geometry:
    """For the arcs that `usable` leaves. The fewest edges are exact, and the rest are bounds."""
    onward = neighbours_ahead(arcs)
    edges = {edge: (tail, head) for tail, head, edge in arcs}
    degrees = Counter(node for ends in edges.values() for node in ends)
    fewest = distances(onward, source)[target]
    most = _most_edges(neighbours_either_way(arcs), source, target)

    # Two routes differ by cycles, which use 0, 2 or 4 of a node's edges.
    diameter = min(2 * most, sum(min(degree // 2, 2) for degree in degrees.values()))
    cycles = len(edges) - len(degrees) + 1
    # A route chooses its next edge once at each node, and not the one by which it came.
    choices = (min(len(heads), degrees[node] - (node != source)) for node, heads in onward.items())
    log_count = min(cycles * math.log(2), sum(math.log(count or 1) for count in choices))

    shape = Geometry.of_subsets((fewest, most), diameter, log_count, diameter)
    every_gain = len(edges) / math.sqrt(2 * math.pi)  # E of the sum of all positive scores
    return shape._replace(width=min(shape.width, every_gain))


def _most_edges(around: Neighbours, source: int, target: int) -> int:
    """A route arrives at each junction once at most, by one of the roads that end there."""
    junctions = {node for node, others in around.items() if len(others) != 2} | {source, target}

    def length_of_road(previous: int, node: int) -> int:
        length = 1
        while node not in junctions:
            one, other = around[node]
            previous, node = node, other if one == previous else one
            length += 1
        return length

    by_roads = sum(
        max(length_of_road(junction, first) for first in around[junction])
        for junction in junctions - {source}
    )
    return min(by_roads, len(around) - 1)
