"""Bandit agents against exact values, slow transcriptions, and the faults of other libraries."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import brentq
from scipy.special import rel_entr

import ts_gym
from ts_gym import Problem, make_agent
from ts_gym.rules.agent import suitable_agents

from helpers import assert_frequencies, assert_mean, compare, exactly, final_regret, reference

UNIT = Problem(4, "bandit", 500, (0, 1))
BANDIT_AGENTS = suitable_agents(UNIT)
POLICIES = {
    "gaussian_poster": "gaussian-ts",
    "gaussian_agrawal_goyal": "gaussian-ts(prior_mean=0, prior_variance=1)",
    "beta": "beta-ts",
}
RNG = np.random.default_rng(0)
ARMS, REWARDS = np.r_[0:4, RNG.integers(0, 4, 56)], RNG.random(60)


def taught(agent, problem=UNIT, arms=ARMS, rewards=REWARDS, copies=None):
    env = problem
    if copies:
        env = gym.make_vec(
            "BernoulliBandit-v0", copies, n_arms=problem.decisions.n, horizon=problem.horizon
        )
    learner = make_agent(agent, env, seed=0)
    for arm, reward in zip(arms, rewards, strict=True):
        learner.update(np.full(copies or (), arm), np.full(copies or (), reward))
    return learner


def statistics(arms=ARMS, rewards=REWARDS):
    pulls = np.bincount(arms, minlength=4)
    return pulls, np.bincount(arms, rewards, 4) / pulls


@pytest.mark.parametrize("policy", POLICIES)
def test_thompson_sampling_has_the_exact_regret(policy):
    for case in reference("bandit_regret", policy=policy):
        regret = final_regret(
            POLICIES[policy], 150_000, "BernoulliBandit-v0", means=case["mu"], horizon=case["T"]
        )
        assert_mean(regret, case["regret"])


@pytest.mark.parametrize("policy", ["gaussian_poster", "beta"])
def test_bayesian_regret_under_a_uniform_prior(policy):
    (case,) = reference("bayes_uniform_prior", policy=policy, T=100)
    regret = final_regret(POLICIES[policy], 100_000, "BernoulliBandit-v0", n_arms=2, horizon=100)
    assert_mean(regret, 200 / 3 - case["reward"])


def test_beta_ts_on_ten_arms_is_in_the_mid_forties():
    regret = final_regret(
        "beta-ts", 1000, "BernoulliBandit-v0", means=np.linspace(0.1, 0.9, 10), horizon=10_000
    )
    assert 44 < np.median(regret) < regret.mean() < 50


def test_indices_follow_their_papers():
    pulls, means = statistics()
    assert taught("ucb1").indices() == exactly(means + np.sqrt(2 * np.log(60) / pulls))
    assert taught("moss").indices() == exactly(
        means + np.sqrt(np.maximum(0, np.log(500 / (4 * pulls))) / pulls)
    )
    open_ended = Problem(4, "bandit", None, (0, 1))
    assert taught("moss", open_ended).indices() == exactly(
        means + np.sqrt(np.maximum(0, np.log(15 / pulls)) / pulls)
    )
    noisy = Problem(4, "bandit", 500, noise=3)
    assert taught("ucb1", noisy).indices() == exactly(means + 3 * np.sqrt(8 * np.log(60) / pulls))
    assert taught("kl-ucb", noisy).indices() == exactly(means + 3 * np.sqrt(2 * np.log(60) / pulls))
    pulls, means = statistics(ARMS[-25:], REWARDS[-25:])
    assert taught("sw-ucb(window=25)").indices() == exactly(
        means + np.sqrt(0.6 * np.log(25) / pulls)
    )
    assert taught("sw-ucb(window=2)", arms=[0, 1, 1], rewards=[1, 0, 0]).indices()[0] == np.inf


@given(
    st.sampled_from([0, 1e-9, 1e-3, 0.02, 0.3, 0.5, 0.9, 0.999, 1 - 1e-9, 1]),
    st.integers(1, 3000),
    st.integers(1, 3000),
    st.sampled_from([0, 3]),
)
def test_kl_ucb_inverts_the_divergence_even_at_zero_and_one(mean, pulls, others, c):
    agent = taught(
        f"kl-ucb(c={c})",
        Problem(2, "bandit", None, (0, 1)),
        [0] * pulls + [1] * others,
        [mean] * pulls + [0.5] * others,
    )
    log_t = np.log(pulls + others)

    def excess(q):
        return (
            pulls * (rel_entr(mean, q) + rel_entr(1 - mean, 1 - q))
            - log_t
            - c * np.log(max(1, log_t))
        )

    top = 1 - 1e-15
    expected = 1 if mean >= top or excess(top) < 0 else brentq(excess, mean, top, xtol=1e-14)
    assert agent.indices()[0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(("agent", "rounds"), [("exp3(gamma=0.3)", 4000), ("tsallis-inf", 300)])
def test_adversarial_agents_follow_their_papers_by_probability(agent, rounds):
    learner = make_agent(agent, Problem(4, "bandit", None, (-1, 3)), seed=0)
    estimates, rng = np.zeros(4), np.random.default_rng(0)
    for t in range(1, rounds):
        if agent == "tsallis-inf":
            eta, losses = 2 / np.sqrt(t), estimates - estimates.min()
            x = brentq(
                lambda x: np.sum(4 / (eta * (losses - x)) ** 2) - 1,
                -10 * np.sqrt(t),
                -np.sqrt(t) / 2,
                xtol=1e-14,
            )
            chances = 4 / (eta * (losses - x)) ** 2
        else:
            weights = np.exp(0.3 / 4 * (estimates - estimates.max()))
            chances = 0.7 * weights / weights.sum() + 0.3 / 4
        np.testing.assert_allclose(learner.probabilities(), chances, rtol=1e-6)
        chances, arm = learner.probabilities(), learner.act()  # or rounding would feed on itself
        x = rng.random() ** (1 + arm)
        learner.update(arm, 4 * x - 1)
        estimates[arm] += (1 - x if agent == "tsallis-inf" else x) / chances[arm]


@pytest.mark.parametrize(
    "agent", ["exp3(gamma=0.4)", "tsallis-inf", "epsilon-greedy(epsilon=0.3)", "ucb1"]
)
def test_probabilities_are_the_frequencies_of_play(agent):
    env = gym.make_vec("BernoulliBandit-v0", 40_000, means=[0.1, 0.9, 0.5, 0.5])
    learner = make_agent(agent, env, seed=0)
    env.reset(seed=0)
    for _ in range(40):
        actions = learner.act()
        learner.update(actions, env.step(actions)[1])
    chances = learner.probabilities().mean(0)
    assert chances[1] > 0.35
    assert_frequencies(learner.act(), chances)


@pytest.mark.parametrize("agent", ["gaussian-ts", "beta-ts(prior=(0.5, 0.5))"])
@pytest.mark.parametrize("rounds", [2, 7, 60])
def test_thompson_probabilities_are_the_frequencies_of_play(agent, rounds):
    history = {"arms": ARMS[:rounds], "rewards": REWARDS[:rounds].round()}
    assert_frequencies(
        taught(agent, copies=40_000, **history).act(), taught(agent, **history).probabilities()
    )


def test_epsilon_greedy_explores_with_chance_epsilon():
    best = statistics()[1].argmax()
    assert taught("epsilon-greedy(epsilon=0.2)").probabilities() == exactly(
        0.05 + 0.8 * (np.arange(4) == best)
    )


def test_gaussian_posteriors_narrow_use_their_prior_and_treat_noise_as_a_standard_deviation():
    pulls, means = statistics()
    precision = 1 / 0.04 + pulls / 9
    cases = {
        "gaussian-ts": (means, 1 / pulls),
        "gaussian-ts(reward_range=(-1, 2))": (means, 9 / pulls),
        "gaussian-ts(noise=0.3)": (means, 0.09 / pulls),
        "gaussian-ts(noise=3, prior_mean=2, prior_variance=0.04)": (
            (2 / 0.04 + pulls * means / 9) / precision,
            1 / precision,
        ),
    }
    for agent, (mean, variance) in cases.items():
        posterior = taught(agent).posterior()
        np.testing.assert_allclose([posterior.mean(), posterior.var()], [mean, variance])
        winners = RNG.normal(mean, np.sqrt(variance), (2_000_000, 4)).argmax(1)
        assert_frequencies(taught(agent, copies=20_000).act(), np.bincount(winners) / len(winners))


@pytest.mark.parametrize(
    ("agent", "gamma"),
    [("beta-ts(prior=(3, 0.5))", 1), ("discounted-ts(prior=(3, 0.5), gamma=0.9)", 0.9)],
)
def test_beta_posteriors_use_their_prior_and_discount_every_arm(agent, gamma):
    won, kept = REWARDS.round(), gamma ** np.arange(59, -1, -1)
    a, b = 3 + np.bincount(ARMS, kept * won), 0.5 + np.bincount(ARMS, kept * (1 - won))
    np.testing.assert_allclose(
        taught(agent, rewards=won).posterior().stats(), stats.beta(a, b).stats()
    )
    winners = RNG.beta(a, b, (2_000_000, 4)).argmax(1)
    assert_frequencies(
        taught(agent, rewards=won, copies=20_000).act(), np.bincount(winners) / len(winners)
    )


def test_beta_ts_flips_a_coin_for_a_fractional_reward():
    means = (
        taught("beta-ts(reward_range=(-1, 3))", arms=[0], rewards=[0.2], copies=20_000)
        .posterior()
        .mean()[:, 0]
    )
    assert_frequencies((means > 1).astype(int), [0.7, 0.3])


def test_linear_agents_follow_ridge_regression():
    features = np.random.default_rng(1).normal(size=(4, 3))
    problem, seen = Problem(4, "bandit", noise=0.5, features=features), features[ARMS]
    inverse = np.linalg.inv(2 * np.eye(3) + seen.T @ seen)
    estimate, widths = inverse @ seen.T @ REWARDS, np.sqrt(np.diag(features @ inverse @ features.T))
    assert taught("lin-ucb(alpha=1.5, regularization=2)", problem).indices() == exactly(
        features @ estimate + 1.5 * widths
    )
    sampler = taught("lin-ts(v=3, regularization=2)", problem)
    np.testing.assert_allclose(sampler.covariance(), 9 * inverse)
    np.testing.assert_allclose(sampler.posterior().mean(), estimate)
    winners = (RNG.multivariate_normal(estimate, 9 * inverse, 2_000_000) @ features.T).argmax(1)
    assert_frequencies(
        [sampler.act() for _ in range(20_000)], np.bincount(winners, minlength=4) / len(winners)
    )


@pytest.mark.parametrize("agent", ["lin-ts", "lin-ucb"])
def test_linear_agents_refuse_negative_regularization_and_do_not_lock_on(agent):
    env = gym.make("LinearBandit-v0", features=np.eye(3), theta=[0.1, 0.2, 1])
    with pytest.raises(ValueError, match="regularization must be at least 0"):
        make_agent(agent, env, regularization=-1)
    assert compare(env, [agent], runs=20).best_share(agent).min() > 0.8


@pytest.mark.parametrize("agent", suitable_agents(Problem(4, "full", 500, (0, 1))))
def test_ties_do_not_favour_the_first_arm_and_runs_do_not_share_a_seed(agent):
    rounds = 21 if agent == "student-ts" else 13  # its first 16 are forced
    results = compare(
        gym.make("LinearExperts-v0", rewards=np.ones((rounds, 4)), reward_range=(0, 1)),
        [agent],
        runs=4000,
    )
    pulls = results.pulls(agent)
    assert len(np.unique(pulls, axis=0)) >= 4
    for arm in range(4):
        assert_mean(pulls[:, arm], rounds / 4)


@pytest.mark.parametrize("agent", [name for name in BANDIT_AGENTS if name != "uniform"])
def test_long_runs_on_certain_arms_stay_finite_and_find_the_best(agent):
    rounds = 500 if agent == "gittins" else 300_000
    env = gym.make("BernoulliBandit-v0", means=[0, 0, 1], horizon=rounds)
    results = compare(env, [agent], runs=1)
    assert results.best_share(agent)[0] > (0.49 if agent == "top-two-ts" else 0.9)
    assert results.regret(agent)[0, -1] == results.pulls(agent)[0, :2].sum()


def test_exp3_recovers_an_arm_whose_weight_underflowed():
    table = np.repeat([[1.0, 0], [0, 1]], [20_000, 80_000], axis=0)
    assert final_regret("exp3(gamma=0.5)", 1, "AdversarialBandit-v0", rewards=table)[0] < 25_000


def test_forgetful_agents_beat_their_stationary_forms_when_means_move():
    env = gym.make("NonstationaryBandit-v0", n_arms=4, n_changes=9, horizon=20_000)
    regret = compare(
        env, ["discounted-ts", "beta-ts", "sw-ucb", "epsilon-greedy"], runs=24
    ).table()["regret"]
    assert regret["discounted-ts"] < regret["beta-ts"] / 2
    assert regret["sw-ucb"] < regret["epsilon-greedy"] / 2


def test_gaussian_ts_pulls_each_arm_once_even_while_rewards_are_delayed():
    agent = make_agent("gaussian-ts", UNIT, seed=0)
    agent.update(1, 1.0)
    assert [agent.act() for _ in range(4)] == [2, 2, 3, 0]


@pytest.mark.parametrize("agent", ["exp3", "tsallis-inf", "lin-ts", "lin-ucb"])
def test_agents_that_need_the_round_refuse_other_updates(agent):
    env = (
        gym.make("LinearBandit-v0", features="per-round")
        if "lin" in agent[:3]
        else gym.make("BernoulliBandit-v0")
    )
    learner = make_agent(agent, env, seed=0)
    arm = learner.act(env.reset(seed=0)[0])
    with pytest.raises(RuntimeError, match="latest act"):
        learner.update((arm + 1) % 10, 1.0)
    learner.update(arm, 1.0)
    with pytest.raises(RuntimeError, match="latest act"):
        learner.update(arm, 1.0)


@pytest.mark.parametrize(
    ("agent", "name", "fitting"),
    [
        ("beta-ts", "GaussianBandit-v0", "gaussian-ts"),
        ("lin-ucb", "BernoulliBandit-v0", "beta-ts"),
        ("tsg", "AdversarialBandit-v0", "exp3"),
        ("hedge", "TopK-v0", "tsg"),
        ("comb-ts", "BernoulliBandit-v0", "ucb1"),
    ],
)
def test_an_agent_that_cannot_play_names_one_that_can(agent, name, fitting):
    with pytest.raises(ValueError, match=f"needs.*Agents that fit:.*{fitting}"):
        make_agent(agent, gym.make(name))


class Slots(gym.Env):
    """Someone else's bandit: it numbers its arms from 1, declares no range and never ends."""

    action_space, observation_space = gym.spaces.Discrete(3, start=1), gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, np.float32(action + self.np_random.random()), False, False, {}


