"""Gopalan, "Thompson Sampling for Online Learning with Linear Experts", Algorithm 1."""

import math
from typing import Any

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.engine import compiled, viewer
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.setting import Bound, Setting
from ts_gym.rules.gaussian_leader import GaussianLeader
from ts_gym.rules.rule import Law
from ts_gym.rules.schedules import Schedule, Spreads
from ts_gym.theory import bounds

RULES = ("1/T", "theorem", "anytime", "adaptive")


class Posterior(Schedule):
    """The paper's: sigma^2 = (1 + q) / epsilon."""

    def __init__(self, epsilon: float) -> None:
        self.variance = 1 / epsilon

    @compiled
    def after(self, t: int) -> float:
        q = 1 / (float(t) * t) if t else 0.0
        return math.sqrt((1 + q) * self.variance)


class Anytime(Schedule):
    """sigma^2 = 2 u t in round t."""

    def __init__(self, u: float) -> None:
        self.growth = 2 * u

    @compiled
    def after(self, t: int) -> float:
        return math.sqrt(self.growth * (t + 1))


class TSG(GaussianLeader):
    """Thompson sampling with a Gaussian prior and likelihood, for any decision set.

    After m rounds, the prior N(0, I / eps) and a likelihood of variance 1 / (eps m) give the
    posterior N(m S / (1 + m^2), I / (eps (1 + m^2))). The argmax of a sample from it is that of

        S + sigma z,  with sigma^2 = (1 + 1 / m^2) / eps  (and 1 / eps in the first round).

    Args:
        epsilon: A number; "1/T"; "theorem", which minimises Theorem 1; "anytime", for
            sigma^2 = r^2 t / 2 on experts whose rewards span r; or "adaptive", the same with each
            past round's own spread in place of r. By default 4 / (r^2 T), or "anytime" with no
            horizon, or "adaptive" with no range. docs/agents.md has the rule for other sets.

    >>> import ts_gym
    >>> agent = TSG(ts_gym.Problem(2, horizon=100, reward_range=(0, 1)), seed=0)
    >>> agent
    TSG(epsilon=0.04)
    >>> agent.update(agent.act(), 1.0, [1.0, 0.0])
    >>> agent.probabilities().round(3)
    array([0.54, 0.46])
    """

    @viewer
    def scale(self, t: int) -> Any:
        return self.sigma.after(t)

    @compiled
    def score(self, t: int) -> None:
        self.perturb(t)
        self.sigma.part_ties()

    @compiled
    def learn(self, t: int) -> None:
        self.add_rewards(t)
        self.sigma.observe(self.turn.feedback)

    def tune(self, epsilon: float | str | None = None) -> None:
        if epsilon is None:
            epsilon = self._by_default()
        elif isinstance(epsilon, str):
            epsilon = self._by_name(checks.one_of("epsilon", epsilon, RULES))
        self.epsilon = epsilon if isinstance(epsilon, str) else checks.positive("epsilon", epsilon)
        if epsilon == "anytime":
            self.u = self.require_constants().u

    def _by_default(self) -> float | str:
        if self.problem.reward_range is None:
            return "adaptive"
        if self.problem.horizon is None:
            return "anytime"
        return 1 / (self.require_constants().u * self.problem.horizon)

    def _by_name(self, rule: str) -> float | str:
        if rule in ("anytime", "adaptive"):
            return rule
        horizon = self.require_horizon("a number as epsilon")
        if rule == "1/T":
            return 1 / horizon
        c = self.require_constants()
        return bounds.tsg_best_epsilon(horizon=horizon, n=c.n, D=c.D, R=c.R, A2=c.A2)

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.sigma: Schedule
        if not isinstance(self.epsilon, str):
            self.sigma = Posterior(self.epsilon)
        elif self.epsilon == "anytime":
            self.sigma = Anytime(self.u)
        else:
            self.sigma = Spreads(self.problem, self.leader)

    def exact_law(self) -> Law | None:
        return None if self.epsilon == "adaptive" else self.law

    def multiple(self, rounds: int) -> float:
        if isinstance(self.epsilon, str) or rounds == 0:
            return rounds + 1
        return rounds + 1 / rounds

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        """The smoothing bound or Theorem 1, whichever is less. Both allow adaptive adversaries."""
        if self.epsilon == "adaptive" or not setting.plain_hindsight:
            return None
        if self.problem.decisions.clips_scores:  # both need the argmax of scores of either sign
            return None
        c = self.problem.constants()
        if isinstance(self.epsilon, str):
            anytime = bounds.anytime_bound(horizon=rounds, G=c.G, v=c.v, u=c.u or None)
            return Bound("smoothing", anytime)
        ours = bounds.smoothing_bound(epsilon=self.epsilon, horizon=rounds, G=c.G, v=c.v)
        theirs = bounds.tsg_bound(
            epsilon=self.epsilon, horizon=rounds, n=c.n, D=c.D, R=c.R, A2=c.A2
        )
        return Bound("smoothing", ours) if ours[-1] <= theirs[-1] else Bound("Theorem 1", theirs)
