"""Drivers for rules that draw an arm by its weight, and weigh its reward by the chance it had."""

from functools import partial

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats, Ints
from ts_gym.engine import Call, compiled, larger, outlined, smaller
from ts_gym.numerics.lanes import all_within, copy, explore, sample, take
from ts_gym.numerics.masks import LOWEST, Lottery
from ts_gym.numerics.maths import exp
from ts_gym.numerics.random import Uniforms
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.agent import HasChances
from ts_gym.rules.levelling import level_with_average
from ts_gym.rules.rule import LearnsFromChance

FAINT = 1e-200


class BanditWeights(LearnsFromChance, HasChances):
    """Pulls arm i with chance (1 - exploration) weights[i] / total + exploration / n_arms.

    `learn` keeps `weights` and their `total` up to date.
    """

    exploration = 0.0
    """The share of uniform play. Set it in `tune`."""
    scratch = ["marks"]

    def start(self, keys: KeyChain) -> None:
        self.weights = np.ones((self.n_arms, len(keys)))
        self.total = np.full(len(keys), float(self.n_arms))
        self.marks = np.zeros(len(keys))
        self.lottery = Lottery(self.n_arms, len(keys))
        self.coins = Uniforms(keys.take(), 2 if self.exploration else 1)

    def check_state(self) -> None:
        checks.inside("weights", self.weights, 0)
        checks.inside("total", self.total, 1e-300)

    def merits(self, t: int) -> Floats:
        return self.weights

    @compiled
    def choose(self, t: int) -> None:
        arms, chances, u = self.turn.arms, self.turn.chances, self.coins.draw()
        for lane in range(len(arms)):
            self.marks[lane] = u[-1, lane] * self.total[lane]
        sample(arms, self.weights, self.marks)
        if self.exploration:
            explore(arms, self.n_arms, self.exploration, u)
        take(chances, self.weights, arms)
        for lane in range(len(arms)):
            chances[lane] = self._chance(chances[lane], self.total[lane])

    @compiled
    def _chance(self, weight: float, total: float) -> float:
        return (1 - self.exploration) * weight / total + self.exploration / self.n_arms

    @compiled
    def choose_available(self, t: int) -> None:
        self._share_among(self.turn.available)
        self.lottery.draw(self.turn.arms, self.coins.draw()[-1])
        take(self.turn.chances, self.lottery.chances, self.turn.arms)

    @compiled
    def _share_among(self, available: Flags) -> None:
        self.lottery.gather(self.weights, available)
        self.lottery.share_out(self.weights, available, self.exploration)

    def next_chances(self, available: Flags) -> Floats:
        if available.all():
            return np.asarray(self._chance(self.weights, self.total))  # type: ignore[arg-type]
        Call(self._share_among, available)()
        return self.lottery.chances


class LogWeights(BanditWeights):
    """A pull moves the log of its arm's weight, and no other. Write `gain`."""

    scratch = ["_old", "_new"]

    @compiled
    def gain(self, reward: float, chance: float) -> float:
        """What the log of the weight gains from a reward, on a pull that had this chance."""
        raise NotImplementedError

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        # The logs are the truth. A weight may underflow, and come back when its log does.
        self.logs = np.zeros_like(self.weights)
        self._old = np.zeros(len(keys))
        self._new = np.zeros(len(keys))

    def check_state(self) -> None:
        super().check_state()
        checks.inside("logs", self.logs, high=100)

    def settle_arms(self, places: Ints, t: int) -> None:
        weigh = partial(Call(self._rescale), 0)
        level_with_average(self.logs, places, weigh, self.weights)

    @compiled
    def learn(self, t: int) -> None:
        arms, old, new = self.turn.arms, self._old, self._new
        for lane in range(len(arms)):
            arm = np.uint64(arms[lane])
            old[lane], new[lane] = self.weights[arm, lane], self.logs[arm, lane]
        for lane in range(len(arms)):
            new[lane] += self.gain(self.turn.rewards[lane], self.turn.chances[lane])
        if not all_within(new, LOWEST, -LOWEST):
            raise ValueError("a gain is NaN or infinite")
        for lane in range(len(arms)):
            self.marks[lane] = exp(new[lane])
        for lane in range(len(arms)):
            arm = np.uint64(arms[lane])
            fell = new[lane] < self.logs[arm, lane]  # a total kept by differences would cancel
            self.weights[arm, lane], self.logs[arm, lane] = self.marks[lane], new[lane]
            self.total[lane] += self.marks[lane] - old[lane]
            if fell or new[lane] > 100:
                self._rescale(lane)

    @outlined
    def _rescale(self, lane: int) -> None:
        top = -np.inf
        for k in range(self.n_arms):
            top = larger(top, self.logs[k, lane])
        self.total[lane] = 0.0
        for k in range(self.n_arms):
            self.logs[k, lane] -= top
            self.weights[k, lane] = exp(self.logs[k, lane])
            self.total[lane] += self.weights[k, lane]

    @compiled
    def _share_among(self, available: Flags) -> None:
        lottery = self.lottery
        lottery.gather(self.weights, available)
        if all_within(lottery.sums, FAINT, np.inf):
            lottery.share_out(self.weights, available, self.exploration)
            return
        copy(lottery.chances, self.weights)
        for lane in range(len(lottery.sums)):
            if lottery.sums[lane] < FAINT:
                self._weigh_afresh(available, lane)
        lottery.gather(lottery.chances, available)
        lottery.share_out(lottery.chances, available, self.exploration)

    @outlined
    def _weigh_afresh(self, available: Flags, lane: int) -> None:
        """Beside an absent leader, the others' weights may have underflowed."""
        top = -np.inf
        for k in range(self.n_arms):
            top = larger(top, self.logs[k, lane]) if available[k, lane] else top
        for k in range(self.n_arms):
            self.lottery.chances[k, lane] = exp(smaller(self.logs[k, lane] - top, 0.0))
