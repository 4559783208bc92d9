"""Cover's agent, against its definition and the minimax value."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import binom

from ts_gym import Problem, make_agent, testing, theory
from ts_gym.decisions import Cube, TopK
from ts_gym_agents import Minimax

from helpers import assert_frequencies, assert_mean, compare, exactly, sequence


def experts(horizon, ends=(0, 1)):
    return Problem(2, "full", horizon, ends)


def by_definition(lead, later):
    positive = np.arange(later + 1)
    clipped = np.clip(lead + 2 * positive - later, -1, 1)
    return 0.5 + binom.pmf(positive, later, 0.5) @ clipped / 2


@pytest.mark.parametrize("later", [0, 1, 2, 7, 255, 256, 257, 1000, 10**5])
def test_the_law_is_the_definition(later):
    spread = np.sqrt(later + 1) * np.array([-12, -8.9, -3, -1.3, 0.4, 0.8, 2, 5])
    leads = np.array([0, 0.25, -0.5, 1, -1, 2, later, later + 0.5, -later - 1, 1e30, *spread])
    chances = Minimax(experts(later + 4)).law(3, np.stack([leads, 0 * leads]))
    assert chances[0] == pytest.approx([by_definition(k, later) for k in leads], abs=1e-11)
    assert chances.min() >= 0


@pytest.mark.parametrize("steps", [1, 2, 10])
@pytest.mark.parametrize("horizon", [1, 2, 3, 10, 37, 100, 301])
def test_the_worst_case_is_the_minimax_regret(horizon, steps):
    worst = theory.worst_case("minimax", 2, horizon, steps=steps)
    assert worst.exact
    assert worst.regret == pytest.approx(theory.minimax_regret(horizon), abs=1e-9)


def test_a_million_rounds_in_which_one_expert_wins_each_cost_the_minimax_regret():
    first_wins = np.random.default_rng(0).random(10**6) < 0.5
    table = np.stack([first_wins, ~first_wins], 1).astype(float)
    regret = theory.expected_regret("minimax", table)
    assert regret == pytest.approx(theory.minimax_regret(10**6), abs=1e-7)


def test_play_has_the_exact_regret_and_the_bound_in_any_range():
    table = 5 * sequence("modular", 300, 2) - 40
    env = gym.make("LinearExperts-v0", rewards=table, reward_range=(-40, -35))
    results = compare(env, ["minimax"], runs=4000)
    exact = theory.expected_regret("minimax", table, reward_range=(-40, -35))
    assert exact == exactly(5 * theory.expected_regret("minimax", (table + 40) / 5))
    assert_mean(results.regret("minimax")[:, -1], exact)
    assert exact < results.table()["bound"].item() == exactly(5 * theory.minimax_regret(300))


def test_probabilities_are_the_frequencies_of_play_and_obey_masks():
    copies = 20_000
    env = gym.make_vec("LinearExperts-v0", copies, n_experts=2, horizon=6, reward_range=(2, 6))
    agent = Minimax(env, seed=0)
    agent.update(np.zeros(copies, int), np.full(copies, 2.5), np.tile([2.5, 5.5], (copies, 1)))
    chance = by_definition(-0.75, 4)
    assert agent.probabilities()[0] == exactly([chance, 1 - chance])
    assert_frequencies(agent.act(), [chance, 1 - chance])
    assert_frequencies(agent.act(available=[True, True]), [chance, 1 - chance])
    for arm in (0, 1):
        assert (agent.act(available=[arm]) == arm).all()
        assert (agent.probabilities(available=[arm]) == np.eye(2)[arm]).all()


def test_past_its_horizon_it_keeps_the_last_rounds_rule():
    agent = Minimax(experts(2))
    for _ in range(5):
        agent.update(0, 0.1, [0.1, 0.0])
    assert agent.probabilities() == exactly([0.75, 0.25])


def test_the_longest_horizon_needs_no_memory():
    agent = Minimax(experts(10**15), seed=0)
    agent.update(agent.act(), 1.0, [1.0, 0.0])
    edge = 1 / np.sqrt(2 * np.pi * 10**15)
    assert agent.probabilities()[0] - 0.5 == pytest.approx(edge, rel=1e-6)


@pytest.mark.parametrize("options", [{"delay": 3}, {"adversary": "adaptive", "horizon": 270}])
def test_it_plays_compiled_as_in_the_loop_and_after_saving(options):
    env = gym.make("LinearExperts-v0", **{"n_experts": 2, "horizon": 30, **options})
    testing.check_pair(env, "minimax")


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        (Problem(3, "full", 9, (0, 1)), "exactly two experts"),
        (Problem(1, "full", 9, (0, 1)), "exactly two experts"),
        (Problem(TopK(2, 1), "full", 9, (0, 1)), "finite list"),
        (Problem(Cube(2), "full", 9, (0, 1)), "finite list"),
        (experts(None), "needs a horizon"),
        (experts(9, None), "needs bounded rewards"),
    ],
)
def test_refusals_name_agents_that_fit(problem, cause):
    with pytest.raises(ValueError, match=f"{cause}.*Agents that fit.*ada-tsg"):
        make_agent("minimax", problem)
