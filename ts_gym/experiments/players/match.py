"""A rule against a game in compiled code, with a lane for each run."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.common.arrays import Flags, Ints
from ts_gym.common.origin import is_ours
from ts_gym.engine import Call, Kernel, compiled, smaller
from ts_gym.envs import OnlineEnv
from ts_gym.experiments.players.arms import arms_measure
from ts_gym.experiments.players.player import Measures, Tick, final_measures
from ts_gym.experiments.players.recommendations import simple_regret_of_rule
from ts_gym.games.game import Game
from ts_gym.games.run import Run
from ts_gym.numerics.lanes import all_within
from ts_gym.numerics.rewinding import NotedKeys
from ts_gym.numerics.seeds import Role, Seeds
from ts_gym.protocol.actions import CHOSE_OUTSIDE, CHOSE_UNAVAILABLE
from ts_gym.rules.agent import Agent

SLICE_SECONDS = 0.05  # between looks at the progress bar and Ctrl-C
FIRST_SLICE_WORK = 200_000  # cells x rounds x runs


@compiled
def _choose_checked(choose: Call, arms: Ints, available: Flags, masked: bool, t: int) -> None:
    choose(t)
    if not all_within(arms, 0, len(available) - 1):
        raise ValueError(CHOSE_OUTSIDE)
    if masked:
        for lane in range(len(arms)):
            if not available[arms[lane], lane]:
                raise ValueError(CHOSE_UNAVAILABLE)


@compiled
def _keep(by_run: NDArray[Any], checkpoint: int, values: NDArray[Any]) -> None:
    for lane in range(len(values)):
        by_run[lane, np.uint64(checkpoint)] = values[lane]


class _Runs(Kernel):
    """A run in each lane, with its regret and its arm at each checkpoint."""

    def __init__(self, agent: Agent, game: Game, rounds: Ints) -> None:
        masked = agent.problem.masked
        choose = Call(agent.choose_available if masked else agent.choose)
        if not agent.built_in and len(game.pulls):
            choose = Call(_choose_checked, choose, game.turn.arms, game.turn.available, masked)
        self.run = Run(game, choose, Call(agent.learn))
        self.settle = Call(game.settle)
        self.regret = game.score.regret
        self.played = game.turn.arms
        self.rounds = np.ascontiguousarray(rounds, np.int64)
        self.curve = np.empty((len(self.played), len(rounds)))
        self.arms = np.empty(self.curve.shape, np.int32)
        self.reached = np.zeros(2, np.int64)  # the round, and the checkpoint

    @compiled
    def play(self, stop: int) -> None:
        t, checkpoint = self.reached[0], self.reached[1]
        if t == 0:
            self.run.prepare(0)
        while t < stop:
            end = smaller(stop, self.rounds[checkpoint] - 1)
            self.run.play(t, end)
            t = end
            if t < stop:
                self.run.play_round(t)
                _keep(self.arms, checkpoint, self.played)  # now, as `learn` may write over them
                self.run.end_round(t)
                t += 1
                self.settle()
                _keep(self.curve, checkpoint, self.regret)
                checkpoint += 1
        self.reached[0], self.reached[1] = t, checkpoint


class Match:
    """A game and a rule with a lane for each seed. If `reused`, it tries to serve other seeds."""

    def __init__(
        self, env: OnlineEnv, agent: Agent, seeds: Seeds, rounds: Ints, reused: bool
    ) -> None:
        game_keys, rule_keys = NotedKeys(seeds, Role.ENVIRONMENT), NotedKeys(seeds, Role.AGENT)
        self.env = env
        self.horizon = int(rounds[-1])
        self.game = env.build_game(game_keys)
        self.rule = agent.spawn(rule_keys, self.game.turn)
        self.runs = _Runs(self.rule, self.game, rounds)
        self.play_until = Call(self.runs.play).run
        self.rewinders = []
        if reused and is_ours(type(env)):
            of_rule = rule_keys.rewinder(self.rule)
            of_game = game_keys.rewinder(self.game) if of_rule else None
            if of_rule and of_game:
                self.rewinders = [of_game, of_rule]

    def rewind(self, seeds: Seeds) -> bool:
        """Start again, if it can."""
        if not self.rewinders:
            return False
        for rewind in self.rewinders:
            rewind(seeds)
        self.runs.reached[:] = 0
        return True

    def play(self, cells: int, runs: int, tick: Tick) -> None:
        t = 0
        length = 1 + FIRST_SLICE_WORK // (cells * runs)
        while t < self.horizon:
            length = min(length, self.horizon - t)
            t += length
            start = time.perf_counter()
            self.play_until(t)
            seconds = time.perf_counter() - start + 1e-9
            tick(length * runs)
            length = 1 + int(length * min(16, SLICE_SECONDS / seconds))

    def measures(self) -> Measures:
        return {
            "regret": self.runs.curve,
            **arms_measure(self.runs.arms, len(self.game.pulls)),
            **final_measures(self.game, self.horizon),
            **simple_regret_of_rule(self.rule, self.horizon, self.env, self.game),
        }
