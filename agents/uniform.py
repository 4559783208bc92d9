"""The learner that learns nothing."""

from typing import Any

import numpy as np

from ts_gym.common.arrays import Flags, Floats
from ts_gym.engine import compiled, each, smaller
from ts_gym.numerics.masks import explore_available
from ts_gym.numerics.random import Dice, Normals
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.agent import HasChances
from ts_gym.rules.followers import Follower
from ts_gym.rules.leader import Leader
from ts_gym.rules.rule import Law


class Uniform(Follower, HasChances):
    """Play a listed decision uniformly at random, or else the argmax of Gaussian scores.

    The latter is uniform on symmetric sets, but not among paths or trees in general. On a graph
    with a cycle each score is made negative, since those above 0 would tie.
    """

    scratch = ["u"]

    @compiled
    def arm_for(self, u: float) -> int:
        return smaller(int(u * self.choices), self.choices - 1)

    @compiled
    def score_for(self, z: float) -> float:
        return -abs(z) if self.clips else z

    @compiled
    def choose(self, t: int) -> None:
        if self.choices:
            self.dice.fill(self.u[0])
            each(self.turn.arms, self.arm_for, self.u[0])
        else:
            each(self.leader.scores, self.score_for, self.noise.draw())
            self.leader.follow()

    @compiled
    def choose_available(self, t: int) -> None:
        self.dice.fill(self.u[0])
        explore_available(self.turn.arms, self.turn.available, 1.0, self.u)

    def start(self, keys: KeyChain) -> None:
        decisions = self.problem.decisions
        self.choices = decisions.size
        self.clips = decisions.clips_scores
        self.u = np.zeros((1, len(keys)))
        self.dice = Dice(keys.take())
        self.noise = Normals(keys.take(), 1 if self.choices else decisions.n)
        self.leader = Leader(decisions, self.turn, keys)

    def law(self, t: Any, totals: Floats) -> Floats:
        n = self.listed().size
        return np.full((n, totals.shape[1]), 1 / n)

    def merits(self, t: int) -> Floats:
        return np.zeros(self.turn.available.shape)

    def exact_law(self) -> Law | None:
        return self.law

    def next_chances(self, available: Flags) -> Floats:
        self.listed()
        return available / available.sum(0)
