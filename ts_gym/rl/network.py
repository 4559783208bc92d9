"""A model's policy, applied to the observations of one environment."""

import inspect
from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
import torch
from scipy.special import softmax
from stable_baselines3 import DQN
from stable_baselines3.common.policies import ActorCriticPolicy

from ts_gym.common.arrays import Floats
from ts_gym.protocol.problem import Problem
from ts_gym.rl.layout import Layout, layout_of
from ts_gym.rl.shared import SharedPolicy, SharedQPolicy
from ts_gym.rl.spaces import from_zero, single_spaces, start_of
from ts_gym.rules.rule import Unsuitable

Memory = Any
"""A recurrent policy's state, or None at the start."""


@runtime_checkable
class _Recurrent(Protocol):
    """A policy of sb3-contrib's."""

    lstm_hidden_state_shape: tuple[int, int, int]


class Network:
    def __init__(self, env: Any, model: Any) -> None:
        self.model = model
        policy = model.policy
        own = policy.layout if type(policy) in (SharedPolicy, SharedQPolicy) else None
        self.layout = check_fit(env, model, own, "the model")
        """The environment's, if the network is shared between its arms."""
        for space in (model.observation_space, model.action_space):
            if model.num_timesteps and np.any(start_of(space)):
                raise ValueError(
                    f"the model was trained on {space}, which Stable-Baselines3 took to start at "
                    "0: train it with ts_gym.rl.train, or on spaces that do start at 0"
                )
        self.is_recurrent = isinstance(policy, _Recurrent)
        takes_masks = "action_masks" in inspect.signature(model.predict).parameters
        is_listed = isinstance(single_spaces(env)[1], gym.spaces.Discrete)
        is_known = takes_masks or isinstance(model, DQN) or isinstance(policy, ActorCriticPolicy)
        self.has_chances = is_listed and is_known and _predicts_as_usual(model)

        self._masks: slice | None = None
        if is_listed and (problem := Problem.of(env)).masked:
            if not is_known:
                raise Unsuitable(
                    f"{type(model).__name__} cannot keep to the available arms: use MaskablePPO"
                )
            self._masks = problem.mask_in_observation
            self.has_chances = True

    def chances(self, batch: Any, memory: Memory, deterministic: bool) -> tuple[Floats, Memory]:
        """A (batch, arms) array, and the memory after these observations."""
        scores, memory = self._scores(batch, memory)
        available = np.ones(scores.shape, bool) if self._masks is None else self._available(batch)
        scores = np.where(available, scores, -np.inf)
        if not deterministic and not isinstance(self.model, DQN):
            return softmax(scores, axis=1), memory
        explored = 0.0 if deterministic else self.model.exploration_rate
        chances = explored * available / available.sum(1, keepdims=True)
        chances[np.arange(len(batch)), scores.argmax(1)] += 1 - explored
        return chances, memory

    def _available(self, batch: Any) -> Any:
        shown = batch[:, self._masks]
        if not (((shown == 0) | (shown == 1)).all() and shown.any(1).all()):
            raise ValueError("the observation does not hold the mask: has a wrapper changed it?")
        return shown == 1

    @torch.no_grad()
    def _scores(self, batch: Any, memory: Memory) -> tuple[Floats, Memory]:
        policy = self._policy()
        if self.layout is not None:
            observations = torch.tensor(batch, dtype=torch.float32, device=policy.device)
            scores = policy.scores(observations, self.layout)
        elif isinstance(self.model, DQN):
            scores = policy.q_net(policy.obs_to_tensor(batch)[0])
        else:
            law, memory = self.distribution(batch, memory)
            scores = law.logits
        return scores.cpu().numpy().astype(float), memory

    @torch.no_grad()
    def distribution(self, batch: Any, memory: Memory) -> tuple[Any, Memory]:
        policy = self._policy()
        observations, _ = policy.obs_to_tensor(batch)
        if not self.is_recurrent:
            return policy.get_distribution(observations).distribution, None
        layers, _, width = policy.lstm_hidden_state_shape
        blank = torch.zeros((layers, len(batch), width), device=policy.device)
        starts = torch.zeros(len(batch), device=policy.device)
        law, memory = policy.get_distribution(observations, memory or (blank, blank), starts)
        return law.distribution, memory

    def _policy(self) -> Any:
        if self.model.policy.training:
            self.model.policy.set_training_mode(False)
        return self.model.policy


def _predicts_as_usual(model: Any) -> bool:
    """A user's own `predict` may do anything, so it is never skipped."""
    methods = type(model).predict, type(model.policy).predict, type(model.policy)._predict
    return all(m.__module__.startswith(("stable_baselines3.", "sb3_contrib.")) for m in methods)


def check_fit(env: Any, source: Any, shared: Layout | None, owner: str) -> Layout | None:
    """Refuse unless what was learned on the spaces of `source` can play `env`.

    If a network is `shared` and carries over, give the layout that it will meet.
    """
    if not isinstance(env, gym.Env | gym.vector.VectorEnv):
        raise TypeError(f"a policy needs an environment, for its observations, not {env!r:.80}")
    layout = layout_of(env)
    if shared and layout:
        if not shared.carries_over_to(layout):
            raise ValueError(
                f"{owner} has observations of another kind than the environment's: give both the "
                "same feedback, observation= and context, and with a context the same arms"
            )
        return layout
    observations, actions = source.observation_space, source.action_space
    own_observations, own_actions = single_spaces(env)
    if (
        observations.shape is None
        or _input_form(own_observations) != _input_form(observations)
        or from_zero(own_actions) != from_zero(actions)
    ):
        raise ValueError(
            f"{owner} has observations {_input_form(observations)} and actions {actions}, "
            f"but the environment has {_input_form(own_observations)} and {own_actions}"
        )
    return None


def _input_form(space: gym.Space[Any]) -> Any:
    """What a network's first layer depends on."""
    if isinstance(space, gym.spaces.Discrete | gym.spaces.MultiDiscrete):
        return from_zero(space)
    return f"of shape {space.shape}"
