"""An agent's state stays whole: under threads, copies, assignments, files and late answers."""

import copy
import gc
import io
import sys
import weakref
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium import wrappers

import ts_gym
from ts_gym import Problem, load_agent, make_agent, registry
from ts_gym.decisions import Paths
from ts_gym.engine import state_of
from ts_gym.rules.agent import suitable_agents
from ts_gym_agents import UCB1, GaussianTS

from helpers import compare, fitted

EVERYTHING = Problem(3, "full", None, (0, 1), features=[[1, 0], [0, 1], [0.6, 0.6]])
TIMED = Problem(3, "full", 50, (0, 1), features=EVERYTHING.features)
ROW = np.array([0.2, 1.0, 0.5])


def play(agent, rounds=20):
    actions = []
    for _ in range(rounds):
        actions.append(agent.act())
        agent.update(actions[-1], ROW[actions[-1]], ROW[: agent.problem.decisions.n])
    return actions


@pytest.mark.parametrize(
    "name", ["gaussian-ts", "beta-ts", "epsilon-greedy", "lin-ts", "hedge(eta=1e-9)", "uniform"]
)
def test_a_service_that_loads_to_act_and_loads_again_to_update_keeps_exploring(name):
    rng, played = np.random.default_rng(0), []
    make_agent(name, EVERYTHING, seed=0).save("agent")
    for _ in range(150):
        played.append(arm := load_agent("agent").act())
        agent = load_agent("agent")
        agent.update(arm, float(rng.random() < 0.5), ROW)
        agent.save("agent")
    assert np.count_nonzero(np.diff(played[50:])) >= 5


def test_such_a_service_plays_as_the_loop_does():
    GaussianTS(EVERYTHING, seed=0).save("agent")
    for expected in play(GaussianTS(EVERYTHING, seed=0), 40):
        assert load_agent("agent").act() == expected
        agent = load_agent("agent")
        agent.update(expected, ROW[expected])
        agent.save("agent")


@pytest.mark.parametrize("declared", [True, False])
def test_a_late_reward_goes_to_its_own_features(declared):
    problem = Problem(1, "bandit", noise=1, n_features=2, features_change=declared)
    agent = make_agent("lin-ts(regularization=1)", problem)
    agent.act([[1, 0]])
    agent.act([[0, 1]])
    agent.save("agent")
    for each in (agent, load_agent("agent")):
        with pytest.raises(RuntimeError, match="observation="):
            each.update(0, 4.0)
        each.update(0, 4.0, observation=[[1, 0]])
        assert each.posterior().mean() == pytest.approx([2, 0])
        with pytest.raises(RuntimeError, match="observation="):
            each.update(each.act([[1, 1]]), 1.0)
        each.reset()
        each.update(each.act([[0, 1]]), 4.0)
        assert each.posterior().mean() == pytest.approx([0, 2])


def test_features_that_never_change_need_not_be_passed_again():
    env = gym.make("LinearBandit-v0")
    agent, (observation, _) = make_agent("lin-ts", env), env.reset(seed=0)
    for arm in [agent.act(observation) for _ in range(5)]:
        agent.update(arm, 1.0)
    assert agent.rounds_seen == 5


def test_a_late_reward_is_weighed_by_its_own_chance():
    problem = Problem(2, "bandit", reward_range=(0, 1))
    exp3, tsallis = make_agent("exp3(gamma=0.2)", problem), make_agent("tsallis-inf", problem)
    for agent in (exp3, tsallis):
        agent.act()
        arm = agent.act()
        with pytest.raises(RuntimeError, match="propensity="):
            agent.update(arm, 0.5)
        for bad in (0, 1.1, np.nan, "half"):
            with pytest.raises((ValueError, TypeError), match="propensity"):
                agent.update(arm, 0.5, propensity=bad)
        agent.update(0, 0.5, propensity=0.25)
    weight = np.exp(0.1 * 0.5 / 0.25)
    assert exp3.probabilities()[0] == pytest.approx(0.8 * weight / (1 + weight) + 0.1)
    assert np.diff(-np.sqrt(2 / tsallis.probabilities())) == pytest.approx([0.5 / 0.25])


