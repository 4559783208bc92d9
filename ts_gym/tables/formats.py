"""Each kind of file, as a grid of cells."""

import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from pandas.io.common import get_handle

from ts_gym.common import checks
from ts_gym.tables.grid import Grid, check_size, from_frame
from ts_gym.tables.text import read_text

MAX_BYTES = 8 * 2**30
MAX_UNPACKED_BYTES = 2**31  # lower, since they are held in memory


def read_grid(
    source: Any, header: bool | None, encoding: str | None, as_text: bool = False
) -> Grid:
    """The cells of a DataFrame, or of a file, whose suffix gives its kind.

    `as_text` keeps a text file's cells as they are written, even if all look like numbers.
    """
    if isinstance(source, pd.DataFrame):
        return from_frame(source)
    path = Path(source)
    suffix = path.suffix.lower()
    checks.within_limit("its size in bytes", path.stat().st_size, MAX_BYTES)
    if suffix in (".xls", ".xlsb", ".ods", ".json", ".pkl", ".npz"):
        raise ValueError(f"{suffix} files are not read: save it as CSV, .xlsx, Parquet or .npy")
    if suffix == ".npy":
        return _read_npy(path)
    if suffix in (".parquet", ".pq"):
        with pyarrow.parquet.ParquetFile(path) as file:
            check_size(file.metadata.num_rows, file.metadata.num_columns)
            return from_frame(file.read().to_pandas(split_blocks=True))
    if suffix not in (".xlsx", ".gz", ".bz2", ".xz", ".zip", ".zst"):
        with pa.memory_map(str(path)) as file:
            return read_text(file.read_buffer(), header, encoding, as_text)
    try:
        data = _sheet_as_text(path) if suffix == ".xlsx" else _unpack(path)
    except Exception as error:  # each library has its own kinds for a damaged file
        raise ValueError(f"it cannot be read as {suffix}: {error}") from None
    return read_text(pa.py_buffer(data), header, encoding, as_text)


def _read_npy(path: Path) -> Grid:
    array = np.lib.format.open_memmap(path, "r")
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise ValueError(f"it must be a table of numbers, not {array.dtype} of shape {array.shape}")
    grid = from_frame(pd.DataFrame(array, copy=False))
    return Grid([""] * len(grid.columns), grid.columns)


def _unpack(path: Path) -> bytearray:
    data = bytearray()
    source: Any = path
    if path.suffix.lower() == ".zst":  # pandas would read one that is cut short as if it were whole
        source = pa.input_stream(path, compression="zstd")
    with get_handle(source, "rb", compression="infer", is_text=False) as opened:
        while block := opened.handle.read(2**24):
            data += block
            checks.within_limit("its unpacked size in bytes", len(data), MAX_UNPACKED_BYTES)
    return data


def _sheet_as_text(path: Path) -> bytes:
    """A sheet has titles, totals and notes as a text file has, so it is read as one."""
    import openpyxl

    with open(path, "rb") as file, warnings.catch_warnings(action="ignore"):  # about styles
        size = sum(part.file_size for part in zipfile.ZipFile(file).filelist)
        checks.within_limit("its unpacked size in bytes", size, MAX_UNPACKED_BYTES)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        tables = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs write them wrongly
            rows = list(sheet.values)
            if any(isinstance(cell, int | float) for row in rows for cell in row):
                tables[sheet.title] = rows
    if len(tables) > 1:
        raise ValueError(f"the sheets {list(tables)} all have numbers: save one by itself")
    rows = next(iter(tables.values()), rows)
    width = max(map(len, rows), default=0)
    check_size(len(rows), width)
    rows = [[*row, *[None] * (width - len(row))] for row in rows]
    return pd.DataFrame(rows, dtype=object).to_csv(sep="\t", header=False, index=False).encode()
