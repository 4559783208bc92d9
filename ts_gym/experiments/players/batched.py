"""A Python agent that plays many runs at once, on a native vector environment."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from ts_gym import registry
from ts_gym.common.arrays import Ints
from ts_gym.common.learners import play_rounds
from ts_gym.envs import OnlineEnv, OnlineVectorEnv
from ts_gym.experiments.players.arms import arm_type, arms_measure, count_arms
from ts_gym.experiments.players.player import Measures, Player, Tick, final_measures
from ts_gym.experiments.players.recommendations import simple_regret_of_agent

MOST_COPIES = 1024
TICK_ROUNDS = 20
LEAST_TASK_WORK = 10**6  # cells x rounds x runs


class BatchedPlayer(Player):
    fixed_batches = True  # the agent may draw for all its copies from one generator

    def __init__(self, env: OnlineEnv, factory: Any, description: str, protocol: str) -> None:
        self.env = env
        self.factory = factory
        self.description = description
        self.protocol = protocol
        self.portable = not protocol  # a trained network uses all cores by itself
        self.width = max(1, min(MOST_COPIES, 10**6 // env.cells, 10**7 // env.memory))
        self.least_runs = LEAST_TASK_WORK // (env.cells * (env.problem.horizon or 1))

    def agent_code(self) -> Any:
        return registry.resolve(self.factory)[0]

    def batches(self, seeds: Ints, rounds: Ints, tick: Tick) -> Iterator[Measures]:
        env = None
        for first in range(0, len(seeds), self.width):
            some = seeds[first : first + self.width]
            if env is None or env.num_envs != len(some):
                env = OnlineVectorEnv(self.env, len(some))
            yield self._play_batch(env, some, rounds, tick)

    def _play_batch(self, env: OnlineVectorEnv, seeds: Ints, rounds: Ints, tick: Tick) -> Measures:
        agent = self.factory(env, seed=seeds.tolist())
        observations, _ = env.reset(seed=seeds)
        played = play_rounds(env, agent, observations)
        game = env.game
        n_arms = count_arms(self.env)
        curve = np.empty((len(seeds), len(rounds)))
        arms = np.empty(curve.shape, arm_type(n_arms))
        for checkpoint, left in enumerate(np.diff(rounds, prepend=0).tolist()):
            while left:
                length = min(left, TICK_ROUNDS)
                next(islice(played, length - 1, None))
                tick(length * len(seeds))
                left -= length
            # From the game, since the agent may have changed the arrays that it gave and got.
            curve[:, checkpoint] = game.score.regret
            arms[:, checkpoint] = game.turn.arms
        return {
            "regret": curve,
            **arms_measure(arms, n_arms),
            **final_measures(game, int(rounds[-1])),
            **simple_regret_of_agent(agent, self.env, game, self.env.problem.first_action),
        }
