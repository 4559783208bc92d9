"""`can_stop` and `top-two-ts`, against plain NumPy."""

import copy
import runpy

import gymnasium as gym
import numpy as np
import pytest
from scipy import optimize, special

from ts_gym import Problem, make_agent
from ts_gym.engine import state_of
from ts_gym.extending import compiled
from ts_gym_agents import IndexPolicy

from helpers import ROOT, assert_frequencies

first_stops = runpy.run_path(str(ROOT / "benchmarks" / "stopping.py"))["first_stops"]
BOUNDED = Problem(3, "bandit", 400, (-1, 3))
NOISY = Problem(3, "bandit", 400, noise=2)


class Greedy(IndexPolicy):
    @compiled
    def index(self, t, mean, pulls):
        return mean


def ratios(pulls, means, leader, sigma=None):
    """Of the leader against each arm, as the likelihood that is lost by pooling the two."""
    pooled = (pulls[leader] * means[leader] + pulls * means) / (pulls[leader] + pulls)

    def divergence(p):
        if sigma:
            return (p - pooled) ** 2 / (2 * sigma**2)
        return special.rel_entr(p, pooled) + special.rel_entr(1 - p, 1 - pooled)

    lost = pulls[leader] * divergence(means[leader]) + pulls * divergence(means)
    return np.where(means < means[leader], lost, 0)


def least_delta(pulls, means, sigma=None):
    """The delta at which the papers' test just stops."""
    leader, rivals = means.argmax(), len(means) - 1
    z = ratios(pulls, means, leader, sigma)
    if not sigma:
        return 2 * pulls.sum() * rivals * np.exp(-np.delete(z, leader).min())
    allowances = 2 * np.log(4 + np.log(pulls))
    spare = np.delete(z - allowances - allowances[leader], leader).min()

    def g(x):
        return 2 * x - 2 * x * np.log(4 * x) + np.log(special.zeta(2 * x)) - np.log(1 - x) / 2

    best = optimize.minimize_scalar(lambda x: 2 * g(x) - x * spare, bounds=(0.5, 1))
    return rivals * np.exp(best.fun)


def taught(name, problem, pulls, wins):
    """A win pays 3, and a loss -1."""
    agent = make_agent(name, problem, seed=0)
    for arm, (n, won) in enumerate(zip(pulls, wins, strict=True)):
        for reward in [3.0] * won + [-1.0] * (n - won):
            agent.update(agent.arms[arm], reward)
    return agent


EITHER = ["ucb1", "kl-ucb", "moss", "epsilon-greedy", "bayes-ucb", "student-ts", "top-two-ts"]
EITHER += ["gaussian-ts", "gaussian-ts(prior_mean=5, prior_variance=0.7)", Greedy]
BETAS = ["beta-ts", "beta-ts(prior=(2.5, 7), reshape=0.5)", "gittins(prior=(3, 2))"]
BETAS += ["top-two-ts(prior=(4, 9))", "bayes-ucb(prior=(4, 9))"]


@pytest.mark.parametrize(
    ("name", "problem"), [(n, BOUNDED) for n in EITHER + BETAS] + [(n, NOISY) for n in EITHER]
)
def test_it_stops_at_the_papers_threshold_and_changes_nothing(name, problem):
    pulls, wins = np.array([70, 150, 90]), np.array([10, 135, 12])
    if problem is BOUNDED:
        wins += [10, -15, 20]
    agent = taught(name, problem, pulls, wins)
    means = wins / pulls if problem is BOUNDED else 4 * wins / pulls - 1
    delta = least_delta(pulls, means, problem.noise)
    before = copy.copy(agent)
    assert agent.can_stop(1.01 * delta) is True
    assert agent.can_stop(0.99 * delta) is False
    assert agent.recommend() == 1
    for key, array in state_of(agent).items():
        np.testing.assert_array_equal(array, state_of(before)[key], key)


def test_the_bernoulli_proof_holds_for_fractions():
    """It needs the Krichevsky-Trofimov mixture within 2 sqrt(n) of the best likelihood."""
    n, share = np.arange(1, 300)[:, None], np.linspace(0, 1, 201)
    mixture = special.betaln(n * share + 0.5, n * (1 - share) + 0.5) - np.log(np.pi)
    best = -n * (special.entr(share) + special.entr(1 - share))
    assert (best - mixture <= np.log(2 * np.sqrt(n)) + 1e-12).all()


def test_a_prior_that_favours_another_arm_delays_the_stop():
    data = BOUNDED, [50, 50, 50], [5, 48, 5]
    assert taught("beta-ts", *data).can_stop(0.05)
    stubborn = taught("beta-ts(prior=[(9000, 1), (1, 1), (1, 1)])", *data)
    assert stubborn.recommend() == 0
    assert not stubborn.can_stop(0.05)


@pytest.mark.parametrize("problem", [BOUNDED, NOISY])
def test_untried_arms_ties_and_changes_of_arms(problem):
    assert not make_agent("top-two-ts", problem).can_stop(0.99)
    assert not taught("top-two-ts", problem, [99, 99, 99], [99, 99, 0]).can_stop(0.99)
    agent = taught("top-two-ts", problem, [99, 99, 0], [99, 0, 0])
    assert not agent.can_stop(0.99)
    agent.remove_arm(2)
    assert agent.can_stop(0.01)
    agent.remove_arm(0)
    assert agent.can_stop(1e-9)
    assert {agent.act() for _ in range(20)} == {1}
    assert agent.probabilities() == pytest.approx([1])
    agent.add_arm("new")
    assert not agent.can_stop(0.99)


