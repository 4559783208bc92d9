"""Every default and every bound, as a literal worked out from its paper's formula."""

import gymnasium as gym
import numpy as np
import pytest

from ts_gym import Problem, make_agent, registry
from ts_gym.rules.rule import Rule
from ts_gym_agents import UCB1

from helpers import assert_frequencies, compare

# Each value is given for two problems, so that the size, the horizon and the scale all matter.
PROBLEMS = [
    {"n_experts": 10, "horizon": 1000, "reward_range": (0, 1)},
    {"n_experts": 7, "horizon": 300, "reward_range": (0, 4)},
]
NO_BOUND = (np.nan, np.nan)
TABLE = {
    # agent: ({parameter: its two defaults}, its two bounds)
    "tsg": ({"epsilon": (0.004, 0.0008333333)}, (58.73737, 113.0838)),
    "tsg(epsilon=theorem)": ({"epsilon": (0.0007502303, 0.000200858)}, (89.98539, 157.9251)),
    "tsg(epsilon=anytime)": ({"epsilon": ("anytime",) * 2}, (68.81511, 132.4859)),
    "tsg(epsilon=adaptive)": ({"epsilon": ("adaptive",) * 2}, NO_BOUND),
    "ada-tsg": ({}, (70.81511, 140.4859)),
    "fpl": ({"epsilon": (0.01414214, 0.007715167)}, (282.8427, 518.4593)),
    "fpl(delta=auto)": ({"delta": (0.3162278, 0.09449112)}, (400, 733.2121)),
    "fll": ({"epsilon": (0.01414214, 0.007715167)}, (282.8427, 518.4593)),
    "fpl-star": ({"epsilon": (0.02570053, 0.01324205)}, (514.0105, 889.8655)),
    "fll-star": ({"epsilon": (0.02570053, 0.01324205)}, (514.0105, 889.8655)),
    "ftl": ({}, NO_BOUND),
    "hedge": ({"eta": (0.1357228, 0.05694896)}, (33.9307, 68.33875)),
    "hedge(eta=anytime)": ({"eta": ("anytime",) * 2}, (50.89605, 102.5081)),
    "adahedge": ({}, (53.05537, 115.0238)),
    "fixed-share": (
        {"eta": (0.4842659, 0.2004644), "alpha": (0.003003003, 0.01003344), "switches": (3, 3)},
        (71.49229, 145.0265),
    ),
    "mlpol": ({}, NO_BOUND),
    "boa": ({}, NO_BOUND),
    "minimax": ({}, (12.61251, 27.61651)),
    "comb-ts": ({"prior": ((1, 1),) * 2, "reshape": (1, 1)}, NO_BOUND),
    "comb-gaussian-ts": ({"reshape": (1, 1)}, NO_BOUND),
    "fpl-gr": ({"eta": (0.01285026, 0.02648409), "resamples": (15, 7)}, NO_BOUND),
    "gaussian-ts": ({"noise": (1, 4)}, NO_BOUND),
    "gaussian-ts(prior_mean=2)": (
        {"prior_mean": (2, 2), "prior_variance": (1, 16), "noise": (1, 4)},
        NO_BOUND,
    ),
    "beta-ts": ({"prior": ((1, 1),) * 2, "reshape": (1, 1)}, NO_BOUND),
    "discounted-ts": (
        {"prior": ((1, 1),) * 2, "gamma": (0.9920943, 0.9855662), "reshape": (1, 1)},
        NO_BOUND,
    ),
    "student-ts": ({"alpha": (-0.5, -0.5)}, NO_BOUND),
    "top-two-ts": ({"beta": (0.5, 0.5), "prior": ((1, 1),) * 2}, NO_BOUND),
    "ucb1": ({"alpha": (2, 2)}, NO_BOUND),
    "kl-ucb": ({"c": (0, 0)}, NO_BOUND),
    "bayes-ucb": ({"c": (0, 0), "prior": ((1, 1),) * 2}, NO_BOUND),
    "gittins": ({"prior": ((1, 1),) * 2}, NO_BOUND),
    "moss": ({}, NO_BOUND),
    "sw-ucb": ({"window": (166, 83), "xi": (0.6, 0.6)}, NO_BOUND),
    "epsilon-greedy": ({"epsilon": (0.1, 0.1), "initial": (0, 0)}, NO_BOUND),
    "exp3": ({"gamma": (0.1157606, 0.1625558)}, (397.8186, 670.3602)),
    "tsallis-inf": ({"estimator": ("iw",) * 2}, (401, 737.2121)),
    "tsallis-inf(estimator=rv)": ({"estimator": ("rv",) * 2}, (1183.086, 2666.489)),
    "lin-ts": ({"v": (0.5, 2), "regularization": (0, 0), "intercept": (True, True)}, None),
    "lin-ucb": (
        {"alpha": (2.358102, 9.432406), "regularization": (0, 0), "intercept": (True, True)},
        None,
    ),
    "logistic-ts": (
        {
            "v": (1, 1),
            "regularization": (0.125,) * 2,
            "intercept": (True,) * 2,
            "standardise": (True,) * 2,
        },
        None,
    ),
    "uniform": ({}, NO_BOUND),
}
OTHER_BOUNDS = [
    ("ucb1", "BernoulliBandit-v0", {"means": [0.2, 0.5, 0.6]}, 692.9205),
    ("gaussian-ts", "BernoulliBandit-v0", {"means": [0.2, 0.5, 0.6]}, 52571.32),
    ("gaussian-ts", "BernoulliBandit-v0", {}, 23303.97),
    ("fll", "LinearExperts-v0", {"switching_cost": 0.5}, 353.5534),
    ("fixed-share", "LinearExperts-v0", {"max_switches": 3}, 121.0665),
]


