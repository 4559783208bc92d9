"""The standard benchmark: a fixed study in which each problem probes one ability."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ts_gym import registry
from ts_gym.common import checks
from ts_gym.experiments.players.pairing import labelled
from ts_gym.experiments.results.export import export
from ts_gym.experiments.results.storage import Folder
from ts_gym.studies.boards import KINDS, boards_of
from ts_gym.studies.probes import benchmark_study, is_benchmark, is_current_benchmark, probes
from ts_gym.studies.ranking import rank, version_1_scores
from ts_gym.studies.results import StudyResults
from ts_gym.studies.running import run_study

OUTPUTS = ("leaderboard.csv", "leaderboard.md")


def run_benchmark(out: str | PathLike[str], agents: Any = (), **options: Any) -> StudyResults:
    """Score the built-in agents, and yours, on each standard problem that they can play.

    Args:
        out: The folder for the study, which also gets the `leaderboard` as CSV and Markdown.
        agents: Any to play beside the built-in ones, given as to `compare`.
        **options: Those of `run_study`, such as `workers`.
    """
    study = benchmark_study() | {"agents": _entrants(agents)}
    stored = Folder(out).check("study", OUTPUTS)
    if stored and is_benchmark(stored) and not is_current_benchmark(stored):
        raise ValueError(
            f"{out} holds {stored['settings']['title']!r}, which has other problems and scores "
            f"than {study['title']!r}: use another folder"
        )
    results = run_study(study, out, **options)
    if not results.held_back:
        board = leaderboard(results)
        for name in OUTPUTS:
            export(board, Path(out) / name)
    return results


def _entrants(agents: Any) -> list[dict[str, Any]]:
    entrants = {name: name for name in registry.BUILT_IN} | (labelled(agents) if agents else {})
    for baseline in (probe.baseline for probe in probes()):
        if registry.resolve(entrants[baseline]) != registry.resolve(baseline):
            raise ValueError(f"scores are measured from {baseline!r}: give yours another label")
    return [{"agent": agent, "label": label} for label, agent in entrants.items()]


def leaderboard(results: StudyResults, feedback: str | None = None) -> pd.DataFrame:
    """Each agent's score on each problem: 100 for no regret, 0 for that of the problem's baseline.

    Agents are ranked within a kind of feedback, by their `mean` over all its problems, in which
    one that they cannot play counts as 0. A folder of version 1 gets the table that it had.

    Args:
        results: From `run_benchmark`, or from `load_results` on its folder.
        feedback: "full", "semi-bandit" or "bandit". By default all three follow each other, and an
            agent that does not say which it `needs` has a row in each that it played.
    """
    if not is_current_benchmark(results.manifest):
        if feedback is not None:
            raise ValueError("these results are not ranked by feedback: leave feedback= out")
        return _version_1_leaderboard(results)
    boards = boards_of(results.manifest, results.problems)
    if feedback is not None:
        return boards[checks.one_of("feedback", feedback, KINDS)].table
    tables = {kind: board.table for kind, board in boards.items()}
    return pd.concat(tables, names=["feedback"]).reset_index("feedback")


def _version_1_leaderboard(results: StudyResults) -> pd.DataFrame:
    """`mean` is over the problems played, so agents that played the same ones stand together."""
    scores = version_1_scores(results.problems)
    board = scores.round().rename_axis("agent")
    board.insert(0, "played", board.count(axis=1))
    board.insert(0, "mean", scores.mean(axis=1).round())
    groups = rank(results.problems, scores)
    return board.loc[[standing.agent for group in groups for standing in group.standings]]