def test_other_peoples_environments():
    env = gym.wrappers.TimeLimit(Slots(), 200)
    with pytest.raises(ValueError, match="reward_range"):
        make_agent("beta-ts", env)
    results = compare(
        env, ["beta-ts(reward_range=(1, 4))", "gaussian-ts(noise=0.3)", "uniform"], runs=5
    )
    table = results.table()
    assert table["regret"].isna().all()
    assert "unknown" in table["note"].iloc[0]
    assert (table["reward"].iloc[:2] > 670).all()
    assert table.loc["uniform", "reward"] == pytest.approx(500, abs=25)
    assert results.plot().get_ylabel() == "total reward"
    with pytest.raises(ValueError, match="does not count"):
        results.regret("uniform")


@pytest.mark.parametrize("agent", ["beta-ts", "gaussian-ts", "discounted-ts"])
def test_posterior_plots_show_each_arms_density(agent):
    learner = taught(agent)
    lines = learner.plot_posterior().get_lines()
    assert len(lines) == 4
    x, density = lines[2].get_data()
    assert np.trapezoid(x * density, x) == pytest.approx(learner.posterior().mean()[2], abs=2e-3)


def test_ten_thousand_arms():
    env = gym.make("BernoulliBandit-v0", n_arms=10_000, horizon=60)
    results = ts_gym.compare(env, BANDIT_AGENTS, runs=2, progress=False)
    assert all((results.pulls(agent).sum(1) == 60).all() for agent in BANDIT_AGENTS)
