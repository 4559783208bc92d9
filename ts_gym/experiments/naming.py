"""Short descriptions of environments, for titles, labels and manifests."""

from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np

from ts_gym.adversaries import Mixture
from ts_gym.envs import LinearExpertsEnv

LONGEST_IN_TITLE = 40


@runtime_checkable
class _Shaped(Protocol):
    shape: tuple[int, ...]


@runtime_checkable
class _FrozenLaw(Protocol):
    dist: Any
    args: tuple[Any, ...]
    kwds: dict[str, Any]


def in_brief(value: Any) -> Any:
    """An option's value as JSON, with anything long or opaque cut down to a few words."""
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.size <= 12):
        value = value.tolist()
    is_finite = type(value) is float and np.isfinite(value)
    if value is None or is_finite or type(value) in (bool, int, str):
        return value
    if isinstance(value, dict):
        return {str(key): in_brief(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(in_brief, value)) if len(value) <= 12 else f"{len(value)} values"
    if isinstance(value, _FrozenLaw):
        given = [str(in_brief(part)) for part in value.args]
        given += [f"{key}={in_brief(part)}" for key, part in value.kwds.items()]
        return f"{value.dist.name}({', '.join(given)})"
    if isinstance(value, _Shaped):
        return " x ".join(map(str, value.shape)) + " values"
    plain = type(value).__repr__ is object.__repr__ and type(value).__str__ is object.__str__
    return getattr(value, "__name__", type(value).__name__ if plain else f"{value!s:.60}")


def describe(env: gym.Env[Any, Any]) -> dict[str, Any]:
    """An environment's id and options."""
    spec = env.unwrapped.spec
    options = in_brief(spec.kwargs if spec else {})
    return {"env": spec.id if spec else type(env.unwrapped).__name__, "options": options}


def title_of(env: gym.Env[Any, Any]) -> str:
    facts = describe(env)
    shown = {key: f"{key}={value}" for key, value in facts["options"].items() if key != "horizon"}
    adversary = env.unwrapped.adversary if isinstance(env.unwrapped, LinearExpertsEnv) else None
    if isinstance(adversary, Mixture) and len(shown.get("adversary", "")) > LONGEST_IN_TITLE:
        shown["adversary"] = f"adversary=one of {len(adversary.members)}"
    short = (text for text in shown.values() if len(text) <= LONGEST_IN_TITLE)
    return ", ".join([facts["env"], *short])
