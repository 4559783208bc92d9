"""The standard benchmark: what each problem separates, how it ranks, and its first version."""

import re
import shutil
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import ts_gym
from ts_gym import registry
from ts_gym.cli import main
from ts_gym.experiments.results.export import to_csv
from ts_gym.studies import benchmark, leaderboard, run_benchmark
from ts_gym.studies.probes import benchmark_study, probes

from helpers import ROOT, compare

VERSION_1 = ROOT / "tests" / "stored" / "benchmark-1"  # 3 runs of 5 agents on 3 of its problems
KINDS = ["full", "semi-bandit", "bandit"]
MARGIN = 30
# Who has each problem's ability, and who lacks it.
ABILITIES = {
    "easy experts": ("ftl ada-tsg adahedge mlpol", "tsg fpl hedge"),
    "leader trap": ("tsg fpl hedge ada-tsg", "ftl uniform"),
    "switching experts": ("fixed-share", "hedge adahedge tsg ftl"),
    "large graph": ("tsg ada-tsg", "fpl-star fll-star"),
    "large subsets": ("comb-ts comb-gaussian-ts", "fpl-gr lin-ts"),
    "subset scale": ("comb-gaussian-ts", "comb-ts fpl-gr"),
    "basic": ("gittins bayes-ucb beta-ts", "ucb1 sw-ucb exp3"),
    "small gaps": ("beta-ts student-ts bayes-ucb", "sw-ucb discounted-ts"),
    "many arms": ("bayes-ucb beta-ts epsilon-greedy", "ucb1 gaussian-ts student-ts"),
    "long horizon": ("beta-ts kl-ucb ucb1", "epsilon-greedy sw-ucb exp3"),
    "reward scale": ("student-ts lin-ts", "beta-ts gaussian-ts ucb1"),
    "heavy tails": ("student-ts lin-ts", "gaussian-ts bayes-ucb ucb1"),
    "abrupt change": ("sw-ucb discounted-ts", "ucb1 kl-ucb beta-ts"),
    "delay": ("beta-ts student-ts", "bayes-ucb kl-ucb moss"),
    "masks": ("beta-ts kl-ucb ucb1", "exp3 tsallis-inf"),
    "contexts": ("lin-ts lin-ucb", "gaussian-ts ucb1"),
    "wheel": ("lin-ts lin-ucb logistic-ts", "beta-ts ucb1"),
}


class Bolder(registry.resolve("ucb1")[0]):
    def tune(self):
        super().tune(alpha=0.5)


class Leader:
    """Says nothing of the feedback that it needs, and uses what there is."""

    def __init__(self, env, seed=None):
        self.totals = np.zeros(env.action_space.n)

    def act(self, observation):
        return int(self.totals.argmax())

    def update(self, action, reward, feedback=None):
        if feedback is not None:
            self.totals += feedback


class Broken:
    def __init__(self, env, seed=None):
        raise RuntimeError("never plays")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    out = tmp_path_factory.mktemp("benchmark")
    return run_benchmark(out, {"mine": Bolder}, report=False, progress=False)


@pytest.fixture
def small(monkeypatch):
    """Two problems, few runs and few built-in agents."""
    study = benchmark_study()
    kept = [
        problem for problem in study["problems"] if problem["label"] in ("leader trap", "basic")
    ]
    monkeypatch.setattr(benchmark, "benchmark_study", lambda: study | {"problems": kept, "runs": 4})
    monkeypatch.setattr(registry, "BUILT_IN", ("uniform", "fpl", "epsilon-greedy", "minimax"))


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr("ts_gym.studies.report._picture", lambda *_: "")  # they are slow


def scores_on(results, baseline):
    regret = results.table()["regret"]
    return 100 * (1 - regret / regret[baseline])


def gap(scores, problem):
    have, lack = (scores[names.split()].clip(0, 100) for names in ABILITIES[problem])
    return have.min() - lack.max()


def ranking_in(report):
    """Under each heading, the agents and their first two numbers."""
    ranking = Path(report).read_text("utf-8").split("<h2>")[1]
    number = r'\s*<td class="number[^>]*>([^<]*)</td>'
    return [
        re.findall(rf"<tr><td>([^<]*)</td>{number}(?:{number})?", part)
        for part in ranking.split("<h3>")[1:]
    ]


@pytest.mark.parametrize("probe", probes(), ids=lambda probe: probe.label)
def test_a_problem_separates_those_with_its_ability_and_has_a_poor_baseline(results, probe):
    scores = scores_on(results[probe.label], probe.baseline)
    assert gap(scores, probe.label) > MARGIN
    assert scores.max() > 66  # the baseline has three times the best regret
    shown = leaderboard(results)[probe.label].dropna()
    assert shown.to_dict() == scores[shown.index].clip(0, 100).round().to_dict()


