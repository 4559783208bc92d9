"""Regret curves, and the arms' shares."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ts_gym import plotting
from ts_gym.common.arrays import Floats, Ints
from ts_gym.experiments.results.intervals import estimate
from ts_gym.experiments.results.record import Record
from ts_gym.experiments.results.styles import agent_styles

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Log = bool | Literal["x"]

MOST_NAMED_BOUNDS = 8
DOTTED = "bounds, in their agents' colours"
BOUND_HEADROOM = 1.6  # how far a bound may stretch a linear axis beyond the curves
ASYMPTOTE_HEADROOM = 3.0  # more, since good agents stay well under it for a long time
ARM_COLOURS = (*plotting.COLOURS[:-1], "#8877DD")  # a wide band of black would glare
OTHER_ARMS = "#d9d9d9"


def plot_curves(record: Record, ax: "Axes | None", log: Log, bounds: bool) -> "Axes":
    _check_log(log)
    ax = plotting.axes(ax)
    chart = _Chart(record, ax, log)
    if bounds:
        chart.add_bounds()
        if log == "x" and record.lai_robbins_rate:
            chart.add_asymptote(record.lai_robbins_rate)

    measure = "regret" if record.knows_regret else "total reward"
    ax.set(xlabel="round", ylabel=measure, ylim=(chart.bottom, chart.top))
    if len(record.rounds) > 1:
        ax.set_xlim(float(record.rounds[0]) if log else 0, float(record.rounds[-1]))
    plotting.set_title(ax, record.title)
    # Against a log axis of rounds, the curves leave most of the upper left free.
    plotting.legend(ax, chart.handles, chart.labels, most_inside=10 if log == "x" else 6)
    return ax


class _Chart:
    """The agents' curves, which set the scale, and the lines that are added to them."""

    def __init__(self, record: Record, ax: "Axes", log: Log) -> None:
        self.outcomes = record.outcomes
        self.rounds = record.rounds
        self.ax = ax
        self.styles = agent_styles(record.outcomes)
        self.handles: list[Any] = []
        self.labels: list[str] = []
        self._add_curves()
        self.log_y = bool(log) and log != "x"
        if log:
            ax.set_xscale("log")
        if self.log_y:
            ax.set_yscale("log")
        self.bottom, self.curves_top = ax.get_ylim()
        self.top = self.curves_top

    def _add_curves(self) -> None:
        for label, outcome in self.outcomes.items():
            mean, low, high = estimate(outcome.curve)
            style = self.styles[label] | _markers(self.styles[label]["marker"], len(self.rounds))
            name = f"{label} ({outcome.protocol})" if outcome.protocol else label
            self._add_line(name, self.rounds, mean, linewidth=1.7, **style)
            self.ax.fill_between(
                self.rounds, low, high, color=style["color"], alpha=0.18, linewidth=0
            )

    def add_bounds(self) -> None:
        for label, outcome in self.outcomes.items():
            if outcome.bound is not None:
                self._add_bound(label, outcome.bound, outcome.vacuous)

    def _add_bound(self, label: str, bound: Floats, is_vacuous: bool) -> None:
        remarks = ["vacuous"] if is_vacuous else []
        if bound[-1] > self.curves_top * (1e4 if self.log_y else BOUND_HEADROOM):
            remarks.append(f"{bound[-1]:,.4g}, off scale")
        else:
            self.top = max(self.top, bound[-1] * (1.5 if self.log_y else 1.05))
        style = {"color": self.styles[label]["color"], "linestyle": ":", "linewidth": 1.2}
        if len(self.outcomes) <= MOST_NAMED_BOUNDS:
            name = f"{label} bound ({'; '.join(remarks)})" if remarks else f"{label} bound"
            self._add_line(name, self.rounds, bound, **style)
        elif not is_vacuous:  # with too many to mark each, a vacuous one is left to the table
            self.ax.plot(self.rounds, bound, **style)
            if DOTTED not in self.labels:
                self._add_line(DOTTED, [], [], **style | {"color": "grey"})

    def add_asymptote(self, rate: float) -> None:
        asymptote = rate * np.log(self.rounds)
        in_scale = asymptote[-1] <= self.curves_top * ASYMPTOTE_HEADROOM
        if in_scale:
            self.top = max(self.top, asymptote[-1] * 1.05)
        remark = "asymptotic" if in_scale else "asymptotic; off scale"
        name = f"Lai-Robbins, {rate:,.4g} ln t ({remark})"
        markers = _markers("", len(self.rounds))
        self._add_line(name, self.rounds, asymptote, color="black", linewidth=0.9, **markers)

    def _add_line(self, name: str, x: Any, y: Any, **style: Any) -> None:
        self.handles += self.ax.plot(x, y, **style)
        self.labels.append(name)


def plot_shares(
    shares: Floats, rounds: Ints, labels: list[str] | None, title: str, ax: "Axes | None", log: Log
) -> "Axes":
    """A band for each of the most played arms, and one for the rest."""
    _check_log(log)
    ax = plotting.axes(ax)
    ax.grid(False)
    n_arms = shares.shape[1]
    prominence = shares.mean(0) + shares[-1]
    shown = np.sort(np.argsort(-prominence, kind="stable")[: len(ARM_COLOURS)])
    layers = list(shares[:, shown].T)
    names = [labels[arm] if labels else f"arm {arm}" for arm in shown]
    colours = list(ARM_COLOURS[: len(shown)])
    if len(shown) < n_arms:
        layers.append(shares.sum(1) - np.sum(layers, 0))
        names.append(f"the other {n_arms - len(shown):,}")
        colours.append(OTHER_ARMS)
    if len(rounds) == 1:  # a band needs a width
        ax.set_xticks(rounds)
        edges = [rounds[0] - 0.5, rounds[0] + 0.5]
        bands = ax.stackplot(edges, np.repeat(layers, 2, 1), colors=colours)
    else:
        bands = ax.stackplot(rounds, layers, colors=colours, linewidth=0)
        ax.set(xscale="log" if log else "linear", xlim=(rounds[0], rounds[-1]))
    ax.set(xlabel="round", ylabel="share of runs", ylim=(0, 1))
    plotting.set_title(ax, title)
    plotting.legend(ax, bands[::-1], names[::-1], beside=True)
    return ax


def _check_log(log: Log) -> None:
    if log not in (False, True, "x"):
        raise ValueError(f'log must be False, True or "x", not {log!r:.40}')


def _markers(marker: str, points: int) -> dict[str, Any]:
    if points == 1:
        return {"marker": marker or "o"}
    return {"markevery": 0.1, "markersize": 4} if marker else {}
