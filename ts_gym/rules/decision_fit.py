"""What a linear rule believes where each decision's own vector is its features."""

import numpy as np

from ts_gym.common.arrays import Floats
from ts_gym.decisions import DecisionSet, Finite
from ts_gym.engine import compiled, each
from ts_gym.numerics.formulas import sum_each
from ts_gym.numerics.lanes import any_lane, total
from ts_gym.numerics.ridge import DiagonalRidge, Ridge
from ts_gym.protocol.turn import Turn
from ts_gym.rules.fits import Fit
from ts_gym.rules.leader import Leader
from ts_gym.rules.likelihoods import Squares


class DecisionFit(Fit):
    """One ridge regression. A draw goes to the `leader`, whose oracle maximises it.

    Args:
        levelled: Whether the prior is centred on a level common to all coordinates, which the
            first reward sets, and not on 0.
    """

    scratch = ["sums", "norms", "targets", "_set"]

    def __init__(
        self,
        turn: Turn,
        decisions: DecisionSet,
        ridge: Ridge | DiagonalRidge,
        squares: Squares,
        leader: Leader,
        levelled: bool,
    ) -> None:
        super().__init__(turn)
        lanes = len(turn.rewards)
        self.ridge, self.squares, self.leader = ridge, squares, leader
        self.n_normals = decisions.n
        self.spell_out = decisions.rows(turn.arms, turn.decisions)
        self.levels = np.zeros(lanes)
        self.awaits_level = np.full(lanes, levelled, np.int64)
        self.sums, self.norms, self.targets = (np.zeros(lanes) for _ in range(3))
        self._set = decisions

    @compiled
    def draw(self, scores: Floats, v: Floats, z: Floats) -> None:
        theta = self.leader.scores
        self.ridge.draw(theta, v, z)
        each(theta, _plus, theta, self.levels)

    @compiled
    def observe(self) -> None:
        ridge = self.ridge
        self.spell_out()
        total(self.sums, self.turn.decisions)
        if any_lane(self.awaits_level):
            self._set_levels()
        each(self.targets, _beyond_level, self.turn.rewards, self.sums, self.levels)
        ridge.look_at(self.turn.decisions)
        ridge.predict()
        ridge.measure()
        for lane in range(len(self.targets)):
            self.squares.term(self.targets[lane], ridge.mean[lane], ridge.variance[lane], lane)
        ridge.absorb(self.targets)

    @compiled
    def _set_levels(self) -> None:
        """The reward for each unit of the decision, drawn towards 0 as far as its signs cancel."""
        sum_each(self.norms, len(self.turn.decisions), _size, self.turn.decisions)
        for lane in range(len(self.norms)):
            norm = self.norms[lane]
            if self.awaits_level[lane] and norm > 0:
                self.levels[lane] = self.turn.rewards[lane] / norm * (self.sums[lane] / norm)
                self.awaits_level[lane] = 0

    def estimate(self) -> Floats:
        return self.ridge.theta + self.levels

    def loadings(self) -> Floats | None:
        if not isinstance(self.ridge, Ridge) or not isinstance(self._set, Finite):
            return None
        return np.asarray(np.einsum("ki,ijl->kjl", self._set.matrix, self.ridge.root))


@compiled
def _plus(weight: float, level: float) -> float:
    return weight + level


@compiled
def _beyond_level(reward: float, size: float, level: float) -> float:
    return reward - size * level


@compiled
def _size(coordinate: float) -> float:
    return abs(coordinate)
