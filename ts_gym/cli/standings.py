"""What `ts-gym benchmark` prints."""

from ts_gym.cli.output import show_table
from ts_gym.plotting import printable
from ts_gym.studies import StudyResults
from ts_gym.studies.boards import boards_of


def show_standings(results: StudyResults) -> set[str]:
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
