"""What `ts-gym run` and `ts-gym benchmark` print."""

import sys
from pathlib import Path

import typer

from ts_gym.cli.output import show_table
from ts_gym.plotting import printable
from ts_gym.studies import StudyResults
from ts_gym.studies.boards import boards_of

MOST_ROWS_SHOWN = 60


def show_study(results: StudyResults, out: Path) -> None:
    table = results.table()
    show_table(table.head(MOST_ROWS_SHOWN).drop(columns="note", errors="ignore"))
    if len(table) > MOST_ROWS_SHOWN:
        print(f"... and {len(table) - MOST_ROWS_SHOWN:,} more rows in table.csv")
    for label, problem in results.problems.items():
        if problem.note:
            print(printable(f"Note on {label}: {problem.note}."))
    _conclude(results, out, results.failures)


def show_benchmark(results: StudyResults, out: Path) -> None:
    ranked = _show_standings(results)
    # An agent of the user's need not play everything, but it must play something.
    failures = {key: why for key, why in results.failures.items() if key[1] not in ranked}
    _conclude(results, out, failures)


def _show_standings(results: StudyResults) -> set[str]:
    """Print a ranking for each kind of feedback, and return the agents that are in any."""
    ranked: set[str] = set()
    for kind, board in boards_of(results.manifest, results.problems).items():
        print(f"{kind.capitalize()} feedback")
        show_table(board.table)
        print()
        ranked.update(board.table.index)
    print("100 is no regret, and 0 is the baseline's. In the mean, a problem not played counts 0.")
    for (problem, agent), reason in results.failures.items():
        if agent in ranked:
            print(printable(f"{agent} cannot play {problem}: {reason}"))
    for agent in dict.fromkeys(cell["agent"] for cell in results.cells):
        if agent not in ranked:
            print(printable(f"{agent} can play none of the problems."))
    return ranked


def _conclude(results: StudyResults, out: Path, failures: dict[tuple[str, str], str]) -> None:
    outcome = f"The report is {out / 'report.html'}"
    if results.held_back:
        outcome = (
            f"{out} keeps its earlier results, since what was to replace them failed. "
            "Mend that and run again, or use another folder."
        )
    print(printable(f"Played {results.computed:,} new runs. {outcome}"))
    if earlier := len(results.manifest["earlier_cells"]):
        print(f"The folder also keeps {earlier:,} cells that the study no longer lists.")
    for (problem, agent), reason in failures.items():
        print(printable(f"failed: {agent} on {problem}: {reason}"), file=sys.stderr)
    if failures or results.held_back:
        raise typer.Exit(1)
