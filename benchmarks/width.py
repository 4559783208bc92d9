"""Every agent on everything that it can play, through every interface, at sizes that are not round.

It writes each cell to width.csv, and prints the worst. A cell's `ratio` is the time of a round of
Gaussian TS on as many coordinates, written by hand for that kind of interface, over its own.
`--quick` times one size and two numbers of runs. Other arguments choose problems by name.
"""

import gc
import sys
import time
from functools import cache, partial

import numpy as np
import pandas as pd

import width_games
import width_tables
import yardsticks
from timing import in_turn

QUICK = "--quick" in sys.argv
SIZES, RUNS = ([23], [1, 100]) if QUICK else ([2, 23, 317, 9973], [1, 10, 100, 1000])
WANTED = [argument for argument in sys.argv[1:] if not argument.startswith("--")]
YARDSTICKS = {
    "compiled": yardsticks.gaussian_ts,
    "vector": yardsticks.numpy_over_runs,
    "python": yardsticks.numpy_loop,
}


@cache
def plain_ns(kind, n, runs):
    """For a round after the first pulls, in which a yardstick draws nothing."""
    means, rounds = np.linspace(0.1, 0.9, n), max(20, min(2000, 10**6 // (n * runs)))
    play = partial(YARDSTICKS[kind], np.random.default_rng(0), means, runs)
    whole, first_pulls = in_turn(partial(play, n + rounds), partial(play, n), repeats=25)
    return (whole - first_pulls) / (rounds * runs) * 1e9


def nanoseconds(job):
    """The least of two calls after the first, or one if it is slow."""
    job()
    gc.disable()  # one full collection takes longer than many cells do
    times = []
    while len(times) < 2 and sum(times) < 0.05:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    gc.enable()
    return min(times) * 1e9


def timed_cells():
    for n in SIZES:
        for label, cells in (width_games.problems(n, RUNS) | width_tables.problems(n)).items():
            if WANTED and label not in WANTED:
                continue
            print(label, n, file=sys.stderr)
            for cell in cells():
                ns = nanoseconds(cell.job) / (cell.runs * cell.rounds)
                plain = plain_ns(cell.kind, cell.n, cell.runs if cell.kind == "vector" else 1)
                facts = {key: value for key, value in cell._asdict().items() if key != "job"}
                yield {"problem": label, **facts, "ns": ns, "ratio": plain / ns}


def report(table):
    pd.options.display.float_format = "{:.3g}".format
    sizes = pd.cut(table.n, [0, 9, 99, 999, 10**5])
    print(len(table), "cells. Median ratio:")
    print(table.pivot_table("ratio", "interface", sizes, "median", observed=True))
    for interface, part in table.groupby("interface"):
        print(f"\nThe worst of {interface}, for each of the worst agents:")
        worst = part[part.n > 9].sort_values("ratio").drop_duplicates("agent").head(6)
        print(worst.drop(columns=["interface", "kind"]).to_string(index=False))


if __name__ == "__main__":
    cells = pd.DataFrame(timed_cells())
    cells.to_csv("width.csv", index=False)
    report(cells)
