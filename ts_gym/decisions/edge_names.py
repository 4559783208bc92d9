"""Which edge a column is named after, however the name joins its two nodes."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import chain, product, repeat, takewhile

from ts_gym.decisions.graphs import Edge

Words = tuple[str, ...]

_NUMPY_TYPE = re.compile(r"\bnp\.\w+\(")  # as in "(np.int64(0), np.int64(1))"
_NUMPY_VALUE = re.compile(r"\bnp\.\w+\(([^()]*)\)")
_ARROW = re.compile("->|=>|→|<-|←")
_BACKWARD_ARROW = re.compile("(<-|←)(?!-*>)")
_SEAM = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=\d)\.0+(?!\d)|(?<=\D)(?=\d)|(?<=\d)(?=\D)")
_WAY_OUT = "Name one column for each edge, as in 'a->b', or use .to_numpy() to go by position"


def places_of_edges(
    edges: list[Edge], names: list[str], directed: bool, keys: list[Hashable] | None = None
) -> list[int] | None:
    """The place of each edge's name, or None if the names are plainly not edges."""
    if keys and (keyed := _places_by_key(edges, keys, names, directed)):
        return keyed
    pairs = _node_pairs(edges, names)
    if not any(pairs) and not any(map(_ARROW.search, names)):
        _refuse_near_names(edges, names, directed, keys or [""] * len(edges))
        return None
    return _one_name_each(edges, names, _meanings(edges, names, pairs, directed))


def _meanings(
    edges: list[Edge], names: list[str], pairs: list[list[Edge]], directed: bool
) -> list[set[int]]:
    """For each name, the numbers of the edges that it may mean."""
    numbers = defaultdict(list)
    for number, edge in enumerate(edges):
        numbers[edge].append(number)
        if not directed:
            numbers[edge[::-1]].append(number)
    meanings = []
    for name, readings in zip(names, pairs, strict=True):
        found = {number for pair in readings for number in numbers[pair]}
        meanings.append({n for n in found if _spells(name, edges[n])} or found)
    return meanings


def _one_name_each(edges: list[Edge], names: list[str], meanings: list[set[int]]) -> list[int]:
    places: dict[int, int] = {}
    for place, (name, meant) in enumerate(zip(names, meanings, strict=True)):
        if not meant:
            raise ValueError(
                f"the columns are named by edges, but the graph has no edge {name!r}. {_WAY_OUT}"
            )
        if len(meant) > 1:
            candidates = " or ".join(str(edges[number]) for number in sorted(meant))
            raise ValueError(f"the name {name!r} is ambiguous: {candidates:.200}. {_WAY_OUT}")
        (number,) = meant
        if number in places:
            raise ValueError(
                f"{names[places[number]]!r} and {name!r} both name the edge {edges[number]}. "
                + _WAY_OUT
            )
        places[number] = place
    return [places[number] for number in range(len(edges))]


def _places_by_key(
    edges: list[Edge], keys: list[Hashable], names: list[str], directed: bool
) -> list[int] | None:
    """For names that are (tail, head, key), as networkx and OSMnx index a multigraph's edges."""
    unused = {_plain(name): place for place, name in enumerate(names)}
    places, missing = [], []
    for (tail, head), key in zip(edges, keys, strict=True):
        name = _plain(str((tail, head, key)))
        if not directed and name not in unused:
            name = _plain(str((head, tail, key)))
        if name in unused:
            places.append(unused.pop(name))
        else:
            missing.append((tail, head, key))
    if places and missing:
        raise ValueError(
            f"the columns are named by edges with keys, but none is {missing[0]}. "
            "Name one column for each edge, or use .to_numpy() to go by position"
        )
    return places or None


def _refuse_near_names(
    edges: list[Edge], names: list[str], directed: bool, keys: list[Hashable]
) -> None:
    """Names such as "n1_n3" are too loose to match by. They may only confirm the edges' order."""
    pieces = {part: _pieces(str(part)) for part in {*chain(*edges), *keys}}
    known = set(chain(*pieces.values()))
    said = [tuple(piece for piece in _pieces(name) if piece in known) for name in names]

    def spellings(edge: Edge, key: Hashable, either_way: bool) -> set[Words]:
        ways = (edge, edge[::-1]) if either_way else (edge,)
        return {pieces[a] + pieces[b] + end for a, b in ways for end in ((), pieces[key])}

    of_own_edge = map(spellings, edges, keys, repeat(not directed))
    if all(words in own for words, own in zip(said, of_own_edge, strict=False)):
        return
    of_any_edge = set(chain(*map(spellings, edges, keys, repeat(True))))
    near = [name for name, words in zip(names, said, strict=True) if words and words in of_any_edge]
    if 2 * len(near) > len(names):
        raise ValueError(
            f"columns such as {near[0]!r} seem to name edges, but not in the graph's order. "
            f"{_WAY_OUT}. Parallel edges are named as in ('a', 'b', key)"
        )


def _pieces(text: str) -> Words:
    """Words, cut also at capitals and digits, with "01" and "1.0" as "1"."""
    return tuple(word.lstrip("0") or "0" for word in _words(_SEAM.sub(" ", _plain(text))))


def _plain(name: str) -> str:
    """A tuple's text, the same whether its members are NumPy's or Python's."""
    return _NUMPY_VALUE.sub(r"\1", name)


def _node_pairs(edges: list[Edge], names: list[str]) -> list[list[Edge]]:
    """For each name, the pairs of nodes that it can be read as."""
    nodes: dict[Words, list[Hashable]] = {}
    for node in dict.fromkeys(node for edge in edges for node in edge):
        nodes.setdefault(_words(str(node)), []).append(node)

    def read(name: str, words: Words) -> list[Edge]:
        pairs = [
            (tail, head)
            for left, right in _halves(words)
            for tail, head in product(nodes.get(left, ()), nodes.get(right, ()))
        ]
        return [pair[::-1] for pair in pairs] if _BACKWARD_ARROW.search(name) else pairs

    attempts = (list(map(read, names, cores)) for cores in _trimmed(list(map(_words, names))))
    return max(attempts, key=lambda pairs: sum(map(bool, pairs)))


def _words(text: str) -> Words:
    return tuple(re.findall(r"[^\W_]+", _NUMPY_TYPE.sub("", text).casefold()))


def _trimmed(names: list[Words]) -> Iterator[list[Words]]:
    """The names whole, and then without words that all start or end with, such as "delay"."""
    leading = _shared_start(names)
    trailing = _shared_start([words[::-1] for words in names])
    for start, end in product(range(leading + 1), range(trailing + 1)):
        yield [words[start : len(words) - end] for words in names]


def _shared_start(names: list[Words]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))


def _halves(words: Words) -> Iterator[tuple[Words, Words]]:
    for cut in range(len(words) + 1):
        yield words[:cut], words[cut:]
        if words[cut : cut + 1] == ("to",):
            yield words[:cut], words[cut + 1 :]
    if len(words) == 1 and len(words[0]) == 2 and words[0].isalpha():  # as in "AB"
        yield (words[0][0],), (words[0][1],)


def _spells(name: str, edge: Edge) -> bool:
    """Whether the nodes are there to the letter, which tells "A" from "a", and -1 from 1."""
    return name == str(edge) or (name.startswith(str(edge[0])) and name.endswith(str(edge[1])))
