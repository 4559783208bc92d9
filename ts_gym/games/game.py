"""One episode in each of many lanes, composed of five parts that know nothing of each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.common.arrays import Ints
from ts_gym.engine import Kernel, compiled
from ts_gym.games.channels import Channel
from ts_gym.games.payoffs import Payoff
from ts_gym.games.scores import Score
from ts_gym.games.sources import Source
from ts_gym.games.timing import Timing
from ts_gym.numerics.lanes import add
from ts_gym.protocol.turn import Turn


class Game(Kernel):
    """Answers the choices in `turn`.

    Args:
        source: Makes each round's offer, and the value of each arm or coordinate.
        payoff: Turns a choice and those values into a reward.
        channel: Decides what the learner sees of a round.
        score: Counts regret.
        timing: Decides when the learner sees it.
    """

    scratch = ["turn"]

    def __init__(
        self,
        turn: Turn,
        source: Source,
        payoff: Payoff,
        channel: Channel,
        score: Score,
        timing: Timing,
    ) -> None:
        self.turn = turn
        self.source = source
        self.payoff = payoff
        self.channel = channel
        self.score = score
        self._timing = timing  # private, so that `step` is compiled once for all timings
        self.earned = np.zeros_like(turn.rewards)

    @compiled
    def step(self, t: int) -> None:
        """Play round t, counted from 0."""
        self.source.draw(t)
        self.payoff.pay(t)
        add(self.earned, self.turn.rewards, 1.0)
        self.channel.show()
        self.score.tally()

    @compiled
    def prepare(self, t: int) -> None:
        """Set the scene for round t, once the learner has finished with any round before."""
        if self.source.prepare(t):
            self.score.notice_new_values()

    @compiled
    def settle(self) -> None:
        """Bring what `info` shows up to date, where `step` leaves that costly job undone."""
        self.payoff.settle()
        self.score.settle(self.earned)

    @property
    def timing(self) -> Timing:
        return self._timing

    @property
    def pulls(self) -> Ints:
        """(arms, lanes): how often each was played. A set that is not finite has no rows."""
        return self.payoff.pulls

    def info(self) -> dict[str, NDArray[Any]]:
        """The live arrays that a step's `info` shows, with lanes last."""
        return {
            "regret": self.score.regret,
            **self.source.info(),
            **self.payoff.info(),
            **self.channel.info(),
        }

    def summary(self, rounds: int) -> dict[str, NDArray[Any]]:
        """What results keep of each finished run besides its regret, with lanes last."""
        arrays = self.payoff.summary()
        if len(self.pulls):
            arrays["best_share"] = self.score.best_pulls(self.pulls) / rounds
        return arrays
