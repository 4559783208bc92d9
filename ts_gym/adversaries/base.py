"""What an adversary is given, and what it must do."""

import copy
from typing import NamedTuple, Self

from ts_gym.common import notation
from ts_gym.common.arrays import Floats
from ts_gym.common.fixed import Sealable, fixed
from ts_gym.decisions import DecisionSet
from ts_gym.decisions.base import NO_GAINS
from ts_gym.engine import Call, Kernel, Link, compiled
from ts_gym.numerics.lanes import all_within
from ts_gym.numerics.seeds import KeyChain


class Stage(NamedTuple):
    """One episode's facts and arrays, as an adversary sees them."""

    decisions: DecisionSet
    """What the learner may play. `decisions.n` is the number of coordinates."""
    horizon: int
    """The number of rounds."""
    reward_range: tuple[float, float]
    """The (low, high) that rewards must keep to."""
    rewards: Floats
    """(n, lanes): where the adversary writes."""
    last: Floats
    """(n, lanes): the learner's decision in the round before, never the current one. It is kept up
    to date only for an adversary that is not `oblivious`."""


_OUTSIDE = "the adversary gave a reward that is NaN or outside the reward_range"
_OUTSIDE_ON_ROADS = f"{_OUTSIDE}: {NO_GAINS}"


@compiled
def _play_checked(
    play: Call, rewards: Floats, low: float, high: float, clips_scores: bool, t: int
) -> None:
    play(t)
    if not all_within(rewards, low, high):
        if clips_scores:
            raise ValueError(_OUTSIDE_ON_ROADS)
        raise ValueError(_OUTSIDE)


@fixed("n", "reward_range", "oblivious", "is_compiled", "fixed_instance")
class Adversary(Sealable, Kernel):
    """Sets each round's rewards. To add a compiled one, write `start` and `play`."""

    reward_range: tuple[float, float] | None = None
    """None leaves the range to the environment."""
    scratch = ["rewards", "last"]
    oblivious = False
    """Whether it ignores what the learner has played, as some theorems need."""
    is_compiled = True
    n: int | None = None
    """The number of coordinates, if it has a fixed one."""
    fixed_instance = False
    """Whether every episode has the same best decision."""
    common: Floats | None = None
    """Where all lanes get the same rewards, an (n, 1) copy, so that they are added up only once."""

    def start(self, stage: Stage, keys: KeyChain) -> None:
        """Make the arrays for an episode, with `len(keys)` lanes as their last axis."""

    @compiled
    def play(self, t: int) -> None:
        """Fill `self.rewards` with values from `self.low` to `self.high`, for round t from 0."""
        raise NotImplementedError

    def begin(self, stage: Stage, keys: KeyChain) -> Self:
        """A copy that is ready to play one episode."""
        twin = self.unsealed_copy()
        if not self.built_in and self.is_compiled:  # it may write to what its constructor made
            twin.__dict__.update(copy.deepcopy(twin.__getstate__()))
        twin.rewards = stage.rewards
        twin.last = stage.last
        twin.low, twin.high = stage.reward_range
        twin._clips_scores = stage.decisions.clips_scores
        twin.start(stage, keys)
        return twin

    def link(self) -> Link:
        play = Call(self.play)
        if self.built_in:
            return play
        return Call(_play_checked, play, self.rewards, self.low, self.high, self._clips_scores)

    rewards: Floats
    last: Floats
    low: float
    high: float
    _clips_scores: bool

    def __repr__(self) -> str:
        values = {name: getattr(self, name, None) for name in notation.keywords(type(self))}
        return notation.spell(
            type(self).__name__, {k: v for k, v in values.items() if v is not None}
        )


def watches(adversary: Adversary) -> bool:
    """Whether it needs `Stage.last`. A Python function is always shown the past."""
    return not (adversary.oblivious and adversary.is_compiled)
