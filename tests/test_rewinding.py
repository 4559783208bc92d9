"""An episode in the arrays of the last is the one that a new environment and agent would play."""

import copy
import pickle
from itertools import islice

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import ts_gym
from ts_gym import registry
from ts_gym.adversaries import ADVERSARIES
from ts_gym.common.learners import play_rounds
from ts_gym.engine import state_of
from ts_gym.experiments.players import compiled as compiled_player
from ts_gym.extending import ArmMeans, IndexPolicy, compiled
from ts_gym.rules.agent import suitable_agents
from ts_gym.testing import play

from helpers import SETS, VARIANTS, compare

HORIZON = 30
PROBLEMS = [
    *VARIANTS,
    *(("LinearExperts-v0", {"adversary": name}) for name in ADVERSARIES),
    *(("LinearExperts-v0", {"decisions": decisions}) for decisions in SETS.values()),
    ("BernoulliBandit-v0", {"availability": 0.5}),
    ("BernoulliBandit-v0", {"delay": 3}),
    ("LinearExperts-v0", {"batch": 4}),
]
each_problem = pytest.mark.parametrize(("name", "options"), PROBLEMS)


def episode(env, agent, seed, rounds=HORIZON):
    agent.reset(seed)
    first = env.reset(seed=seed)
    return [first, *islice(play_rounds(env, agent, first[0]), rounds)]


def assert_same(first, second):
    np.testing.assert_equal(first, second)


@each_problem
@pytest.mark.parametrize("copies", [None, 5])
def test_a_used_environment_plays_as_a_new_one(name, options, copies):
    def make():
        if copies:
            return gym.make_vec(name, copies, horizon=HORIZON, **options)
        return gym.make(name, horizon=HORIZON, **options)

    env = make()
    agent = ts_gym.make_agent("uniform", env)
    episode(env, agent, 1)
    episode(env, agent, 2, rounds=7)
    game = env.game
    for seed, rounds in (3, 11), (2**70, HORIZON), (4, HORIZON):
        new = make()
        expected = episode(new, ts_gym.make_agent("uniform", new), seed, rounds)
        assert_same(episode(env, agent, seed, rounds), expected)
    assert_same(episode(env, agent, None), episode(new, _seeded("uniform", new, 4), None))
    assert env.game is game


def _seeded(name, env, seed):
    return ts_gym.make_agent(name, env, seed=seed)


@pytest.mark.parametrize("name", registry.BUILT_IN)
def test_a_used_agent_is_a_new_one(name):
    envs = [gym.make(each, horizon=HORIZON) for each in ts_gym.ENVIRONMENTS]
    if name == "minimax":
        envs = [gym.make("LinearExperts-v0", n_experts=2, horizon=HORIZON)]
    suitable = [env for env in envs if name in suitable_agents(env.problem)]
    assert suitable
    for env in suitable:
        agent = _seeded(name, env, 0)
        episode(env, agent, 1)
        turn = agent.turn
        agent.act(episode(env, agent, 2, rounds=9)[-1][1])  # one round is left open
        agent.reset(3)
        new = _seeded(name, env, 3)
        assert_same(state_of(agent), state_of(new))
        assert agent.face.notes() == new.face.notes()
        assert_same(episode(env, agent, 3), episode(env, _seeded(name, env, 9), 3))
        assert_same(episode(env, agent, None), episode(_after(env, 3), new, None))
        assert agent.turn is turn


def _after(env, seed):
    env.reset(seed=seed)
    return env


@each_problem
def test_many_batches_give_the_runs_of_one(name, options, monkeypatch):
    env = gym.make(name, horizon=HORIZON, **options)
    agents = [suitable_agents(env.problem)[0], "uniform"]
    whole = compare(env, agents, runs=21, workers=1)
    monkeypatch.setattr(compiled_player.CompiledPlayer, "_best_width", lambda self: 8)
    monkeypatch.setattr(compiled_player, "LEAST_TASK_WORK", 10**12)
    in_batches = compare(env, agents, runs=21, workers=1)
    for label, outcome in whole.outcomes.items():
        assert_same(in_batches.outcomes[label].measures, outcome.measures)


