"""Adversaries that flip a coin for each coordinate: the top of the range, or the bottom."""

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.adversaries.base import Adversary, Stage
from ts_gym.adversaries.means import Jumping, Means, Wandering, given_or_uniform
from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.fixed import fixed
from ts_gym.common.labelling import are_names, labels_of
from ts_gym.engine import compiled, flat
from ts_gym.numerics.random import Uniforms
from ts_gym.numerics.seeds import KeyChain


@fixed("means", "names")
class IID(Adversary):
    """Independent Bernoulli rewards, with the given means or uniform ones drawn at each reset."""

    oblivious = True
    names: list[str] | None = None
    """The means' labels, if they came as a Series."""

    def __init__(self, means: ArrayLike | None = None) -> None:
        self.means = None if means is None else checks.array("means", means, 1, 0, 1)
        if self.means is not None:
            self.n = len(self.means)
            self.fixed_instance = True
        if are_names(labels := labels_of(means)):
            self.names = labels

    def start(self, stage: Stage, keys: KeyChain) -> None:
        self.coins = Uniforms(keys.take(), stage.decisions.n)
        means = given_or_uniform(self.means, stage.decisions.n, keys)
        self.chances = self.process(means, stage.horizon, keys)
        self.flipped_rounds = 0

    def process(self, means: Floats, horizon: int, keys: KeyChain) -> Means:
        return Means(means)

    @compiled
    def play(self, t: int) -> None:
        self.chances.move(t)
        win, loss = (self.low, self.high) if t < self.flipped_rounds else (self.high, self.low)
        rewards, chance, u = flat(self.rewards), flat(self.chances.values), flat(self.coins.draw())
        for i in range(len(rewards)):
            rewards[i] = win if u[i] < chance[i] else loss


class CoinFlips(IID):
    """Fair coins, on which no learner beats chance: the sequence of the sqrt(T) lower bound."""

    def __init__(self) -> None:
        super().__init__()

    def process(self, means: Floats, horizon: int, keys: KeyChain) -> Means:
        return Means(np.full_like(means, 0.5))


@fixed("switches")
class Switching(IID):
    """Like iid, but at evenly spaced rounds the means change places, and so does the best."""

    def __init__(self, switches: int = 3, means: ArrayLike | None = None) -> None:
        super().__init__(means)
        self.switches = checks.whole("switches", switches, 0, checks.MAX_HORIZON)

    def process(self, means: Floats, horizon: int, keys: KeyChain) -> Means:
        return Jumping(means, self.switches, horizon, keys)


@fixed("drift")
class Drifting(IID):
    """Like iid, but the means wander in steps of size `drift`, by default 0.5 / sqrt(T)."""

    def __init__(self, drift: float | None = None, means: ArrayLike | None = None) -> None:
        super().__init__(means)
        self.drift = None if drift is None else checks.number("drift", drift, 0, 1)

    def process(self, means: Floats, horizon: int, keys: KeyChain) -> Means:
        return Wandering(means, self.drift, horizon, keys)


@fixed("budget")
class Corrupted(IID):
    """Like iid, but the first `budget` rounds, by default a tenth, have their rewards flipped."""

    def __init__(self, budget: int | None = None, means: ArrayLike | None = None) -> None:
        super().__init__(means)
        self.budget = budget
        if budget is not None:
            self.budget = checks.whole("budget", budget, 0, checks.MAX_HORIZON)

    def start(self, stage: Stage, keys: KeyChain) -> None:
        super().start(stage, keys)
        self.flipped_rounds = stage.horizon // 10 if self.budget is None else self.budget
