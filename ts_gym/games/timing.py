"""When the learner is told each outcome."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.engine import Kernel, Link, aligned, compiled, flat
from ts_gym.numerics.lanes import copy
from ts_gym.protocol.feedback import Feedback, arrived_before
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.turn import Turn


class Timing(Kernel):
    """Reports each outcome at once, while the turn still holds it."""

    @compiled
    def reported(self, t: int) -> int:
        """How many outcomes have been reported before round t."""
        return t

    @compiled
    def report(self, learn: Link, t: int) -> None:
        """Call `learn` on each outcome that is due after round t, with its round's number."""
        learn(t)


class Shelf(Kernel):
    """Copies of one of the turn's arrays. If that never changes, it takes no room and no time."""

    scratch = ["live"]

    def __init__(self, live: NDArray[Any], slots: int, changes: bool) -> None:
        self.live = live
        size = live.size if changes else 0
        self.copies = aligned(np.zeros((slots, size), live.dtype))

    @compiled
    def keep(self, slot: int) -> None:
        copy(self.copies[slot], self.live)

    @compiled
    def fetch(self, slot: int) -> None:
        live, kept = flat(self.live), self.copies[slot]
        for i in range(len(kept)):
            live[i] = kept[i]


class Late(Timing):
    """Keeps each outcome until it is due, and puts it into the turn again to report it."""

    def __init__(self, problem: Problem, turn: Turn) -> None:
        assert problem.horizon
        self.delay = problem.delay
        self.batch = problem.batch
        self.horizon = problem.horizon
        self.slots = slots = problem.most_awaited
        listed = problem.decisions.size > 0
        self.context = Shelf(turn.context, slots, True)
        self.features = Shelf(turn.features, slots, problem.features_change)
        self.available = Shelf(turn.available, slots, problem.masked)
        self.arms = Shelf(turn.arms, slots, listed)
        self.decisions = Shelf(turn.decisions, slots, not listed)
        self.chances = Shelf(turn.chances, slots, listed)
        self.rewards = Shelf(turn.rewards, slots, True)
        self.feedback = Shelf(turn.feedback, slots, problem.feedback is not Feedback.BANDIT)

    @compiled
    def reported(self, t: int) -> int:
        return arrived_before(t, self.delay, self.batch, self.horizon)

    @compiled
    def report(self, learn: Link, t: int) -> None:
        self._keep(t % self.slots)
        first, stop = self.reported(t), self.reported(t + 1)
        for due in range(first, stop):
            self._fetch(due % self.slots)
            learn(due)
        if first < stop <= t:  # agents and adversaries count on finding the latest round there
            self._fetch(t % self.slots)

    @compiled
    def _keep(self, slot: int) -> None:
        self.context.keep(slot)
        self.features.keep(slot)
        self.available.keep(slot)
        self.arms.keep(slot)
        self.decisions.keep(slot)
        self.chances.keep(slot)
        self.rewards.keep(slot)
        self.feedback.keep(slot)

    @compiled
    def _fetch(self, slot: int) -> None:
        self.context.fetch(slot)
        self.features.fetch(slot)
        self.available.fetch(slot)
        self.arms.fetch(slot)
        self.decisions.fetch(slot)
        self.chances.fetch(slot)
        self.rewards.fetch(slot)
        self.feedback.fetch(slot)


def timing_of(problem: Problem, turn: Turn) -> Timing:
    return Late(problem, turn) if problem.is_late else Timing()
