"""Columns of cells, before any cell is given a meaning."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa

from ts_gym.common import checks


@dataclass
class Grid:
    names: list[str]  # empty where a column has none
    columns: list[Any]  # Arrow arrays
    lines: Any = None  # each row's line in a text file or a sheet
    separator: str = ""
    ragged: list[str] = field(default_factory=list)  # what is wrong with each line left out
    indexed: int = 0  # how many of the first columns are a DataFrame's index

    def name(self, column: int) -> str:
        return self.names[column] or f"column_{column + 1}"

    def text(self, row: int, column: int) -> str:
        return str(self.columns[column][int(row)]).strip()

    def where(self, row: int, column: int | None = None) -> str:
        place = f"row {row + 1}"
        if self.lines is not None:
            place += f" (line {self.lines[row]})"
        if column is not None:
            place += f", column {self.name(column)!r}"
        return place

    def refuse_ragged(self, advice: str = "") -> None:
        if self.ragged:
            raise ValueError(f"ragged row: {self.ragged[0]}{advice}")


def check_size(rows: int, columns: int) -> None:
    checks.within_limit("the number of columns", columns, checks.MAX_COORDINATES)
    checks.within_limit("rows x columns", rows * columns, checks.MAX_TABLE_CELLS)


def from_frame(frame: pd.DataFrame) -> Grid:
    check_size(*frame.shape)
    levels = [frame.index.get_level_values(k) for k in range(frame.index.nlevels)]
    if frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame))):
        levels = []
    columns = [*levels, *(column for _, column in frame.items())]
    names = ["" if column.name is None else str(column.name) for column in columns]
    return Grid(names, [_to_arrow(column) for column in columns], indexed=len(levels))


def _to_arrow(column: Any) -> Any:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.array.to_timestamp()
    if isinstance(column.dtype, pd.CategoricalDtype | pd.SparseDtype):
        column = column.to_numpy()
    try:
        return pa.chunked_array([pa.array(column, from_pandas=True)])
    except (pa.ArrowException, OverflowError):  # cells of several types
        return pa.chunked_array([pa.array(pd.Series(column).astype("string"))])
