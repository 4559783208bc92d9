"""A newcomer's compiled code works, or gets a few lines with the place and the way out."""

import math
import re
import runpy
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numba
import numpy as np
import pytest
from scipy import stats

import ts_gym
from ts_gym import Problem, extending, load_agent, registry
from ts_gym.experiments.players.compiled import CompiledPlayer
from ts_gym.experiments.players.pairing import pair
from ts_gym.extending import (
    Adversary,
    ArmMeans,
    Dice,
    LogWeights,
    NormalSampler,
    Sampler,
    Weights,
    compiled,
)
from ts_gym_agents import GaussianTS

from helpers import ROOT, assert_frequencies, compare, exactly, python

needs_jit = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="it tests the compiler")
BANDIT = gym.make("BernoulliBandit-v0", means=[0, 0.5, 1], horizon=10)
FILE = """\
import math, random
import numpy as np
from ts_gym.extending import Agent, Dice, IndexPolicy, compiled
from ts_gym_agents import UCB1

def plain(x):
    return x

class Mine({base}):
    LAST = 2
    def start(self, keys):
        super().start(keys)
        self.dice, self.n, self._last = Dice(keys.take()), 0, np.array([2])
        self.listed = [1, 2]
        {start}
    @compiled
    def shifted(self, a, by=1):
        return a + by
    @compiled
    def {method}:
        {body}
"""
CHOOSE = "choose(self, t)"
INDEX = "index(self, t, mean, pulls)"


def mine(body, method=CHOOSE, start="pass"):
    base = "Agent" if method == CHOOSE else "UCB1"
    Path("mine.py").write_text(FILE.format(**locals()), "utf-8")
    return runpy.run_path(str(Path("mine.py").absolute()))["Mine"]


@pytest.mark.parametrize(
    "body",
    [
        "self.turn.arms[:] = np.zeros(len(self.turn.arms), np.int64) + 2",
        "self.turn.arms[:] = np.argmax(np.arange(3) * 2.0)",
        "self.turn.arms[:] = [0, 2][1]",
        "self.turn.arms[:] = self._last[0]",
        "self.turn.arms[:] = self.LAST",
        "self.turn.arms[:] = self.shifted(by=2, a=0)",
        "self.turn.arms[:] = self.shifted(1)",
        "self.turn.arms[:] = 2 + 0 * self.dice.below(lane=0, n=3)",
    ],
)
def test_ordinary_python_works(body):
    assert (compare(BANDIT, [mine(body)], runs=3).regret("Mine") == 0).all()


def test_an_attribute_may_be_called_count():
    agent = mine("return self.count[0] * mean", INDEX, "self.count = np.ones(1)")
    assert (compare(BANDIT, [agent], runs=3).pulls("Mine") > 0).all()


def test_print_works():
    mine("print('round', t, self._last)")
    code = "import ts_gym, gymnasium; env = gymnasium.make('BernoulliBandit-v0', horizon=2)\n"
    code += "ts_gym.compare(env, ['mine:Mine'], runs=1)"
    printed = python(code, timeout=120)
    assert printed.count("round") == printed.count("[2]") == 2


@needs_jit
@pytest.mark.parametrize(
    ("body", "method", "way_out"),
    [
        ("self.turn.arms[0] = np.random.randint(3)", CHOOSE, "Dice"),
        ("self.turn.arms[0] = random.randrange(3)", CHOOSE, "Dice"),
        ("return 2", CHOOSE, r"self\.turn\.arms\[lane\]"),
        ("self.n += 1", CHOOSE, r"self\.n\[lane\]"),
        ("self.turn.arms[0] = self.listed[0]", CHOOSE, r"np\.array"),
        ("self.turn.arms[0] = self.problem.horizon", CHOOSE, "copy there"),
        ("self.turn.arms[0] = plain(1)", CHOOSE, "@compiled"),
        ("self.turn.arms[0] = self.shifted(1, 2, 3)", CHOOSE, "other arguments"),
        ("self.turn.arms[0] = math.factorial(3)", CHOOSE, "NUMBA_DISABLE_JIT"),
        ("self.turn.arms[0] = self._last[0, 1]", CHOOSE, "NUMBA_DISABLE_JIT"),
        ("return super().index(t, mean, pulls)", INDEX, "inherited = Parent.index"),
        ("mean + 1", INDEX, "must return a value"),
        ("return self.shifted(mean) + self.typo", INDEX, "typo"),
    ],
)
def test_a_mistake_gets_a_few_lines_with_its_place_and_the_way_out(body, method, way_out):
    with pytest.raises(TypeError, match=way_out) as raised:
        compare(BANDIT, [mine(body, method)], runs=1)
    lines = str(raised.value).splitlines()
    assert len(lines) <= 3
    assert sum("numba" in str(entry.path) for entry in raised.traceback) <= 1  # its lock
    assert len(str(raised.value)) < 700
    line = 20 if way_out == "must return a value" else 21
    assert f'mine.py", line {line},' in lines[0]


