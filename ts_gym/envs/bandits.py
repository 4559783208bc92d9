"""Multi-armed bandits whose means stay put: Bernoulli, Gaussian, or with any laws."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ts_gym.adversaries.means import Means, given_or_uniform
from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.checks import MAX_REWARD
from ts_gym.common.fixed import fixed
from ts_gym.common.labelling import are_names, labels_of, places_of
from ts_gym.envs.bandit_base import (
    BanditEnv,
    default_horizon,
    read_availability,
    shape_of,
    stationary,
)
from ts_gym.envs.base import agreed_size, check_totals, horizon_within
from ts_gym.games.draws import DrawnLaw, Draws, Laws
from ts_gym.games.laws import Law, UnevenGaussian
from ts_gym.games.priors import as_prior
from ts_gym.numerics.random import normals
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.turn import Choice, Offer

HEAVY_TAILS = "t(3, loc=[0, 0.25, 0.5, 0.75, 1])"


def bandit_problem(
    n_arms: Any,
    means: Floats | None,
    horizon: Any,
    noise: float | None,
    availability: Any,
    implied: dict[str, int | None],
) -> Problem:
    """Bernoulli rewards unless there is a noise level. Other options have `implied` sizes."""
    if means is not None and noise is None:
        checks.inside("means", means, 0, 1)
    sizes = {**implied, "means": None if means is None else means.shape[-1]}
    n = agreed_size("n_arms", n_arms, 10, {**sizes, "availability": shape_of(availability)[1]})
    if means is not None and means.ndim > 1:
        horizon = horizon_within(horizon, len(means))
    horizon = default_horizon(horizon, availability)
    problem = Problem(n, "bandit", horizon, (0, 1) if noise is None else None, noise=noise)
    if means is not None:
        check_totals("means or noise", float(max(means.max(), -means.min())), problem)
    return problem


class _GivenOrDrawn(BanditEnv):
    """Its means are given, drawn from a prior at each reset, or set by the options of `reset`."""

    _ends: tuple[float, float]

    def read_means(self, means: Any, n_arms: Any) -> tuple[Floats | None, int | None]:
        """The means if they are given, and the number of arms if a prior implies one."""
        self._prior = as_prior(means, self._ends, n_arms)
        if self._prior is not None:
            return None, self._prior.n_arms
        if are_names(labels_of(means)):
            self.names = labels_of(means)
        return None if means is None else checks.array("means", means, 1), None

    def usual_means(self, keys: KeyChain) -> Floats:
        return given_or_uniform(None, self.problem.decisions.n, keys)

    def draw_means(self, offer: Offer, keys: KeyChain) -> Means:
        n = self.problem.decisions.n
        if self.setting.means is not None:
            return Means(given_or_uniform(self.setting.means, n, keys))
        if self._prior is not None:
            return Means(keys.drawn(partial(self._prior.draw, n)))
        return Means(self.usual_means(keys))

    def means_in(self, options: dict[str, Any], copies: int | None) -> Floats:
        for name in options:
            checks.one_of("reset option", name, ["means"])
        means = checks.numbers("means", options["means"])
        n = self.problem.decisions.n
        if means.shape not in ((n,), (copies, n)):
            raise ValueError(f"means must be one for each of {n} arms, not of shape {means.shape}")
        checks.inside("means", means, *self._ends)
        return means

    def shared_parts(self) -> list[Any]:
        return [*super().shared_parts(), self._prior]


class BernoulliBanditEnv(_GivenOrDrawn):
    """Each arm pays 1 with the chance of its mean, or else 0. Regret is the sum of the gaps.

    Args:
        n_arms: The number of arms, 10 by default. Their means are drawn uniformly at each reset.
        means: Fixed means instead. Or another prior: a frozen SciPy law for each arm's mean, or a
            function from a NumPy generator to all the means.
        horizon: The number of rounds, 1000 by default.
        availability: The chance that an arm is on offer in a round, one such chance for each arm,
            or a (rounds, arms) table of booleans.
    """

    _ends = (0, 1)

    def __init__(
        self,
        n_arms: int | None = None,
        *,
        means: Any = None,
        horizon: int | None = None,
        availability: Any = None,
        delay: int = 0,
        batch: int = 1,
        observation: str = "summary",
        render_mode: str | None = None,
    ) -> None:
        given, implied = self.read_means(means, n_arms)
        availability = read_availability(availability)
        problem = bandit_problem(n_arms, given, horizon, None, availability, {"the prior": implied})
        setting = stationary(given, bernoulli=True)
        super().__init__(problem, setting, observation, render_mode, availability, delay, batch)


@fixed("noise")
class GaussianBanditEnv(_GivenOrDrawn):
    """Each arm pays its mean plus Gaussian noise. Regret is the sum of the gaps.

    Args:
        n_arms: The number of arms, 10 by default. Their means are drawn from N(0, 1) at each reset.
        means: Fixed means instead, or another prior, as for `BernoulliBanditEnv`.
        noise: The noise's standard deviation, or one for each arm. Agents are told the largest.
        horizon: The number of rounds, 1000 by default.
    """

    _ends = (-MAX_REWARD, MAX_REWARD)

    def __init__(
        self,
        n_arms: int | None = None,
        *,
        means: Any = None,
        noise: Any = 1.0,
        horizon: int | None = None,
        availability: Any = None,
        delay: int = 0,
        batch: int = 1,
        observation: str = "summary",
        render_mode: str | None = None,
    ) -> None:
        given, implied = self.read_means(means, n_arms)
        noises = checks.array("noise", noise, 1, 0) if np.ndim(noise) else None
        places = places_of(self.names, labels_of(noise), "noise to the means")
        if noises is not None and places is not None:
            noises = noises[places]
        largest = checks.positive("noise", noise if noises is None else noises.max())
        sizes = {"the prior": implied, "noise": None if noises is None else len(noises)}
        availability = read_availability(availability)
        problem = bandit_problem(n_arms, given, horizon, largest, availability, sizes)
        self._noises = noises
        by_arm = np.full(problem.decisions.n, largest) if noises is None else noises
        setting = replace(stationary(given, bernoulli=False), noise=by_arm)
        super().__init__(problem, setting, observation, render_mode, availability, delay, batch)

    def usual_means(self, keys: KeyChain) -> Floats:
        return keys.drawn(partial(normals, count=self.problem.decisions.n))

    def new_law(self, choice: Choice, keys: KeyChain) -> Law:
        if self._noises is None:
            return super().new_law(choice, keys)
        agreed_size("n_arms", self.problem.decisions.n, 0, {"noise": len(self._noises)})
        keys.skip()  # for the same luck as with one noise level
        return UnevenGaussian(keys.take(), self._noises, choice.arms)


class LawBanditEnv(BanditEnv):
    """Each arm pays a draw from a law of its own. Regret is the sum of the gaps between means.

    Agents are told the range if every law is bounded, or else the largest standard deviation.

    Args:
        laws: For each arm a frozen SciPy law, or an array of rewards to draw from. Or one law
            with arrays as its parameters; or a dict, DataFrame or file with a column for each arm.
            By default five arms of Student's t with 3 degrees of freedom.
        horizon: The number of rounds, 1000 by default.
    """

    def __init__(
        self,
        laws: Any = None,
        *,
        horizon: int | None = None,
        availability: Any = None,
        delay: int = 0,
        batch: int = 1,
        observation: str = "summary",
        render_mode: str | None = None,
    ) -> None:
        own = self._laws = Laws(HEAVY_TAILS if laws is None else laws)
        self.names = own.names
        availability = read_availability(availability)
        horizon = default_horizon(horizon, availability)
        problem = Problem(own.n, "bandit", horizon, own.reward_range, noise=own.noise)
        setting = stationary(own.means, bernoulli=False)
        super().__init__(problem, setting, observation, render_mode, availability, delay, batch)

    @property
    def memory(self) -> int:
        return super().memory + self._laws.memory(self.problem.horizon or 1)

    def new_law(self, choice: Choice, keys: KeyChain) -> Law:
        return DrawnLaw(Draws(self._laws, self.problem.horizon or 1, keys), choice.arms)

    def draw_means(self, offer: Offer, keys: KeyChain) -> Means:
        return Means(given_or_uniform(self._laws.means, self._laws.n, keys))

    def shared_parts(self) -> list[Any]:
        return [*super().shared_parts(), self._laws]
