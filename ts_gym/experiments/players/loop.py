"""Any agent on any environment, through the plain Gymnasium loop."""

import copy
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from ts_gym import registry
from ts_gym.common.arrays import Ints
from ts_gym.common.learners import Trained, play_rounds
from ts_gym.envs import OnlineEnv
from ts_gym.experiments.players.arms import NO_ARM, ArmReader, PullReader, arms_measure
from ts_gym.experiments.players.compiled import bound_of
from ts_gym.experiments.players.outside import (
    declared_horizon,
    regret_in,
    reports_regret,
    uneven_reports,
)
from ts_gym.experiments.players.player import Measures, Player, Tick, final_measures
from ts_gym.experiments.players.recommendations import simple_regret_of_agent
from ts_gym.protocol.setting import Bound
from ts_gym.rules.agent import Agent

TICK_ROUNDS = 1000


class LoopPlayer(Player):
    """`plain` says that nothing stands between the agent and one of our own environments."""

    def __init__(self, env: gym.Env[Any, Any], factory: Any, example: Any, plain: bool) -> None:
        self.env = env
        self.factory = factory
        self.plain = plain
        self.description = repr(example) if isinstance(example, Agent) else type(example).__name__
        self.uses_range = isinstance(example, Agent) and example.uses_range
        self.protocol = example.protocol if isinstance(example, Trained) else ""
        # A factory may hand over an agent that has learned already, for which no bound holds.
        self.example = example if isinstance(self.agent_code(), type) else None
        ours = isinstance(env.unwrapped, OnlineEnv)
        self.knows_regret = ours or reports_regret(private_copy(env))
        # Agents are tuned to a declared horizon, even where the environment would play on.
        self.last_round = None if ours else declared_horizon(env)

    def agent_code(self) -> Any:
        return registry.resolve(self.factory)[0]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "example": None}

    def batches(self, seeds: Ints, rounds: Ints, tick: Tick) -> Iterator[Measures]:
        # A wrapper or another author's environment may carry state from one episode to the next.
        reused = private_copy(self.env) if self.plain else None
        for seed in seeds.tolist():
            yield self._run(reused or private_copy(self.env), seed, rounds.tolist(), tick)

    def _run(self, env: gym.Env[Any, Any], seed: int, rounds: list[int], tick: Tick) -> Measures:
        base = env.unwrapped
        ours = isinstance(base, OnlineEnv)
        agent = self.factory(env, seed=seed)
        observation, _ = env.reset(seed=seed)
        wrapped = ours and not self.plain
        reader = PullReader(base) if wrapped else ArmReader(env)  # type: ignore[arg-type]
        curve: list[float] = []
        arms: list[int] = []
        earned = 0.0
        t = told = 0
        # The last checkpoint holds the run's end, which an outside environment chooses itself.
        stops = iter([*rounds[:-1], -1])
        stop = next(stops)
        for action, _, reward, terminated, truncated, info in play_rounds(env, agent, observation):
            earned += float(reward)
            t += 1
            if not ours:  # every step is checked, so that no fault hides between checkpoints
                self._score(info, earned, t)
            if t == stop:
                curve.append(self._score(info, earned, t))
                arms.append(reader.arm(action))
                stop = next(stops)
            if wrapped:
                reader.end_round(action)
            if terminated or truncated or t == self.last_round:
                break
            if wrapped:
                reader.begin_round()
            if t - told == TICK_ROUNDS:
                tick(TICK_ROUNDS)
                told = t
        tick(max(0, rounds[-1] - told))
        unreached = len(rounds) - 1 - len(curve)
        curve += [self._score(info, earned, t)] * (unreached + 1)
        arms += [NO_ARM] * unreached + [reader.arm(action)]
        curves = {
            "regret" if self.knows_regret else "reward_curve": np.array([curve]),
            **arms_measure([arms], reader.n_arms),
        }
        if not isinstance(base, OnlineEnv):
            return {**curves, "reward": np.array([earned]), "length": np.array([t])}
        # The game's own reward is the one that goes with its regret, whatever the agent was shown.
        measures = curves | final_measures(base.game, t) | _simple_regret(agent, base, reader)
        if wrapped:
            if base.problem.is_late and truncated:  # what is missing has only not arrived
                earned = base.game.earned.item()
            measures |= {"wrapped_reward": np.array([earned]), "length": np.array([t])}
        return measures

    def _score(self, info: dict[str, Any], earned: float, t: int) -> float:
        """The regret so far or, where that is unknown, the reward."""
        if self.knows_regret:
            return regret_in(info, t)
        if "regret" in info:
            raise uneven_reports(f"round {t} has it while a first round did not")
        return earned

    def bound(self, rounds: Ints) -> Bound | None:
        env = self.env.unwrapped
        if self.plain and isinstance(env, OnlineEnv):
            return bound_of(self.example, env, rounds)
        return None


def _simple_regret(agent: Any, env: OnlineEnv, reader: ArmReader) -> Measures:
    """NaN where a wrapper has changed what the agent's numbers for the arms mean."""
    measures = simple_regret_of_agent(agent, env, env.game, reader.first)
    if measures and not reader.actions_are_arms:
        measures["simple_regret"][:] = np.nan
    return measures


def private_copy(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """A copy whose episodes leave the user's own alone, and which shares its tables and oracles."""
    base = env.unwrapped
    if not isinstance(base, OnlineEnv):
        return copy.deepcopy(env)
    return copy.deepcopy(env, base.before_any_episode())
