"""Shared and recurrent networks, and a network's exact regret."""

from functools import cache, partial
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import A2C, PPO

import ts_gym
from ts_gym import rl, testing, theory
from ts_gym.rl.shared import SharedPolicy

from helpers import assert_frequencies, assert_mean, compare

bandit = partial(gym.make, "BernoulliBandit-v0", horizon=30)
experts = partial(gym.make, "LinearExperts-v0", n_experts=2, horizon=6)


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    torch.set_num_threads(1)


@cache
def trained(algorithm="ppo"):
    return rl.train(algorithm, bandit(n_arms=4), steps=150_000, progress=False)


def regrets(env, agents, runs=2000):
    return compare(env, agents, runs=runs).table()["regret"]


@pytest.mark.parametrize("algorithm", ["ppo", "a2c"])
@pytest.mark.parametrize("options", [{"n_arms": 4}, {"n_arms": 15}, {"availability": 0.5}])
def test_one_network_beats_thompson_sampling_on_other_arms_and_under_masks(algorithm, options):
    policy = partial(rl.PolicyAgent, model=trained(algorithm))
    regret = regrets(bandit(**options), {"network": policy, "beta-ts": "beta-ts"})
    assert regret["network"] < 0.85 * regret["beta-ts"]


def test_the_arms_are_treated_alike():
    env = bandit(n_arms=4).unwrapped
    order, chances = np.array([2, 0, 3, 1]), []
    for names in (np.arange(4), order):
        agent = rl.PolicyAgent(env, trained())
        for arm, reward in [(0, 1.0), (1, 0.0), (0, 0.0), (2, 1.0), (2, 0.0), (2, 1.0)]:
            agent.update(int(names[arm]), reward)
        chances.append(agent.probabilities())
    np.testing.assert_allclose(chances[1][order], chances[0], 1e-4)
    assert np.ptp(chances[0]) > 0.1


def test_train_env_may_have_other_arms_unless_the_network_is_plain():
    elsewhere = partial(rl.PPOAgent, steps=500, train_env=bandit(n_arms=3))
    assert "elsewhere" in ts_gym.make_agent(elsewhere, bandit(n_arms=7)).protocol
    for agent in (partial(elsewhere, policy="MlpPolicy"), partial(elsewhere, train_env=experts())):
        with pytest.raises(ValueError, match="train_env has"):
            ts_gym.make_agent(agent, bandit(n_arms=7))


@pytest.mark.parametrize(
    ("env", "given", "is_shared"),
    [
        (bandit(), {}, True),
        (gym.wrappers.RecordEpisodeStatistics(experts()), {}, True),
        (bandit(), {"policy": "MlpPolicy"}, False),
        (bandit(), {"policy_kwargs": {"net_arch": [8]}}, False),
        (gym.wrappers.TransformObservation(bandit(), np.flip, None), {}, False),
        (gym.wrappers.TransformAction(bandit(), lambda arm: 9 - arm, None), {}, False),
        (gym.make("TopK-v0"), {}, False),
    ],
)
def test_when_the_network_is_shared(env, given, is_shared):
    assert isinstance(rl.train("a2c", env, steps=8, **given).policy, SharedPolicy) == is_shared


@pytest.mark.parametrize("agent", ["ppo", "a2c"])
@pytest.mark.parametrize("how", ["steps=3000", "protocol=online"])
def test_training_keeps_to_the_available_arms(agent, how):
    env = bandit(n_arms=5, availability=0.3, horizon=60)
    assert np.isfinite(regrets(env, [f"{agent}({how})"], 2)).all()  # a wrong arm would raise


@pytest.mark.parametrize("agent", ["dqn", "recurrent-ppo", "ppo(policy=MlpPolicy)"])
def test_other_networks_refuse_masks(agent):
    with pytest.raises(ValueError, match="cannot keep to the available arms"):
        ts_gym.make_agent(agent, bandit(availability=0.5))


@pytest.mark.parametrize("agent", ["ppo", "ppo(protocol=pretrained, steps=30000)", "dqn"])
def test_a_network_learns_from_raw_contexts(agent):
    contexts = np.random.default_rng(0).normal(size=(600, 3))
    env = gym.make("ContextualBandit-v0", contexts=1e6 + contexts * 1e3, labels=contexts.argmax(1))
    assert regrets(env, [agent], 2).item() < 220  # to ignore them costs about 400


def test_a_shared_network_survives_saving():
    env, model = bandit(n_arms=6), trained("a2c")
    model.save("model.zip")
    model.policy.save("policy.pt")
    plays = [
        testing.play(env, partial(rl.PolicyAgent, model=m), 0) for m in (model, A2C.load("model"))
    ]
    assert plays[0][-1][2] == plays[1][-1][2]
    loaded = SharedPolicy.load("policy.pt")
    assert (loaded.parameters_to_vector() == model.policy.parameters_to_vector()).all()


def test_training_reads_nothing_but_observations_and_rewards():
    class Silent(gym.Wrapper):
        def step(self, action):
            return *super().step(action)[:4], {}

    first, second = (
        rl.train("ppo", wrap(bandit()), steps=300).policy.parameters_to_vector()
        for wrap in (Silent, gym.Wrapper)
    )
    assert (first == second).all()


def test_the_recurrent_baseline_learns_to_explore_from_the_last_round_alone():
    env = bandit(n_arms=3, horizon=10, observation="feedback")
    regret = regrets(env, {"rl2": "recurrent-ppo(steps=150000)", "beta-ts": "beta-ts"})
    assert regret["rl2"] < 0.9 * regret["beta-ts"]
    with pytest.raises(ValueError, match="cannot play online"):
        ts_gym.make_agent("recurrent-ppo", bandit(means=[0.1, 0.9]))


