"""An agent's rule: how it is tuned to a problem, and how it chooses and learns in many lanes."""

from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import Any, ClassVar, Self

from ts_gym.common import checks, notation
from ts_gym.common.arrays import Floats, Ints
from ts_gym.common.checks import MAX_TUNING_REWARD
from ts_gym.decisions import DecisionSet, FiniteSet, Oracle
from ts_gym.engine import (
    Kernel,
    compiled,
    names_in_compiled_code,
    names_set_by_us,
    refuse_shadows,
    refuse_taken,
)
from ts_gym.numerics.seeds import KeyChain, Seeds
from ts_gym.protocol.feedback import Feedback
from ts_gym.protocol.problem import Constants, Problem
from ts_gym.protocol.setting import Bound, Setting
from ts_gym.protocol.turn import Turn
from ts_gym.rules.fast_forward import FastForward

OPTIONS = ("seed", "reward_range", "noise")
"""What every agent takes, besides the parameters of its `tune`."""

NEW = -1
"""The earlier place of an arm that has just been added."""

Law = Callable[[Any, Floats], Floats]


class Unsuitable(ValueError):
    """The agent cannot play this problem."""


class RangeUse(Enum):
    NONE = "none"
    HINT = "hint"
    """It sets a default, and rewards outside it do no harm."""
    RELIED_ON = "relied on"
    """Rewards outside it are refused."""


class LearnsFromChance:
    """A rule whose `choose` writes `turn.chances`, and whose `learn` needs them back."""


class ReadsFeatures:
    """A rule that reads `turn.features` or `turn.context`."""


