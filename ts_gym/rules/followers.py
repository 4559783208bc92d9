"""Drivers that score each coordinate, and play the decision set's argmax M of the scores."""

from typing import Any, ClassVar

import numpy as np

from ts_gym.common.arrays import Flags, Floats, Ints
from ts_gym.decisions import DecisionSet, Experts, Finite, FiniteSet
from ts_gym.engine import aligned, compiled, each
from ts_gym.numerics import chances
from ts_gym.numerics.lanes import add, any_lane, copy, fill
from ts_gym.numerics.random import Stream
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.feedback import Feedback
from ts_gym.rules.agent import Agent, HasChances
from ts_gym.rules.leader import Leader
from ts_gym.rules.levelling import take_the_mean
from ts_gym.rules.rule import Law


class Follower(Agent):
    """Plays any decision set. Its `start` makes a `leader`, and its `score` fills that."""

    plays = DecisionSet
    leader: Leader

    @compiled
    def score(self, t: int) -> None:
        """Write every coordinate's score into self.leader.scores."""
        raise NotImplementedError

    @compiled
    def choose(self, t: int) -> None:
        self.score(t)
        self.leader.follow()

    @compiled
    def choose_available(self, t: int) -> None:
        self.score(t)
        self.leader.follow_available()

    def valued(self, coordinates: Floats) -> Floats:
        """What each listed decision makes of these values of the coordinates."""
        return self.listed().values_of(coordinates)

    def listed(self) -> FiniteSet:
        if not isinstance(self.problem.decisions, FiniteSet):
            raise ValueError(f"probabilities need a finite list, not {self.problem.decisions}")
        return self.problem.decisions


class TotalsFollower(Follower, HasChances):
    """Keeps the totals S of full feedback."""

    needs = Feedback.FULL

    def start(self, keys: KeyChain) -> None:
        self.totals = aligned(np.zeros_like(self.turn.feedback))
        self.leader = self.make_leader(keys)

    def make_leader(self, keys: KeyChain) -> Leader:
        return Leader(self.problem.decisions, self.turn, keys)

    @compiled
    def add_rewards(self, t: int) -> None:
        add(self.totals, self.turn.feedback, 1.0)

    learn = add_rewards

    def law(self, t: Any, totals: Floats, available: Any = True) -> Floats:
        """The chance of each action after t rounds, for each column of `totals`."""
        raise NotImplementedError

    def law_without_noise(self, totals: Floats, available: Any) -> Floats:
        return chances.of_leading(self.valued(totals), available)

    def merits(self, t: int) -> Floats:
        return self.valued(self.totals)

    def settle_arms(self, places: Ints, t: int) -> None:
        take_the_mean(self.totals, places)

    def exact_law(self) -> Law | None:
        return self.law

    def next_chances(self, available: Flags) -> Floats:
        return self.law(self.rounds_seen, self.totals, available)


@compiled
def _perturbed(total: float, scale: float, noise: float) -> float:
    return total + scale * noise


class PerturbedLeader(TotalsFollower):
    """Plays M(S + scale z), for fresh noise z. A subclass names the noise and writes `scale`.

    Its `probabilities()` are exact for experts, and good to about 0.001 for a list of decisions.
    """

    stream: ClassVar[type[Stream]]
    noise_law: ClassVar[chances.Noise]

    @compiled
    def scale(self, t: int) -> Any:
        """The size of the noise after t rounds: a number, or an array with one for each lane."""
        raise NotImplementedError("a perturbed leader must write scale")

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.noise = self.stream(keys.take(), len(self.totals))

    @compiled
    def perturb(self, t: int) -> None:
        each(self.leader.scores, _perturbed, self.totals, self.scale(t), self.noise.draw())

    score = perturb

    def law(self, t: Any, totals: Floats, available: Any = True) -> Floats:
        return self.law_at(totals, np.vectorize(self.scale, [float])(t), available)

    def law_at(self, totals: Floats, scale: Floats, available: Any) -> Floats:
        decisions = self.listed()
        if isinstance(decisions, Experts):
            totals = np.where(available, totals, -np.inf)
            return chances.of_experts(self.noise_law, (totals - totals.max(0)) / scale)
        assert isinstance(decisions, Finite)
        return chances.of_rows(self.noise_law, decisions.matrix, totals / scale, available)


class LazyLeader(PerturbedLeader):
    """Plays M(point), and asks the oracle only where the point has moved.

    A subclass sets the first `point`. Its `learn` writes `next_point`, and calls `move`.
    """

    scratch = ["next_point"]
    first_draws = ("point", "offset")
    point: Floats

    def make_leader(self, keys: KeyChain) -> Leader:
        return Leader(self.problem.decisions, self.turn, keys, steady=True)

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.next_point = np.zeros_like(self.totals)

    @compiled
    def move(self) -> None:
        for i in range(self.point.shape[0]):
            for lane in range(self.point.shape[1]):
                self.leader.wanted[lane] |= self.next_point[i, lane] != self.point[i, lane]
        copy(self.point, self.next_point)

    @compiled
    def choose(self, t: int) -> None:
        if any_lane(self.leader.wanted):
            copy(self.leader.scores, self.point)
            self.leader.follow()
            fill(self.leader.wanted, 0)

    @compiled
    def choose_available(self, t: int) -> None:
        copy(self.leader.scores, self.point)
        self.leader.follow_available()
        fill(self.leader.wanted, 1)  # the next round may offer other arms
