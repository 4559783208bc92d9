"""A study's cells: each agent on each problem, built and checked before any of them runs."""

import importlib
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import ts_gym
from ts_gym import registry
from ts_gym.common.arrays import Ints
from ts_gym.common.origin import is_ours
from ts_gym.envs import OnlineEnv
from ts_gym.envs.cases import header_if_named
from ts_gym.experiments.asymptote import rate_of
from ts_gym.experiments.checkpoints import check_reached, checkpoints, ending_at
from ts_gym.experiments.comparison import check_size, worst_round
from ts_gym.experiments.exits import exit_as_error
from ts_gym.experiments.naming import in_brief
from ts_gym.experiments.players.pairing import horizon_of, label_of, make_env, pair
from ts_gym.experiments.players.player import Player
from ts_gym.experiments.players.single_pulls import join_single_pulls
from ts_gym.experiments.results.manifest import cell_entry
from ts_gym.experiments.results.outcome import Outcome
from ts_gym.games.distributions import is_typed_law
from ts_gym.numerics.seeds import run_seeds
from ts_gym.rules.rule import Unsuitable
from ts_gym.studies.identity import fingerprint
from ts_gym.studies.spec import Study, Variant, blaming
from ts_gym.tables.frames import read_frame, read_samples
from ts_gym.tables.rewards import read_rewards


@dataclass(eq=False)
class Cell:
    entry: dict[str, Any]
    """What the manifest says of it."""
    player: Player | None
    rounds: Ints


def plan(study: Study) -> list[Cell]:
    """A cell whose agent is unsuitable, or is the user's and fails to start, has no player."""
    importlib.invalidate_caches()  # so that a module written just now is found
    agents = [_Agent(variant) for variant in study.agents]
    _check_distinct(agents)
    problems = [_Problem(variant, study) for variant in study.problems]
    _check_distinct(problems)
    if study.checkpoints is not None:
        check_reached(study.checkpoints, max(int(problem.rounds[-1]) for problem in problems))
    seeds = run_seeds(study.seed, study.runs)
    return [_cell(study, problem, agent, seeds) for problem in problems for agent in agents]


def _cell(study: Study, problem: "_Problem", agent: "_Agent", seeds: Ints) -> Cell:
    horizon = int(problem.rounds[-1])
    outcome = Outcome("")
    with blaming(f"{agent.key} ({agent.label}) on {problem.key} ({problem.label})"):
        player, trouble = _try_pairing(study, problem, agent, int(seeds[0]))
        if player is not None:
            player.check_cost(seeds, horizon)
            worst = worst_round(problem.env)
            outcome = Outcome.expected_of(player, problem.rounds, worst, problem.env)
    identity = fingerprint(problem.identity, agent.identity, study.seed, ts_gym.__version__)
    entry = cell_entry(identity, problem.label, agent.label, outcome, horizon, problem.rate)
    entry |= {"problem_settings": problem.settings, "agent_settings": agent.settings, **trouble}
    return Cell(entry, player, problem.rounds)


def _try_pairing(
    study: Study, problem: "_Problem", agent: "_Agent", seed: int
) -> tuple[Player | None, dict[str, str]]:
    """A player, or else what the manifest says of why there is none."""
    try:
        with exit_as_error():
            return pair(problem.env, agent.factory, seed), {}
    except Unsuitable as error:
        if not study.skip_unsuitable:
            raise
        return None, {"skipped": str(error)}
    except Exception as error:
        if agent.is_ours or "keyword argument" in str(error):  # the study is at fault
            raise
        return None, {"failed": failure_of(error)}


