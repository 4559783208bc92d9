"""The plots that only a study's report has."""

from typing import Any

from matplotlib.axes import Axes

from ts_gym import plotting
from ts_gym.experiments.results.intervals import estimate
from ts_gym.experiments.results.outcome import Outcome
from ts_gym.experiments.results.record import finals_of
from ts_gym.experiments.results.results import Results
from ts_gym.experiments.results.styles import colour_of, line_styles

MOST_CURVES = 28

Lines = dict[str, list[tuple[Any, Outcome]]]
"""By label: each swept value, with its outcome."""


def draw_spread(results: Results, order: list[str], ax: Axes) -> None:
    """Each box holds the middle half of the runs, and its whiskers reach the best and the worst."""
    finals = [results.outcomes[agent].curve[:, -1] for agent in order]
    boxes = ax.boxplot(
        finals,
        orientation="horizontal",
        whis=(0, 100),
        widths=0.6,
        patch_artist=True,
        medianprops={"color": "black"},
    )
    for agent, box in zip(order, boxes["boxes"], strict=True):
        box.set(facecolor=colour_of(agent), alpha=0.6)
    ax.set_yticks(range(1, len(order) + 1), map(plotting.verbatim, order), fontsize="small")
    ax.invert_yaxis()
    measure = "regret" if results.knows_regret else "reward"
    ax.set_xlabel(f"final {measure}: quartiles and extremes of runs")


def draw_sweep(key: str, lines: Lines, owners: dict[str, str], ax: Axes) -> None:
    """Final regret against a parameter. Each line has the colour of its owner."""
    values = [value for points in lines.values() for value, _ in points]
    is_numeric = all(type(value) in (int, float) for value in values)
    names = list(dict.fromkeys(map(str, values)))

    def place_of(point: tuple[Any, Outcome]) -> Any:
        return point[0] if is_numeric else names.index(str(point[0]))

    labels = list(lines)[:MOST_CURVES]
    styles = line_styles({label: owners[label] for label in labels})
    handles = []
    for label in labels:
        points = sorted(lines[label], key=place_of)
        places = list(map(place_of, points))
        mean, low, high = estimate(finals_of(outcome for _, outcome in points))
        style = styles[label]
        style["marker"] = style["marker"] or "o"
        handles += ax.plot(places, mean, markersize=4, **style)
        ax.vlines(places, low, high, color=style["color"])
    if not is_numeric:
        ax.set_xticks(range(len(names)), map(plotting.verbatim, names))
    elif min(values) > 0 and max(values) >= 10 * min(values):
        ax.set_xscale("log")
    ax.set(xlabel=plotting.verbatim(key), ylabel="final regret")
    if len(labels) < len(lines):
        ax.set_title(f"The first {len(labels)} of {len(lines)}", loc="left", fontsize="medium")
    plotting.legend(ax, handles, labels)
