"""Rewards from users' own laws. Python draws them, a block of rounds at a time."""

import copy
from collections.abc import Iterable, Mapping
from itertools import groupby
from os import PathLike
from typing import Any, Self

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.common.checks import MAX_TUNING_REWARD
from ts_gym.common.labelling import are_names, labels_of
from ts_gym.engine import Callback, Kernel, compiled
from ts_gym.games.distributions import (
    Observed,
    SciPyLaw,
    is_scipy_law,
    is_typed_law,
    parse_laws,
)
from ts_gym.games.laws import Law
from ts_gym.games.sources import Source
from ts_gym.numerics.random import Keys
from ts_gym.numerics.seeds import KeyChain

BLOCK_CELLS = 40_000  # a call to SciPy costs about as much as 2,000 draws
SHORTEST_BLOCK = 100


class Laws:
    """What `laws=` stands for: a law for each arm or coordinate, with what is known of them."""

    def __init__(self, laws: Any) -> None:
        self.names, given = _listed(laws)
        self.parts = _joined([_one(f"laws[{i}]", law) for i, law in enumerate(given)])
        moments = [part.moments() for part in self.parts]
        self.starts = np.cumsum([0, *(len(part.mean) for part in moments)])
        self.means, self.spreads, low, high = np.hstack(moments)
        self.n = checks.whole("the number of laws", len(self.means))
        self.low, self.high = float(low.min()), float(high.max())
        self.order = np.arange(self.n)
        self.sign = 1.0
        if not np.isfinite(self.means).all():
            arm = np.isfinite(self.means).argmin()
            raise ValueError(f"laws[{arm}] has no finite mean, so regret would have no meaning")
        checks.inside("the means of laws", self.means, -MAX_TUNING_REWARD, MAX_TUNING_REWARD)

    @property
    def reward_range(self) -> tuple[float, float] | None:
        return (self.low, self.high) if np.isfinite(self.high - self.low) else None

    @property
    def noise(self) -> float | None:
        """The largest standard deviation, where rewards are unbounded and it is finite."""
        largest = float(self.spreads.max())
        return largest if self.reward_range is None and 0 < largest < np.inf else None

    def block(self, horizon: int) -> int:
        """How many rounds are drawn at a time."""
        return min(horizon, max(SHORTEST_BLOCK, BLOCK_CELLS // self.n))

    def memory(self, horizon: int) -> int:
        """How many draws one copy keeps."""
        return self.n * self.block(horizon)

    def negated(self) -> Self:
        twin = copy.copy(self)
        twin.sign = -self.sign
        twin.means = -self.means
        twin.low, twin.high = -self.high, -self.low
        return twin

    def reordered(self, places: list[int]) -> Self:
        assert self.names
        twin = copy.copy(self)
        twin.order = self.order[places]
        twin.means = self.means[places]
        twin.names = [self.names[place] for place in places]
        return twin

    def draw(self, rng: np.random.Generator, rounds: int) -> Floats:
        """(arms, rounds) rewards."""
        rewards = np.empty((self.n, rounds))
        for part, start, stop in zip(self.parts, self.starts, self.starts[1:], strict=False):
            rewards[start:stop] = part.draw(rng, rounds)
        if not abs(rewards).max() <= MAX_TUNING_REWARD:
            raise ValueError(f"a law gave a reward that is NaN or past {MAX_TUNING_REWARD:g}")
        return self.sign * rewards[self.order]


def _listed(laws: Any) -> tuple[list[str] | None, list[Any]]:
    """The arms' names if they have any, and what was given for each."""
    if is_typed_law(laws):
        laws = parse_laws(laws)
    if isinstance(laws, str | PathLike) or (labels_of(laws) and laws.ndim == 2):
        from ts_gym.tables.frames import read_samples

        laws = read_samples(laws)
    if is_scipy_law(laws) and (law := SciPyLaw("laws", laws)).shape:
        return law.names(), [laws]
    if isinstance(laws, Mapping) or labels_of(laws):
        names = [str(name) for name, _ in laws.items()]
        return names if are_names(names) else None, [law for _, law in laws.items()]
    listed = list(laws) if isinstance(laws, Iterable) else []
    if not listed:
        raise TypeError(f"laws must have a law, or rewards, for each arm, not {laws!r:.80}")
    return None, listed


def _one(name: str, law: Any) -> SciPyLaw | Observed:
    if is_typed_law(law):
        law = parse_laws(law)
    if is_scipy_law(law):
        return SciPyLaw(name, law)
    if (isinstance(law, tuple) and any(map(np.ndim, law))) or np.ndim(law) != 1:
        raise TypeError(f"{name} must be a SciPy law or an array of rewards, not {law!r:.80}")
    return Observed(checks.array(name, law, 1, -MAX_TUNING_REWARD, MAX_TUNING_REWARD)[None])


def _joined(parts: list[SciPyLaw | Observed]) -> list[SciPyLaw | Observed]:
    """Neighbours with as many observed rewards become one table, which is drawn in one call."""
    joined: list[SciPyLaw | Observed] = []
    for count, alike in groupby(parts, _count_observed):
        group: list[Any] = list(alike)
        if count:
            joined.append(Observed(np.vstack([part.rewards for part in group])))
        else:
            joined += group
    return joined


def _count_observed(part: SciPyLaw | Observed) -> int:
    return part.rewards.shape[1] if isinstance(part, Observed) else 0


class Draws(Kernel):
    """Every arm's reward in every round, whichever is pulled, so that agents meet the same luck."""

    def __init__(self, laws: Laws, horizon: int, keys: KeyChain) -> None:
        self.rounds = laws.block(horizon)
        self.rewards = np.zeros((len(keys), laws.n, self.rounds))
        self.refill = Callback(_Refill(laws, keys.drawn(np.copy), self.rewards))

    @compiled
    def place_of(self, t: int) -> int:
        """Where round t is in `rewards`. It is asked for t = 0, 1, ... in turn."""
        if t % self.rounds == 0:
            self.refill(t)
        return t % self.rounds


class _Refill:
    def __init__(self, laws: Laws, keys: Keys, rewards: Floats) -> None:
        self.laws = laws
        self.keys = keys
        self.rewards = rewards

    def __call__(self, t: int) -> None:
        for lane, key in enumerate(self.keys.tolist()):
            rng = np.random.default_rng([key, t])
            self.rewards[lane] = self.laws.draw(rng, self.rewards.shape[2])


class DrawnLaw(Law):
    """For a bandit: the pulled arm's draw."""

    scratch = ["arms"]

    def __init__(self, draws: Draws, arms: Ints) -> None:
        self.draws = draws
        self.arms = arms

    @compiled
    def draw(self, rewards: Floats, means: Floats, t: int) -> None:
        place = self.draws.place_of(t)
        for lane in range(len(rewards)):
            rewards[lane] = self.draws.rewards[lane, self.arms[lane], place]


class FromLaws(Source):
    """For linear experts: every coordinate's draw."""

    def __init__(self, draws: Draws, values: Floats) -> None:
        self.draws = draws
        self.values = values

    @compiled
    def draw(self, t: int) -> None:
        place = self.draws.place_of(t)
        for i in range(self.values.shape[0]):
            for lane in range(self.values.shape[1]):
                self.values[i, lane] = self.draws.rewards[lane, i, place]
