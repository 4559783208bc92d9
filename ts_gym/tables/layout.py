"""Where the table is in a text file: its separator, its names and its first row of data."""

import csv
import re
from collections.abc import Iterable, Iterator
from statistics import multimode

import numpy as np

from ts_gym.tables.cells import YEARS, is_number, is_word, tidy_name

SEPARATORS = ("\t", ";", "|", ",", " ")  # of two that fit, the first is the likelier
_FRACTION = re.compile(r"-?\d*[.,]\d+([eE].*|%)?")

Row = list[str]


def records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, Row]]:
    """The trimmed cells of each row, with the number of the line on which it ends."""
    if separator == " ":
        lines = map(str.strip, lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, list(map(str.strip, row))) for row in reader)


def is_remark(row: Row) -> bool:
    """Whether a row is empty, a # comment, or a sentence alone in its first cell."""
    if not any(row[1:]):
        return not any(row) or bool(re.match(r"#\s|[^\W\d].* ", row[0]))
    return row[0].startswith("#") and any(map(is_word, row[1:]))


def find_separator(lines: list[str]) -> str:
    """The one that sets numbers apart in the most lines or, among text, that most lines have."""
    lines = [line[:10_000] for line in lines]
    filled = [line.strip() for line in lines if line.strip()]
    if filled and not re.search("[,\t;]", filled[0]) and all(map(is_number, filled[1:])):
        return ";" if "," in "".join(filled) else ","  # one name, so one column
    numeric = {mark: _rows_with_numbers(lines, mark) for mark in SEPARATORS}
    most_numeric = max(numeric.values())
    marked = {mark: sum(mark in line for line in filled) for mark in SEPARATORS if mark != " "}
    most_marked = max(marked.values())
    if most_marked > max(2 * most_numeric, len(filled) / 2):  # a table of text
        return next(mark for mark in marked if 4 * marked[mark] >= 3 * most_marked)
    if sum("," not in line and is_number(line) for line in filled) >= most_numeric:
        return ","
    return next(mark for mark in SEPARATORS if 2 * numeric[mark] >= most_numeric)


def _rows_with_numbers(lines: list[str], separator: str) -> int:
    return sum(any(map(is_number, row[1:6])) for _, row in records(lines, separator))


def find_names(rows: dict[int, Row], header: bool | None) -> tuple[Row, int]:
    """Each column's name, if it has one, and the number of lines above the data."""
    numeric = {n: row for n, row in rows.items() if any(map(is_number, row)) and not is_remark(row)}
    if not numeric:
        return _names_above_text(rows)
    width = max(multimode(map(len, numeric.values())))
    body = {n: row for n, row in numeric.items() if len(row) == width}
    top = _top_line(rows, body)
    below = [row for n, row in body.items() if n > top]
    if header is False or not (header or _holds_names(rows[top], below, top)):
        wordless = [n for n, row in rows.items() if any(row) and not any(map(is_word, row))]
        return [""] * width, min([*body, *(n for n in wordless if len(rows[n]) == width)]) - 1
    names = [tidy_name(name) for name in rows[top]]
    names[0] = names[0].removeprefix("# ")  # as NumPy writes them
    if names[0] == "#" and len(names) > width:
        del names[0]
    if len(names) == width - 1 and any(row[-1] for row in below) and _are_labels(below):
        names.insert(0, "")  # as R writes them
    if any(any(row[len(names) :]) for row in below):
        raise ValueError(f"its rows have {width} cells, but line {top} has {len(names)} names")
    return names + [""] * (width - len(names)), top


def _names_above_text(rows: dict[int, Row]) -> tuple[Row, int]:
    """With no numbers to go by, the names are the first row that is as full as most."""
    filled = {n: sum(map(bool, row)) for n, row in rows.items() if any(row) and not is_remark(row)}
    if len(filled) < 2:
        raise ValueError("it has no rows of numbers")
    usual = max(multimode(filled.values()))
    top = next(n for n, count in filled.items() if count >= usual)
    return [tidy_name(name) for name in rows[top]], top


def _top_line(rows: dict[int, Row], body: dict[int, Row]) -> int:
    """The row with the most words above the columns of numbers, or else the first of numbers."""
    counts = [sum(map(is_number, column)) for column in zip(*body.values(), strict=True)]
    valued = np.flatnonzero(2 * np.array(counts) >= max(counts))
    first = next((n for n in body if all(is_number(body[n][j]) for j in valued)), max(body))
    ranks = {}
    for n, row in rows.items():
        words = sum(is_word(row[j]) for j in valued if j < len(row))
        reach = max((j + 1 for j, cell in enumerate(row) if cell), default=0)
        stands_alone = reach == 1 and len(counts) > 1
        is_title = reach < valued[-1] or (stands_alone and not _are_labels(body.values()))
        is_comment = any(row) and row[0].startswith("#") and n + 1 not in body
        if n < first and words and not is_title and not is_comment:
            ranks[n] = (words, reach)
    return max(ranks, key=ranks.__getitem__, default=min(body))


def _holds_names(row: Row, below: list[Row], line: int) -> bool:
    """Whether the top row is a header, whose names may be numbers: years, tickers or settings."""
    numbers = [cell for cell in row if is_number(cell)]
    words = [cell for cell in row[1:] if is_word(cell)]
    has_corner = not row[0] or (is_word(row[0]) and not re.search(r"\d", row[0]))
    above_counter = _are_labels(below) and all(re.search(r"\d", other[0]) for other in below[:3])
    if not numbers or len(words) > len(numbers) or (has_corner and above_counter):
        return True
    codes = [int(cell) for cell in numbers if cell.isdecimal()]
    are_codes = len(set(codes)) == len(numbers) > 1
    count_up = are_codes and set(np.diff(codes)) == {1} and (codes[0] == 0 or codes[0] in YEARS)
    above_fractions = any(_FRACTION.fullmatch(cell) for other in below for cell in other)
    if count_up and (above_fractions or (has_corner and codes[0] in YEARS)):
        return True
    if has_corner or words or (are_codes and above_fractions) or (count_up and len(codes) > 2):
        raise ValueError(
            f"line {line} ({', '.join(row):.40}) could be names or numbers: "
            "say which with header=True or header=False"
        )
    return False


def _are_labels(rows: Iterable[Row]) -> bool:
    return not any(_FRACTION.fullmatch(row[0]) for row in rows)
