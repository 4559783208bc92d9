"""The share of runs on each arm is what a plain loop counts, through every player."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import ts_gym
from ts_gym import registry
from ts_gym.experiments.players.batched import BatchedPlayer
from ts_gym.experiments.players.player import BringsPlayer

from helpers import ROOT, SETS, Greedy, compare

OPTIONS = {"means": [0.3, 0.5, 0.7], "horizon": 40}
FEW_AND_MANY = [5, 30]  # runs: each one's arms are held, or else counts


def bandit(**changes):
    return gym.make("BernoulliBandit-v0", **OPTIONS | changes)


def by_loop(env, agent, results):
    factory, _ = registry.resolve(agent)
    counts = np.zeros((results.rounds[-1], env.action_space.n))
    for seed in results.seeds.tolist():
        learner = factory(env, seed=seed)
        observation, _ = env.reset(seed=seed)
        for row in counts:
            action = learner.act(observation)
            observation, reward, terminated, truncated, info = env.step(action)
            learner.update(action, reward, info.get("feedback"))
            row[action - env.action_space.start] += 1
            if terminated or truncated:
                break
    return counts[results.rounds - 1] / len(results.seeds)


class Outside(gym.Env):
    action_space = gym.spaces.Discrete(3, start=-1)
    observation_space = gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.np_random.random(), self.np_random.random() < 0.1, False, {}


class Batched(BringsPlayer):
    @classmethod
    def make_player(cls, env, *, seed):
        return BatchedPlayer(env.unwrapped, registry.resolve("beta-ts")[0], "batched", "")


@pytest.mark.parametrize("runs", FEW_AND_MANY)
@pytest.mark.parametrize("checkpoints", [None, [1, 2, 7]])
@pytest.mark.parametrize(
    ("make", "agent"),
    [
        (bandit, "beta-ts"),
        (bandit, Greedy),
        (lambda: bandit(means=np.linspace(0, 1, 200)), "uniform"),
        (lambda: gym.make("LinearExperts-v0", horizon=40), "tsg"),
        (lambda: gym.make("LinearExperts-v0", decisions=SETS["finite"], horizon=40), "tsg"),
        (lambda: gym.wrappers.TimeLimit(bandit(), 25), "beta-ts"),
        (lambda: gym.wrappers.TimeLimit(Outside(), 12), "uniform"),
        (lambda: gym.wrappers.TimeLimit(Outside(), 900), "uniform"),
        (Outside, "uniform"),
    ],
)
def test_shares_are_the_loops_and_survive_saving(make, agent, checkpoints, runs):
    results = compare(make(), {"it": agent}, runs=runs, checkpoints=checkpoints)
    expected = by_loop(make(), agent, results)
    np.testing.assert_array_equal(results.shares("it"), expected)
    results.save("out")
    results.save("out")  # the same comparison is known again
    np.testing.assert_array_equal(ts_gym.load_results("out").shares("it"), expected)


def test_a_batched_agent():
    results = compare(bandit(), [Batched], runs=30, checkpoints=[1, 9])
    np.testing.assert_array_equal(results.shares("Batched"), by_loop(bandit(), "beta-ts", results))


def test_under_a_wrapper_the_arm_is_the_one_that_was_pulled():
    env = gym.wrappers.TransformAction(bandit(), lambda action: 2, None)
    assert compare(env, ["uniform"], runs=3).shares("uniform").tolist() == [[0, 0, 1]] * 40


@pytest.mark.usefixtures("small_tasks")
def test_workers_and_executors_change_nothing():
    def shares(**options):
        results = compare(bandit(), ["beta-ts", Greedy], runs=70, **options)
        return [results.shares(label) for label in results.labels]

    with ThreadPoolExecutor(2) as pool:
        for options in ({"workers": 3}, {"executor": pool}):
            np.testing.assert_array_equal(shares(**options), shares(workers=1))


def test_fast_forward_names_the_arm_that_added_the_rounds_regret():
    rounds = [1, 2, 3, 49, 50, 1999, 2000, 10**6 - 1]
    results = compare(
        bandit(horizon=10**6), ["gaussian-ts"], runs=200, fast_forward=True, checkpoints=rounds
    )
    shares, regret = results.shares("gaussian-ts"), results.regret("gaussian-ts")
    assert shares[:3].tolist() == np.eye(3).tolist()
    for place in (4, 6, 8):
        gaps = regret[:, place] - regret[:, place - 1]
        assert shares[place].tolist() == [np.isclose(gaps, g).mean() for g in (0.4, 0.2, 0)]
    assert 0 < shares[4, 0] < shares[4, 2]


@pytest.mark.parametrize(("arms", "runs", "most_bytes"), [(3, 2000, 480), (10_000, 8, 640)])
def test_the_smaller_form_is_held(arms, runs, most_bytes):
    results = compare(gym.make("BernoulliBandit-v0", n_arms=arms, horizon=40), "uniform", runs=runs)
    results.save("out")
    for found in (results, ts_gym.load_results("out")):
        outcome = found.outcomes["uniform"]
        held = [a for a in (outcome.arm_counts, outcome.measures.get("arms")) if a is not None]
        assert sum(array.nbytes for array in held) <= most_bytes
        pulls = found.pulls("uniform").mean(0)
        np.testing.assert_allclose(found.shares("uniform").sum(0), pulls)


def run_study(env, runs, **options):
    problem = {"env": env, "label": "it", "options": options}
    contents = {"runs": runs, "problems": [problem], "agents": [{"agent": "uniform"}]}
    return ts_gym.run_study(contents, "out", report=False, progress=False)["it"]


@pytest.mark.parametrize(("env", "options"), [("BernoulliBandit-v0", OPTIONS), ("CartPole-v1", {})])
def test_a_study_follows_its_number_of_runs(env, options):
    for runs in (5, 30, 17, 2):
        results = run_study(env, runs, **options)
        expected = by_loop(gym.make(env, **options), "uniform", results)
        np.testing.assert_array_equal(results.shares("uniform"), expected)


def test_a_studys_files_hold_each_arm_in_a_few_bits():
    results = run_study("BernoulliBandit-v0", 200, horizon=256)
    arms = np.stack(pd.read_parquet("out/parts")["arms"])
    np.testing.assert_array_equal((arms == 4).mean(0), results.shares("uniform")[:, 4])
    size = 0
    for part in Path("out/parts").iterdir():
        group = pq.read_metadata(part).row_group(0)
        size += group.column(group.num_columns - 1).total_compressed_size
    assert size < arms.size


def test_a_cell_of_which_some_runs_have_no_arms_has_no_shares():
    run_study("BernoulliBandit-v0", 5, **OPTIONS)
    for part in Path("out/parts").iterdir():
        pq.write_table(pq.read_table(part).drop_columns("arms"), part)
    with pytest.raises(ValueError, match="kept no shares"):
        run_study("BernoulliBandit-v0", 30, **OPTIONS).shares("uniform")


def test_results_of_an_earlier_release_have_none_but_can_be_saved_again():
    shutil.copytree(ROOT / "tests/stored/0.1.0", "old")
    ts_gym.load_results("old/comparison").save("again")
    studied = ts_gym.load_results("old/study").problems.values()
    for results in (ts_gym.load_results("old/comparison"), ts_gym.load_results("again"), *studied):
        with pytest.raises(ValueError, match="kept no shares"):
            results.plot_shares(results.labels[0])


def test_decisions_that_are_not_a_list_have_none():
    results = compare(gym.make("TopK-v0", horizon=5), ["tsg"], runs=2)
    results.save("out")
    for found in (results, ts_gym.load_results("out")):
        with pytest.raises(ValueError, match="list of arms"):
            found.shares("tsg")


@pytest.mark.parametrize("counts", [[[1, 2, 3]], [[1], [1, 2]], [["a"] * 3] * 40, "many"])
def test_damaged_counts_are_refused(counts):
    compare(bandit(), ["uniform"], runs=30).save("out")
    file = Path("out/manifest.json")
    manifest = json.loads(file.read_bytes())
    manifest["cells"][0]["arm_counts"] = counts
    file.write_text(json.dumps(manifest), "utf-8")
    with pytest.raises(ValueError, match=r"damaged.*arm_counts"):
        ts_gym.load_results("out")


def test_the_plot_stacks_the_most_played_arms_and_the_rest():
    results = compare(bandit(means=np.linspace(0, 1, 12), horizon=200), {"$a$": "beta-ts"}, runs=20)
    ax = results.plot_shares("$a$", log="x")
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert (names[:2], len(names), ax.get_xscale()) == (["the other 5", "arm 11"], 8, "log")
    assert ax.get_title("left").startswith(r"\$a\$ on BernoulliBandit-v0")
    corners = ax.collections[-2].get_paths()[0].vertices
    height = np.ptp(corners[corners[:, 0] == 200, 1])
    assert height == pytest.approx(results.shares("$a$")[-1, 11])
