"""LinTS where a decision's own vector is its features."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from ts_gym import Problem, make_agent, testing
from ts_gym.decisions import Cube, Experts, Finite, Oracle, Paths, TopK

from helpers import SETS, STREETS, assert_frequencies, compare

ROWS = np.array([[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1.0]])  # of rank 3
HISTORY = [(0, 1.4), (1, 0.3), (2, 1.1), (0, 0.2), (3, 0.9), (1, 1.6), (2, 0.5)]


def taught(agent, decisions, copies=None):
    options = {"decisions": decisions, "feedback": "bandit", "reward_range": (0, 2)}
    env = gym.make_vec("LinearExperts-v0", copies, **options) if copies else Problem(**options)
    learner, shape = make_agent(agent, env, seed=0), (copies,) if copies else ()
    for arm, reward in HISTORY:
        learner.update(np.full(shape, arm), np.full(shape, reward))
    return learner


def ridge(rows, regularization, level=0.0, rounds=None):
    """The estimate and V^-1 by the normal equations."""
    history = HISTORY[:rounds]
    x, y = rows[[arm for arm, _ in history]], np.array([reward for _, reward in history])
    inverse = np.linalg.inv(regularization * np.eye(4) + x.T @ x)
    return level + inverse @ x.T @ (y - level * x.sum(1)), inverse


each_list = pytest.mark.parametrize(
    ("decisions", "rows"), [(Finite(ROWS), ROWS), (Experts(4), np.eye(4))], ids=["list", "experts"]
)


@each_list
def test_given_parameters_mean_what_they_mean_in_the_paper(decisions, rows):
    agent = taught("lin-ts(v=3, regularization=2)", decisions)
    estimate, inverse = ridge(rows, 2)
    assert agent.posterior().mean() == pytest.approx(estimate)
    assert agent.covariance() == pytest.approx(9 * inverse)


@each_list
def test_by_default_the_noise_is_measured_about_the_first_level(decisions, rows):
    size = rows[0].sum()
    regularization, level = 1e-4 * size, 1.4 / size
    squares = [size]  # the guess: half the range, times a decision's length
    for t, (arm, reward) in enumerate(HISTORY):
        estimate, inverse = ridge(rows, regularization, level, t)
        squares.append((reward - rows[arm] @ estimate) ** 2 / (1 + rows[arm] @ inverse @ rows[arm]))
    estimate, inverse = ridge(rows, regularization, level)
    agent = taught("lin-ts", decisions)
    assert agent.parameters == {
        "v": "adaptive",
        "regularization": pytest.approx(regularization),
        "intercept": True,
    }
    assert agent.posterior().mean() == pytest.approx(estimate)
    assert agent.posterior().var() == pytest.approx(np.mean(squares) * np.diag(inverse))

    mask, copies = np.array([True, False, True, True]), 20_000
    draws = np.random.default_rng(0).multivariate_normal(estimate, agent.covariance(), 400_000)
    chances = np.bincount(np.where(mask, draws @ rows.T, -np.inf).argmax(1)) / len(draws)
    assert agent.probabilities(available=mask) == pytest.approx(chances, abs=0.005)
    assert_frequencies(taught("lin-ts", decisions, copies).act(available=mask), chances)


@each_list
def test_where_the_noise_is_small_the_prior_follows_the_rewards(decisions, rows):
    options = {"decisions": decisions, "laws": stats.norm(np.zeros(4), 1e-3), "feedback": "bandit"}
    agent = make_agent("lin-ts", gym.make("LinearExperts-v0", **options))
    many = make_agent("lin-ts", gym.make_vec("LinearExperts-v0", 20_000, **options), seed=0)
    for arm, reward in [(0, 1.0), (1, 2.0)] * 100:
        agent.update(arm, reward)
        many.update(np.full(20_000, arm), np.full(20_000, reward))
    unseen = rows[2] - rows[3]
    prior_variance = 0.3**2 / agent.parameters["regularization"]
    covariance = agent.covariance()
    assert unseen @ covariance @ unseen == pytest.approx(unseen @ unseen * prior_variance)
    assert agent.posterior().var() == pytest.approx(np.diag(covariance))
    draws = np.random.default_rng(0).multivariate_normal(
        agent.posterior().mean(), covariance, 400_000
    )
    chances = np.bincount((draws @ rows.T).argmax(1), minlength=4) / len(draws)
    assert agent.probabilities() == pytest.approx(chances, abs=0.005)
    assert_frequencies(many.act(), chances)


TOWN = Paths([(0, 1), (0, 2), (1, 2), (1, 3), (2, 3)], 0, 3, directed=False)


@pytest.mark.parametrize(
    ("roads", "minutes", "shape"),
    [
        (TOWN, [4, 9, 2, 9, 3], 0.3),
        (TOWN, [4e-6, 9e-6, 2e-6, 9e-6, 3e-6], 1e-3),
        (Paths.grid(5), np.exp(np.random.default_rng(0).normal(size=40)), 1e-3),
    ],
)
def test_no_run_stays_on_a_wrong_route(roads, minutes, shape):
    laws = stats.lognorm(shape, scale=minutes)
    env = gym.make("ShortestPath-v0", decisions=roads, laws=laws, feedback="bandit", horizon=4000)
    regret = compare(env, ["lin-ts"], runs=32, checkpoints=[3000, 4000]).regret("lin-ts")
    assert np.diff(regret).max() < 20 * np.mean(minutes)


def test_on_a_cycle_a_run_is_the_same_in_any_batch():
    env = gym.make("ShortestPath-v0", directed=False, feedback="bandit", horizon=60)
    testing.check_pair(env, "lin-ts")


@pytest.mark.parametrize("name", ["grid", "top-k", "ball", "streets"])
def test_it_learns_and_plays_compiled_as_in_the_loop(name):
    options = {"decisions": SETS.get(name, STREETS), "feedback": "bandit", "reward_range": (-1, 0)}
    env = gym.make("LinearExperts-v0", horizon=3000, **options)
    regret = compare(env, ["lin-ts", "uniform"], runs=16).table()["regret"]
    assert regret["lin-ts"] < 0.15 * regret["uniform"]
    if name in ("grid", "ball"):
        testing.check_pair(gym.make("LinearExperts-v0", horizon=30, batch=4, **options), "lin-ts")


def test_an_oracle_plays_as_the_set_that_it_solves():
    python, built_in = (
        gym.make("LinearExperts-v0", decisions=decisions, feedback="bandit", horizon=30)
        for decisions in (Oracle(lambda scores: scores > 0, 4, binary=True), Cube(4))
    )
    assert testing.play(python, "lin-ts", 1) == testing.play(built_in, "lin-ts", 1)


def test_a_coordinate_far_above_the_rest_and_the_noise_is_found():
    laws = stats.norm(1000 + np.r_[np.zeros(19), 30], 0.1)
    env = gym.make("TopK-v0", k=2, laws=laws, feedback="bandit")
    assert compare(env, ["lin-ts"], runs=64).regret("lin-ts")[:, -1].max() < 30 * 100


@pytest.mark.parametrize(
    ("agent", "problem", "cause"),
    [
        ("lin-ts", Problem(TopK(2001, 2), "bandit", noise=1), "at most 2,000"),
        ("lin-ts", Problem(TopK(4, 2), "bandit"), "reward_range=.* or noise="),
        ("lin-ts", Problem(TopK(4, 2), "bandit", noise=1, n_context=2), "finite list"),
        ("lin-ts(regularization=0)", Problem(TopK(4, 2), "bandit", noise=1), "subspace"),
        ("lin-ts(standardise=True)", Problem(TopK(4, 2), "bandit", noise=1), "for a context"),
    ],
)
def test_refusals_name_their_cause(agent, problem, cause):
    with pytest.raises(ValueError, match=cause):
        make_agent(agent, problem)


def test_probabilities_need_a_list_and_experts_have_no_limit():
    with pytest.raises(ValueError, match="finite list"):
        make_agent("lin-ts", Problem(TopK(4, 2), "bandit", noise=1)).probabilities()
    assert 0 <= make_agent("lin-ts", Problem(10**5, "bandit", noise=1)).act() < 10**5
