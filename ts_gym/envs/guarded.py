"""What single and vector environments share: fixed options, an episode, seeds and true copies."""

import copy
from _thread import RLock
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding

from ts_gym.common.fixed import Sealable, fixed
from ts_gym.envs.episode import Episode
from ts_gym.games.game import Game

_OPTIONS = """
    adversary availability batch change columns contexts decisions delay delta directed drift edges
    features feedback k labels laws link max_episode_steps max_switches means n_arms n_changes
    n_experts n_features noise observation render_mode reward_range rewards rows shuffle source
    switching_cost target theta
""".split()  # noqa: SIM905


class _Lock(RLock):  # type: ignore[misc]
    """A copied or unpickled environment gets a new one."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()


@fixed("horizon", "problem", "setting", "names", "feature_names", unless_subclassed=_OPTIONS)
class Guarded(Sealable):
    """It goes before Gymnasium's class among the bases."""

    _np_random_seed: int | None

    def __init__(self) -> None:
        self._lock = _Lock()
        self._follows_on = False
        self._episode: Episode | None = None

    @property
    def game(self) -> Game:
        """The episode under way, with a lane for each copy."""
        if self._episode is None:
            raise ResetNeeded("call reset() first")
        return self._episode.game

    def seed_in_use(self, seed: Any) -> Any:
        """None follows on from the last episode. A first one takes a seed from `np_random`."""
        if seed is None and not self._follows_on:
            return int(self.np_random.integers(2**63))
        return seed

    def note_reset(self, seed: int | None) -> None:
        """In place of Gymnasium's `reset`, whose new generator takes longer than all of ours."""
        self._follows_on = True
        if seed is not None:
            self._np_random_seed = seed
            self.__dict__.pop("_np_random", None)

    @cached_property
    def _np_random(self) -> np.random.Generator | None:
        seed = self._np_random_seed
        return None if seed is None else seeding.np_random(seed)[0]

    @property
    def np_random(self) -> np.random.Generator:
        """Assign a generator, and the next `reset()` with no seed takes one from it."""
        return super().np_random  # type: ignore[misc]

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        if not isinstance(value, np.random.Generator):
            raise TypeError(f"np_random must be a numpy.random.Generator, not {value!r:.80}")
        with self._lock:
            self._np_random = value
            self._np_random_seed = -1
            self._follows_on = False

    def shared_parts(self) -> list[Any]:
        """The parts that copies may share, as they never change and can be large."""
        return []

    def __copy__(self) -> Self:
        """An independent environment, at the same point of the same episode."""
        with self._lock:
            return copy.deepcopy(self, {id(part): part for part in self.shared_parts()})
