"""Built-in pairs: whole runs in compiled code, many lanes at a time."""

import time
from typing import Any

import numpy as np

from ts_gym.common.arrays import Flags, Ints
from ts_gym.engine import Call, Kernel, compiled, smaller, state_of
from ts_gym.envs import OnlineEnv
from ts_gym.experiments.players.arms import arms_measure
from ts_gym.experiments.players.player import Measures, Player, Tick, final_measures, join
from ts_gym.experiments.players.recommendations import simple_regret_of_rule
from ts_gym.games.game import Game
from ts_gym.games.run import Run
from ts_gym.numerics.lanes import all_within, copy
from ts_gym.protocol.setting import Bound
from ts_gym.rules.agent import Agent

SLICE_SECONDS = 0.05  # between looks at the progress bar and Ctrl-C
# (cells, lanes): many lanes hide the cost of a round, until their arrays overflow the cache.
WIDTHS = ((24, 256), (64, 128), (256, 64), (1500, 32))
MOST_STATE_BYTES = 2**27  # in one batch


@compiled
def _choose_checked(choose: Call, arms: Ints, available: Flags, masked: bool, t: int) -> None:
    choose(t)
    if not all_within(arms, 0, len(available) - 1):
        raise ValueError("the agent chose an action outside the space")
    for lane in range(len(arms) if masked else 0):
        if not available[arms[lane], lane]:
            raise ValueError("the agent chose an arm that is not available")


@compiled
def _choose_noted(choose: Call, arms: Ints, noted: Ints, t: int) -> None:
    """By the round's end, the turn may hold an earlier round that was reported late."""
    choose(t)
    for lane in range(len(arms)):
        noted[lane] = arms[lane]


class _Match(Kernel):
    """A run that keeps the regret and the arm at checkpoints."""

    def __init__(self, agent: Agent, game: Game, rounds: Ints) -> None:
        masked = agent.problem.masked
        choose = Call(agent.choose_available if masked else agent.choose)
        if not agent.built_in and len(game.pulls):
            choose = Call(_choose_checked, choose, game.turn.arms, game.turn.available, masked)
        self.run = Run(game, choose, Call(agent.learn))
        # Only a checkpoint's round is played by this twin, so the others pay nothing for it.
        self.noted = np.zeros_like(game.turn.arms)
        noting = Call(_choose_noted, choose, game.turn.arms, self.noted)
        self.noting_run = Run(game, noting, self.run.learn)
        self.arms = np.empty((len(rounds), len(self.noted)), np.int32)
        self.settle = Call(game.settle)
        self.regret = game.score.regret
        self.rounds = np.ascontiguousarray(rounds, np.int64)
        self.curve = np.empty((len(rounds), len(self.regret)))
        self.reached = np.zeros(2, np.int64)  # the round, and the checkpoint

    @compiled
    def play(self, stop: int) -> None:
        t, checkpoint = self.reached[0], self.reached[1]
        while t < stop:
            end = smaller(stop, self.rounds[checkpoint] - 1)
            self.run.play(t, end)
            t = end
            if t < stop:
                self.noting_run.play(t, t + 1)
                t += 1
                for lane in range(len(self.noted)):
                    self.arms[checkpoint, lane] = self.noted[lane]
                self.settle()
                copy(self.curve[checkpoint], self.regret)
                checkpoint += 1
        self.reached[0], self.reached[1] = t, checkpoint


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
        widest = next((lanes for cells, lanes in WIDTHS if self.cells <= cells), 1)
        self.width = max(1, min(widest, MOST_STATE_BYTES // (1 + state)))

    def agent_code(self) -> Any:
        return type(self.agent)

    def play_batch(self, seeds: Ints, rounds: Ints, tick: Tick) -> Measures:
        if 1 < len(seeds) < 12 and self.cells >= 20 and self.cells * rounds[-1] > 10**6:
            # Too few lanes to fill the vector registers: a single run vectorises over its arms.
            return join([self.play_batch(seed, rounds, tick) for seed in seeds[:, None]])
        lanes, horizon = seeds.astype(np.uint64), int(rounds[-1])
        game = self.env.new_game(lanes)
        rule = self.agent.spawn(lanes, game.turn)
        match = _Match(rule, game, rounds)
        play, t, length = Call(match.play).run, 0, 1 + 200_000 // (self.cells * len(lanes))
        while t < horizon:
            length, start = min(length, horizon - t), time.perf_counter()
            play(t := t + length)
            tick(length * len(lanes))
            length = 1 + int(length * min(16, SLICE_SECONDS / (time.perf_counter() - start + 1e-9)))
        arms = arms_measure(match.arms.T, len(game.pulls))
        final = final_measures(game, horizon) | simple_regret_of_rule(rule, horizon, self.env, game)
        return {"regret": match.curve.T.copy(), **arms, **final}

    def bound(self, rounds: Ints) -> Bound | None:
        return bound_of(self.agent, self.env, rounds)
