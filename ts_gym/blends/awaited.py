"""What a mixer noted of the forecasts whose truth has not come yet."""

import hashlib
from collections import OrderedDict, deque

import numpy as np

from ts_gym.common.arrays import Floats

MOST_ROWS = 100_000  # past that, the oldest are forgotten
KEY_BYTES = 12


class Awaited:
    """A truth names no round, so its forecasts say which it answers: of equal ones, the oldest."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._memos: OrderedDict[bytes, deque[Floats]] = OrderedDict()
        self._asked_since_update: set[bytes] = set()
        self._count = 0

    def note(self, forecasts: Floats, memo: Floats) -> None:
        """Asking again before anything is learned is no new round."""
        if self.width and (key := _key_of(forecasts)) not in self._asked_since_update:
            self._asked_since_update.add(key)
            self._add(key, memo.copy())

    def answer(self, forecasts: Floats) -> Floats | None:
        self._asked_since_update.clear()
        if self._count and (key := _key_of(forecasts)) in self._memos:
            return self._remove(key)
        return None

    def _add(self, key: bytes, memo: Floats) -> None:
        self._memos.setdefault(key, deque()).append(memo)
        self._count += 1
        if self._count > MOST_ROWS:
            oldest = next(iter(self._memos))
            self._remove(oldest)
            self._asked_since_update.discard(oldest)

    def _remove(self, key: bytes) -> Floats:
        memo = self._memos[key].popleft()
        self._count -= 1
        if not self._memos[key]:
            del self._memos[key]
        return memo

    def as_table(self) -> Floats:
        """A row for each: the key, whether it was asked since the last update, and the memo."""
        rows = [
            [*key, key in self._asked_since_update, *memo]
            for key, memos in self._memos.items()
            for memo in memos
        ]
        return np.array(rows, float).reshape(-1, KEY_BYTES + 1 + self.width)

    def restore(self, table: Floats) -> None:
        if table.shape[1:] != (KEY_BYTES + 1 + self.width,) or not np.isfinite(table).all():
            raise ValueError("its awaited forecasts are damaged")
        for row in table.astype(float):
            key = bytes(map(int, row[:KEY_BYTES]))
            self._add(key, row[KEY_BYTES + 1 :])
            if row[KEY_BYTES]:
                self._asked_since_update.add(key)


def _key_of(forecasts: Floats) -> bytes:
    return hashlib.blake2b(forecasts.astype("<f8").tobytes(), digest_size=KEY_BYTES).digest()
