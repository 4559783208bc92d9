"""The standard benchmark's problems, as benchmark.toml sets them out."""

import tomllib
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from ts_gym.experiments.results.manifest import Manifest


class Probe(NamedTuple):
    label: str
    ability: str
    baseline: str
    """The agent whose regret scores 0."""


def _contents() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("benchmark.toml").read_text("utf-8"))


def probes() -> list[Probe]:
    return [
        Probe(problem["label"], problem["ability"], problem.get("baseline", "uniform"))
        for problem in _contents()["problems"]
    ]


def benchmark_study() -> dict[str, Any]:
    """A study that lacks only its agents."""
    contents = _contents()
    return contents | {"problems": [_as_entry(problem) for problem in contents["problems"]]}


def _as_entry(problem: dict[str, Any]) -> dict[str, Any]:
    options = dict(problem["options"])
    if phases := problem.get("phases"):
        options["means"] = np.repeat(phases, options["horizon"] // len(phases), axis=0)
    return {"label": problem["label"], "env": problem["env"], "options": options}


def is_benchmark(manifest: Manifest) -> bool:
    """Of any version."""
    return manifest["settings"]["title"].startswith("ts-gym benchmark, version")


def is_current_benchmark(manifest: Manifest) -> bool:
    return manifest["settings"]["title"] == _contents()["title"]
