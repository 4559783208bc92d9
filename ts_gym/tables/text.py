"""The bytes of a text file, as a grid of cells."""

import csv
import io
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from ts_gym.tables.grid import Grid, check_size
from ts_gym.tables.layout import find_names, find_separator, is_remark, records

ENCODING_SAMPLE_BYTES = 2**25


def read_text(data: Any, header: bool | None, encoding: str | None, as_text: bool) -> Grid:
    encoding = encoding or _encoding_of(data)
    try:
        file = io.TextIOWrapper(pa.BufferReader(data), encoding)
        head = [file.readline().lstrip("\ufeff"), *islice(file, 7), *file.readlines(200_000)]
        if "\0" in head[0]:
            raise UnicodeError
        separator = find_separator(head[:100])
        names, skipped = find_names(dict(records(head[:100], separator)), header)
        grid = Grid(names, [], separator=separator)
        for kind in _kinds_to_try(separator, as_text):
            with suppress(pa.ArrowInvalid):  # regular lines are parsed on all cores
                grid.columns = _parse(data, grid, kind, encoding=encoding, skip_rows=skipped)
                grid.lines = skipped + 1 + np.arange(len(grid.columns[0]))
                return grid
        grid.columns = _parse(_regular_lines(chain(head, file), skipped, grid), grid, pa.string())
        return grid
    except UnicodeError:
        raise ValueError(f"it is not {encoding} text: give encoding=") from None
    except (LookupError, csv.Error) as error:
        raise ValueError(str(error)) from None


def _kinds_to_try(separator: str, as_text: bool) -> list[Any]:
    """The types as which Arrow may be able to read the lines as they are."""
    if separator == " ":
        return []
    if separator == ";" or as_text:
        return [pa.string()]
    return [pa.float64(), pa.string()]


def _encoding_of(data: Any) -> str:
    sample = data[:ENCODING_SAMPLE_BYTES].to_pybytes()
    if len(sample) < len(data):
        sample = sample.rstrip(bytes(range(128, 256)))  # a character may be cut in two
    # A table is no prose: letter statistics would turn Müller into Urdu, so they are switched off.
    match = charset_normalizer.from_bytes(
        sample, steps=1, chunk_size=1, threshold=np.inf, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if match is None:
        raise ValueError("it is not UTF-8, UTF-16 or Windows-1252 text: give encoding=")
    return match.encoding


def _parse(data: Any, grid: Grid, kind: Any, **reading: Any) -> list[Any]:
    """The first column as text, and the others as `kind`."""
    check_size(0, len(grid.names))
    types = {str(j): kind if j else pa.string() for j in range(len(grid.names))}
    block = 2**20 + 200 * len(types)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=list(types), block_size=block, **reading),
        pyarrow.csv.ParseOptions(delimiter=grid.separator, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=[""]),
    )
    check_size(*table.shape)
    return table.columns


def _regular_lines(lines: Any, skipped: int, grid: Grid) -> bytes:
    """The rows of data at one length, with remarks emptied. `grid` learns of the ragged ones."""
    width = len(grid.names)
    needed = max((j + 1 for j, name in enumerate(grid.names) if name), default=width)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=grid.separator, quoting=csv.QUOTE_ALL)
    grid.lines = []
    for line, row in records(lines, grid.separator):
        if line <= skipped:
            continue
        if is_remark(row):
            row = []
        if any(row[width:]) or (len(row) < needed and any(row[1:])):
            last = f", and stops before column {grid.name(len(row))!r}" if len(row) < width else ""
            grid.ragged.append(f"line {line} has {len(row)} cells, not {width}{last}")
        else:
            writer.writerow([*row[:width], *[""] * (width - len(row))])
            grid.lines.append(line)
    return text.getvalue().encode() or b"\n"
