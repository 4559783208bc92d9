"""What a learner has seen, as bounded float32 observations for reinforcement learning.

Observers read only the outcomes that are reported, so they cannot show what the feedback
setting hides. docs/environments.md lists each layout.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.common.arrays import Floats, Ints
from ts_gym.decisions import Experts
from ts_gym.engine import Kernel, compiled, each, flat, larger, smaller
from ts_gym.numerics.lanes import copy, largest
from ts_gym.numerics.ridge import Ridge
from ts_gym.protocol.feedback import Feedback
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.turn import Turn

LIMIT = 3.0


@compiled
def _clipped(value: float) -> float:
    return smaller(larger(value, -LIMIT), LIMIT)


@compiled
def _estimate_and_doubt(total: float, count: float) -> tuple[float, float]:
    share = 1 / (count + 2)  # as under a uniform prior
    return total * share, math.sqrt(2 * share)


@compiled
def _gap(estimate: float, best: float) -> float:
    return 2 * (estimate - best)


class Observer(Kernel):
    """Writes the offer, then `blocks` numbers for each coordinate, then the time left."""

    blocks: int
    summary: str
    """What those numbers mean, to a network that was trained on them."""
    scratch = ["turn"]

    def __init__(self, problem: Problem, turn: Turn, dtype: Any) -> None:
        n, lanes = turn.scores.shape
        self.turn = turn
        self.horizon = problem.horizon or 1
        self.played = turn.decisions
        self.spell_out = problem.decisions.rows(turn.arms, turn.decisions)
        self.sees_rewards = problem.feedback is not Feedback.BANDIT
        self.sees_all = problem.feedback is Feedback.FULL
        ends = problem.reward_range if self.sees_rewards else problem.payoff_range
        reach = max(1.0, 2 * (problem.noise or 0))
        low, high = ends or (-reach, reach)
        self.centre = low / 2 + high / 2
        self.scale = 1 / (high / 2 - low / 2 or 1.0)
        self.masked = problem.masked
        self.values = np.zeros((self.blocks, n, lanes))
        self.observations = np.zeros((lanes, self.size(problem)), dtype)

    @classmethod
    def size(cls, problem: Problem) -> int:
        return problem.mask_in_observation.stop + problem.decisions.n * cls.blocks + 1

    @compiled
    def see(self) -> None:
        """Take in the outcome that the turn holds."""

    @compiled
    def describe(self) -> None:
        """Fill `values`."""

    @compiled
    def write_values(self, place: int) -> None:
        self.describe()
        each(self.values, _clipped, self.values)
        self._write(flat(self.values), place)

    @compiled
    def show(self, t: int) -> None:
        place = self._write(flat(self.turn.context), 0)
        place = self._write(flat(self.turn.features), place)
        if self.masked:
            place = self._write(flat(self.turn.available), place)
        self.write_values(place)
        time_left = 1 - t / self.horizon
        for lane in range(len(self.observations)):
            self.observations[lane, -1] = time_left

    @compiled
    def _write(self, cells: NDArray[Any], place: int) -> int:
        """Put numbers that have lanes last into each lane's row, and say where the next go."""
        lanes = len(self.observations)
        count = len(cells) // lanes
        for lane in range(lanes):
            row = self.observations[lane, place:]
            for i in range(count):
                row[i] = cells[np.uint64(i * lanes + lane)]
        return place + count

    @compiled
    def scaled(self, reward: float) -> float:
        """A reward, with its range moved to [-1, 1]."""
        return (reward - self.centre) * self.scale


class LastRound(Observer):
    """The last decision, and the rewards that it showed."""

    blocks = 2
    summary = "LastRound"

    @compiled
    def see(self) -> None:
        self.spell_out()
        for k in range(self.played.shape[0]):
            for lane in range(self.played.shape[1]):
                seen = self.turn.feedback[k, lane] if self.sees_rewards else self.turn.rewards[lane]
                shown = self.sees_all or self.played[k, lane] != 0
                self.values[0, k, lane] = self.played[k, lane]
                self.values[1, k, lane] = self.scaled(seen) if shown else 0.0


class Totals(Observer):
    """Under full feedback: each average, and how far it trails the best, in units of sqrt(t)."""

    blocks = 2
    summary = "Totals"

    def __init__(self, problem: Problem, turn: Turn, dtype: Any) -> None:
        super().__init__(problem, turn, dtype)
        self.sums = np.zeros_like(turn.scores)
        self.tops = np.zeros_like(turn.rewards)
        self.seen = np.zeros(1, np.int64)

    @compiled
    def see(self) -> None:
        sums, feedback = flat(self.sums), flat(self.turn.feedback)
        for i in range(len(sums)):
            sums[i] += self.scaled(feedback[i])
        self.seen[0] += 1

    @compiled
    def describe(self) -> None:
        largest(self.tops, self.sums)
        t = self.seen[0]
        per_round, per_root = 1 / (t + 2), 0.5 / math.sqrt(t + 1)
        for k in range(self.sums.shape[0]):
            for lane in range(self.sums.shape[1]):
                self.values[0, k, lane] = self.sums[k, lane] * per_round
                self.values[1, k, lane] = (self.sums[k, lane] - self.tops[lane]) * per_root

    @compiled
    def show_each(self, rounds: Ints, totals: Floats, out: NDArray[Any]) -> None:
        """With one lane: a row of `out` for each column of totals, after its number of rounds."""
        for column in range(len(rounds)):
            t = self.seen[0] = rounds[column]
            for k in range(len(totals)):
                self.sums[k, 0] = (totals[k, column] - t * self.centre) * self.scale
            self.show(t)
            copy(out[column], self.observations)