@pytest.mark.parametrize("labels", [None, ["a", "b", "c"]])
def test_feedback_is_matched_by_label(labels):
    agent = make_agent("hedge(eta=1)", Problem(3, labels=labels))
    with pytest.raises(ValueError, match="feedback"):
        agent.update(0, 0.0, pd.Series({"c": np.nan, "b": 0, "a": 0}))
    agent.update(0, 0.0, pd.Series({"a": 1, "b": 0, "c": 0}))
    agent.save("agent")
    agent = load_agent("agent")
    agent.update(0, 0.0, pd.Series({"c": 0, "a": 1, "b": 1}))
    agent.update(0, 0.0, pd.Series({2: 0, 0: 1, 1: 0}))
    with pytest.raises(ValueError, match=r"only one side has \['c', 'x'\]"):
        agent.update(0, 0.0, pd.Series({"a": 1, "b": 0, "x": 0}))
    assert agent.probabilities() == pytest.approx(np.exp([3, 1, 0]) / np.exp([3, 1, 0]).sum())


def test_the_order_of_labels_is_the_environments_own():
    table = pd.DataFrame({"a": [1.0, 0], "b": [0, 0.5]})
    agent = make_agent("ftl", gym.make("LinearExperts-v0", rewards=table))
    agent.update(0, 1.0, table.iloc[0][["b", "a"]])
    assert agent.act() == 0

    roads = Paths([("s", "m"), ("m", "t"), ("s", "t")], "s", "t")
    delays = pd.Series({"s-t": -1, "s-m": -9, "m-t": -0.5})
    agent = make_agent("ftl", Problem(roads))
    agent.update(agent.act(), 0, delays)
    assert roads.describe(roads.argmax(agent.act())) == ["s", "t"]
    assert roads.argmax(delays).tolist() == [0, 0, 1]


def test_features_are_matched_by_label():
    agent = make_agent("lin-ts(regularization=1)", Problem(1, "bandit", noise=1, n_features=2))
    agent.update(agent.act(pd.DataFrame({"age": [1], "size": [0]})), 3.0)
    agent.update(agent.act(pd.DataFrame({"size": [0], "age": [1]})), 3.0)
    assert agent.posterior().mean() == pytest.approx([2, 0])


def test_rows_of_features_are_matched_to_named_arms():
    problem = Problem(3, "bandit", noise=0.1, n_features=3, labels=["a", "b", "c"])
    agent, features = make_agent("lin-ucb", problem), pd.DataFrame(np.eye(3), index=["a", "b", "c"])
    for arm in range(3):
        agent.update(arm, float(arm == 0), observation=features)
    assert agent.act(features.iloc[::-1]) == 0


class Doubling(gym.Wrapper):
    def reset(self, **options):
        observation, info = self.env.reset(**options)
        return 2 * observation, info


def stacked(env):
    return wrappers.FlattenObservation(wrappers.FrameStackObservation(env, 2))


@pytest.mark.parametrize("wrapper", [wrappers.NormalizeObservation, Doubling, stacked])
def test_an_agent_that_reads_features_refuses_a_changed_observation(wrapper):
    with pytest.raises(ValueError, match=r"observation.*changes|changed the observation"):
        compare(wrapper(gym.make("LinearBandit-v0", horizon=9)), ["lin-ucb"], runs=1)


@pytest.mark.parametrize("wrapper", [wrappers.FlattenObservation, wrappers.RecordEpisodeStatistics])
def test_and_takes_an_unchanged_one(wrapper):
    env = gym.make("LinearBandit-v0", horizon=30)
    wrapped, plain = (compare(e, ["lin-ucb"], runs=2) for e in (wrapper(env), env))
    assert (wrapped.regret("lin-ucb") == plain.regret("lin-ucb")).all()


def test_threads_that_share_an_agent_credit_the_right_arm():
    agent, interval = GaussianTS(Problem(4, "bandit", noise=1)), sys.getswitchinterval()

    def work(arm):
        for _ in range(3000):
            agent.act()
            agent.update(arm, float(arm))

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert agent.posterior().mean().tolist() == [0, 1, 2, 3]
    assert agent.posterior().var() == pytest.approx([1 / 3000] * 4)


