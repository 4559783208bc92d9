"""Drivers for Thompson sampling: draw from each belief, and play the best draw."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats
from ts_gym.common.origin import is_ours
from ts_gym.engine import aligned, compiled, each, load, outlined
from ts_gym.numerics.beta import MIN_SHAPE, Beta, Betas
from ts_gym.numerics.chances import BetaLogOdds, of_samples
from ts_gym.numerics.formulas import revise
from ts_gym.numerics.lanes import all_within
from ts_gym.numerics.random import Dice, Normals, Uniforms
from ts_gym.numerics.seeds import KeyChain
from ts_gym.plotting import plot_densities
from ts_gym.protocol.problem import Problem
from ts_gym.rules.agent import Agent, HasChances, atomic
from ts_gym.rules.per_arm import HighestScore, PerArm
from ts_gym.rules.priors import MAX_PRIOR, checked_prior, spread_prior
from ts_gym.rules.stopping import Averages

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Thompson:
    """An agent with a posterior that can be read and plotted."""

    component = "arm"
    """What the posterior has one component for."""

    problem: Problem

    def posterior(self) -> Any:
        """The law of the next sample, as a frozen SciPy distribution with array parameters."""
        raise NotImplementedError

    def plot_posterior(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the densities of `posterior()`, and return the axes."""
        problem = self.problem
        labels = problem.feature_labels if self.component == "feature" else problem.labels
        return plot_densities(self.posterior(), self.component, labels, ax)


class _Sampling(PerArm):
    scratch = ["_searching"]

    @compiled
    def is_untried(self, arm: Any) -> bool:
        """Whether an arm must be pulled before its belief is sampled. Those go first, in order."""
        return False

    def start_scores(self, keys: KeyChain) -> None:
        super().start_scores(keys)
        self._searching = aligned(np.ones(1, np.int64))
        self._checked = not self.built_in
        self._keeps_searching = not is_ours(type(self).is_untried)  # an arm may become untried

    @compiled
    def _finish_scores(self, draws: int) -> None:
        """Counting draws, and not updates, moves on through the arms while rewards are delayed."""
        if self._searching[0]:
            self._put_an_untried_arm_first(draws)
        if self._checked and not all_within(self.scores, -np.inf, np.inf):
            raise ValueError("an arm's sample is NaN")

    @compiled
    def _untried_arm(self, lane: int, first: int) -> int:
        """The first available one from this arm on, or -1. Any untried arm prolongs the search."""
        n, lanes = self.scores.shape
        for place in range(first, first + n):
            k = place - n if place >= n else place
            if self.is_untried(load(self.beliefs, k * lanes + lane, lane)):
                self._searching[0] = 1
                if self.turn.available[k, lane]:
                    return k
        return -1

    @outlined
    def _put_an_untried_arm_first(self, draws: int) -> None:
        n, lanes = self.scores.shape
        self._searching[0] = self._keeps_searching
        for lane in range(lanes):
            untried = self._untried_arm(lane, draws % n)
            if untried >= 0:
                self.scores[untried, lane] = np.inf
            if self._checked:  # a user's formula need not be defined for an untried arm
                for k in range(n):
                    is_nan = self.scores[k, lane] != self.scores[k, lane]
                    if is_nan and self.is_untried(load(self.beliefs, k * lanes + lane, lane)):
                        self.scores[k, lane] = -np.inf


class Sampler(_Sampling):
    """Thompson sampling with any posterior. Write `first_belief`, `sample` and `updated`."""

    scratch = ["_lanes"]

    @compiled
    def sample(self, arm: Any, lane: int) -> float:
        """A draw from an arm's belief, made with `self.dice` in this lane."""
        raise NotImplementedError("a sampler must write sample")

    def start(self, keys: KeyChain) -> None:
        self.start_beliefs(keys)
        self.dice = Dice(keys.take())
        self._lanes = np.arange(len(keys))
        self._draws = aligned(np.zeros(1, np.int64))
        self.start_scores(keys)

    @compiled
    def _sample_if_tried(self, arm: Any, lane: int) -> float:
        return -np.inf if self.is_untried(arm) else self.sample(arm, lane)

    @compiled
    def score(self, t: int) -> None:
        each(self.scores, self._sample_if_tried, self.beliefs, self._lanes)
        self._finish_scores(self._draws[0])
        self._draws[0] += 1


