"""Bandits whose means are linear in the arms' features."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.adversaries.means import Means, given_or_uniform
from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.fixed import fixed
from ts_gym.common.labelling import are_names, labels_of, places_of
from ts_gym.envs.bandit_base import (
    BanditEnv,
    default_horizon,
    read_availability,
    shape_of,
    stationary,
)
from ts_gym.envs.base import agreed_size, check_totals
from ts_gym.games.sources import LinearMeans
from ts_gym.numerics.random import Keys, normals
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.setting import Setting
from ts_gym.protocol.turn import Offer


@fixed("noise", "theta", "link")
class LinearBanditEnv(BanditEnv):
    """Arm k pays <x_k, theta> plus Gaussian noise. Regret is against each round's best mean.

    The observation starts with the (arms, n_features) features, row by row.

    Args:
        n_arms: The number of arms, 10 by default.
        n_features: The length of a feature vector, 5 by default.
        features: An (arms, n_features) array; or unit vectors drawn at each reset ("fixed") or in
            each round ("per-round").
        theta: The hidden vector. By default a unit vector drawn at each reset. A Series is matched
            by label to the columns of a DataFrame of features.
        noise: The noise's standard deviation, 0.5 by default, which agents are told.
        link: "identity"; or "logistic", where the reward is 1 with chance
            1 / (1 + exp(-<x_k, theta>)), and otherwise 0.
        horizon: The number of rounds, 1000 by default.
    """

    def __init__(
        self,
        n_arms: int | None = None,
        *,
        n_features: int | None = None,
        features: Any = "fixed",
        theta: ArrayLike | None = None,
        noise: float | None = None,
        link: str = "identity",
        horizon: int | None = None,
        availability: Any = None,
        delay: int = 0,
        batch: int = 1,
        observation: str = "summary",
        render_mode: str | None = None,
    ) -> None:
        self.link = checks.one_of("link", link, ("identity", "logistic"))
        logistic = link == "logistic"
        if logistic and noise is not None:
            raise ValueError("noise= is for link='identity': logistic rewards are 0 or 1")
        availability = read_availability(availability)
        matrix = None
        changing = False
        if isinstance(features, str):
            changing = checks.one_of("features", features, ("fixed", "per-round")) == "per-round"
        else:
            matrix = checks.array("features", features, 2, -1e38, 1e38)
        self.theta = None if theta is None else checks.array("theta", theta, 1)
        rows, columns = (None, None) if matrix is None else matrix.shape
        lengths = {"features": columns, "theta": None if self.theta is None else len(self.theta)}
        arms = {"features": rows, "availability": shape_of(availability)[1]}
        n_arms = agreed_size("n_arms", n_arms, 10, arms)
        horizon = default_horizon(horizon, availability)
        if not logistic:
            noise = checks.positive("noise", 0.5 if noise is None else noise)
        problem = Problem(
            n_arms,
            "bandit",
            horizon,
            (0, 1) if logistic else None,
            noise=noise,
            features=matrix,
            n_features=agreed_size("n_features", n_features, 5, lengths),
            features_change=changing,
        )
        self._match_labels(features, theta)
        check_totals("theta, features or noise", _largest_product(matrix, self.theta), problem)
        setting = self._setting_for(matrix, changing)
        super().__init__(problem, setting, observation, render_mode, availability, delay, batch)

    def _setting_for(self, features: Floats | None, changing: bool) -> Setting:
        logistic = self.link == "logistic"
        if features is None or self.theta is None:
            return Setting(
                "moving" if changing else "gaps",
                worst_round=1.0 if logistic else None,
                fixed_instance=self.theta is not None,
            )
        means = features @ self.theta
        if logistic:
            means = 0.5 + 0.5 * np.tanh(means / 2)
        return stationary(means, bernoulli=logistic)

    def _match_labels(self, features: Any, theta: Any) -> None:
        columns = labels_of(features)
        entries = labels_of(theta)
        places = places_of(columns, entries, "theta to the columns of features")
        if places is not None and self.theta is not None:
            self.theta = self.theta[places]
            entries = columns
        self.feature_names = next(filter(are_names, (columns, entries)), None)
        arms = labels_of(features, axis=0)
        if arms and are_names(arms) and len(set(arms)) == len(arms):
            self.names = arms

    def draw_means(self, offer: Offer, keys: KeyChain) -> Means:
        d = self.problem.n_features
        if self.theta is None:
            theta = keys.drawn(partial(_unit_vectors, d))
        else:
            agreed_size("n_features", d, d, {"theta": len(self.theta)})  # as a subclass left it
            theta = given_or_uniform(self.theta, d, keys)
        return LinearMeans(self.problem, offer, theta, self.link == "logistic", keys)


def _unit_vectors(d: int, keys: Keys) -> Floats:
    z = normals(keys, d)
    return z / np.sqrt(np.cumsum(z * z, axis=0)[-1])  # one order of sums in any batch


def _largest_product(features: Floats | None, theta: Floats | None) -> float:
    """A bound on a mean, and on a feature vector times the observer's estimate of theta."""
    length = 1.0 if features is None else max(1.0, float(abs(features).sum(1).max()))
    weight = 1.0 if theta is None else float(abs(theta).max()) * len(theta)
    return length * length * weight
