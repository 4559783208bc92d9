"""Several adversaries, of which each episode meets one."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ts_gym.adversaries.base import Adversary, Stage, watches
from ts_gym.adversaries.named import as_list, make_one
from ts_gym.adversaries.replay import Replay
from ts_gym.adversaries.stochastic import IID
from ts_gym.common.arrays import Ints
from ts_gym.common.fixed import fixed
from ts_gym.engine import Call, Kernel, Link, compiled
from ts_gym.numerics.random import uniforms
from ts_gym.numerics.seeds import KeyChain


@fixed("members")
class Mixture(Adversary):
    """Each episode draws one of the members uniformly. List one twice to double its chance.

    The episode is then the one that its seed gives against that member alone, in the same range.

    Args:
        members: Names, "name(key=value)", `Adversary` objects or functions of (t, past, rng).
        parameters: For every member, all of which must then be names.

    >>> Mixture(["leader-trap", "switching(switches=9)"])
    Mixture([LeaderTrap(), Switching(switches=9)])
    """

    def __init__(self, members: Sequence[Any], **parameters: Any) -> None:
        entries = as_list(members)
        if entries is None:
            raise TypeError(f"a Mixture takes a list of adversaries, not {members!r:.80}")
        if not entries:
            raise ValueError("the list of adversaries is empty: give at least one")
        self.members = tuple(_member(i, entry, parameters) for i, entry in enumerate(entries))
        self.n = _agreed_size(self.members)
        self.oblivious = all(member.oblivious for member in self.members)
        self.is_compiled = all(member.is_compiled for member in self.members)
        self.fixed_instance = all(_same_instance(self.members[0], other) for other in self.members)
        ranges = [member.reward_range for member in self.members if member.reward_range]
        if len(ranges) == len(self.members):
            self.reward_range = covering(ranges)

    def seal(self) -> None:
        super().seal()
        for member in self.members:
            member.seal()

    def start(self, stage: Stage, keys: KeyChain) -> None:
        drawn = (uniforms(keys.aside(), 1)[0] * len(self.members)).astype(np.int64)
        shares = [
            _Share(self.members[place], np.flatnonzero(drawn == place), stage, keys)
            for place in np.unique(drawn)
        ]
        self._shares = _joined(shares)

    def link(self) -> Link:
        return Call(self._shares.play)

    def __repr__(self) -> str:
        return f"Mixture({list(self.members)})"


def members_of(adversary: Adversary) -> tuple[Adversary, ...]:
    """Those that an episode may meet."""
    return adversary.members if isinstance(adversary, Mixture) else (adversary,)


def covering(ranges: Iterable[tuple[float, float]]) -> tuple[float, float]:
    lows, highs = zip(*ranges, strict=True)
    return min(lows), max(highs)


def _member(place: int, entry: Any, parameters: dict[str, Any]) -> Adversary:
    if isinstance(entry, Mixture) or as_list(entry) is not None or hasattr(entry, "shape"):
        raise TypeError(
            f"adversary[{place}] must be one adversary, not a list or an array: "
            "give a table as ts_gym.adversaries.Replay(table)"
        )
    try:
        return make_one(entry, **parameters)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"adversary[{place}]: {error}") from error


def _agreed_size(members: Sequence[Adversary]) -> int | None:
    places = {member.n: place for place, member in enumerate(members) if member.n is not None}
    if len(places) > 1:
        clash = " but ".join(f"adversary[{place}] has {n}" for n, place in places.items())
        raise ValueError(f"the adversaries disagree on the number of coordinates: {clash}")
    return next(iter(places), None)


def _same_instance(one: Adversary, other: Adversary) -> bool:
    """Two fixed instances that differ are no longer one answer, which training would reveal."""
    if not (one.fixed_instance and other.fixed_instance):
        return False
    if isinstance(one, Replay) and isinstance(other, Replay):
        return np.array_equal(one.table, other.table)
    if isinstance(one, IID) and isinstance(other, IID) and one.n and other.n:
        return bool(np.all(one.means == other.means))
    return one is other


class _Share(Kernel):
    """A member, on arrays of its own that hold only the lanes that drew it."""

    scratch = ["rewards", "last", "own_rewards", "own_last"]

    def __init__(self, member: Adversary, lanes: Ints, stage: Stage, keys: KeyChain) -> None:
        self.lanes = lanes
        self.rewards = stage.rewards
        self.last = stage.last
        self.own_rewards = np.zeros((stage.decisions.n, len(lanes)))
        self.own_last = np.zeros_like(self.own_rewards)
        self.watches = watches(member)
        own_stage = stage._replace(rewards=self.own_rewards, last=self.own_last)
        self._member = member.begin(own_stage, keys.of_lanes(lanes))
        self.play_member = self._member.link()

    @compiled
    def play(self, t: int) -> None:
        n, count = self.own_rewards.shape
        if self.watches:
            for i in range(n):
                for own in range(count):
                    self.own_last[i, own] = self.last[i, self.lanes[own]]
        self.play_member(t)
        for i in range(n):
            for own in range(count):
                self.rewards[i, self.lanes[own]] = self.own_rewards[i, own]


class _Pair(Kernel):
    """Compiled code cannot walk a list, nor would a failed step restore the state in one."""

    def __init__(self, first: "_Share | _Pair", second: "_Share | _Pair") -> None:
        self._first = first
        self._second = second
        self.play_first = Call(first.play)
        self.play_second = Call(second.play)

    @compiled
    def play(self, t: int) -> None:
        self.play_first(t)
        self.play_second(t)


def _joined(shares: list[_Share]) -> _Share | _Pair:
    """A balanced tree, so that a long list needs no deep recursion."""
    half = len(shares) // 2
    return _Pair(_joined(shares[:half]), _joined(shares[half:])) if half else shares[0]
