"""Rows and columns that sum up the others."""

import re
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ts_gym.common.arrays import Floats
from ts_gym.tables import roles

TOTAL = "(grand |sub)?totals?|sum|summe|gesamt(summe)?|somme|suma|totale|totaal"
SUMMARY = f"{TOTAL}|mean|average|avg|median|(max|min)(imum)?|count|std|mittelwert|durchschnitt"


def refuse_total_column(names: list[str], numbers: Floats, kind: str = "column") -> None:
    """By its name, or by being the sum of the others."""
    totals = [name for name in names if re.search(rf"(?i)^({TOTAL})([\W_]|$)", name)]
    if len(totals) == len(names):  # as in total_north, total_south
        totals = []
    sample = numbers[: len(names), :1000]
    sample = sample[:, np.isfinite(sample).all(0)]
    with np.errstate(all="ignore"):
        nearest = abs(2 * sample - sample.sum(0)).sum(1).argmin()
    if ends_in_sum(np.roll(sample, -1 - nearest, axis=0)):
        totals.append(names[nearest])
    if totals and len(names) > 1:
        raise ValueError(
            f"{kind} {totals[0]!r} looks like a total of the others, and not "
            f"an expert: delete it, or {roles.CHOOSE}"
        )


def starts_with(column: Any, words: str) -> Any:
    distinct = pc.unique(column)
    matches = distinct.filter(pc.match_substring_regex(distinct, rf"(?i)^\W*({words})\b"))
    return np.asarray(pc.is_in(column, matches))


def ends_in_sum(lines: Any) -> bool:
    """Whether the last line is the sum of the others, too surely for it to be chance."""
    if len(lines) < 3 or len(np.unique(lines[:100])) < 8:
        return False
    others, last = lines[:-1], lines[-1]
    if (others == last).any(0).all():  # it only repeats their cells
        return False
    with np.errstate(all="ignore"):
        rounding = 0.05 * np.sort(abs(others).mean(1))[-2] if lines.shape[1] >= 10 else 0
        return np.allclose(others.sum(0), last, rtol=1e-4, atol=rounding)