def final_bound(agent, env):
    return compare(env, [agent], runs=1).table()["bound"].item()


def test_the_table_has_every_agent_and_every_bound():
    assert set(registry.BUILT_IN) <= set(TABLE)
    bounded = {name for name, (_, bounds) in TABLE.items() if bounds not in (None, NO_BOUND)}
    bounded |= {name for name, *_ in OTHER_BOUNDS}
    for name in registry.BUILT_IN:
        assert (registry.resolve(name)[0].bound is not Rule.bound) == (name in bounded)


@pytest.mark.parametrize("case", [0, 1])
@pytest.mark.parametrize("agent", TABLE)
def test_defaults_and_bounds(agent, case):
    defaults, bounds = TABLE[agent]
    options = PROBLEMS[case] | ({"n_experts": 2} if agent == "minimax" else {})
    n, horizon, ends = options.values()
    parameters = make_agent(agent, Problem(n, "full", horizon, ends, n_features=2)).parameters
    assert parameters.keys() == defaults.keys()
    for name, values in defaults.items():
        value = values[case]
        assert parameters[name] == (value if type(value) is str else pytest.approx(value, 1e-6))
    if bounds is not None:
        found = final_bound(agent, gym.make("LinearExperts-v0", **options))
        assert found == pytest.approx(bounds[case], rel=1e-6, nan_ok=True)


@pytest.mark.parametrize(("agent", "name", "options", "bound"), OTHER_BOUNDS)
def test_bounds_that_need_another_setting(agent, name, options, bound):
    assert final_bound(agent, gym.make(name, **options)) == pytest.approx(bound, rel=1e-6)


def test_linear_agents_take_their_scale_from_a_declared_noise_level():
    problem = Problem(3, "bandit", noise=3, n_features=2)
    assert make_agent("lin-ts", problem).v == 3
    assert make_agent("lin-ucb", problem).alpha == pytest.approx(7.074305)


def test_the_defaults_of_environments_and_adversaries():
    assert gym.make("GaussianBandit-v0").problem.noise == 1
    assert gym.make("LinearBandit-v0").problem.noise == 0.5
    assert gym.make("NonstationaryBandit-v0").n_changes == 3
    assert gym.make("LinearExperts-v0", adversary="adaptive").adversary.memory == 10
    assert gym.make("LinearExperts-v0", adversary="switching").adversary.switches == 3
    env = gym.make_vec("NonstationaryBandit-v0", 5000, means=[0.5] * 9, change="drift", horizon=100)
    env.reset(seed=0)
    env.step(np.zeros(5000, int))
    assert env.game.source.values.std() == pytest.approx(0.05, rel=0.02)


def test_defaults_on_larger_decisions():
    paths = gym.make("ShortestPath-v0", rows=12)
    assert make_agent("tsg", paths).epsilon == pytest.approx(0.003497809, rel=1e-6)
    top = gym.make("TopK-v0", feedback="semi-bandit")
    assert make_agent("fpl-gr", top).parameters == pytest.approx(
        {"eta": 0.01049755, "resamples": 6}, rel=1e-6
    )


def test_a_bound_that_is_nan_is_refused():
    class Careless(UCB1):
        def bound(self, setting, rounds):
            return UCB1.bound(self, setting, rounds * np.nan)

    with pytest.raises(ValueError, match=r"bound of Careless.* is NaN"):
        final_bound(Careless, gym.make("BernoulliBandit-v0", means=[0, 1]))


def test_fpl_gr_plays_and_resamples_with_exponential_noise_of_mean_one_over_eta():
    copies = 100_000
    env = gym.make_vec("LinearExperts-v0", copies, n_experts=2, feedback="semi-bandit")
    agent = make_agent("fpl-gr(eta=0.5, resamples=200)", env, seed=0)
    agent.estimates[0] = -2
    upset = np.exp(-0.5 * 2) / 2  # the difference of two such noises is Laplace
    assert_frequencies(agent.act(), [upset, 1 - upset])
    agent.update(np.zeros(copies, int), np.zeros(copies), np.zeros((copies, 2)))
    assert -2 - agent.estimates[0].mean() == pytest.approx(1 / upset, rel=0.01)
