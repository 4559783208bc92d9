"""What someone else's environment says of itself: its regret, and its horizon."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np

from ts_gym.protocol.problem import Problem


@runtime_checkable
class _DeclaresProblem(Protocol):
    problem: object


def declared_horizon(env: gym.Env[Any, Any]) -> int | None:
    base = env.unwrapped
    if isinstance(base, _DeclaresProblem) and isinstance(base.problem, Problem):
        return base.problem.horizon
    return None


def reports_regret(trial: gym.Env[Any, Any]) -> bool:
    """By one step of a copy. It is settled before any run, so that all are scored alike."""
    trial.reset(seed=0)
    trial.action_space.seed(0)
    *_, info = trial.step(trial.action_space.sample())
    return "regret" in info


def ends_on_a_random_step(trial: gym.Env[Any, Any]) -> bool:
    _, _, terminated, truncated, _ = trial.step(trial.action_space.sample())
    return bool(terminated or truncated)


def regret_in(info: Mapping[str, Any], t: int) -> float:
    """The regret so far, as reported in round t."""
    if "regret" not in info:
        raise uneven_reports(f"round {t} lacks it")
    regret = info["regret"]
    if isinstance(regret, np.ndarray) and regret.ndim == 0:
        regret = regret.item()
    if isinstance(regret, bool) or not isinstance(regret, float | Real):
        raise TypeError(f'info["regret"] must be a number, but in round {t} it is {regret!r:.60}')
    if not math.isfinite(regret):
        raise ValueError(f'info["regret"] must be finite, but in round {t} it is {regret}')
    return float(regret)


def uneven_reports(fault: str) -> ValueError:
    return ValueError(
        f'the environment reports info["regret"] in some steps only, and {fault}: '
        "report the regret so far in every step, or in none"
    )