@pytest.mark.parametrize("name", ["score", "learn", "bound"])
def test_an_attribute_that_hides_a_method_is_named(name):
    with pytest.raises(TypeError, match=f"(?s)line 15.*self.{name} hides the method"):
        mine("return mean", INDEX, f"self.{name} = np.zeros(3)")(BANDIT)


def test_the_way_to_a_parents_method_works():
    class Doubled(ts_gym.registry.resolve("ucb1")[0]):
        inherited = ts_gym.registry.resolve("ucb1")[0].index

        @compiled
        def index(self, t, mean, pulls):
            return 2 * self.inherited(t, mean, pulls)

    results = compare(BANDIT, [Doubled, "ucb1"], runs=5)
    assert (results.regret("Doubled") == results.regret("ucb1")).all()


@pytest.mark.parametrize("draw", ["gamma(0, -1.0)", "gamma(0, np.nan)", "beta(0, 1.0, 0.0)"])
def test_a_shape_that_is_not_positive_raises(draw):
    with pytest.raises(ValueError, match="must be positive"):
        ts_gym.testing.check_agent(mine(f"self.turn.arms[0] = self.dice.{draw} > 9"))


class Counting(ts_gym.Agent):
    """It keeps state in an array, in a private one, in dice and in Python."""

    scratch = ["spare"]

    def start(self, keys):
        self.seen, self._total = np.zeros(len(keys)), np.zeros(len(keys))
        self.dice, self.spare = Dice(keys.take()), np.zeros(len(keys))
        self.ends, self.history = (0, 1), []

    @compiled
    def choose(self, t):
        self.turn.arms[0] = self.dice.below(0, self.n_arms)

    @compiled
    def learn(self, t):
        self.seen[0] += 1
        self._total[0] += self.turn.rewards[0]
        self.spare[0] = 5

    def update(self, action, reward, feedback=None):
        super().update(action, reward)
        self.history.append(reward)


def test_all_state_is_saved_unless_it_is_scratch(monkeypatch):
    monkeypatch.setitem(registry._AGENTS, "counting", Counting)
    agent = Counting(Problem(50, "bandit"), seed=0)
    for reward in (2.0, 0.5):
        agent.update(agent.act(), reward)
    agent.save("agent")
    loaded = load_agent("agent")
    assert [loaded.seen, loaded._total, loaded.spare] == [2, 2.5, 0]
    assert loaded.history == [2, 0.5]
    assert loaded.act() == agent.act()
    agent.history.append({3, 4})
    with pytest.raises(TypeError, match=r"cannot save Counting\.history"):
        agent.save("agent")


def from_the_manual(name):
    """A block of the manual, as a file of its own."""
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.S
    )
    (code,) = (block for block in blocks if f"class {name}(" in block)
    assert len(code.splitlines()) < 30
    assert set(re.findall(r"from (ts_gym\S*) import", code)) == {"ts_gym.extending"}
    Path("own.py").write_text(code, "utf-8")
    return runpy.run_path("own.py")[name]


