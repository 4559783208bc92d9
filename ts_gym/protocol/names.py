"""From a long column of arms' names to their places."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.common.arrays import Ints


def places_by_name(places: dict[Any, int], column: Any) -> Ints:
    """Raises `KeyError` or `TypeError` for what is no name."""
    if hasattr(column, "factorize"):
        codes, distinct = column.factorize(use_na_sentinel=False)
        return places_by_name(places, distinct.tolist())[codes]
    if isinstance(column, np.ndarray) and column.dtype.kind == "U" and column.ndim == 1:
        return _places_of_text(places, np.ascontiguousarray(column))
    listed = column.tolist() if isinstance(column, np.ndarray) else column
    return np.fromiter(map(places.__getitem__, listed), np.int64, len(listed))


def _places_of_text(places: dict[Any, int], column: NDArray[Any]) -> Ints:
    """By a hash, since to make a Python string of each takes longer than to learn from it."""
    width = column.dtype.itemsize // 4
    names = np.array([n for n in places if isinstance(n, str) and len(n) <= width], column.dtype)
    if len(names):
        weights = np.random.default_rng(0).integers(2**32, size=width, dtype=np.uint32)
        known, given = (
            text.view(np.uint32).reshape(-1, width) @ weights for text in (names, column)
        )
        table = np.zeros(2**20, np.int64)  # names that share a slot fail the check below
        table[known >> 12] = np.arange(len(names))
        found = table[given >> 12]
        if names.take(found).tobytes() == column.tobytes():
            return places_by_name(places, names.tolist())[found]
    return places_by_name(places, column.tolist())
