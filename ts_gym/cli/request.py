"""What `ts-gym compare` was asked to play, and where its results go."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ts_gym.cli.output import save_plot
from ts_gym.common.arrays import Ints
from ts_gym.experiments.comparison import setting_of_rounds
from ts_gym.experiments.players.pairing import labelled
from ts_gym.experiments.results.export import export
from ts_gym.experiments.results.results import Results
from ts_gym.experiments.results.saving import check_destination, save_comparison
from ts_gym.plotting import printable


class Request(NamedTuple):
    agents: list[str] | None
    options: dict[str, Any]
    runs: int
    seed: int
    workers: int | None
    out: Path | None
    replace: bool
    as_json: bool
    checkpoints: Ints | None

    def plot_path(self, name: str) -> Path:
        return self.out / f"{name}.png" if self.out else Path(f"ts-gym-{name}.png")

    def check_out(self, agents: Any, names: list[str], settings: dict[str, Any]) -> None:
        """Refuse before playing, if these files or results could not be saved."""
        if self.out is not None:
            labels = labelled(agents)
            settings = settings | setting_of_rounds(self.checkpoints)
            check_destination(
                self.out, names, self.replace, labels=labels, runs=self.runs, settings=settings
            )


def facts_of(results: Results) -> dict[str, Any]:
    facts = {**results.settings, "runs": len(results.seeds), "horizon": int(results.rounds[-1])}
    if "checkpoints" in facts:
        facts["checkpoints"] = results.rounds.tolist()
        facts["curves"] = {
            label: outcome.curve.mean(0).tolist() for label, outcome in results.outcomes.items()
        }
    return facts


def print_json(contents: dict[str, Any]) -> None:
    print(json.dumps(_with_nulls(contents), indent=2))


def _with_nulls(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _with_nulls(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_with_nulls(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def saving_first(
    request: Request, results: Results, tables: dict[str, pd.DataFrame], plots: dict[Path, Any]
) -> Iterator[None]:
    """Save, and then let the caller print. A failure of either does not cost the other."""
    try:
        if request.out is None:
            for path, draw in plots.items():
                save_plot(draw, path)
        else:
            writers = {f"{name}.csv": partial(export, table) for name, table in tables.items()}
            writers |= {path.name: partial(save_plot, draw) for path, draw in plots.items()}
            save_comparison(results, request.out, request.replace, writers)
    except (ValueError, OSError, RuntimeError):
        yield
        raise
    yield
    if not request.as_json:
        print("\n" + printable(f"Saved {' and '.join(map(str, plots))}"))
