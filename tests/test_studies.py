"""Studies: checking, resuming, surviving and reporting."""

import copy
import errno
import html
import os
import random
import re
import shutil
import subprocess
import sys
import time
import tomllib
from contextlib import contextmanager
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import ts_gym
from ts_gym.cli import main
from ts_gym.experiments import checkpoints, scheduling
from ts_gym.experiments.results.export import to_csv, to_markdown
from ts_gym.experiments.results.storage import Folder
from ts_gym.studies import writer
from ts_gym.studies.ranking import rank

from helpers import ROOT, Greedy, compare
from stored.make import STUDY as STORED_STUDY

TOML = """
runs = 20
seed = 3

[[problems]]
env = "LinearExperts-v0"
options = { adversary = "switching" }
sweep = { horizon = [30, 400] }

[[agents]]
agent = "tsg"
sweep = { epsilon = [0.001, 0.01] }

[[agents]]
agent = "ucb1"
"""
STUDY = tomllib.loads(TOML)
SLOW_AGENT = """
import time

class Slow:
    def __init__(self, env, seed):
        self.arm = seed % 3
        time.sleep(0.02)
    def act(self, observation): return self.arm
    def update(self, *_): pass
"""
SLOW_TOML = TOML.replace("runs = 20", "runs = 96") + '\n[[agents]]\nagent = "slow_agent:Slow"\n'
RUN = [sys.executable, "-m", "ts_gym", "run", "study.toml", "--out", "out"]


def run(study, out="out", **options):
    return ts_gym.run_study(study, out, **{"report": False, "progress": False, **options})


def changed(**changes):
    return {**copy.deepcopy(STUDY), **changes}


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.table(), second.table(), check_exact=True)
    for label, results in first.problems.items():
        for agent, outcome in results.outcomes.items():
            np.testing.assert_equal(vars(outcome), vars(second[label].outcomes[agent]))


@pytest.fixture
def slow_study(monkeypatch):
    """A study file that takes some seconds, and its uninterrupted results."""
    Path("slow_agent.py").write_text(SLOW_AGENT, encoding="utf-8")
    Path("study.toml").write_text(SLOW_TOML, encoding="utf-8")
    monkeypatch.syspath_prepend(os.getcwd())
    monkeypatch.delitem(sys.modules, "slow_agent", raising=False)
    return run("study.toml", "uninterrupted", workers=1)


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_study_equals_compare_and_opens_in_pandas():
    table = run(STUDY).table()
    assert list(table.columns[:5]) == ["problem", "agent", "horizon", "epsilon", "regret"]
    assert len(table) == 6
    env = gym.make("LinearExperts-v0", adversary="switching", horizon=400)
    expected = compare(env, ["tsg(epsilon=0.01)"], runs=20, seed=3).table().iloc[0]
    (row,) = table.query("horizon == 400 and epsilon == 0.01").to_dict("records")
    assert {key: row[key] for key in expected.index} == expected.to_dict()
    pd.testing.assert_frame_equal(ts_gym.load_results("out").table(), table)
    means = pd.read_parquet("out/parts").groupby(["problem", "agent"])["regret"].mean()
    assert sorted(means) == pytest.approx(sorted(table["regret"]))


def test_only_what_is_new_is_computed():
    assert run(STUDY).computed == 6 * 20
    assert run(STUDY).computed == 0
    grown = changed(runs=27)
    grown["agents"][0]["sweep"]["epsilon"].append(0.1)
    grown["agents"].append({"agent": Greedy})
    results = run(grown)
    assert results.computed == 10 * 27 - 6 * 20
    assert_same(results, run(grown, "afresh"))
    assert_same(run(STUDY), run(STUDY, "small"))
    assert run(grown).computed == 0, "what a study stops listing is kept"


