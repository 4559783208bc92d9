"""Long tables, which have a row for each round and expert."""

from typing import Any

import numpy as np
import pandas as pd

from ts_gym.common import checks
from ts_gym.common.arrays import Ints
from ts_gym.tables import cells, roles, totals
from ts_gym.tables.table import DROP, Table

MAX_PIVOTED_CELLS = 10**8


class LongTable(Table):
    """Its rows are the grid's until `_widen`, and rounds from then on."""

    way_out = f"fill it in, or {DROP}"
    sources: Any = None  # once it is wide: each long row's round, expert and place in the grid

    def where(self, row: int, expert: int) -> str:
        if self.sources is None:
            return super().where(row, expert)
        rounds, experts, rows = self.sources
        is_truth = expert == len(self.experts)
        if is_truth and self.columns.target is not None:
            return self.grid.where(self.origins[row], self.columns.target)
        name = self.target if is_truth else self.experts[expert]
        found = rows[(rounds == row) & (experts == self.names.index(str(name)))]
        if len(found):
            return self.grid.where(found[0], self.columns.experts[0])
        label = self.columns.labelling[0]
        place = self.grid.where(self.origins[row], label)
        return f"{place}: {self.grid.text(self.origins[row], label)!r} has no row for {name!r}"

    def _check_columns(self) -> None:
        if len(values := self.columns.names(self.columns.experts)) > 1:
            raise ValueError(
                f"a long table has one column of values, but it could be any of {values!s:.200}: "
                "name one with columns="
            )

    def _empty_rows(self) -> Any:
        """A blank beside a label and an expert's name is that expert's blank."""
        rows = super()._empty_rows()
        keys = [self.grid.columns[j] for j in (self.columns.pivot[0], self.columns.labelling[0])]
        return rows[cells.blanks(keys[0].take(rows)) | cells.blanks(keys[1].take(rows))]

    def _arrange(self) -> None:
        if self.columns.kept:
            self._leave_out_other_experts()
        self._keep_sound(np.isfinite(self.numbers) | self.missing)
        timeline = self._timeline(self._groups(self.columns.keys))
        if timeline.is_dated:
            marks = timeline.times()
        else:
            marks = self._groups(self.columns.labelling)[self.rows]
        series = self.series[self.rows]
        rounds = pd.factorize(series * (marks.max() + 1) + marks)[0]
        firsts = np.unique(rounds, return_index=True)[1]
        ranks = series[firsts].argsort(kind="stable")
        if self.options.order != "file":
            if self.options.order is None and not timeline.is_dated:
                timeline.refuse_unsteady()  # weeks may be shuffled, or start again
            ranks = timeline.sort(firsts, series[firsts])
        self._widen(rounds, firsts)
        if not self.columns.kept:
            totals.refuse_total_column(self.experts, self.numbers, "the name")
        self._follow(timeline, firsts[ranks], ranks)
        self._settle_blanks()

    def _leave_out_other_experts(self) -> None:
        experts = self._find_experts()
        is_kept = np.isin(self.names, self.columns.kept)
        if self.columns.target is None and self.options.target is not None:
            is_kept[self._find_truth()] = True
        self.rows = self.rows[is_kept[experts]]

    def _widen(self, rounds: Ints, firsts: Ints) -> None:
        experts = self._find_experts()
        size = len(firsts) * len(self.names)
        checks.within_limit("rounds x experts after pivot=", size, MAX_PIVOTED_CELLS)
        self._refuse_repeats(rounds * len(self.names) + experts)
        if len(firsts) == len(rounds) > len(self.names) > 1 and self.options.index is None:
            raise ValueError(
                f"no two rows share a label in {self.columns.names(self.columns.labelling)}: "
                "name the column that labels the rounds with index="
            )
        wide = np.full((len(self.names), len(firsts)), np.nan)
        wide[experts, rounds] = self.numbers[0, self.rows]
        self.experts = list(self.names)
        if self.columns.target is not None:
            wide = np.vstack([wide, self._agreed_truth(rounds, len(firsts))])
        elif self.options.target is not None:
            place = self._find_truth()
            self.target = self.experts.pop(place)
            wide = np.vstack([np.delete(wide, place, 0), wide[place]])
        self.sources = (rounds, experts, self.rows)
        self.origins = self.rows[firsts]
        self.series = self.series[self.origins]
        self.numbers = wide
        self.missing = np.isnan(wide)

    def _find_experts(self) -> Ints:
        """Set `names`, and give each row's place among them."""
        column = self.grid.columns[self.columns.pivot[0]].take(self.rows)
        experts = cells.groups([column])
        self.names = roles.names_in(column.take(np.unique(experts, return_index=True)[1]))
        return experts

    def _find_truth(self) -> int:
        if not (found := roles.matching(self.names, self.options.target)):
            checks.one_of("target", self.options.target, [*self.grid.names, *self.names])
            roles.find(self.grid, "target", self.options.target)  # several columns have that name
        if len(self.names) == 1:
            raise ValueError("it has no expert besides its target")
        return found[0]

    def _refuse_repeats(self, pairs: Ints) -> None:
        repeated = pd.Index(pairs).duplicated()
        if repeated.any():
            first, again = self.rows[pairs == pairs[repeated.argmax()]][:2]
            pivot = self.columns.pivot[0]
            label = self.grid.text(again, self.columns.labelling[0])
            advice = "delete one"
            if self.options.as_panel:
                advice += ", or name what tells them apart with series="
            raise ValueError(
                f"{self.grid.where(again, pivot)}: {self.grid.text(again, pivot)!r} repeats for "
                f"{label!r}, after {self.grid.where(first)}: {advice}"
            )

    def _agreed_truth(self, rounds: Ints, n_rounds: int) -> Any:
        is_known = ~self.missing[-1, self.rows]
        rows = self.rows[is_known]
        rounds = rounds[is_known]
        truth = np.full(n_rounds, np.nan)
        truth[rounds] = self.numbers[-1, rows]
        differs = truth[rounds] != self.numbers[-1, rows]
        if differs.any():
            peers = rows[rounds == rounds[differs.argmax()]]
            odd = peers[self.numbers[-1, peers] != self.numbers[-1, peers[0]]][0]
            target = self.columns.used[-1]
            raise ValueError(
                f"{self.grid.where(odd, target)}: {self.grid.text(odd, target)!r} differs from "
                f"{self.grid.text(peers[0], target)!r} in {self.grid.where(peers[0])}, but a round "
                "has one truth: correct it, or name what tells them apart with series="
            )
        return truth
