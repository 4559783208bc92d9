"""A table of forecasts or prices as blends see it, and how any blend of it is scored."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ts_gym.blends.blend import MAX_FORECAST
from ts_gym.blends.replay import History
from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.common.losses import Loss, loss_named
from ts_gym.tables.sheet import Sheet


class Scorecard:
    """Prices are forecasts of growth, with the loss -ln p for a blend p and no truth."""

    def __init__(self, sheet: Sheet) -> None:
        self.loss: Loss | None = None
        if (panel := sheet.panel) is None:
            self.index = sheet.rewards.index
            rows = len(sheet.rewards)
            relatives = np.exp(np.ascontiguousarray(sheet.rewards))
            checks.inside("the price relatives", relatives, 1 / MAX_FORECAST, MAX_FORECAST)
            self.history = History(relatives, np.zeros(rows), np.arange(rows), np.array([0, rows]))
        else:
            self.loss = loss_named(sheet.loss)
            self.index = panel.forecasts.index
            forecasts = np.ascontiguousarray(panel.forecasts)
            for name, values in (("the forecasts", forecasts), ("the truths", panel.truth)):
                checks.within_limit(f"the size of {name}", np.nanmax(abs(values)), MAX_FORECAST)
            self.history = History(forecasts, panel.truth, panel.steps, panel.starts)
        self.is_known = ~np.isnan(self.history.truth)
        self.truth = self.history.truth[self.is_known]

    @cached_property
    def columns(self) -> Floats:
        """The rows with a truth. Where an expert sleeps, the average of the others stands in."""
        known = self.history.forecasts[self.is_known]
        if (is_asleep := np.isnan(known)).any():
            return np.where(is_asleep, np.nanmean(known, 1, keepdims=True), known)
        return known

    def losses(self, blends: Floats) -> Floats:
        """Of one forecast for each row with a truth, or of several in columns."""
        return -np.log(blends) if self.loss is None else self.loss(blends.T, self.truth).T

    @cached_property
    def column_totals(self) -> Floats:
        return np.asarray(self.losses(self.columns).sum(0))

    def running_totals(self, blends: Floats, rounds: Ints) -> Any:
        """The loss up to some rounds. Many series take turns, round by round."""
        order = self.history.steps[self.is_known].argsort(kind="stable")
        firsts = np.append(0, rounds[:-1])
        return np.add.reduceat(self.losses(blends)[order], firsts).cumsum(0)

    def widest_spread(self) -> float:
        """The most by which the gradient rewards of a row can differ, for weights from 0 to 1."""
        low, high = self.columns.min(1), self.columns.max(1)
        if self.loss is None:
            slope = 1 / low
        elif self.loss.squared:
            slope = 2 * np.maximum(high - self.truth, self.truth - low)
        else:
            slope = max(self.loss.over, self.loss.under)
        return float((slope * (high - low)).max())

    def series_index(self) -> pd.Index | None:
        """A label for each series, if there are many."""
        if not isinstance(self.index, pd.MultiIndex):
            return None
        return self.index[self.history.starts[:-1]].droplevel(-1)
