"""Drivers for rules that fit the arms' means to their features, or to the round's context."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats
from ts_gym.common.origin import is_ours
from ts_gym.engine import Call, compiled, each, nothing, smaller
from ts_gym.numerics import chances
from ts_gym.numerics.random import Normals
from ts_gym.numerics.regressions import Columns, Penalty, Regressions
from ts_gym.numerics.ridge import Ridge
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.agent import HasChances, atomic
from ts_gym.rules.fits import ContextFit, FeatureFit, Fit, RidgeFit
from ts_gym.rules.likelihoods import Likelihood, Squares
from ts_gym.rules.per_arm import HighestScore
from ts_gym.rules.rule import ReadsFeatures, Unsuitable
from ts_gym.rules.samplers import Thompson

ADAPTIVE = "adaptive"
MOST_MODEL_CELLS = 10**8  # copies x arms x (numbers in the context)^2
FLAT = 1e-6  # the precision of an intercept about which nothing is known


class LinearFit(ReadsFeatures, HighestScore, HasChances):
    """Keeps a `fit`. A subclass writes `width`: how far it strays from the estimates."""

    scratch = ["widths", "noises"]  # the noises that change are saved with their likelihood
    fit: Fit
    regularization: float
    standardise: bool | None

    @compiled
    def width(self, noise: float, maturity: float) -> float:
        """`noise` is the errors' size so far, and `maturity` is 1, or rises to it on a context."""
        raise NotImplementedError

    def require_features(
        self, regularization: Any, intercept: Any, standardise: Any, per_column: float | None = None
    ) -> None:
        """`per_column` gives the default lambda on standardised columns.

        Left out, it is 1/2 on a context, and features go unstandardised to a `Ridge` at lambda 0.
        """
        if per_column is None and self.problem.n_context:
            per_column = 0.5
        d = self.problem.n_features or self.problem.n_context
        if not d:
            raise Unsuitable("needs features or a context, as in LinearBandit-v0")
        by_default = regularization is None
        self.intercept = by_default if intercept is None else bool(intercept)
        self.n_models = self.n_arms if self.problem.n_context else 1
        self.n_weights = self.n_models * (d + 1)
        if per_column is None:
            if standardise is not None:
                raise ValueError("standardise= is for a context: features need none at lambda 0")
            self.standardise = None
            default = 0.0
        else:
            self.standardise = by_default if standardise is None else bool(standardise)
            default = per_column * d
            self.check_size(1)
        self.regularization = (
            default if by_default else checks.number("regularization", regularization, 0)
        )
        if self.regularization or per_column:
            checks.number("regularization", self.regularization, 1e-20, 1e100)

    def set_width(self, name: str, value: Any, check: Callable[[str, Any], float]) -> float | str:
        """Take a number, or "adaptive" where the errors are measured, as the width's parameter."""
        self.adapts = isinstance(value, str) and value == ADAPTIVE and self.measures_errors
        self.fixed_width = 0.0 if self.adapts else check(name, value)
        self.guess = self.guess_noise() if self.adapts else 1.0
        return ADAPTIVE if self.adapts else self.fixed_width

    @property
    def measures_errors(self) -> bool:
        return not self.problem.n_features

    def guess_noise(self) -> float:
        """The size of the errors, before there are any."""
        return self.require_noise(0.5)

    def check_size(self, copies: int) -> None:
        cells = copies * self.n_weights**2 // self.n_models
        checks.within_limit("copies x models x columns^2", cells, MOST_MODEL_CELLS)

    @property
    def cells(self) -> int:
        return max(self.problem.cells, self.n_weights**2 // self.n_models)

    def start(self, keys: KeyChain) -> None:
        self.noises = np.full(len(keys), self.guess)
        self.widths = np.zeros(len(keys))
        self.first_maturity = 0.25 if self.problem.n_context else 1.0
        self.fit = self.new_fit(keys)
        self.start_scores(keys)

    def new_fit(self, keys: KeyChain) -> Fit:
        lanes = len(keys)
        if not self.problem.n_context:
            d = self.problem.n_features
            self.ridge = Ridge(d, lanes, self.regularization, self.intercept)
            return RidgeFit(self.turn, self.ridge)
        ends = self.problem.payoff_range
        if not self.intercept:
            level = 0.0
        elif ends:
            level = ends[0] / 2 + ends[1] / 2
        else:
            level = None
        squares = Squares(self.guess, level, lanes)
        self.noises = squares.noise
        return self.standardised_fit(squares, 1.0 if ends else FLAT, lanes)

    def standardised_fit(self, likelihood: Likelihood, intercept: float, lanes: int) -> Fit:
        """`intercept` is its prior precision, if there is one."""
        self.check_size(lanes)
        d = self.problem.n_features or self.problem.n_context
        columns = Columns(d, lanes, bool(self.standardise), self.intercept)
        penalty = Penalty(self.regularization, intercept if self.intercept else 0.0)
        kind = ContextFit if self.problem.n_context else FeatureFit
        return kind(self.turn, Regressions(self.n_models, columns, penalty), likelihood)

    def check_state(self) -> None:
        if isinstance(self.fit, RidgeFit):
            self.ridge.count_unknown()

    def merits(self, t: int) -> Floats:
        Call(self.fit.assess)()
        return self.fit.means

    @compiled
    def set_widths(self, t: int) -> None:
        # While there are many weights to learn, the changing contexts do most of the exploring.
        maturity = smaller(self.first_maturity * math.sqrt(1 + t / (25 * self.n_weights)), 1.0)
        each(self.widths, self.width, self.noises, maturity)

    @compiled
    def learn(self, t: int) -> None:
        self.fit.observe()


class LinearOptimist(LinearFit):
    """Pulls the highest `index`."""

    @compiled
    def index(self, mean: float, variance: float, width: float) -> float:
        raise NotImplementedError

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self._skips_losers = is_ours(type(self).index)
        self._assess = Call(nothing if self._skips_losers else self.fit.assess)

    @compiled
    def score(self, t: int) -> None:
        self.set_widths(t)
        if self._skips_losers:
            self.fit.assess_for_bonus(self.widths)
        else:
            self._assess()
        self._apply_index(t)

    def _score_all(self) -> None:
        for step in (self.set_widths, self.fit.assess, self._apply_index):
            Call(step)(self.rounds_seen)

    @compiled
    def _apply_index(self, t: int) -> None:
        each(self.scores, self.index, self.fit.means, self.fit.variances, self.widths)
        self.fit.put_unknown_arms_first(self.scores, t)

    def next_chances(self, available: Flags) -> Floats:
        self._score_all()
        return chances.of_leading(self.scores, available)

    @atomic
    def indices(self, observation: Any = None) -> Floats:
        """Each arm's index, on this observation or else on the one that it saw last."""
        with self.face.looking_at(self, observation, None):
            self._score_all()
            return self.per_copy(self.scores + self.fit.level)


class LinearSampler(Thompson, LinearFit):
    """Pulls the highest <x, theta>, for theta ~ N(estimate, width^2 V^-1)."""

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.noise = Normals(keys.take(), self.fit.n_normals)

    @compiled
    def score(self, t: int) -> None:
        self.set_widths(t)
        self.fit.draw(self.scores, self.widths, self.noise.draw())
        self.fit.put_unknown_arms_first(self.scores, t)

    def arms_law(self) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of each arm's score."""
        Call(self.set_widths)(self.rounds_seen)
        Call(self.fit.assess)()
        return self.fit.means, self.widths * np.sqrt(self.fit.variances)

    def next_chances(self, available: Flags) -> Floats:
        means, spreads = self.arms_law()
        loadings = self.fit.loadings()
        if loadings is None:
            found = chances.of_normals(means, spreads, available)
        else:
            found = chances.of_dependent(chances.GAUSSIAN, means, self.widths * loadings, available)
        marks = np.zeros_like(means)
        Call(self.fit.put_unknown_arms_first, marks)(self.rounds_seen)
        unknown = available & (marks > 0)
        return np.where(unknown.any(0), chances.of_leading(marks, available), found)

    @atomic
    def posterior(self, observation: Any = None) -> Any:
        """The law of each arm's score, on this observation or else on the one that it saw last."""
        from scipy.stats import norm

        with self.face.looking_at(self, observation, None):
            means, spreads = self.arms_law()
            return norm(self.per_copy(means + self.fit.level), self.per_copy(spreads))
