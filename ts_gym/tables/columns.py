"""The part that each column plays, from the options and from what the columns look like."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ts_gym.tables import cells, clocks, roles
from ts_gym.tables.grid import Grid
from ts_gym.tables.options import Options


class Columns:
    """Positions in a grid. `used` lists the experts, or a long table's values, then any target."""

    def __init__(self, grid: Grid, options: Options) -> None:
        if not grid.columns or not len(grid.columns[0]):
            raise ValueError("it has no rows of numbers")
        self.grid = grid
        self.series = [roles.find(grid, "series column", name) for name in options.series]
        self.pivot = [] if options.pivot is None else [roles.find(grid, "pivot", options.pivot)]
        self.keys = self.series + self.pivot
        self.target = self._find_target(options.target)
        self.kept, wanted = self._split_choice(options.columns)
        chosen = [roles.find(grid, "column", name) for name in wanted or ()]
        named = self._find_index(options.index)
        present = [
            j
            for j in range(len(grid.names))
            if j not in self.keys and not roles.is_padding(grid, j)
        ]
        free = self._unclaimed(present, [self.target, *chosen, *named, *self.keys])

        run = self._longest_run()
        self.labelling = list(named)
        if options.index is not False and len(present) > 1:
            self.labelling += roles.find_labels(run, free, present)
        self.wordy: list[int] = []
        if wanted is None:
            chosen, self.wordy = self._numbers_and_words(free)
            if not self.pivot:
                roles.refuse_long_table(run, self.labelling + self.wordy, len(chosen))

        self.experts = [j for j in chosen if j != self.target]
        if not self.experts:
            raise ValueError("it has no column of numbers besides its labels and target")
        self.used = self.experts + ([] if self.target is None else [self.target])
        roles.refuse_duplicates(grid, self.used)
        if self.pivot:
            self.labelling = self._labels_of_long_table(named)

    def names(self, columns: list[int]) -> list[str]:
        return [self.grid.name(j) for j in columns]

    def _split_choice(self, names: list[Any] | None) -> tuple[list[str], list[Any] | None]:
        """The experts that `columns=` names among the values of the pivot, and then the columns."""
        if not (self.pivot and names):
            return [], names
        experts = roles.names_in(pc.unique(self.grid.columns[self.pivot[0]]))
        kept, others = [], []
        for name in names:
            could_be_expert = isinstance(name, str) and not roles.matching(self.grid.names, name)
            if could_be_expert and (found := roles.matching(experts, name)):
                kept.append(experts[found[0]])
            else:
                others.append(name)
        return kept, others or None

    def _find_target(self, name: Any) -> int | None:
        try:
            return None if name is None else roles.find(self.grid, "target", name)
        except ValueError:
            if self.pivot:  # it may be one of that column's values
                return None
            raise

    def _find_index(self, index: Any) -> list[int]:
        if index is None or index is False:
            return []
        return [0 if index is True else roles.find(self.grid, "index", index)]

    def _unclaimed(self, present: list[int], claimed: list[int | None]) -> list[int]:
        for j in self.keys:
            if claimed.count(j) > 1:
                name = self.grid.name(j)
                raise ValueError(f"column {name!r} is named twice, but can play one part")
        return sorted(set(present) - set(claimed))

    def _numbers_and_words(self, free: list[int]) -> tuple[list[int], list[int]]:
        """The free columns that are no labels: those to play, and those to ignore."""
        free = [j for j in free if j not in self.labelling and j >= self.grid.indexed]
        is_ignored = _holds_no_numbers if self.pivot else cells.holds_only_words
        wordy = [j for j in free if is_ignored(self.grid.columns[j])]
        return [j for j in free if j not in wordy], wordy

    def _longest_run(self) -> Grid:
        """The rows of one series and expert: only there does a counter look like one."""
        if not self.keys:
            return self.grid
        keys = [self.grid.columns[j] for j in self.keys]
        groups = cells.groups(keys)
        sizes = np.bincount(groups, weights=~cells.blanks(keys[0]))
        rows = np.flatnonzero(groups == sizes.argmax())
        columns = [column.take(rows) for column in self.grid.columns]
        return replace(self.grid, columns=columns, lines=rows)  # no index counts a run's rounds

    def _labels_of_long_table(self, named: list[int]) -> list[int]:
        """Only those that the rows of one round share: no row numbers, nor a date of issue."""
        grid = self.grid
        found = [j for j in self.labelling if j not in named]
        dated = [j for j in found if clocks.holds_days(grid.columns[j])]
        if named:
            return named + [j for j in found if j not in dated and roles.tells_time(grid, j)]
        if len(dated) > 1:
            raise ValueError(
                f"the columns {self.names(dated)} all hold dates: "
                "name the one that labels the rounds with index="
            )
        if not found:
            raise ValueError("a long table needs a column that labels the rounds: give index=")
        return [j for j in found if j in dated or not roles.identifies_rows(grid, j)] or found[-1:]


def _holds_no_numbers(column: Any) -> bool:
    return not any(map(cells.is_number, cells.sample(column.filter(~cells.missing(column)))))
