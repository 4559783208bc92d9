"""Stable-Baselines3, for real."""

import random
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv

import ts_gym
from ts_gym import rl, testing

from helpers import assert_frequencies, compare, python


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.mark.parametrize("name", ts_gym.ENVIRONMENTS)
def test_every_environment_passes_the_checker_and_trains(name):
    check_env(gym.make(name, horizon=20))
    assert (
        PPO("MlpPolicy", gym.make(name, horizon=20), n_steps=64, n_epochs=1).learn(64).num_timesteps
        == 64
    )


@pytest.mark.parametrize("name", ts_gym.ENVIRONMENTS)
def test_the_adapter_matches_dummy_vec_env(name):
    ours = rl.VecEnvAdapter(gym.make_vec(name, 3, horizon=4))
    theirs = DummyVecEnv([lambda: gym.make(name, horizon=4)] * 3)
    assert ours.seed(5) == theirs.seed(5)
    assert np.array_equal(ours.reset(), theirs.reset())
    ours.env.action_space.seed(0)
    for _ in range(13):
        actions = ours.env.action_space.sample()
        (*arrays, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        assert data_equivalence(tuple(arrays), tuple(expected), exact=True)
        assert data_equivalence(tuple(infos), tuple(expected_infos), exact=True)
        assert ours.reset_infos == theirs.reset_infos


@pytest.mark.parametrize(
    ("agent", "name", "options", "rival", "ratio"),
    [
        ("ppo(steps=100000)", "LinearExperts-v0", {"n_experts": 5}, "ftl", 2.35 / 2.09),
        ("ppo(steps=200000)", "ShortestPath-v0", {}, "uniform", 0.3),
        ("ppo(steps=200000)", "TopK-v0", {}, "uniform", 0.3),
        ("a2c(steps=100000)", "BernoulliBandit-v0", {"n_arms": 2}, "uniform", 0.25),
        ("dqn(steps=50000)", "LinearExperts-v0", {"n_experts": 3}, "uniform", 0.2),
    ],
)
def test_pretrained_agents_learn(agent, name, options, rival, ratio):
    regret = compare(gym.make(name, horizon=100, **options), [agent, rival], runs=2000).table()[
        "regret"
    ]
    assert regret[agent] < ratio * regret[rival]


@pytest.mark.parametrize("agent", ["ppo", "a2c", "dqn"])
def test_on_one_fixed_instance_agents_learn_online_from_exactly_its_rounds(agent):
    steps = []
    env = gym.make("BernoulliBandit-v0", means=[0.1, 0.9], horizon=300)
    counted = gym.wrappers.TransformReward(env, lambda reward: steps.append(0) or reward)
    results = compare(counted, [agent], runs=4, workers=1)
    assert len(steps) == 4 * 300
    assert results.table()["protocol"].item() == "online"
    assert 1 < results.table()["regret"].item() < 80  # uniform play has 120
    assert results.plot().get_legend().get_texts()[0].get_text() == f"{agent} (online)"
    assert testing.play(env, agent, int(results.seeds[3]))[-1][2] == results.regret(agent)[3, -1]


def test_online_learning_on_scores():
    env = gym.make("TopK-v0", means=[0.1, 0.9, 0.1, 0.9], k=2, horizon=400)
    regret = compare(env, ["ppo", "uniform"], runs=3, workers=1).table()["regret"]
    assert regret["ppo"] < 0.6 * regret["uniform"]


def test_training_repeats_avoids_evaluation_seeds_and_leaves_global_generators_alone(monkeypatch):
    env = gym.make("BernoulliBandit-v0", n_arms=3, horizon=20)
    seen = []
    open_episode = ts_gym.envs.episode.Episode.open
    monkeypatch.setattr(
        ts_gym.envs.episode.Episode,
        "open",
        lambda self, seeds, means: seen.extend(seeds.tolist()) or open_episode(self, seeds, means),
    )
    before = random.getstate(), torch.get_rng_state()
    agent = ts_gym.make_agent("ppo(steps=2000)", env, seed=0)
    assert random.getstate() == before[0]
    assert torch.equal(torch.get_rng_state(), before[1])
    trained_on = set(seen)
    results = compare(
        env, ["ppo(steps=2000, save='model.zip')", "ppo(steps=2000, train_seed=1)"], runs=20
    )
    assert len(trained_on) > 100
    assert not trained_on & set(results.seeds.tolist())
    first, second = (results.regret(label) for label in results.labels)
    assert (first != second).any()
    for model in (agent.model, PPO.load("model.zip")):
        assert (
            testing.play(env, partial(rl.PolicyAgent, model=model), int(results.seeds[7]))[-1][2]
            == first[7, -1]
        )


def test_pretraining_elsewhere_or_on_the_answers_is_named():
    fixed = gym.make("BernoulliBandit-v0", means=[0.1, 0.9], horizon=20)
    elsewhere = partial(
        rl.PPOAgent, steps=500, train_env=gym.make("BernoulliBandit-v0", n_arms=2, horizon=20)
    )
    protocols = compare(
        fixed, [elsewhere, partial(rl.PPOAgent, steps=500, train_env=fixed)], runs=2
    ).table()["protocol"]
    assert protocols.tolist() == [
        "pretrained elsewhere, 500 steps",
        "pretrained on the test problem, 500 steps",
    ]


def test_policy_agents_sample_the_policy():
    model = PPO("MlpPolicy", gym.make("BernoulliBandit-v0", n_arms=3), seed=0)
    model.policy.action_net.bias.data = torch.tensor([0.0, 1.0, -1.0])
    env = gym.make_vec("BernoulliBandit-v0", 20_000, n_arms=3)
    observations, _ = env.reset(seed=0)
    chances = (
        model.policy.get_distribution(torch.as_tensor(observations[:1]))
        .distribution.probs[0]
        .tolist()
    )
    assert_frequencies(rl.PolicyAgent(env, model, seed=0).act(observations), chances)
    assert set(rl.PolicyAgent(env, model, deterministic=True).act(observations)) == {1}


def test_recurrent_policies_keep_their_state_until_reset():
    env = gym.make("TopK-v0", observation="feedback", horizon=12)
    model = RecurrentPPO("MlpLstmPolicy", env, seed=0)
    agent = rl.PolicyAgent(env, model, deterministic=True)
    observation = env.observation_space.sample()
    state = None
    actions = []
    for _ in range(4):
        expected, state = model.predict(observation, state, deterministic=True)
        actions.append(agent.act(observation))
        np.testing.assert_allclose(actions[-1], expected)
    assert (actions[0] != actions[1]).any()
    agent.reset()
    assert (agent.act(observation) == actions[0]).all()
    model.policy.log_std.data.fill_(-30)  # so that samples are the means
    sampled = rl.PolicyAgent(env, model, seed=0)
    np.testing.assert_allclose([sampled.act(observation) for _ in range(4)], actions, atol=1e-7)


def test_other_algorithms_run_in_compare():
    env = gym.make("TopK-v0", horizon=10)
    agent = partial(rl.PolicyAgent, model=SAC("MlpPolicy", env, buffer_size=10, seed=0))
    first, again = (compare(env, {"sac": agent}, runs=3).regret("sac") for _ in range(2))
    assert (first == again).all()


def test_a_study_does_not_train_again_for_stored_runs():
    study = {
        "runs": 4,
        "problems": [{"env": "TopK-v0", "options": {"horizon": 10}}],
        "agents": [{"agent": "ppo", "sweep": {"steps": [100, 200]}}],
    }
    first, again = (ts_gym.run_study(study, "out", report=False, progress=False) for _ in range(2))
    assert (first.computed, again.computed) == (8, 0)
    assert again.table()["protocol"].tolist() == ["pretrained, 100 steps", "pretrained, 200 steps"]


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("dqn", "finite list"),
        ("ppo(stepz=5)", "Did you mean 'steps'"),
        ("ppo(steps=0)", "steps"),
        ("ppo(learning_rate=abc)", "refuses"),
        ("ppo(protocol=online, steps=5)", "pretrained"),
        ("ppo(train_env='BernoulliBandit-v0')", "train_env has"),
    ],
)
def test_bad_requests_are_refused_before_training(agent, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        compare("TopK-v0", ["ppo(steps=1e9)", agent])


def test_without_the_extra_the_error_says_how_to_install_it():
    code = """
import sys
sys.modules["stable_baselines3"], sys.stderr = None, sys.stdout
from ts_gym.cli import main
print(main(["compare", "--agent", "ppo"]))
"""
    message, status = python(code).splitlines()
    assert 'pip install ".[rl]"' in message
    assert status == "2"
