"""Running what a study still lacks, and saving it as it finishes."""

from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from os import PathLike
from typing import Any

import numpy as np

from ts_gym.experiments import scheduling
from ts_gym.experiments.display import Display
from ts_gym.experiments.exits import exit_as_error
from ts_gym.experiments.players.player import Player
from ts_gym.experiments.results.parts import Runs
from ts_gym.experiments.results.storage import Folder
from ts_gym.studies.cells import Cell, failure_of, plan
from ts_gym.studies.cluster import dask_executor
from ts_gym.studies.ledger import Ledger
from ts_gym.studies.results import StudyResults
from ts_gym.studies.spec import read_study
from ts_gym.studies.writer import Writer

OUTPUTS = ("report.html", "table.csv", "table.md", "table.tex")


def run_study(
    study: str | PathLike[str] | Mapping[str, Any],
    out: str | PathLike[str],
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    replace: bool = False,
    report: bool = True,
    progress: bool | None = None,
) -> StudyResults:
    """Play a grid of problems and agents, and save the runs in a folder as they finish.

    Only the runs that the folder lacks are played, so a study that was stopped resumes. An agent
    that fails does not stop the others: see `failures` in the result.

    Args:
        study: A TOML file, or the dictionary that one would give.
        out: The folder, which is made if need be.
        workers: How many cores to use; all by default.
        executor: Any `concurrent.futures.Executor` to send the runs to instead.
        scheduler: The address of a Dask scheduler, in place of `executor`.
        replace: Play again where the seed, data or code has changed, instead of refusing. The
            stored results stay until all that replace them are finished.
        report: Also write report.html and the table as CSV, Markdown and LaTeX.
        progress: True shows a bar, and False silences all, as for `compare`.
    """
    spec = read_study(study)
    folder = Folder(out)
    if executor is not None and scheduler is not None:
        raise ValueError("give executor or scheduler, not both")
    cores = scheduling.count_workers(workers)
    with ExitStack() as stack:
        display = stack.enter_context(Display(progress))
        with exit_as_error():
            cells = plan(spec)
        folder.check("study", OUTPUTS if report else ())
        if scheduler is not None:
            executor = stack.enter_context(dask_executor(scheduler))
        stack.enter_context(folder.locked())
        ledger = Ledger(spec, cells, folder, replace)
        parts = scheduling.REMOTE_PARTS if executor and workers is None else cores
        computed = 0
        for group in _groups_to_play(ledger):
            tasks = _tasks(group, ledger, parts, display)
            computed += _play(tasks, ledger.destination, cores, executor, display)
        ledger.finish()
        results = StudyResults(folder, ledger.manifest(), computed, ledger.is_replacing)
        if report and not results.held_back:
            results.write_report(folder.path / OUTPUTS[0])
            for name in OUTPUTS[1:]:
                results.export(folder.path / name)
    return results


def _groups_to_play(ledger: Ledger) -> list[list[Cell]]:
    """Training is slow and is not stored, so each trained cell is saved before the next begins."""
    together = []
    alone = []
    for cell in ledger.cells:
        if cell.player and len(ledger.missing(cell)):
            if cell.player.trains:
                alone.append([cell])
            else:
                together.append(cell)
    return [together, *alone]


def _tasks(
    cells: list[Cell], ledger: Ledger, parts: int, display: Display
) -> list[scheduling.Task]:
    # Many cells keep the cores busy without being cut into narrow batches.
    pieces = 1 if len(cells) >= 8 * parts else parts
    tasks = []
    for cell in cells:
        assert cell.player
        if cell.player.trains:
            if not _train(cell, cell.player, display):
                continue
            ledger.record()
        missing = ledger.missing(cell)
        for stretch in np.split(missing, np.flatnonzero(np.diff(missing) > 1) + 1):
            tasks += scheduling.split(
                cell, cell.player, int(stretch[0]), ledger.seeds[stretch], cell.rounds, pieces
            )
    return tasks


def _train(cell: Cell, player: Player, display: Display) -> bool:
    try:
        with exit_as_error():
            player.prepare(display)
    except Exception as error:
        cell.entry["failed"] = failure_of(error)
        return False
    cell.entry["protocol"] = player.protocol
    return True


def _play(
    tasks: list[scheduling.Task],
    folder: Folder,
    cores: int,
    executor: Executor | None,
    display: Display,
) -> int:
    """Returns the number of runs that were finished."""
    display.stage("Playing", sum(task.size for task in tasks))
    computed = 0
    with (
        Writer(folder) as writer,
        closing(scheduling.run(tasks, cores, executor, display.tick)) as finished,
    ):
        for task, measures in finished:
            if isinstance(measures, Exception):
                task.key.entry.setdefault("failed", failure_of(measures))
            else:
                writer.put(Runs(task.key.entry, task.first, task.seeds, measures))
                computed += len(task.seeds)
    return computed
