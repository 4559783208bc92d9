"""From a file of rewards, losses, prices or forecasts to a table of rewards."""

import zlib
from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ts_gym.common import checks, notation
from ts_gym.common.arrays import Floats
from ts_gym.common.losses import loss_named
from ts_gym.tables.formats import read_grid
from ts_gym.tables.frames import Source, blaming
from ts_gym.tables.options import Options
from ts_gym.tables.panel import as_panel
from ts_gym.tables.pivot import LongTable
from ts_gym.tables.sheet import Sheet
from ts_gym.tables.table import Table

_MARK = "ts_gym.rewards"  # in the attrs of a table that needs no more reading


def read_rewards(path: str | PathLike[str] | pd.DataFrame, **options: Any) -> pd.DataFrame:
    """Read a file or a DataFrame as a table of rewards, for an environment's `rewards=`.

    The result has a row for each round, oldest first, and a column for each expert. The table must
    be one series with no blanks; for any other, see `ts_gym.data.read_sheet`.

    Args:
        path: A CSV, TSV, .xlsx, Parquet or .npy file, or a DataFrame.
        **options: Those of `ts_gym.data.read_sheet`, such as `values="prices"`.

    >>> errors = pd.DataFrame({"arima": [0.5, 0.25], "naive": [1.5, 0.75]})
    >>> read_rewards(errors, values="losses")
       arima  naive
    0  -0.50  -1.50
    1  -0.25  -0.75
    """
    notation.check_keywords("reading option", options, notation.keywords(read_sheet))
    defaults = read_sheet.__kwdefaults__ or {}
    return _read(path, Options(**defaults | options, as_panel=False)).rewards


def read_sheet(
    path: str | PathLike[str] | pd.DataFrame,
    *,
    values: str = "rewards",
    target: str | int | None = None,
    loss: str = "absolute",
    series: str | int | Sequence[str | int] | None = None,
    pivot: str | int | None = None,
    columns: Sequence[str | int] | None = None,
    index: str | int | bool | None = None,
    drop_incomplete: bool = False,
    order: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    pending: bool = False,
) -> Sheet:
    """Read a table, and keep what was found. Nothing is rescaled or filled in.

    An expert is asleep where its forecast is blank. The latest rows of a series are pending if
    their target is blank.

    Args:
        path: A CSV, TSV, .xlsx, Parquet or .npy file, or a DataFrame.
        values: What the cells are. "rewards"; "losses", which are negated; "prices" or "relatives",
            which give log returns; or "forecasts", whose errors are negated.
        target: For forecasts, the column with the truth, or the value of `pivot` that marks it.
        loss: For forecasts, "absolute", "squared" or "pinball(q)" for a quantile q.
        series: For forecasts, the column or columns that tell series apart.
        pivot: In a long table, the column that names the expert.
        columns: The experts to keep, by name or by position from 0. With `pivot`, the one column
            of values, the names of the experts to keep, or both.
        index: The column that labels the rounds, or False for none. By default it is found.
        drop_incomplete: Leave out rows with a missing or non-numeric cell, instead of refusing.
        order: "sorted" sorts rows by their labels, and "file" keeps them as they are. By default
            newest-first rows are reversed, and dates that repeat or are in no order are refused.
        decimal: "." or ",", where the cells do not show it.
        header: Whether the first row holds names, where that does not show.
        encoding: Of a text file that is not UTF-8, UTF-16 or Windows-1252.
        pending: The last row of each series is pending, even if it has a target.
    """
    options = dict(locals())  # the keywords, since nothing else is defined yet
    return _read(options.pop("path"), Options(**options, as_panel=True))


def _read(path: Source, options: Options) -> Sheet:
    is_long = options.pivot is not None
    as_text = is_long or bool(options.series) or options.decimal == ","  # ids are not quantities
    with blaming(path, takes_options=True):
        grid = read_grid(path, options.header, options.encoding, as_text)
        return _as_sheet(LongTable(grid, options) if is_long else Table(grid, options))


def needs_reading(frame: pd.DataFrame) -> bool:
    """False for what `read_rewards` returned, and for numbers with no names or labels to judge."""
    if not all(dtype.kind in "biuf" for dtype in set(frame.dtypes)):
        return True
    has_names = any(isinstance(name, str) for name in frame.columns)
    is_plain = not has_names and frame.index.dtype.kind in "iu" and frame.index.name is None
    return not is_plain and frame.attrs.get(_MARK) != _signature(frame)


def _signature(frame: pd.DataFrame) -> int:
    """It changes with the rows' order or the columns, whereas pandas hands attrs on to any copy."""
    labels = pd.util.hash_pandas_object(frame.index).to_numpy()
    return zlib.crc32(labels.tobytes() + ascii(list(frame.columns)).encode())


def _as_sheet(table: Table) -> Sheet:
    options = table.options
    panel = as_panel(table) if options.as_panel else None
    labels = table.labels if panel is None else panel.forecasts.index
    return Sheet(
        _frame_of_rewards(table, labels),
        options.values,
        options.loss,
        labels=table.columns.names(table.columns.labelling),
        ignored=table.columns.names(table.columns.wordy),
        empty_rows=table.left_out["empty"],
        dropped_rows=table.left_out["dropped"],
        reordered=table.reordered,
        panel=panel,
        target=table.target,
        absent=table.absent,
        skipped_rows=table.left_out["skipped"],
    )


def _frame_of_rewards(table: Table, labels: pd.Index | None) -> pd.DataFrame:
    """Of the rows that are not pending."""
    options = table.options
    cells = table.played()
    if options.values in ("prices", "relatives"):
        _require_positive(table, cells)
    if table.target is not None and not (is_known := ~np.isnan(cells[:, -1])).all():
        cells = cells[is_known]
        labels = None if labels is None else labels[is_known]
    rewards = _to_rewards(cells, options.values, options.loss)
    if not len(rewards):
        raise ValueError(f"it needs at least two rows of {options.values}")
    is_asleep = np.isnan(rewards)
    if options.values in ("prices", "forecasts"):
        checks.inside("the rewards", np.where(is_asleep, 0, rewards))
    labels = None if labels is None else labels[-len(rewards) :]
    frame = pd.DataFrame(rewards, labels, table.experts, copy=False)
    if not (options.series or is_asleep.any()):
        frame.attrs[_MARK] = _signature(frame)
    return frame


def _require_positive(table: Table, cells: Floats) -> None:
    if cells.min() <= 0:
        row, expert = np.argwhere(cells <= 0)[0]
        raise ValueError(
            f"{table.where(table.rows[row], expert)}: {table.options.values} must be positive, "
            f"not {cells[row, expert]:g}: correct it, or choose other columns with columns="
        )


def _to_rewards(cells: Floats, values: str, loss: str) -> Floats:
    with np.errstate(over="ignore", divide="ignore"):
        if values == "prices":
            return np.log(cells[1:] / cells[:-1])
        if values == "forecasts":
            return -loss_named(loss)(cells[:, :-1], cells[:, -1:])
    if values == "relatives":
        return np.log(cells)
    return -cells if values == "losses" else cells
