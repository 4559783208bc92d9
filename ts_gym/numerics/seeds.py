"""From users' seeds to the keys of independent random streams."""

from collections.abc import Callable
from enum import IntEnum
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.engine import compiled
from ts_gym.numerics.random import GOLDEN, Keys, splitmix, uniforms

Seeds = NDArray[np.uint64]
MAX_SEED = 9 * 10**11  # of a comparison, so that the seeds of its runs fit an int64


class Role(IntEnum):
    """What a seed is used for. Each role gets streams that are independent of the others'."""

    ENVIRONMENT = 1
    AGENT = 2
    NEXT_EPISODE = 3
    TRAINING = 4


@cache
def salt_of(role: Role) -> Keys:
    return np.random.SeedSequence(role.value).generate_state(1, np.uint64).astype(np.uint64)


@compiled
def origin_of(seed: Any, salt: Any) -> Any:
    return splitmix(splitmix(seed + GOLDEN) ^ salt)


@compiled
def key_at(origin: Any, place: Any) -> Any:
    return splitmix(origin + place * GOLDEN)


class KeyChain:
    """Hands out a fresh key for each lane, as often as asked. `len(keys)` counts the lanes."""

    def __init__(self, seeds: Seeds, role: Role) -> None:
        self._origin = origin_of(seeds, salt_of(role))
        self.place = 0

    def __len__(self) -> int:
        return len(self._origin)

    def take(self) -> Keys:
        """The next key of each lane, for one generator."""
        self.skip()
        return key_at(self._origin, self._place())

    def skip(self) -> None:
        """Pass over a key, so that the later ones are as if it had been taken."""
        self.place += 1

    def drawn(self, draw: Callable[[Keys], NDArray[Any]]) -> NDArray[Any]:
        """`draw(self.take())`, for a new array that depends on nothing else that changes."""
        return draw(self.take())

    def uniforms(self, count: int) -> Floats:
        """A (count, lanes) array, uniform on (0, 1)."""
        return self.drawn(partial(uniforms, count=count))

    def aside(self) -> Keys:
        """A key for each lane that `take` never gives, and that leaves the chain where it is."""
        return splitmix(~(self._origin + self._place() * GOLDEN))

    def of_lanes(self, lanes: NDArray[np.int64]) -> "KeyChain":
        """A chain that goes on as this one would in those lanes."""
        part = object.__new__(KeyChain)
        part._origin = self._origin[lanes]
        part.place = self.place
        return part

    def _place(self) -> Keys:
        return np.array([self.place], np.uint64)  # a NumPy scalar would warn as it wraps around


def lane_seeds(seed: Any, lanes: int, previous: Seeds | None = None) -> Seeds:
    """One seed for each lane: an integer s means s + i, and None follows on from `previous`."""
    if type(seed) is int and lanes == 1 and 0 <= seed < 2**64:  # the usual case, quickly
        return np.array([seed], np.uint64)
    if seed is None and previous is not None:
        return KeyChain(previous, Role.NEXT_EPISODE).take()
    if seed is None:
        return np.random.SeedSequence().generate_state(lanes, np.uint64).astype(np.uint64)
    given = np.asarray(seed)
    if given.ndim == 0:
        return _word(seed) + np.arange(lanes, dtype=np.uint64)
    if len(seed) != lanes:
        raise ValueError(f"seed must be an integer, or one for each of the {lanes} copies")
    if given is seed and given.ndim == 1 and given.dtype.kind in "iu" and given.min() >= 0:
        return given.astype(np.uint64)
    unseeded = lane_seeds(None, lanes, previous)
    return np.array([u if s is None else _word(s) for s, u in zip(seed, unseeded, strict=True)])


def run_seeds(seed: int, runs: int) -> NDArray[np.int64]:
    """The seeds of a comparison's runs. No two comparisons share one, and none is below 10^7."""
    first = (checks.whole("seed", seed, 0, MAX_SEED) + 1) * checks.MAX_RUNS
    return first + np.arange(checks.whole("runs", runs, 1, checks.MAX_RUNS))


def _word(seed: Any) -> np.uint64:
    seed = checks.whole("seed", seed, 0, np.inf)
    if seed >> 64:
        return np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
    return np.uint64(seed)
