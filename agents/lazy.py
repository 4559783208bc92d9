"""Kalai and Vempala's lazy leaders: they earn what FPL and FPL* earn, but seldom switch.

Each follows a point that moves with chance at most epsilon A1 in a round, and asks the oracle only
then. The guarantee needs an adversary that ignores the learner's play. `probabilities()` averages
over the one draw that each makes at the start.
"""

from dataclasses import replace

import numpy as np

from ts_gym.common.arrays import Floats
from ts_gym.engine import compiled, each
from ts_gym.numerics.chances import LAPLACE
from ts_gym.numerics.formulas import sum_each
from ts_gym.numerics.maths import exp
from ts_gym.numerics.random import Dice, uniforms
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.setting import Bound, Setting
from ts_gym.rules.followers import LazyLeader
from ts_gym_agents.fpl import FPL, FPLStar


class FLL(LazyLeader, FPL):
    """Follow the Lazy Leader: play M(g), for a random grid's point g in S + [0, 1 / epsilon)^n.

    On a graph with a cycle, g is in S - [0, 1 / epsilon)^n.

    Args:
        epsilon: As for `FPL`.
    """

    @compiled
    def grid_point(self, total: float, offset: float) -> float:
        return offset + np.ceil((total - offset) / self.signed_side) * self.signed_side

    @compiled
    def learn(self, t: int) -> None:
        self.add_rewards(t)
        each(self.next_point, self.grid_point, self.totals, self.offset)
        self.move()

    def tune(self, epsilon: float | None = None) -> None:  # type: ignore[override]
        super().tune(self.given_or_best(epsilon))

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        n = len(self.totals)
        side = self.signed_side
        # The first point is the offset itself.
        self.offset, self.point = keys.drawn(lambda key: np.array([side * uniforms(key, n)] * 2))

    def anchor_draws(self) -> None:
        self.point[...] = self.grid_point(self.totals, self.offset)  # type: ignore[arg-type]

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        eager = super().bound(replace(setting, switching_cost=0), rounds)
        return _with_switches(eager, self.problem, 1 / self.side, setting, rounds)


class FLLStar(LazyLeader, FPLStar):
    """FLL*: play M(S + p), and keep S + p where it is for as long as the law of p allows.

    After rewards s, p becomes p - s with chance min(1, exp(-epsilon (|p - s|_1 - |p|_1))), and
    otherwise -p.

    Args:
        epsilon: As for `FPLStar`.
    """

    scratch = ["growth", "flips"]

    @compiled
    def growth_of(self, point: float, total: float, reward: float) -> float:
        p = point - total
        return abs(p - reward) - abs(p)

    @compiled
    def must_flip(self, growth: float, u: float) -> bool:
        return u > exp(-self.epsilon * growth) and growth > 0

    @compiled
    def moved(self, point: float, total: float, reward: float, flip: float) -> float:
        p = point - total
        return total + reward - p if flip else point

    @compiled
    def learn(self, t: int) -> None:
        point, totals, rewards = self.point, self.totals, self.turn.feedback
        sum_each(self.growth, len(point), self.growth_of, point, totals, rewards)
        self.dice.fill(self.flips)
        each(self.flips, self.must_flip, self.growth, self.flips)
        each(self.next_point, self.moved, point, totals, rewards, self.flips)
        self.move()
        self.add_rewards(t)

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        n = len(self.totals)
        epsilon = self.epsilon
        self.point = keys.drawn(lambda key: LAPLACE.quantile(uniforms(key, n)) / epsilon)
        self.dice = Dice(keys.take())
        self.growth = np.zeros(len(keys))
        self.flips = np.zeros(len(keys))

    def anchor_draws(self) -> None:
        self.point += self.totals

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        eager = super().bound(replace(setting, switching_cost=0), rounds)
        return _with_switches(eager, self.problem, self.epsilon, setting, rounds)


def _with_switches(
    eager: Bound | None, problem: Problem, epsilon: float, setting: Setting, rounds: Floats
) -> Bound | None:
    """The eager agent's bound, plus the cost of at most epsilon A1 T switches."""
    if eager is None or not setting.oblivious or problem.reward_range is None:
        return None
    A1 = problem.decisions.n * max(map(abs, problem.reward_range))
    return Bound(eager.source, eager.values + setting.switching_cost * epsilon * A1 * rounds)
