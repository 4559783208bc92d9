"""A table of forecasts or prices, replayed by learners that hold a weight for each column."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ts_gym import registry
from ts_gym.blends.learners import OWN, CannotBlend, agents_for, mixer_of
from ts_gym.blends.mixers import Mixer
from ts_gym.blends.replay import Replay
from ts_gym.blends.row import Row
from ts_gym.data.answer import BlendedAnswer
from ts_gym.data.following import environment_of, tuned_in_hindsight
from ts_gym.data.scorecard import Scorecard
from ts_gym.experiments.checkpoints import chosen_rounds
from ts_gym.experiments.comparison import compare, rounds_to_keep, setting_of_rounds
from ts_gym.experiments.display import Display
from ts_gym.experiments.results.outcome import Outcome
from ts_gym.experiments.results.results import Results
from ts_gym.numerics.seeds import run_seeds
from ts_gym.protocol.problem import Problem
from ts_gym.rules.rule import Unsuitable
from ts_gym.tables.sheet import Sheet


def blend_columns(
    sheet: Sheet,
    learners: dict[str, Any],
    lag: int,
    options: dict[str, Any],
    playing: dict[str, Any],
    progress: bool | None,
) -> BlendedAnswer:
    card = Scorecard(sheet)
    for name in ("auto", "average"):
        if learners.get(name, name) != name:
            raise ValueError(f"the label {name!r} belongs to that blend: choose another")
    learners = {"auto": "auto"} | learners | {"average": "average"}
    mixers = {}
    hindsight = []
    for label, learner in learners.items():
        if learner not in OWN:
            registry.resolve(learner)  # it refuses an agent that is built, and so may have learned
        with suppress(CannotBlend):
            mixers[label], is_tuned = _mixer_for(learner, card, options, playing["seed"])
            hindsight += [label] * is_tuned

    followers = {label: learners[label] for label in learners if label not in mixers}
    if followers:
        results = _follow(sheet, followers, lag, options, playing, progress)
        hindsight += tuned_in_hindsight(results, followers, options)
    else:
        results = _no_results(sheet, card, lag, playing)
    results.title = sheet.title

    blends = {}
    next_round = {}
    trust = None
    with Display(progress) as display:
        for label, mixer in mixers.items():
            display.stage(f"Blending with {label}", len(card.index))
            replay = Replay(mixer, card.history, lag, keeps_weights=label == "auto")
            replay.run(playing["seed"], display.tick)
            blends[label] = replay.blends
            next_round[label] = replay.latest.ravel()
            trust = replay.weights if label == "auto" else trust

    every_row = pd.DataFrame(blends, card.index)
    _add_outcomes(results, card, every_row[card.is_known], hindsight)
    return BlendedAnswer(
        sheet,
        results,
        hindsight,
        pd.DataFrame(next_round, _weights_index(card, sheet.rewards.columns)),
        pd.DataFrame(trust, card.index, sheet.rewards.columns, copy=False),
        "auto",
        blends=every_row[card.is_known],
        pending=every_row[~card.is_known],
        card=card,
    )


def _mixer_for(
    learner: Any, card: Scorecard, options: dict[str, Any], seed: int
) -> tuple[Mixer, bool]:
    """And whether it had to be told the range of the whole table."""
    n = card.history.forecasts.shape[1]
    horizon = int(np.diff(card.history.starts).max())
    ends = options.get("reward_range")
    is_tuned = False
    try:
        agents = agents_for(learner, Problem(n, "full", horizon, ends), seed)
    except Unsuitable:
        ends = (0.0, card.widest_spread())
        is_tuned = True
        agents = agents_for(learner, Problem(n, "full", horizon, ends), seed)
    return mixer_of(Row(n, card.loss), agents), is_tuned


def _follow(
    sheet: Sheet,
    followers: dict[str, Any],
    lag: int,
    options: dict[str, Any],
    playing: dict[str, Any],
    progress: bool | None,
) -> Results:
    """For the agents that have no weights to hold, and so follow one column in each round."""
    if lag != 1:
        raise ValueError(f"{next(iter(followers))} cannot blend, and so takes no lag=")
    results = compare(environment_of(sheet, options), followers, **playing, progress=progress)
    for outcome in results.outcomes.values():
        outcome.bound = None
    return results


def _no_results(sheet: Sheet, card: Scorecard, lag: int, playing: dict[str, Any]) -> Results:
    """Of one run, since a blend draws nothing."""
    given = playing["checkpoints"]
    seed = playing["seed"]
    chosen = None if given is None else chosen_rounds(given)
    settings = {"seed": int(seed), "values": sheet.values, "lag": lag}
    settings |= {"loss": card.loss.name} if card.loss else {}
    rounds = rounds_to_keep(len(card.truth), chosen, 1)
    return Results({}, rounds, run_seeds(seed, 1), settings=settings | setting_of_rounds(chosen))


def _add_outcomes(
    results: Results, card: Scorecard, blends: pd.DataFrame, hindsight: list[str]
) -> None:
    """Each blend's regret to the best column so far, which is the same in every run."""
    runs = len(results.seeds)
    best = card.running_totals(card.columns, results.rounds).min(1)
    for label, column in blends.items():
        totals = card.running_totals(column.to_numpy(), results.rounds)
        measures = {
            "regret": np.tile(totals - best, (runs, 1)),
            "reward": np.full(runs, -totals[-1]),
        }
        results.outcomes[str(label)] = Outcome(
            f"a blend by {label}", uses_range=label in hindsight, measures=measures, n_arms=0
        )


def _weights_index(card: Scorecard, experts: pd.Index) -> pd.Index:
    if (series := card.series_index()) is None:
        return experts
    levels = [series.get_level_values(k).repeat(len(experts)) for k in range(series.nlevels)]
    return pd.MultiIndex.from_arrays([*levels, pd.Index(np.tile(experts, len(series)))])
