"""Rewards of unknown mean and variance: what to keep of them, and draws from Student's law."""

import math
from typing import Any, NamedTuple

import numpy as np

from ts_gym.common import checks
from ts_gym.engine import compiled
from ts_gym.numerics.maths import exp


class Student(NamedTuple):
    freedom: float
    """At least 1."""
    centre: float
    scale: float


class Tally(NamedTuple):
    pulls: float
    mean: float
    scatter: float
    """The root of S, the sum of squared deviations. S itself would overflow in some units."""
    last_reward: float
    repeats: float
    """How many rewards were equal to the one before."""


UNTRIED = Tally(pulls=0.0, mean=0.0, scatter=0.0, last_reward=0.0, repeats=0.0)


@compiled
def tallied(tally: Tally, reward: float) -> Tally:
    """Welford's update."""
    pulls = tally.pulls + 1
    surprise = reward - tally.mean
    mean = tally.mean + surprise / pulls
    scatter = math.hypot(tally.scatter, surprise * math.sqrt(tally.pulls / pulls))
    repeated = (tally.pulls > 0) & (reward == tally.last_reward)
    return Tally(pulls, mean, scatter, reward, tally.repeats + repeated)


def check_tallies(beliefs: Any) -> None:
    checks.inside("beliefs.mean", beliefs.mean)
    for name in ("pulls", "scatter", "repeats"):
        checks.inside(f"beliefs.{name}", getattr(beliefs, name), 0)


@compiled
def student(freedom: float, z: float, other_z: float) -> float:
    """Bailey's polar method (1994): two normals keep their angle, and their radius is stretched."""
    power = (np.float64(z) ** 2 + np.float64(other_z) ** 2) / freedom
    series = 1 + power * (1 / 2 + power * (1 / 6))  # for where the difference would cancel
    return z * math.sqrt((exp(power) - 1) / power if power > 1e-4 else series)
