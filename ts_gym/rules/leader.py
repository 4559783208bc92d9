"""The oracle as an agent uses it: from scores to the turn's decision."""

import numpy as np

from ts_gym.common.arrays import Floats, Ints
from ts_gym.decisions import DecisionSet, FiniteSet
from ts_gym.engine import Call, Kernel, aligned, compiled, larger, nothing
from ts_gym.numerics.argmax import Argmax
from ts_gym.numerics.lanes import copy, fill
from ts_gym.numerics.masks import rule_out
from ts_gym.numerics.random import Normals
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.turn import Turn


def noise_sign(decisions: DecisionSet) -> float:
    """-1 where noise that is never negative is subtracted, so that the oracle has none to clip."""
    return -1.0 if decisions.clips_scores else 1.0


class Leader(Kernel):
    """Write `scores`, then call `follow()`.

    A finite set breaks ties at random. Lanes whose `wanted` is 0 may keep their last decision.
    A `steady` leader breaks the same tie in the same way every time.
    """

    scratch = ["scores", "wanted", "masked"]

    def __init__(
        self, decisions: DecisionSet, turn: Turn, keys: KeyChain, steady: bool = False
    ) -> None:
        self.scores = aligned(np.zeros_like(turn.scores))
        self.wanted = np.ones(len(keys), np.int64)
        self.masked = aligned(np.zeros(1, np.int64))
        self._solver: _Listed | _Implicit
        if isinstance(decisions, FiniteSet):
            self._solver = _Listed(decisions, self, turn, keys, steady)
        else:
            self._solver = _Implicit(decisions, self.scores, self.wanted, turn, keys)
        self.follow = Call(self._solver.follow)

    @compiled
    def follow_available(self) -> None:
        """Like `follow`, among the turn's available arms."""
        self.masked[0] = 1
        self.follow()
        self.masked[0] = 0

    def untier(self) -> Call:
        """A call to make before `follow()`, where scores may tie on a set that is not listed."""
        return Call(self._solver.untie if isinstance(self._solver, _Implicit) else nothing)


class _Listed(Kernel):
    scratch = ["values", "arms", "available", "masked", "first_throw"]

    def __init__(
        self, decisions: FiniteSet, leader: Leader, turn: Turn, keys: KeyChain, steady: bool
    ) -> None:
        self.values, self.evaluate = decisions.payoffs(leader.scores)
        self.arms = turn.arms
        self.available = turn.available
        self.masked = leader.masked
        self.first_throw = keys.take()
        self.argmax = Argmax(self.first_throw)
        self.steady = steady

    @compiled
    def follow(self) -> None:
        self.evaluate()
        if self.masked[0]:
            rule_out(self.values, self.available)
        if self.steady:
            copy(self.argmax.dice.counters, self.first_throw)
        self.argmax.pick(self.values, self.arms)


class _Implicit(Kernel):
    scratch = ["scores", "action", "peaks"]

    def __init__(
        self, decisions: DecisionSet, scores: Floats, wanted: Ints, turn: Turn, keys: KeyChain
    ) -> None:
        self.scores = scores
        self.action = turn.scores
        self.exact = decisions.encodes_decisions
        self.clips = decisions.clips_scores
        self.centres = not self.exact and decisions.geometry.constant_sum
        self.solve = decisions.oracle(scores if self.exact else turn.scores, turn.decisions, wanted)
        self.noise = Normals(keys.take(), decisions.n)
        self.peaks = np.zeros(len(keys))

    @compiled
    def follow(self) -> None:
        if not self.exact:  # the environment will see only a float32 action, so solve that
            self._centre_and_find_peaks()
            for i in range(self.scores.shape[0]):
                for lane in range(self.scores.shape[1]):
                    self.action[i, lane] = np.float32(self.scores[i, lane] / self.peaks[lane])
        self.solve()

    @compiled
    def untie(self) -> None:
        """Add noise a little above the scores' own rounding error."""
        self._centre_and_find_peaks()
        size = 2.0**-42 if self.exact else 2.0**-19
        z = self.noise.draw()
        for i in range(self.scores.shape[0]):
            for lane in range(self.scores.shape[1]):
                nudge = -abs(z[i, lane]) if self.clips else z[i, lane]  # gains would tie again
                self.scores[i, lane] += size * self.peaks[lane] * nudge

    @compiled
    def _centre_and_find_peaks(self) -> None:
        if self.centres:  # a level common to all scores would use up float32's digits
            for i in range(self.scores.shape[0] - 1, -1, -1):
                for lane in range(self.scores.shape[1]):
                    self.scores[i, lane] -= self.scores[0, lane]
        fill(self.peaks, 1e-290)
        for i in range(self.scores.shape[0]):
            for lane in range(self.scores.shape[1]):
                self.peaks[lane] = larger(self.peaks[lane], abs(self.scores[i, lane]))
