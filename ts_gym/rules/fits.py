"""What a linear rule believes of each arm's mean: one model of the arms' features, or one for each
arm of a shared context. Every kind answers the same questions.
"""

import math

import numpy as np

from ts_gym.common.arrays import Floats
from ts_gym.engine import Call, Kernel, aligned, compiled, each, larger, smaller
from ts_gym.numerics.lanes import copy, dot
from ts_gym.numerics.regressions import Regressions
from ts_gym.numerics.ridge import Ridge
from ts_gym.protocol.turn import Turn
from ts_gym.rules.likelihoods import Likelihood


class Fit(Kernel):
    scratch = ["turn", "means", "variances"]
    n_normals: int
    """How many numbers a draw takes."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.means = aligned(np.zeros(turn.available.shape))
        self.variances = aligned(np.zeros(turn.available.shape))

    @compiled
    def assess(self) -> None:
        """Set each arm's <x, estimate> in `means`, and its x' V^-1 x in `variances`."""
        raise NotImplementedError

    @compiled
    def assess_for_bonus(self, alphas: Floats) -> None:
        """As `assess`, for the best mean + alpha sqrt(variance). Arms that cannot win may get 0."""
        self.assess()

    @compiled
    def draw(self, scores: Floats, v: Floats, z: Floats) -> None:
        """Each arm's <x, theta>, for theta ~ N(estimate, v^2 V^-1), with a v for each lane."""
        raise NotImplementedError

    @compiled
    def put_unknown_arms_first(self, scores: Floats, t: int) -> None:
        """Give an infinite score to an arm whose mean the pulls so far do not determine."""

    @compiled
    def observe(self) -> None:
        """Learn the turn's outcome."""
        raise NotImplementedError

    @property
    def level(self) -> Floats | float:
        """The reward from which `means` are counted."""
        return 0.0

    def loadings(self) -> Floats | None:
        """(arms, normals, lanes): how a draw at v = 1 moves each arm. None if they move apart."""
        raise NotImplementedError


class RidgeFit(Fit):
    """One ridge regression on the arms' features."""

    scratch = ["theta", "_searching"]

    def __init__(self, turn: Turn, ridge: Ridge) -> None:
        super().__init__(turn)
        self.ridge = ridge
        self.n_normals = len(ridge.theta)
        self.theta = np.zeros(turn.features.shape[1:])
        self._searching = aligned(np.ones(1, np.int64))

    @compiled
    def assess(self) -> None:
        for k in range(len(self.means)):
            self.ridge.look_at(self.turn.features[k])
            self.ridge.predict()
            self.ridge.measure()
            copy(self.means[k], self.ridge.mean)
            copy(self.variances[k], self.ridge.variance)

    @compiled
    def draw(self, scores: Floats, v: Floats, z: Floats) -> None:
        self.ridge.draw(self.theta, v, z)
        for k in range(len(scores)):
            dot(scores[k], self.turn.features[k], self.theta)

    @compiled
    def put_unknown_arms_first(self, scores: Floats, t: int) -> None:
        if not (self._searching[0] or self.turn.features_change[0]) or self.ridge.is_complete():
            return
        self._searching[0] = t == 0  # before any update, it may not have seen the features
        for k in range(len(scores)):
            self.ridge.look_at(self.turn.features[k])
            self.ridge.find_news()
            for lane in range(scores.shape[1]):
                if self.ridge.novel[lane]:
                    scores[k, lane] = np.inf
                    self._searching[0] = 1

    @compiled
    def observe(self) -> None:
        self.ridge.observe(self.turn.features, self.turn.arms, self.turn.rewards)

    def loadings(self) -> Floats:
        root = self.ridge.root[: self.ridge.n_features]
        return np.asarray(np.einsum("kil,ijl->kjl", self.turn.features, root))


class _Standardised(Fit):
    def __init__(self, turn: Turn, models: Regressions, likelihood: Likelihood) -> None:
        super().__init__(turn)
        self.models = models
        self.likelihood = likelihood

    @property
    def level(self) -> Floats | float:
        return self.likelihood.level

    @compiled
    def read_off(self, arm: int) -> None:
        copy(self.means[arm], self.models.image[-1])
        copy(self.variances[arm], self.models.variance)

    @compiled
    def add_row(self, model: int, lane: int, x: Floats) -> None:
        mean, variance = self.models.project_lane(model, lane)
        target, weight = self.likelihood.term(self.turn.rewards[lane], mean, variance, lane)
        self.models.observe(model, lane, x, target, weight)


