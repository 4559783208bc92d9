"""What a linear rule believes where each decision's own vector is its features."""

import math
from typing import NamedTuple

import numpy as np

from ts_gym.common.arrays import Floats
from ts_gym.decisions import DecisionSet, Finite
from ts_gym.engine import Call, compiled, each, larger, nothing
from ts_gym.numerics.formulas import sum_each
from ts_gym.numerics.lanes import any_lane, copy, total
from ts_gym.numerics.ridge import DiagonalRidge, Ridge
from ts_gym.protocol.turn import Turn
from ts_gym.rules.fits import Fit
from ts_gym.rules.leader import Leader
from ts_gym.rules.likelihoods import Squares

SHARE = 0.3  # of the rewards' size: the least noise that the prior's spread is scaled to


class Prior(NamedTuple):
    regularization: float
    levelled: bool
    """Whether it is centred on a level common to all coordinates, which the first reward sets."""
    widens: bool
    """Whether its spread follows the size of the rewards, where the noise is small beside that."""
    length: float
    """Of a decision, at most."""


class DecisionFit(Fit):
    """One ridge regression. A draw goes to the `leader`, whose oracle maximises it.

    The prior's spread is v / sqrt(lambda), which would vanish with the noise and end all exploring.
    So one that `widens` has u in v's place: a `SHARE` of the rewards' size, if that is more. The
    estimate's error then has the covariance v^2 (V^-1 + doubt^2 V^-2), where
    doubt^2 = lambda (u^2 / v^2 - 1). The second term soon fades in the directions that are played.
    """

    scratch = ["sums", "norms", "targets", "shocks", "widths", "_set"]

    def __init__(
        self,
        turn: Turn,
        decisions: DecisionSet,
        ridge: Ridge | DiagonalRidge,
        squares: Squares,
        leader: Leader,
        prior: Prior,
    ) -> None:
        super().__init__(turn)
        lanes = len(turn.rewards)
        self.ridge = ridge
        self.squares = squares
        self.leader = leader
        self.n_normals = 2 * decisions.n
        self.spell_out = decisions.rows(turn.arms, turn.decisions)
        self.levels = np.zeros(lanes)
        self.awaits_level = np.full(lanes, prior.levelled, np.int64)
        self.sums, self.norms, self.targets = (np.zeros(lanes) for _ in range(3))
        self._set = decisions
        self.regularization = prior.regularization
        self.widens = prior.widens
        # Where all decisions have one sum, the level says nothing of how they differ.
        self.level_weight = 0.0 if decisions.geometry.constant_sum else prior.length
        self.sizes = np.zeros(lanes)
        self.doubts = np.zeros(lanes)
        self.shocks = np.zeros((decisions.n, lanes))
        self.widths = np.zeros(lanes)
        self.avoid_gains = Call(nothing)
        if decisions.clips_scores and isinstance(ridge, Ridge):
            self.avoid_gains = Call(ridge.keep_negative, self.levels, self.widths, self.shocks)

    @compiled
    def draw(self, scores: Floats, v: Floats, z: Floats) -> None:
        theta, n = self.leader.scores, len(self.shocks)
        self.ridge.load(self.shocks, z[n:])
        each(self.shocks, _shock, z[:n], self.doubts, self.shocks)
        copy(self.widths, v)
        self.avoid_gains()  # an oracle that clips them would heed noise that no route reveals
        self.ridge.draw(theta, v, self.shocks)
        each(theta, _plus, theta, self.levels)

    @compiled
    def observe(self) -> None:
        ridge = self.ridge
        self.spell_out()
        total(self.sums, self.turn.decisions)
        if any_lane(self.awaits_level):
            self._set_levels()
        each(self.targets, _beyond_level, self.turn.rewards, self.sums, self.levels)
        ridge.look_at(self.turn.decisions)
        ridge.predict()
        ridge.measure()
        for lane in range(len(self.targets)):
            self.squares.term(self.targets[lane], ridge.mean[lane], ridge.variance[lane], lane)
        ridge.absorb(self.targets)
        if self.widens:
            each(self.sizes, self._grown, self.sizes, self.targets, self.levels)
            each(self.doubts, self._doubt, self.sizes, self.squares.noise)

    @compiled
    def _grown(self, size: float, target: float, level: float) -> float:
        return larger(size, larger(abs(target), self.level_weight * abs(level)))

    @compiled
    def _doubt(self, size: float, noise: float) -> float:
        ratio = SHARE * size / noise if noise > 0 else 0.0
        return math.sqrt(self.regularization * larger(ratio**2 - 1, 0.0))

    @compiled
    def _set_levels(self) -> None:
        """The reward for each unit of the decision, drawn towards 0 as far as its signs cancel."""
        sum_each(self.norms, len(self.turn.decisions), _size, self.turn.decisions)
        for lane in range(len(self.norms)):
            norm = self.norms[lane]
            if self.awaits_level[lane] and norm > 0:
                self.levels[lane] = self.turn.rewards[lane] / norm * (self.sums[lane] / norm)
                self.awaits_level[lane] = 0

    def estimate(self) -> Floats:
        return self.ridge.theta + self.levels

    def covariance(self) -> Floats:
        """Over v^2, as are the variances."""
        inverse = self.ridge.covariance()
        if isinstance(self.ridge, DiagonalRidge):
            return np.asarray(inverse + (self.doubts * inverse) ** 2)
        return np.asarray(inverse + self.doubts**2 * np.einsum("ikl,kjl->ijl", inverse, inverse))

    def theta_variances(self) -> Floats:
        plain = self.ridge.variances()
        is_diagonal = isinstance(self.ridge, DiagonalRidge)
        squared = plain**2 if is_diagonal else (self.ridge.covariance() ** 2).sum(1)
        return np.asarray(plain + self.doubts**2 * squared)

    def loadings(self) -> Floats | None:
        if not isinstance(self.ridge, Ridge) or not isinstance(self._set, Finite):
            return None
        root = np.hstack([self.ridge.root, self.doubts * self.ridge.covariance()])
        return np.asarray(np.einsum("ki,ijl->kjl", self._set.matrix, root))


@compiled
def _shock(z: float, doubt: float, loaded: float) -> float:
    return z + doubt * loaded


@compiled
def _plus(weight: float, level: float) -> float:
    return weight + level


@compiled
def _beyond_level(reward: float, size: float, level: float) -> float:
    return reward - size * level


@compiled
def _size(coordinate: float) -> float:
    return abs(coordinate)
