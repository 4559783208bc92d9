"""Whom a learner trusted over time."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ts_gym import plotting
from ts_gym.common.arrays import Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS = 300
THE_REST = "#c8c8c8"


def time_of(index: pd.Index, is_labelled: bool, steps: Ints) -> pd.Index:
    """The rows' labels, if those are times that run forward in each series, or else the rounds."""
    labels = index.get_level_values(-1)
    are_times = is_labelled and labels.dtype.kind in "iufM"
    if are_times and ((labels[1:] >= labels[:-1]) | (steps[1:] == 0)).all():
        return labels
    return pd.Index(steps + 1, name="round")


def over_time(weights: pd.DataFrame, times: pd.Index) -> pd.DataFrame:
    """The mean over the series at each time, and then over stretches of time if there are many."""
    means = weights.groupby(times).mean()
    stretches = np.arange(len(means)) * POINTS // max(len(means), POINTS)
    firsts = np.flatnonzero(np.diff(stretches, prepend=-1))
    return means.groupby(stretches).mean().set_axis(means.index[firsts])


def plot_trust(trust: pd.DataFrame, title: str, unit: str, ax: "Axes | None", most: int) -> "Axes":
    """The most trusted columns and the rest: stacked, or as lines if any weight is negative."""
    ax = plotting.axes(ax)
    most = min(most, len(plotting.COLOURS))
    names = list((trust.abs().mean() + trust.abs().iloc[-1] / 4).nlargest(most).index)
    layers = [trust[name] for name in names]
    colours = list(plotting.COLOURS[: len(names)])
    if others := trust.shape[1] - len(names):
        layers.append(trust.drop(columns=names).sum(axis=1))
        names.append(f"the other {others}")
        colours.append(THE_REST)
    handles: list[Any]
    if trust.min(axis=None) < -0.01:
        ax.axhline(0, color="black", linewidth=0.6)
        handles = [
            ax.plot(trust.index, layer, color=colour, linewidth=1.4)[0]
            for layer, colour in zip(layers, colours, strict=True)
        ]
    else:
        ax.grid(False)
        handles = ax.stackplot(trust.index, *layers, colors=colours, linewidth=0)[::-1]
        names.reverse()
        ax.set_ylim(0, 1)
    ax.margins(x=0)
    if trust.index.dtype.kind == "M":
        from matplotlib.dates import ConciseDateFormatter

        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    ax.set(xlabel=plotting.verbatim(trust.index.name), ylabel=unit)
    plotting.set_title(ax, title)
    plotting.legend(ax, handles, names, beside=True)
    return ax
