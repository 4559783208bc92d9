"""A driver for index policies that plan for the rounds left, on arms with Beta priors."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats
from ts_gym.engine import Call, aligned, compiled, each, larger
from ts_gym.numerics.beta import Beta
from ts_gym.numerics.chances import of_leading
from ts_gym.numerics.formulas import revise
from ts_gym.numerics.gittins_table import shared_table
from ts_gym.numerics.random import Uniforms
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.agent import HasChances, atomic
from ts_gym.rules.per_arm import PerArm
from ts_gym.rules.priors import checked_prior, spread_prior
from ts_gym.rules.rule import Unsuitable
from ts_gym.rules.samplers import Thompson

MAX_ROUNDS = 2000
MAX_PRIORS_TIMES_ROUNDS = 5000


class Tally(NamedTuple):
    wins: float
    losses: float


class HorizonPolicy(Thompson, PerArm, HasChances):
    """Write `index` and `counted`."""

    scratch = ["table", "rows", "first_shapes"]

    @compiled
    def index(self, arm: Tally, prior: Beta, row: int, left: int) -> float:
        """An arm's index on [0, 1], where `left` includes this round, and `row` is the table's."""
        raise NotImplementedError

    @compiled
    def counted(self, arm: Tally, reward: float, u: float) -> Tally:
        """The tally after one more reward, given a uniform u."""
        raise NotImplementedError

    def tune(self, prior: ArrayLike = (1, 1)) -> None:
        self.prior = checked_prior(prior, self.n_arms, self.problem.labels)
        self.low, self.width = self.require_range()
        self.horizon = self.require_horizon()
        if self.horizon > MAX_ROUNDS:
            raise Unsuitable(f"plans for at most {MAX_ROUNDS:,} rounds, not {self.horizon:,}")
        priors = len(np.unique(np.atleast_2d(self.prior), axis=0))
        most = MAX_PRIORS_TIMES_ROUNDS // self.horizon
        if priors > most:
            raise ValueError(
                f"each different prior needs a table, and {self.horizon:,} rounds allow {most:,}, "
                f"not {priors:,}: let arms share priors, shorten the horizon, or use bayes-ucb"
            )

    def first_belief(self) -> Tally:
        return Tally(0.0, 0.0)

    def start(self, keys: KeyChain) -> None:
        priors, rows = np.unique(np.atleast_2d(self.prior), axis=0, return_inverse=True)
        self.table = shared_table(tuple((a, b) for a, b in priors.tolist()), self.horizon)
        self.rows = np.zeros((self.n_arms, len(keys)), np.int64) + rows.reshape(-1, 1)
        self.first_shapes = spread_prior(self.prior, self.n_arms, len(keys))
        self.acts = aligned(np.zeros(1, np.int64))
        self.coins = Uniforms(keys.take(), 1)
        self.start_beliefs(keys)
        self.start_scores(keys)

    def merits(self, t: int) -> Floats:
        a, b = np.add(self.first_shapes, self.beliefs)
        return a / (a + b)

    def check_state(self) -> None:
        checks.inside("acts", self.acts, 0, self.horizon)
        for name, counts in zip(Tally._fields, self.beliefs, strict=True):
            checks.inside(f"beliefs.{name}", counts, 0, self.rounds_seen)

    @compiled
    def score(self, t: int) -> None:
        """Acts run ahead of updates under a delay, and behind them on logged history."""
        left = larger(self.horizon - larger(self.acts[0], t), 1)
        each(self.scores, self.index, self.beliefs, self.first_shapes, self.rows, left)

    @compiled
    def choose(self, t: int) -> None:
        self.pull_best(t)
        self.acts[0] += 1

    @compiled
    def choose_available(self, t: int) -> None:
        self.pull_best_available(t)
        self.acts[0] += 1

    @compiled
    def learn(self, t: int) -> None:
        revise(self.beliefs, self.turn.arms, self.counted, self.turn.rewards, self.coins.draw())

    def next_chances(self, available: Flags) -> Floats:
        Call(self.score)(self.rounds_seen)
        return of_leading(self.scores, available)

    @atomic
    def indices(self) -> Floats:
        """Each arm's index for the next round, in the unit of the rewards."""
        Call(self.score)(self.rounds_seen)
        return self.low + self.width * self.per_copy(self.scores)

    @atomic
    def posterior(self) -> Any:
        """The law of each arm's mean, as a frozen SciPy distribution with array parameters."""
        from scipy.stats import beta

        shapes = np.add(self.first_shapes, self.beliefs)
        return beta(*map(self.per_copy, shapes), self.low, self.width)