class Rule(Kernel):
    """A subclass writes `tune`, `start`, and the compiled `choose` and `learn`."""

    needs: ClassVar[Feedback] = Feedback.BANDIT
    """The poorest feedback that it can learn from."""
    plays: ClassVar[type[DecisionSet]] = FiniteSet
    """The decision sets that it can play."""
    scratch = ["turn"]
    """The attributes that carry nothing from one call to the next, and so are not saved."""
    first_draws: ClassVar[tuple[str, ...]] = ()
    """The arrays that `start` draws, and that a new seed should draw again."""
    sets_shapes: ClassVar[tuple[str, ...]] = ()
    """The parameters that set the size of an array, and so must stay when the arms change."""

    problem: Problem
    n_arms: int
    turn: Turn
    given_parameters: dict[str, Any]
    range_use = RangeUse.NONE
    fixed_names: frozenset[str] = frozenset()
    """What compiled code has taken in, so that a new value would be shown but not played."""

    # What a subclass writes.

    def tune(self) -> None:
        """Check the parameters, fill in those left out, and keep each under its own name."""

    def start(self, keys: KeyChain) -> None:
        """Make the arrays for an episode, with `len(keys)` lanes as their last axis."""

    @compiled
    def choose(self, t: int) -> None:
        """Write each lane's arm into self.turn.arms[lane].

        It has had t updates. On a set that is not finite, it writes `turn.decisions` instead.
        """
        raise NotImplementedError("an agent must write choose")

    @compiled
    def choose_available(self, t: int) -> None:
        """Write an arm that self.turn.available allows into self.turn.arms[lane].

        An agent that leaves this out refuses masks.
        """
        raise NotImplementedError

    @compiled
    def learn(self, t: int) -> None:
        """Write what is learned from self.turn into the agent's arrays, after t earlier updates."""

    def check_state(self) -> None:
        """Raise `ValueError` if state from a file would lead compiled code astray."""

    def merits(self, t: int) -> Floats:
        """An (arms, lanes) array after t updates, highest for the arms that are believed best."""
        raise ValueError(f"{type(self).__name__} cannot recommend an arm: it has no merits")

    def settle_arms(self, places: Ints, t: int) -> None:
        """Mend what depends on all the arms, once each has the state from its earlier place."""

    def anchor_draws(self) -> None:
        """Fit new `first_draws` to what has been learned."""

    # What a subclass may claim. A user's subclass plays differently, so it inherits none of these.

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        """A bound on expected regret, if the assumptions of a theorem hold."""
        return None

    def exact_law(self) -> Law | None:
        """Its chances as a function of the round and the totals, if they depend on no more."""
        return None

    def fast_forward(self, setting: Setting, means: Floats, seed: Seeds) -> FastForward:
        """One run on these means, which skips the rounds whose outcome is certain."""
        raise Unsuitable("has no way to skip rounds")

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.needs = Feedback(cls.needs)
        void = [] if cls.built_in else ["bound", "exact_law", "fast_forward"]
        if "choose" in cls.__dict__:  # another's way with masks would skip it
            void.append("choose_available")
        for name in void:
            if name not in cls.__dict__:
                setattr(cls, name, getattr(Rule, name))

    # What `tune` may ask of the problem.

    def require_horizon(self, instead: str = "") -> int:
        """The number of rounds. It raises `Unsuitable` where the problem has none."""
        if self.problem.horizon is None:
            way_out = f", or else {instead}" if instead else ""
            raise Unsuitable(f"needs a horizon{way_out}")
        return self.problem.horizon

    def require_range(self, instead: str = "") -> tuple[float, float]:
        """The low end and the width of the rewards that it learns from. The width is never 0.

        The agent then refuses rewards outside that range.
        """
        own_reward_only = self.needs is Feedback.BANDIT
        ends = self.problem.payoff_range if own_reward_only else self.problem.reward_range
        if ends is None:
            raise Unsuitable(f"needs bounded rewards: give reward_range=(low, high){instead}")
        checks.within_limit("the size of the reward range", max(map(abs, ends)), MAX_TUNING_REWARD)
        if 0 < ends[1] - ends[0] < 1 / MAX_TUNING_REWARD:
            raise ValueError(f"the reward range {ends} is too narrow: rescale the rewards")
        self.range_use = RangeUse.RELIED_ON
        return ends[0], ends[1] - ends[0] or 1.0

    def lowest_reward(self, otherwise: float) -> float:
        """The bottom of the declared range, as a hint: rewards outside it are still taken."""
        if self.problem.payoff_range is None:
            return otherwise
        if self.range_use is RangeUse.NONE:
            self.range_use = RangeUse.HINT
        return self.problem.payoff_range[0]

    def require_constants(self, instead: str = "") -> Constants:
        """The papers' constants. Where no choice can matter, and some are 0, 1 stands in."""
        self.require_range(instead)
        n, *sizes = self.problem.constants()
        return Constants(n, *(float(size) or 1.0 for size in sizes))

    def require_noise(self, share_of_range: float = 0.5) -> float:
        """The declared noise level, or else this share of the range's width."""
        return self.problem.noise or share_of_range * self.require_range(" or noise=")[1]

    def require_binary_decisions(self) -> None:
        decisions = self.problem.decisions
        if not decisions.binary:
            advice = _advice_on_binary(decisions)
            raise Unsuitable(f"needs decisions made of 0s and 1s, not {decisions}{advice}")

    # What the library uses.

    def take_on(self, problem: Problem, parameters: dict[str, Any]) -> None:
        """Tune to a problem, or raise `Unsuitable`."""
        self.problem = problem
        self.given_parameters = parameters
        feedback = problem.feedback
        advice = _advice_on_binary(problem.decisions) if feedback is Feedback.SEMI_BANDIT else ""
        if not feedback.covers(self.needs):
            raise Unsuitable(f"needs {self.needs} feedback, but gets {feedback} feedback{advice}")
        if not isinstance(problem.decisions, type(self).plays):
            raise Unsuitable(f"needs a finite list of decisions, not {problem.decisions}{advice}")
        if problem.masked and not self.takes_masks():
            raise Unsuitable("cannot keep to the available arms: it has no choose_available")
        if isinstance(problem.decisions, FiniteSet):
            self.n_arms = problem.decisions.size
        self.tune(**parameters)
        if not self.built_in:
            cls: Any = type(self)
            refuse_taken(self, names_set_by_us(cls, "start"))
            refuse_shadows(self)

    def begin_episode(self, keys: KeyChain, turn: Turn) -> None:
        self.thaw()
        self.fixed_names = frozenset()
        self.turn = turn
        self.start(keys)
        if not self.built_in:
            refuse_shadows(self)
        cls: Any = type(self)
        self.fixed_names = _fixed_names(cls, tuple(self.__dict__))

    def spawn(self, keys: KeyChain, turn: Turn) -> Self:
        """A fresh copy with a lane for each key, which plays on a game's own turn."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__getstate__())
        twin.begin_episode(keys, turn)
        return twin

    @classmethod
    def suits(cls, problem: Problem) -> bool:
        """Whether it can play this problem with default parameters."""
        try:
            cls.__new__(cls).take_on(problem, {})
        except ValueError:
            return False
        return True

    @classmethod
    def takes_masks(cls) -> bool:
        return cls.choose_available is not Rule.choose_available

    @property
    def parameters(self) -> dict[str, Any]:
        """Each parameter's value in use, whether it was given or set from the problem."""
        values = {name: getattr(self, name, None) for name in notation.keywords(type(self).tune)}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def cells(self) -> int:
        """About how many numbers it handles in a round of one run."""
        return self.problem.cells

    @property
    def reads_observations(self) -> bool:
        problem = self.problem
        shown = problem.n_context > 0 or (problem.n_features > 0 and problem.features is None)
        return shown and isinstance(self, ReadsFeatures)

    @property
    def uses_range(self) -> bool:
        """Whether it is tuned by the reward range."""
        return self.range_use is not RangeUse.NONE

    def __repr__(self) -> str:
        return notation.spell(type(self).__name__, self.parameters)

    def __setattr__(self, name: str, value: Any) -> None:
        # `self.counts += 1` in Python changes an array in place, and then assigns the same one.
        if name in self.fixed_names and value is not self.__dict__.get(name, self):
            raise AttributeError(f"{name} is fixed: build a new agent to change it")
        object.__setattr__(self, name, value)


def _advice_on_binary(decisions: DecisionSet) -> str:
    if decisions.binary or not isinstance(decisions, Oracle):
        return ""
    return (
        ". If its function returns only 0s and 1s, Oracle(binary=True) "
        "lets the semi-bandit agents play"
    )


@cache
def _fixed_names(cls: Any, attributes: tuple[str, ...]) -> frozenset[str]:
    if cls.built_in:
        names = {name for name in attributes if not name.startswith("_")} | set(OPTIONS)
    else:  # the user's Python may keep notes of its own
        names = set(attributes) & (names_in_compiled_code(cls) | {"problem", "turn", "n_arms"})
    return frozenset([*names, *notation.keywords(cls.tune)]) - {"face", "fixed_names", "range_use"}
