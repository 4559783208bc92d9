"""A round of play: what was offered, what was chosen, and what came of it.

Each array has a lane for each run as its last axis. An outcome is all that there is to know of a
round, so a timing may keep it, and put it back into the turn for the learner at any later time.
"""

from typing import NamedTuple

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats, Ints
from ts_gym.engine import Kernel, aligned
from ts_gym.protocol.problem import Problem


class Offer(NamedTuple):
    """What the source shows before the choice."""

    context: Floats
    """(numbers, lanes): what is known of the round."""
    features: Floats
    """(arms, features, lanes)."""
    available: Flags
    """(arms, lanes), on a finite set."""


class Choice(NamedTuple):
    """What the learner writes."""

    arms: Ints
    """(lanes,), on a finite set."""
    decisions: Floats
    """(coordinates, lanes), on any other."""
    chances: Floats
    """(lanes,): the chance that the arm had, from a learner that will need it again."""


class Outcome(NamedTuple):
    """What the learner is told."""

    offer: Offer
    choice: Choice
    rewards: Floats
    """(lanes,)."""
    feedback: Floats
    """(coordinates, lanes): the rewards that it may see, and 0 for the others."""


class Turn(Kernel):
    """The arrays of one round, by their own names or as its three records.

    In `choose` it holds the coming round's offer, and in `learn` the round being reported.
    """

    def __init__(self, problem: Problem, lanes: int) -> None:
        n = problem.decisions.n
        checks.within_limit("copies x coordinates", lanes * problem.cells)
        self.context = np.zeros((problem.n_context, lanes))
        self.features = np.zeros((n, problem.n_features, lanes))
        if problem.features is not None:
            self.features[...] = problem.features[:, :, None]
        changing = problem.features_change or problem.n_context > 0
        self.features_change = np.array([changing], np.int64)
        self.available = aligned(np.ones((problem.decisions.size, lanes), bool))
        self.arms = aligned(np.zeros(lanes, np.int64))
        self.decisions = np.zeros((n, lanes))
        self.scores = np.zeros((n, lanes))  # the action that stands for `decisions`
        self.chances = np.ones(lanes)
        self.rewards = np.zeros(lanes)
        self.feedback = aligned(np.zeros((n, lanes)))

    @property
    def offer(self) -> Offer:
        return Offer(self.context, self.features, self.available)

    @property
    def choice(self) -> Choice:
        return Choice(self.arms, self.decisions, self.chances)

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.offer, self.choice, self.rewards, self.feedback)