class NormalSampler(_Sampling):
    """Like `Sampler`, and several times as fast, where a draw is a function of one normal."""

    @compiled
    def sample(self, arm: Any, z: float) -> float:
        """A draw from an arm's belief, given a standard normal z."""
        raise NotImplementedError("a sampler must write sample")

    def start(self, keys: KeyChain) -> None:
        self.start_beliefs(keys)
        self.noise = Normals(keys.take(), self.n_arms)
        self.start_scores(keys)
        self._may_skip = is_ours(type(self).score)  # a user's own is never skipped

    @compiled
    def score(self, t: int) -> None:
        each(self.scores, self.sample, self.beliefs, self.noise.draw())
        self._finish_scores(self.noise.drawn[0] - 1)

    @compiled
    def skip_draws(self) -> None:
        """Move on as `score` does."""
        self.noise.skip()

    @outlined
    def _pull_untried_arms(self) -> bool:
        """Whether every lane has one, so that the round needs no sample."""
        if not self._may_skip:
            return False
        first = self.noise.drawn[0] % self.n_arms
        for lane in range(len(self.turn.arms)):
            untried = self._untried_arm(lane, first)
            if untried < 0:
                return False
            self.turn.arms[lane] = untried
        self.skip_draws()
        return True

    @compiled
    def choose(self, t: int) -> None:
        if not (self._searching[0] and self._pull_untried_arms()):
            self.pull_best(t)

    @compiled
    def choose_available(self, t: int) -> None:
        if not (self._searching[0] and self._pull_untried_arms()):
            self.pull_best_available(t)


class BetaBeliefs(Thompson, Agent):
    """A `Beta` belief about each arm's or coordinate's mean reward, within the range."""

    def tune(self, prior: ArrayLike = (1, 1), reshape: float = 1.0) -> None:
        n = self.n_arms if self.component == "arm" else self.problem.decisions.n
        self.prior = checked_prior(prior, n, self.problem.labels, self.component)
        self.reshape = checks.number("reshape", checks.positive("reshape", reshape), 1e-6)
        for shape in (np.min(self.prior), np.max(self.prior)):
            checks.number("prior / reshape", shape / self.reshape, MIN_SHAPE, MAX_PRIOR)
        self.low, self.width = self.require_range()

    def start_beliefs(self, n: int, keys: KeyChain) -> None:
        self.beliefs = spread_prior(self.prior, n, len(keys))
        self.betas = Betas(keys, n, self.reshape)

    def merits(self, t: int) -> Floats:
        return self.low + self.width * self.beliefs.a / (self.beliefs.a + self.beliefs.b)

    def sampled_shapes(self) -> list[Floats]:
        return [shape / self.reshape for shape in self.beliefs]

    def check_state(self) -> None:
        for name, shape in zip(Beta._fields, self.sampled_shapes(), strict=True):
            checks.inside(f"beliefs.{name}", shape, MIN_SHAPE, 1e30)

    @atomic
    def posterior(self) -> Any:
        from scipy.stats import beta

        return beta(*map(self.per_copy, self.sampled_shapes()), self.low, self.width)


class BetaSampler(BetaBeliefs, HighestScore, HasChances):
    """Pulls the arm with the largest draw from its `Beta`. Write `updated`."""

    @compiled
    def updated(self, arm: Beta, reward: float, u: float) -> Beta:
        """The belief after one more reward, given a uniform u."""
        raise NotImplementedError

    def start(self, keys: KeyChain) -> None:
        self.start_beliefs(self.n_arms, keys)
        self.coins = Uniforms(keys.take(), 1)
        self.start_scores(keys)

    @compiled
    def score(self, t: int) -> None:
        self.betas.draw_odds(self.beliefs.a, self.beliefs.b, self.scores)

    @compiled
    def update_pulled_arm(self, t: int) -> None:
        revise(self.beliefs, self.turn.arms, self.updated, self.turn.rewards, self.coins.draw())

    learn = update_pulled_arm

    def counts_and_means(self) -> tuple[Any, ...]:
        a, b = np.reshape(self.prior, (-1, 2)).T[:, :, None]
        return Averages.of_tosses(np.rint(self.beliefs.a - a), np.rint(self.beliefs.b - b))

    def next_chances(self, available: Flags) -> Floats:
        return of_samples(BetaLogOdds, available, *self.sampled_shapes())
