"""Neu and Bartok, "Importance Weighting Without Importance Weights" (2016)."""

import math

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.engine import compiled, each
from ts_gym.numerics.formulas import sum_each
from ts_gym.numerics.lanes import add, any_lane, copy, fill
from ts_gym.numerics.random import Laplaces
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.feedback import Feedback
from ts_gym.protocol.turn import Turn
from ts_gym.rules.followers import Follower
from ts_gym.rules.leader import Leader, noise_sign
from ts_gym.rules.levelling import take_the_mean


class FPLGR(Follower):
    """FPL with geometric resampling, for adversarial semi-bandit feedback.

    Play the argmin of L - Z / eta, for loss estimates L and exponential Z. A played coordinate's
    loss, moved to [0, 1], is added to L once for each fresh draw of a decision until one uses the
    coordinate again, which estimates one over its chance of being played. On a graph with a cycle
    it is L + Z / eta, so that no cost is negative, and m is the fewest edges of a route.

    Args:
        eta: By default sqrt((ln(n / m) + 1) / (2 n T)), for decisions of at most m coordinates.
        resamples: The cap M on that count. By default sqrt(n T / (2 (ln(n / m) + 1))) / (e m).
    """

    needs = Feedback.SEMI_BANDIT
    scratch = ["counts", "waiting", "imagined", "fresh_noise"]

    @compiled
    def perturbed(self, estimate: float, laplace: float) -> float:
        return estimate + abs(laplace) * (self.sign / self.eta)

    @compiled
    def updated(self, estimate: float, count: float, reward: float) -> float:
        return estimate + (self.credit - count * (self.high - reward) / self.width)

    @compiled
    def score(self, t: int) -> None:
        each(self.leader.scores, self.perturbed, self.estimates, self.noise.draw())

    @compiled
    def learn(self, t: int) -> None:
        self.spell_out()
        copy(self.counts, self.turn.decisions)
        copy(self.waiting, self.turn.decisions)
        unfinished = self.rehearsal.wanted
        fill(unfinished, 1)
        for attempt in range(1, self.resamples):
            noise = self.fresh_noise.at(t * self.resamples + attempt)
            each(self.rehearsal.scores, self.perturbed, self.estimates, noise)
            self.rehearsal.follow_available()
            self.spell_out_imagined()
            each(self.waiting, _missed_again, self.waiting, self.imagined.decisions)
            add(self.counts, self.waiting, 1.0)
            sum_each(unfinished, len(self.waiting), _is_waiting, self.waiting)
            if not any_lane(unfinished):
                break
        each(self.estimates, self.updated, self.estimates, self.counts, self.turn.feedback)

    def tune(self, eta: float | None = None, resamples: int | None = None) -> None:
        decisions = self.problem.decisions
        self.require_binary_decisions()
        low, self.width = self.require_range()
        self.high = low + self.width
        # Losses count down from the top of the range, which matters if decisions differ in size.
        self.credit = 0.0 if decisions.geometry.constant_sum else self.high / self.width
        if eta is None or resamples is None:
            best_eta, best_resamples = self._best_parameters()
            eta = best_eta if eta is None else eta
            resamples = best_resamples if resamples is None else resamples
        self.eta = checks.positive("eta", eta)
        self.resamples = checks.whole("resamples", resamples, 1, 10**10)

    def _best_parameters(self) -> tuple[float, int]:
        decisions = self.problem.decisions
        shape = decisions.geometry
        n = decisions.n
        # With cycles the longest route may cross the whole map, but no leader is like it.
        m = max(1, shape.sums[0] if decisions.clips_scores else shape.norm)
        T = self.require_horizon("eta= and resamples=")
        eta = math.sqrt((math.log(n / m) + 1) / (2 * n * T))
        return eta, math.ceil(1 / (2 * math.e * m * eta))

    def merits(self, t: int) -> Floats:
        return self.valued(self.estimates)

    def settle_arms(self, places: Ints, t: int) -> None:
        take_the_mean(self.estimates, places)

    def start(self, keys: KeyChain) -> None:
        decisions = self.problem.decisions
        self.sign = noise_sign(decisions)
        self.estimates = np.zeros_like(self.turn.feedback)  # -L, so that the oracle maximises
        self.counts = np.zeros_like(self.estimates)
        self.waiting = np.zeros_like(self.estimates)
        self.noise = Laplaces(keys.take(), decisions.n)
        self.leader = Leader(decisions, self.turn, keys)
        self.fresh_noise = Laplaces(keys.take(), decisions.n)
        self.imagined = Turn(self.problem, len(keys))
        self.imagined.available = self.turn.available
        self.rehearsal = Leader(decisions, self.imagined, keys)
        self.spell_out = decisions.rows(self.turn.arms, self.turn.decisions)
        self.spell_out_imagined = decisions.rows(self.imagined.arms, self.imagined.decisions)


@compiled
def _missed_again(waiting: float, imagined: float) -> float:
    return waiting * (1 - imagined)


@compiled
def _is_waiting(waiting: float) -> bool:
    return waiting > 0
