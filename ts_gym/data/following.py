"""A table replayed by learners that follow one column in each round."""

from typing import Any, TypedDict

import gymnasium as gym
import numpy as np
import pandas as pd

from ts_gym import registry
from ts_gym.blends.learners import can_blend
from ts_gym.common.learners import GivesChances
from ts_gym.data.answer import Answer
from ts_gym.data.plots import POINTS, time_of
from ts_gym.experiments.comparison import compare
from ts_gym.experiments.display import Display
from ts_gym.experiments.results.results import Results
from ts_gym.protocol.feedback import Feedback
from ts_gym.tables.sheet import Sheet
from ts_gym.theory.exact import probabilities_over


class Playing(TypedDict):
    """What `analyse` hands on to `compare`."""

    runs: int
    seed: int
    checkpoints: Any
    workers: int | None
    progress: bool | None


def follow_columns(
    sheet: Sheet, learners: dict[str, Any], options: dict[str, Any], playing: Playing
) -> Answer:
    env = environment_of(sheet, options)
    results = compare(env, learners, **playing)
    results.title = sheet.title
    table = env.adversary.table
    names = sheet.rewards.columns
    ranked = results.table().sort_values("regret", kind="stable").index
    speakers = [label for label in ranked if _has_chances(learners[label], env)]

    trusted = speakers[0] if speakers else None
    snapshots = np.unique(np.linspace(0, len(table) - 1, POINTS).astype(np.int64))
    next_round = {}
    trust = pd.DataFrame(columns=names)
    with Display(playing["progress"]) as display:
        for label in speakers:
            rounds = np.append(snapshots if label == trusted else snapshots[:0], len(table))
            display.stage(f"Weighing {label}", len(rounds))
            chances = probabilities_over(learners[label], env, table, rounds, display.tick)
            next_round[label] = chances[-1]
            if label == trusted:
                times = time_of(sheet.rewards.index, bool(sheet.labels), np.arange(len(table)))
                trust = pd.DataFrame(chances[:-1], times[snapshots], names)
    hindsight = tuned_in_hindsight(results, learners, options)
    return Answer(sheet, results, hindsight, pd.DataFrame(next_round, names), trust, trusted)


def environment_of(sheet: Sheet, options: dict[str, Any]) -> Any:
    panel = sheet.panel
    is_one_series = panel is None or panel.steps[-1] + 1 == len(panel.steps)
    if not is_one_series or sheet.rewards.isna().any(axis=None):
        raise ValueError(
            "a table with blanks, several series or repeated dates can only be blended: use "
            "'auto' or a full-feedback agent, and no option but reward_range; a delay is lag="
        )
    return gym.make("ts_gym:LinearExperts-v0", rewards=sheet.rewards, **options).unwrapped


def tuned_in_hindsight(
    results: Results, learners: dict[str, Any], options: dict[str, Any]
) -> list[str]:
    return [
        label
        for label, outcome in results.outcomes.items()
        if outcome.uses_range
        and "reward_range" not in {**options, **registry.resolve(learners[label])[1]}
    ]


def _has_chances(agent: Any, env: Any) -> bool:
    """Whether it learns chances from the table alone, and not from its own draws."""
    factory, _ = registry.resolve(agent)
    sees_all = env.problem.feedback is Feedback.FULL
    return sees_all and isinstance(factory, GivesChances) and can_blend(factory)
