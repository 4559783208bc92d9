"""Gaussian Thompson sampling on Bernoulli arms, skipping the rounds whose outcome is certain.

Over the next `block` rounds the most-pulled arm's average cannot fall below a floor. Call a round
quiet if that leader's noise is above -c and every other sample is below the leader's least possible
one: the leader then wins for sure. Each round is quiet with the same chance, so the number of
quiet rounds is geometric, and their rewards are one binomial draw. The round that ends the
stretch is drawn given that it is not quiet. Nothing is approximated.
"""

import math

import numpy as np

from ts_gym.common.arrays import Floats
from ts_gym.engine import Call, Kernel, aligned, compiled, larger, outlined, smaller
from ts_gym.numerics.random import Dice
from ts_gym.numerics.seeds import KeyChain, Role, Seeds

STRETCHES_PER_CALL = 20_000  # so that Python can react to Ctrl-C


class FastForward(Kernel):
    """One run. `advance(t)` moves `clock` towards round t."""

    def __init__(self, means: Floats, seed: Seeds) -> None:
        self.means = means
        self.clock = aligned(np.array([0]))
        self.pulls, self.wins, self.cuts, self.hazards = (np.zeros(len(means)) for _ in range(4))
        self.dice = Dice(KeyChain(seed, Role.AGENT).take())

    def advance(self, t: int) -> int:
        Call(self._play)(t)
        return int(self.clock[0])

    def slow_rounds(self, horizon: int) -> float:
        """Roughly how many rounds cannot be skipped, until the best two arms are told apart."""
        second, best = np.sort(np.append(self.means, -1))[-2:]
        return min(horizon, 10 * math.log(horizon) / max((best - second) ** 2, 1e-100))

    @compiled
    def _play(self, stop: int) -> None:
        for _ in range(1 + STRETCHES_PER_CALL * 10 // len(self.means)):
            t = self.clock[0]
            if t == stop:
                return
            if t < len(self.means):
                self._pull(t, 1)
                continue
            leader = 0
            for k in range(len(self.means)):
                leader = k if self.pulls[k] > self.pulls[leader] else leader
            block = self._plan_block(leader, t, stop)
            loud = -1
            if block:
                wait = -math.log(self.dice.uniform(0)) / self.hazards[-1]
                self._pull(leader, block if wait >= block else int(wait))
                if wait >= block:
                    continue
                loud = self._first_loud_arm()
            self._pull(self._winner(leader, loud), 1)

    @compiled
    def _plan_block(self, leader: int, t: int, stop: int) -> int:
        """Set each arm's cut, and the running sums of -ln P(its noise stays on the quiet side)."""
        pulls = self.pulls[leader]
        wins = self.wins[leader]
        runner_up = -1.0
        for k in range(len(self.means)):
            if k != leader:
                runner_up = larger(runner_up, self.wins[k] / self.pulls[k])
        lead = wins / pulls - runner_up
        log_t = math.log(t + 1)
        block = smaller(int(pulls * lead / (4 * log_t)), stop - t)
        c = math.sqrt(2 * log_t)
        if block < 4 or c / math.sqrt(pulls) > lead / 2:
            return 0
        bar = wins / (pulls + block) - c / math.sqrt(pulls)
        hazard = 0.0
        for k in range(len(self.means)):
            headroom = (bar - self.wins[k] / self.pulls[k]) * math.sqrt(self.pulls[k])
            self.cuts[k] = c if k == leader else headroom
            hazard -= math.log1p(-math.erfc(self.cuts[k] / math.sqrt(2)) / 2)
            self.hazards[k] = hazard
        return block

    @compiled
    def _first_loud_arm(self) -> int:
        """The first arm whose noise passes its cut, given that one does."""
        mark = -math.log1p(self.dice.uniform(0) * math.expm1(-self.hazards[-1]))
        arm = 0
        while arm < len(self.means) - 1 and self.hazards[arm] < mark:
            arm += 1
        return arm

    @compiled
    def _winner(self, leader: int, loud: int) -> int:
        """One round of the algorithm, in which the arms before `loud` stay under their cuts."""
        top = -np.inf
        winner = 0
        for k in range(len(self.means)):
            z = normal_above(self.dice, self.cuts[k]) if k == loud else self.dice.normal(0)
            while k < loud and z > self.cuts[k]:
                z = self.dice.normal(0)
            noise = -z if k == leader else z
            theta = self.wins[k] / self.pulls[k] + noise / math.sqrt(self.pulls[k])
            if theta > top:
                top, winner = theta, k
        return winner

    @compiled
    def _pull(self, arm: int, times: int) -> None:
        self.pulls[arm] += times
        self.wins[arm] += binomial(self.dice, times, self.means[arm])
        self.clock[0] += times


@outlined
def normal_above(dice: Dice, cut: float) -> float:
    """A standard normal given that it exceeds the cut, by Robert's method (1995)."""
    rate = (cut + math.sqrt(cut * cut + 4)) / 2
    while True:
        z = cut - math.log(dice.uniform(0)) / rate
        if dice.uniform(0) < math.exp(-(z - rate) * (z - rate) / 2):
            return z


@outlined
def binomial(dice: Dice, n: int, p: float) -> int:
    """How many of n uniforms fall below p, by placing the one that is expected nearest to p."""
    count = 0
    while n > 8:
        rank = smaller(int(n * p) + 1, n)
        below = dice.gamma(0, float(rank))
        above = dice.gamma(0, float(n + 1 - rank))
        place = below / (below + above)
        if place < p:
            count += rank
            n -= rank
            p = (p - place) / (1 - place)
        else:
            n = rank - 1
            p = p / place
    for _ in range(n):
        count += dice.uniform(0) < p
    return count
