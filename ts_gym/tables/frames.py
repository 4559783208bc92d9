"""Tables whose rows are cases and not rounds: nothing is put in order, and text is allowed."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.tables import cells, clocks, roles
from ts_gym.tables.formats import read_grid
from ts_gym.tables.grid import Grid

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
MOST_NUMBERED_CATEGORIES = 20  # with more numbers than this, a word among them is a slip


def read_frame(source: Source, header: bool | None = None) -> pd.DataFrame:
    """Each column as numbers or as text, without empty lines and the columns that number rows."""
    with blaming(source):
        grid = read_grid(source, header, None)
        frame = _as_frame(grid, _data_columns(grid))
    if isinstance(source, pd.DataFrame):
        return frame.set_axis(source.index)
    written = np.array([~cells.blanks(column) for column in grid.columns]).any(0)
    return frame[written].reset_index(drop=True)


def read_samples(source: Source) -> dict[str, Floats]:
    """Each arm's observed rewards. Columns may differ in length, so missing cells are left out."""
    with blaming(source):
        grid = read_grid(source, None, None)
        times = [j for j in range(len(grid.names)) if roles.tells_time(grid, j)]
        for j in times:
            _refuse_footer(grid, j)
        columns = _data_columns(grid)
        frame = _as_frame(grid, [j for j in columns if j not in times])
        ids = [j for j in columns if roles.identifies_rows(grid, j) and grid.names[j]]
        if odd := [*map(grid.name, ids), *frame.select_dtypes(exclude="number")]:
            raise ValueError(
                f"column {odd[0]!r} is not one arm's rewards: laws= needs a column for each arm"
            )
    return {str(name): column.dropna().to_numpy() for name, column in frame.items()}


def _refuse_footer(grid: Grid, j: int) -> None:
    """A last row such as Total, below dates or numbers, would pass for one more reward."""
    rows = np.flatnonzero(~cells.blanks(grid.columns[j])).tolist()
    ends = [str(grid.columns[j][row]) for row in rows[:1] + rows[-1:]]
    if [any(map(str.isdigit, text)) for text in ends] == [True, False]:
        raise ValueError(f"{grid.where(rows[-1], j)}: {ends[1]!r:.60} is no round: delete the row")


@contextmanager
def blaming(source: Source, takes_options: bool = False) -> Iterator[None]:
    """Put the source in front of any error. Only some callers take the options that one names."""
    try:
        yield
    except (ValueError, EOFError, pa.ArrowException) as error:
        where = "the DataFrame" if isinstance(source, pd.DataFrame) else source
        message = f"{where}: {error}"
        if "say which" in str(error) and not takes_options:
            message += " in pandas.read_csv, and pass the DataFrame"
        raise ValueError(message) from None


def _data_columns(grid: Grid) -> list[int]:
    return [j for j in range(grid.indexed, len(grid.names)) if not _is_no_data(grid, j)]


def _as_frame(grid: Grid, kept: list[int]) -> pd.DataFrame:
    grid.refuse_ragged()
    if not kept or not len(grid.columns[0]):
        raise ValueError("it has no data")
    roles.refuse_duplicates(grid, kept)
    decimal = cells.decimal_mark([grid.columns[j] for j in kept], grid.separator)
    return pd.DataFrame({grid.name(j): typed(grid, j, decimal) for j in kept})


def _is_no_data(grid: Grid, j: int) -> bool:
    """Padding, or an id. In a table that is sorted by class, an id would give the answer away."""
    if roles.is_padding(grid, j):
        return True
    if not roles.identifies_rows(grid, j):
        return False
    column = grid.columns[j].filter(~cells.blanks(grid.columns[j]))
    return bool(len(pc.unique(column)) == len(column))


def typed(grid: Grid, j: int, decimal: str) -> Any:
    column = grid.columns[j]
    if pa.types.is_duration(column.type):
        return column.to_pandas().dt.total_seconds().to_numpy()
    if clocks.holds_dates(column) and (dates := _dates(grid, j)) is not None:
        return (dates - pd.Timestamp(0, tz="UTC")).total_seconds().to_numpy()
    numbers = cells.to_numbers(column, decimal)
    if not cells.is_text(column):
        return numbers
    texts = pc.utf8_trim_whitespace(column)
    others = pc.unique(texts.filter(np.isnan(numbers))).drop_null().to_pylist()
    words = [text for text in others if cells.is_word(text)]
    if not words:
        return numbers
    if len(np.unique(numbers)) > MOST_NUMBERED_CATEGORIES:
        row = pc.index(texts, words[0]).as_py()
        raise ValueError(f"{grid.where(row, j)}: {words[0]!r:.60} is not a number like the others")
    return np.where(cells.blanks(column), None, texts.to_numpy())


def _dates(grid: Grid, j: int) -> Any:
    readings = clocks.readings(grid.columns[j])
    if not readings or not isinstance(readings[0], pd.DatetimeIndex):
        return None
    if not all(readings[0].equals(other) for other in readings):
        raise clocks.unclear_order(grid.name(j))
    return pd.to_datetime(readings[0], utc=True)


def find_column(frame: pd.DataFrame, option: str, name: Any) -> Any:
    """A column by its name, in any letter case, or else by its position."""
    names = [cells.tidy_name(str(column)) for column in frame.columns]
    if str(name) in names:
        return frame.columns[names.index(str(name))]
    return frame.columns[roles.find(Grid(names, []), f"{option} column", name)]


def refuse_gaps(name: str, frame: pd.DataFrame) -> None:
    missing = frame.isna().to_numpy() | frame.isin([np.inf, -np.inf]).to_numpy()
    if missing.any():
        row, column = np.argwhere(missing)[0]
        raise ValueError(
            f"{name}: row {row + 1}, column {frame.columns[column]!r} is missing, NaN or "
            "infinite: fill it in, or drop the row"
        )


def as_numbers(name: str, frame: pd.DataFrame, most_columns: int) -> pd.DataFrame:
    """With a column of 0s and 1s for each value of each text column."""
    refuse_gaps(name, frame)
    counts = frame.select_dtypes(exclude="number").nunique()
    width = frame.shape[1] - len(counts) + counts.sum()
    if len(counts) and (width > most_columns or counts.max() > max(50, len(frame) / 2)):
        raise ValueError(
            f"{name}: column {counts.idxmax()!r} has {counts.max():,} different texts, too many "
            "for a column each: drop it, or turn it into numbers"
        )
    checks.within_limit(f"the number of columns of {name}", width, most_columns)
    checks.within_limit(f"rows x columns of {name}", width * len(frame), checks.MAX_TABLE_CELLS)
    return pd.get_dummies(frame, prefix_sep="=", dtype=float)
