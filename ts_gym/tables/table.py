"""From a grid of cells to labelled rows of numbers, oldest first."""

from collections import Counter
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ts_gym.common.arrays import Floats, Ints
from ts_gym.tables import cells, roles, totals
from ts_gym.tables.columns import Columns
from ts_gym.tables.grid import Grid
from ts_gym.tables.layout import is_remark
from ts_gym.tables.options import Options
from ts_gym.tables.ordering import KEEP, Timeline

DROP = "drop incomplete rows with drop_incomplete=True"


class Table:
    """`numbers` has a line for each of the `experts`, then any target, which is NaN if pending.

    `rows` picks those that are played, in order, and `labels` and `dates` are theirs.
    """

    way_out = f"choose other columns with columns=, or {DROP}"

    def __init__(self, grid: Grid, options: Options) -> None:
        self.grid = grid
        self.options = options
        self.columns = columns = Columns(grid, options)
        self.experts = columns.names(columns.experts)
        self.absent: list[str] = []  # the experts that are blank throughout
        self.target = None if columns.target is None else grid.name(columns.target)
        self.origins: Any = np.arange(len(grid.columns[0]))  # each row's place in the grid
        self.series = self._groups(columns.series)
        self.labels: pd.Index | None = None
        self.dates: Ints | None = None
        self._read_numbers()
        self._check_columns()
        if not options.drop_incomplete:
            grid.refuse_ragged(f": correct it, or {DROP}")
        empty = self._empty_rows()
        self.rows = np.delete(self.origins, empty)
        self.left_out = Counter(empty=len(empty), dropped=len(grid.ragged))
        self._leave_out_footer()
        for j in columns.keys:
            cause = f"names no series or expert: fill it in, or {DROP}"
            self._keep(~cells.blanks(grid.columns[j])[self.rows], j, cause)
            roles.refuse_respellings(grid, j, self.rows)
        self._arrange()
        if self.target is not None:
            self._settle_pending()
        follows = np.diff(self.series[self.rows]) == 0
        self.reordered = bool((np.diff(self.rows)[follows] < 0).any())

    def played(self) -> Floats:
        """The numbers as (rows, experts and target)."""
        is_whole = np.array_equal(self.rows, np.arange(self.numbers.shape[1]))
        return (self.numbers if is_whole else self.numbers.take(self.rows, axis=1)).T

    def where(self, row: int, expert: int) -> str:
        return self.grid.where(row, self._column_of(expert))

    def _column_of(self, expert: int) -> int:
        return [j for j in self.columns.used if self.grid.name(j) not in self.absent][expert]

    def _groups(self, columns: list[int]) -> Ints:
        if not columns:
            return np.zeros(len(self.origins), np.int64)
        return cells.groups([self.grid.columns[j] for j in columns])

    def _read_numbers(self) -> None:
        columns = [self.grid.columns[j] for j in self.columns.used]
        decimal = self.options.decimal or cells.decimal_mark(columns, self.grid.separator)
        self.numbers = np.empty((len(columns), len(columns[0])))
        self.missing: Any = np.zeros(self.numbers.shape, bool)
        for line, missing, column in zip(self.numbers, self.missing, columns, strict=True):
            np.concatenate([cells.to_numbers(chunk, decimal) for chunk in column.chunks], out=line)
            if len(gaps := np.flatnonzero(np.isnan(line))):
                missing[gaps] = cells.missing(column.take(gaps))

    def _check_columns(self) -> None:
        if self.options.columns is None:
            totals.refuse_total_column(self.experts, self.numbers)

    def _empty_rows(self) -> Any:
        """Of rows with no number, the lines that are blank but for a label or a remark."""
        suspects = np.flatnonzero(~np.isfinite(self.numbers).any(0))
        if self.grid.lines is None or not len(suspects):
            return suspects[:0]
        used = self.columns.used
        blank: Any = np.array([cells.blanks(self.grid.columns[j].take(suspects)) for j in used])
        texts = self.grid.columns[0].take(suspects).to_pylist()
        if 0 in used and len(used) > 1:
            blank[used.index(0)] |= [is_remark([text]) for text in texts]
        return suspects[blank.all(0) | [text.startswith("# ") for text in texts]]

    def _leave_out_footer(self) -> None:
        """Last rows called Total, Max or the like. A total among the rounds is refused."""
        for j in self.columns.keys:
            if cells.is_text(self.grid.columns[j]):
                self._cut_footer_by_key(j)
        for j in self.columns.labelling or self.columns.wordy:
            if cells.is_text(self.grid.columns[j]):
                self._cut_footer_by_label(j)

    def _cut_footer_by_key(self, j: int) -> None:
        """A series may be called Total, and a model Mean, so the row must also stand out."""
        column = self.grid.columns[j].take(self.rows)
        if labelling := self.columns.labelling:
            is_odd = cells.blanks(self.grid.columns[labelling[0]])[self.rows]
        else:
            is_odd = ~column.to_pandas().duplicated(keep=False).to_numpy()
        self._cut_footer(is_odd & totals.starts_with(column, totals.SUMMARY))

    def _cut_footer_by_label(self, j: int) -> None:
        column = self.grid.columns[j]
        is_summary = totals.starts_with(column.take(self.rows), totals.SUMMARY)
        is_alone = is_summary[-2:].tolist() in ([False, True], [True])
        if not (is_alone and self._is_only_called_max(column)):
            self._cut_footer(is_summary)
        is_round = ~totals.starts_with(column.take(self.rows), totals.TOTAL)
        self._keep(is_round, j, f"is a total among the rounds: delete it, or {DROP}")

    def _cut_footer(self, is_summary: Any) -> None:
        self._select(np.logical_or.accumulate(~is_summary[::-1])[::-1], "dropped")

    def _is_only_called_max(self, labels: Any) -> bool:
        """Whether the last row is someone's of that name, among other names."""
        if str(labels[int(self.rows[-1])]).strip() != "Max" or not cells.holds_only_words(labels):
            return False
        return bool((self.numbers[:, self.rows[:-1]] > self.numbers[:, self.rows[-1:]]).any())

    def _arrange(self) -> None:
        order = self.options.order
        self._settle_blanks()
        if self.columns.labelling:
            timeline = self._timeline(self.series)
            ranks = timeline.grouped if order == "file" else timeline.order(order == "sorted")
            self._follow(timeline, ranks, self.rows[ranks])
        elif order == "sorted":
            raise ValueError("it has no label column to sort by: name one with index=")
        else:
            self.rows = self.rows[self.series[self.rows].argsort(kind="stable")]
        has_times = self.labels is not None and self.labels.dtype.kind in "iufM"
        if order is None and not has_times:
            lines = np.where(self.missing[:3], 0, self.numbers[:3])[:, self.rows].T
            if totals.ends_in_sum(lines):
                place = self.where(self.rows[-1], 0)
                raise ValueError(
                    f"{place}: the row is the sum of those above: delete it, or {KEEP}"
                )

    def _timeline(self, groups: Ints) -> Timeline:
        labelling = self.columns.labelling
        timeline = Timeline(self.grid, labelling, self.rows, groups[self.rows])
        if self.options.order != "file" and timeline.misfits.any():
            cause = f"is not a date or number like the other labels: {DROP}, or {KEEP}"
            self._keep(~timeline.misfits, labelling[0], cause)
            timeline = Timeline(self.grid, labelling, self.rows, groups[self.rows])
        return timeline

    def _follow(self, timeline: Timeline, places: Ints, rows: Ints) -> None:
        """Play these rows, which have these places in the timeline."""
        self.rows = rows
        self.labels = timeline.labels[places].rename(self.grid.name(self.columns.labelling[0]))
        self.dates = timeline.dates()[places]

    def _settle_blanks(self) -> None:
        """In a panel, an expert is asleep where its cell is blank. Elsewhere that is a fault."""
        options = self.options
        if options.as_panel and len(self.rows):
            self._leave_out_absent()
        sound: Any = np.isfinite(self.numbers)
        has_sleepers = options.as_panel and not options.drop_incomplete
        if has_sleepers:
            sound |= self.missing
        if options.pending:
            sound[-1] = True  # it is judged once the order is known
        self._keep_sound(sound)
        if has_sleepers:
            self._select(~self.missing[:-1].all(0)[self.rows], "skipped")

    def _leave_out_absent(self) -> None:
        is_absent: Any = self.missing[:-1].take(self.rows, axis=1).all(1)
        if is_absent.all():
            raise ValueError("it has no forecasts: every expert's cells are blank")
        if is_absent.any():
            self.absent = list(compress(self.experts, is_absent))
            self.experts = list(compress(self.experts, ~is_absent))
            self.numbers = self.numbers[np.append(~is_absent, True)]
            self.missing = self.missing[np.append(~is_absent, True)]

    def _settle_pending(self) -> None:
        """Only the latest rows of a series may lack their target."""
        series = self.series[self.rows]
        is_pending = (np.diff(series, append=-1) != 0) & self.options.pending
        self.numbers[-1, self.rows[is_pending]] = np.nan
        is_known = np.isfinite(self.numbers[-1, self.rows])
        if self.options.as_panel:
            awaits_known = pd.Series(is_known[::-1]).groupby(series[::-1]).cummax().to_numpy()[::-1]
            is_pending |= self.missing[-1, self.rows] & ~awaits_known
        sound = np.ones(self.numbers.shape, bool)
        sound[-1, self.rows] = is_known | is_pending
        self._keep_sound(sound)
        if not is_known.any():
            raise ValueError(f"it needs a row that is not pending, with a truth in {self.target!r}")

    def _keep(self, kept: Any, column: int, cause: str) -> None:
        """The rows whose label or key is sound."""
        if (row := self._drop_or_blame(kept)) is not None:
            text = self.grid.text(row, column)
            raise ValueError(f"{self.grid.where(row, column)}: {text!r:.60} {cause}")

    def _keep_sound(self, sound: Any) -> None:
        """The rows in which each of `numbers` is sound."""
        if (row := self._drop_or_blame(sound.all(0)[self.rows])) is not None:
            raise ValueError(self._fault(row, int(sound[:, row].argmin())))

    def _drop_or_blame(self, kept: Any) -> int | None:
        """Drop the other rows, if that is allowed, or else give the first of them."""
        if not len(kept):
            raise ValueError("it has no rows of numbers")
        if not (kept.all() or (self.options.drop_incomplete and kept.any())):
            return int(self.rows[kept.argmin()])
        self._select(kept, "dropped")
        return None

    def _select(self, kept: Any, why: str) -> None:
        self.left_out[why] += int((~kept).sum())
        self.rows = self.rows[kept]
        self.labels = None if self.labels is None else self.labels[kept]
        self.dates = None if self.dates is None else self.dates[kept]

    def _fault(self, row: int, expert: int) -> str:
        fault = "the cell is missing"
        if not self.missing[expert, row]:
            fault = f"{self.grid.text(row, self._column_of(expert))!r:.60} is not a finite number"
        message = f"{self.where(row, expert)}: {fault}: {self.way_out}"
        if self.target is None or expert < len(self.numbers) - 1:
            return message
        if self.options.as_panel:
            return f"{message}; only the latest truths of a series may be blank"
        return f"{message}; if the latest truth is still to come, use pending=True"
