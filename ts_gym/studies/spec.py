"""A study file, checked and spread into its problems and agents."""

import math
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from ts_gym.common import checks
from ts_gym.common.arrays import Ints
from ts_gym.experiments.checkpoints import chosen_rounds, read_rounds
from ts_gym.numerics.seeds import MAX_SEED

MAX_CELLS = 100_000

_STUDY_KEYS = {
    "title": str,
    "runs": object,
    "seed": object,
    "checkpoints": object,
    "skip_unsuitable": bool,
    "problems": list,
    "agents": list,
}
_ENTRY_KEYS = {"label": str, "options": Mapping, "sweep": Mapping}
_PROBLEM_KEYS = {"env": str, "data": Mapping, **_ENTRY_KEYS}
_AGENT_KEYS = {"agent": object, **_ENTRY_KEYS}
_IN_WORDS = {str: "text", bool: "true or false", list: "a list of tables", Mapping: "a table"}


@dataclass(frozen=True)
class Variant:
    """One entry of `problems` or `agents`, at one point of its sweep."""

    key: str
    """Where it is in the file, for errors."""
    entry: Mapping[str, Any]
    swept: dict[str, Any]

    @property
    def options(self) -> dict[str, Any]:
        return {**self.entry.get("options", {}), **self.swept}


@dataclass(frozen=True)
class Study:
    title: str
    runs: int
    seed: int
    skip_unsuitable: bool
    problems: list[Variant]
    agents: list[Variant]
    folder: Path
    """What the study's relative paths start from."""
    checkpoints: Ints | None
    """The rounds to keep, if they were chosen. Each problem keeps those that it reaches."""


@contextmanager
def blaming(key: str) -> Iterator[None]:
    """Put the key at fault in front of any error about bad input."""
    try:
        yield
    except (ValueError, TypeError, OSError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{key}: {error}") from error


def read_study(source: str | PathLike[str] | Mapping[str, Any]) -> Study:
    """From a TOML file, or the dictionary that one would give."""
    if isinstance(source, Mapping):
        contents = source
        folder = Path()
        title = "Study"
    else:
        path = Path(source)
        with blaming(str(path)):
            contents = tomllib.loads(path.read_text("utf-8-sig"))
        folder = path.parent
        title = path.stem
    _check_table("the study", contents, _STUDY_KEYS)
    problems = _variants(contents, "problems", "env", _PROBLEM_KEYS)
    agents = _variants(contents, "agents", "agent", _AGENT_KEYS)
    checks.within_limit("problems x agents", len(problems) * len(agents), MAX_CELLS)
    return Study(
        contents.get("title", title),
        checks.whole("runs", contents.get("runs", 100), 1, checks.MAX_RUNS),
        checks.whole("seed", contents.get("seed", 0), 0, MAX_SEED),
        contents.get("skip_unsuitable", False),
        problems,
        agents,
        folder,
        _checkpoints(contents.get("checkpoints")),
    )


def _checkpoints(given: Any) -> Ints | None:
    if given is None:
        return None
    if isinstance(given, str):  # TOML has no range
        return read_rounds(given)
    return chosen_rounds(given)


def _check_table(key: str, table: Any, kinds: Mapping[str, type]) -> None:
    with blaming(key):
        if not isinstance(table, Mapping):
            raise TypeError(f"expected a table, not {table!r:.60}")
        for name, value in table.items():
            kind = kinds[checks.one_of("key", name, kinds)]
            if not isinstance(value, kind):
                raise TypeError(f"{name} must be {_IN_WORDS[kind]}, not {value!r:.60}")


def _variants(
    contents: Mapping[str, Any], section: str, required: str, kinds: Mapping[str, type]
) -> list[Variant]:
    if not contents.get(section):
        raise ValueError(f"{section}: a study needs at least one [[{section}]] table")
    variants: list[Variant] = []
    for number, entry in enumerate(contents[section]):
        key = f"{section}[{number}]"
        _check_table(key, entry, kinds)
        if required not in entry:
            raise ValueError(f"{key}: the key {required!r} is missing")
        sweep = entry.get("sweep", {})
        for name, values in sweep.items():
            if not isinstance(values, list | tuple) or not values:
                raise ValueError(f"{key}.sweep.{name} must be a list of values, not {values!r:.60}")
            if name in entry.get("options", {}):
                raise ValueError(f"{key}.sweep.{name} is also in {key}.options")
        size = len(variants) + math.prod(map(len, sweep.values()))
        checks.within_limit(f"{key}.sweep: the number of {section}", size, MAX_CELLS)
        variants += (
            Variant(key, entry, dict(zip(sweep, point, strict=True)))
            for point in product(*sweep.values())
        )
    return variants
