"""A table for a paper: problems by agents, with the best of each problem in bold."""

import math
import re
import textwrap
from collections.abc import Iterable, Mapping

import numpy as np

from ts_gym.experiments.results.intervals import estimate
from ts_gym.experiments.results.record import Record, finals_of
from ts_gym.plotting import printable

MISSING = "--"
MOST_DIGITS = 6
LONGEST_UNWRAPPED_LABEL = 24
HEADING_WIDTH = 18
PREFACE = [
    r"% Needs \usepackage{booktabs}.",
    "% Mean final regret, plus or minus the longer side of its 95% interval. The best is bold.",
]

# pdfLaTeX refuses Greek letters in text, and agents' parameters are often named by them.
_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho "
    "varsigma sigma tau upsilon varphi chi psi omega"
)
_GREEK = {chr(0x3B1 + place): name for place, name in enumerate(_GREEK_NAMES.split())}
_SYMBOLS = {
    **{letter: name for letter, name in _GREEK.items() if name != "o"},
    **{"Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi"},
    **{"Σ": "Sigma", "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega", "ϵ": "epsilon", "ϕ": "phi"},
    **{"√": "surd", "∞": "infty", "≤": "leq", "≥": "geq", "≈": "approx"},
}
_ESCAPES = str.maketrans(
    {
        **{c: "\\" + c for c in "&%$#_{}"},
        **{c: f"{{{c}}}" for c in "[]*`"},
        **{symbol: f"$\\{name}$" for symbol, name in _SYMBOLS.items()},
        "\N{GREEK SMALL LETTER OMICRON}": "o",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
    }
)


def escaped(label: str) -> str:
    text = printable(label).translate(_ESCAPES)
    text = re.sub("-(?=-)", "-{}", text)  # or hyphens would join into a dash
    return re.sub(r"^\s*\(", "{(}", text)  # or a rule before it could take it for an option


def plus_minus(mean: float, margin: float) -> str:
    r"""The margin to two digits, and the mean to the same place. A single run has no margin.

    >>> plus_minus(1234.567, 3.21)
    '1234.6 \\pm 3.2'
    """
    has_margin = math.isfinite(margin)
    size = max(abs(mean), margin if has_margin else 0)
    magnitude = _magnitude(size) if size else 0
    power = 0 if -3 <= magnitude < MOST_DIGITS else magnitude
    finest = magnitude - MOST_DIGITS + 1
    if has_margin and margin >= 10.0**finest / 2:
        last_place = max(_magnitude(float(f"{margin:.1e}")) - 1, finest)
    else:
        last_place = magnitude - 3 if size else 0
    decimals = max(0, power - last_place)
    numbers = [mean, margin] if has_margin else [mean]
    text = r" \pm ".join(f"{number / 10.0**power:z.{decimals}f}" for number in numbers)
    if not power:
        return text
    return (f"({text})" if has_margin else text) + rf" \times 10^{{{power}}}"


def _magnitude(number: float) -> int:
    return math.floor(math.log10(number))


def _cells(record: Record) -> dict[str, str]:
    """By agent."""
    means, lows, highs = estimate(finals_of(record.outcomes.values()))
    margins = np.maximum(means - lows, highs - means)
    losses = means if record.knows_regret else -means
    best = np.isclose(losses, np.fmin.reduce(losses), rtol=1e-12, atol=0)
    return {
        label: _cell(mean, margin, bold)
        for label, mean, margin, bold in zip(record.labels, means, margins, best, strict=True)
    }


def _cell(mean: float, margin: float, bold: bool) -> str:
    if not math.isfinite(mean):  # from the rewards of someone else's environment
        return MISSING
    text = plus_minus(mean, margin)
    return rf"$\mathbf{{{text}}}$" if bold else f"${text}$"


def to_latex(problems: Mapping[str, Record], agents: Iterable[str], transpose: bool) -> str:
    """`agents` gives their order. One that has no result gets no column."""
    if not isinstance(transpose, bool):
        raise TypeError(f"transpose must be True or False, not {transpose!r:.40}")
    played = {agent for record in problems.values() for agent in record.outcomes}
    shown = [agent for agent in dict.fromkeys(agents) if agent in played]
    grid = [["Agent" if transpose else "Problem", *shown]]
    for label, record in problems.items():
        cells = _cells(record)
        name = label if record.knows_regret else f"{label} (reward)"
        grid.append([name, *(cells.get(agent, MISSING) for agent in shown)])
    if transpose:
        grid = [list(column) for column in zip(*grid, strict=True)]
    return _tabular(grid)


def _heading(label: str) -> str:
    """A long one is stacked, so that it does not widen its column off the page."""
    if len(label) <= LONGEST_UNWRAPPED_LABEL:
        return escaped(label)
    lines = textwrap.wrap(printable(label), HEADING_WIDTH, break_long_words=False)
    return r"\shortstack[r]{" + r"\\".join(map(escaped, lines)) + "}"


def _tabular(grid: list[list[str]]) -> str:
    """The first row and the first column are labels, still to be escaped."""
    wraps = any(len(row[0]) > LONGEST_UNWRAPPED_LABEL for row in grid)
    cells = [list(map(_heading, grid[0])), *([escaped(row[0]), *row[1:]] for row in grid[1:])]
    columns = (r"p{0.25\linewidth}" if wraps else "l") + "r" * (len(grid[0]) - 1)
    # In a last column, \raggedright would take over the row's end. This is always the first.
    start = r"\raggedright " if wraps else ""
    header, *rows = (start + " & ".join(row) + r" \\" for row in cells)
    body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*PREFACE, rf"\begin{{tabular}}{{{columns}}}", *body, "\\end{tabular}\n"])
