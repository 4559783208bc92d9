"""`ts-gym compare` on a file."""

from pathlib import Path
from typing import Any

import pandas as pd

from ts_gym.cli.output import show_table
from ts_gym.cli.request import Request, facts_of, print_json, saving_first
from ts_gym.data.analysis import FOLLOWERS, analyse, is_blended
from ts_gym.data.answer import HINDSIGHT, Answer, BlendedAnswer
from ts_gym.experiments.results.export import brief
from ts_gym.plotting import printable
from ts_gym.tables.rewards import read_sheet

MOST_PENDING_SHOWN = 12


def answer_for(path: str, request: Request, reading: dict[str, Any]) -> None:
    lag = reading.pop("lag", 1)
    sheet = read_sheet(path, **reading)
    if not is_blended(sheet, request.options):  # only that takes long enough to check before
        request.check_out(
            request.agents or FOLLOWERS,
            ["regret.png", "table.csv", "trust.png", "next-round.csv"],
            {"seed": request.seed, "env": "LinearExperts-v0"},
        )
    answer = analyse(
        sheet,
        request.agents or None,
        lag=lag,
        runs=request.runs,
        seed=request.seed,
        workers=request.workers,
        checkpoints=request.checkpoints,
        env_options=request.options,
    )
    table = answer.table()
    plots: dict[Path, Any] = {request.plot_path("regret"): answer.results.plot}
    if answer.trusted is not None:
        plots[request.plot_path("trust")] = answer.plot_trust
    tables = {"table": table, "next-round": _named(answer.next_round, "column")}
    for name, rows in (("blend", answer.blends), ("pending", answer.pending)):
        if rows.size:
            tables[name] = _named(rows, "row")
    with saving_first(request, answer.results, tables, plots):
        if request.as_json:
            print_json(_contents(answer, table) | {"plots": list(map(str, plots))})
        else:
            print(printable(f"Read {path}: {sheet.summary()}."))
            _tell(answer, table)


def _named(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """With a name for the last level of its index, so that it is shown."""
    *series, last = table.index.names
    return table.rename_axis([*series, last or name])


def _contents(answer: Answer, table: pd.DataFrame) -> dict[str, Any]:
    forecast = answer.next_forecast()
    return {
        **facts_of(answer.results),
        "read": answer.sheet.summary(),
        "measure": answer.measure,
        "best_column": answer.best_column,
        "best_total": answer.best_total,
        "agents": table.to_dict("index"),
        "next_round": {label: _nested(column) for label, column in answer.next_round.items()},
        "next_forecast": forecast.to_dict() if isinstance(forecast, pd.Series) else None,
        "pending": [
            {"row": _as_text(label), "forecasts": row.to_dict()}
            for label, row in answer.pending.iterrows()
        ],
    }


def _as_text(label: Any) -> Any:
    return list(map(str, label)) if isinstance(label, tuple) else str(label)


def _nested(weights: pd.Series) -> dict[str, Any]:
    """By any series, and then by expert."""
    nested: dict[str, Any] = {}
    for label, weight in weights.items():
        *series, expert = label if isinstance(label, tuple) else (label,)
        level = nested
        for name in series:
            level = level.setdefault(str(name), {})
        level[str(expert)] = weight
    return nested


def _tell(answer: Answer, table: pd.DataFrame) -> None:
    best = f"{answer.best_column}, with {answer.measure} {brief(answer.best_total)}"
    print(printable(f"The best column in hindsight is {best}."), end="\n\n")
    marks = {label: f"{label} *" for label in table.index[table[HINDSIGHT]]}
    show_table(table.rename(index=marks).drop(columns=HINDSIGHT))
    if answer.tuned_in_hindsight:
        print("* in hindsight, or tuned by the table's range; see --set reward_range=LOW,HIGH")
    elif marks:
        print("* in hindsight")
    is_blend = isinstance(answer, BlendedAnswer)
    if answer.followers and is_blended(answer.sheet, {}):
        print(printable(f"Following one column in each round: {', '.join(answer.followers)}."))

    if answer.trusted is not None and answer.next_round.index.nlevels == 1:
        largest = answer.next_round[answer.trusted].abs().nlargest(5).index
        heading = "next round, weight" if is_blend else "next round, follow"
        print()
        show_table(answer.next_round.loc[largest].rename_axis(heading).round(3))
    if not answer.pending.empty:
        _tell_pending(answer.pending["auto"])


def _tell_pending(forecasts: pd.Series) -> None:
    print()
    shown = forecasts.head(MOST_PENDING_SHOWN).map("{:.6g}".format).to_frame("auto's forecast")
    show_table(_named(shown, "row").reset_index(allow_duplicates=True).astype(str))
    if more := len(forecasts) - len(shown):
        print(f"... and {more:,} more, which --out saves in pending.csv")
