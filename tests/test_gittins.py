"""The Gittins index and the Bayesian optimum, against brute force and known values."""

import copy
import io
import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from ts_gym import Problem, load_agent, theory
from ts_gym.rules.agent import suitable_agents
from ts_gym_agents import Gittins

from helpers import assert_frequencies, assert_mean, exactly, final_regret, reference


def bandit(arms, horizon, ends=(0, 1)):
    return Problem(arms, "bandit", horizon, ends)


def every_rule(a, b, left):
    """The (expected reward, expected pulls) of each rule that pulls from 1 to `left` times."""
    mean = a / (a + b)
    if left == 1:
        return [(mean, 1)]
    return [
        (mean + mean * won[0] + (1 - mean) * lost[0], 1 + mean * won[1] + (1 - mean) * lost[1])
        for won in [(0, 0), *every_rule(a + 1, b, left - 1)]
        for lost in [(0, 0), *every_rule(a, b + 1, left - 1)]
    ]


def by_bisection(a, b, left):
    """The price at which a first pull breaks even."""
    low, high = 0.0, 1.0
    for _ in range(26):
        price, value = (low + high) / 2, np.zeros(left + 1)
        for pulls in reversed(range(left)):
            mean = (a + np.arange(pulls + 1)) / (a + b + pulls)
            value = np.maximum(mean - price + mean * value[1:] + (1 - mean) * value[:-1], 0)
        low, high = (price, high) if value[0] > 0 else (low, price)
    return low


def index_after(wins, losses, left, horizon, prior=(1, 1)):
    agent = Gittins(bandit(2, horizon), prior=prior)
    for reward in [1.0] * wins + [0.0] * losses:
        agent.update(0, reward)
    for _ in range(horizon - left - wins - losses):
        agent.update(1, 0.0)
    return agent.indices()[0]


@pytest.mark.parametrize("prior", [(1, 1), (0.1, 0.1), (0.5, 7), (300, 20), (1e12, 1e12)])
def test_the_index_is_the_best_ratio_of_all_rules(prior):
    for wins, losses, left in np.ndindex(3, 3, 4):
        rules = every_rule(prior[0] + wins, prior[1] + losses, left + 1)
        best = max(reward / pulls for reward, pulls in rules)
        assert index_after(wins, losses, left + 1, 8, prior) == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize(
    ("horizon", "prior", "error"),
    [(128, (1, 1), 1e-4), (128, (0.1, 3), 1e-4), (500, (1, 1), 1e-3), (1000, (1, 1), 1e-3)],
)
def test_long_horizons_are_within_the_stated_error(horizon, prior, error):
    rng = np.random.default_rng(0)
    for _ in range(12):
        pulls = int(horizon ** rng.random()) - 1
        wins, left = int(rng.integers(pulls + 1)), int(rng.integers(horizon - pulls)) + 1
        exact = by_bisection(prior[0] + wins, prior[1] + pulls - wins, left)
        found = index_after(wins, pulls - wins, left, horizon, prior)
        assert found == pytest.approx(exact, abs=error if pulls > 30 else 1e-4)


def test_between_layers_the_index_falls_smoothly_to_the_mean():
    agent, indices = Gittins(bandit(2, 500)), []
    for reward in [1.0, 0.0, 0.0] * 100:
        agent.update(0, reward)
    for _ in range(200):
        indices.append(agent.indices()[0])
        agent.update(1, 0.0)
    assert -5e-4 < np.diff(indices).min() <= np.diff(indices).max() < 1e-4
    assert indices[-1] == 101 / 302
    assert indices[-8] == pytest.approx(by_bisection(101, 201, 8), abs=4e-4)


@pytest.mark.parametrize(
    ("arms", "horizon", "regret"),
    [(5, 10, 1.667), (10, 10, 2.376), (50, 10, 3.088), (2, 100, 1.756), (10, 100, 7.172)],
)
def test_regret_on_uniform_means(arms, horizon, regret):
    found = final_regret("gittins", 20_000, "BernoulliBandit-v0", n_arms=arms, horizon=horizon)
    assert_mean(found, regret)


def test_each_arm_may_have_its_own_prior_and_rewards_any_range():
    priors = np.array([(2, 5), (1, 1), (2, 5), (0.5, 0.5)])
    agent = Gittins(bandit(4, 20, (-3, 7)), prior=priors)
    agent.update(2, 7.0)
    agent.update(3, -3.0)
    shapes = priors + np.array([(0, 0), (0, 0), (1, 0), (0, 1)])
    expected = [10 * by_bisection(a, b, 18) - 3 for a, b in shapes]
    assert agent.indices() == pytest.approx(expected, abs=1e-4)
    assert agent.posterior().mean() == exactly(10 * shapes[:, 0] / shapes.sum(1) - 3)


