"""The look that all plots share."""

import unicodedata
import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which people with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", (0, (4, 2)), (0, (7, 1.5, 1.5, 1.5)), (0, (10, 2)))  # so that overlaps show
MOST_TITLE_LINES = 3
MOST_DENSITIES = 14


def line_style(number: int) -> dict[str, Any]:
    """A colour and dash pattern of its own for each of the first 28 lines."""
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": DASHES[number % len(DASHES)]}


def axes(ax: "Axes | None") -> "Axes":
    """The given axes, or new ones."""
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=(7, 4.2), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25, linewidth=0.6)
    return ax


@contextmanager
def quietly() -> Iterator[None]:
    """Draw without a warning for each letter of a label that the font lacks."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        yield


def printable(text: object) -> str:
    """Text with its control characters spelled out, so that it cannot drive a terminal."""
    return "".join(repr(c)[1:-1] if _is_control(c) else c for c in str(text))


def _is_control(character: str) -> bool:
    """Also what breaks a line, reverses the text after it, or cannot be encoded."""
    reverses = unicodedata.bidirectional(character) in ("LRO", "RLO")
    return reverses or unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")


def verbatim(text: object) -> str:
    """Text that matplotlib draws as it is, not as mathematics."""
    return printable(text).replace("$", r"\$")


def set_title(ax: "Axes", text: object) -> None:
    """A title in lines no wider than the axes. One that would crowd the plot out is cut short."""
    from matplotlib.textpath import text_to_path

    font = ax.set_title("", loc="left", fontsize="medium").get_fontproperties()
    points = ax.bbox.width * 72 / ax.figure.dpi

    def fits(line: str) -> bool:
        return bool(text_to_path.get_text_width_height_descent(line, font, False)[0] <= points)

    lines: list[str] = []
    rest = printable(text)
    with quietly():
        while rest and len(lines) < MOST_TITLE_LINES:
            lines.append(_first_line(rest, fits))
            rest = rest[len(lines[-1]) :].lstrip()
    if rest:
        lines[-1] = lines[-1][:-2] + "\N{HORIZONTAL ELLIPSIS}"
    ax.set_title("\n".join(map(verbatim, lines)), loc="left", fontsize="medium")


def _first_line(text: str, fits: Callable[[str], bool]) -> str:
    """As much as fits: up to a comma if one is near the end, else a space, else any letter."""
    ends = range(1, min(len(text), 1000) + 1)
    length = max(1, bisect_left(ends, True, key=lambda end: not fits(text[:end])))
    if length == len(text):
        return text
    after_comma = text.rfind(", ", length // 2, length + 1) + 1
    at_space = max(0, text.rfind(" ", length // 4, length + 1))
    return text[: after_comma or at_space or length]


def legend(
    ax: "Axes",
    handles: Sequence[Any],
    labels: Sequence[object],
    beside: bool = False,
    most_inside: int = 6,
) -> None:
    """A legend that moves beside the plot when it is long."""
    outside = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "ncols": 1 + len(labels) // 23}
    options: dict[str, Any] = outside if beside or len(labels) > most_inside else {"loc": "best"}
    names = [verbatim(label) for label in labels]
    ax.legend(handles, names, frameon=False, fontsize="small", **options)


def plot_densities(
    posterior: Any, kind: str, labels: list[str] | None, ax: "Axes | None"
) -> "Axes":
    """Plot a frozen SciPy distribution with one component for each arm: the best, if many."""
    ax = axes(ax)
    means = np.atleast_1d(posterior.mean())
    if means.ndim > 1:
        raise ValueError("plot the posterior of a single agent, not of a batched one")
    proper = np.flatnonzero(np.isfinite(posterior.ppf(0.75) + means))
    shown = sorted(proper[np.argsort(-means[proper], kind="stable")[:MOST_DENSITIES]])
    lines = []
    for number, arm in enumerate(shown):
        single = posterior.dist(*(np.broadcast_to(a, means.shape)[arm] for a in posterior.args))
        x = np.linspace(single.ppf(1e-4), single.isf(1e-4), 300)
        lines += ax.plot(x, single.pdf(x), **line_style(number))
        ax.fill_between(x, single.pdf(x), color=lines[-1].get_color(), alpha=0.12, linewidth=0)
    ax.set(xlabel="value", ylabel="posterior density", ylim=(0, None))
    if len(shown) < len(proper):
        ax.set_title(f"the {MOST_DENSITIES} highest of {len(means)}", loc="left")
    if labels is None or len(labels) != len(means):
        labels = [f"{kind} {arm}" for arm in range(len(means))]
    legend(ax, lines, [labels[arm] for arm in shown])
    return ax
