"""The interface that every built-in agent has: a rule, behind its Python face."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from os import PathLike
from threading import RLock
from types import MethodType
from typing import Any, BinaryIO, Self, TypeVar, cast

import gymnasium as gym
import numpy as np

from ts_gym import registry
from ts_gym.common import archives, notation
from ts_gym.common.arrays import Flags, Floats
from ts_gym.common.learners import TakesArrivals
from ts_gym.numerics.rewinding import NotedKeys
from ts_gym.numerics.seeds import Role, lane_seeds
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.turn import Turn
from ts_gym.protocol.wrappers import must_watch_features
from ts_gym.rules.arms import Change, rebuild, with_arm, without_arm
from ts_gym.rules.batches import Columns, learn_rows
from ts_gym.rules.face import Face
from ts_gym.rules.rule import OPTIONS, LearnsFromChance, Unsuitable
from ts_gym.rules.saving import FORMAT, write_agent
from ts_gym.rules.stopping import Stopping

Method = TypeVar("Method", bound=Callable[..., Any])


def atomic(method: Method) -> Method:
    """For a method of an agent that no other thread may interrupt."""

    @wraps(method)
    def locked(agent: "Agent", *arguments: Any, **keywords: Any) -> Any:
        with agent._guard:
            return method(agent, *arguments, **keywords)

    return cast(Method, locked)


class _Arms:
    """Unlike a property, it gives way to a subclass that keeps `arms` of its own."""

    def __get__(self, agent: Any, owner: Any = None) -> Any:
        return self if agent is None else agent.problem.arm_names()


class Agent(TakesArrivals, Stopping):
    """A learner for one episode of one environment, or for every copy in a vector environment.

    Args:
        env: An environment, a vector environment or a `Problem`.
        seed: An integer, or one for each copy. An integer s means s + i for copy i.
        reward_range: The (low, high) of rewards, in place of what the environment declares.
        noise: Their standard deviation about the mean, likewise.

    A subclass writes `tune`, `start`, and the compiled `choose` and `learn`.
    """

    face: Face
    arms = _Arms()
    """The arms' names, or else their numbers. Arrays are in this order."""

    def __init__(
        self,
        env: Any,
        *,
        seed: Any = None,
        reward_range: tuple[float, float] | None = None,
        noise: float | None = None,
        **parameters: Any,
    ) -> None:
        problem = Problem.of(env)
        if reward_range is not None or noise is not None:
            reward_range = problem.reward_range if reward_range is None else reward_range
            problem = replace(problem, reward_range=reward_range, noise=noise)
        known = [*notation.keywords(type(self).tune), *OPTIONS]
        notation.check_keywords(f"{type(self).__name__} parameter", parameters, known)
        try:
            self.take_on(problem, parameters)
        except Unsuitable as error:
            others = ", ".join(suitable_agents(problem))
            raise Unsuitable(f"{type(self).__name__} {error}. Agents that fit: {others}") from None
        observes = self.reads_observations
        self._watchful = observes and must_watch_features(env, self) and problem.n_features > 0
        self._guard = RLock()
        self._copies = env.num_envs if isinstance(env, gym.vector.VectorEnv) else None
        self.reset(seed)

    def act(self, observation: Any = None, *, available: Any = None) -> Any:
        """The next action.

        Args:
            available: The arms that may be played, as booleans or as a list of them. On a
                problem with `availability=`, they are read from the observation by default.
        """
        with self._guard:
            return self.face.act(self, observation, available)

    def update(
        self,
        action: Any,
        reward: Any,
        feedback: Any = None,
        *,
        observation: Any = None,
        propensity: Any = None,
    ) -> None:
        """Learn what an action earned.

        Args:
            feedback: `info.get("feedback")`. Under a delay that holds the rounds which have
                arrived, and it is from those that the agent learns.
            observation: The one on which the action was chosen, for agents that read features.
            propensity: The chance that the action had, for agents that weigh by it. Each of these
                two may be left out while every `act` is answered before the next.
        """
        with self._guard:
            self.face.update(self, action, reward, feedback, observation, propensity)

    @atomic
    def update_many(
        self,
        actions: Any,
        rewards: Any,
        feedback: Any = None,
        *,
        observations: Any = None,
        propensities: Any = None,
    ) -> None:
        """`update` for each row of these lists, arrays or columns: for all of them, or for none."""
        columns = Columns(actions, rewards, feedback, observations, propensities)
        count = columns.count_rows()
        row = 0
        with self.face.all_or_nothing(self):
            while row < count:
                is_compilable = row == 1 and self.is_only_its_rule()  # row 0 may answer an act
                if is_compilable and self.face.takes_rows(observations, propensities):
                    row = learn_rows(self, self.face, columns, row, count)
                if row < count:
                    self._update_row(row, columns.take(row))
                    row += 1

    def _update_row(self, row: int, values: Columns) -> None:
        action, reward, feedback, observation, propensity = values
        given = {"observation": observation, "propensity": propensity}
        named = {name: value for name, value in given.items() if value is not None}
        try:
            self.update(action, reward, feedback, **named)
        except (TypeError, ValueError, RuntimeError) as error:
            error.args = (f"row {row}: {error}. No row was learned",)
            raise

    @atomic
    def add_arm(self, name: Any, *, prior: Any = None, features: Any = None) -> None:
        """Add an arm, last. It starts from the prior, or level with the average of the others.

        Parameters that were left out are set again, for the new number of arms.

        Args:
            prior: Its own (a, b), for an agent with Beta priors.
            features: Its own, where the problem has a fixed matrix of them.
        """
        self._change_arms(with_arm(self, name, prior, features))

    @atomic
    def remove_arm(self, name: Any) -> None:
        """Drop an arm, and keep what was learned of the others. They keep their numbers."""
        self._change_arms(without_arm(self, name))

    def _change_arms(self, change: Change) -> None:
        if not self.is_only_its_rule():
            raise TypeError(
                f"{type(self).__name__} has Python methods of its own, whose state would not "
                "follow the arms: write add_arm and remove_arm for it"
            )
        rebuild(self, change, partial(self._build_episode, None, self.face))

    @atomic
    def reseed(self, seed: Any) -> None:
        """Draw other random numbers from now on, and keep what was learned."""
        rebuild(self, None, partial(self._build_episode, seed, self.face))

    @atomic
    def recommend(self, observation: Any = None, *, available: Any = None) -> Any:
        """The arm that is believed best, and of equals the first. It draws and changes nothing."""
        if not (arms := self.problem.arm_names()):
            raise ValueError(f"to recommend one takes a finite list, not {self.problem.decisions}")
        with self.face.looking_at(self, observation, available) as mask:
            merits = np.where(mask, np.nan_to_num(self.merits(self.rounds_seen)), -np.inf)
        best = merits.argmax(0)
        return best + self.problem.first_action if self._copies else arms[best[0]]

    def reset(self, seed: Any = None) -> None:
        """Forget everything, for a new episode. With no seed, the randomness follows on."""
        with self._guard:
            face = self.__dict__.get("face")
            if face is not None and face.rewind is not None:
                face.begin(face.rewind(seed))
            else:
                self._build_episode(seed, face)

    def _build_episode(self, seed: Any, last: Face | None) -> None:
        seeds = lane_seeds(seed, self._copies or 1, last.seeds if last else None)
        keys = NotedKeys(seeds, Role.AGENT)
        self.begin_episode(keys, Turn(self.problem, len(seeds)))
        self.face = Face(self, seeds, self._copies, self._watchful)
        if last is not None:  # an agent that is never reset should not pay for it
            self.face.rewind = keys.rewinder(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file from which `ts_gym.load_agent` continues with the very same decisions."""
        with archives.saving(path, FORMAT) as file:
            self.write_archive(file)

    @atomic
    def write_archive(self, file: BinaryIO) -> None:
        new = None
        if not self.built_in:  # to tell what its Python has changed
            new = type(self)(self.problem, **self.given_parameters)
            new.reset_as_batch(self._copies, self.face.seeds)
        write_agent(self, self.face, new, file)

    @property
    def rounds_seen(self) -> int:
        """The number of updates so far."""
        return self.face.ledger.updates

    def per_copy(self, array: Floats) -> Floats:
        """An array with lanes last, as users expect it: copies first, or without that axis."""
        return np.moveaxis(array, -1, 0).copy() if self._copies else array[..., 0].copy()

    def reset_as_batch(self, copies: int | None, seeds: Any) -> None:
        """Start again with another number of copies, where None is a single one."""
        self._copies = copies
        self.__dict__.pop("face", None)
        self.reset(seeds)

    def is_only_its_rule(self) -> bool:
        """Whether `choose` and `learn` do all that it does, so that a run needs no Python."""
        methods = ("__init__", "act", "update", "reset")
        return all(getattr(self, m) == MethodType(getattr(Agent, m), self) for m in methods)

    def takes_arrivals(self) -> bool:
        """An `update` of the user's own must see each round."""
        return bool(self.update == MethodType(Agent.update, self))

    def chance_of_action(self) -> Any:
        return self.per_copy(self.turn.chances) if isinstance(self, LearnsFromChance) else None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_guard": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _guard=RLock())

    @atomic
    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        memo.setdefault(id(self.problem), self.problem)
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        return twin

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def __init_subclass__(cls) -> None:
        """Show the parameters of `tune` in `help`."""
        super().__init_subclass__()
        _, env, *shared, _ = inspect.signature(Agent.__init__).parameters.values()
        _, *own = inspect.signature(cls.tune).parameters.values()
        own = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own]
        if taken := [parameter.name for parameter in own if parameter.name in OPTIONS]:
            raise TypeError(
                f"every agent takes {taken[0]}=, so {cls.__name__}.tune cannot: rename it"
            )
        signature = inspect.Signature([env, *own, *shared])
        cls.__signature__ = signature if cls.__init__ is Agent.__init__ else None  # type: ignore[attr-defined]


class HasChances(Agent):
    """An agent that can say how likely each action is."""

    def next_chances(self, available: Flags) -> Floats:
        """An (arms, lanes) array."""
        raise NotImplementedError

    @atomic
    def probabilities(self, observation: Any = None, *, available: Any = None) -> Floats:
        """The chance of each action next round, among those available."""
        with self.face.looking_at(self, observation, available) as mask:
            return self.per_copy(self.next_chances(mask))


def suitable_agents(problem: Problem) -> list[str]:
    """The names of the registered agents that can play a problem with default parameters."""
    factories = {name: registry.resolve(name)[0] for name in registry.agent_names()}
    return [
        name
        for name, factory in factories.items()
        if isinstance(factory, type) and issubclass(factory, Agent) and factory.suits(problem)
    ]
