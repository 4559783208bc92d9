"""Blends on disk: a zip of `blend.json`, the mixer's arrays, and a saved agent for each within."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any, NamedTuple

from ts_gym.blends.auto import AGENTS
from ts_gym.blends.awaited import Awaited
from ts_gym.blends.mixers import Mixer
from ts_gym.common import archives, checks
from ts_gym.engine import state_of
from ts_gym.rules.agent import Agent
from ts_gym.rules.loading import read_agent

FORMAT = archives.Format("blend", 1)


class Settings(NamedTuple):
    experts: list[Any]
    learner: str
    loss: str
    rounds_seen: int
    labels: list[str]


def write(path: str | PathLike[str], settings: Settings, mixer: Mixer, awaited: Awaited) -> None:
    header = json.dumps(FORMAT.stamp | settings._asdict() | {"agents": len(mixer.agents)}, indent=1)
    with archives.saving(path, FORMAT) as file, zipfile.ZipFile(file, "w") as archive:
        archives.write(archive, FORMAT, header, state_of(mixer) | {"awaited": awaited.as_table()})
        for number, agent in enumerate(mixer.agents):
            if not isinstance(agent, Agent):
                raise TypeError(
                    f"cannot save a blend on {type(agent).__name__}, which is no ts_gym.Agent: "
                    "pickle it instead"
                )
            agent.write_archive(inner := io.BytesIO())
            archive.writestr(f"{number}.agent", inner.getvalue())


class Stored:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        header, self.arrays = archives.read(archive, FORMAT)
        self.settings = Settings(*(header[name] for name in Settings._fields))
        count = checks.whole("the number of its agents", header["agents"], 0, len(AGENTS))
        self.agents = [
            read_agent(zipfile.ZipFile(io.BytesIO(archive.read(f"{number}.agent"))), None)
            for number in range(count)
        ]

    def restore(self, mixer: Mixer, awaited: Awaited) -> None:
        archives.fill(state_of(mixer), self.arrays)
        awaited.restore(self.arrays["awaited"])


@contextmanager
def reading(path: str | PathLike[str]) -> Iterator[Stored]:
    with archives.loading(path, FORMAT) as archive:
        yield Stored(archive)
