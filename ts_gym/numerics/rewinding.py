"""A new episode in the arrays of the last, since building one costs as much as 100 steps.

All that an episode's start depends on is its keys. So the arrays are put back as they were when it
was built, and only what came from a key is made again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ts_gym.engine import Call, Kernel, Snapshot, compiled, within_reach
from ts_gym.numerics.random import Generator, Keys
from ts_gym.numerics.seeds import KeyChain, Role, Seeds, key_at, lane_seeds, origin_of, salt_of

MOST_BYTES = 2**22  # past this, copying is no quicker than building


class _Draw(NamedTuple):
    draw: Callable[[Keys], NDArray[Any]]
    keys: Keys
    values: NDArray[Any]


class NotedKeys(KeyChain):
    """A chain that notes what becomes of each key."""

    def __init__(self, seeds: Seeds, role: Role) -> None:
        super().__init__(seeds, role)
        self.seeds = seeds
        self.role = role
        self.taken: dict[int, Keys] = {}
        """By their place in the chain."""
        self.draws: dict[int, _Draw] = {}
        self.noted_all = True

    def take(self) -> Keys:
        keys = super().take()
        self.taken[self.place] = keys
        return keys

    def drawn(self, draw: Callable[[Keys], NDArray[Any]]) -> NDArray[Any]:
        keys = super().take()
        values = draw(keys)
        self.draws[self.place] = _Draw(draw, keys, values)
        return values

    def aside(self) -> Keys:
        self.noted_all = False
        return super().aside()

    def of_lanes(self, lanes: NDArray[np.int64]) -> KeyChain:
        self.noted_all = False
        return super().of_lanes(lanes)

    def rewinder(self, built: Kernel) -> "Rewinder | None":
        """For what has just been built from this chain, and has not played.

        None where building again is the only sure way: with a user's class, whose `start` may do
        anything, or with a key that went to neither a generator nor `drawn`.
        """
        if not (self.noted_all and built.built_in):  # known without a search
            return None
        kernels, arrays = within_reach(built)
        generators = [kernel for kernel in kernels if isinstance(kernel, Generator)]
        held = {id(generator.keys) for generator in generators}
        if held != set(map(id, self.taken.values())):
            return None
        if not all(kernel.built_in for kernel in kernels):
            return None
        if sum(array.nbytes for array in arrays) > MOST_BYTES:
            return None
        return Rewinder(self, generators, Snapshot(arrays))


class Rewinder:
    """Call it with a seed, as `lane_seeds` takes one, and get the new episode's seeds."""

    def __init__(self, chain: NotedKeys, generators: list[Generator], start: Snapshot) -> None:
        self._latest = chain.seeds
        self._start = start
        self._seeds = chain.seeds.copy()
        self._following = lane_seeds(None, len(chain), chain.seeds)
        self._draws = list(chain.draws.values())
        self._before = [
            self._deriving(draw.keys, chain.role, place) for place, draw in chain.draws.items()
        ]
        self._after = [
            *(self._deriving(keys, chain.role, place) for place, keys in chain.taken.items()),
            *(generator.reseeding().run for generator in generators),
            self._deriving(self._following, Role.NEXT_EPISODE, 1),
        ]

    def _deriving(self, keys: Keys, role: Role, place: int) -> Callable[[int], None]:
        return Call(_derive, keys, self._seeds, salt_of(role), place).run

    def __call__(self, seed: Any) -> Seeds:
        if seed is None:
            seeds = self._following.copy()
        else:
            seeds = lane_seeds(seed, len(self._seeds), self._latest)
        self._seeds[:] = seeds
        for derive in self._before:
            derive(0)
        # First, since a user's prior may raise, and the episode under way must then go on.
        drawn = [(values, draw(keys)) for draw, keys, values in self._draws]
        self._start.restore()
        for values, new in drawn:
            values[...] = new
        for step in self._after:
            step(0)
        self._latest = seeds
        return seeds


@compiled
def _derive(keys: Keys, seeds: Seeds, salt: Keys, place: int) -> None:
    for lane in range(len(keys)):
        keys[lane] = key_at(origin_of(seeds[lane], salt[0]), np.uint64(place))
