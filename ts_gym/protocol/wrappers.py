"""Whether what an observation holds is still the environment's own."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
from gymnasium.wrappers import (
    FlattenObservation,
    MaxAndSkipObservation,
    TimeAwareObservation,
    vector,
)

from ts_gym.protocol.setting import Setting

_REWRITING = (gym.ObservationWrapper, gym.vector.VectorObservationWrapper, MaxAndSkipObservation)
_KEEPING_THE_START = (FlattenObservation, TimeAwareObservation, vector.FlattenObservation)


def must_watch_features(env: Any, agent: object) -> bool:
    """Refuse a wrapper that rewrites observations, and say if any other might.

    The features that our environments draw have unit length, so such a change can be seen.
    """
    *wrappers, base = _layers(env)
    for wrapper in wrappers:
        if _rewrites_observations(wrapper) and not isinstance(wrapper, _KEEPING_THE_START):
            raise ValueError(
                f"{type(agent).__name__} reads features from the observation, which "
                f"{type(wrapper).__name__} changes: remove that wrapper or, if it leaves the "
                "features as they are, build the agent on env.unwrapped"
            )
    ours = isinstance(getattr(getattr(base, "single", base), "setting", None), Setting)
    return ours and bool(wrappers)


def keeps_spaces(env: Any) -> bool:
    """Whether no wrapper says that it changes the observations or the actions."""
    *wrappers, _ = _layers(env)
    return not any(
        _rewrites_observations(wrapper)
        or isinstance(wrapper, gym.ActionWrapper | gym.vector.VectorActionWrapper)
        or wrapper.action_space != wrapper.env.action_space
        for wrapper in wrappers
    )


def _rewrites_observations(wrapper: Any) -> bool:
    reshapes = wrapper.observation_space != wrapper.env.observation_space
    return bool(reshapes or isinstance(wrapper, _REWRITING))


def _layers(env: Any) -> Iterator[Any]:
    """The wrappers from the outside in, and then what they wrap."""
    if isinstance(env, gym.vector.SyncVectorEnv):
        yield from _layers(env.envs[0])
        return
    yield env
    if isinstance(env, gym.Wrapper | gym.vector.VectorWrapper):
        yield from _layers(env.env)
