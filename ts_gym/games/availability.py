"""Which arms are on offer in each round."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.common.arrays import Flags, Floats
from ts_gym.engine import Call, Kernel, aligned, compiled, each, outlined
from ts_gym.games.sources import Source
from ts_gym.numerics.lanes import broadcast, fill
from ts_gym.numerics.random import Bits
from ts_gym.numerics.seeds import KeyChain


class Roster(Kernel):
    scratch = ["available"]

    @compiled
    def post(self, t: int) -> None:
        """Write round t's mask, with one arm at least in each lane."""
        raise NotImplementedError


class ByChance(Roster):
    """Each arm tosses a coin of its own. If all fail, the one that came nearest is offered."""

    scratch = ["found"]

    def __init__(self, available: Flags, chances: Floats, keys: KeyChain) -> None:
        self.available = available
        limits = np.ceil(chances * 2**31).astype(np.uint32)
        self.limits = aligned(np.repeat(limits[:, None], len(keys), axis=1))
        self.bits = Bits(keys.take(), len(chances))
        self.found = aligned(np.zeros(len(keys), bool))

    @compiled
    def post(self, t: int) -> None:
        each(self.available, _is_offered, self.bits.at(t), self.limits)
        fill(self.found, False)
        for k in range(self.available.shape[0]):
            everywhere = True
            for lane in range(len(self.found)):
                self.found[lane] |= self.available[k, lane]
                everywhere &= self.found[lane]
            if everywhere:
                return
        self._offer_the_nearest(t)

    @outlined
    def _offer_the_nearest(self, t: int) -> None:
        bits = self.bits.at(t)
        for lane in range(len(self.found)):
            if not self.found[lane]:
                nearest, closeness = 0, 0.0
                for k in range(len(self.limits)):
                    own = self.limits[k, lane] / (_toss(bits[k, lane]) + 0.5)
                    if own > closeness:
                        nearest, closeness = k, own
                self.available[nearest, lane] = True


@compiled
def _toss(bits: np.float32) -> np.uint32:
    """Uniform on the whole numbers below 2^31."""
    return np.uint32(np.float32(bits).view(np.uint32) >> np.uint32(1))


@compiled
def _is_offered(bits: np.float32, limit: np.uint32) -> bool:
    return bool(_toss(bits) < limit)


class ByTable(Roster):
    scratch = ["table"]

    def __init__(self, available: Flags, table: Flags) -> None:
        self.available = available
        self.table = table

    @compiled
    def post(self, t: int) -> None:
        if t < len(self.table):
            broadcast(self.available, self.table[t])


class Rostered(Source):
    """A source whose arms come and go: by a chance for each, or by a (rounds, arms) table."""

    def __init__(
        self, source: Source, available: Flags, rule: NDArray[Any], keys: KeyChain
    ) -> None:
        self.source = source
        self.values = source.values
        roster = ByChance(available, rule, keys) if rule.ndim == 1 else ByTable(available, rule)
        self.post = Call(roster.post)
        self._available = available

    def info(self) -> dict[str, NDArray[Any]]:
        return {"action_mask": self._available}

    @compiled
    def prepare(self, t: int) -> bool:
        self.source.prepare(t)
        self.post(t)
        return True
