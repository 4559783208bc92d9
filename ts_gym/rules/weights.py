"""The driver for rules that see every reward, and follow each decision by its weight."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats, Ints
from ts_gym.decisions import FiniteSet
from ts_gym.engine import Call, compiled, each
from ts_gym.numerics.formulas import spread_out
from ts_gym.numerics.lanes import all_within, dot, fill, largest, sample, total
from ts_gym.numerics.masks import Lottery, largest_available
from ts_gym.numerics.random import Dice
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.feedback import Feedback
from ts_gym.rules.agent import HasChances
from ts_gym.rules.levelling import level_with_average, take_the_mean

FINITE = float(np.finfo(float).max)


class Field(NamedTuple):
    """How all the decisions did in a round."""

    best: Any
    """The highest reward."""
    expected: Any
    """The mean reward under the learner's own chances."""


class Weights(HasChances):
    """Write `updated` and `weight`. The chances are the weights over their sum, or even if it is 0.

    A belief is a number that starts at 0, unless `first_belief` gives a `NamedTuple`. Its first
    field, or the number, is the decision's total, and `totals` holds those.
    """

    needs = Feedback.FULL
    scratch = ["gains", "field", "leaders", "sums", "rates", "_marks"]

    def first_belief(self) -> Any:
        """The belief about an expert before any round: a number, or a `NamedTuple` of numbers."""
        return 0.0

    @compiled
    def updated(self, belief: Any, reward: float, field: Field) -> Any:
        """The belief about a decision, after a round in which it earned this reward."""
        raise NotImplementedError("a weights rule must write updated")

    @compiled
    def weight(self, belief: Any, leader: float, rate: float) -> float:
        """A decision's weight, where `leader` is the highest total, so that none need overflow."""
        raise NotImplementedError("a weights rule must write weight")

    @compiled
    def rate(self, t: int) -> float:
        """The learning rate after t rounds."""
        return 1.0

    def start(self, keys: KeyChain) -> None:
        decisions = self.problem.decisions
        lanes = len(keys)
        assert isinstance(decisions, FiniteSet)
        self.gains, self._evaluate = decisions.payoffs(self.turn.feedback)
        beliefs = spread_out(self.first_belief(), self.n_arms, lanes)
        self.totals = beliefs[0] if isinstance(beliefs, tuple) else beliefs
        self.beliefs = beliefs
        self.weights = np.full((self.n_arms, lanes), 1 / self.n_arms)
        self.lottery = Lottery(self.n_arms, lanes)
        self.field = Field(np.zeros(lanes), np.zeros(lanes))
        self.leaders, self.sums, self.rates, self._marks = (np.zeros(lanes) for _ in range(4))
        self.dice = Dice(keys.take())
        self._checked = not self.built_in

    def check_state(self) -> None:
        checks.inside("weights", self.weights, 0, 1 + 1e-9)

    def merits(self, t: int) -> Floats:
        return self.totals

    def settle_arms(self, places: Ints, t: int) -> None:
        if isinstance(self.beliefs, tuple):
            for values in self.beliefs:
                take_the_mean(values, places)
        level_with_average(self.totals, places, partial(Call(self.weigh), t), self.weights)

    @compiled
    def choose(self, t: int) -> None:
        self.dice.fill(self._marks)
        sample(self.turn.arms, self.weights, self._marks)

    @compiled
    def choose_available(self, t: int) -> None:
        self.weigh_available(self.turn.available, t)
        self.dice.fill(self._marks)
        self.lottery.draw(self.turn.arms, self._marks)

    @compiled
    def learn(self, t: int) -> None:
        self.update_beliefs()
        self.weigh(t + 1)

    @compiled
    def update_beliefs(self) -> None:
        self._evaluate()
        largest(self.field.best, self.gains)
        dot(self.field.expected, self.weights, self.gains)
        each(self.beliefs, self.updated, self.beliefs, self.gains, self.field)

    @compiled
    def set_rates(self, t: int) -> None:
        fill(self.rates, self.rate(t))

    @compiled
    def weigh(self, t: int) -> None:
        """Set `weights` to the chances after t rounds, and leave `leaders` and `sums` behind."""
        self.set_rates(t)
        largest(self.leaders, self.totals)
        each(self.weights, self.weight, self.beliefs, self.leaders, self.rates)
        if self._checked and not all_within(self.weights, 0.0, FINITE / self.n_arms):
            raise ValueError("a weight is negative, NaN or too large to add up")
        total(self.sums, self.weights)
        each(self.weights, self._share, self.weights, self.sums)

    @compiled
    def _share(self, weight: float, weights: float) -> float:
        return weight / weights if weights > 0 else 1 / self.n_arms

    @compiled
    def weigh_available(self, available: Flags, t: int) -> None:
        """Afresh, since beside an absent leader the others' weights may have underflowed."""
        self.set_rates(t)
        weights = self.lottery.chances
        largest_available(self.leaders, self.totals, available)
        each(weights, self.weight, self.beliefs, self.leaders, self.rates)
        self.lottery.gather(weights, available)
        self.lottery.share_out(weights, available, 0.0)

    def next_chances(self, available: Flags) -> Floats:
        if available.all():
            return self.weights
        Call(self.weigh_available, available)(self.rounds_seen)
        return self.lottery.chances
