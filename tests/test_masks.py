"""Every agent on a finite set plays only the arms that are available."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import softmax

import ts_gym
from ts_gym import Problem, make_agent, registry
from ts_gym.extending import compiled
from ts_gym_agents import UCB1

from helpers import SETS, assert_frequencies, exactly

FEATURES = [[1, 0], [0, 1], [0.6, 0.6], [-0.5, 0.2]]
PROBLEM = Problem(4, "full", 200, (0, 1), features=FEATURES)
ROW = np.array([0.3, 1.0, 0.5, 0.1])
MASK = np.array([True, False, True, True])
AGENTS = [*registry.BUILT_IN, "tsg(epsilon=adaptive)"]
AGENTS.remove("minimax")  # it takes two experts, and test_minimax.py masks those


@pytest.mark.parametrize("name", AGENTS)
def test_only_available_arms_are_played_and_a_mask_lasts_one_round(name):
    agent, rng = make_agent(name, PROBLEM, seed=0), np.random.default_rng(0)
    for _ in range(100):
        arms = rng.permutation(4)[: rng.integers(1, 4)].tolist()
        arm = agent.act(available=arms)
        assert arm in arms
        agent.update(arm, ROW[arm], ROW)
    agent.update(agent.act(available=[3]), ROW[3], ROW)
    played = []
    for _ in range(60):
        played.append(arm := agent.act())
        agent.update(arm, ROW[arm], ROW)
    assert np.bincount(played).argmax() == 1 or name == "uniform"


@pytest.mark.parametrize("decisions", ["experts", "finite"])
@pytest.mark.parametrize("name", [a for a in AGENTS if not a.startswith(("lin-", "logistic-"))])
def test_masked_probabilities_are_the_frequencies_of_play(name, decisions):
    if name == "ada-tsg":  # each copy has chances of its own: see test_ada_tsg.py
        return
    if name in ("comb-ts", "comb-gaussian-ts", "fpl-gr"):
        assert not isinstance(make_agent(name, PROBLEM), ts_gym.common.learners.GivesChances)
        return
    copies = 20_000
    env = gym.make_vec("LinearExperts-v0", copies, decisions=SETS[decisions], reward_range=(0, 1))
    batch, alone = make_agent(name, env, seed=0), make_agent(name, env.problem)
    low, high = env.problem.payoff_range
    for arm, reward in [(0, high), (1, high), (2, low), (3, high), (0, high), (2, high)]:
        alone.update(arm, reward, ROW, propensity=0.1)
        rows = np.full(copies, arm), np.full(copies, reward), np.tile(ROW, (copies, 1))
        batch.update(*rows, propensity=np.full(copies, 0.1))
    chances = alone.probabilities(available=MASK)
    assert chances[1] == 0
    assert_frequencies(batch.act(available=MASK), chances)


def test_weights_that_underflow_beside_an_absent_leader_still_count():
    agent = make_agent("hedge(eta=1)", Problem(3))
    agent.update(0, 0, [1e6, 2, 0])
    assert agent.probabilities(available=[1, 2]) == exactly([0, *softmax([2, 0])])


def test_exp3_weighs_a_reward_by_the_chance_under_the_mask():
    agent = make_agent("exp3(gamma=0.4)", Problem(4, "bandit", reward_range=(0, 1)), seed=0)
    arm = agent.act(available=[0, 3])
    agent.update(arm, 1.0)
    weight = np.exp(0.1 / 0.5)
    assert agent.probabilities()[arm] == exactly(0.6 * weight / (weight + 3) + 0.1)


def test_each_copy_may_have_its_own_mask():
    agent = make_agent("gaussian-ts", gym.make_vec("BernoulliBandit-v0", 3, n_arms=3))
    assert agent.act(available=np.eye(3, dtype=bool)[::-1]).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("available", "cause"),
    [
        ([], "at least one"),
        ([False] * 4, "at least one"),
        ([True] * 3, "shape"),
        ([4], "outside"),
        ([1, 0, 1, 1], "as booleans"),
        ([0.5], "booleans or a list of arms"),
    ],
)
def test_a_bad_mask_is_refused_and_changes_nothing(available, cause):
    agent, twin = (make_agent("beta-ts", PROBLEM, seed=0) for _ in range(2))
    with pytest.raises((ValueError, TypeError), match=cause):
        agent.act(available=available)
    assert [agent.act() for _ in range(9)] == [twin.act() for _ in range(9)]


def test_an_agent_that_cannot_mask_says_so():
    class Stubborn(UCB1):
        @compiled
        def choose(self, t):
            self.turn.arms[0] = 0

    with pytest.raises(ValueError, match="takes no mask"):
        Stubborn(PROBLEM).act(available=[1])
    with pytest.raises(ValueError, match="finite list"):
        make_agent("ftl", Problem(SETS["cube"])).act(available=[1])
