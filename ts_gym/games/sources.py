"""Where a round comes from: its offer, and the value of each arm or coordinate."""

import copy
import math
import sys
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ts_gym.adversaries import Adversary, Stage
from ts_gym.adversaries.means import Means
from ts_gym.common.arrays import Floats
from ts_gym.engine import Call, Kernel, compiled, each, refuse_taken
from ts_gym.numerics import lanes
from ts_gym.numerics.maths import sigmoid
from ts_gym.numerics.random import Normals
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.turn import Offer


class Source(Kernel):
    values: Floats
    """(coordinates, lanes): the round's rewards or, where a law adds noise, their means."""

    @compiled
    def prepare(self, t: int) -> bool:
        """Before round t's choice: write its offer. Says whether `values` have changed."""
        return False

    @compiled
    def draw(self, t: int) -> None:
        """After round t's choice, which it must not read: set the `values` that are left."""

    def info(self) -> dict[str, NDArray[Any]]:
        return {}


class FromAdversary(Source):
    def __init__(self, adversary: Adversary, stage: Stage, keys: KeyChain) -> None:
        self._adversary = adversary.begin(stage, keys)
        self.play = self._adversary.link()
        self.values = stage.rewards

    @property
    def scored(self) -> Floats:
        """The values, with a single lane if all lanes have the same."""
        return self.values if self._adversary.common is None else self._adversary.common

    @compiled
    def draw(self, t: int) -> None:
        self.play(t)


class FromMeans(Source):
    def __init__(self, means: Means, problem: Problem) -> None:
        if len(means.values) != problem.decisions.n:
            raise ValueError(f"there are {len(means.values)} means for {problem.decisions.n} arms")
        self.values = means.values
        self.move = Call(means.move)
        self.moving_rounds = (problem.horizon or 1) if means.moves else 1

    @compiled
    def prepare(self, t: int) -> bool:
        if t < self.moving_rounds:
            self.move(t)
            return True
        return False


class ArmMeans(Means):
    """A bandit's means of your own. Write `mean`, and pass an instance as `means=`.

    `n_arms` and `horizon` are set before `start`.
    """

    moves = True

    def __init__(self) -> None:
        pass

    def start(self, keys: KeyChain) -> None:
        """Make any arrays for an episode, with `len(keys)` lanes as their last axis."""

    @compiled
    def mean(self, t: int, arm: int, lane: int) -> float:
        """An arm's mean in round t, counted from 0. It is asked once for each, in order."""
        raise NotImplementedError("a source of means must write mean")

    def begin(self, problem: Problem, keys: KeyChain) -> Self:
        """A copy that is ready for one episode."""
        twin = copy.deepcopy(self)
        twin.n_arms = problem.decisions.n
        twin.horizon = problem.horizon
        largest = sys.float_info.max / (8 * (problem.horizon or 1))  # so that totals are finite
        twin._low, twin._high = problem.reward_range or (-largest, largest)
        twin.start(keys)
        refuse_taken(twin, {"values"})
        twin.values = np.zeros((twin.n_arms, len(keys)))
        return twin

    n_arms: int
    horizon: int | None
    _low: float
    _high: float

    @compiled
    def move(self, t: int) -> None:
        for arm in range(self.values.shape[0]):
            for lane in range(self.values.shape[1]):
                self.values[arm, lane] = self.mean(t, arm, lane)
        if not lanes.all_within(self.values, self._low, self._high):
            raise ValueError("a mean is NaN or too large or, with no noise=, outside [0, 1]")


class LinearMeans(Means):
    """<x, theta> for each arm's features x, which are given or drawn as unit vectors.

    Under the logistic link, a mean is 1 / (1 + exp(-<x, theta>)).
    """

    def __init__(
        self, problem: Problem, offer: Offer, theta: Floats, logistic: bool, keys: KeyChain
    ) -> None:
        self.logistic = logistic
        arms, d, width = offer.features.shape
        self.features = offer.features
        self.theta = theta
        self.values = np.zeros((arms, width))
        self.drawn = problem.features is None
        self.moves = problem.features_change
        self.directions = Normals(keys.take(), arms * d)
        self.scales = np.zeros(width)

    @compiled
    def move(self, t: int) -> None:
        if self.drawn:
            lanes.copy(self.features, self.directions.at(t))
        for k in range(len(self.features)):
            if self.drawn:
                self._normalise(self.features[k])
            lanes.dot(self.values[k], self.features[k], self.theta)
        if self.logistic:
            each(self.values, sigmoid, self.values)

    @compiled
    def _normalise(self, x: Floats) -> None:
        """To unit length, rounded to float32 so that the observation shows it exactly."""
        lanes.dot(self.scales, x, x)
        for lane in range(x.shape[1]):
            self.scales[lane] = 1 / math.sqrt(self.scales[lane] + 1e-300)
        for i in range(x.shape[0]):
            for lane in range(x.shape[1]):
                x[i, lane] = np.float32(x[i, lane] * self.scales[lane])