def failure_of(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _described(
    variant: Variant, kind: str, built_from: str, fixed: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The label of a problem or an agent, and its settings for the manifest."""
    name = variant.entry.get("label") or ", ".join([built_from, *_words(fixed)])
    settings = {
        "name": name,
        kind: built_from,
        "options": in_brief(fixed),
        "swept": _told_apart(variant.swept),
    }
    return ", ".join([name, *_words(variant.swept)]), settings


def _words(options: dict[str, Any]) -> list[str]:
    return [f"{name}={value}" for name, value in _told_apart(options).items()]


def _told_apart(options: dict[str, Any]) -> dict[str, Any]:
    """Options in brief, with a tag on any that was cut short."""
    told = in_brief(options)
    for name, value in options.items():
        if not isinstance(value, str | PathLike) and "values" in str(told[name]):
            told[name] = f"{told[name]} #{fingerprint(value)[:6]}"
    return told


def _with_files_read(options: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With each table in place of its file's name, so that a study knows it by its contents."""
    readers: dict[str, Any] = {
        "rewards": read_rewards,
        "means": read_rewards,
        "availability": read_rewards,
        "laws": read_samples,
    }
    if "contexts" in options:
        header = header_if_named(options.get("labels"), options.get("rewards"))
        readers |= {"contexts": partial(read_frame, header=header), "rewards": read_frame}
    return options | {
        name: readers[name](folder / value)
        for name, value in options.items()
        if name in readers and isinstance(value, str | PathLike) and not is_typed_law(value)
    }


def _options_of(variant: Variant, folder: Path) -> dict[str, Any]:
    """For the environment, with any `data` as its rewards."""
    data = dict(variant.entry.get("data", {}))
    if data and ("path" not in data or "rewards" in variant.options):
        raise ValueError("data needs a path, and takes the place of options.rewards")
    options = _with_files_read(variant.options, folder)
    if data:
        path = folder / data.pop("path")
        options["rewards"] = read_rewards(path, **data)
    return options


class _Problem:
    def __init__(self, variant: Variant, study: Study) -> None:
        self.key = variant.key
        entry = variant.entry
        with blaming(self.key):
            options = _options_of(variant, study.folder)
            made = make_env(entry["env"], **options)
            self.identity = fingerprint(made, sorted(options.items()))
            self.env = join_single_pulls(made)
            horizon = horizon_of(self.env, study.checkpoints)
            if study.checkpoints is None:
                self.rounds = checkpoints(horizon)
            else:
                self.rounds = ending_at(horizon, study.checkpoints, study.runs)
                self.identity = fingerprint(self.identity, self.rounds.tobytes())
            check_size(self.env, study.runs)
            self.rate = rate_of(self.env)
        fixed = {**entry.get("options", {}), **entry.get("data", {})}
        self.label, self.settings = _described(variant, "env", entry["env"], fixed)
        if isinstance(base := made.unwrapped, OnlineEnv):
            self.settings["feedback"] = str(base.problem.feedback)


class _Agent:
    def __init__(self, variant: Variant) -> None:
        self.key = variant.key
        agent = variant.entry["agent"]
        with blaming(self.key):
            factory, written = registry.resolve(agent)
            if twice := set(written) & set(variant.options):
                raise ValueError(f"{min(twice)} is given twice")
            if "save" in {**written, **variant.options} and variant.swept:
                raise ValueError("every value of the sweep would save its model to the same file")
            self.factory = partial(factory, **written, **variant.options)
            self.identity = fingerprint(self.factory)
        self.is_ours = is_ours(factory)
        fixed = variant.entry.get("options", {})
        self.label, self.settings = _described(variant, "agent", label_of(agent), fixed)
        if isinstance(needs := getattr(factory, "needs", None), str):
            self.settings["needs"] = str(needs)


def _check_distinct(entries: list[_Problem] | list[_Agent]) -> None:
    labels: dict[str, str] = {}
    identities: dict[str, str] = {}
    for entry in entries:
        if entry.identity in identities:
            raise ValueError(f"{entry.key} repeats {identities[entry.identity]}: {entry.label}")
        if entry.label in labels:
            raise ValueError(
                f"{entry.key} and {labels[entry.label]} are both called {entry.label!r}: "
                "give one a label"
            )
        labels[entry.label] = identities[entry.identity] = entry.key
