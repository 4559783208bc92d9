"""What released versions saved opens whole."""

import io
import json
import shutil
import zipfile

import pandas as pd
import pytest

import ts_gym
from ts_gym import registry

from helpers import ROOT
from stored.make import STUDY, contents, play

RELEASES = {
    file.parent: json.loads(file.read_bytes())
    for file in sorted((ROOT / "tests" / "stored").glob("*/expected.json"))
}
AGENTS = [(folder, name) for folder, expected in RELEASES.items() for name in expected["agents"]]
# Until the next release stores them.
UNRELEASED = {"ada-tsg", "boa", "comb-gaussian-ts", "gittins", "minimax", "mlpol", "top-two-ts"}
each_release = pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)


def test_every_kind_of_agent_is_stored():
    assert {name for _, name in AGENTS} >= set(registry.BUILT_IN) - UNRELEASED


@pytest.mark.parametrize(("folder", "name"), AGENTS, ids=lambda part: getattr(part, "name", part))
def test_an_agent_continues_as_it_would_have(folder, name):
    expected = RELEASES[folder]["agents"][name]
    agent = ts_gym.load_agent(folder / "agents" / f"{name}.agent")
    agent.save("again.agent")
    for loaded in (agent, ts_gym.load_agent("again.agent")):
        parameters = json.loads(json.dumps(loaded.parameters))
        assert {key: parameters[key] for key in expected["parameters"]} == expected["parameters"]
        assert loaded.uses_range == expected["uses_range"]
        assert loaded.rounds_seen == 15
        assert play(loaded, range(15, 55)) == expected["actions"]


def test_an_agent_of_the_first_format_that_awaits_a_reward_learns_as_it_would_have():
    """The file has no chance in it: that was worked out from the weights."""
    with zipfile.ZipFile(min(RELEASES) / "agents" / "exp3.agent") as old:
        members = {name: old.read(name) for name in old.namelist()}
    header = json.loads(members["agent.json"]) | {"acts": 16, "awaited": [2]}
    with zipfile.ZipFile("waiting", "w") as new:
        for name, data in (members | {"agent.json": json.dumps(header)}).items():
            new.writestr(name, data)
    waiting, told = ts_gym.load_agent("waiting"), ts_gym.load_agent("waiting")
    waiting.update(2, 1.0)
    told.update(2, 1.0, propensity=told.probabilities()[2])
    assert (waiting.probabilities() == told.probabilities()).all()


def assert_whole(results, expected):
    found = contents(results)
    # The intervals are worked out again, and their last digits depend on SciPy's version.
    pd.testing.assert_frame_equal(
        *(pd.read_csv(io.StringIO(each["table"])) for each in (found, expected)), rtol=1e-8
    )
    assert found | {"table": None} == expected | {"table": None}


@each_release
def test_a_comparison_opens(folder):
    assert_whole(ts_gym.load_results(folder / "comparison"), RELEASES[folder]["comparison"])


@each_release
def test_a_study_opens(folder):
    study = ts_gym.load_results(folder / "study")
    assert study.problems.keys() == RELEASES[folder]["study"].keys()
    for label, expected in RELEASES[folder]["study"].items():
        assert_whole(study[label], expected)
    assert len(study.table()) == 6


def test_an_older_study_is_not_resumed_with_changed_agents():
    shutil.copytree(min(RELEASES) / "study", "study")
    with pytest.raises(ValueError, match="version of ts-gym"):
        ts_gym.run_study(STUDY, "study", progress=False)
    assert len(ts_gym.load_results("study").table()) == 6
