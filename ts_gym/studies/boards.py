"""The standard benchmark's scores, with a ranking for each kind of feedback."""

from typing import NamedTuple

import pandas as pd

from ts_gym.experiments.results.manifest import Manifest
from ts_gym.experiments.results.results import Results
from ts_gym.studies.probes import Probe, probes

KINDS = ("full", "semi-bandit", "bandit")
SUMMARY = ["rank", "mean", "played", "where played"]


class Board(NamedTuple):
    probes: list[Probe]
    table: pd.DataFrame
    """By agent, best first: the `SUMMARY`, and a score for each probe."""


def boards_of(manifest: Manifest, problems: dict[str, Results]) -> dict[str, Board]:
    """By kind of feedback. A problem counts once its baseline has finished."""
    scored = [
        probe
        for probe in probes()
        if probe.label in problems and probe.baseline in problems[probe.label].outcomes
    ]
    kinds = {probe.label: problems[probe.label].settings.get("feedback") for probe in scored}
    ranked_in = _kinds_of_agents(manifest, problems, kinds)
    boards = {}
    for kind in KINDS:
        own = [probe for probe in scored if kinds[probe.label] == kind]
        scores = pd.DataFrame({probe.label: _scores(problems[probe.label], probe) for probe in own})
        entrants = [agent for agent, its_kinds in ranked_in.items() if kind in its_kinds]
        boards[kind] = Board(own, _ranked(scores.reindex(entrants)))
    return boards


def _scores(results: Results, probe: Probe) -> pd.Series:
    """Never below 0, so that playing a problem badly is no worse than refusing it."""
    regret = results.table()["regret"]
    return (100 * (1 - regret / regret[probe.baseline])).clip(0, 100)


def _kinds_of_agents(
    manifest: Manifest, problems: dict[str, Results], kinds: dict[str, str | None]
) -> dict[str, set[str | None]]:
    """An agent that says what feedback it needs ignores any more, so it is ranked only there."""
    needs = {cell["agent"]: cell["agent_settings"].get("needs") for cell in manifest["cells"]}
    ranked_in = {}
    for agent, needed in needs.items():
        played = {kind for label, kind in kinds.items() if agent in problems[label].outcomes}
        ranked_in[agent] = {needed} if needed in played else played
    return ranked_in


def _ranked(scores: pd.DataFrame) -> pd.DataFrame:
    """A problem not played counts as 0, so that no agent gains by refusing the hard ones."""
    mean = scores.fillna(0).mean(axis=1)
    rank = mean.rank(ascending=False, method="min").astype(int)
    columns = [rank, mean, scores.count(axis=1), scores.mean(axis=1)]
    table = pd.concat(columns, axis=1, keys=SUMMARY).join(scores)
    return table.sort_values("rank", kind="stable").round().rename_axis("agent")