@pytest.mark.parametrize("name", ["ppo", "dqn", "recurrent-ppo"])
@pytest.mark.parametrize(
    "make",
    [
        partial(bandit, n_arms=3),
        partial(experts, reward_range=(-2, 5)),
        partial(gym.make, "NonstationaryBandit-v0", n_arms=3, horizon=10),
    ],
)
def test_probabilities_need_no_observation_and_disturb_nothing(name, make):
    env = make()
    model = rl.train(name, env, steps=60)
    agent, twin = (rl.PolicyAgent(env, model, seed=0) for _ in range(2))
    observation, _ = env.reset(seed=0)
    for _ in range(6):
        assert list(agent.probabilities()) == list(agent.probabilities(observation))
        action = agent.act(observation)
        assert action == twin.act(observation)
        observation, reward, *_, info = env.step(action)
        agent.update(action, reward, info.get("feedback"))
    agent.update("no arm", 0.0)
    with pytest.raises(ValueError, match="needs the observation"):
        agent.probabilities()


def test_probabilities_are_those_of_the_actions_under_a_mask():
    env = gym.make_vec("BernoulliBandit-v0", 20_000, n_arms=4, availability=[[1, 0, 1, 1]])
    observations, _ = env.reset(seed=0)
    agent = rl.PolicyAgent(env, trained(), seed=0)
    np.testing.assert_allclose(agent.probabilities(observations)[0], [1 / 3, 0, 1 / 3, 1 / 3], 1e-5)
    assert_frequencies(agent.act(observations), [1 / 3, 0, 1 / 3, 1 / 3])


def wild_policy(deterministic=False):
    """Its chances change sharply with both totals and the time."""
    model = PPO("MlpPolicy", experts(), seed=3)
    for parameter in model.policy.action_net.parameters():
        parameter.data *= 300
    return partial(rl.PolicyAgent, model=model, deterministic=deterministic)


def test_a_networks_exact_regret_is_the_mean_of_its_runs():
    table = np.random.default_rng(0).uniform(-3, 7, (20, 2))
    runs = compare(gym.make("LinearExperts-v0", rewards=table), {"it": wild_policy()}, runs=20_000)
    assert_mean(runs.regret("it")[:, -1], theory.expected_regret(wild_policy(), table))


@pytest.mark.parametrize(("horizon", "steps"), [(4, 1), (2, 2)])
@pytest.mark.parametrize("deterministic", [False, True])
def test_a_networks_worst_case_is_the_worst_of_all_sequences(horizon, steps, deterministic):
    policy = wild_policy(deterministic)

    def regret(table):
        env = gym.make("LinearExperts-v0", rewards=table, reward_range=(0, 1))
        agent, (observation, _) = policy(env), env.reset()
        earned = 0
        for row in table:
            earned += agent.probabilities(observation) @ row
            observation = env.step(0)[0]
        return table.sum(0).max() - earned

    cells = product(np.arange(steps + 1) / steps, repeat=2 * horizon)
    worst = theory.worst_case(policy, 2, horizon, steps=steps)
    assert worst.exact
    assert worst.regret == pytest.approx(max(regret(np.reshape(c, (-1, 2))) for c in cells), 1e-5)
    assert worst.regret == pytest.approx(regret(worst.rewards), 1e-5)


def test_a_search_trains_once_and_a_network_with_no_law_is_refused(monkeypatch):
    trainings, train = [], rl.agents.train
    monkeypatch.setattr(rl.agents, "train", lambda *a, **k: trainings.append(0) or train(*a, **k))
    worst = theory.worst_case("ppo(steps=200)", 3, 10, tries=20)
    assert (len(trainings), worst.exact) == (1, False)
    with pytest.raises(ValueError, match="train_env="):
        theory.expected_regret("ppo", worst.rewards)
    with pytest.raises(ValueError, match="memory"):
        theory.worst_case("recurrent-ppo(steps=20)", 2, 10)


def test_a_subclass_is_judged_by_what_it_does_and_a_users_predict_is_obeyed():
    class First(rl.PolicyAgent):
        def probabilities(self, observation=None):
            return np.array([1.0, 0.0])

    class Second(PPO):
        def predict(self, observation, state=None, deterministic=False):
            return np.ones(len(observation), int), None

    table = np.tile([0.0, 1.0], (6, 1))
    assert theory.expected_regret(partial(First, **wild_policy().keywords), table) == 6
    second = partial(rl.PolicyAgent, model=Second("MlpPolicy", experts()), deterministic=True)
    assert regrets(gym.make("LinearExperts-v0", rewards=table), {"it": second}, 2).item() == 0


def test_a_network_is_not_shown_numbers_that_mean_something_else():
    shifted = gym.wrappers.TransformReward(bandit(), lambda reward: reward - 1)
    with pytest.raises(ValueError, match="needs the observation"):
        rl.PolicyAgent(shifted, trained()).probabilities()
    with pytest.raises(ValueError, match="of another kind"):
        rl.PolicyAgent(experts(observation="feedback"), rl.train("a2c", experts(), steps=8))


@pytest.mark.parametrize(
    ("agent", "env"),
    [
        ("recurrent-ppo(steps=20)", bandit(horizon=1)),
        ("a2c(steps=20, n_steps=1)", bandit()),
        (partial(rl.DQNAgent, steps=20, train_env=bandit()), bandit(availability=0.3)),
    ],
)
def test_the_least_budgets_and_masks_that_training_never_met(agent, env):
    assert np.isfinite(regrets(env, {"it": agent}, 20).item())
