"""The runner, its results and its intervals."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ts_gym
from ts_gym import testing
from ts_gym.engine import compiled
from ts_gym.experiments import scheduling
from ts_gym.experiments.checkpoints import checkpoints
from ts_gym.experiments.players.compiled import CompiledPlayer
from ts_gym.experiments.players.pairing import pair
from ts_gym.experiments.results.intervals import estimate
from ts_gym_agents import TSG, UCB1

from helpers import Greedy, compare, final_regret, reference, sequence


@pytest.fixture
def bandit():
    return gym.make("BernoulliBandit-v0", means=[0.2, 0.5, 0.8], horizon=60)


def test_every_way_of_naming_a_built_in_agent_runs_compiled_and_alike():
    env = gym.make("LinearExperts-v0", horizon=50)
    forms = ["tsg(epsilon=0.1)", partial(TSG, epsilon=0.1), "ts_gym_agents:TSG(epsilon=0.1)"]
    assert all(isinstance(pair(env, form, 0), CompiledPlayer) for form in [*forms, TSG, "tsg"])
    results = compare(env, [*forms, lambda env, seed: TSG(env, epsilon=0.1, seed=seed)], runs=5)
    assert results.labels == ["tsg(epsilon=0.1)", "tsg(epsilon=0.1) (2)", forms[2], "lambda"]
    assert all(
        (results.regret(label) == results.regret("lambda")).all() for label in results.labels
    )


def test_wrappers_and_overridden_methods_are_never_skipped(bandit):
    class Stubborn(UCB1):
        def act(self, observation=None):
            return 0

    class Pessimist(UCB1):
        @compiled
        def index(self, t, mean, pulls):
            return -mean

    class Rigged(ts_gym.envs.BernoulliBanditEnv):
        def step(self, action):
            return super().step(1)

    table = compare(bandit, [Stubborn, Pessimist], runs=30).table()
    assert table.loc["Stubborn", "regret"] == pytest.approx(36)
    assert table.loc["Pessimist", "regret"] > 25
    assert table["bound"].isna().all(), "UCB1's theorem is not about them"
    rigged = Rigged(means=[0.2, 0.5, 0.8], horizon=60)
    redirected = gym.wrappers.TransformAction(bandit, lambda _: 1, bandit.action_space)
    for env in (rigged, redirected):
        assert compare(env, ["ucb1"], runs=2).regret("ucb1")[:, -1] == pytest.approx(18)
    assert compare(gym.wrappers.TimeLimit(bandit, 7), ["ucb1"], runs=2).rounds[-1] == 7


def test_a_range_that_is_too_narrow_is_an_error_here_as_in_the_loop(bandit):
    with pytest.raises(ValueError, match="outside the range"):
        compare(bandit, ["ucb1(reward_range=(0, 0.5))"], runs=2)


def test_compare_leaves_the_environment_alone(bandit):
    run = testing.play(bandit, "uniform", 5)
    bandit.reset(seed=5)
    compare(bandit, [Greedy, "ucb1"], runs=3)
    assert [bandit.step(action)[1] for action, _, _ in run] == [reward for _, reward, _ in run]


@pytest.mark.usefixtures("small_tasks")
def test_runs_do_not_depend_on_where_they_are_played(bandit, monkeypatch):
    class FromANotebook(Greedy):
        def act(self, observation=None):
            Path(f"{os.getpid()}.worker").touch()
            return super().act()

    agents = ["beta-ts", FromANotebook]
    here = compare(bandit, agents, runs=24, workers=1)
    with (
        ThreadPoolExecutor(3) as threads,
        ProcessPoolExecutor(2, get_context("spawn")) as processes,
    ):
        others = [compare(bandit, agents, runs=24, executor=pool) for pool in (threads, processes)]
    before = len(os.listdir())
    monkeypatch.setattr(scheduling, "PROCESS_START_SECONDS", 0)
    others.append(compare(bandit, agents, runs=24, workers=2))
    assert len(os.listdir()) > before
    for results in others:
        pd.testing.assert_frame_equal(results.table(), here.table(), check_exact=True)
        assert (results.regret("FromANotebook") == here.regret("FromANotebook")).all()


@pytest.mark.parametrize("horizon", [1, 256, 257, 1000, 123_457, 10**15])
def test_checkpoints_suit_linear_and_log_axes(horizon):
    rounds = checkpoints(horizon)
    assert (rounds[0], rounds[-1]) == (1, horizon)
    assert len(rounds) <= 256
    assert (np.diff(rounds) > 0).all()
    assert (np.diff(rounds) <= np.maximum(1, np.minimum(horizon / 100 + 1, 0.4 * rounds[1:]))).all()


def test_the_table_and_paired_differences(bandit):
    results = compare(bandit, {"a": "ucb1", "b": "ucb1(alpha=1.9)"}, runs=400)
    a, b, table = results.regret("a")[:, -1], results.regret("b")[:, -1], results.table()
    assert list(table.columns[:5]) == ["regret", "ci_low", "ci_high", "reward", "bound"]
    assert table.loc["a", "regret"] == pytest.approx(a.mean())
    assert table.loc["a", ["ci_low", "ci_high"]].tolist() == pytest.approx(
        stats.t.interval(0.95, 399, a.mean(), stats.sem(a)), rel=2e-3
    )
    np.testing.assert_allclose(results.pulls("a") @ [0.6, 0.3, 0], a)
    np.testing.assert_allclose(results.best_share("a"), results.pulls("a")[:, 2] / 60)
    mean, low, high = results.difference("a", "b")
    assert mean == pytest.approx((a - b).mean())
    assert high - low == pytest.approx(2 * 1.966 * stats.sem(a - b), rel=0.1)
    assert results.difference("a", "a") == (0, 0, 0)
    with pytest.raises(ValueError, match="Choose from: a, b"):
        results.regret("c")


@pytest.mark.parametrize("runs", [30, 100])
def test_intervals_cover_an_exactly_known_regret_about_95_times_in_100(runs):
    (tsg,) = reference("tsg_expected_regret", n=3, T=100, sequence="modular", eps=0.04)
    samples = [
        (
            final_regret("tsg(epsilon=0.04)", 2000 * runs, rewards=sequence("modular", 100, 3)),
            tsg["regret"],
        )
    ]
    for means in ([0.6, 0.4], [0.9, 0.1]):
        (beta,) = reference("bandit_regret", policy="beta", mu=means, T=100)
        samples.append(
            (
                final_regret(
                    "beta-ts", 2000 * runs, "BernoulliBandit-v0", means=means, horizon=100
                ),
                beta["regret"],
            )
        )
    for regret, exact in samples:
        _, low, high = estimate(regret.reshape(runs, 2000))
        assert 0.935 <= np.mean((low <= exact) & (exact <= high)) <= 0.97


def test_the_plot_keeps_labels_as_text_and_bounds_from_squashing_the_curves(bandit):
    results = compare(bandit, {"$x$ <b>": "gaussian-ts", "_hidden": "uniform"}, runs=10)
    _, given = plt.subplots()
    ax = results.plot(ax=given)
    ax.figure.canvas.draw()
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert ax is given
    assert labels[:2] == [r"\$x\$ <b>", "_hidden"]
    assert "vacuous" in labels[2]
    assert results.table()["vacuous"].tolist() == [True, False]
    assert ax.get_ylim()[1] < 2 * results.table()["regret"].max()
    np.testing.assert_allclose(ax.get_lines()[0].get_ydata(), results.regret("$x$ <b>").mean(0))


def test_saved_results_come_back_whole_and_open_in_pandas(bandit):
    compare(bandit, ["uniform"], runs=3).save("results")
    results = compare(bandit, ["gaussian-ts", Greedy], runs=7, seed=4)
    results.save("results", replace=True)
    loaded = ts_gym.load_results("results")
    pd.testing.assert_frame_equal(loaded.table(), results.table(), check_exact=True)
    for label in results.labels:
        np.testing.assert_equal(vars(loaded.outcomes[label]), vars(results.outcomes[label]))
    np.testing.assert_equal(
        [loaded.rounds, loaded.seeds, loaded.title, loaded.settings],
        [results.rounds, results.seeds, results.title, results.settings],
    )
    means = pd.read_parquet("results/parts").groupby("agent")["regret"].mean()
    assert means.to_dict() == pytest.approx(results.table()["regret"].to_dict())


def test_damaged_results_are_refused_and_a_failed_save_keeps_the_old_ones(bandit, monkeypatch):
    results = compare(bandit, ["uniform"], runs=3)
    results.save("results")
    with monkeypatch.context() as patch:
        patch.setattr(
            "ts_gym.experiments.results.storage.Folder.write_manifest", lambda *_, **__: 1 / 0
        )
        with pytest.raises(ZeroDivisionError):
            compare(bandit, ["ucb1"], runs=3).save("results", replace=True)
    assert ts_gym.load_results("results").labels == ["uniform"]
    (part,) = Path("results/parts").iterdir()
    part.write_bytes(part.read_bytes()[:-20])
    with pytest.raises(ValueError, match="damaged"):
        ts_gym.load_results("results")
    Path("results/manifest.json").write_text('{"name": "an app"}', encoding="utf-8")
    for action in (ts_gym.load_results, results.save):
        with pytest.raises(ValueError, match="not in the format"):
            action("results")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"runs": 0}, "runs must be at least 1"),
        ({"runs": 10**9}, "runs must be at most"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"workers": 0}, "workers"),
        ({"agents": []}, "at least one agent"),
        ({"env": "BernouliBandit-v0"}, "Did you mean 'BernoulliBandit-v0'"),
        ({"env": gym.make("BernoulliBandit-v0", horizon=10**14)}, "fast_forward"),
        ({"env": gym.make("BernoulliBandit-v0", n_arms=10**4), "runs": 10**6}, "runs x arms"),
    ],
)
def test_bad_requests_are_refused_at_once(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ts_gym.compare(**{"env": "BernoulliBandit-v0", "agents": ["ucb1"], **arguments})


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_days_of_work(workers):
    code = f"""
import signal, gymnasium as gym, ts_gym
signal.signal(signal.SIGINT, signal.default_int_handler)
from ts_gym.experiments.display import Display
Display.tick = lambda self, rounds: print("playing", flush=True)
ts_gym.compare(gym.make("BernoulliBandit-v0", horizon=10**11), ["ucb1"], runs=64, workers={workers})
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        try:
            assert child.stdout.readline()
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=120)[1]
        finally:
            child.kill()
