"""Other people's bandits, in which each pull is an episode of its own."""

from typing import Any

import gymnasium as gym

from ts_gym.envs import OnlineEnv
from ts_gym.experiments.players.loop import private_copy
from ts_gym.experiments.players.outside import ends_on_a_random_step, regret_in
from ts_gym.protocol.problem import Problem

TRIAL_PULLS = 200


class RepeatedPulls(gym.Wrapper[Any, Any, Any, Any]):
    """Joins episodes into one of `horizon` rounds, with a reset after each end."""

    def __init__(self, env: gym.Env[Any, Any], horizon: int) -> None:
        super().__init__(env)
        self.horizon = horizon
        self.played = 0
        self.earlier_regret = 0.0  # of the episodes that have ended

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.played = 0
        self.earlier_regret = 0.0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.played += 1
        last = self.played >= self.horizon
        if "regret" in info:  # it starts again with each episode
            info = {**info, "regret": self.earlier_regret + regret_in(info, self.played)}
        if (terminated or truncated) and not last:
            self.earlier_regret = info.get("regret", 0.0)
            observation, _ = self.env.reset()
        return observation, reward, False, last, info


def join_single_pulls(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """The environment as it is or, if it ends after every pull, with its pulls joined."""
    horizon = Problem.horizon_of(env)
    if isinstance(env.unwrapped, OnlineEnv) or horizon == 1 or not _ends_after_every_pull(env):
        return env
    if horizon is None:
        raise ValueError(
            "the environment ends after every pull, so nothing could be learned in an episode: "
            "give the number of pulls with gym.make(..., max_episode_steps=T) or a TimeLimit"
        )
    return RepeatedPulls(env, horizon)


def _ends_after_every_pull(env: gym.Env[Any, Any]) -> bool:
    trial = private_copy(env)
    trial.action_space.seed(0)
    for seed in range(TRIAL_PULLS):
        trial.reset(seed=seed)
        if not ends_on_a_random_step(trial):
            return False
    return True