@pytest.mark.parametrize(
    ("problem", "plain"),
    [
        ("delay", {"delay": 0}),
        ("masks", {"availability": None}),
        ("reward scale", {"reward_range": None}),
        ("heavy tails", {"laws": "norm([0.25, 0, 1, 0.5, 0.75], 0.5)"}),
    ],
)
def test_it_is_the_difficulty_in_the_label_that_separates(problem, plain):
    (entry,) = (entry for entry in benchmark_study()["problems"] if entry["label"] == problem)
    agents = " ".join([*ABILITIES[problem], "uniform"]).split()
    played = compare(gym.make(entry["env"], **entry["options"] | plain), agents, runs=20)
    assert gap(scores_on(played, "uniform"), problem) < MARGIN / 2


def test_each_agent_is_ranked_once_with_those_made_for_the_same_feedback(results):
    board = leaderboard(results)
    assert (set(results.problems), results.failures) == (set(ABILITIES), {})
    # No problem has just two experts.
    assert sorted(board.index) == sorted({"mine", *registry.BUILT_IN} - {"minimax"})
    for agent in board.index.drop("mine"):
        assert board.loc[agent, "feedback"] == registry.resolve(agent)[0].needs
    assert board.loc["mine", "feedback"] == "bandit"
    assert board.loc["mine", "basic"] > board.loc["ucb1", "basic"]
    assert board.loc["uniform", "mean"] == 0
    assert "mine" in results["leader trap"].labels


def test_refusing_a_problem_gains_nothing(results):
    board = leaderboard(results, "bandit")
    scores = board.iloc[:, 4:]
    assert scores.shape[1] == 11
    assert (board["mean"] - scores.sum(axis=1) / 11).abs().max() <= 1
    assert (board["where played"] - scores.mean(axis=1)).abs().max() <= 1
    assert board["mean"].is_monotonic_decreasing
    assert board["rank"].tolist() == list(range(1, len(board) + 1))
    assert board.loc["lin-ucb", "played"] == 2
    assert board["where played"].idxmax() == "lin-ucb"
    assert board.loc["lin-ucb", "rank"] > board.loc["ucb1", "rank"]
    with pytest.raises(ValueError, match="semi-bandit"):
        leaderboard(results, "partial")


def test_the_report_has_the_leaderboards(results):
    results.write_report("report.html")
    for kind, shown in zip(KINDS, ranking_in("report.html"), strict=True):
        expected = leaderboard(results, kind)[["rank", "mean"]].itertuples(name=None)
        assert [(agent, int(rank), int(mean)) for agent, rank, mean in shown] == list(expected)


def test_an_agent_that_names_no_feedback_is_ranked_wherever_it_plays(small):
    run_benchmark("out", {"plain": Leader, "bad": Broken}, workers=1, progress=False)
    board = leaderboard(ts_gym.load_results("out"))
    assert board.loc["plain", "feedback"].tolist() == ["full", "bandit"]
    assert set(board.index) == {"plain", "uniform", "fpl", "epsilon-greedy"}
    assert Path("out/leaderboard.csv").read_text("utf-8") == to_csv(board)


def test_the_command_ranks_by_feedback_and_names_who_plays_nothing(small, capsys):
    command = ["benchmark", "--out", "out", "--workers", "1"]
    assert main(command) == 0
    full, bandit = capsys.readouterr().out.split("Bandit feedback")
    assert re.findall(r"^(\S+) +\d", full, re.MULTILINE) == ["fpl"]
    assert re.search(r"^epsilon-greedy +1 .*\nuniform +2 ", bandit, re.MULTILINE)
    assert "minimax can play none" in bandit
    assert main([*command, "--agent", f"{__name__}:Broken"]) == 1
    assert "never plays" in capsys.readouterr().err


def test_a_baseline_cannot_be_replaced(small):
    for impostor in (Leader, partial(registry.resolve("fpl")[0], epsilon=1)):
        with pytest.raises(ValueError, match="another label"):
            run_benchmark("out", {"fpl": impostor})
    assert not Path("out").exists()


def test_a_folder_with_nothing_finished_has_an_empty_leaderboard(small):
    run_benchmark("out", ["uniform"], workers=1, report=False, progress=False)
    shutil.rmtree("out/parts")
    stopped = ts_gym.load_results("out")
    assert leaderboard(stopped).empty
    stopped.write_report("report.html")
    assert ranking_in("report.html") == []


def test_version_1_opens_with_the_scores_that_it_had():
    stored = ts_gym.load_results(VERSION_1)
    assert to_csv(leaderboard(stored)) == (VERSION_1 / "leaderboard.csv").read_text("utf-8")
    stored.write_report("report.html")
    shown = [
        (agent, float(mean)) for group in ranking_in("report.html") for agent, mean, _ in group
    ]
    assert shown == list(pd.read_csv(VERSION_1 / "leaderboard.csv", index_col=0)["mean"].items())
    with pytest.raises(ValueError, match="not ranked by feedback"):
        leaderboard(stored, "bandit")


@pytest.mark.parametrize("replace", [False, True])
def test_a_folder_of_version_1_is_refused_and_left_as_it_is(replace):
    def contents(folder):
        return {file.name: file.read_bytes() for file in folder.rglob("*") if file.is_file()}

    shutil.copytree(VERSION_1, "out")
    with pytest.raises(ValueError, match=r"version 1.*use another folder"):
        run_benchmark("out", replace=replace)
    assert contents(Path("out")) == contents(VERSION_1)
