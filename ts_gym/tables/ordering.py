"""The order of the rows that makes time run forward."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ts_gym.common.arrays import Ints
from ts_gym.tables import cells, clocks, roles
from ts_gym.tables.grid import Grid

KEEP = "keep the rows as they are with order='file'"


class Timeline:
    """What the label columns of some rows say. The first of `columns` is the main one.

    Time runs within each of the `groups`, whose rows need not be adjacent.
    """

    def __init__(self, grid: Grid, columns: list[int], rows: Any, groups: Ints) -> None:
        self.grid = grid
        self.columns = columns
        self.rows = rows
        self.groups = groups
        self.grouped = groups.argsort(kind="stable")
        self.texts = pd.Index(grid.columns[columns[0]].take(rows).to_pandas())
        self.labels = self.texts
        self.misfits = np.zeros(len(rows), bool)
        self.parts: list[list[Ints]] = []  # each column's readings as ranks, the largest unit first
        self.calendar: list[Ints] = []  # the parts that tell the time, unlike "store 2"
        self.is_strict = False  # hours start again, and text need not be about time at all
        self.is_dated = False  # whether equal labels mean the same round
        self._has_day = False
        for j in sorted(columns, key=lambda j: roles.unit(grid, j)):
            self._read_column(j)

    def _read_column(self, j: int) -> None:
        name = self.grid.names[j]
        column = self.grid.columns[j].take(self.rows)
        is_main = j == self.columns[0]
        found = clocks.readings(column)
        steady = [times for times in found if self._is_steady(times)]
        found = steady or found
        if is_main and found and all(map(found[0].equals, found)) and not found[0].hasnans:
            self.labels = found[0]

        is_dated = _is_calendar(found, column, bool(steady))
        if roles.identifies_rows(self.grid, j) and not is_dated:
            return  # sorting or joining leaves such numbers in any order
        if is_dated or (found and roles.COUNTER.fullmatch(name)):
            self.is_strict = True
        is_dated |= bool(found and roles.CALENDAR.fullmatch(name))
        found = found or [clocks.numbers_within(pd.Index(column.to_pandas()))]
        if 2 * found[0].notna().sum() <= len(self.rows):
            return

        self._add_part(j, found, is_dated)
        if is_main:
            is_merged = cells.blanks(column) & (len(self.columns) > 1)
            self.misfits |= found[0].isna() & ~is_merged

    def _add_part(self, j: int, readings: list[pd.Index], is_dated: bool) -> None:
        self.parts.append([_ranks(times) for times in readings])
        self.is_dated |= is_dated or self.is_strict
        # Beside a date, a step or period may count how far ahead a forecast looks.
        looks_ahead = self._has_day and roles.COUNTER.fullmatch(self.grid.names[j])
        if is_dated or (roles.tells_time(self.grid, j) and not looks_ahead):
            self.calendar.append(self.parts[-1][0])
        self._has_day |= readings[0].dtype.kind == "M"

    def times(self, reading: int = 0) -> Ints:
        return self._combined([part[reading % len(part)] for part in self.parts])

    def dates(self) -> Ints:
        """Equal for rows of one date or round. Other labels count only while they stay the same."""
        dates = self._combined(self.calendar).copy()
        if not self.is_dated:
            times = self.times() if self.parts else np.arange(len(self.texts))
            dates[self.grouped] = (np.diff(times[self.grouped], prepend=-1) != 0).cumsum()
        return np.where(self.misfits, dates.max() + self.misfits.cumsum(), dates)

    def order(self, sort: bool) -> Ints:
        """Group by group, oldest first."""
        if not self.parts:
            if sort:
                raise self._fault(0, "has no order to sort by")
            return self.grouped
        times = self.times()
        later, moves = self._moves(times)
        repeats = later[moves == 0]
        if self.is_strict:
            repeats = np.flatnonzero(pd.Index(self._combined([self.groups, times])).duplicated())
        if len(repeats):
            advice = f"{roles.REGROUP}, or {KEEP}"
            raise self._fault(repeats.min(), f"repeats, but a round is one row: {advice}")
        stays = np.zeros(len(times), bool)
        if not sort:
            strays, share_falling = self._strays(times)
            if not self.is_strict:  # as from Dec 31 to Jan 1
                stays = np.isin(self.groups, self.groups[strays]) & (share_falling < 0.8)
            self._refuse_strays(strays[~stays[strays]])
        return self.sort(np.arange(len(times)), self.groups, stays)

    def sort(self, rows: Ints, groups: Ints, stays: Any = False) -> Ints:
        """The order of some rows by group and time. Those that stay are sorted by group alone."""
        readings = (0, 1, -1) if any(len(part) > 1 for part in self.parts) else (0,)
        orders = [np.lexsort((np.where(stays, 0, self.times(k)[rows]), groups)) for k in readings]
        if any((order != orders[0]).any() for order in orders):
            advice = f"write dates as 2024-01-31, or {KEEP}"
            raise self._fault(0, f"may have the day or the month first: {advice}")
        return orders[0]

    def refuse_unsteady(self) -> None:
        self._refuse_strays(self._strays(self.times())[0])

    def _refuse_strays(self, strays: Ints) -> None:
        if len(strays):
            advice = f"sort the rows with order='sorted', or {KEEP}"
            raise self._fault(strays.min(), f"is out of order: {advice}")

    def _moves(self, times: Any) -> tuple[Ints, Any]:
        """The rows that follow another in their group, and how far time moved between them."""
        rows = self.grouped[pd.notna(times)[self.grouped]]
        follows = np.diff(self.groups[rows]) == 0
        return rows[1:][follows], np.diff(times[rows])[follows]

    def _strays(self, times: Any) -> tuple[Ints, Any]:
        """The rows that go against their group, and for every row how often its group falls."""
        later, moves = self._moves(times)
        size = self.groups.max() + 1
        falls = np.bincount(self.groups[later], moves < 0, size)
        rises = np.bincount(self.groups[later], moves > 0, size)
        share_falling = (falls / np.maximum(falls + rises, 1))[self.groups]
        return later[np.where(share_falling[later] > 0.5, moves > 0, moves < 0)], share_falling

    def _is_steady(self, times: pd.Index) -> bool:
        return not len(self._strays(np.where(times.isna(), np.nan, _ranks(times)))[0])

    def _combined(self, parts: list[Ints]) -> Ints:
        """One clock from several."""
        total = parts[0] if parts else np.zeros(len(self.texts), np.int64)
        for ranks in parts[1:]:
            total = pd.factorize(total * (ranks.max() + 1) + ranks, sort=True)[0]
        return total

    def _fault(self, row: Any, cause: str) -> ValueError:
        basis = "" if self.labels.dtype.kind in "iufM" else ", judged by the numbers in it,"
        place = self.grid.where(self.rows[row], self.columns[0])
        return ValueError(f"{place}: {str(self.texts[row])!r}{basis} {cause}")


def _ranks(times: pd.Index) -> Ints:
    """A merged cell repeats the one above."""
    return np.asarray(pd.Series(times).ffill().bfill().factorize(sort=True)[0])


def _is_calendar(found: list[pd.Index], column: Any, is_steady: bool) -> bool:
    """Whether labels are dates, years in order, or text with a year in it."""
    if not found:
        return any(re.search(r"\b(19|20)\d\d\b", text) for text in cells.sample(column, 1))
    if found[0].dtype.kind == "M":
        return True
    return is_steady and found[0].min() in cells.YEARS and found[0].max() in cells.YEARS
