"""A decision set given by the user's own Python function."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.common.fixed import fixed
from ts_gym.decisions.base import DecisionSet
from ts_gym.engine import Callback, Link


@fixed("function")
class Oracle(DecisionSet):
    """A decision set that is given by your own Python function for the best decision.

    The set's constants are bounded once, from 2n + 2 calls along the axes.

    Args:
        function: From n scores to the decision d that maximises <d, scores>. It must be exact and
            deterministic.
        n: The number of coordinates.
        binary: Whether every decision is made of 0s and 1s. Semi-bandit agents need that.

    >>> signs = Oracle(lambda scores: np.where(scores > 0, 1, -1), 2)
    >>> signs.argmax([0.3, -2])
    array([ 1., -1.])
    """

    is_compiled = False

    def __init__(
        self, function: Callable[[Floats], ArrayLike], n: int, *, binary: bool = False
    ) -> None:
        if not callable(function):
            raise TypeError(f"an oracle must be a function of the scores, not {function!r}")
        if binary not in (True, False):
            raise TypeError(f"binary must be True or False, not {binary!r:.80}")
        self.function = function
        self.n = checks.whole("n", n)
        self.binary = bool(binary)

    def oracle(self, scores: Floats, decisions: Floats, wanted: Ints | None = None) -> Link:
        wanted = np.ones(scores.shape[1], np.int64) if wanted is None else wanted
        return Callback(partial(self._ask, scores, decisions, wanted))

    def _ask(self, scores: Floats, decisions: Floats, wanted: Ints, _: int) -> None:
        for lane in np.flatnonzero(wanted):
            answer = checks.numbers("the oracle's decision", self.function(scores[:, lane].copy()))
            if answer.shape != (self.n,):
                raise ValueError(f"the oracle returned shape {answer.shape}, not ({self.n},)")
            checks.inside("the oracle's decision", answer)
            if self.binary and not np.isin(answer, (0, 1)).all():
                raise ValueError(f"the oracle is declared binary, but returned {answer}")
            decisions[:, lane] = answer

    def arguments(self) -> dict[str, Any]:
        return {"function": self.function, "n": self.n, "binary": self.binary}

    def __repr__(self) -> str:
        return f"Oracle({getattr(self.function, '__name__', 'function')}, {self.n})"
