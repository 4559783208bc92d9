"""Numbers as spreadsheets write them."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\u2013", "\u2014", ".", "?")
_USUAL_MISSING = pa.array([*MISSING, *map(str.upper, MISSING), "NaN"])
_NUMERIC_TYPES = ("int", "uint", "halffloat", "float", "double", "decimal", "bool")
YEARS = range(1800, 2101)

# Each rewrite works in both Python's and Arrow's regular expressions.
_TIDYING = (
    ("[\u2212\u2013]", "-"),
    ('^[\\s"\'=]+|[\\s"]+$|[$\u20ac\u00a3\u00a5]', ""),
    ("([0-9])[ '\u00a0\u2009\u202f\u2019]([0-9]{3})", r"\1_\2"),  # thousands
    ("(_[0-9]{3})[ '\u00a0\u2009\u202f\u2019]([0-9]{3})", r"\1_\2"),
    ("[\u00a0\u2009\u202f]", " "),
    ("^ +| +$", ""),
    (r"^\( *(.*[0-9%]) *\)$|^(.*[0-9])-$", r"-\1\2"),  # accountants' negatives
    (r"^([+-]) +", r"\1"),
    (r"^\+", ""),
    (" *%$", "e-2"),
    ("(?i)^true$", "1"),
    ("(?i)^false$", "0"),
)
_WHOLE = r"([0-9]+|[1-9][0-9]{{0,2}}([_{group}][0-9]{{2,3}})*[_{group}][0-9]{{3}})"
_SHAPE = r"^-?(" + _WHOLE + r"([{point}][0-9]*)?|[{point}][0-9]+)([eE][-+]?[0-9]+)?$"
_PATTERNS = {".": _SHAPE.format(point=".", group=","), ",": _SHAPE.format(point=",", group=".")}
_ERROR = r"(?i)^ *(#[a-z/0]+[!?]|#n/a|err(or)?(:[0-9]+)?|[-+]?inf(inity)?) *$"
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]*)?")


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    if _PLAIN.fullmatch(cell):
        return True
    for pattern, replacement in _TIDYING:
        cell = re.sub(pattern, replacement, cell)
    return any(re.match(pattern, cell) for pattern in _PATTERNS.values())


def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def is_word(cell: str) -> bool:
    """Whether a trimmed cell is neither a number nor in the place of one."""
    return not (cell.lower() in MISSING or is_number(cell) or re.match(_ERROR, cell))


def is_text(column: Any) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def blanks(column: Any) -> NDArray[np.bool_]:
    """Where nothing is written, not even NA."""
    if not is_text(column):
        return np.asarray(pc.is_null(column))
    return np.asarray(pc.fill_null(pc.equal(pc.utf8_trim_whitespace(column), ""), True))


def trimmed(column: Any) -> Any:
    return pc.utf8_trim_whitespace(column) if is_text(column) else column


def missing(column: Any) -> NDArray[np.bool_]:
    """Where nothing is written, or NA or the like."""
    absent = np.asarray(pc.is_null(column, nan_is_null=True))
    if not is_text(column):
        return absent
    return absent | np.asarray(pc.is_in(pc.ascii_upper(trimmed(column)), _USUAL_MISSING))


def groups(columns: Sequence[Any]) -> NDArray[np.int64]:
    """A number for each row, equal where the cells are, from 0 in order of first appearance."""
    total = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes, values = trimmed(column).to_pandas().factorize(use_na_sentinel=False)
        total = pd.factorize(total * len(values) + codes)[0]
    return total


def sample(column: Any, size: int = 30) -> list[str]:
    """The first cells that are not missing, as trimmed text."""
    texts = [str(cell).strip() for cell in column[: 10 * size].to_pylist()]
    return [text for text in texts if text.lower() not in MISSING][:size]


def holds_only_words(column: Any) -> bool:
    """Whether a column of two rows or more has words and not one digit, as remarks do."""
    if not is_text(column) or len(column) < 2:
        return False
    for part in (column[:20], column):  # the first rows nearly always settle it
        if pc.any(pc.match_substring_regex(part, r"(?i)\pN|^ *(true|false) *$")).as_py():
            return False
    texts = sample(pc.unique(column))
    return bool(texts) and all(map(is_word, texts))


def _tidy(column: Any) -> Any:
    for pattern, replacement in _TIDYING:
        column = pc.replace_substring_regex(column, pattern, replacement)
    return column


def to_numbers(column: Any, decimal: str = ".") -> NDArray[np.float64]:
    """A column's values, with NaN wherever a cell is not a number."""
    if not is_text(column):
        if not str(column.type).startswith(_NUMERIC_TYPES):
            return np.full(len(column), np.nan)
        return np.asarray(pc.cast(column, pa.float64(), safe=False))
    if pc.any(is_missing := pc.is_in(column, _USUAL_MISSING)).as_py():
        column = pc.if_else(is_missing, None, column)
    if decimal == "." or not pc.any(pc.match_substring(column, ".")).as_py():
        with suppress(pa.ArrowInvalid):  # a clean column needs no more than this
            plain = column if decimal == "." else pc.replace_substring(column, ",", ".")
            return np.asarray(pc.cast(plain, pa.float64()))
    column = _tidy(column)
    column = pc.if_else(pc.match_substring_regex(column, _PATTERNS[decimal]), column, None)
    column = pc.replace_substring_regex(column, "[_,]" if decimal == "." else "[_.]", "")
    return np.asarray(pc.cast(pc.replace_substring(column, ",", "."), pa.float64()))


def decimal_mark(columns: Sequence[Any], separator: str) -> str:
    """The mark that the cells show to be the decimal one, where 1,234 and 1.234 show nothing."""
    texts = [column for column in columns if is_text(column)]
    rows = max(10, 5000 // max(1, len(texts)))
    for limit in (rows, None):  # the first rows nearly always settle it
        chunks = [chunk for column in texts for chunk in column[:limit].cast(pa.string()).chunks]
        cells = pa.chunked_array(chunks, pa.string())
        marked = pc.or_(pc.match_substring(cells, ","), pc.match_substring(cells, "."))
        cells = _tidy(cells.filter(marked))
        point = np.asarray(pc.match_substring_regex(cells, _PATTERNS["."]))
        comma = np.asarray(pc.match_substring_regex(cells, _PATTERNS[","]))
        if (point != comma).any():
            return "." if point.sum() >= comma.sum() else ","
    unclear = pc.filter(cells, point & comma)
    if not len(unclear):
        return "."
    example = unclear[0].as_py()
    marks = [m for m in ".," if pc.any(pc.match_substring(unclear, m)).as_py()]
    usual = "," if separator == ";" else "."
    if marks == [usual]:
        return usual
    raise ValueError(
        f"{example!r} could have a decimal mark or a thousands separator: "
        "say which is the decimal mark with decimal='.' or decimal=','"
    )
