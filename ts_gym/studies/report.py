"""A study as one self-contained HTML page."""

import base64
import io
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from os import PathLike
from typing import Any

import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ts_gym import plotting
from ts_gym.common.files import replacing
from ts_gym.experiments.results.export import brief
from ts_gym.experiments.results.intervals import estimate
from ts_gym.experiments.results.results import Results
from ts_gym.experiments.results.styles import colour_of, line_styles
from ts_gym.studies.boards import boards_of
from ts_gym.studies.probes import is_benchmark, is_current_benchmark
from ts_gym.studies.ranking import rank, version_1_scores

MOST_CURVES = 28


def write_report(
    manifest: dict[str, Any],
    problems: dict[str, Results],
    unfinished: list[tuple[str, str]],
    path: str | PathLike[str],
) -> None:
    loader = jinja2.PackageLoader("ts_gym.studies", "")
    pages = jinja2.Environment(loader=loader, autoescape=True, finalize=_without_controls)
    boards = boards_of(manifest, problems) if is_current_benchmark(manifest) else {}
    scores = version_1_scores(problems) if is_benchmark(manifest) and not boards else None
    # Of problems, and of sweeps. Plots are slow and large; every problem still gets its table.
    most_plotted = 16 if len(manifest["cells"]) <= 400 else 3
    if boards:
        most_plotted = len(problems)
    pages.filters["brief"] = brief
    sections = [
        _section(label, results, number < most_plotted)
        for number, (label, results) in enumerate(problems.items())
    ]
    settings = {
        side: list(
            {
                str(c[side]): c[f"{side}_settings"] | {"label": c[side]} for c in manifest["cells"]
            }.values()
        )
        for side in ("problem", "agent")
    }
    html = pages.get_template("report.html").render(
        manifest=manifest,
        boards=boards,
        groups=[] if boards else rank(problems, scores),
        scored=scores is not None,
        sections=sections,
        sweeps=list(islice(_sweeps(manifest["cells"], problems), most_plotted)),
        failures={(c["problem"], c["agent"]): c.get("failed") for c in manifest["cells"]},
        unfinished=unfinished,
        settings=settings,
        most_plotted=most_plotted,
    )
    with replacing(path) as file:
        file.write(html.encode())


def _without_controls(value: Any) -> Any:
    """Jinja's own markup is of a subclass of str, and is left as it is."""
    return plotting.printable(value) if type(value) is str else value


def _picture(draw: Callable[[Axes], Any], height: float = 4.0, width: float = 9.0) -> str:
    figure = Figure(figsize=(width, height), layout="constrained")
    data = io.BytesIO()
    draw(plotting.axes(figure.subplots()))
    with plotting.quietly():
        figure.savefig(data, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(data.getvalue()).decode()


def _section(label: str, results: Results, plotted: bool) -> dict[str, Any]:
    sign = 1 if results.knows_regret else -1
    finals = {agent: outcome.curve[:, -1] for agent, outcome in results.outcomes.items()}
    order = sorted(finals, key=lambda agent: sign * finals[agent].mean())
    columns = np.transpose([finals[agent] for agent in order])
    own = np.transpose(estimate(columns))
    behind = np.transpose(estimate(sign * (columns - columns[:, :1])))
    rows = [
        {
            "agent": agent,
            "outcome": results.outcomes[agent],
            "own": mine.tolist(),
            "behind": gap.tolist(),
            "level": not gap[1] > 0,
        }
        for agent, mine, gap in zip(order, own, behind, strict=True)
    ]
    section = {"label": label, "rows": rows, "measure": "regret" if sign > 0 else "reward"}
    section |= {"extent": results.extent, "note": results.note}
    if plotted:
        kept = {a: o for a, o in results.outcomes.items() if a in order[:MOST_CURVES]}
        shown = Results(
            kept,
            results.rounds,
            results.seeds,
            "" if len(kept) == len(order) else f"The best {len(kept)}",
        )
        section["curves"] = _picture(
            shown.plot, 4.0 if len(kept) < 12 else 5.5, 9.0 if len(kept) < 12 else 11.0
        )
        section["spread"] = _picture(
            partial(_draw_spread, shown, order[:MOST_CURVES]), 0.9 + 0.27 * len(kept)
        )
    return section


def _draw_spread(results: Results, order: list[str], ax: Axes) -> None:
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
    ax.set_xlabel(
        f"final {'regret' if results.knows_regret else 'reward'}: quartiles and extremes of runs"
    )


def _sweeps(cells: list[dict[str, Any]], problems: dict[str, Results]) -> Iterator[dict[str, str]]:
    """For each swept parameter, a plot with a line for each setting of everything else."""
    plots: dict[tuple[str, str], dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    owners: dict[str, str] = {}  # the label whose colour each line has
    for cell in cells:
        results = problems.get(cell["problem"])
        if results is None or cell["agent"] not in results.outcomes or not results.knows_regret:
            continue
        for side, other in (("problem", "agent"), ("agent", "problem")):
            settings = cell[f"{side}_settings"]
            for key, value in settings["swept"].items():
                rest = [f"{k}={v}" for k, v in settings["swept"].items() if k != key]
                line = ", ".join([cell[other], *rest])
                owners[line] = cell[other] if other == "agent" else line
                plots[settings["name"], key][line].append((value, results.outcomes[cell["agent"]]))
    for (name, key), lines in plots.items():
        yield {
            "title": f"{name}: regret against {key}",
            "picture": _picture(
                partial(_draw_sweep, key, lines, owners), 4.0 if len(lines) < 12 else 5.5
            ),
        }


def _draw_sweep(key: str, lines: dict[str, list[Any]], owners: dict[str, str], ax: Axes) -> None:
    values = [value for points in lines.values() for value, _ in points]
    numeric = all(type(value) in (int, float) for value in values)
    names = list(dict.fromkeys(map(str, values)))
    handles, labels = [], list(lines)[:MOST_CURVES]
    styles = line_styles({label: owners[label] for label in labels})
    for label in labels:
        points = sorted(
            ((v if numeric else names.index(str(v)), o) for v, o in lines[label]),
            key=lambda p: p[0],
        )
        mean, low, high = estimate(np.transpose([outcome.curve[:, -1] for _, outcome in points]))
        style = styles[label]
        style["marker"] = style["marker"] or "o"
        handles += ax.plot([x for x, _ in points], mean, markersize=4, **style)
        ax.vlines([x for x, _ in points], low, high, color=style["color"])
    if not numeric:
        ax.set_xticks(range(len(names)), map(plotting.verbatim, names))
    elif min(values) > 0 and max(values) >= 10 * min(values):
        ax.set_xscale("log")
    ax.set(xlabel=plotting.verbatim(key), ylabel="final regret")
    if len(labels) < len(lines):
        ax.set_title(f"The first {len(labels)} of {len(lines)}", loc="left", fontsize="medium")
    plotting.legend(ax, handles, labels)