def test_a_range_comes_before_a_noise_level():
    agent = taught("gaussian-ts(noise=0.001)", BOUNDED, [3, 3, 3], [2, 1, 1])
    assert not agent.can_stop(0.5)


def test_each_copy_is_tested_alone():
    batched = make_agent("beta-ts", gym.make_vec("BernoulliBandit-v0", 3, n_arms=2))
    for _ in range(20):
        batched.update([0, 0, 1], [1, 1, 1])
        batched.update([1, 1, 0], [0, 1, 0])
    assert batched.can_stop(0.05).tolist() == [True, False, True]
    assert batched.recommend().tolist() == [0, 0, 1]


class Fickle(Greedy):
    @compiled
    def updated(self, arm, reward):
        return arm


@pytest.mark.parametrize(
    ("name", "problem", "message"),
    [
        ("sw-ucb", BOUNDED, "forgets.*top-two-ts"),
        ("discounted-ts", BOUNDED, "forgets.*top-two-ts"),
        ("student-ts", Problem(3, "bandit"), "no range.*reward_range="),
        ("gaussian-ts(prior_variance=1e-20)", NOISY, "prior is so strong"),
        ("lin-ts", BOUNDED, "keeps no count"),
        (Fickle, BOUNDED, "own updated.*counts_and_means"),
    ],
)
def test_refusals(name, problem, message):
    with pytest.raises(ValueError, match=message):
        make_agent(name, problem).can_stop(0.05)


def test_bad_input():
    agent = make_agent("epsilon-greedy", BOUNDED)
    for delta in (0, 1, -0.1, np.nan, "0.05", None):
        with pytest.raises((ValueError, TypeError), match="delta"):
            agent.can_stop(delta)
    agent.update(0, 7.0)
    with pytest.raises(ValueError, match="outside the range"):
        agent.can_stop(0.05)
    for beta in (0, 1.5):
        with pytest.raises(ValueError, match="beta"):
            make_agent("top-two-ts", BOUNDED, beta=beta)

    class Misshapen(Greedy):
        def counts_and_means(self):
            return np.ones((2, 1)), np.ones((2, 1))

    with pytest.raises(ValueError, match="shape"):
        Misshapen(BOUNDED).can_stop(0.05)


@pytest.mark.parametrize("available", [[0, 1, 2, 3], [0, 2, 3], [3]])
@pytest.mark.parametrize("noise", [None, 2])
def test_top_two_draws_as_the_paper_says(noise, available):
    pulls, wins = np.array([30, 12, 9, 3]), np.array([20, 7, 4, 0])
    problem = Problem(4, "bandit", None, None if noise else (-1, 3), noise=noise)
    agent = taught("top-two-ts(beta=0.3)", problem, pulls, wins)
    rng, mask = np.random.default_rng(0), np.isin(range(4), available)
    if noise:
        means = 4 * wins / pulls - 1
        draws = rng.normal(means, noise / np.sqrt(pulls), (10**5, 4))
    else:
        draws = rng.beta(1 + wins, 1 + pulls - wins, (10**5, 4))
        pulls, means = pulls + 2, (wins + 1) / (pulls + 2)
    leads = np.bincount(np.where(mask, draws, -np.inf).argmax(1), minlength=4) / len(draws)
    expected = 0.3 * leads
    for leader in available:
        rivals = [arm for arm in available if arm != leader] or [leader]
        costs = ratios(pulls, means, leader, noise)[rivals]
        challengers = np.array(rivals)[costs == costs.min()]
        expected[challengers] += 0.7 * leads[leader] / len(challengers)
    chances = agent.probabilities(available=available)
    assert chances == pytest.approx(expected, abs=0.005)
    offer = None if mask.all() else available
    assert_frequencies([agent.act(available=offer) for _ in range(6000)], chances.clip(0, 1))


def test_gaussian_top_two_tries_each_arm_first():
    agent = taught("top-two-ts", NOISY, [5, 0, 0], [5, 0, 0])
    assert agent.probabilities().tolist() == [0, 0.5, 0.5]
    assert {agent.act() for _ in range(50)} == {1, 2}


@pytest.mark.parametrize("env_id", ["BernoulliBandit-v0", "GaussianBandit-v0"])
def test_it_is_seldom_wrong_on_a_close_second_arm(env_id):
    _, wrong = first_stops(env_id, [0.5, 0.499], "top-two-ts", 200, 2000)
    assert wrong.mean() <= 0.05


def test_top_two_stops_in_under_half_the_rounds_of_even_play():
    case = "BernoulliBandit-v0", [0.8, 0.6] + [0.1] * 8
    top_two, wrong = first_stops(*case, "top-two-ts", 40, 20_000)
    even, _ = first_stops(*case, "epsilon-greedy(epsilon=1)", 40, 20_000)
    assert top_two.mean() < even.mean() / 2 < np.inf
    assert not wrong.any()


@pytest.mark.parametrize("name", ["exp3", "hedge", "tsg"])
def test_an_agent_with_no_counts_says_why_it_cannot_tell(name):
    agent = make_agent(name, Problem(2, "full", 10, (0, 1)))
    with pytest.raises(ValueError, match="keeps no count"):
        agent.can_stop(0.05)
