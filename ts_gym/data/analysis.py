"""Which learner would have done best on a table, and what to do next."""

from os import PathLike
from typing import Any

import pandas as pd

from ts_gym.common import checks, notation
from ts_gym.data.answer import Answer
from ts_gym.data.blending import blend_columns
from ts_gym.data.following import Playing, follow_columns
from ts_gym.experiments.players.pairing import labelled
from ts_gym.tables.rewards import read_sheet
from ts_gym.tables.sheet import Sheet

# None of these needs the range of the rewards, which would come from later rows.
FOLLOWERS = ("ada-tsg", "tsg(epsilon=adaptive)", "adahedge", "mlpol", "ftl", "uniform")
BLENDERS = ("auto", "mlpol", "boa", "adahedge")


def is_blended(sheet: Sheet, options: dict[str, Any]) -> bool:
    """Whether a learner mixes the columns, or else follows one in each round.

    Other feedback, a delay or a cost of switching are rules of the game of following one.
    """
    is_a_game = bool(options.keys() - {"reward_range"})
    return sheet.values in ("forecasts", "prices", "relatives") and not is_a_game


def analyse(
    source: str | PathLike[str] | pd.DataFrame | Sheet,
    agents: Any = None,
    *,
    lag: int = 1,
    runs: int = 100,
    seed: int = 0,
    checkpoints: Any = None,
    workers: int | None = None,
    progress: bool | None = None,
    env_options: dict[str, Any] | None = None,
    **reading: Any,
) -> Answer:
    """Replay a table for several learners. Each choice uses only the rounds before it.

    Forecasts and prices are blended, and get a `BlendedAnswer`. Of rewards and losses, a learner
    follows one column in each round.

    Args:
        source: A file, a DataFrame, or what `read_sheet` made of one.
        agents: As for `compare`. Blends always have "auto" and "average" among them.
        lag: For blends, the number of rows until a truth is known.
        runs: How many times a learner that follows one column plays the table.
        seed: For the learners' draws.
        checkpoints: The rounds at which regret is kept, as for `compare`.
        workers: How many cores to use; all by default.
        progress: True shows a bar, and False silences all, as for `compare`.
        env_options: For `LinearExperts-v0`, such as a `reward_range` known in advance. With any
            other, learners follow one column also of forecasts and prices.
        **reading: The options of `read_sheet`, such as `values` and `target`.

    >>> table = pd.DataFrame({"arima": [9.5, 12.5], "naive": [8.0, 10.0], "sales": [10.0, 12.0]})
    >>> analyse(table, values="forecasts", target="sales").best_column
    'arima'
    """
    notation.check_keywords("option", reading, notation.keywords(read_sheet))
    lag = checks.whole("lag", lag, 1, checks.MAX_DELAY)
    options = env_options or {}
    if clashing := {"horizon", "decisions", "max_switches", "rewards"} & set(options):
        raise ValueError(
            f"{min(clashing)} does not go with a file: compare on an environment instead"
        )
    if isinstance(source, Sheet) and reading:
        raise ValueError(f"this table has been read already: give {min(reading)}= to read_sheet")
    sheet = source if isinstance(source, Sheet) else read_sheet(source, **reading)
    playing = Playing(
        runs=runs, seed=seed, checkpoints=checkpoints, workers=workers, progress=progress
    )
    if is_blended(sheet, options):
        learners = labelled(BLENDERS if agents is None else agents)
        return blend_columns(sheet, learners, lag, options, playing)
    if lag != 1:
        raise ValueError(
            "lag= is for blends of forecasts or prices: otherwise set the option delay"
        )
    learners = labelled(FOLLOWERS if agents is None else agents)
    return follow_columns(sheet, learners, options, playing)
