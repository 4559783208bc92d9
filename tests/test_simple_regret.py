"""The gap of the arm that is recommended at the end, and the arms' names in results."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ts_gym
from ts_gym.experiments.players.batched import BatchedPlayer
from ts_gym.experiments.players.player import BringsPlayer
from ts_gym_agents import UCB1

from helpers import ROOT, Greedy, compare

MEANS = np.array([0.3, 0.5, 0.45, 0.1])


def bandit(**options):
    return gym.make("BernoulliBandit-v0", **{"means": MEANS, "horizon": 12} | options)


def recommended(env, name, seed):
    agent = ts_gym.make_agent(name, env, seed=seed)
    observation, done = env.reset(seed=seed)[0], False
    while not done:
        action = agent.act(observation)
        observation, reward, done, _, info = env.step(action)
        agent.update(action, reward, info.get("feedback"))
    return agent.recommend()


class Last(Greedy):
    def recommend(self):
        return 3


class Contrary(UCB1):
    def recommend(self):
        return 3


class BatchedLast(BringsPlayer):
    @classmethod
    def make_player(cls, env, *, seed):
        return BatchedPlayer(env.unwrapped, cls, "last", "")

    def __init__(self, env, seed=None):
        self.copies = env.num_envs

    def act(self, observation):
        return np.zeros(self.copies, int)

    def update(self, action, reward, feedback=None):
        pass

    def recommend(self):
        return np.full(self.copies, 3)


class ForUsers(Greedy):
    def recommend(self, user):
        raise AssertionError


class Lost(Greedy):
    def recommend(self):
        return 4


@pytest.mark.parametrize(
    ("name", "options"),
    [("top-two-ts", {}), ("ucb1", {"delay": 3}), ("exp3", {}), ("lin-ts", {}), ("uniform", {})],
)
def test_it_is_the_gap_of_what_the_plain_loop_recommends(name, options):
    env = bandit(**options)
    results = compare(env, [name], runs=16)
    expected = [0.5 - MEANS[recommended(env, name, seed)] for seed in results.seeds.tolist()]
    assert results.simple_regret(name).tolist() == expected
    wrapped = compare(gym.Wrapper(env), [name], runs=16)
    assert wrapped.simple_regret(name).tolist() == expected


def test_each_run_has_its_own_means_under_a_prior():
    env = bandit(means=stats.uniform(), n_arms=4)
    results = compare(env, ["top-two-ts"], runs=16)
    for seed, gap in zip(results.seeds.tolist(), results.simple_regret("top-two-ts"), strict=True):
        arm = recommended(env, "top-two-ts", seed)
        means = env.unwrapped.game.source.values[:, 0]
        assert gap == means.max() - means[arm]


def test_experts_with_laws_and_fast_forward():
    env = gym.make("LinearExperts-v0", laws=[stats.bernoulli(p) for p in MEANS], horizon=5)
    results = compare(env, ["ftl"], runs=16)
    expected = [0.5 - MEANS[recommended(env, "ftl", seed)] for seed in results.seeds.tolist()]
    assert results.simple_regret("ftl") == pytest.approx(expected)
    skipped = compare(bandit(horizon=10**6), ["gaussian-ts"], runs=2, fast_forward=True)
    assert skipped.simple_regret("gaussian-ts").tolist() == [0, 0]


def test_users_own_recommendations_count_and_those_without_one_still_play():
    agents = [Last, Contrary, BatchedLast, Greedy, ForUsers, Lost]
    results = compare(bandit(), agents, runs=3, workers=1)
    results.save("results")
    for each in (results, ts_gym.load_results("results")):
        for label in each.labels[:3]:
            assert each.simple_regret(label).tolist() == [0.4] * 3
        for label in each.labels[3:]:
            with pytest.raises(ValueError, match="recommended none"):
                each.simple_regret(label)


def test_it_says_why_there_is_none():
    env = bandit()
    mirrored = gym.wrappers.TransformAction(env, lambda arm: 3 - arm, env.action_space)
    with pytest.raises(ValueError, match="changes actions"):
        compare(mirrored, ["ucb1"], runs=2).simple_regret("ucb1")
    with pytest.raises(ValueError, match="fixed means"):
        compare(gym.make("LinearExperts-v0", horizon=5), [Last], runs=2).simple_regret("Last")
    old = ts_gym.load_results(ROOT / "tests" / "stored" / "0.2.0" / "comparison")
    with pytest.raises(ValueError, match="kept no simple regret"):
        old.simple_regret(old.labels[0])


def test_a_study_keeps_it():
    problem = {"env": "BernoulliBandit-v0", "options": {"means": MEANS.tolist(), "horizon": 12}}
    study = {"problems": [problem], "agents": [{"agent": "top-two-ts"}], "runs": 16}
    ts_gym.run_study(study, "study", workers=1, report=False, progress=False)
    (results,) = ts_gym.load_results("study").problems.values()
    arms = [recommended(bandit(), "top-two-ts", seed) for seed in results.seeds.tolist()]
    assert results.simple_regret("top-two-ts").tolist() == (0.5 - MEANS[arms]).tolist()


def test_shares_are_plotted_by_name_also_from_a_file():
    env = bandit(means=pd.Series({"red": 0.2, "green": 0.8}))
    compare(env, ["top-two-ts"], runs=16).save("results")
    legend = ts_gym.load_results("results").plot_shares("top-two-ts").get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["green", "red"]


def test_a_wrapper_may_offer_more_actions_than_there_are_arms():
    class Doubled(gym.ActionWrapper):
        def __init__(self, env):
            super().__init__(env)
            self.action_space = gym.spaces.Discrete(6)

        def action(self, action):
            return action % 3

    env = Doubled(gym.make("BernoulliBandit-v0", n_arms=3, horizon=12))
    results = compare(env, ["epsilon-greedy"], runs=20)
    assert (results.pulls("epsilon-greedy").sum(1) == 12).all()
