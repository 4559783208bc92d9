"""Built-in pairs: whole runs in compiled code, many lanes at a time."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.common.arrays import Flags, Ints
from ts_gym.common.origin import is_ours
from ts_gym.engine import Call, Kernel, compiled, smaller, state_of
from ts_gym.envs import OnlineEnv
from ts_gym.experiments.players.arms import arms_measure
from ts_gym.experiments.players.player import Measures, Player, Tick, final_measures
from ts_gym.experiments.players.recommendations import simple_regret_of_rule
from ts_gym.games.game import Game
from ts_gym.games.run import Run
from ts_gym.numerics.lanes import all_within
from ts_gym.numerics.rewinding import NotedKeys
from ts_gym.numerics.seeds import Role, Seeds
from ts_gym.protocol.setting import Bound
from ts_gym.rules.agent import Agent

SLICE_SECONDS = 0.05  # between looks at the progress bar and Ctrl-C
# (cells, lanes): many lanes hide the cost of a round, until their arrays overflow the cache.
WIDTHS = ((8, 256), (24, 128), (64, 64), (500, 32), (5000, 16))
FEWEST_LANES = 12
LANE_STEP = 16
MOST_BATCH_CELLS = 12_000
MOST_STATE_BYTES = 2**27  # in one batch
# Work is cells x rounds x runs, of which 10^6 take about a millisecond.
FIRST_SLICE_WORK = 200_000
LEAST_BATCH_WORK = 3 * 10**6
LEAST_TASK_WORK = 10**7


@compiled
def _choose_checked(choose: Call, arms: Ints, available: Flags, masked: bool, t: int) -> None:
    choose(t)
    if not all_within(arms, 0, len(available) - 1):
        raise ValueError("the agent chose an action outside the space")
    for lane in range(len(arms) if masked else 0):
        if not available[arms[lane], lane]:
            raise ValueError("the agent chose an arm that is not available")


@compiled
def _keep(by_run: NDArray[Any], checkpoint: int, values: NDArray[Any]) -> None:
    for lane in range(len(values)):
        by_run[lane, np.uint64(checkpoint)] = values[lane]


class _Match(Kernel):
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


class _Table:
    """A game and a rule with a lane for each seed. If `reused`, it tries to serve other seeds."""

    def __init__(
        self, env: OnlineEnv, agent: Agent, seeds: Seeds, rounds: Ints, reused: bool
    ) -> None:
        game_keys, rule_keys = NotedKeys(seeds, Role.ENVIRONMENT), NotedKeys(seeds, Role.AGENT)
        self.env, self.horizon = env, int(rounds[-1])
        self.game = env.build_game(game_keys)
        self.rule = agent.spawn(rule_keys, self.game.turn)
        self.match = _Match(self.rule, self.game, rounds)
        self.play_until = Call(self.match.play).run
        self.rewinders = []
        if reused and is_ours(type(env)):
            self.rewinders = [game_keys.rewinder(self.game), rule_keys.rewinder(self.rule)]

    def rewind(self, seeds: Seeds) -> bool:
        """Start again, if it can."""
        if not self.rewinders or None in self.rewinders:
            return False
        for rewind in filter(None, self.rewinders):
            rewind(seeds)
        self.match.reached[:] = 0
        return True

    def play(self, cells: int, runs: int, tick: Tick) -> None:
        t, length = 0, 1 + FIRST_SLICE_WORK // (cells * runs)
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
            "regret": self.match.curve,
            **arms_measure(self.match.arms, len(self.game.pulls)),
            **final_measures(self.game, self.horizon),
            **simple_regret_of_rule(self.rule, self.horizon, self.env, self.game),
        }


def bound_of(agent: object, env: OnlineEnv, rounds: Ints) -> Bound | None:
    """The agent's bound, unless it was told the wrong range, or outcomes come late."""
    if not isinstance(agent, Agent) or env.problem.is_late or not knows_the_range(agent, env):
        return None
    return agent.bound(env.setting, rounds.astype(float))


def knows_the_range(agent: Agent, env: OnlineEnv) -> bool:
    """Whether every reward of the environment is inside the range that the agent was given."""
    given, true = agent.problem.reward_range, env.problem.reward_range
    return given is None or (true is not None and given[0] <= true[0] and true[1] <= given[1])


class CompiledPlayer(Player):
    threaded = True

    def __init__(self, env: OnlineEnv, agent: Agent) -> None:
        self.env, self.agent = env, agent
        self.description, self.uses_range = repr(agent), agent.uses_range
        self.cells = max(env.cells, agent.cells)
        state = 8 * env.memory + sum(array.nbytes for array in state_of(agent).values())
        self.width = max(1, min(self._best_width(), MOST_STATE_BYTES // (1 + state)))
        self.least_runs = 1 + LEAST_TASK_WORK // self._work_of_a_run()

    def _work_of_a_run(self) -> int:
        return self.cells * (self.env.problem.horizon or 1)

    def _best_width(self) -> int:
        cached = next((lanes for cells, lanes in WIDTHS if self.cells <= cells), 1)
        # Short runs take more, so that Python's work between batches stays a small part.
        short = min(LEAST_BATCH_WORK // self._work_of_a_run(), MOST_BATCH_CELLS // self.cells)
        return max(cached, short - short % LANE_STEP)

    def _lanes_for(self, runs: int) -> int:
        """All batches are as wide, so that one match serves them all."""
        if runs < FEWEST_LANES and self.cells >= 20 and self._work_of_a_run() > 10**6:
            return 1  # too few to fill the vector registers: a single run vectorises over its arms
        if runs <= self.width:
            return runs
        even = math.ceil(runs / math.ceil(runs / self.width))
        return min(self.width, LANE_STEP * math.ceil(even / LANE_STEP))

    def agent_code(self) -> Any:
        return type(self.agent)

    def batches(self, seeds: Ints, rounds: Ints, tick: Tick) -> Iterator[Measures]:
        lanes, table = self._lanes_for(len(seeds)), None
        for first in range(0, len(seeds), lanes):
            wanted = seeds[first : first + lanes]
            filled = np.resize(wanted, lanes).astype(np.uint64)  # the last batch repeats some
            if table is None or not table.rewind(filled):
                table = _Table(self.env, self.agent, filled, rounds, len(seeds) > lanes)
            table.play(self.cells, len(wanted), tick)
            yield {name: rows[: len(wanted)] for name, rows in table.measures().items()}

    def bound(self, rounds: Ints) -> Bound | None:
        return bound_of(self.agent, self.env, rounds)
