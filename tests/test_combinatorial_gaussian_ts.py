"""The semi-bandit sampler for rewards of unknown size."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from ts_gym import Problem, make_agent, testing
from ts_gym.decisions import Cube, TopK

from helpers import STREETS, assert_mean, compare, final_regret

NAME = "comb-gaussian-ts"


def taught(histories, agent=NAME, copies=None):
    """An agent on the cube, told each coordinate's rewards."""
    options = {"decisions": Cube(len(histories)), "feedback": "semi-bandit"}
    env = gym.make_vec("LinearExperts-v0", copies, **options) if copies else Problem(**options)
    learner, shape = make_agent(agent, env, seed=0), (copies,) if copies else ()
    for unit, history in zip(np.eye(len(histories)), histories, strict=True):
        for reward in history:
            action, seen = (np.tile(row, (*shape, 1)) for row in (2 * unit - 1, reward * unit))
            learner.update(action, np.full(shape, reward), seen)
    return learner


def regrets(decisions, laws, runs=64, horizon=1000):
    options = {"decisions": decisions, "laws": laws, "horizon": horizon}
    return final_regret(NAME, runs, feedback="semi-bandit", **options)


HISTORIES = [[9, 11, 3], [-20], [0, 0, 0, 0], [6.5, 6.5], []]


@pytest.mark.parametrize("reshape", [1, 0.25])
def test_the_posterior_is_as_worked_out_by_hand(reshape):
    best = 23 / 3  # and the step is sqrt(2 x 8) = 4
    S = [
        104 / 3 + 16,
        16 + ((best + 20) / 4) ** 2,
        3 * 4 * 4 / 2 + 16 + (4 / 16) ** 2,  # its reach stops at the step
        (best - 6.5) * 4 / 2 + 16 + ((best - 6.5) / 8) ** 2,
    ]
    freedom, centre, scale = taught(HISTORIES, f"{NAME}(reshape={reshape})").posterior().args
    assert freedom[:4].tolist() == [3, 1, 4, 2]
    assert centre[:4] == pytest.approx([best, -20, 0, 6.5])
    assert scale == pytest.approx([*np.sqrt(reshape * np.array(S)) / freedom[:4], np.inf])


def test_it_plays_by_its_posterior_and_takes_what_is_untried():
    played = taught(HISTORIES, copies=40_000).act() > 0
    for column, chance in zip(played.T, taught(HISTORIES).posterior().sf(0)[:4], strict=False):
        assert_mean(column, chance)
    assert played[:, 4].all()


@pytest.mark.parametrize("level", [-1e6, 0, 1e6])
def test_every_coordinate_is_tried_first(level):
    laws = stats.norm(level + np.arange(12))
    env = gym.make("TopK-v0", k=3, laws=laws, feedback="semi-bandit", horizon=4)
    played = np.array([round_[0] for round_ in testing.play(env, NAME, 0)]) > 0
    assert played.sum(0).tolist() == [1] * 12


@pytest.mark.parametrize("unlucky", [-1e6, 0, 4.9])
def test_a_coordinate_with_one_unlucky_reward_is_soon_tried_again(unlucky):
    law = taught([[unlucky], [5 - 1e-6, 5 + 1e-6]]).posterior()
    assert law.sf(5)[0] == pytest.approx(stats.cauchy.sf(4), rel=1e-3)


def test_a_noisy_coordinate_is_found_among_quiet_ones():
    laws = stats.norm([3, 1, 1, 0, 0, 0], [4, *[0.01] * 5])
    never_found = (3 - 1) * 1000
    assert np.mean(regrets(TopK(6, 2), laws, 1000) > never_found / 2) < 0.02


def test_rare_rewards_are_found_among_constant_ones():
    assert regrets(TopK(6, 2), [*[[0.3]] * 5, [0, 1.2]], 256).mean() < 0.1 * 0.3 * 1000


def test_constant_rewards_are_learned_also_beside_a_huge_one():
    laws = [[value] for value in (1e9, 3, 2, 1, 0.5, 0)]
    env = gym.make("TopK-v0", k=2, laws=laws, feedback="semi-bandit", horizon=4000)
    regret = compare(env, [NAME], runs=16, checkpoints=[2000, 4000]).regret(NAME)
    assert np.median(regret[:, 1] - regret[:, 0]) < 0.05 * 2000


@pytest.mark.parametrize("unit", [1e-200, 1e90])
def test_no_unit_changes_a_decision(unit):
    table = -np.random.default_rng(0).lognormal(0, 2, (80, STREETS.n))

    def actions(rewards):
        env = gym.make(
            "ShortestPath-v0", decisions=STREETS, rewards=rewards, feedback="semi-bandit"
        )
        return [round_[0] for round_ in testing.play(env, NAME, 0)]

    assert actions(table * unit) == actions(table)


def test_on_two_way_streets_of_different_sizes_it_beats_the_beta_sampler():
    means = np.random.default_rng(0).lognormal(0, 1.5, STREETS.n)
    laws = stats.uniform(means / 2, means)
    env = gym.make("ShortestPath-v0", decisions=STREETS, laws=laws, feedback="semi-bandit")
    regret = compare(env, [NAME, "comb-ts"], runs=64).table()["regret"]
    assert regret[NAME] < regret["comb-ts"] / 3
    testing.check_pair(
        gym.make("ShortestPath-v0", decisions=STREETS, feedback="semi-bandit", horizon=30, delay=2),
        NAME,
    )
