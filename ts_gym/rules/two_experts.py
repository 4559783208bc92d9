"""The driver for rules on two experts that go by the lead and the rounds to come."""

from typing import Any

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats
from ts_gym.decisions import Experts
from ts_gym.engine import Call, compiled, each, larger
from ts_gym.numerics.random import Dice
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.feedback import Feedback
from ts_gym.rules.agent import HasChances
from ts_gym.rules.rule import Unsuitable


class TwoExperts(HasChances):
    """Write `chance`. `leads` holds the first expert's total less the second's."""

    needs = Feedback.FULL
    scratch = ["_marks"]

    @compiled
    def chance(self, lead: float, later: int) -> float:
        """Of following an expert with this lead, in units of the range, before `later` rounds."""
        raise NotImplementedError

    def tune(self) -> None:
        decisions = self.problem.decisions
        if not isinstance(decisions, Experts) or decisions.n != 2:
            raise Unsuitable(f"needs exactly two experts, not {decisions}")
        self.horizon = self.require_horizon()
        _, self.width = self.require_range()

    def start(self, keys: KeyChain) -> None:
        self.leads = np.zeros(len(keys))
        self.dice = Dice(keys.take())
        self._marks = np.zeros(len(keys))

    def merits(self, t: int) -> Floats:
        return np.stack([self.leads, -self.leads])

    def check_state(self) -> None:
        checks.inside("leads", self.leads)

    @compiled
    def _chance_of_first(self, lead: float, t: int) -> float:
        return self.chance(lead / self.width, larger(self.horizon - t - 1, 0))

    @compiled
    def _follow(self, t: int) -> None:
        self.dice.fill(self._marks)
        for lane in range(len(self.leads)):
            self.turn.arms[lane] = self._marks[lane] >= self._chance_of_first(self.leads[lane], t)

    choose = _follow

    @compiled
    def choose_available(self, t: int) -> None:
        self._follow(t)
        for lane in range(len(self.leads)):
            if not self.turn.available[self.turn.arms[lane], lane]:
                self.turn.arms[lane] = 1 - self.turn.arms[lane]

    @compiled
    def learn(self, t: int) -> None:
        for lane in range(len(self.leads)):
            self.leads[lane] += self.turn.feedback[0, lane] - self.turn.feedback[1, lane]

    @compiled
    def _fill_chances(self, chances: Floats, leads: Floats, rounds: Any) -> None:
        each(chances, self._chance_of_first, leads, rounds)

    def _chances(self, t: Any, leads: Floats) -> Floats:
        first = np.empty(leads.shape)
        rounds = np.full(leads.size, t, np.int64)
        Call(self._fill_chances, first.reshape(-1), np.ravel(leads), rounds)()
        return np.stack([first, 1 - first])

    def law(self, t: Any, totals: Floats) -> Floats:
        """The chance of following each expert after t rounds, for each column of `totals`."""
        return self._chances(t, np.subtract(totals[0], totals[1], dtype=float))

    def next_chances(self, available: Flags) -> Floats:
        return np.where(available.all(0), self._chances(self.rounds_seen, self.leads), available)
