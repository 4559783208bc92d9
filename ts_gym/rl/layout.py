"""Where each arm's numbers are in the observations of our environments."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import torch
from torch import Tensor

from ts_gym.decisions import Experts
from ts_gym.envs import OnlineEnv, OnlineVectorEnv
from ts_gym.protocol.wrappers import keeps_spaces


class Layout(NamedTuple):
    """An observation is a context, any features, a mask, the arms' numbers, and the time left."""

    n_arms: int
    n_context: int
    masked: bool
    summary: str
    """What the arms' numbers mean."""
    blocks: int
    """How many each arm has."""
    horizon: int

    def arms(self, observations: Tensor) -> Tensor:
        """(batch, arms, each arm's numbers and then the time left, on two scales)."""
        own = observations[:, -1 - self.blocks * self.n_arms : -1].unflatten(1, (self.blocks, -1))
        left = observations[:, -1:]
        clock = torch.stack([left, torch.log1p(left * self.horizon) / math.log1p(self.horizon)], 2)
        return torch.cat([own.transpose(1, 2), (2 * clock - 1).expand(-1, self.n_arms, 2)], 2)

    def mask(self, observations: Tensor) -> Tensor:
        stop = -1 - self.blocks * self.n_arms
        return observations[:, stop - self.n_arms : stop] > 0

    def carries_over_to(self, other: "Layout") -> bool:
        """A context bears on each arm in its own way, so then the arms must be the same."""
        alike = (self.summary, self.n_context) == (other.summary, other.n_context)
        return alike and (not self.n_context or self.n_arms == other.n_arms)


def _our_env(env: Any) -> OnlineEnv | None:
    """One copy of what the wrappers hold, if it is ours."""
    base = env.unwrapped
    if isinstance(base, gym.vector.SyncVectorEnv):
        base = base.envs[0].unwrapped
    base = base.single if isinstance(base, OnlineVectorEnv) else base
    return base if isinstance(base, OnlineEnv) else None


def layout_of(env: Any) -> Layout | None:
    """None unless the actions are arms or experts, and no wrapper changes them or what is seen."""
    base = _our_env(env)
    if base is None or not isinstance(base.problem.decisions, Experts) or not keeps_spaces(env):
        return None
    problem = base.problem
    observer = base.observer
    if base.observation_space.shape != (observer.size(problem),):  # a subclass shows its own
        return None
    n_arms = problem.decisions.n
    horizon = problem.horizon or 1
    return Layout(
        n_arms, problem.n_context, problem.masked, observer.summary, observer.blocks, horizon
    )
