"""Stable-Baselines3's contracts, and spaces that do not start at 0."""

import copy
import pickle
from functools import partial

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

import ts_gym
from ts_gym import rl

from helpers import compare


class Echo(gym.Env):
    """Pays for naming the number shown. Actions and observations start where they are told to."""

    def __init__(self, first_action=0, first_observation=0):
        self.action_space = gym.spaces.Discrete(3, start=first_action)
        self.observation_space = gym.spaces.Discrete(3, start=first_observation)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rounds = 0
        return self.show(), {}

    def show(self):
        self.shown = int(self.np_random.integers(3))
        return self.shown + self.observation_space.start

    def step(self, action):
        assert self.action_space.contains(action)
        reward = float(action - self.action_space.start == self.shown)
        self.rounds += 1
        return self.show(), reward, self.rounds == 60, False, {}


def actions_of(agent, env):
    learner = ts_gym.make_agent(agent, env, seed=0)
    observation, _ = env.reset(seed=0)
    actions = []
    for _ in range(60):
        actions.append(learner.act(observation))
        observation, reward, *_ = env.step(actions[-1])
        learner.update(actions[-1], reward)
    return np.array(actions)


@pytest.mark.parametrize("algorithm", ["ppo", "a2c", "dqn"])
@pytest.mark.parametrize("parameters", ["protocol=online", "protocol=pretrained, steps=100"])
def test_where_a_space_starts_changes_nothing_but_the_numbers(algorithm, parameters):
    agent = f"{algorithm}({parameters})"
    expected = actions_of(agent, Echo())
    assert (actions_of(agent, Echo(1, 1)) == expected + 1).all()
    assert (actions_of(agent, Echo(-5, 7)) == expected - 5).all()


def test_a_policy_plays_in_the_environments_own_numbers():
    model = rl.train("ppo", Echo(1, 1), steps=1000)
    several = gym.vector.SyncVectorEnv([lambda: Echo(1, 1)] * 3)
    agent = rl.PolicyAgent(several, model, deterministic=True)
    assert agent.act([3, 1, 2]).tolist() == [3, 1, 2]
    with pytest.raises(ValueError, match="outside its space"):
        agent.act([0, 1, 2])


def test_a_model_that_was_trained_on_the_wrong_numbers_is_refused():
    forgiving = gym.wrappers.TransformAction(Echo(1), lambda action: max(action, 1), None)
    model = PPO("MlpPolicy", forgiving, n_steps=8, batch_size=8).learn(8)
    with pytest.raises(ValueError, match="took to start at 0"):
        rl.PolicyAgent(Echo(1), model)


@pytest.mark.parametrize("algorithm", ["ppo", "a2c", "dqn"])
@pytest.mark.parametrize("make", [Echo, lambda: gym.make("BernoulliBandit-v0", horizon=20)])
def test_a_trained_model_learns_again(algorithm, make):
    early = {"learning_starts": 10} if algorithm == "dqn" else {}
    trained = rl.train(algorithm, make(), steps=50, **early)
    for model in (pickle.loads(cloudpickle.dumps(trained)), trained):
        for afresh in (False, True):
            before = model.policy.parameters_to_vector()
            with torch.random.fork_rng():
                model.learn(200, reset_num_timesteps=afresh)
            assert (model.policy.parameters_to_vector() != before).any()


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("limit", [2, 3])
def test_the_adapter_truncates_and_renders_as_dummy_vec_env_does(mode, limit):
    options = {"horizon": 3, "max_episode_steps": limit, "render_mode": "rgb_array"}
    ours = rl.VecEnvAdapter(gym.make_vec("LinearExperts-v0", 2, autoreset_mode=mode, **options))
    theirs = DummyVecEnv([lambda: gym.make("LinearExperts-v0", **options)] * 2)
    for env in (ours, theirs):
        env.seed(0)
        env.reset()
    for t in range(7):
        copy.copy(ours).step(np.array([0, 0]))
        (*arrays, infos), (*expected, expected_infos) = (
            env.step(np.array([t, 9])) for env in (ours, theirs)
        )
        assert data_equivalence((*arrays, *infos), (*expected, *expected_infos), exact=True)
        assert ours.reset_infos == theirs.reset_infos
        assert np.array_equal(ours.render(), theirs.render())
    assert np.array_equal(ours.env_method("render", indices=1), theirs.get_images()[1:])


def test_the_adapter_passes_on_options_and_assignments():
    env = rl.VecEnvAdapter(gym.make_vec("LinearBandit-v0", 2))
    firsts = []
    for _ in range(2):
        env.set_attr("np_random", np.random.default_rng(0))
        firsts.append(env.reset())
    assert np.array_equal(*firsts)
    with pytest.raises(AttributeError, match="horizon is fixed"):
        env.set_attr("horizon", 5)
    for options, cause in (({"level": 2}, r"got \['level'\]"), ([{}, {"level": 2}], "the same")):
        env.set_options(options)
        with pytest.raises(ValueError, match=cause):
            env.reset()


def test_maskable_ppo_runs_as_it_is_and_plays_only_available_arms():
    maskable = pytest.importorskip("sb3_contrib").MaskablePPO
    options = {"means": [0, 0.1, 1], "availability": 0.6, "horizon": 32}
    env = gym.make("BernoulliBandit-v0", **options)
    maskable("MlpPolicy", env, n_steps=64, seed=0).learn(64)
    batch = rl.VecEnvAdapter(gym.make_vec("BernoulliBandit-v0", 16, **options))
    model = maskable("MlpPolicy", batch, n_steps=32, gamma=0, learning_rate=0.01, seed=0).learn(
        2000
    )
    agents = {"it": partial(rl.PolicyAgent, model=model), "uniform": "uniform"}
    regret = compare(env, agents, runs=50).table()["regret"]
    assert regret["it"] < 0.2 * regret["uniform"]


def test_the_adapter_and_our_networks_take_late_outcomes():
    options = {"horizon": 8, "delay": 2}
    ours = rl.VecEnvAdapter(gym.make_vec("LinearExperts-v0", 2, **options))
    single = gym.make("LinearExperts-v0", **options)
    ours.seed(0)
    ours.reset()
    single.reset(seed=1)
    for t in range(7):
        info = ours.step(np.array([0, t]))[3][1]
        assert data_equivalence(info["feedback"], single.step(t)[4]["feedback"], exact=True)
    results = compare(single, ["ppo(protocol=online)", "a2c(steps=200)"], runs=2)
    assert np.isfinite(results.table()["regret"]).all()
