"""From a user's file or DataFrame to a `Log`."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats, Ints
from ts_gym.logs.balance import require_uniform
from ts_gym.logs.chronology import time_order
from ts_gym.logs.log import Log
from ts_gym.rules.inputs import LEAST_PROPENSITY
from ts_gym.tables import cells, roles, totals
from ts_gym.tables.formats import read_grid
from ts_gym.tables.frames import Source, as_numbers, blaming, typed
from ts_gym.tables.grid import Grid
from ts_gym.tables.layout import is_remark

MOST_ACTIONS = 10_000
LONGEST_FOOTER = 20
EXACT_WHOLE = 2**53


def read_log(
    source: Source, action: Any, reward: Any, propensity: Any = None, context: Any = None
) -> Log:
    if not isinstance(source, str | PathLike | pd.DataFrame):
        raise TypeError(f"the log must be a DataFrame or a file's path, not {source!r:.80}")
    wanted = [("action", action), ("reward", reward)]
    wanted += [("context", name) for name in checks.one_or_many(context)]
    if propensity is not None:
        wanted.append(("propensity", propensity))
    with blaming(source):
        header = True if any(isinstance(name, str) for _, name in wanted) else None
        grid = read_grid(source, header, None, as_text=True)  # actions are names, not quantities
        places = _find_columns(grid, wanted)
        log = _as_log(_without_remarks(grid), places)
    del grid
    pa.default_memory_pool().release_unused()
    return log


def _find_columns(grid: Grid, wanted: list[tuple[str, Any]]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {"action": [], "reward": [], "propensity": [], "context": []}
    uses: dict[int, str] = {}
    for role, name in wanted:
        j = roles.find(grid, f"{role} column", name)
        if j in uses:
            raise ValueError(f"column {grid.name(j)!r} is given twice: as {uses[j]} and as {role}")
        uses[j] = role
        places[role].append(j)
    return places


def _without_remarks(grid: Grid) -> Grid:
    """Without a file's empty lines, and the notes and totals at its foot."""
    grid.refuse_ragged()
    if grid.lines is None:
        return grid
    written = np.zeros(len(grid.columns[0]), bool)
    for column in grid.columns:
        if not written.all():
            written |= ~cells.blanks(column)
    for row in np.flatnonzero(written)[::-1][:LONGEST_FOOTER]:
        if not _is_footer(grid, int(row)):
            break
        written[row] = False
    if written.all():
        return grid
    columns = [column.filter(written) for column in grid.columns]
    return replace(grid, columns=columns, lines=np.asarray(grid.lines)[written])


def _is_footer(grid: Grid, row: int) -> bool:
    line = [column[row : row + 1] for column in grid.columns]
    texts = ["" if cells.blanks(cell)[0] else str(cell[0]).strip() for cell in line]
    first = line[0]
    if not (is_remark(texts) or totals.starts_with(first, totals.SUMMARY)[0]):
        return False
    return bool(pc.index(grid.columns[0], first[0]).as_py() == row)  # or else it names an action


def _as_log(grid: Grid, places: dict[str, list[int]]) -> Log:
    if not len(grid.columns[0]):
        raise ValueError("it has no rows")
    (action,) = places["action"]
    (reward,) = places["reward"]
    used = [j for role in places.values() for j in role]
    decimal = cells.decimal_mark([grid.columns[j] for j in used if j != action], grid.separator)
    arms, names = _actions(grid, action, decimal)
    rewards = _numbers(grid, reward, decimal, checks.MAX_TUNING_REWARD)
    contexts = _contexts(grid, places["context"], decimal)
    if places["propensity"]:
        propensities = _propensities(grid, places["propensity"][0], decimal)
    else:
        propensities = np.full(len(arms), 1 / len(names))

    outcomes = [action, reward, *places["propensity"]]
    others = [j for j in range(len(grid.names)) if j not in outcomes]
    order, ordering = time_order(grid, others, places["context"])

    def in_order(array: Any) -> Any:
        return np.require(array[order], requirements=["C", "W"])

    log = Log(
        names,
        in_order(arms),
        in_order(rewards),
        in_order(propensities),
        in_order(contexts.to_numpy(float)),
        [str(name) for name in contexts.columns],
        f"{_describe(grid, places, len(names))}; {ordering}",
    )
    if not places["propensity"]:
        require_uniform(log, _likely_propensities(grid, used, decimal))
    return log


def _describe(grid: Grid, places: dict[str, list[int]], n_actions: int) -> str:
    named = {role: ", ".join(repr(grid.name(j)) for j in places[role]) for role in places}
    parts = [
        f"{len(grid.columns[0]):,} rows",
        f"{n_actions:,} actions in {named['action']}",
        f"rewards in {named['reward']}",
        f"propensities in {named['propensity']}" if named["propensity"] else "taken as uniform",
        f"context in {named['context']}" if named["context"] else "no context",
    ]
    return "; ".join(parts)


