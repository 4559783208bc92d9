"""A driver for top-two sampling: pull a leader drawn from the posterior, or its challenger."""

import math
from typing import Any, NamedTuple

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats
from ts_gym.engine import Call, compiled, each, load
from ts_gym.numerics.beta import Beta, Betas
from ts_gym.numerics.chances import BetaLogOdds, of_leading, of_normals, of_samples
from ts_gym.numerics.masks import LOWEST, rule_out
from ts_gym.numerics.random import Normals, Uniforms
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.agent import HasChances
from ts_gym.rules.conjugate import Conjugate
from ts_gym.rules.per_arm import Average


class Estimate(NamedTuple):
    """A posterior's mean, and how many pulls it is worth with its prior."""

    pulls: float
    mean: float


class TopTwo(Conjugate, HasChances):
    """Write `cost`, and have `tune` call `choose_posterior` and set `beta`."""

    beta: float
    """The chance of pulling the leader."""

    @compiled
    def cost(self, leader: Estimate, rival: Estimate) -> float:
        """The challenger is the rival for which this is least."""
        raise NotImplementedError

    def start(self, keys: KeyChain) -> None:
        self.start_beliefs(keys)
        self.start_shapes(keys)
        self.betas = Betas(keys, len(self.shapes.a))
        self.normals = Normals(keys.take(), self.n_arms if self.sigma else 1)
        self.coins = Uniforms(keys.take(), 1)
        self.start_scores(keys)

    def check_state(self) -> None:
        checks.inside("beliefs.pulls", self.beliefs.pulls, 0)
        checks.inside("beliefs.mean", self.beliefs.mean)
        self.check_shapes()

    @compiled
    def _gaussian_sample(self, arm: Average, z: float) -> float:
        return arm.mean + self.sigma * z / math.sqrt(arm.pulls) if arm.pulls > 0 else np.inf

    @compiled
    def score(self, t: int) -> None:
        if self.sigma:
            each(self.scores, self._gaussian_sample, self.beliefs, self.normals.draw())
        else:
            self.betas.draw_odds(self.shapes.a, self.shapes.b, self.scores)

    @compiled
    def _estimate(self, k: int, lane: int) -> Estimate:
        if self.sigma:
            return Estimate(self.beliefs.pulls[k, lane], self.beliefs.mean[k, lane])
        arm: Beta = load(self.shapes, k * self.scores.shape[1] + lane, lane)
        return Estimate(arm.a + arm.b, arm.a / (arm.a + arm.b))

    @compiled
    def _score_rivals(self, leader: int, lane: int) -> None:
        """The leader comes last, so that it is pulled if it has no rival."""
        ahead = self._estimate(leader, lane)
        for k in range(len(self.scores)):
            self.scores[k, lane] = -self.cost(ahead, self._estimate(k, lane))
        self.scores[leader, lane] = LOWEST

    @compiled
    def _score_leader_or_rivals(self) -> None:
        u = self.coins.draw()
        for lane in range(len(self.turn.arms)):
            leader = self.turn.arms[lane]
            if u[0, lane] < self.beta or self._estimate(leader, lane).pulls == 0:
                for k in range(len(self.scores)):
                    self.scores[k, lane] = k == leader
            else:
                self._score_rivals(leader, lane)

    @compiled
    def choose(self, t: int) -> None:
        self.pull_best(t)
        self._score_leader_or_rivals()
        self.argmax.pick(self.scores, self.turn.arms)

    @compiled
    def choose_available(self, t: int) -> None:
        self.pull_best_available(t)
        self._score_leader_or_rivals()
        rule_out(self.scores, self.turn.available)
        self.argmax.pick(self.scores, self.turn.arms)

    @compiled
    def _score_rivals_in_all_lanes(self, leader: int) -> None:
        for lane in range(self.scores.shape[1]):
            self._score_rivals(leader, lane)

    def _chances_to_lead(self, available: Flags) -> Floats:
        if not self.sigma:
            return of_samples(BetaLogOdds, available, *self.shapes)
        spreads = self.sigma / np.sqrt(np.maximum(self.beliefs.pulls, 1))
        return of_normals(self.beliefs.mean, spreads, available)

    def next_chances(self, available: Flags) -> Floats:
        leads = self._chances_to_lead(available)
        chances: Any = self.beta * leads
        score_rivals = Call(self._score_rivals_in_all_lanes)
        for leader, chance in enumerate(leads):
            score_rivals(leader)
            chances += (1 - self.beta) * chance * of_leading(self.scores, available)
        if not self.sigma:
            return chances
        untried = available & (self.beliefs.pulls == 0)
        return np.where(untried.any(0), of_leading(1.0 * untried), chances)
