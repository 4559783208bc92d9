"""Built-in pairs: whole runs in compiled code, many lanes at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ts_gym.common.arrays import Ints
from ts_gym.engine import state_of
from ts_gym.envs import OnlineEnv
from ts_gym.experiments.players.match import Match
from ts_gym.experiments.players.player import Measures, Player, Tick
from ts_gym.protocol.setting import Bound
from ts_gym.rules.agent import Agent

# (cells, lanes): many lanes hide the cost of a round, until their arrays overflow the cache.
WIDTHS = ((8, 256), (24, 128), (64, 64), (500, 32), (5000, 16))
FEWEST_LANES = 12
LANE_STEP = 16
MOST_BATCH_CELLS = 12_000
MOST_STATE_BYTES = 2**27  # in one batch
# Work is cells x rounds x runs, of which 10^6 take about a millisecond.
LEAST_BATCH_WORK = 3 * 10**6
LEAST_TASK_WORK = 2 * 10**6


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
        self.env = env
        self.agent = agent
        self.description = repr(agent)
        self.uses_range = agent.uses_range
        self.cells = max(env.cells, agent.cells)
        state = 8 * env.memory + sum(array.nbytes for array in state_of(agent).values())
        self.width = max(1, min(self._best_width(), MOST_STATE_BYTES // (1 + state)))
        self.least_runs = LEAST_TASK_WORK // self._work_of_a_run()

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
        lanes = self._lanes_for(len(seeds))
        match = None
        for first in range(0, len(seeds), lanes):
            wanted = seeds[first : first + lanes]
            filled = np.resize(wanted, lanes).astype(np.uint64)  # the last batch repeats some
            if match is None or not match.rewind(filled):
                match = Match(self.env, self.agent, filled, rounds, len(seeds) > lanes)
            match.play(self.cells, len(wanted), tick)
            yield {name: rows[: len(wanted)] for name, rows in match.measures().items()}

    def bound(self, rounds: Ints) -> Bound | None:
        return bound_of(self.agent, self.env, rounds)
