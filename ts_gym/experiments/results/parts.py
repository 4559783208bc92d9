"""Parquet files with one row for each run. They are read a few rows at a time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ts_gym.common.arrays import Flags, Ints
from ts_gym.common.files import replacing
from ts_gym.experiments.players.player import CURVES, Measures

ROWS_AT_ONCE = 1024
_LABELS = ["cell", "problem", "agent"]
_MEASURES = {  # each one's column and type
    "reward": ("reward", pa.float64()),
    "best_share": ("best_share", pa.float64()),
    "switches": ("switches", pa.int64()),
    "regret": ("regret_curve", pa.list_(pa.float64())),
    "reward_curve": ("reward_curve", pa.list_(pa.float64())),
    "pulls": ("pulls", pa.list_(pa.int64())),
    "length": ("length", pa.int64()),
    "wrapped_reward": ("wrapped_reward", pa.float64()),
    "arms": ("arms", pa.list_(pa.int32())),
    "simple_regret": ("simple_regret", pa.float64()),
}
_GATHERED = {"seed": "seed"} | {name: column for name, (column, _) in _MEASURES.items()}
_OPTIONAL = {"length", "wrapped_reward", "arms", "simple_regret"}  # older files lack them
SCHEMA = pa.schema(
    {
        **dict.fromkeys(_LABELS, pa.string()),
        "run": pa.int64(),
        "seed": pa.int64(),
        "regret": pa.float64(),
        **dict(_MEASURES.values()),
    }
)


class Runs(NamedTuple):
    """Some consecutive runs of one cell."""

    cell: dict[str, Any]
    first: int
    seeds: Ints
    measures: Measures


def write_runs(path: Path, groups: Iterable[Iterable[Runs]]) -> None:
    """Only one group is held in memory at a time."""
    _write(path, (pa.Table.from_batches(map(_rows, group), SCHEMA) for group in groups))


def relabel(part: Path, labels: Mapping[str, tuple[str, str]]) -> None:
    """Give each cell its problem and agent, and discard the cells that have none."""
    found = {
        cell: (rows["problem"][0].as_py(), rows["agent"][0].as_py())
        for cell, rows in _stretches([part], _LABELS)
    }
    if not found.keys() & labels.keys():
        part.unlink()
    elif not found.items() <= labels.items():
        stretches = _stretches([part], SCHEMA.names)
        _write(part, (_labelled(rows, *labels[cell]) for cell, rows in stretches if cell in labels))


def stored_runs(parts: Iterable[Path]) -> dict[str, Ints]:
    """The numbers of the runs that each cell has."""
    numbers = defaultdict(list)
    for cell, rows in _stretches(parts, ["cell", "run"]):
        numbers[cell].append(np.array(rows["run"]))
    return {cell: np.concatenate(pieces) for cell, pieces in numbers.items()}


def read_runs(
    parts: Iterable[Path], runs: int, places: Mapping[str, Any]
) -> Iterator[tuple[str, Ints, Measures]]:
    """Each cell with the seeds and measures of its first `runs` runs, as soon as it has them all.

    `places` names the cells to read, each with the places of the checkpoints to keep.
    """
    unread = {cell: _Gathering(runs, kept) for cell, kept in places.items()}
    for cell, rows in _stretches(parts, ["cell", "run", *_GATHERED.values()]):
        if cell in unread:
            unread[cell].add(rows)
            if unread[cell].is_complete():
                found = unread.pop(cell).arrays
                yield cell, found.pop("seed"), found


class _Gathering:
    """One cell's first runs, from rows in any order. A measure counts only if all runs have it."""

    def __init__(self, runs: int, places: Any) -> None:
        self.runs = runs
        self.places = places
        self.arrays: Measures = {}
        self.lacking: set[str] = set()

    @cached_property
    def seen(self) -> Flags:
        """Made at first use, since a study may have very many cells."""
        return np.zeros(self.runs, bool)

    def is_complete(self) -> bool:
        return bool(self.seen.all())

    def add(self, rows: Any) -> None:
        numbers = rows["run"].to_numpy()
        wanted = numbers < self.runs
        if not wanted.any():
            return
        self.seen[numbers[wanted]] = True
        for name, column in _GATHERED.items():
            if name in self.lacking or column not in rows.schema.names or rows[column].null_count:
                self.lacking.add(name)
                self.arrays.pop(name, None)
                continue
            values = _array(rows[column])
            if name in CURVES:
                values = values[:, self.places]
            if name not in self.arrays:
                self.arrays[name] = np.zeros((self.runs, *values.shape[1:]), values.dtype)
            self.arrays[name][numbers[wanted]] = values[wanted]


