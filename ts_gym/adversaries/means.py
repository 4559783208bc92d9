"""Means that stay, jump, drift or follow a table. Adversaries and bandits share them."""

import math

import numpy as np

from ts_gym.common.arrays import Floats
from ts_gym.engine import Kernel, aligned, compiled, flat
from ts_gym.numerics.lanes import broadcast, copy
from ts_gym.numerics.random import Dice, Normals
from ts_gym.numerics.seeds import KeyChain


def given_or_uniform(means: Floats | None, n: int, keys: KeyChain) -> Floats:
    """(n, lanes) means: the given ones in every lane, or else uniform draws."""
    return keys.uniforms(n) if means is None else np.repeat(means[:, None], len(keys), 1)


class Means(Kernel):
    """Means that never move after round 0."""

    moves = False

    def __init__(self, values: Floats) -> None:
        self.values = values

    @compiled
    def move(self, t: int) -> None:
        """Make `values` the means of round t. It is called for t = 0, 1, ... in turn."""


class Jumping(Means):
    """At evenly spaced rounds the means rotate among the arms, so that the best arm changes."""

    moves = True

    def __init__(self, values: Floats, changes: int, horizon: int, keys: KeyChain) -> None:
        self.values = values
        self.before = np.zeros_like(values)
        self.horizon = horizon
        self.phases = min(changes + 1, horizon)
        self.progress = aligned(np.array([0]))  # t x phases, less whole horizons
        self.dice = Dice(keys.take())

    @compiled
    def move(self, t: int) -> None:
        n, lanes = self.values.shape
        self.progress[0] += self.phases if t else 0
        if self.progress[0] >= self.horizon and n > 1:
            self.progress[0] -= self.horizon
            copy(self.before, self.values)
            for lane in range(lanes):
                shift = 1 + self.dice.below(lane, n - 1)
                for k in range(n):
                    self.values[k, lane] = self.before[k - shift, lane]


class Wandering(Means):
    """Each mean takes a Gaussian step each round, and bounces off 0 and 1."""

    moves = True

    def __init__(self, values: Floats, drift: float | None, horizon: int, keys: KeyChain) -> None:
        self.values = values
        self.drift = 0.5 / math.sqrt(horizon) if drift is None else drift
        self.steps = Normals(keys.take(), len(values))

    @compiled
    def move(self, t: int) -> None:
        if t:
            means, z = flat(self.values), flat(self.steps.draw())
            for i in range(len(means)):
                free = means[i] + self.drift * z[i]
                means[i] = abs(free - 2 * np.floor(free / 2 + 0.5))


class Tabled(Means):
    """Row t of a (rounds, n) table."""

    moves = True
    scratch = ["table"]

    def __init__(self, table: Floats, lanes: int) -> None:
        self.table = table
        self.values = np.zeros((table.shape[1], lanes))

    @compiled
    def move(self, t: int) -> None:
        broadcast(self.values, self.table[t])
