"""How the size sigma of a perturbed leader's noise changes over the rounds."""

import math
from typing import Any

import numpy as np

from ts_gym.common.arrays import Floats
from ts_gym.engine import Kernel, compiled, larger, smaller, viewer
from ts_gym.numerics.lanes import fill
from ts_gym.protocol.problem import Problem
from ts_gym.rules.leader import Leader


class Schedule(Kernel):
    @compiled
    def after(self, t: int) -> Any:
        """Sigma after t rounds: a number, or an array with one for each lane."""
        raise NotImplementedError

    @compiled
    def observe(self, rewards: Floats) -> None:
        """Take in a round's rewards."""

    @compiled
    def part_ties(self) -> None:
        """Separate the leader's scores, if sigma can be 0."""


class Spreads(Schedule):
    """sigma^2 sums what the anytime rule would add for each past round, given its own spread.

    Where adding a number to every reward would change the best decision, the spread is taken
    about zero: twice the largest size.
    """

    scratch = ["lows", "highs"]

    def __init__(self, problem: Problem, leader: Leader) -> None:
        clips = problem.decisions.clips_scores
        self.shiftable = problem.decisions.geometry.constant_sum and not clips
        unit = problem.with_range(-0.5, 0.0 if clips else 0.5)
        self.unit_sigma = math.sqrt(2 * unit.constants().u)
        self.untie = leader.untier()
        self.values, self.lows, self.highs = (np.zeros(len(leader.wanted)) for _ in range(3))

    @viewer
    def after(self, t: int) -> Floats:
        return self.values

    @compiled
    def part_ties(self) -> None:
        self.untie()  # sigma is 0 until some round's rewards differ

    @compiled
    def observe(self, rewards: Floats) -> None:
        fill(self.lows, np.inf)
        fill(self.highs, -np.inf)
        for i in range(rewards.shape[0]):
            for lane in range(rewards.shape[1]):
                self.lows[lane] = smaller(self.lows[lane], rewards[i, lane])
                self.highs[lane] = larger(self.highs[lane], rewards[i, lane])
        for lane in range(rewards.shape[1]):
            low, high = self.lows[lane], self.highs[lane]
            spread = high - low if self.shiftable else 2 * larger(high, -low)
            self.values[lane] = math.hypot(self.values[lane], self.unit_sigma * spread)
