"""Forecasts of one or many series, with their truths."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from ts_gym.common.arrays import Floats, Ints
from ts_gym.tables import cells
from ts_gym.tables.table import Table


@dataclass(eq=False)
class Panel:
    """Rows are grouped by series, in order of first appearance, and run oldest first in each."""

    forecasts: pd.DataFrame
    """A column for each expert, NaN where it is asleep. Indexed by any series, then the label."""
    truth: Floats
    """NaN in the pending rows, which are the last of their series."""
    starts: Ints
    """The first row of each series, then the number of rows."""
    steps: Ints
    """Each row's round within its series, from 0. Rows that share a date share a step."""
    series: list[str]
    """The names of the columns that tell series apart."""


def as_panel(table: Table) -> Panel:
    numbers = table.played()
    is_first = np.diff(table.series[table.rows], prepend=-1) != 0
    starts = np.append(np.flatnonzero(is_first), len(is_first))
    series = table.columns.names(table.columns.series)
    index = table.labels
    if series:
        sizes = np.diff(starts)
        levels = [_ids(table, j, starts[:-1]).repeat(sizes) for j in table.columns.series]
        if index is None:
            index = pd.Index(_count_within(np.ones_like(is_first), starts))
        index = pd.MultiIndex.from_arrays([*levels, index], names=[*series, index.name])
    forecasts = pd.DataFrame(numbers[:, :-1], index, table.experts, copy=False)
    steps = _count_within(_opens_round(table), starts)
    return Panel(forecasts, numbers[:, -1].copy(), starts, steps, series)


def _count_within(opens: np.ndarray, starts: Ints) -> Ints:
    counts = opens.cumsum()
    return np.asarray(counts - counts[starts[:-1]].repeat(np.diff(starts)))


def _opens_round(table: Table) -> np.ndarray:
    """Whether each row has another date than the row before it."""
    if table.dates is None:
        return np.ones(len(table.rows), bool)
    dates = table.series[table.rows] * (table.dates.max() + 1) + table.dates
    opens = np.diff(dates, prepend=-1) != 0
    returns = opens & pd.Index(dates).duplicated()
    if returns.any():
        row = table.origins[table.rows[returns.argmax()]]
        label = table.columns.labelling[0]
        raise ValueError(
            f"{table.grid.where(row, label)}: {table.grid.text(row, label)!r} comes again after "
            "other dates, so its truth would be known too early: name the column that tells series "
            "apart with series=, or sort the rows by date"
        )
    return np.asarray(opens)


def _ids(table: Table, j: int, firsts: Ints) -> pd.Index:
    """Each series' value in a column. In a text file 7 is a number, but 007 is not."""
    ids = cells.trimmed(table.grid.columns[j].take(table.origins[table.rows[firsts]]))
    if table.grid.lines is not None:
        with suppress(pa.ArrowInvalid):
            numbers = ids.cast(pa.int64())
            ids = numbers if numbers.cast(ids.type).equals(ids) else ids
    return pd.Index(ids.to_pandas())
