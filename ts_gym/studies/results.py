"""What a study found, read from its folder."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ts_gym.common import checks
from ts_gym.experiments.checkpoints import MOST, thinned
from ts_gym.experiments.results.export import export
from ts_gym.experiments.results.latex import to_latex
from ts_gym.experiments.results.manifest import Manifest, outcome_of
from ts_gym.experiments.results.outcome import end_at_longest_run
from ts_gym.experiments.results.parts import read_runs
from ts_gym.experiments.results.results import Results
from ts_gym.experiments.results.saving import load_comparison
from ts_gym.experiments.results.storage import Folder
from ts_gym.plotting import printable

_SIDES = ("problem", "agent")
_OWN_COLUMNS = {
    "problem",
    "agent",
    "regret",
    "reward",
    "bound",
    "switches",
    "protocol",
    "rounds",
    "note",
}


def load_results(path: str | PathLike[str]) -> Any:
    """Read a folder of results: a comparison as `Results`, or a study as `StudyResults`.

    Args:
        path: A folder that `Results.save`, `run_study` or the command's `--out` wrote.
    """
    folder = Folder(path)
    if not folder.path.exists():
        raise FileNotFoundError(2, "No such folder", str(path))
    manifest = folder.manifest()
    if manifest is None:
        raise ValueError(f"{path} is not a folder of results: it has no manifest.json")
    if manifest["kind"] == "comparison":
        return load_comparison(folder, manifest, Results)
    return StudyResults(folder, manifest)


def _read_problems(folder: Folder, manifest: Manifest) -> dict[str, Results]:
    # The files have every checkpoint, since the number of runs may change.
    count = manifest.get("most_checkpoints", MOST)
    rounds = {int(horizon): np.array(kept) for horizon, kept in manifest["checkpoints"].items()}
    places = {horizon: thinned(kept, count) for horizon, kept in rounds.items()}
    wanted = {cell["id"]: places[cell["horizon"]] for cell in manifest["cells"]}
    cells = {cell["id"]: cell for cell in manifest["cells"]}
    stored = {
        identity: (seeds, outcome_of(cells[identity], measures, wanted[identity]))
        for identity, seeds, measures in read_runs(folder.all_parts(), manifest["runs"], wanted)
    }
    problems: dict[str, Results] = {}
    for cell in manifest["cells"]:
        if cell["id"] not in stored:
            continue
        seeds, outcome = stored[cell["id"]]
        label = cell["problem"]
        kept = wanted[cell["id"]]
        if label not in problems:
            shown = rounds[cell["horizon"]][kept]
            rate = cell.get("lai_robbins_rate")
            problems[label] = Results({}, shown, seeds, label, cell["problem_settings"], rate)
        problems[label].outcomes[cell["agent"]] = outcome
    for results in problems.values():
        results.rounds = end_at_longest_run(results.outcomes.values(), results.rounds)
    return problems


def _swept_columns(cells: list[dict[str, Any]]) -> list[tuple[str, str, str]]:
    """Each swept parameter's column, side and key. The column names the side where keys clash."""
    keys = {
        side: dict.fromkeys(key for cell in cells for key in cell[f"{side}_settings"]["swept"])
        for side in _SIDES
    }
    clashes = (keys["problem"].keys() & keys["agent"].keys()) | _OWN_COLUMNS
    return [
        (f"{side}.{key}" if key in clashes else key, side, key)
        for side in _SIDES
        for key in keys[side]
    ]


class StudyResults:
    """What a study's folder held when `run_study` or `load_results` read it.

    `table()` sums it up, and `results[label]` gives one problem's `Results`.
    """

    def __init__(
        self, folder: Folder, manifest: Manifest, computed: int = 0, held_back: bool = False
    ) -> None:
        self.manifest = manifest
        """The contents of the folder's manifest.json."""
        self.cells: list[dict[str, Any]] = manifest["cells"]
        """What the manifest says of each agent on each problem."""
        self.problems = _read_problems(folder, manifest)
        """Each problem's `Results` by its label. They hold the finished agents."""
        self.computed = computed
        """How many runs were played, and not found in the folder."""
        self.held_back = held_back
        """Whether the folder keeps its earlier results, since what was to replace them failed."""

    def __getitem__(self, problem: str) -> Results:
        return self.problems[checks.one_of("problem", problem, self.problems)]

    def _is_finished(self, cell: dict[str, Any]) -> bool:
        results = self.problems.get(cell["problem"])
        return results is not None and cell["agent"] in results.outcomes

    @property
    def failures(self) -> dict[tuple[str, str], str]:
        """What went wrong, by problem and agent."""
        return {(c["problem"], c["agent"]): c["failed"] for c in self.cells if "failed" in c}

    @property
    def unfinished(self) -> list[tuple[str, str]]:
        """The problems and agents that lack runs, and so have no row."""
        return [
            (c["problem"], c["agent"])
            for c in self.cells
            if "skipped" not in c and not self._is_finished(c)
        ]

    def table(self) -> pd.DataFrame:
        """One row for each problem, agent and swept value."""
        return self._table.copy()

    @cached_property
    def _table(self) -> pd.DataFrame:
        cells = [cell for cell in self.cells if self._is_finished(cell)]
        if not cells:
            return pd.DataFrame(columns=[*_SIDES, "regret", "ci_low", "ci_high"])
        swept = _swept_columns(cells)
        figures = {
            label: dict(zip(results.labels, results.rows(), strict=True))
            for label, results in self.problems.items()
        }
        rows = []
        for cell in cells:
            row = {side: cell[f"{side}_settings"]["name"] for side in _SIDES}
            for column, side, key in swept:
                row[column] = cell[f"{side}_settings"]["swept"].get(key)
            rows.append(row | figures[cell["problem"]][cell["agent"]])
        return pd.DataFrame(rows).fillna({"protocol": "", "note": ""})

    def to_latex(self, *, transpose: bool = False) -> str:
        """A booktabs table of final regrets: a row for each problem, a column for each agent.

        Args:
            transpose: Give each agent a row instead.
        """
        return to_latex(self.problems, (cell["agent"] for cell in self.cells), transpose)

    def export(self, path: str | PathLike[str]) -> None:
        """Write the table as .csv or .md, or `to_latex()` as .tex."""
        export(self._table, Path(path), self.to_latex)

    def write_report(self, path: str | PathLike[str]) -> None:
        """Write the rankings, tables and plots as one HTML file that opens offline."""
        from ts_gym.studies.report import write_report

        write_report(self.manifest, self.problems, self.unfinished, path)

    def __repr__(self) -> str:
        return self._table.map(lambda x: printable(x) if isinstance(x, str) else x).to_string()
