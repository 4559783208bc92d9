"""Selecting and sorting scores, in scratch space. Ties always come out in one order."""

import numpy as np
from numpy import uint64 as u64

from ts_gym.common.arrays import Floats
from ts_gym.engine import Kernel, compiled, smaller

RUN = 32  # up to about this many, counting is quicker than merging


class Selector(Kernel):
    """Finds the k highest scores, with a heap whose root is the least of them."""

    def __init__(self, k: int) -> None:
        self.values = np.zeros(k + 1)
        self.items = np.zeros(k, np.int64)
        self.k = k

    @compiled
    def select(self, scores: Floats) -> None:
        """Leave their places in `items`."""
        for i in range(self.k - 1, -1, -1):
            self._sink(i, scores[i], i)
        bar = self.values[0]
        for i in range(self.k, len(scores)):
            if scores[u64(i)] > bar:
                self._sink(0, scores[i], i)
                bar = self.values[0]

    @compiled
    def _sink(self, start: int, value: float, item: int) -> None:
        values = self.values
        items = self.items
        place = u64(start)
        while 2 * np.int64(place) + 1 < self.k:
            left = u64(2 * np.int64(place) + 1)
            right = left + u64(1)
            child = left + u64((values[right] < values[left]) & (np.int64(right) < self.k))
            if value <= values[child]:
                break
            values[place] = values[child]
            items[place] = items[child]
            place = child
        values[place] = value
        items[place] = item


class Sorter(Kernel):
    """A merge sort with no branch on the scores, which would be mispredicted half the time."""

    def __init__(self, n: int) -> None:
        self.values = np.zeros((2, n + 1))
        self.places = np.zeros((2, n + 1), np.int64)

    @compiled
    def sort(self, scores: Floats) -> int:
        """Leave the scores' places, the highest first, in the row of `places` that is returned."""
        n = len(scores)
        side = 0
        length = RUN
        for i in range(n):
            self.values[1, i] = scores[i]
        for start in range(0, n, RUN):
            self._count_run(self.values[1, start : smaller(start + RUN, n)], start)
        while length < n:
            for start in range(0, n, 2 * length):
                self._merge(side, start, smaller(start + length, n), smaller(start + 2 * length, n))
            side = 1 - side
            length = 2 * length
        return side

    @compiled
    def _count_run(self, run: Floats, start: int) -> None:
        for i in range(len(run)):
            place = start
            value = run[i]
            for j in range(len(run)):
                place += (run[j] > value) | ((run[j] == value) & (j < i))
            self.values[0, place] = value
            self.places[0, place] = start + i

    @compiled
    def _merge(self, side: int, start: int, middle: int, end: int) -> None:
        values, places = self.values[side], self.places[side]
        merged, merged_places = self.values[1 - side], self.places[1 - side]
        left, right = start, middle
        for i in range(start, end):
            ahead = values[u64(left)] >= values[u64(right)]
            from_left = (left < middle) & ((right >= end) | ahead)
            source = u64(right + ((left - right) & -np.int64(from_left)))
            merged[u64(i)] = values[source]
            merged_places[u64(i)] = places[source]
            left, right = left + from_left, right + 1 - from_left
