"""A game that is played one step at a time from Python, with observations."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.common.arrays import Floats
from ts_gym.common.arrivals import Arrival, Arrivals
from ts_gym.engine import Call, Kernel, all_or_nothing, compiled, nothing
from ts_gym.envs.observations import Observer
from ts_gym.games.game import Game
from ts_gym.games.run import Run
from ts_gym.numerics.rewinding import Rewinder
from ts_gym.numerics.seeds import Seeds
from ts_gym.protocol.actions import Actions
from ts_gym.protocol.feedback import Feedback
from ts_gym.protocol.problem import Problem

KNOWN_AT_RESET = ("regret", "action_mask")


@compiled
def _advance(run: Run, settle: Call, show: Call, t: int) -> None:
    run.play(t, t + 1)
    settle()
    show(t + 1)


class Episode(Kernel):
    """It serves the next episode too, if it can `rewind`."""

    scratch = ["seeds"]
    seeds: Seeds
    rewind: Rewinder | None = None

    def __init__(
        self, problem: Problem, game: Game, observer: Observer, copies: int | None, fallible: bool
    ) -> None:
        self._problem = problem
        self._game = game
        self.observer = observer
        self._copies = copies
        self._fallible = fallible
        self._masked = problem.masked
        self._actions = Actions(problem, game.turn, copies)
        self._horizon = problem.horizon
        # The choice comes from Python, and it is the observer that is told the outcomes.
        run = Run(game, choose=Call(nothing), learn=Call(observer.see))
        self._prepare = run.prepare
        self._show = Call(observer.show)
        self._advance = Call(_advance, run, Call(game.settle), self._show)
        self._run_round: Callable[[int], None] | None = None
        self.shown = game.info()
        """The live arrays of a step's `info`."""
        self._make_readers()

    def _make_readers(self) -> None:
        """For a single copy, the quickest way to take a copy of each thing that a step returns."""
        self.readers = [
            (key, array.item if array.ndim == 1 else array[:, 0].copy)
            for key, array in self.shown.items()
        ]
        self.read_observation = self.observer.observations[0].copy
        self.read_reward = self._game.turn.rewards.item

    def open(self, seeds: Seeds, means: Floats | None) -> None:
        """Set the scene for the first round, with any means that `reset` was given."""
        if means is not None:
            self._game.source.values.T[...] = means
        self._prepare.run(0)
        self._show.run(0)
        self.seeds = seeds
        self.t = 0
        self.arrivals: Arrivals | None = None
        """Where outcomes come late, those that the latest step brought."""

    @property
    def game(self) -> Game:
        return self._game

    def play(self, action: Any) -> bool:
        """Play one round, and say whether it was the last."""
        t, actions = self.t, self._actions
        if t == self._horizon:
            raise RuntimeError(f"the episode ended after {t} rounds: call reset() first")
        checked = actions.check(action)
        if self._masked:
            actions.check_available(checked)
        actions.write(checked)
        (self._run_round or self._compile())(t)
        self.t = t + 1
        return t + 1 == self._horizon

    def _compile(self) -> Callable[[int], None]:
        if self._fallible:
            return partial(all_or_nothing, self, self._advance)
        self._run_round = self._advance.run
        return self._run_round

    def __getstate__(self) -> dict[str, Any]:
        bound_to_arrays = ["rewind", "_run_round", "readers", "read_observation", "read_reward"]
        return super().__getstate__() | dict.fromkeys(bound_to_arrays)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._make_readers()


class LateEpisode(Episode):
    """Also keeps each round as users will get it, until it arrives."""

    def open(self, seeds: Seeds, means: Floats | None) -> None:
        super().open(seeds, means)
        self._waiting: deque[Arrival] = deque()

    def play(self, action: Any) -> bool:
        t, turn, problem = self.t, self._game.turn, self._problem
        observation = self._per_copy(self.observer.observations)
        ended = super().play(action)
        action = int(action) if self._actions.single_arm else np.array(action)
        reward = turn.rewards.copy() if self._copies else turn.rewards.item()
        feedback = None if problem.feedback is Feedback.BANDIT else self._per_copy(turn.feedback.T)
        self._waiting.append(Arrival(t, action, reward, feedback, observation))
        due = problem.arrived_before(t + 1) - problem.arrived_before(t)
        self.arrivals = Arrivals([self._waiting.popleft() for _ in range(due)], t, action)
        return ended

    def _per_copy(self, rows: NDArray[Any]) -> NDArray[Any]:
        return rows.copy() if self._copies else rows[0].copy()
