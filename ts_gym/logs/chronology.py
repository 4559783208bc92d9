"""The order of a log's rows in time. Unlike a table's rounds, many may share one time."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ts_gym.tables import cells, clocks, roles
from ts_gym.tables.grid import Grid

# Sorting by a customer's birthday, or by the time spent on a page, would wreck a replay.
_DATES = re.compile(
    r"(?i)|(event|log(ged)?|created)?.?(at|date|datum|day|(date)?.?time(stamp)?|ts)"
)
_STAMPS = re.compile(r"(?i)timestamp|ts")
_COUNTS = re.compile(r"(?i)round|step|t")
AS_THEY_ARE = slice(None)
REVERSED = slice(None, None, -1)


def time_order(grid: Grid, candidates: list[int], context: list[int]) -> tuple[Any, str]:
    """An index that puts the rows oldest first, and what it does, in words."""
    dated = [j for j in candidates if clocks.holds_days(grid.columns[j])]
    named = [j for j in dated if _DATES.fullmatch(grid.names[j])]
    named += [j for j in candidates if _STAMPS.fullmatch(grid.names[j])]
    named += [j for j in candidates if j not in context and _counts_rows(grid, j)]
    others = dated + [j for j in candidates if roles.tells_time(grid, j)]
    for j in dict.fromkeys(named + others):
        readings = _readings(grid.columns[j])
        by = f"by {grid.name(j)!r}"
        if not readings or readings[0].min() == readings[0].max():
            continue
        if any(times.is_monotonic_increasing for times in readings):
            return AS_THEY_ARE, f"in order {by}"
        if any(times.is_monotonic_decreasing for times in readings):
            return REVERSED, f"reversed {by}"
        if j in named:
            return _sorting(grid, j, readings), f"sorted {by}"
    return AS_THEY_ARE, "in the order given"


def _counts_rows(grid: Grid, j: int) -> bool:
    """Unlike a temperature called t, or the step of a funnel."""
    if not _COUNTS.fullmatch(grid.names[j]):
        return False
    numbers = pd.Index(cells.to_numbers(grid.columns[j])).dropna()
    return bool(numbers.is_unique and not (numbers % 1).any())


def _readings(column: Any) -> list[pd.Index]:
    if cells.is_text(column) and clocks.holds_dates(column):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):  # ISO dates need no Python object for each row
                return clocks.readings(column.cast(pa.timestamp("ns", zone)))
    return clocks.readings(column)


def _sorting(grid: Grid, j: int, readings: list[pd.Index]) -> Any:
    if readings[0].hasnans:
        row = int(readings[0].isna().argmax())
        raise ValueError(f"{grid.where(row, j)} has no time: fill it in, or drop the row")
    order, *rivals = (times.argsort(kind="stable") for times in readings)
    if not all(np.array_equal(order, rival) for rival in rivals):
        raise clocks.unclear_order(grid.name(j))
    return order