@pytest.mark.parametrize("name", registry.BUILT_IN)
def test_a_copy_is_independent(name):
    agent, twin = (make_agent(name, fitted(name, TIMED), seed=0) for _ in range(2))
    for each in (agent, twin):
        play(each)
    assert play(copy.copy(agent)) == play(agent) == play(twin)


@pytest.mark.parametrize("name", ["means", "c", "prior_mean", "problem", "reward_range"])
def test_an_assignment_that_would_not_be_played_raises(name):
    agent = GaussianTS(TIMED)
    with pytest.raises(AttributeError, match=f"{name} is fixed"):
        setattr(agent, name, 0)


def test_a_subclass_may_keep_notes_that_compiled_code_does_not_read():
    class Noting(UCB1):
        def start(self, keys):
            super().start(keys)
            self.notes = 0

        def update(self, *arguments):
            super().update(*arguments)
            self.notes += 1

    play(agent := Noting(TIMED))
    assert agent.notes == 20
    with pytest.raises(AttributeError, match="r is fixed"):
        agent.r = 3


@pytest.mark.parametrize("name", ["tsg", "ucb1"])
def test_a_skipped_update_does_not_lengthen_the_episode(name):
    agent = make_agent(name, TIMED)
    agent.act()
    play(agent, 49)
    with pytest.raises(RuntimeError, match="all 50 rounds"):
        agent.act()


UNBOUNDED = Problem(3, "full", 50, noise=1, features=EVERYTHING.features)


@pytest.mark.parametrize("name", [*suitable_agents(UNBOUNDED), "hedge(eta=1)", "fll(epsilon=1)"])
def test_rewards_that_would_overflow_are_refused_and_the_largest_others_do_no_harm(name):
    agent = make_agent(name, UNBOUNDED, seed=0)
    with pytest.raises(ValueError, match="rescale"):
        agent.update(0, 1e308, [1e308, 0, 0])
    for sign in [1, 1, -1, 1, -1, -1] * 5:
        agent.update(agent.act(), sign * 1e100, sign * np.array([1e100, -1e100, 0]))
    assert all(np.isfinite(array).all() for array in state_of(agent).values())


def with_array(name, value):
    with zipfile.ZipFile("agent") as old, zipfile.ZipFile("changed", "w") as new:
        for member in old.namelist():
            data = old.read(member)
            if member == f"{name}.npy":
                np.save(buffer := io.BytesIO(), np.full_like(np.load(io.BytesIO(data)), value))
                data = buffer.getvalue()
            new.writestr(member, data)
    return "changed"


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("gaussian-ts", "pulls"),
        ("ucb1", "pulls"),
        ("sw-ucb", "pulls"),
        ("beta-ts", "beliefs.a"),
        ("exp3", "total"),
        ("tsallis-inf", "weights"),
        ("hedge", "weights"),
    ],
)
def test_a_saved_agent_with_negative_counts_is_refused(name, array):
    make_agent(name, TIMED).save("agent")
    with pytest.raises(ValueError, match=array):
        load_agent(with_array(array, -1))


def test_a_saved_agent_keeps_its_parameters_when_a_default_changes(monkeypatch):
    class Mine(UCB1):
        def tune(self, alpha=3.0):
            super().tune(alpha)

    monkeypatch.setitem(registry._AGENTS, "mine", Mine)
    Mine(TIMED).save("agent")
    Mine.tune.__defaults__ = (1.0,)
    assert (Mine(TIMED).alpha, load_agent("agent").alpha) == (1, 3)


def test_save_replaces_only_an_agent():
    Path("thesis").write_bytes(b"Chapter 1")
    with pytest.raises(ValueError, match="not a saved agent"):
        UCB1(TIMED).save("thesis")
    assert Path("thesis").read_bytes() == b"Chapter 1"


@pytest.mark.parametrize("name", registry.BUILT_IN)
def test_memory_is_freed_without_the_garbage_collector(name):
    agent = ts_gym.make_agent(name, fitted(name, TIMED))
    play(agent, 1)  # compiling makes garbage of its own
    gc.disable()
    try:
        for leave in (agent.reset, lambda: None):
            play(agent, 1)
            arrays = [weakref.ref(array) for array in state_of(agent).values()]
            leave()
        del agent, leave
        assert not any(array() is not None for array in arrays)
    finally:
        gc.enable()
