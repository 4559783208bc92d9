"""The online protocol: a new network learns within the one episode that it is scored on."""

from contextlib import AbstractContextManager
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.experiments.players.pairing import horizon_of
from ts_gym.numerics.seeds import KeyChain, Role, lane_seeds
from ts_gym.rl import settings
from ts_gym.rl.isolation import seeded
from ts_gym.rl.policy_agent import PolicyAgent
from ts_gym.rl.spaces import CountedFromZero
from ts_gym.rl.training import Spaces, build, declared_problem, reward_scaling, task_of


class OnlineLearner:
    """SB3's own buffers and updates, fed by `act` and `update` in place of its `learn` loop."""

    def __init__(
        self, algorithm: str, env: Any, hyperparameters: dict[str, Any], seed: Any
    ) -> None:
        if not isinstance(env, gym.Env):
            raise ValueError(
                "the online protocol has one network for each run: give a single environment"
            )
        self.algorithm = algorithm
        self.spaces = Spaces(env)
        self.horizon = horizon_of(env)
        self.centre, self.unit = reward_scaling(declared_problem(env))
        task = task_of(algorithm, env, hyperparameters)._replace(horizon=self.horizon)
        self.hyperparameters = settings.online(algorithm, task, hyperparameters)
        self._seeds: Any = None
        self.reset(seed)

    def reset(self, seed: Any = None) -> None:
        """Start again from a new network."""
        self._seeds = lane_seeds(seed, 1, self._seeds)
        self._keys = KeyChain(self._seeds, Role.TRAINING)
        with self._seeded():
            self.model = build(self.algorithm, CountedFromZero(self.spaces), self.hyperparameters)
        self.model.set_logger(Logger(None, []))
        self.model.exploration_rate = 1.0
        self.policy = _Recording(self.spaces, self.model, seed=self._seeds)
        self._reward: float | None = None

    def act(self, observation: Any = None) -> Any:
        if self._reward is not None and observation is not None:
            self._learn(self.policy.admit(observation))
        return self.policy.act(observation)

    def update(self, action: Any, reward: Any, feedback: Any = None) -> None:
        if self.policy.latest is None or self._reward is not None:
            raise RuntimeError("an online network learns only from its latest act(), once")
        self._reward = (checks.number("reward", reward) - self.centre) / self.unit

    def _learn(self, following: Any) -> None:
        rewards = np.array([self._reward])
        self._reward = None
        self.model.num_timesteps += 1
        self.model._update_current_progress_remaining(self.model.num_timesteps, self.horizon)
        if self.algorithm == "dqn":
            self._learn_by_replay(rewards, following)
        else:
            self._learn_by_rollout(rewards, following)

    def _learn_by_replay(self, rewards: Floats, following: Any) -> None:
        model = self.model
        observation, action = self.policy.latest
        model.replay_buffer.add(observation, following, action, rewards, np.zeros(1), [{}])
        model._on_step()
        is_due = model.num_timesteps % model.train_freq.frequency == 0
        if is_due and model.num_timesteps > model.learning_starts:
            with self._seeded():
                model.train(max(1, model.gradient_steps), model.batch_size)

    def _learn_by_rollout(self, rewards: Floats, following: Any) -> None:
        buffer = self.model.rollout_buffer
        observation, action = self.policy.latest
        blank = torch.zeros(1)  # until `_appraise`
        buffer.add(observation, action, rewards, np.zeros(1), blank, blank)
        if buffer.full:
            with self._seeded():
                self._appraise(following)
                self.model.train()
            buffer.reset()

    def _seeded(self) -> AbstractContextManager[None]:
        return seeded(int(self._keys.take()[0]))

    @torch.no_grad()
    def _appraise(self, following: Any) -> None:
        """Fill in the rollout's values and chances in one pass, as the network is unchanged."""
        policy = self.model.policy
        buffer = self.model.rollout_buffer
        policy.set_training_mode(False)
        actions = torch.as_tensor(buffer.actions[:, 0])
        if isinstance(self.spaces.action_space, gym.spaces.Discrete):
            actions = actions.long().flatten()
        values, chances, _ = policy.evaluate_actions(
            torch.as_tensor(buffer.observations[:, 0]), actions
        )
        buffer.values[:] = values.numpy()
        buffer.log_probs[:, 0] = chances.numpy()
        buffer.compute_returns_and_advantage(
            policy.predict_values(torch.as_tensor(following)), np.zeros(1)
        )


class _Recording(PolicyAgent):
    """Remembers its latest observation and unclipped action, which is what SB3 learns from."""

    latest: Any = None

    def _choose(self, batch: Any) -> Any:
        self.latest = batch.copy(), super()._choose(batch)
        return self.latest[1]
