"""A mixer on a whole table, in which a row's truth is known only some rounds later."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ts_gym.blends.mixers import Mixer
from ts_gym.common.arrays import Floats, Ints
from ts_gym.engine import Call, Kernel, compiled
from ts_gym.numerics.lanes import copy

CELLS_AT_ONCE = 20_000  # between two signs of progress, or chances to interrupt


class History(NamedTuple):
    """Series one after the other, each oldest first."""

    forecasts: Floats
    """NaN where an expert sleeps. In each row one at least is awake."""
    truth: Floats
    """NaN in the last rows of a series, where it is still to come."""
    steps: Ints
    """Each row's round within its series."""
    starts: Ints
    """The first row of each series, and then the number of rows."""


class Replay(Kernel):
    """After `run`, `blends` has each row's forecast and `latest` each series' last weights."""

    def __init__(self, mixer: Mixer, history: History, lag: int, keeps_weights: bool) -> None:
        rows, n = history.forecasts.shape
        self.history = history
        self.lag = lag
        self.row = mixer.row
        self.current = mixer.weights
        self.memo = mixer.memo
        self.weigh = Call(mixer.weigh)
        self.learn = Call(mixer.learn)
        self.blends = np.empty(rows)
        self.weights = np.empty((rows if keeps_weights else 0, n))
        self.latest = np.empty((len(history.starts) - 1, n))
        self.memos = np.empty((rows, len(mixer.memo)))
        self.forecast_so_far = np.zeros(1, np.int64)
        self.learned_so_far = np.zeros(1, np.int64)
        self.weighed = np.full(1, -1)
        self.level = np.zeros(n)
        self._mixers = [mixer]  # in a list, so that this compiles once for all kinds

    def run(self, seed: int, tick: Callable[[int], None]) -> None:
        (mixer,) = self._mixers
        stride = 1 + CELLS_AT_ONCE // self.row.n
        forecast_until = Call(self._forecast_until)
        finish = Call(self._finish)
        mixer.mark_start()
        for series, (start, stop) in enumerate(pairwise(self.history.starts.tolist())):
            if series:
                mixer.start_again(seed)
            for first in range(start, stop, stride):
                forecast_until(min(first + stride, stop))
                tick(min(stride, stop - first))
            finish(series)

    @compiled
    def _forecast_until(self, stop: int) -> None:
        for t in range(self.forecast_so_far[0], stop):
            self._learn_before(t, self.history.steps[t] - self.lag)
            self._weigh(t)
            self.blends[t] = self.row.blend(self.current)
            copy(self.memos[t], self.memo)
            if len(self.weights):
                copy(self.weights[t], self.current)
        self.forecast_so_far[0] = stop

    @compiled
    def _finish(self, series: int) -> None:
        stop = self.history.starts[series + 1]
        self._learn_before(stop, self.history.steps[stop - 1])
        self.learned_so_far[0] = stop
        self.row.read(self.level)
        self.weigh()
        copy(self.latest[series], self.current)

    @compiled
    def _learn_before(self, stop: int, last_step: int) -> None:
        for t in range(self.learned_so_far[0], stop):
            if self.history.steps[t] > last_step or np.isnan(self.history.truth[t]):
                return
            if self.weighed[0] != t:
                self._weigh(t)
                copy(self.memo, self.memos[t])
            self.row.truth[0] = self.history.truth[t]
            self.learn()
            self.learned_so_far[0] = t + 1
            self.weighed[0] = -1

    @compiled
    def _weigh(self, t: int) -> None:
        self.row.read(self.history.forecasts[t])
        self.weigh()
        self.weighed[0] = t