def test_many_short_runs_are_those_of_the_loop(monkeypatch):
    env = gym.make("BernoulliBandit-v0", n_arms=3, horizon=7)
    results = compare(env, ["gaussian-ts"], runs=20_011, workers=1)
    for run in 0, 9999, 20_010:
        played = play(env, "gaussian-ts", int(results.seeds[run]))
        assert results.regret("gaussian-ts")[run].tolist() == [regret for *_, regret in played]
    assert results.shares("gaussian-ts")[:3].tolist() == np.eye(3).tolist()
    monkeypatch.setattr(compiled_player, "LEAST_TASK_WORK", 0)
    shared = compare(env, ["gaussian-ts"], runs=20_011, workers=2)
    assert_same(shared.regret("gaussian-ts"), results.regret("gaussian-ts"))
    assert_same(shared.shares("gaussian-ts"), results.shares("gaussian-ts"))


def used(name="BernoulliBandit-v0", **options):
    env = gym.make(name, **options)
    for seed in range(3):
        env.reset(seed=seed)
    return env


def test_what_an_episode_returned_stays_as_it_was():
    env = used("LinearExperts-v0", horizon=HORIZON)
    agent = _seeded("tsg", env, 0)
    agent.reset()
    first = episode(env, agent, 5)
    kept = copy.deepcopy(first)
    episode(env, agent, 6)
    assert_same(first, kept)


def test_the_means_of_one_episode_do_not_last():
    env = used(means=[0.1, 0.9])
    env.reset(options={"means": [1, 0]})
    assert env.step(1)[4]["regret"] == 1
    env.reset()
    assert env.means.tolist() == [0.1, 0.9]
    assert env.step(1)[4]["regret"] == 0


@pytest.mark.parametrize("fault", ["prior", "options", "seed"])
def test_a_refused_reset_leaves_the_episode_and_the_next(fault):
    failing = []
    env = used(means=lambda rng: rng.random(3) + len(failing))
    env.step(0)
    twin = copy.copy(env)
    arguments = {"prior": {}, "options": {"options": {"means": [2]}}, "seed": {"seed": -1}}
    failing.append(1)
    with pytest.raises(ValueError, match=r"means|seed"):
        env.reset(**arguments[fault])
    failing.clear()
    for call in [lambda e: e.step(1), lambda e: e.reset(), lambda e: e.step(2)]:
        assert data_equivalence(call(env), call(twin), exact=True)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_resets_without_touching_the_original(clone):
    env = used(horizon=HORIZON)
    agent = _seeded("beta-ts", env, 0)
    observation = episode(env, agent, 1, rounds=10)[-1][1]
    expected = list(islice(play_rounds(*copy.deepcopy((env, agent)), observation), 20))
    twins = clone(env), clone(agent)
    for seed in range(3):
        new = gym.make("BernoulliBandit-v0", horizon=HORIZON)
        assert_same(episode(*twins, seed), episode(new, _seeded("beta-ts", new, 0), seed))
    assert_same(list(islice(play_rounds(env, agent, observation), 20)), expected)


def test_an_agent_resets_to_its_present_arms():
    agent = ts_gym.make_agent("beta-ts", ts_gym.Problem(["a", "b"], "bandit", None, (0, 1)))
    agent.reset()
    agent.reset()
    agent.update("a", 1.0)
    agent.add_arm("c")
    assert agent.posterior().mean().tolist() == pytest.approx([2 / 3, 1 / 2, 1 / 2])
    agent.reset()
    assert agent.posterior().mean().tolist() == [0.5] * 3


def test_a_users_start_runs_for_every_episode():
    starts = []

    class Counted(IndexPolicy):
        def start(self, keys):
            super().start(keys)
            starts.append("agent")

    class Flat(ArmMeans):
        def start(self, keys):
            starts.append("means")

        @compiled
        def mean(self, t, arm, lane):
            return 0.5

    agent = Counted(used("NonstationaryBandit-v0", means=Flat()))
    agent.reset()
    agent.reset()
    assert starts == ["means"] * 3 + ["agent"] * 3


def test_a_subclass_builds_each_game_from_its_present_attributes():
    class Levelled(ts_gym.envs.BernoulliBanditEnv):
        def usual_means(self, keys):
            return np.full((10, len(keys)), self.level)

    env = Levelled()
    for env.level in 0.1, 0.2, 0.3, 0.4:
        env.reset()
        assert (env.means == env.level).all()