def test_changed_settings_and_data_are_never_mixed_or_silently_overwritten():
    Path("data.csv").write_text("a,b\n0.5,1\n0,1\n", encoding="utf-8")
    study = changed(
        problems=[{"env": "LinearExperts-v0", "data": {"path": "data.csv", "values": "losses"}}]
    )
    before = run(study)
    before.table()
    Path("data.csv").write_text("a,b\n0.5,1\n1,0\n", encoding="utf-8")
    for other in (study, {**study, "seed": 4}):
        with pytest.raises(ValueError, match=r"different seed, settings, data.*replace=True"):
            run(other)
    assert_same(ts_gym.load_results("out"), before)
    assert_same(run(study, replace=True), run(study, "afresh"))
    assert len(pd.read_parquet("out/parts")) == 3 * 20
    with pytest.raises(ValueError, match="holds a study"):
        compare("TopK-v0", ["uniform"], runs=2).save("out")


def replaceable(arm):
    """A study whose agent `mine` plays an arm, or calls a function, that is not in its label."""

    class Mine(Greedy):
        def act(self, observation=None):
            return arm() if callable(arm) else arm

    return changed(agents=[{"agent": "ucb1"}, {"agent": Mine, "label": "mine"}])


def test_replace_keeps_the_old_results_until_the_new_ones_are_finished():
    def interrupt():
        raise KeyboardInterrupt

    before = run(replaceable(0), report=True)
    files = {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}
    with pytest.raises(KeyboardInterrupt):
        run(replaceable(interrupt), replace=True, report=True)
    failed = run(replaceable(lambda: 1 / 0) | {"seed": 4}, replace=True, report=True)
    assert failed.held_back
    assert len(failed.failures) == 2
    assert {path: path.read_bytes() for path in files} == files
    assert_same(ts_gym.load_results("out"), before)
    mended = replaceable(1) | {"seed": 4}
    assert run(mended, replace=True).computed == 2 * 20, "the runs of ucb1 were kept"
    assert_same(ts_gym.load_results("out"), run(mended, "afresh"))
    assert len(pd.read_parquet("out/parts")) == 4 * 20


def test_a_released_study_can_be_replaced_in_part():
    shutil.copytree(ROOT / "tests/stored/0.1.0/study", "out")
    results = run(STORED_STUDY | {"agents": STORED_STUDY["agents"][:1]}, replace=True)
    assert (results.computed, len(results.manifest["earlier_cells"])) == (2 * 4, 4)
    assert pd.read_parquet("out/parts").groupby(["problem", "agent"]).size().tolist() == [4] * 6


def test_very_many_runs_are_held_at_as_few_checkpoints_as_in_compare(monkeypatch):
    monkeypatch.setattr(checkpoints, "MOST_VALUES", 20 * 256)
    problem = {"env": "BernoulliBandit-v0", "label": "it", "options": {"horizon": 1000}}
    few = run(changed(problems=[problem], agents=[{"agent": "ucb1"}]))["it"]
    grown = run(changed(problems=[problem], agents=[{"agent": "ucb1"}], runs=640))
    many = grown["it"]
    assert grown.computed == 620
    assert many.regret("ucb1").shape == (640, 8)
    assert many.rounds[-1] == 1000
    places = np.searchsorted(few.rounds, many.rounds)
    np.testing.assert_array_equal(many.regret("ucb1")[:20], few.regret("ucb1")[:, places])


@pytest.mark.usefixtures("small_tasks")
def test_runs_never_pile_up_before_the_disk(monkeypatch):
    monkeypatch.setattr(writer, "MOST_WAITING_BYTES", 0)
    monkeypatch.setattr(scheduling, "MOST_RUNS_IN_A_TASK", 5)
    run(STUDY, workers=1)
    assert [len(pd.read_parquet(part)) for part in Folder("out").parts()] == [5] * 24


