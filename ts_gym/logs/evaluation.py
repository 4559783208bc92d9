"""`evaluate`: what agents would have earned in the place of the policy that wrote a log."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from ts_gym import registry
from ts_gym.common import checks
from ts_gym.experiments.players.pairing import label_of, labelled
from ts_gym.logs.balance import doubts_about
from ts_gym.logs.learners import LearnerTrial
from ts_gym.logs.log import Log
from ts_gym.logs.policies import PolicyTrial
from ts_gym.logs.reading import read_log
from ts_gym.numerics.seeds import run_seeds
from ts_gym.tables.frames import Source


def evaluate(
    log: Source,
    agents: Any,
    *,
    action: Any,
    reward: Any,
    propensity: Any = None,
    context: Any = None,
    runs: int = 20,
    seed: int = 0,
) -> pd.DataFrame:
    """Estimate what agents would have earned, from a log of past actions and rewards.

    The result has a row for each agent. `value` is its reward a round, from `ci_low` to `ci_high`
    at 95%. `rows` is how many rows that rests on: for a learner, the rounds that it played.

    Args:
        log: A DataFrame or a file, with a row for each round.
        agents: A list, or a dict by label. A name, class or `factory(problem, seed=...)` is a
            learner, which starts afresh. An agent object is a fixed policy, and is left unchanged.
        action: The column with the action that was taken: names, or any numbers.
        reward: The column with what it earned.
        propensity: The column with the chance that it had. Left out, the log must be uniform.
        context: The columns, of numbers or text, with what was known before the action.
        runs: How many replays a learner's value is the mean of.
        seed: For the learners' draws, and for which rows are kept.

    >>> log = pd.DataFrame({"banner": ["red", "green"] * 500, "click": [0, 1] * 500})
    >>> table = evaluate(log, ["beta-ts"], action="banner", reward="click")
    >>> bool(table.loc["beta-ts", "value"] > 0.95)
    True
    """
    run_seeds(seed, runs)  # refused before a long read
    entrants = by_label(agents)
    table, notes = judge(read_log(log, action, reward, propensity, context), entrants, runs, seed)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return table


def judge(log: Log, agents: dict[str, Any], runs: int, seed: int) -> tuple[pd.DataFrame, list[str]]:
    """The table, and any reasons to doubt it."""
    seeds = run_seeds(seed, runs).astype(np.uint64)
    trials: dict[str, LearnerTrial | PolicyTrial] = {}
    for label, agent in agents.items():
        with _naming(label):
            if _is_policy(agent):
                trials[label] = PolicyTrial(agent, log, runs)
            else:
                trials[label] = LearnerTrial(agent, log, seeds)
    estimates = []
    notes = doubts_about(log)
    for label, trial in trials.items():
        with _naming(label):
            estimates.append(trial.run())
        notes += [f"{label}: {note}" for note in trial.notes]
    return pd.DataFrame(estimates, pd.Index(list(trials), name="agent")), notes


def by_label(agents: Any) -> dict[str, Any]:
    if isinstance(agents, Mapping):
        return labelled(agents)
    listed = checks.one_or_many(agents)
    labels = labelled([_label_of(agent) for agent in listed])
    return dict(zip(labels, listed, strict=True))


def _is_policy(agent: Any) -> bool:
    return not isinstance(agent, type) and callable(getattr(agent, "act", None))


def _label_of(agent: Any) -> str:
    if not _is_policy(agent):
        return label_of(agent)
    return f"{registry.name_of(type(agent)) or type(agent).__name__} (fixed)"


@contextmanager
def _naming(label: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        error.args = (f"{label}: {error}",)
        raise
