"""Which columns are experts, which label the rounds, and which are neither."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ts_gym.common import checks
from ts_gym.tables import cells, clocks
from ts_gym.tables.grid import Grid

_UNITS = ("year", "quarter", "month", "week", "date", "day", "time", "hour", "minute")
_DATE = re.compile(r"(?i)date|datum|time|date.?time|timestamp")
CALENDAR = re.compile(r"(?i)years?|date|datum|date.?time|timestamp")
COUNTER = re.compile(r"(?i:day|round|step|period|epoch)s?|#|t")
_TIME = re.compile(rf"(?i:{'|'.join(_UNITS)})s?|{COUNTER.pattern}")
_NAMELESS = re.compile(r"(?i)|unnamed: [\d.]+(_[xy])*|\.\.\.\d+")  # as pandas and R fill a name in
_ROW_NUMBER = re.compile(r"(?i)index|row|level_\d")
_ID = re.compile(
    r"(?i)(.*[ _.])?id|.*(?-i:[a-z]I)d|ticker|symbol"
    r"|(arm|action|item|product|variant|ad|user)[ _.]?(id|no|number)?"
)
_ABOUT_TIME = re.compile(  # but not a forecaster such as last_week
    rf"(?i)(?!last|prev|same|naive)(.*[\W_])?({'|'.join(_UNITS)}|second|round|step|period|epoch"
    r"|timestep|iteration|episode|trial|jahr|monat|woche|zeit|année|mois|año)s?([\W_].*)?"
)
_DURATION = re.compile(r"(?i)time(?![a-z])|second|minute|hours|days|weeks")
_UNIX_TIME = 1e9
_LOGGED = re.compile(r"(?i)propensity.*|pscore")
CHANCE = re.compile(r"(?i)propensit|pscore|prob|chance|^p$")
_DAY_AS_NUMBER = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
LONG_RUN = 10  # so many rows do not count upward by chance
CHOOSE = "name the experts with columns="
EVALUATE = "judge agents on a log with `ts-gym evaluate` or ts_gym.evaluate"
REGROUP = "give the column that names experts as pivot=, or series of forecasts as series="


def find(grid: Grid, kind: str, name: Any) -> int:
    """A column by its name, in any letter case, or else by its position."""
    names = [grid.name(j) for j in range(len(grid.names))]
    wanted = cells.tidy_name(str(name))
    found = matching(names, name)
    if wanted.isdecimal() and int(wanted) < len(names) and not (found and isinstance(name, str)):
        if found and int(wanted) not in found and kind != "column":
            raise ValueError(
                f"the {kind} {name} is one column's name and another's position: "
                f"give the name as text, such as {wanted!r} or {names[int(wanted)]!r}"
            )
        return int(wanted)
    refuse_duplicates(grid, found)
    return found[0] if found else names.index(checks.one_of(kind, name, names))


def matching(names: list[str], name: Any) -> list[int]:
    wanted = cells.tidy_name(str(name))
    found = [j for j, known in enumerate(names) if known == wanted]
    return found or [j for j, known in enumerate(names) if known.lower() == wanted.lower()]


def names_in(column: Any) -> list[str]:
    return [cells.tidy_name(str(name)) for name in column.to_pylist()]


def refuse_duplicates(grid: Grid, columns: list[int]) -> None:
    for name, count in Counter(map(grid.name, columns)).items():
        if count > 1:
            places = " and ".join(str(j + 1) for j in columns if grid.name(j) == name)
            raise ValueError(f"duplicate name {name!r} in columns {places}: rename one")


def refuse_respellings(grid: Grid, j: int, rows: Any) -> None:
    """North and north would pass for two series, or two experts."""
    if not cells.is_text(grid.columns[j]):
        return
    column = cells.trimmed(grid.columns[j].take(rows))
    spellings = pc.unique(column)
    plain = pc.utf8_lower(pc.utf8_normalize(spellings, "NFKD"))
    plain = pc.replace_substring_regex(plain, r"\s|\.$", "").to_pandas()
    if (repeated := plain.duplicated()).any():
        alike = spellings.filter((plain == plain[repeated.idxmax()]).to_numpy())
        first, second = (rows[pc.index(column, spelling).as_py()] for spelling in alike[:2])
        raise ValueError(
            f"{grid.where(second, j)}: {grid.text(second, j)!r} is nearly {grid.text(first, j)!r} "
            f"in {grid.where(first)}: spell them alike, or rename one"
        )


def is_padding(grid: Grid, j: int) -> bool:
    return bool(_NAMELESS.fullmatch(grid.names[j]) and cells.blanks(grid.columns[j]).all())


def identifies_rows(grid: Grid, j: int) -> bool:
    """Whether a column's name, or its lack of one, says that it tells which row and not when."""
    is_nameless = _NAMELESS.fullmatch(grid.names[j]) and any(grid.names)
    return bool(is_nameless or _ROW_NUMBER.fullmatch(grid.names[j]) or _ID.fullmatch(grid.names[j]))