def _rows(runs: Runs) -> Any:
    count = len(runs.seeds)
    columns = [pa.repeat(runs.cell[key], count) for key in ("id", "problem", "agent")]
    columns += [np.arange(runs.first, runs.first + count), runs.seeds]
    regret = runs.measures.get("regret")
    columns.append(pa.nulls(count, pa.float64()) if regret is None else regret[:, -1].copy())
    for name, (_, kind) in _MEASURES.items():
        columns.append(_column(runs.measures.get(name), kind, count))
    return pa.record_batch(columns, schema=SCHEMA)


def _column(values: Any, kind: Any, count: int) -> Any:
    if values is None:
        return pa.nulls(count, kind)
    if values.ndim == 1:
        return values
    offsets = np.arange(count + 1, dtype=np.int32) * np.int32(values.shape[1])
    return pa.ListArray.from_arrays(offsets, pa.array(values.ravel()).cast(kind.value_type))


def _labelled(rows: Any, problem: str, agent: str) -> Any:
    columns = {field.name: pa.nulls(len(rows), field.type) for field in SCHEMA}
    columns |= zip(rows.schema.names, rows.columns, strict=True)
    columns |= {"problem": pa.repeat(problem, len(rows)), "agent": pa.repeat(agent, len(rows))}
    return pa.table(columns, schema=SCHEMA)


def _array(column: Any) -> Any:
    if pa.types.is_list(column.type):
        return column.flatten().to_numpy().reshape(len(column), -1)
    return column.to_numpy()


def _write(path: Path, tables: Iterable[Any]) -> None:
    with (
        replacing(path) as file,
        pq.ParquetWriter(
            file,
            SCHEMA,
            use_dictionary=[*_LABELS, "arms.list.element"],  # an arm then takes a few bits
            compression="none",
            write_statistics=False,
            write_page_checksum=True,
        ) as writer,
    ):
        for table in tables:
            writer.write_table(table)


def _stretches(parts: Iterable[Path], columns: list[str]) -> Iterator[tuple[str, Any]]:
    """Each few neighbouring rows of one cell, with the cell's id."""
    for part in parts:
        for rows in _batches(part, columns):
            ids = rows["cell"].dictionary_encode()
            starts = np.flatnonzero(np.diff(ids.indices.to_numpy(), prepend=-1)).tolist()
            for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
                yield ids[start].as_py(), rows.slice(start, end - start)


def _batches(part: Path, columns: list[str]) -> Iterator[Any]:
    try:
        with pq.ParquetFile(
            part, page_checksum_verification=True, buffer_size=2**20, pre_buffer=False
        ) as file:
            if missing := set(columns) - set(file.schema_arrow.names) - _OPTIONAL:
                raise pa.ArrowInvalid(f"it has no column {min(missing)!r}")
            yield from file.iter_batches(ROWS_AT_ONCE, columns=columns, use_threads=False)
    except (pa.ArrowInvalid, OSError, MemoryError) as error:
        # Arrow passes on some failures to allocate as errors of reading.
        if isinstance(error, MemoryError) or re.search("bad.alloc|Out of memory", str(error)):
            raise MemoryError(f"there is not enough memory to read {part.parent}") from None
        if isinstance(error, OSError) and error.errno:  # the system's trouble, not the file's
            raise
        raise ValueError(
            f"{part} is damaged ({error}): restore it, or delete it and play its runs again"
        ) from None
