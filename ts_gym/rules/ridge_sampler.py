"""A driver for linear Thompson sampling by least squares, which also plays any decision set."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.decisions import DecisionSet, Experts, FiniteSet
from ts_gym.engine import Call, compiled, nothing
from ts_gym.numerics.ridge import DiagonalRidge, Ridge
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.agent import atomic
from ts_gym.rules.decision_fit import DecisionFit, Prior
from ts_gym.rules.fits import Fit
from ts_gym.rules.leader import Leader
from ts_gym.rules.likelihoods import Squares
from ts_gym.rules.linear import LinearSampler
from ts_gym.rules.rule import Unsuitable

MOST_COORDINATES = 2000  # a round takes some n^2 steps, and learning takes more than n rounds
# The default lambda, for decisions of length 1. What no decision reveals keeps its prior noise,
# which an exact oracle ignores. One that clips does not, so there the noise must be smaller.
VAGUE, FIRM = 1e-4, 0.05


class RidgeSampler(LinearSampler):
    """With no features and no context, a decision's own vector is its features."""

    plays = DecisionSet

    def require_features_or_decisions(
        self, regularization: Any, intercept: Any, standardise: Any
    ) -> None:
        problem, decisions = self.problem, self.problem.decisions
        self.on_decisions = not (problem.n_features or problem.n_context)
        if self.on_decisions:
            self._require_decisions(regularization, intercept, standardise)
            self.component = "coordinate"
            return
        if not isinstance(decisions, FiniteSet):
            raise Unsuitable(f"needs a finite list for features or a context, not {decisions}")
        self.require_features(regularization, intercept, standardise)
        self.component = "arm" if problem.n_context else "feature"

    def _require_decisions(self, regularization: Any, intercept: Any, standardise: Any) -> None:
        decisions = self.problem.decisions
        if decisions.n > MOST_COORDINATES and not isinstance(decisions, Experts):
            raise Unsuitable(
                f"keeps a matrix of coordinates x coordinates, so it takes at most "
                f"{MOST_COORDINATES:,} of them, and {decisions} has {decisions.n:,}"
            )
        if standardise is not None:
            raise ValueError("standardise= is for a context, and not for decisions")
        self.standardise = None
        self.intercept = regularization is None if intercept is None else bool(intercept)
        self.n_arms = decisions.size
        self.n_models = 1
        self.n_weights = decisions.n
        if regularization is None:
            regularization = (FIRM if decisions.clips_scores else VAGUE) * self._length() ** 2
        elif checks.number("regularization", regularization, 0) == 0:
            raise ValueError(
                "regularization must be above 0, as decisions may span only a subspace"
            )
        self.regularization = checks.number("regularization", regularization, 1e-200, 1e200)

    def _length(self) -> float:
        """No less than a decision's Euclidean length."""
        shape = self.problem.decisions.geometry
        peak = max(np.max(shape.high), -np.min(shape.low))
        return math.sqrt(shape.norm * peak) or 1.0

    def guess_noise(self) -> float:
        if not self.on_decisions:
            return super().guess_noise()
        self.require_noise()
        low, high = self.problem.reward_range or (0, 0)
        return self._length() * (self.problem.noise or (high - low) / 2 or 0.5)

    @property
    def cells(self) -> int:
        is_diagonal = self.on_decisions and isinstance(self.problem.decisions, Experts)
        return self.problem.cells if is_diagonal else super().cells

    def new_fit(self, keys: KeyChain) -> Fit:
        self.follow = self.follow_available = Call(nothing)
        if not self.on_decisions:
            return super().new_fit(keys)
        decisions = self.problem.decisions
        lanes = len(keys)
        ridge: Ridge | DiagonalRidge
        if isinstance(decisions, Experts):
            ridge = DiagonalRidge(decisions.n, lanes, self.regularization)
        else:
            self.check_size(lanes)
            ridge = Ridge(decisions.n, lanes, self.regularization)
        squares = Squares(self.guess, 0.0, lanes)
        leader = Leader(decisions, self.turn, keys)
        self.noises = squares.noise
        self.follow = leader.follow
        self.follow_available = Call(leader.follow_available)
        prior = Prior(self.regularization, self.intercept, self.adapts, self._length())
        return DecisionFit(self.turn, decisions, ridge, squares, leader, prior)

    @compiled
    def choose(self, t: int) -> None:
        if self.on_decisions:
            self.score(t)
            self.follow()
        else:
            self.pull_best(t)

    @compiled
    def choose_available(self, t: int) -> None:
        if self.on_decisions:
            self.score(t)
            self.follow_available()
        else:
            self.pull_best_available(t)

    def arms_law(self) -> tuple[Floats, Floats]:
        fit, decisions = self.fit, self.problem.decisions
        if not isinstance(fit, DecisionFit):
            return super().arms_law()
        if not isinstance(decisions, FiniteSet):
            raise ValueError(f"probabilities need a finite list, not {decisions}")
        means = decisions.values_of(fit.estimate())
        loadings = fit.loadings()
        variances = fit.theta_variances() if loadings is None else (loadings**2).sum(1)
        return means, self._current_widths() * np.sqrt(variances)

    def merits(self, t: int) -> Floats:
        return self.arms_law()[0] if self.on_decisions else super().merits(t)

    def _current_widths(self) -> Floats:
        Call(self.set_widths)(self.rounds_seen)
        return self.widths

    def _theta(self) -> tuple[Floats, Callable[[], Floats], Callable[[], Floats]]:
        """Its estimate, and what gives its variances and its covariance, over v^2."""
        if self.problem.n_context:
            raise ValueError("on a context each arm has its own theta: use posterior(observation)")
        if isinstance(self.fit, DecisionFit):
            return self.fit.estimate(), self.fit.theta_variances, self.fit.covariance
        ridge = self.ridge
        return ridge.theta[: self.problem.n_features], ridge.variances, ridge.covariance

    @atomic
    def covariance(self) -> Floats:
        """On arms with features, or on decisions, the posterior covariance of theta."""
        *_, covariance = self._theta()
        return self.per_copy(self._current_widths() ** 2 * covariance())

    @atomic
    def posterior(self, observation: Any = None) -> Any:
        """The law of each coordinate of theta. On a context, that of each arm's score."""
        from scipy.stats import norm

        if self.problem.n_context:
            return super().posterior(observation)
        means, variances, _ = self._theta()
        spreads = np.sqrt(self._current_widths() ** 2 * variances())
        return norm(self.per_copy(means), self.per_copy(spreads))