def tells_time(grid: Grid, j: int) -> bool:
    """Whether a column holds dates, or is named as a count of rounds is."""
    is_named = _DATE.fullmatch(grid.names[j]) or _TIME.fullmatch(grid.names[j])
    return bool(is_named or clocks.holds_dates(grid.columns[j]))


def unit(grid: Grid, j: int) -> int:
    """0 for years, and more for finer labels."""
    name = grid.names[j].lower().removesuffix("s")
    if name in _UNITS:
        return _UNITS.index(name)
    is_date = any(re.search(r"\d{4}|\d\W\w+[-/.]\d", t) for t in cells.sample(grid.columns[j], 1))
    return _UNITS.index("date") if is_date else len(_UNITS)


def find_labels(grid: Grid, candidates: list[int], present: list[int]) -> list[int]:
    """Dates come first, and row numbers last."""
    first = next((j for j in present if not identifies_rows(grid, j)), present[0])
    found = [j for j in candidates if _is_label(grid, j, j <= first)]
    found.sort(key=lambda j: (not clocks.holds_dates(grid.columns[j]), identifies_rows(grid, j)))
    return found


def _is_label(grid: Grid, j: int, is_first: bool) -> bool:
    name = grid.names[j]
    if j < grid.indexed or _DATE.fullmatch(name) or clocks.holds_dates(grid.columns[j]):
        return True
    if _NAMELESS.fullmatch(name) and identifies_rows(grid, j) and is_first:
        return True
    is_named = _TIME.fullmatch(name) or (name and identifies_rows(grid, j))
    if not is_named and not is_first:
        return False
    texts = cells.sample(grid.columns[j])
    if 2 * sum(map(cells.is_word, texts)) > len(texts):
        return True
    return _counts_rounds(grid, j, bool(is_named), texts)


def _counts_rounds(grid: Grid, j: int, is_named: bool, texts: list[str]) -> bool:
    """Of a column of numbers that is the first, or is named as labels are. `texts` sample it."""
    name = grid.names[j]
    numbers = cells.to_numbers(grid.columns[j][:100_000])
    numbers = numbers[np.isfinite(numbers)]
    is_whole = len(numbers) > 0 and not (numbers % 1).any()
    steps = np.diff(numbers)
    is_steady = len(steps) > 1 and bool((steps >= 0).all() or (steps <= 0).all())
    if is_named:  # fractions in no order are an expert's, whatever it is called
        return is_whole or is_steady
    if is_steady and is_whole and _ABOUT_TIME.fullmatch(name):
        is_fixed_delay = _DURATION.search(name) and not steps.any() and numbers[0] < _UNIX_TIME
        return not is_fixed_delay  # whereas a fiscal_year that never changes is still no expert
    if is_steady and all(map(_DAY_AS_NUMBER.fullmatch, texts[:3])):
        return True
    is_long = len(set(numbers)) >= LONG_RUN
    if is_whole and is_steady and set(abs(steps)) == {1}:
        return is_long or grid.lines is not None  # a DataFrame has an index to count with
    is_from_r = name == "X" and len(set(numbers)) == len(numbers)  # `read.csv` calls the index that
    if is_whole and is_long and (is_from_r or _could_count(numbers, is_steady)):
        raise ValueError(
            f"column {grid.name(j)!r} could label the rounds or be an expert: "
            f"name it with index=, or {CHOOSE}"
        )
    return False


def _could_count(numbers: Any, is_steady: bool) -> bool:
    """Shuffled row numbers, a counter with gaps, or Unix time: each would win."""
    gaps = np.diff(np.sort(numbers))
    is_clock = np.median(gaps) <= 1 or numbers[0] >= _UNIX_TIME
    return bool((gaps == 1).all() or (is_steady and is_clock))


def refuse_long_table(grid: Grid, others: list[int], n_experts: int) -> None:
    """Ids or words that recur say whom each row is about, as in `date,ticker,close`."""
    if logged := next(filter(_LOGGED.fullmatch, grid.names), None):
        raise ValueError(
            f"column {logged!r} is that of a log of actions, but a round needs a column for each "
            f"expert: {EVALUATE}, or {CHOOSE}"
        )
    timed = [j for j in others if _TIME.fullmatch(grid.names[j])]
    timed += [j for j in others if clocks.holds_dates(grid.columns[j])]
    could_be_wide = timed and n_experts > 1
    for j in sorted(set(others) - set(timed)):
        column = grid.columns[j]
        is_worded = cells.holds_only_words(column) or (n_experts == 1 and cells.is_text(column))
        is_category = is_worded and not cells.blanks(column).any()
        if _ID.fullmatch(grid.names[j]) or (is_category and not could_be_wide):
            values = column.filter(~cells.blanks(column))
            if 1 < (count := len(pc.unique(values))) < len(values):
                raise ValueError(
                    f"column {grid.name(j)!r} repeats {count:,} values over {len(values):,} rows, "
                    "as in a long table or a log, but a round is one row with a column for each "
                    f"expert: {REGROUP}, or {CHOOSE}, or {EVALUATE}"
                )
