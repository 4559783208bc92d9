"""Drivers that keep a belief about each arm, score every arm, and pull the best."""

from typing import Any, NamedTuple

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats
from ts_gym.engine import Call, aligned, compiled, flat, larger
from ts_gym.numerics.argmax import Argmax
from ts_gym.numerics.chances import of_leading
from ts_gym.numerics.formulas import revise, revise_together, spread_out
from ts_gym.numerics.masks import rule_out
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.agent import Agent, HasChances, atomic
from ts_gym.rules.stopping import Averages

MANY_LANES = 24


class HighestScore(Agent):
    """Pulls the available arm with the highest score, at random among ties."""

    scratch = ["scores"]

    def start_scores(self, keys: KeyChain) -> None:
        self.scores = aligned(np.zeros((self.n_arms, len(keys))))
        self.argmax = Argmax(keys.take())

    @compiled
    def score(self, t: int) -> None:
        """Write every arm's score into self.scores."""
        raise NotImplementedError

    @compiled
    def pull_best(self, t: int) -> None:
        self.score(t)
        self.argmax.pick(self.scores, self.turn.arms)

    choose = pull_best

    @compiled
    def pull_best_available(self, t: int) -> None:
        self.score(t)
        rule_out(self.scores, self.turn.available)
        self.argmax.pick(self.scores, self.turn.arms)

    choose_available = pull_best_available


class PerArm(HighestScore):
    """A belief is a `NamedTuple` of numbers. `beliefs` holds an (arms, lanes) array of each."""

    scratch = ["_pulled"]
    beliefs: Any

    def first_belief(self) -> Any:
        """The belief about an arm that has not been pulled."""
        raise NotImplementedError(f"{type(self).__name__} must write first_belief")

    @compiled
    def updated(self, arm: Any, reward: float) -> Any:
        """The belief about an arm, after one more reward from it."""
        raise NotImplementedError("this agent must write updated")

    def start_beliefs(self, keys: KeyChain) -> None:
        self.beliefs = spread_out(self.first_belief(), self.n_arms, len(keys))
        self._pulled = spread_out(self.first_belief(), len(keys))

    def merits(self, t: int) -> Floats:
        """The beliefs' `mean`, if they have one. An arm whose `pulls` are 0 comes last."""
        fields = self.beliefs._asdict() if isinstance(self.beliefs, tuple) else {}  # type: ignore[attr-defined]
        if "mean" not in fields:
            return super().merits(t)
        return np.where(fields.get("pulls", 1) > 0, fields["mean"], -np.inf)

    def counts_and_means(self) -> tuple[Any, ...]:
        if not (hasattr(self.beliefs, "pulls") and hasattr(self.beliefs, "mean")):
            return super().counts_and_means()
        return Averages(self.beliefs.pulls, self.beliefs.mean)

    @compiled
    def learn(self, t: int) -> None:
        arms, rewards = self.turn.arms, self.turn.rewards
        if len(arms) < MANY_LANES:
            revise(self.beliefs, arms, self.updated, rewards)
        else:
            revise_together(self.beliefs, arms, self._pulled, self.updated, rewards)


class Average(NamedTuple):
    pulls: float
    total: float
    mean: float


class Averaging(PerArm):
    """Its belief about an arm is the `Average` of its rewards."""

    def first_belief(self) -> Average:
        return Average(0.0, 0.0, 0.0)

    @compiled
    def updated(self, arm: Average, reward: float) -> Average:
        pulls = arm.pulls + 1
        total = arm.total + reward
        return Average(pulls, total, total / pulls)


class IndexPolicy(Averaging, HasChances):
    """Pull each arm once, in random order, and then the highest `index`, at random among ties.

    A new policy is a subclass with a compiled `index`, and a `tune` if it has parameters.
    """

    @compiled
    def index(self, t: int, mean: float, pulls: float) -> float:
        """An arm's index after t pulls in all, from its average reward and its own pulls."""
        raise NotImplementedError("an index policy must write index")

    def start(self, keys: KeyChain) -> None:
        self.start_beliefs(keys)
        self.pulls, self.sums, self.means = self.beliefs
        self.start_scores(keys)

    def check_state(self) -> None:
        checks.inside("pulls", self.pulls, 0)

    @compiled
    def score(self, t: int) -> None:
        scores, means, pulls = flat(self.scores), flat(self.means), flat(self.pulls)
        defined = True
        for i in range(len(scores)):
            index = self.index(larger(t, 1), means[i], larger(pulls[i], 1.0))
            scores[i] = index if pulls[i] > 0 else np.inf
            defined &= scores[i] == scores[i]
        if not defined:
            raise ValueError("an arm's index is NaN")

    def next_chances(self, available: Flags) -> Floats:
        Call(self.score)(self.rounds_seen)
        return of_leading(self.scores, available)

    @atomic
    def indices(self) -> Floats:
        """Each arm's index for the next round: infinite until it has been pulled."""
        Call(self.score)(self.rounds_seen)
        return self.per_copy(self.scores)
