"""Finite-horizon Gittins indices for Beta priors, worked out once and shared.

A state's *span* is its pulls so far plus the rounds left. Pulling the arm keeps the span, so each
span is a problem of its own, with a *layer* of the table. All the layers would take T^3 / 6
numbers. So long spans have a layer only every 3%, and the rest are interpolated.
"""

import math
from collections import deque
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ts_gym.engine import Kernel, compiled, larger
from ts_gym.numerics.calibration import calibrate, states_below

EVERY_SPAN_TO = 128
LAYERS_IN_A_SPAN = 32  # beyond that, a span over the step to the next

Priors = tuple[tuple[float, float], ...]


def _spans(horizon: int) -> list[int]:
    spans = [0]
    while spans[-1] < horizon:
        step = 1 if spans[-1] < EVERY_SPAN_TO else spans[-1] // LAYERS_IN_A_SPAN
        spans.append(min(spans[-1] + step, horizon))
    return spans


class GittinsTable(Kernel):
    """A row for each prior. Get one from `shared_table`: a copy or a pickle does so too."""

    def __init__(self, priors: Priors, horizon: int) -> None:
        self.priors = priors
        self.horizon = horizon
        self.spans = np.array(_spans(horizon), np.int64)
        self.layer_of_span = np.searchsorted(self.spans, np.arange(horizon + 1))
        sizes = np.array([states_below(span) for span in self.spans])
        self.starts = np.cumsum(sizes) - sizes
        self.bonuses = np.zeros((len(priors), sizes.sum()), np.float32)
        for (a, b), row in zip(priors, self.bonuses, strict=True):
            for span, start in zip(self.spans[2:], self.starts[2:], strict=True):
                calibrate(a, b, int(span), row[start:])
        for array in (self.spans, self.layer_of_span, self.starts, self.bonuses):
            array.flags.writeable = False

    @compiled
    def bonus(self, row: int, wins: float, losses: float, left: int) -> float:
        """The index less the mean. It is 0 in the last round, and for a state off the table."""
        if not (left > 1 and wins >= 0 and losses >= 0 and wins + losses + left <= self.horizon):
            return 0.0
        pulls = int(wins + losses)
        place = states_below(pulls) + int(wins)
        layer = self.layer_of_span[pulls + left]
        more = self.spans[layer] - pulls
        above = float(self.bonuses[row, self.starts[layer] + place])
        if more == left:
            return above

        fewer = larger(self.spans[layer - 1] - pulls, 1)
        below = float(self.bonuses[row, self.starts[layer - 1] + place]) if fewer > 1 else 0.0
        # A bonus grows about as the root of the rounds left.
        share = (math.sqrt(left) - math.sqrt(fewer)) / (math.sqrt(more) - math.sqrt(fewer))
        return below + share * (above - below)

    def __reduce__(self) -> tuple[Any, ...]:
        return shared_table, (self.priors, self.horizon)


_IN_USE: WeakValueDictionary[tuple[Priors, int], GittinsTable] = WeakValueDictionary()
_LATEST: deque[GittinsTable] = deque(maxlen=2)  # outlive their agents, for the next episode's
_BUILDING = Lock()


def shared_table(priors: Priors, horizon: int) -> GittinsTable:
    with _BUILDING:
        table = _IN_USE.get((priors, horizon))
        if table is None:
            table = _IN_USE[priors, horizon] = GittinsTable(priors, horizon)
        if table in _LATEST:
            _LATEST.remove(table)
        _LATEST.append(table)
        return table