def test_a_fraction_flips_a_coin_and_ties_break_at_random():
    copies = 10_000
    agent = Gittins(gym.make_vec("BernoulliBandit-v0", copies, n_arms=3, horizon=9), seed=0)
    assert agent.probabilities()[0] == exactly([1 / 3] * 3)
    assert_frequencies(agent.act(available=[0, 2]), [0.5, 0, 0.5])
    agent.update(np.zeros(copies, int), np.full(copies, 0.3))
    assert_frequencies((agent.posterior().mean()[:, 0] > 0.5).astype(int), [0.7, 0.3])


def test_rounds_pass_while_their_outcomes_are_awaited():
    agent = Gittins(bandit(2, 10), seed=0)
    arms = [agent.act() for _ in range(6)]
    assert agent.indices() == pytest.approx([by_bisection(1, 1, 4)] * 2)
    agent.update(arms[0], 1.0)
    agent.save("agent")
    assert load_agent("agent").indices()[arms[0]] == pytest.approx(by_bisection(2, 1, 4))


def test_past_the_horizon_of_logged_rounds_it_is_greedy():
    agent = Gittins(bandit(2, 5), seed=0)
    for reward in [1.0, 1.0, 0.0] * 300:
        agent.update(1, reward)
    agent.save("agent")
    for each in (agent, load_agent("agent")):
        assert each.indices().tolist() == [0.5, 601 / 902]
        assert each.act() == 1


def loaded_with(name, value):
    agent = Gittins(bandit(2, 10))
    for _ in range(7):
        agent.update(0, 1.0)
    agent.save("agent")
    with zipfile.ZipFile("agent") as old, zipfile.ZipFile("changed", "w") as new:
        for member in old.namelist():
            data = io.BytesIO(old.read(member))
            if member == f"{name}.npy":
                array, data = np.load(data), io.BytesIO()
                np.save(data, np.full_like(array, value))
            new.writestr(member, data.getvalue())
    return load_agent("changed")


@pytest.mark.parametrize("name", ["acts", "beliefs.wins", "beliefs.losses"])
@pytest.mark.parametrize("value", [-1, 10**9])
def test_a_file_with_impossible_counts_is_refused(name, value):
    with pytest.raises(ValueError, match=name):
        loaded_with(name, value)


def test_a_file_with_more_pulls_than_rounds_stays_off_the_table():
    assert loaded_with("beliefs.losses", 7).indices()[0] == 0.5


def test_one_table_serves_all_agents_threads_and_copies_and_is_never_stored():
    with ThreadPoolExecutor(4) as pool:
        agents = list(pool.map(lambda arms: Gittins(bandit(arms, 300)), range(2, 6)))
    pickled = pickle.dumps(agents[0])
    agents[0].save("agent")
    agents += [copy.copy(agents[0]), pickle.loads(pickled), load_agent("agent")]
    assert len({id(agent.table) for agent in agents}) == 1
    assert len(pickled) + Path("agent").stat().st_size < 20_000


def test_refusals_give_the_way_out_and_build_no_table(monkeypatch):
    monkeypatch.setattr("ts_gym.rules.horizon_policy.shared_table", None)
    assert "gittins" in suitable_agents(bandit(2, 2000))
    for problem, cause in [
        (bandit(2, 2001), "at most 2,000 rounds"),
        (bandit(2, None), "needs a horizon"),
        (bandit(2, 10, None), "needs bounded rewards"),
    ]:
        with pytest.raises(ValueError, match=f"{cause}.*Agents that fit.*student-ts"):
            Gittins(problem)
    with pytest.raises(ValueError, match="allow 5, not 6: let arms share priors"):
        Gittins(bandit(6, 1000), prior=[(1, b) for b in range(1, 7)])


@cache
def best_reward(first, second, left):
    def pulling(arm, other):
        a, b = arm
        won = best_reward((a + 1, b), other, left - 1)
        lost = best_reward((a, b + 1), other, left - 1)
        return Fraction(a, a + b) * (1 + won) + Fraction(b, a + b) * lost

    return max(pulling(first, second), pulling(second, first)) if left else 0


@pytest.mark.parametrize("horizon", range(1, 10))
def test_bayes_regret_is_that_of_a_plain_recursion(horizon):
    exact = Fraction(2 * horizon, 3) - best_reward((1, 1), (1, 1), horizon)
    assert theory.bayes_regret(horizon) == pytest.approx(float(exact), abs=1e-13)


def test_bayes_regret_has_its_known_values():
    for horizon, regret in [(10, 0.6448809524), (50, 1.3366214517), (100, 1.7482460156)]:
        assert theory.bayes_regret(horizon) == pytest.approx(regret, abs=1e-9)
    for case in reference("bayes_uniform_prior", policy="optimal"):
        assert 2 * case["T"] / 3 - theory.bayes_regret(case["T"]) == exactly(case["reward"])


@pytest.mark.parametrize("horizon", [0, 2.5, 1001, "10", None])
def test_bayes_regret_refuses_other_horizons(horizon):
    with pytest.raises((ValueError, TypeError), match="horizon"):
        theory.bayes_regret(horizon)
