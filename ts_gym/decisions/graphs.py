"""Edge lists with any node labels, from plain lists or from networkx."""

import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sized
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ts_gym.common import checks
from ts_gym.common.labelling import labels_of

Edge = tuple[Hashable, Hashable]


class EdgeList(NamedTuple):
    pairs: list[Edge]
    keys: list[Hashable] | None
    """A multigraph's keys, unless they are just what `counted_keys` gives."""
    numbers: dict[Hashable, int]
    """A number for each node, in order of appearance."""


def is_networkx_graph(value: Any) -> bool:
    networkx = sys.modules.get("networkx")  # if it is not loaded, the value is not its own
    return networkx is not None and isinstance(value, networkx.Graph)


def _is_view(edges: Any, *kinds: str) -> bool:
    views = sys.modules.get("networkx.classes.reportviews")
    return views is not None and isinstance(edges, tuple(getattr(views, kind) for kind in kinds))


def is_undirected(edges: Any) -> bool:
    """Whether this is an undirected networkx graph, or a view of the edges of one."""
    if is_networkx_graph(edges):
        return not edges.is_directed()
    return _is_view(edges, "EdgeView", "EdgeDataView", "MultiEdgeView", "MultiEdgeDataView")


def read_edges(edges: Iterable[Any]) -> EdgeList:
    """From a graph, a view of its edges, or a list. Attributes of edges are left out."""
    if labels_of(edges) is not None and np.ndim(edges) == 2:  # type: ignore[arg-type]
        raise ValueError(
            "edges cannot be a DataFrame: give its two columns of nodes, as in "
            "table[['source', 'target']].to_numpy(). Paths takes those as one-way, unless you "
            "give directed=False"
        )
    if is_networkx_graph(edges):
        edges = edges.edges  # type: ignore[attr-defined]  # the graph itself would yield its nodes
    rows = list(islice(edges, checks.MAX_COORDINATES + 1))
    checks.whole("the number of edges", len(rows))
    if _is_view(edges, "OutEdgeView", "OutEdgeDataView"):
        keys = [label(row[2]) for row in rows] if _shows_keys(edges) else None
        pairs = [(label(row[0]), label(row[1])) for row in rows]
    else:
        pairs, keys = _read_list(rows)
    nodes = dict.fromkeys(node for pair in pairs for node in pair)
    own_keys = keys if keys and keys != counted_keys(pairs) else None
    return EdgeList(pairs, own_keys, {node: number for number, node in enumerate(nodes)})


def _shows_keys(view: Any) -> bool:
    if _is_view(view, "OutMultiEdgeDataView"):
        return bool(view.keys)
    return _is_view(view, "OutMultiEdgeView")


def _read_list(rows: list[Any]) -> tuple[list[Edge], list[Hashable] | None]:
    """A row is a pair, which a key and a dictionary may follow, as networkx lists them."""
    for row in rows:
        if not isinstance(row, Sized) or not 2 <= len(row) <= 4:
            raise _not_an_edge(row)
    pairs: list[Any] = [tuple(map(label, islice(row, 2))) for row in rows]
    if all(len(row) == 2 for row in rows):
        return pairs, None
    keys = counted_keys(pairs)
    for number, row in enumerate(rows):
        match list(row)[2:]:
            case [] | [Mapping()]:
                pass
            case [key, Mapping()]:
                keys[number] = label(key)
            case [key] if label(key) == keys[number]:  # any other number may be meant as a weight
                pass
            case _:
                raise _not_an_edge(row)
    return pairs, keys


def _not_an_edge(row: Any) -> ValueError:
    return ValueError(
        f"an edge must be a pair of nodes, not {row!r:.80}. Weights belong in the rewards, "
        "and a multigraph with keys of its own is given whole"
    )


def counted_keys(pairs: list[Edge]) -> list[Hashable]:
    """The keys that networkx gives by default: parallel edges count from 0."""
    seen: Counter[Edge] = Counter()
    keys: list[Hashable] = []
    for pair in pairs:
        keys.append(seen[pair])
        seen[pair] += 1
    return keys


def label(node: Any) -> Hashable:
    """A node's label in plain Python. Lists, as JSON and TOML spell tuples, become tuples."""
    node = node.tolist() if isinstance(node, np.ndarray | np.generic) else node
    return tuple(map(label, node)) if type(node) in (list, tuple) else node
