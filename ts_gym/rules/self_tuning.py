"""A driver for perturbed leaders that set their noise by what they have lost to hindsight."""

from typing import Any

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.decisions import DecisionSet, FiniteSet
from ts_gym.engine import Kernel, aligned, compiled, each, viewer
from ts_gym.numerics.lanes import add, all_within, copy, fill, largest, take
from ts_gym.numerics.masks import rule_out
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.turn import Turn
from ts_gym.rules.gaussian_leader import GaussianLeader
from ts_gym.rules.leader import Leader

ROUNDING = 2.0**-46  # a sum that is this small beside its terms is 0
LEAST_GAP = 5e-324


class SelfTuningLeader(GaussianLeader):
    """Plays d = M(x), for x = S + sigma z. A subclass writes `sigma`, as a function of the gap.

    Rewards s add <M(x + s) - d, x + s> to the gap. For that, x must be drawn at the current S and
    sigma, and independently of s. The latest act's x is so until an outcome has used it, even if
    s is of an earlier round. Any further outcome gets a draw of its own, which is never played.
    Both argmaxes keep to the arms that the latest act was offered.
    """

    scratch = ["draft", "tops", "deltas"]

    @compiled
    def sigma(self, gap: float) -> float:
        raise NotImplementedError("a self-tuning leader must write sigma")

    def make_leader(self, keys: KeyChain) -> Leader:
        self.draft = Turn(self.problem, len(keys))  # so that learning leaves the real turn alone
        return Leader(self.problem.decisions, self.draft, keys)

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        decisions = self.problem.decisions
        self.gaps, self.sigmas, self.deltas = (aligned(np.zeros(len(keys))) for _ in range(3))
        self.point = aligned(np.zeros_like(self.totals))
        self.point_is_unused = aligned(np.zeros(1, np.int64))
        self.untie = self.leader.untier()
        # A level common to all rewards would use up digits, so it is totalled apart.
        self.centres = decisions.geometry.constant_sum and not decisions.clips_scores
        self.tops = aligned(np.zeros(len(keys)))
        self.levels = aligned(np.zeros(len(keys)))
        self.drawn: _DrawnArm | _DrawnVector
        if isinstance(decisions, FiniteSet):
            self.drawn = _DrawnArm(decisions, self.draft)
        else:
            self.drawn = _DrawnVector(decisions, self.draft)

    def check_state(self) -> None:
        checks.inside("gaps", self.gaps, 0)
        checks.inside("sigmas", self.sigmas, 0)
        checks.inside("drawn.arms", self.draft.arms, 0, max(0, self.problem.decisions.size - 1))

    def settle_arms(self, places: Ints, t: int) -> None:
        super().settle_arms(places, t)
        self.point_is_unused[0] = self.draft.arms[0] = 0
        self.draft.available[...] = True
        self.sigmas[0] = self.sigma(self.gaps[0])

    def exact_law(self) -> None:
        """Its chances depend on its own draws, through the gap."""

    def whole_totals(self) -> Floats:
        return self.totals + self.levels

    @viewer
    def scale(self, t: int) -> Any:
        return self.sigmas

    @compiled
    def score(self, t: int) -> None:
        scores = self.leader.scores
        self.perturb(t)
        copy(self.point, scores)
        self.point_is_unused[0] = 1
        if not all_within(self.gaps, LEAST_GAP, np.inf):
            self.untie()
            each(scores, _untied_if_no_gap, self.gaps, scores, self.point)

    @compiled
    def choose(self, t: int) -> None:
        self.score(t)
        fill(self.draft.available, True)
        self.leader.follow()
        self.drawn.play(self.turn)

    @compiled
    def choose_available(self, t: int) -> None:
        self.score(t)
        copy(self.draft.available, self.turn.available)
        self.leader.follow_available()
        self.drawn.play(self.turn)

    @compiled
    def learn(self, t: int) -> None:
        rewards = self.turn.feedback
        if not self.point_is_unused[0]:
            self.score(t)
            self.leader.follow_available()
        self.point_is_unused[0] = 0
        if self.centres:
            largest(self.tops, rewards)
            add(self.levels, self.tops, 1.0)
        each(self.drawn.hindsight, _moved, self.point, rewards, self.tops)
        self.drawn.fall_short(self.deltas)
        each(self.totals, _moved, self.totals, rewards, self.tops)
        add(self.gaps, self.deltas, 1.0)
        each(self.sigmas, self.sigma, self.gaps)


@compiled
def _untied_if_no_gap(gap: float, untied: float, score: float) -> float:
    return score if gap > 0 else untied


@compiled
def _moved(total: float, reward: float, level: float) -> float:
    return total + (reward - level)


class _DrawnArm(Kernel):
    """The latest draw's decision, in a set that lists them."""

    scratch = ["hindsight", "values", "earned"]

    def __init__(self, decisions: FiniteSet, draft: Turn) -> None:
        self.arms = draft.arms
        self.available = draft.available
        self.hindsight = aligned(np.zeros_like(draft.scores))
        self.values, self.evaluate = decisions.payoffs(self.hindsight)
        self.earned = aligned(np.zeros(len(self.arms)))

    @compiled
    def play(self, turn: Turn) -> None:
        copy(turn.arms, self.arms)

    @compiled
    def fall_short(self, out: Floats) -> None:
        """Write how far it trails the best decision for the scores in `hindsight`."""
        self.evaluate()
        take(self.earned, self.values, self.arms)
        rule_out(self.values, self.available)
        largest(out, self.values)
        add(out, self.earned, -1.0)


class _DrawnVector(Kernel):
    """The same, in a set that has only its oracle."""

    scratch = ["action", "hindsight", "best", "sizes"]

    def __init__(self, decisions: DecisionSet, draft: Turn) -> None:
        self.decisions = draft.decisions
        self.action = draft.scores
        self.plays_scores = not decisions.encodes_decisions
        self.hindsight, self.best = (aligned(np.zeros_like(draft.scores)) for _ in range(2))
        self.solve = decisions.oracle(self.hindsight, self.best)
        self.sizes = aligned(np.zeros(len(draft.arms)))

    @compiled
    def play(self, turn: Turn) -> None:
        copy(turn.decisions, self.decisions)
        if self.plays_scores:
            copy(turn.scores, self.action)

    @compiled
    def fall_short(self, out: Floats) -> None:
        self.solve()
        if len(out) == 1:  # in registers: through memory, each step would wait on the last
            lead, size = 0.0, 0.0
            for i in range(len(self.best)):
                term = self._term(i, 0)
                lead += term
                size += abs(term)
            out[0], self.sizes[0] = lead, size
        else:
            fill(out, 0.0)
            fill(self.sizes, 0.0)
            for i in range(len(self.best)):
                for lane in range(len(out)):
                    term = self._term(i, lane)
                    out[lane] += term
                    self.sizes[lane] += abs(term)
        each(out, _beyond_rounding, out, self.sizes)

    @compiled
    def _term(self, i: int, lane: int) -> float:
        """The decisions are subtracted first, so that what they share costs no digits."""
        return (self.best[i, lane] - self.decisions[i, lane]) * self.hindsight[i, lane]


@compiled
def _beyond_rounding(lead: float, size: float) -> float:
    """Or a tie would leave a gap too small to break the next one.

    It is also 0 where the lead is negative, as it can be if the oracle clips its scores.
    """
    return lead if lead > ROUNDING * size else 0.0
