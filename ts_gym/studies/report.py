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
from ts_gym.experiments.results.record import finals_of
from ts_gym.experiments.results.results import Results
from ts_gym.studies.boards import boards_of
from ts_gym.studies.plots import MOST_CURVES, Lines, draw_spread, draw_sweep
from ts_gym.studies.probes import is_benchmark, is_current_benchmark
from ts_gym.studies.ranking import rank, version_1_scores

MANY_CURVES = 12  # from here on, the legend needs a larger picture


def write_report(
    manifest: dict[str, Any],
    problems: dict[str, Results],
    unfinished: list[tuple[str, str]],
    path: str | PathLike[str],
) -> None:
    cells = manifest["cells"]
    boards = boards_of(manifest, problems) if is_current_benchmark(manifest) else {}
    scores = version_1_scores(problems) if is_benchmark(manifest) and not boards else None
    # Of problems, and of sweeps. Plots are slow and large; every problem still gets its table.
    most_plotted = 16 if len(cells) <= 400 else 3
    if boards:
        most_plotted = len(problems)
    sections = [
        _section(label, results, number < most_plotted)
        for number, (label, results) in enumerate(problems.items())
    ]
    html = _template().render(
        manifest=manifest,
        boards=boards,
        groups=[] if boards else rank(problems, scores),
        scored=scores is not None,
        sections=sections,
        sweeps=list(islice(_sweeps(cells, problems), most_plotted)),
        failures={(cell["problem"], cell["agent"]): cell.get("failed") for cell in cells},
        unfinished=unfinished,
        settings={side: _settings(cells, side) for side in ("problem", "agent")},
        most_plotted=most_plotted,
    )
    with replacing(path) as file:
        file.write(html.encode())


def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("ts_gym.studies", "")
    pages = jinja2.Environment(loader=loader, autoescape=True, finalize=_without_controls)
    pages.filters["brief"] = brief
    return pages.get_template("report.html")


def _settings(cells: list[dict[str, Any]], side: str) -> list[dict[str, Any]]:
    """Of each problem or of each agent, once."""
    by_label = {cell[side]: cell[f"{side}_settings"] for cell in cells}
    return [settings | {"label": label} for label, settings in by_label.items()]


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
    rows = _rows(results)
    section = {
        "label": label,
        "rows": rows,
        "measure": "regret" if results.knows_regret else "reward",
        "extent": results.extent,
        "note": results.note,
    }
    if plotted:
        section |= _pictures(results, [row["agent"] for row in rows[:MOST_CURVES]])
    return section


def _rows(results: Results) -> list[dict[str, Any]]:
    """The agents, best first, each with its own interval and that of its gap to the best."""
    outcomes = results.outcomes
    sign = 1 if results.knows_regret else -1
    order = sorted(outcomes, key=lambda agent: sign * outcomes[agent].curve[:, -1].mean())
    finals = finals_of(outcomes[agent] for agent in order)
    own = np.transpose(estimate(finals))
    behind = np.transpose(estimate(sign * (finals - finals[:, :1])))
    return [
        {
            "agent": agent,
            "outcome": outcomes[agent],
            "own": interval.tolist(),
            "behind": gap.tolist(),
            "level": not gap[1] > 0,
        }
        for agent, interval, gap in zip(order, own, behind, strict=True)
    ]


def _pictures(results: Results, best: list[str]) -> dict[str, str]:
    kept = {agent: outcome for agent, outcome in results.outcomes.items() if agent in best}
    title = "" if len(kept) == len(results.outcomes) else f"The best {len(kept)}"
    shown = Results(kept, results.rounds, results.seeds, title)
    size = (4.0, 9.0) if len(kept) < MANY_CURVES else (5.5, 11.0)
    return {
        "curves": _picture(shown.plot, *size),
        "spread": _picture(partial(draw_spread, shown, best), 0.9 + 0.27 * len(kept)),
    }


def _sweeps(cells: list[dict[str, Any]], problems: dict[str, Results]) -> Iterator[dict[str, str]]:
    """For each swept parameter, a plot with a line for each setting of everything else."""
    plots: dict[tuple[str, str], Lines] = defaultdict(lambda: defaultdict(list))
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
        height = 4.0 if len(lines) < MANY_CURVES else 5.5
        picture = _picture(partial(draw_sweep, key, lines, owners), height)
        yield {"title": f"{name}: regret against {key}", "picture": picture}
