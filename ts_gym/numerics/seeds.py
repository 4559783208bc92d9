"""From users' seeds to the keys of independent random streams."""

import copy
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ts_gym.common import checks
from ts_gym.numerics.random import GOLDEN, Keys, splitmix

Seeds = NDArray[np.uint64]
MAX_SEED = 9 * 10**11  # of a comparison, so that the seeds of its runs fit an int64


class Role(IntEnum):
    """What a seed is used for. Each role gets streams that are independent of the others'."""

    ENVIRONMENT = 1
    AGENT = 2
    NEXT_EPISODE = 3
    TRAINING = 4


_SALTS = {role: np.random.SeedSequence(role.value).generate_state(1, np.uint64) for role in Role}


class KeyChain:
    """Hands out a fresh key for each lane, as often as asked."""

    def __init__(self, seeds: Seeds, role: Role) -> None:
        self._counter = splitmix(splitmix(seeds + GOLDEN) ^ _SALTS[role])

    def __len__(self) -> int:
        return len(self._counter)

    def take(self) -> Keys:
        self._counter = self._counter + GOLDEN
        return splitmix(self._counter)

    def aside(self) -> Keys:
        """A key for each lane that `take` never gives, and that leaves the chain where it is."""
        return splitmix(~self._counter)

    def of_lanes(self, lanes: NDArray[np.int64]) -> Self:
        """A chain that goes on as this one would in those lanes."""
        part = copy.copy(self)
        part._counter = self._counter[lanes]
        return part


def lane_seeds(seed: Any, lanes: int, previous: Seeds | None = None) -> Seeds:
    """One seed for each lane: an integer s means s + i, and None follows on from `previous`."""
    if seed is None and previous is not None:
        return KeyChain(previous, Role.NEXT_EPISODE).take()
    if seed is None:
        return np.random.SeedSequence().generate_state(lanes, np.uint64).astype(np.uint64)
    if np.ndim(seed) == 0:
        return _word(seed) + np.arange(lanes, dtype=np.uint64)
    if len(seed) != lanes:
        raise ValueError(f"seed must be an integer, or one for each of the {lanes} copies")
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
