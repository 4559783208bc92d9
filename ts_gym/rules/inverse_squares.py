"""A driver for chances that fall with the square of an arm's distance below a level."""

import math
from functools import partial

import numpy as np

from ts_gym.common.arrays import Ints
from ts_gym.engine import Call, compiled, larger
from ts_gym.numerics.lanes import fill, largest
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.bandit_weights import BanditWeights
from ts_gym.rules.levelling import level_with_average

TOLERANCE = 1e-9  # on the sum of the weights, which are then divided by it


class InverseSquares(BanditWeights):
    """Arm i has chance (root / (level - gains[i]))^2, at the level where these add up to 1.

    A subclass writes `root`. Its `learn` changes `gains`, and calls `reweigh`.
    """

    scratch = ["tops", "cubes"]

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.gains = np.zeros_like(self.weights)
        self.level = np.full(len(keys), math.sqrt(self.n_arms))  # where the next search starts
        self.tops = np.zeros(len(keys))
        self.cubes = np.zeros(len(keys))

    def settle_arms(self, places: Ints, t: int) -> None:
        level_with_average(self.gains, places, partial(Call(self.reweigh), t), self.weights)

    @compiled
    def root(self, t: int) -> float:
        raise NotImplementedError

    @compiled
    def reweigh(self, t: int) -> None:
        """Set the weights for after t rounds."""
        root = self.root(t)
        largest(self.tops, self.gains)
        for _ in range(100):
            self._weigh(root)
            if not self._improve_level(root):
                break

    @compiled
    def _weigh(self, root: float) -> None:
        for lane in range(len(self.level)):  # no chance may exceed 1
            self.level[lane] = larger(self.level[lane], self.tops[lane] + root)
        fill(self.total, 0.0)
        fill(self.cubes, 0.0)
        for k in range(self.gains.shape[0]):
            for lane in range(self.gains.shape[1]):
                share = root / (self.level[lane] - self.gains[k, lane])
                self.weights[k, lane] = share * share
                self.total[lane] += share * share
                self.cubes[lane] += share * share * share

    @compiled
    def _improve_level(self, root: float) -> bool:
        """A Newton step on total^(-1/2) = 1, which is nearly linear. Says if any lane needed it."""
        needed = False
        for lane in range(len(self.level)):
            total = self.total[lane]
            off = abs(total - 1) > TOLERANCE
            step = root * total * (math.sqrt(total) - 1) / self.cubes[lane]
            self.level[lane] += step * off
            needed |= off
        return needed
