"""Kalai and Vempala, "Efficient algorithms for online decision problems" (2005), for rewards."""

import math

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.engine import compiled
from ts_gym.numerics.chances import LAPLACE, UNIFORM
from ts_gym.numerics.random import Laplaces, Uniforms
from ts_gym.protocol.setting import Bound, Setting
from ts_gym.rules.followers import PerturbedLeader
from ts_gym.rules.leader import noise_sign
from ts_gym.theory import bounds


class FPL(PerturbedLeader):
    """Follow the Perturbed Leader: play M(S + p), with p uniform on [0, 1 / epsilon]^n.

    On a graph with a cycle it plays M(S - p), as they do for costs, so that no score is positive.

    Args:
        epsilon: By default sqrt(D / (R A1 T)), which minimises their bound.
        delta: Selects Hannan's schedule, p uniform on [0, sqrt(t) / delta]^n, which needs no
            horizon. "auto" is sqrt(D / (2 R A1)), and the default where there is no horizon.
    """

    stream = Uniforms
    noise_law = UNIFORM

    def tune(self, epsilon: float | None = None, delta: float | str | None = None) -> None:
        if epsilon is not None and delta is not None:
            raise ValueError("give epsilon or delta, not both")
        if epsilon is None and delta is None and self.problem.horizon is None:
            delta = "auto"
        if isinstance(delta, str):
            checks.one_of("delta", delta, ["auto"])
            c = self.require_constants(", or a number as delta")
            delta = math.sqrt(c.D / (2 * c.R * c.A1))
        self.delta = self.epsilon = None
        if delta is None:
            self.epsilon = self.given_or_best(epsilon)
            self.side = 1 / (self.epsilon or 1)
        else:
            self.delta = checks.positive("delta", delta)
            self.side = 1 / self.delta
        self.signed_side = noise_sign(self.problem.decisions) * self.side
        self.grows = self.delta is not None

    def given_or_best(self, epsilon: float | None) -> float:
        if epsilon is not None:
            return checks.positive("epsilon", epsilon)
        c = self.require_constants(", or epsilon=")
        return math.sqrt(c.D / (c.R * c.A1 * self.require_horizon("epsilon=")))

    @compiled
    def scale(self, t: int) -> float:
        return self.signed_side * math.sqrt(t + 1) if self.grows else self.signed_side

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        if not setting.plain_hindsight:
            return None
        c = self.problem.constants()
        if self.delta:
            values = bounds.hannan_bound(delta=self.delta, horizon=rounds, D=c.D, R=c.R, A1=c.A1)
        else:
            values = bounds.fpl_bound(epsilon=1 / self.side, horizon=rounds, D=c.D, R=c.R, A1=c.A1)
        return Bound("Kalai-Vempala", values)


class FPLStar(PerturbedLeader):
    """FPL*: play M(S + p), where p has density proportional to exp(-epsilon |p|_1).

    Args:
        epsilon: By default sqrt(D (1 + ln n) / (R A1 T)), which minimises the bound.
    """

    stream = Laplaces
    noise_law = LAPLACE

    def tune(self, epsilon: float | None = None) -> None:
        if epsilon is None:
            c = self.require_constants(", or epsilon=")
            horizon = self.require_horizon("epsilon=")
            epsilon = math.sqrt(c.D * (1 + math.log(c.n)) / (c.R * c.A1 * horizon))
        self.epsilon = checks.positive("epsilon", epsilon)

    @compiled
    def scale(self, t: int) -> float:
        return 1 / self.epsilon

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        """It needs rewards that are never negative, or can be shifted to be."""
        problem, shape = self.problem, self.problem.decisions.geometry
        if problem.decisions.clips_scores:
            return None
        assert problem.reward_range
        low, high = problem.reward_range
        if shape.constant_sum:
            problem = problem.with_range(0, high - low)
            low = 0
        if not setting.plain_hindsight or low < 0 or np.min(shape.low) < 0:
            return None
        c = problem.constants()
        values = bounds.fpl_star_bound(
            epsilon=self.epsilon, best=c.R * rounds, n=c.n, D=c.D, A1=c.A1
        )
        return Bound("Kalai-Vempala", values)
