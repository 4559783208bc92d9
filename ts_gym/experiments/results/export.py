"""Tables as CSV and Markdown, in which labels stay text."""

import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ts_gym.common.files import replacing
from ts_gym.plotting import printable

if TYPE_CHECKING:
    import pandas as pd


def brief(value: Any) -> str:
    """A cell for people to read: about four digits, and nothing for a missing value."""
    if isinstance(value, bool):
        return "yes" if value else ""
    if not isinstance(value, float):
        return "" if value is None else printable(value)
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e10 else f"{value + 0:.4g}"


def _flat(table: "pd.DataFrame") -> "pd.DataFrame":
    return table.reset_index(allow_duplicates=True) if any(table.index.names) else table


def cells_of(table: "pd.DataFrame") -> list[list[str]]:
    """The header and the rows, with a named index as the first column."""
    flat = _flat(table)
    rows = [flat.columns, *flat.astype(object).to_numpy()]
    return [[brief(cell) for cell in row] for row in rows]


def to_csv(table: "pd.DataFrame") -> str:
    """Control characters are spelled out, and what a spreadsheet would run gets an apostrophe."""

    def inert(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        text = printable(cell)
        return "'" + text if re.match(r"\s*[=+\-@]", text) else text

    flat = _flat(table).rename(columns=inert)
    for place, dtype in enumerate(flat.dtypes):
        if dtype.kind not in "biuf":
            flat.isetitem(place, flat.iloc[:, place].map(inert))
    return flat.to_csv(index=False, lineterminator="\n")


def to_markdown(table: "pd.DataFrame") -> str:
    def inert(text: str) -> str:
        text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    header, *rows = ([inert(cell) for cell in row] for row in cells_of(table))
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def export(table: "pd.DataFrame", path: str | Path, latex: Callable[[], str] | None = None) -> None:
    """Write a table in the format that the name's ending gives. `latex` makes the one for .tex."""
    writers: dict[str, Callable[[], str]] = {
        ".csv": partial(to_csv, table),
        ".md": partial(to_markdown, table),
    }
    if latex is not None:
        writers[".tex"] = latex
    suffix = Path(path).suffix.lower()
    if suffix not in writers:
        raise ValueError(f"a table is exported as {', '.join(writers)}, not {str(path)!r}")
    with replacing(path) as file:
        file.write(writers[suffix]().encode())
