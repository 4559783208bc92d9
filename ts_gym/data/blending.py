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
from ts_gym.common.arrays import Floats
from ts_gym.data.answer import BlendedAnswer
from ts_gym.data.following import Playing, environment_of, tuned_in_hindsight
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
    sheet: Sheet, learners: dict[str, Any], lag: int, options: dict[str, Any], playing: Playing
) -> BlendedAnswer:
    card = Scorecard(sheet)
    learners = _with_own_blends(learners)
    mixers, hindsight = _mixers_for(learners, card, options, playing["seed"])
    followers = {label: learners[label] for label in learners if label not in mixers}
    if followers:
        results = _follow(sheet, followers, lag, options, playing)
        hindsight += tuned_in_hindsight(results, followers, options)
    else:
        results = _no_results(sheet, card, lag, playing)
    results.title = sheet.title

    blends, next_round, trust = _replay(mixers, card, lag, playing)
    _add_outcomes(results, card, blends[card.is_known], hindsight)
    return BlendedAnswer(
        sheet,
        results,
        hindsight,
        next_round=pd.DataFrame(next_round, _weights_index(card, sheet.rewards.columns)),
        trust=pd.DataFrame(trust, card.index, sheet.rewards.columns, copy=False),
        trusted="auto",
        blends=blends[card.is_known],
        pending=blends[~card.is_known],
        card=card,
    )


def _with_own_blends(learners: dict[str, Any]) -> dict[str, Any]:
    for name in ("auto", "average"):
        if learners.get(name, name) != name:
            raise ValueError(f"the label {name!r} belongs to that blend: choose another")
    return {"auto": "auto"} | learners | {"average": "average"}


def _mixers_for(
    learners: dict[str, Any], card: Scorecard, options: dict[str, Any], seed: int
) -> tuple[dict[str, Mixer], list[str]]:
    """Of the learners that can blend, and the labels of those that were tuned in hindsight."""
    mixers = {}
    hindsight = []
    for label, learner in learners.items():
        if learner not in OWN:
            registry.resolve(learner)  # it refuses an agent that is built, and so may have learned
        with suppress(CannotBlend):
            try:
                mixers[label] = _mixer_for(learner, card, options.get("reward_range"), seed)
            except Unsuitable:  # it needs a range, and gets that of the whole table
                mixers[label] = _mixer_for(learner, card, (0.0, card.widest_spread()), seed)
                hindsight.append(label)
    return mixers, hindsight


def _mixer_for(learner: Any, card: Scorecard, reward_range: Any, seed: int) -> Mixer:
    n = card.history.forecasts.shape[1]
    horizon = int(np.diff(card.history.starts).max())
    agents = agents_for(learner, Problem(n, "full", horizon, reward_range), seed)
    return mixer_of(Row(n, card.loss), agents)


def _replay(
    mixers: dict[str, Mixer], card: Scorecard, lag: int, playing: Playing
) -> tuple[pd.DataFrame, dict[str, Floats], Floats]:
    """Each mixer's forecast for each row, its last weights, and auto's weights in each row."""
    blends = {}
    next_round = {}
    with Display(playing["progress"]) as display:
        for label, mixer in mixers.items():
            display.stage(f"Blending with {label}", len(card.index))
            replay = Replay(mixer, card.history, lag, keeps_weights=label == "auto")
            replay.run(playing["seed"], display.tick)
            blends[label] = replay.blends
            next_round[label] = replay.latest.ravel()
            if label == "auto":
                trust = replay.weights
    return pd.DataFrame(blends, card.index), next_round, trust


def _follow(
    sheet: Sheet, followers: dict[str, Any], lag: int, options: dict[str, Any], playing: Playing
) -> Results:
    """For the agents that have no weights to hold, and so follow one column in each round."""
    if lag != 1:
        raise ValueError(f"{next(iter(followers))} cannot blend, and so takes no lag=")
    results = compare(environment_of(sheet, options), followers, **playing)
    for outcome in results.outcomes.values():
        outcome.bound = None
    return results


def _no_results(sheet: Sheet, card: Scorecard, lag: int, playing: Playing) -> Results:
    """Of one run, since a blend draws nothing."""
    given = playing["checkpoints"]
    seed = playing["seed"]
    chosen = None if given is None else chosen_rounds(given)
    settings = {"seed": int(seed), "values": sheet.values, "lag": lag}
    if card.loss:
        settings["loss"] = card.loss.name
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
