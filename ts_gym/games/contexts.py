"""Means that come with a context: the rows of a table, or points on a wheel."""

import math

import numpy as np

from ts_gym.adversaries.means import Means
from ts_gym.common.arrays import Floats, Ints
from ts_gym.engine import compiled
from ts_gym.numerics.random import Dice, Uniforms
from ts_gym.numerics.seeds import KeyChain


class Rows(Means):
    """Each lane plays every row once: in order, or shuffled as it goes, by Fisher and Yates."""

    moves = True
    scratch = ["contexts", "context", "answers"]

    def __init__(
        self,
        contexts: Floats,
        answers: Floats | Ints,
        n_arms: int,
        context: Floats,
        shuffle: bool,
        keys: KeyChain,
    ) -> None:
        self.contexts = contexts
        self.answers = answers
        self.context = context
        self.values = np.zeros((n_arms, len(keys)))
        self.dice = Dice(keys.take())
        self.shuffle = shuffle
        rows = np.arange(len(contexts) if shuffle else 0, dtype=np.int32)
        self.order = np.tile(rows, (len(keys), 1))

    @compiled
    def set_values(self, row: int, lane: int) -> None:
        raise NotImplementedError

    @compiled
    def move(self, t: int) -> None:
        for lane in range(self.values.shape[1]):
            row = t
            if self.shuffle:
                place = t + self.dice.below(lane, len(self.contexts) - t)
                row = self.order[lane, place]
                self.order[lane, place] = self.order[lane, t]
            for i in range(self.contexts.shape[1]):
                self.context[i, lane] = self.contexts[row, i]
            self.set_values(row, lane)


class LabelledRows(Rows):
    """`answers` holds each row's right arm."""

    @compiled
    def set_values(self, row: int, lane: int) -> None:
        for k in range(len(self.values)):
            self.values[k, lane] = k == self.answers[row]


class RewardedRows(Rows):
    """`answers` holds each row's reward for each arm."""

    @compiled
    def set_values(self, row: int, lane: int) -> None:
        for k in range(len(self.values)):
            self.values[k, lane] = self.answers[row, k]


SAFE = 1.2
PLAIN = 1.0
JACKPOT = 50.0
WHEEL_NOISE = 0.01


class Wheel(Means):
    """Riquelme, Tucker and Snoek (2018). A context is uniform in the unit disc.

    Arm 0 pays a little more than the other four. Outside the radius delta, the arm of the context's
    quadrant pays far more: arm 1 for (+, +), 2 for (+, -), 3 for (-, +) and 4 for (-, -).
    """

    moves = True
    scratch = ["context"]

    def __init__(self, delta: float, context: Floats, keys: KeyChain) -> None:
        self.delta = delta
        self.context = context
        self.values = np.zeros((5, len(keys)))
        self.spins = Uniforms(keys.take(), 2)

    @compiled
    def move(self, t: int) -> None:
        u = self.spins.at(t)
        for lane in range(self.values.shape[1]):
            radius, angle = math.sqrt(u[0, lane]), 2 * math.pi * u[1, lane]
            x = np.float64(np.float32(radius * math.cos(angle)))  # as the observation shows it
            y = np.float64(np.float32(radius * math.sin(angle)))
            self.context[0, lane], self.context[1, lane] = x, y
            self.values[0, lane] = SAFE
            for k in range(1, 5):
                self.values[k, lane] = PLAIN
            if x * x + y * y > self.delta * self.delta:
                self.values[1 + 2 * (x < 0) + (y < 0), lane] = JACKPOT
