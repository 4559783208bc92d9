"""Standings over several problems. Only agents that played the same ones are ranked together."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from ts_gym.common.arrays import Floats
from ts_gym.experiments.results.intervals import estimate
from ts_gym.experiments.results.record import finals_of
from ts_gym.experiments.results.results import Results

VERSION_1_BASELINES = ["uniform", "ftl"]


class Standing(NamedTuple):
    agent: str
    mean_rank: float
    level: int
    """On how many problems it is its group's best, or cannot be told from it."""
    scores: list[float]
    """In version 1 of the benchmark, one for each of the group's problems."""

    @property
    def mean_score(self) -> float:
        return float(pd.Series(self.scores, dtype=float).mean())


class Group(NamedTuple):
    problems: tuple[str, ...]
    standings: list[Standing]


def version_1_scores(problems: dict[str, Results]) -> pd.DataFrame:
    """Agents x problems: 100 for no regret, and 0 for that of the worse baseline."""
    regret = pd.DataFrame({label: results.table()["regret"] for label, results in problems.items()})
    return 100 * (1 - regret / regret.reindex(VERSION_1_BASELINES).max())


def rank(problems: dict[str, Results], scores: pd.DataFrame | None = None) -> list[Group]:
    """Agents are in order of score, or else of rank.

    The groups that played most come first, but a lone agent comes last, as it has beaten no one.
    """
    played = defaultdict(list)
    for label, results in problems.items():
        for agent in results.labels:
            played[agent].append(label)
    members = defaultdict(list)
    for agent, labels in played.items():
        members[tuple(labels)].append(agent)
    groups = [
        Group(labels, _standings(agents, {label: problems[label] for label in labels}, scores))
        for labels, agents in members.items()
    ]
    return sorted(groups, key=lambda group: (len(group.standings) == 1, -len(group.problems)))


def _standings(
    agents: list[str], problems: dict[str, Results], scores: pd.DataFrame | None
) -> list[Standing]:
    ranks = np.zeros(len(agents))
    level = np.zeros(len(agents), int)
    for results in problems.values():
        losses = _losses(results, agents)
        means = losses.mean(0)
        ranks += pd.Series(means).rank().to_numpy()  # ties share their places
        level += ~(estimate(losses - losses[:, [means.argmin()]]).ci_low > 0)
    standings = [
        Standing(
            agent,
            float(total) / len(problems),
            int(count),
            [] if scores is None else scores.loc[agent, list(problems)].tolist(),
        )
        for agent, total, count in zip(agents, ranks, level, strict=True)
    ]
    if scores is None:
        return sorted(standings, key=lambda standing: standing.mean_rank)
    return sorted(standings, key=lambda standing: -standing.mean_score)


def _losses(results: Results, agents: list[str]) -> Floats:
    """Runs x agents, where less is better."""
    finals = finals_of(results.outcomes[agent] for agent in agents)
    return finals if results.knows_regret else -finals