class ContextFit(_Standardised):
    """A regression on the round's context for each arm."""

    scratch = ["slopes"]

    def __init__(self, turn: Turn, models: Regressions, likelihood: Likelihood) -> None:
        super().__init__(turn, models, likelihood)
        self.n_normals = len(self.means)
        self.slopes = np.zeros_like(self.means)

    @compiled
    def assess(self) -> None:
        self.models.look_at(self.turn.context)
        for k in range(len(self.means)):
            self.models.project(k)
            self.read_off(k)

    @compiled
    def assess_for_bonus(self, alphas: Floats) -> None:
        for k in range(len(self.slopes)):
            copy(self.slopes[k], alphas)
        self._assess_contenders()

    @compiled
    def draw(self, scores: Floats, v: Floats, z: Floats) -> None:
        """The models are independent, so each arm's <x, theta> is one normal draw."""
        each(self.slopes, _times, z, v)
        self._assess_contenders()
        each(scores, _along, self.means, self.slopes, self.variances)

    @compiled
    def _assess_contenders(self) -> None:
        """A variance takes d^2 steps, so a single run skips the arms that none could make the best.

        Their scores, mean + slope sqrt(variance), then stay below the winner's.
        """
        if self.means.shape[1] > 1:
            self.assess()
            return
        self.models.look_at(self.turn.context)
        reach = 1.001 * math.sqrt(self.models.prior_variance(0))
        floor = -np.inf
        for k in range(len(self.means)):
            self.means[k, 0], self.variances[k, 0] = self.models.predict(k, 0), 0.0
            if self.turn.available[k, 0]:
                floor = larger(floor, self.means[k, 0] + smaller(self.slopes[k, 0], 0.0) * reach)
        floor -= 1e-9 * abs(floor)  # for rounding
        for k in range(len(self.means)):
            if self.means[k, 0] + larger(self.slopes[k, 0], 0.0) * reach >= floor:
                self.models.project(k)
                self.read_off(k)

    @compiled
    def observe(self) -> None:
        self.models.look_at(self.turn.context)
        for lane in range(len(self.turn.arms)):
            self.add_row(self.turn.arms[lane], lane, self.turn.context)

    def loadings(self) -> None:
        return None


@compiled
def _times(z: float, v: float) -> float:
    return v * z


@compiled
def _along(mean: float, slope: float, variance: float) -> float:
    return mean + slope * math.sqrt(variance)


class FeatureFit(_Standardised):
    """One regression on the arms' features."""

    scratch = ["played", "theta"]

    def __init__(self, turn: Turn, models: Regressions, likelihood: Likelihood) -> None:
        super().__init__(turn, models, likelihood)
        self.played = np.zeros(turn.features.shape[1:])
        self.theta = np.zeros_like(models.z)
        self.n_normals = len(self.theta)

    @compiled
    def assess(self) -> None:
        for k in range(len(self.means)):
            self.models.look_at(self.turn.features[k])
            self.models.project(0)
            self.read_off(k)

    @compiled
    def draw(self, scores: Floats, v: Floats, z: Floats) -> None:
        root = self.models.root[0]
        for i in range(len(self.theta)):
            dot(self.theta[i], z, root[i])
            for lane in range(scores.shape[1]):
                self.theta[i, lane] = root[i, -1, lane] + v[lane] * self.theta[i, lane]
        for k in range(len(scores)):
            self.models.look_at(self.turn.features[k])
            dot(scores[k], self.models.z, self.theta)

    @compiled
    def observe(self) -> None:
        arms = self.turn.arms
        for i in range(len(self.played)):
            for lane in range(len(arms)):
                self.played[i, lane] = self.turn.features[arms[lane], i, lane]
        self.models.look_at(self.played)
        for lane in range(len(arms)):
            self.add_row(0, lane, self.played)

    def loadings(self) -> Floats:
        rows = []
        for features in self.turn.features:
            Call(self.models.look_at, features)()
            rows.append(np.einsum("il,ijl->jl", self.models.z, self.models.root[0, :, :-1]))
        return np.array(rows)
