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
    outcomes = record.outcomes
    rounds = record.rounds
    styles = agent_styles(outcomes)
    handles, labels = [], []
    for label, outcome in outcomes.items():
        mean, low, high = estimate(outcome.curve)
        style = styles[label] | _markers(styles[label]["marker"], len(rounds))
        handles += ax.plot(rounds, mean, linewidth=1.7, **style)
        ax.fill_between(rounds, low, high, color=style["color"], alpha=0.18, linewidth=0)
        labels.append(f"{label} ({outcome.protocol})" if outcome.protocol else label)
    log_y = bool(log) and log != "x"
    if log:
        ax.set_xscale("log")
    if log_y:
        ax.set_yscale("log")
    bottom, curves_top = ax.get_ylim()
    top = curves_top
    ceiling = top * (1e4 if log_y else BOUND_HEADROOM)

    for label, outcome in outcomes.items():
        if outcome.bound is None or not bounds:
            continue
        colour = styles[label]["color"]
        remarks = ["vacuous"] * outcome.vacuous
        if outcome.bound[-1] > ceiling:
            remarks.append(f"{outcome.bound[-1]:,.4g}, off scale")
        else:
            top = max(top, outcome.bound[-1] * (1.5 if log_y else 1.05))
        line = ax.plot(rounds, outcome.bound, color=colour, linestyle=":", linewidth=1.2)
        if len(outcomes) <= MOST_NAMED_BOUNDS:
            handles += line
            labels.append(f"{label} bound" + f" ({'; '.join(remarks)})" * bool(remarks))
        elif outcome.vacuous:  # too many to mark each, so it is left to the table
            line[0].remove()
        elif DOTTED not in labels:
            handles += ax.plot([], color="grey", linestyle=":", linewidth=1.2)
            labels.append(DOTTED)

    if log == "x" and bounds and record.lai_robbins_rate:
        asymptote = record.lai_robbins_rate * np.log(rounds)
        in_scale = asymptote[-1] <= curves_top * ASYMPTOTE_HEADROOM
        if in_scale:
            top = max(top, asymptote[-1] * 1.05)
        handles += ax.plot(
            rounds, asymptote, color="black", linewidth=0.9, **_markers("", len(rounds))
        )
        remark = "asymptotic" if in_scale else "asymptotic; off scale"
        labels.append(f"Lai-Robbins, {record.lai_robbins_rate:,.4g} ln t ({remark})")

    measure = "regret" if record.knows_regret else "total reward"
    ax.set(xlabel="round", ylabel=measure, ylim=(bottom, top))
    _span_rounds(ax, rounds, log)
    plotting.set_title(ax, record.title)
    # Against a log axis of rounds, the curves leave most of the upper left free.
    plotting.legend(ax, handles, labels, most_inside=10 if log == "x" else 6)
    return ax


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


def _span_rounds(ax: "Axes", rounds: Ints, log: Log) -> None:
    if len(rounds) > 1:
        ax.set_xlim(float(rounds[0]) if log else 0, float(rounds[-1]))
