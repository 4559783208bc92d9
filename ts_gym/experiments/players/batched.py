"""A batched Python agent, such as a neural policy, on a native vector environment."""

from typing import Any

import numpy as np

from ts_gym import registry
from ts_gym.common.arrays import Ints
from ts_gym.common.learners import play_rounds
from ts_gym.envs import OnlineEnv, OnlineVectorEnv
from ts_gym.experiments.players.arms import arms_measure, count_arms
from ts_gym.experiments.players.player import Measures, Player, Tick, final_measures
from ts_gym.experiments.players.recommendations import simple_regret_of_agent


class BatchedPlayer(Player):
    portable = False

    def __init__(self, env: OnlineEnv, factory: Any, description: str, protocol: str) -> None:
        self.env = env
        self.factory = factory
        self.description = description
        self.protocol = protocol
        self.width = max(1, min(512, 10**6 // env.cells, 10**7 // env.memory))

    def agent_code(self) -> Any:
        return registry.resolve(self.factory)[0]

    def play_batch(self, seeds: Ints, rounds: Ints, tick: Tick) -> Measures:
        env = OnlineVectorEnv(self.env, len(seeds))
        agent = self.factory(env, seed=seeds.tolist())
        observations, _ = env.reset(seed=seeds.tolist())
        played, curve = play_rounds(env, agent, observations), []
        n_arms, arms = count_arms(self.env), []
        for length in np.diff(rounds, prepend=0).tolist():
            for _ in range(length):
                actions, *_, info = next(played)
                tick(len(seeds))
            curve.append(info["regret"])
            if n_arms:
                arms.append(np.asarray(actions, np.int64) - self.env.problem.first_action)
        return {
            "regret": np.transpose(curve),
            **arms_measure(np.transpose(arms), n_arms),
            **final_measures(env.game, int(rounds[-1])),
            **simple_regret_of_agent(agent, self.env, env.game, self.env.problem.first_action),
        }
