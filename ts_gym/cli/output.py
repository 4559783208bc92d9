"""Tables on the terminal, and plots on disk."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ts_gym import plotting
from ts_gym.common.files import replacing
from ts_gym.experiments.results.export import brief, cells_of


def show_table(table: pd.DataFrame) -> None:
    """Print a table whole, without its empty columns, and with its labels as plain text."""
    table = table.copy()
    if "ci_low" in table:
        table["ci_low"] = list(map(_interval, table["ci_low"], table.pop("ci_high")))
    if "vacuous" in table:
        table["bound"] = list(map(_bound, table["bound"], table.pop("vacuous")))
    header, *rows = cells_of(table.rename(columns={"ci_low": "95% interval"}))
    kept = [j for j in range(len(header)) if any(row[j] for row in rows)]
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for j in kept:
        wordy = j == 0 or any(row[j][:1].isalpha() for row in rows)
        name = header[j].replace(" ", "\n") if len(kept) > 9 else header[j]
        shown.add_column(Text(name), justify="left" if wordy else "right")
    for row in rows:
        shown.add_row(*(Text(row[j]) for j in kept))
    Console(width=10_000).print(shown)  # never cut a number to fit


def _interval(low: float, high: float) -> str:
    return "" if pd.isna(low) else f"{brief(low)} to {brief(high)}"


def _bound(bound: float, is_vacuous: bool) -> str:
    return f"{brief(bound)} (vacuous)" if is_vacuous else brief(bound)


def save_plot(draw: Callable[[Any], Any], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    draw(figure.subplots())
    with replacing(path) as file, plotting.quietly():
        figure.savefig(file, format="png", dpi=130)