class Estimates(Observer):
    """Under partial feedback: each estimate, its gap to the best, and its uncertainty."""

    blocks = 3
    summary = "Estimates"

    def __init__(self, problem: Problem, turn: Turn, dtype: Any) -> None:
        super().__init__(problem, turn, dtype)
        self.sums = np.zeros_like(turn.scores)
        self.counts = np.zeros_like(turn.scores)
        self.tops = np.zeros_like(turn.rewards)
        self.memory = 1.0

    @compiled
    def see(self) -> None:
        self.spell_out()
        for k in range(self.sums.shape[0]):
            for lane in range(self.sums.shape[1]):
                seen = self.turn.feedback[k, lane] if self.sees_rewards else self.turn.rewards[lane]
                use = self.played[k, lane]
                use = (1.0 if use != 0 else 0.0) if self.sees_rewards else use
                self.sums[k, lane] = self.memory * self.sums[k, lane] + use * self.scaled(seen)
                self.counts[k, lane] = self.memory * self.counts[k, lane] + abs(use)

    @compiled
    def describe(self) -> None:
        sums, counts = flat(self.sums), flat(self.counts)
        estimates, doubts = flat(self.values[0]), flat(self.values[2])
        for i in range(len(sums)):
            estimates[i], doubts[i] = _estimate_and_doubt(sums[i], counts[i])
        self.find_gaps()

    @compiled
    def find_gaps(self) -> None:
        largest(self.tops, self.values[0])
        each(self.values[1], _gap, self.values[0], self.tops)


class FadingEstimates(Estimates):
    """Where means move: old rounds fade, as they do for `DiscountedTS`."""

    def __init__(self, problem: Problem, turn: Turn, dtype: Any) -> None:
        super().__init__(problem, turn, dtype)
        self.memory = 1 - 0.25 / math.sqrt(self.horizon)


class ArmEstimates(Observer):
    """`Estimates` for a bandit. A round changes one arm's, so the rest are not written again."""

    blocks = Estimates.blocks
    summary = Estimates.summary

    def __init__(self, problem: Problem, turn: Turn, dtype: Any) -> None:
        super().__init__(problem, turn, dtype)
        n, lanes = turn.scores.shape
        self.sums, self.counts, self.estimates = np.zeros((3, lanes, n))
        self.first = problem.mask_in_observation.stop
        _, first_doubt = _estimate_and_doubt(0.0, 0.0)
        self.observations[:, self.first + 2 * n : -1] = first_doubt

    @compiled
    def see(self) -> None:
        lanes, n = self.estimates.shape
        for lane in range(lanes):
            arm = self.turn.arms[lane]
            self.sums[lane, arm] += self.scaled(self.turn.rewards[lane])
            self.counts[lane, arm] += 1
            estimate, doubt = _estimate_and_doubt(self.sums[lane, arm], self.counts[lane, arm])
            self.estimates[lane, arm] = estimate
            self.observations[lane, self.first + arm] = _clipped(estimate)
            self.observations[lane, self.first + 2 * n + arm] = doubt

    @compiled
    def write_values(self, place: int) -> None:
        lanes, n = self.estimates.shape
        for lane in range(lanes):
            estimates, gaps = self.estimates[lane], self.observations[lane, place + n :]
            best = -np.inf
            for arm in range(n):
                best = larger(estimates[arm], best)
            for arm in range(n):
                gaps[arm] = _clipped(_gap(estimates[arm], best))


class Predictions(Estimates):
    """For linear bandits: the same three numbers, from ridge regression."""

    summary = "Predictions"

    def __init__(self, problem: Problem, turn: Turn, dtype: Any) -> None:
        super().__init__(problem, turn, dtype)
        self.ridge = Ridge(problem.n_features, len(turn.arms), 1.0)
        self.targets = np.zeros_like(turn.rewards)

    @compiled
    def see(self) -> None:
        for lane in range(len(self.targets)):
            self.targets[lane] = self.turn.rewards[lane] - self.centre
        self.ridge.observe(self.turn.features, self.turn.arms, self.targets)

    @compiled
    def describe(self) -> None:
        for k in range(self.sums.shape[0]):
            self.ridge.look_at(self.turn.features[k])
            self.ridge.predict()
            self.ridge.measure()
            for lane in range(self.sums.shape[1]):
                self.values[0, k, lane] = self.ridge.mean[lane] * self.scale
                self.values[2, k, lane] = math.sqrt(self.ridge.variance[lane])
        self.find_gaps()


def observer_for(problem: Problem, observation: str, forgets: bool) -> type[Observer]:
    if observation == "feedback":
        return LastRound
    if problem.n_features:
        return Predictions
    if problem.feedback is Feedback.FULL:
        return Totals
    if forgets:
        return FadingEstimates
    has_arms = problem.feedback is Feedback.BANDIT and isinstance(problem.decisions, Experts)
    return ArmEstimates if has_arms else Estimates
