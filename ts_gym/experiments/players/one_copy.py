"""An agent with `batched = True`, where the environment has no native vector form."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from ts_gym import registry
from ts_gym.common.arrays import Flags
from ts_gym.common.learners import keywords_of, require_learner
from ts_gym.experiments.players.loop import LoopPlayer
from ts_gym.protocol.problem import Problem


class _Alone(gym.vector.SyncVectorEnv):
    """The environment in play as a batch of one, with what our vector environments offer."""

    @property
    def problem(self) -> Problem:
        return Problem.of(self.envs[0])

    def action_masks(self) -> Flags:
        return np.array(self.call("action_masks"))

    def close_extras(self, **_: Any) -> None:
        """The environment is not ours to close."""


class OneCopy:
    """Plays a single environment, as the only copy in a batch. So no wrapper is skipped."""

    def __init__(self, factory: Any, env: gym.Env[Any, Any], *, seed: int) -> None:
        self.copies = _Alone([lambda: env])
        self.agent = require_learner(factory(self.copies, seed=[seed]))
        self.wants_observation = "observation" in keywords_of(self.agent.update)
        if hasattr(self.agent, "recommend"):
            self.recommend = partial(self.agent.recommend)  # so as not to pass for a rule

    def act(self, observation: Any) -> Any:
        actions = self.agent.act(_stacked(self.copies.single_observation_space, observation))
        if isinstance(self.copies.single_action_space, gym.spaces.Discrete):
            if (shape := np.shape(actions)) != (1,):
                raise ValueError(f"action must have shape (1,), one for each copy, not {shape}")
            return np.asarray(actions).item()
        return next(iterate(self.copies.action_space, actions))

    def update(self, action: Any, reward: Any, feedback: Any, observation: Any) -> None:
        named = {}
        if self.wants_observation:
            named["observation"] = _stacked(self.copies.single_observation_space, observation)
        self.agent.update(
            _stacked(self.copies.single_action_space, action),
            np.array([reward], float),
            None if feedback is None else np.array([feedback]),
            **named,
        )


class OneCopyPlayer(LoopPlayer):
    def __init__(self, env: gym.Env[Any, Any], factory: Any, example: Any) -> None:
        self.batched_factory = factory
        super().__init__(env, partial(OneCopy, factory), example, plain=False)

    def agent_code(self) -> Any:
        return registry.resolve(self.batched_factory)[0]


def _stacked(space: gym.Space[Any], value: Any) -> Any:
    room: Any = create_empty_array(space, 1)
    return concatenate(space, [value], room)
