"""`ts-gym evaluate`."""

from pathlib import Path
from typing import Any

import pandas as pd

from ts_gym.cli.output import show_table
from ts_gym.cli.request import print_json
from ts_gym.experiments.results.export import brief
from ts_gym.logs.evaluation import by_label, judge
from ts_gym.logs.log import Log
from ts_gym.logs.reading import read_log
from ts_gym.plotting import printable
from ts_gym.rules.loading import load_agent


def run(
    path: Path,
    learners: list[str],
    policies: list[Path],
    columns: dict[str, Any],
    runs: int,
    seed: int,
    as_json: bool,
) -> None:
    fixed = {f"{file} (fixed)": load_agent(file) for file in policies}
    log = read_log(path, **columns)
    agents = by_label(learners or _usual_learners(log)) if learners or not fixed else {}
    table, notes = judge(log, agents | fixed, runs, seed)
    table = table.sort_values("value", ascending=False, kind="stable")
    verdict = _verdict(table, log)
    if as_json:
        facts = {"read": log.description, "rows": len(log), "actions": log.names}
        facts |= {"logged_value": float(log.rewards.mean()), "runs": runs, "seed": seed}
        print_json(facts | {"agents": table.to_dict("index"), "verdict": verdict, "notes": notes})
        return
    print(printable(f"Read {path}: {log.description}."))
    print(f"The log itself earned {brief(float(log.rewards.mean()))} a round.", end="\n\n")
    show_table(table)
    print("\nValue is reward a round. A learner's is over its first rounds, as many as its rows.")
    for line in filter(None, [verdict, *notes]):
        print(printable(line))


def _usual_learners(log: Log) -> list[str]:
    sampler = "beta-ts" if log.reward_range == (0, 1) else "student-ts"
    readers = ["lin-ts", "lin-ucb"] if log.context_names else []
    return [*readers, sampler, "ucb1", "epsilon-greedy", "uniform"]


def _verdict(table: pd.DataFrame, log: Log) -> str | None:
    """What the intervals settle, of agents that are sorted best first."""
    if len(table) < 2:
        return None
    best = table.index[0]
    others = table.iloc[1:]
    if table["ci_low"].max() <= table["ci_high"].min():
        return (
            "This log is too small to tell the agents apart: all their intervals overlap. "
            f"Its {len(log):,} rows give a learner about {log.rounds:,} rounds."
        )
    rivals = others.index[others["ci_high"] >= table["ci_low"].iloc[0]]
    if len(rivals):
        return f"{best} leads, but this log is too small to tell it from {', '.join(rivals)}."
    return f"{best} is best: its interval is above all the others."
