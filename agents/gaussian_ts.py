"""Hu and Zhang, "Vanilla Thompson Sampling Revisited", Algorithm 1."""

import math
from typing import Any, NamedTuple

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats
from ts_gym.engine import compiled
from ts_gym.numerics.chances import of_first_in_turn, of_samples
from ts_gym.numerics.seeds import KeyChain, Seeds
from ts_gym.protocol.setting import Bound, Setting
from ts_gym.rules.agent import HasChances, atomic
from ts_gym.rules.fast_forward import FastForward
from ts_gym.rules.samplers import NormalSampler, Thompson
from ts_gym.theory import bounds

MOST_PRIOR_WEIGHT = 1e10


class Arm(NamedTuple):
    pulls: float
    mean: float
    spread: np.float32
    """1 / sqrt(pulls), which is kept because it is needed far more often than it changes."""


class GaussianTS(Thompson, NormalSampler, HasChances):
    """Pull each arm once, in order. Then pull the largest theta_i ~ N(mean_i, c^2 / pulls_i).

    c is the noise level (`noise=`, or the environment's), or else the width of the reward range.
    On rewards in [0, 1] it is 1, as in the poster.

    Args:
        prior_mean: The mean of a Gaussian prior, 0 by default.
        prior_variance: Its variance, c^2 by default. With a prior, no pull is forced. N(0, 1) on
            rewards in [0, 1] is Agrawal and Goyal's version.

    >>> import ts_gym
    >>> agent = GaussianTS(ts_gym.Problem(2, "bandit", reward_range=(0, 1)), seed=0)
    >>> for arm, reward in [(0, 1.0), (0, 0.0), (0, 1.0), (0, 1.0), (1, 0.0)]:
    ...     agent.update(arm, reward)
    >>> agent.posterior().mean(), agent.posterior().std()
    (array([0.75, 0.  ]), array([0.5, 1. ]))
    """

    @compiled
    def is_untried(self, arm: Arm) -> bool:
        return arm.pulls == 0

    @compiled
    def sample(self, arm: Arm, z: float) -> Any:
        return arm.mean + self.c * (arm.spread * z)

    @compiled
    def updated(self, arm: Arm, reward: float) -> Arm:
        share = 1 / (arm.pulls + 1)
        mean = arm.mean + (reward - arm.mean) * share
        return Arm(arm.pulls + 1, mean, np.sqrt(np.float32(share)))

    def tune(self, prior_mean: float | None = None, prior_variance: float | None = None) -> None:
        self.c = self.require_noise(1.0)
        self.prior_mean = self.prior_variance = None
        self.prior_pulls = 0.0
        if prior_mean is not None or prior_variance is not None:
            variance = self.c**2 if prior_variance is None else prior_variance
            self.prior_mean = checks.number("prior_mean", prior_mean or 0.0, -1e250, 1e250)
            self.prior_variance = checks.positive("prior_variance", variance)
            self.prior_pulls = checks.number(
                "noise^2 / prior_variance", self.c**2 / self.prior_variance, 1e-60, 1e60
            )

    def first_belief(self) -> Arm:
        spread = math.sqrt(self.prior_variance or 0.0) / self.c
        return Arm(self.prior_pulls, self.prior_mean or 0.0, np.float32(spread))

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.pulls, self.means, self.spreads = self.beliefs

    def check_state(self) -> None:
        checks.inside("pulls", self.pulls, self.prior_pulls)
        checks.inside("means", self.means)
        checks.inside("spreads", self.spreads, 0)

    def counts_and_means(self) -> tuple[Any, ...]:
        prior_mean = self.prior_mean or 0.0
        if (1 + self.prior_pulls) * (1 + abs(prior_mean) / self.c) > MOST_PRIOR_WEIGHT:
            raise self.refusal_to_stop("its prior is so strong that the rewards are rounded away")
        pulls = np.rint(self.pulls - self.prior_pulls)
        shrinkage = (self.means - prior_mean) * self.prior_pulls / np.maximum(pulls, 1)
        return pulls, self.means + shrinkage

    @property
    def parameters(self) -> dict[str, Any]:
        return {**super().parameters, "noise": self.c}

    @atomic
    def posterior(self) -> Any:
        """With no prior, an arm that has not been pulled has infinite spread."""
        from scipy.stats import norm

        with np.errstate(divide="ignore"):
            return norm(self.per_copy(self.means), self.per_copy(self.c / np.sqrt(self.pulls)))

    def next_chances(self, available: Flags) -> Floats:
        from scipy.stats import norm

        untried = available & (self.pulls == 0)
        forced = of_first_in_turn(untried, self.noise.drawn[0])
        leads = (self.means - self.means.max(0)) / self.c
        spreads = np.where(self.pulls > 0, self.pulls, 1) ** -0.5
        return np.where(untried.any(0), forced, of_samples(norm, available, leads, spreads))

    def is_the_posters(self, setting: Setting) -> bool:
        bernoulli_gaps = setting.regret == "gaps" and setting.bernoulli
        return bernoulli_gaps and self.c == 1 and not self.prior_pulls

    def bound(self, setting: Setting, rounds: Floats) -> Bound | None:
        if not self.is_the_posters(setting):
            return None
        if setting.gaps is None:
            return Bound("Hu-Zhang", bounds.hu_zhang_worst_case_bound(self.n_arms, rounds))
        return Bound("Hu-Zhang", bounds.hu_zhang_bound(setting.gaps, rounds))

    def fast_forward(self, setting: Setting, means: Floats, seed: Seeds) -> FastForward:
        if not self.is_the_posters(setting):
            raise ValueError("fast_forward needs Gaussian TS with its defaults, on Bernoulli arms")
        return FastForward(means, seed)