def test_the_manuals_sampler_is_thompson_sampling_on_exponential_rewards():
    sampler, copies = from_the_manual("ExponentialTS"), 40_000
    assert isinstance(pair(BANDIT, sampler, 0), CompiledPlayer)
    agent = sampler(gym.make_vec("BernoulliBandit-v0", copies, n_arms=2), seed=0)
    for arm, reward in [(0, 3.0), (0, 1.0), (1, 0.5)]:
        agent.update(np.full(copies, arm), np.full(copies, reward))
    # Rates are Gamma(3, 5) and Gamma(2, 1.5), and the lower rate has the higher mean.
    first = stats.betaprime(3, 2).cdf(5 / 1.5)
    assert_frequencies(agent.act(), [first, 1 - first])


def test_the_manuals_weights_rule_is_polynomial_weights():
    rule, table = from_the_manual("Polynomial"), np.random.default_rng(0).random((40, 4))
    assert isinstance(pair(gym.make("LinearExperts-v0"), rule, 0), CompiledPlayer)
    agent, regrets, chances = rule(Problem(4)), np.zeros(4), np.full(4, 0.25)
    for row in table:
        agent.update(0, 0.0, row)
        regrets += row - chances @ row
        chances = np.maximum(regrets, 0) ** 2 / (np.maximum(regrets, 0) ** 2).sum()
    assert agent.probabilities() == exactly(chances)


def test_the_manuals_source_gives_its_means_and_their_regret():
    env = gym.make("NonstationaryBandit-v0", n_arms=3, means=from_the_manual("Seasons")(period=50))
    assert isinstance(pair(env, "uniform", 0), CompiledPlayer)
    ts_gym.testing.check_environment(env)
    means = 0.5 + 0.4 * np.sin(2 * np.pi * (np.arange(1000)[:, None] / 50 + np.arange(3) / 3))
    env.reset(seed=0)
    regret = [env.step(0)[4]["regret"] for _ in range(1000)]
    assert regret == exactly(np.cumsum(means.max(1) - means[:, 0]))


def test_what_a_users_formula_gives_is_checked():
    class Above(ArmMeans):
        @compiled
        def mean(self, t, arm, lane):
            return 0.3 * t

    class Negative(Weights):
        @compiled
        def updated(self, total, reward, field):
            return total - 1

        @compiled
        def weight(self, total, leader, rate):
            return total

    class Undefined(NormalSampler):
        def first_belief(self):
            return -1.0

        @compiled
        def sample(self, arm, z):
            return np.sqrt(arm)

        @compiled
        def updated(self, arm, reward):
            return arm

    for env, agent, cause in [
        (gym.make("NonstationaryBandit-v0", means=Above()), "uniform", r"outside \[0, 1\]"),
        ("LinearExperts-v0", Negative, "weight is negative"),
        (BANDIT, Undefined, "sample is NaN"),
    ]:
        with pytest.raises(ValueError, match=cause):
            compare(env, [agent], runs=2)


def test_a_sampler_may_divide_by_the_pulls_of_an_untried_arm():
    class Arm(NamedTuple):
        pulls: float
        total: float

    class Plain(NormalSampler):
        def first_belief(self):
            return Arm(0.0, 0.0)

        @compiled
        def is_untried(self, arm):
            return arm.pulls == 0

        @compiled
        def sample(self, arm, z):
            return arm.total / arm.pulls + z / math.sqrt(arm.pulls)

        @compiled
        def updated(self, arm, reward):
            return Arm(arm.pulls + 1, arm.total + reward)

    results = compare(BANDIT, [Plain, "gaussian-ts"], runs=20)
    assert (results.regret("Plain") == results.regret("gaussian-ts")).all()


def test_the_manual_names_every_part():
    manual = (ROOT / "docs/extending.md").read_text("utf-8")
    assert [name for name in extending.__all__ if not re.search(rf"`{name}\b", manual)] == []


def test_weights_that_fall_still_give_the_exact_chances():
    class OnLosses(LogWeights):
        @compiled
        def gain(self, reward, chance):
            return -0.3 * (1 - reward) / chance

    agent = OnLosses(Problem(3, "bandit"), seed=0)
    for arm in [0, 1, 2] * 2000 + [0]:
        agent.update(arm, 0.0, propensity=0.3)
    assert agent.probabilities() == exactly(np.array([1 / math.e, 1, 1]) / (2 + 1 / math.e))