def _refuse(grid: Grid, j: int, bad: Flags, cause: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        if cells.missing(grid.columns[j][row : row + 1])[0]:
            raise ValueError(f"{grid.where(row, j)} is missing: fill it in, or drop the row")
        raise ValueError(f"{grid.where(row, j)}: {grid.text(row, j)!r:.60} {cause}")


def _numbers(grid: Grid, j: int, decimal: str, largest: float) -> Floats:
    numbers = cells.to_numbers(grid.columns[j], decimal)
    _refuse(grid, j, np.isnan(numbers), "is not a number")
    _refuse(grid, j, abs(numbers) > largest, f"is too large: the limit is {largest:g}")
    return numbers


def _propensities(grid: Grid, j: int, decimal: str) -> Floats:
    chances = _numbers(grid, j, decimal, np.inf)
    _refuse(grid, j, (chances <= 0) | (chances > 1), "is no propensity: it must be in (0, 1]")
    _refuse(grid, j, chances < LEAST_PROPENSITY, f"is below the limit of {LEAST_PROPENSITY:g}")
    return chances


def _actions(grid: Grid, j: int, decimal: str) -> tuple[Ints, list[Any]]:
    column = cells.trimmed(grid.columns[j])
    distinct = pc.unique(column)
    checks.within_limit(f"the number of actions in {grid.name(j)!r}", len(distinct), MOST_ACTIONS)
    codes = np.asarray(pc.index_in(column, distinct))
    names = distinct.to_pylist()
    gaps = cells.missing(distinct)
    if cells.is_text(column):
        numbers = cells.to_numbers(distinct, decimal)
        if grid.lines is not None and _are_plain_numbers(distinct.filter(~gaps), numbers[~gaps]):
            names = numbers.tolist()
        else:  # "none" is a usual name for doing nothing
            gaps &= [str(name).lower() != "none" or name is None for name in names]
    elif pa.types.is_float32(column.type):  # so that 0.1 stays 0.1
        names = distinct.cast(pa.string()).cast(pa.float64()).to_pylist()
    _refuse(grid, j, gaps[codes], "is missing")
    names = [_as_name(name) for name in names]
    if isinstance(names[0], str):
        _refuse_respellings(grid, j, codes)
    else:
        _refuse(grid, j, np.isinf(np.array(names, float))[codes], "is no action")
    places, ordered = pd.factorize(np.array(names, object), sort=True)
    if len(ordered) < 2:
        raise ValueError(f"column {grid.name(j)!r} has one action only, so no choice to judge")
    return places.astype(np.int64)[codes], ordered.tolist()


def _are_plain_numbers(texts: Any, numbers: Floats) -> bool:
    """Unlike 007 or 10%, or the versions 1.1 and 1.10, which are names."""
    is_plain = pc.all(pc.match_substring_regex(texts, r"^-?(0|[1-9]\d*)([.,]\d+)?$")).as_py()
    fractions = numbers[numbers % 1 != 0]
    are_distinct = len(np.unique(fractions)) == len(fractions)
    return bool(is_plain and are_distinct and (abs(numbers) < EXACT_WHOLE).all())


def _refuse_respellings(grid: Grid, j: int, values: Any) -> None:
    roles.refuse_respellings(grid, j, np.flatnonzero(~pd.Index(values).duplicated()))


def _as_name(value: Any) -> Any:
    if isinstance(value, float) and not value.is_integer():
        return value
    return int(value) if isinstance(value, int | float) else str(value)


def _contexts(grid: Grid, columns: list[int], decimal: str) -> pd.DataFrame:
    if not columns:
        return pd.DataFrame(index=pd.RangeIndex(len(grid.columns[0])))
    frame = pd.DataFrame({grid.name(j): typed(grid, j, decimal) for j in columns}, copy=False)
    for j, (_, values) in zip(columns, frame.items(), strict=True):
        _refuse(grid, j, values.isna().to_numpy(), "is not a number")
        if values.dtype.kind == "f":
            _refuse(grid, j, abs(values.to_numpy()) > checks.MAX_FEATURE, "is too large")
        else:
            _refuse_respellings(grid, j, values)
    return as_numbers("context", frame, checks.MAX_CONTEXT)


def _likely_propensities(grid: Grid, used: list[int], decimal: str) -> tuple[str, Floats] | None:
    """The name and numbers of a column that is called as propensities are, and could hold them."""
    for j, name in enumerate(grid.names):
        if j not in used and roles.CHANCE.search(name):
            numbers = cells.to_numbers(grid.columns[j], decimal)
            if 2 * ((numbers > 0) & (numbers <= 1)).sum() > len(numbers):
                return name, numbers
    return None