def test_renaming_and_long_swept_lists_keep_labels_true():
    means = {"means": [[0.1] * 20 + [best] for best in (0.5, 0.9)]}
    problems = [{"env": "BernoulliBandit-v0", "sweep": means}]
    for runs, (a, b) in ((4, "xy"), (8, "yx")):
        agents = [{"agent": "ucb1", "label": a}, {"agent": "uniform", "label": b}]
        results = run(changed(runs=runs, problems=problems, agents=agents))
    assert results.computed == 16
    rows = pd.read_parquet("out/parts")
    assert rows.groupby(["problem", "agent"])["cell"].nunique().tolist() == [1] * 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("runs = 20", "rusn = 20", "Did you mean 'runs'"),
        ("runs = 20", "runs = 0", "runs must be at least 1"),
        ("runs = 20", "runs = = 2", "line 2"),
        ("[30, 400]", "[30, -1]", r"problems\[0\]: horizon must be at least 1"),
        ("[30, 400]", "30", r"problems\[0\].sweep.horizon must be a list"),
        ("[30, 400]", "[30, 30]", "repeats"),
        ("adversary =", "adversery =", r"problems\[0\].*Did you mean 'adversary'"),
        ('env = "LinearExperts-v0"', "", r"problems\[0\]: the key 'env' is missing"),
        ("0.01]", "-1]", r"agents\[0\].*epsilon must be positive"),
        ('"ucb1"', '"ubc1"', r"agents\[1\]: unknown agent.*Did you mean 'ucb1'"),
        ('"ucb1"', '"lin-ucb"', r"agents\[1\].*on problems\[0\].*features"),
    ],
)
def test_the_whole_file_is_checked_first_and_errors_name_the_key(old, new, message):
    Path("study.toml").write_text(TOML.replace(old, new), encoding="utf-8")
    with pytest.raises((ValueError, TypeError), match=message):
        run("study.toml")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("return self.arm", "return 1 / 0", "ZeroDivisionError"),
        ("return self.arm", "raise SystemExit", "sys.exit()"),
        ("time.sleep(0.02)", "raise SystemExit(0)", "sys.exit(0)"),
    ],
)
def test_a_failing_agent_is_reported_and_loses_nobody_elses_results(
    old, new, cause, capsys, monkeypatch
):
    monkeypatch.delitem(sys.modules, "broken_agent", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("broken_agent.py").write_text(SLOW_AGENT.replace(old, new), encoding="utf-8")
    Path("study.toml").write_text(
        TOML + '[[agents]]\nagent = "broken_agent:Slow"\n', encoding="utf-8"
    )
    assert main(["run", "study.toml", "--out", "out"]) == 1
    assert "broken_agent:Slow" in capsys.readouterr().err
    assert cause in Path("out/report.html").read_text("utf-8")
    assert_same(ts_gym.load_results("out"), run(STUDY, "clean"))


def test_killed_at_random_moments_and_resumed_equals_uninterrupted(slow_study):
    command = [*RUN, "--workers", "1"]
    moments = random.Random(0)
    for _ in range(3):
        before = len(Folder("out").parts())
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as child:
            wait_for(lambda: len(Folder("out").parts()) > before or child.poll() is not None)
            time.sleep(moments.uniform(0, 0.5))
            child.kill()
    resumed = run("study.toml", workers=1)
    assert resumed.computed < slow_study.computed
    assert_same(resumed, slow_study)
    assert not pd.read_parquet("out/parts").duplicated(["cell", "run"]).any()


@contextmanager
def cluster(workers):
    """A Dask scheduler's address on this machine, its process, and its workers'."""
    Path("elsewhere").mkdir()
    dask = [sys.executable, "-m", "dask"]
    quiet = {"cwd": "elsewhere", "stderr": subprocess.DEVNULL}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", "scheduler.json"]
    children = [subprocess.Popen([*dask, "scheduler", "--port", "0", *local], **quiet)]
    try:
        children += [
            subprocess.Popen([*dask, "worker", "--nthreads", "1", "--no-nanny", *local], **quiet)
            for _ in range(workers)
        ]
        found = Path("elsewhere/scheduler.json")
        wait_for(lambda: found.exists() and "tcp://" in found.read_text("utf-8"))
        yield re.search(r"tcp://[\d.:]+", found.read_text("utf-8"))[0], children[0], children[1:]
    finally:
        for child in children:
            child.kill()
            child.wait()


def test_a_dask_cluster_with_no_shared_disk_and_a_worker_killed_midway(slow_study):
    with (
        cluster(workers=2) as (address, _, workers),
        subprocess.Popen([*RUN, "--scheduler", address], stdout=subprocess.DEVNULL) as client,
    ):
        try:
            wait_for(lambda: Folder("out").parts() or client.poll() is not None)
            assert ts_gym.load_results("out").unfinished
            workers[0].kill()
            assert client.wait(300) == 0
        finally:
            client.kill()
    assert_same(ts_gym.load_results("out"), slow_study)


def test_a_lost_scheduler_gets_one_line_and_the_study_resumes(slow_study):
    with cluster(workers=1) as (address, scheduler, _):
        command = [*RUN, "--scheduler", address]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as client:
            try:
                wait_for(lambda: Folder("out").parts() or client.poll() is not None)
                scheduler.kill()
                _, errors = client.communicate(timeout=200)
            finally:
                client.kill()
    assert client.returncode == 2
    assert f"the Dask scheduler at {address} was lost" in errors.splitlines()[-1]
    assert "Traceback" not in errors, errors
    assert not ts_gym.load_results("out").failures
    resumed = run("study.toml", workers=1)
    assert 0 < resumed.computed < slow_study.computed
    assert_same(resumed, slow_study)


def test_a_full_disk_and_a_second_command_corrupt_nothing(monkeypatch):
    before, grown, sync = run(STUDY), changed(runs=40), os.fsync
    before.table()
    with Folder("out").locked(), pytest.raises(RuntimeError, match="another command"):
        run(grown)
    for room in (0, 1):
        allowed = iter(range(room))

        def filling(descriptor):
            if next(allowed, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            sync(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", filling)
            with pytest.raises(OSError, match="No space"):
                run(grown)
        assert_same(run(STUDY), before)
    assert_same(run(grown), run(grown, "afresh"))


def test_the_report_is_self_contained_and_labels_stay_text():
    hostile = '<script>alert("x")</script> ../$a_b$ & 100%'
    study = changed(title=hostile)
    study["agents"][0]["label"] = study["problems"][0]["label"] = hostile
    run(study, report=True)
    page = Path("out/report.html").read_text("utf-8")
    assert "<script" not in page
    assert hostile in html.unescape(page)
    assert [source[:10] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == [
        "data:image"
    ] * 6
    assert {p.name for p in Path().rglob("*") if not p.name.startswith("part")} == {
        "out",
        ".lock",
        "manifest.json",
        "report.html",
        "table.csv",
        "table.md",
        "table.tex",
    } - ({".lock"} - set(os.listdir("out")))


def test_control_characters_reach_no_output():
    name = "a\x1b[2J\x07b"
    study = changed(title=name, problems=[{"env": "LinearExperts-v0", "label": name}])
    study["agents"][1]["label"] = name
    results = run(study, report=True)
    files = [Path("out", file).read_text("utf-8") for file in ("report.html", "table.csv")]
    for text in (*files, repr(results), repr(results[name])):
        assert "\x1b" not in text
        assert r"a\x1b[2J\x07b" in text


def test_only_agents_that_played_the_same_problems_are_ranked_together():
    problems = [
        {"env": "LinearBandit-v0", "label": "features", "options": {"horizon": 300}},
        {"env": "GaussianBandit-v0", "label": "plain", "options": {"horizon": 300}},
    ]
    agents = [{"agent": name} for name in ("lin-ucb", "uniform", "gaussian-ts")]
    groups = rank(run(changed(problems=problems, agents=agents, skip_unsuitable=True)).problems)
    assert [(group.problems, [s[:3] for s in group.standings]) for group in groups] == [
        (("features", "plain"), [("gaussian-ts", 1, 2), ("uniform", 2, 0)]),
        (("features",), [("lin-ucb", 1, 1)]),
    ]


def test_exports_escape_labels():
    table = pd.DataFrame(
        {"agent": ["=1+1", "a|b_c <i>", "\\input{x} 5% $"], "-x": [-1.5, 12345.6, np.nan]}
    )
    assert to_csv(table).splitlines()[:2] == ["agent,'-x", "'=1+1,-1.5"]
    assert to_markdown(table).splitlines()[3] == r"| a\|b_c &lt;i&gt; | 12,346 |"