def test_runs_do_not_share_what_a_constructor_made():
    class Climbing(ArmMeans):
        def __init__(self):
            self.level = np.zeros(1)

        @compiled
        def mean(self, t, arm, lane):
            self.level[0] += 0.01 * arm
            return self.level[0] * arm

    class Rising(Adversary):
        def __init__(self):
            self.level = np.zeros(1)

        @compiled
        def play(self, t):
            self.level[0] += 0.01
            self.rewards[0] = self.level[0]

    for name, options in [
        ("NonstationaryBandit-v0", {"n_arms": 2, "means": Climbing()}),
        ("LinearExperts-v0", {"adversary": Rising()}),
    ]:
        env = gym.make(name, horizon=10, **options)
        first, second = (compare(env, ["uniform"], runs=1).regret("uniform") for _ in range(2))
        assert (first == second).all()


class Forgetful(Sampler):
    """A reward of 0 makes an arm untried again."""

    def first_belief(self):
        return 0.0

    @compiled
    def is_untried(self, arm):
        return arm == 0

    @compiled
    def sample(self, arm, lane):
        return self.dice.gamma(lane, arm)

    @compiled
    def updated(self, arm, reward):
        return reward


def test_untried_arms_are_never_sampled_and_go_first_at_any_time():
    agent = Forgetful(Problem(3, "bandit"), seed=0)
    assert [agent.act() for _ in range(4)] == [0, 1, 2, 0]
    for arm in range(3):
        agent.update(arm, 50.0)
    agent.act()
    agent.update(1, 0.0)
    assert {agent.act() for _ in range(9)} == {1}


@needs_jit
def test_a_formula_that_is_missing_or_misshapen_is_named():
    class Missing(Sampler):
        first_belief = Forgetful.first_belief

    class Misshapen(Forgetful):
        @compiled
        def sample(self, arm):
            return arm

    class Laneless(Forgetful):
        @compiled
        def sample(self, arm, lane):
            return self.dice.beta(1, arm)

    class Unstarted(Forgetful):
        def start(self, keys):
            pass

    class Overwritten(Forgetful):
        def tune(self):
            self.dice = 6

    for agent, cause in [
        (Missing, r"Missing must write a compiled sample\(self, arm, lane\)"),
        (Misshapen, r"it must be sample\(self, arm, lane\)"),
        (Laneless, r"(?s)self.dice.beta\(1, arm\).*beta\(self, lane, a, b\)"),
        (Unstarted, r"super\(\).start"),
        (Overwritten, r"(?s)self.dice = 6.*another name"),
    ]:
        with pytest.raises(TypeError, match=cause):
            agent(BANDIT).act()


@pytest.mark.parametrize("name", registry.BUILT_IN)
def test_every_agent_can_be_subclassed(name):
    problem = Problem(2, "full", 10, (0, 1), n_features=2)
    assert type("Mine", (registry.resolve(name)[0],), {})(problem).rounds_seen == 0


def test_act_checks_the_arm_that_a_users_rule_chose():
    with pytest.raises(ValueError, match="outside the space"):
        mine("self.turn.arms[0] = 3")(BANDIT).act()

    class Heedless(ts_gym.Agent):
        @compiled
        def choose_available(self, t):
            self.turn.arms[0] = 0

    with pytest.raises(ValueError, match="not available"):
        Heedless(BANDIT).act(available=[1, 2])


def test_a_score_of_ones_own_also_decides_the_first_pulls():
    class NeverTheFirst(GaussianTS):
        inherited = GaussianTS.score

        @compiled
        def score(self, t):
            self.inherited(t)
            for lane in range(self.scores.shape[1]):
                self.scores[0, lane] = -np.inf

    env = gym.make("BernoulliBandit-v0", n_arms=3, horizon=12)
    assert not compare(env, {"it": NeverTheFirst}, runs=3).pulls("it")[:, 0].any()
