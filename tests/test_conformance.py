"""Whatever is registered is covered here."""

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import data_equivalence

import ts_gym
import ts_gym_agents
from ts_gym import registry, testing
from ts_gym.adversaries import ADVERSARIES
from ts_gym.engine import compiled
from ts_gym.experiments.players.compiled import CompiledPlayer
from ts_gym.experiments.players.pairing import pair
from ts_gym.rules.agent import suitable_agents

from helpers import IDS, SETS, VARIANTS, Greedy


@pytest.mark.parametrize(
    "agent",
    [*registry.BUILT_IN, "tsg(epsilon=adaptive)", "tsg(epsilon=anytime)", "fpl(delta=auto)"],
)
def test_agent(agent):
    if agent == "minimax":  # no environment has two experts by default
        testing.check_pair(gym.make("LinearExperts-v0", n_experts=2, horizon=40), agent)
    else:
        assert testing.check_agent(agent)


def test_every_exported_agent_is_registered():
    exported = {getattr(ts_gym_agents, name) for name in ts_gym_agents.__all__}
    assert exported - {registry.resolve(name)[0] for name in registry.BUILT_IN} == {
        ts_gym_agents.IndexPolicy
    }


@pytest.mark.parametrize(("name", "options"), VARIANTS, ids=IDS)
def test_environment(name, options):
    testing.check_environment(gym.make(name, horizon=30, **options))


@pytest.mark.parametrize(("name", "options"), VARIANTS, ids=IDS)
def test_native_vector_environment_equals_gymnasiums_own_across_autoresets(name, options):
    native = gym.make_vec(name, num_envs=5, horizon=6, **options)
    synced = gym.make_vec(name, num_envs=5, vectorization_mode="sync", horizon=6, **options)
    assert isinstance(native, ts_gym.envs.OnlineVectorEnv)
    assert data_equivalence(native.reset(seed=3), synced.reset(seed=3), exact=True)
    native.action_space.seed(0)
    for _ in range(16):
        actions = native.action_space.sample()
        assert data_equivalence(native.step(actions), synced.step(actions), exact=True)


@pytest.mark.parametrize("name", SETS)
def test_decision_set(name):
    testing.check_decision_set(SETS[name])


@pytest.mark.parametrize("name", ["finite", "roads", "rankings", "ball"])
def test_every_suitable_agent_on_other_sets(name):
    env = gym.make("LinearExperts-v0", decisions=SETS[name], adversary="adaptive", horizon=20)
    for agent in suitable_agents(env.unwrapped.problem):
        testing.check_pair(env, agent)


@pytest.mark.parametrize("agent", ["lin-ts", "lin-ucb"])
@pytest.mark.parametrize("features", ["per-round", [[0.1, 0.2], [0.7, 0.3], [0.2, 0.9]]])
def test_linear_agents_on_each_kind_of_features(agent, features):
    testing.check_pair(gym.make("LinearBandit-v0", features=features, horizon=30), agent)


@pytest.mark.parametrize("adversary", ADVERSARIES)
def test_adversary(adversary):
    testing.check_adversary(adversary)
    for decisions in SETS.values():
        env = gym.make("LinearExperts-v0", decisions=decisions, adversary=adversary)
        assert isinstance(pair(env, "tsg", 0), CompiledPlayer)
    testing.check_adversary(adversary, decisions=SETS["roads"], reward_range=(-3, 0.7))


def test_the_suite_accepts_a_python_agent_and_rejects_one_that_ignores_its_seed():
    env = gym.make("BernoulliBandit-v0", horizon=30)
    testing.check_pair(env, Greedy)
    with pytest.raises(AssertionError, match="runs depend"):
        testing.check_pair(env, lambda env, seed: Greedy(env, None))


def test_the_suite_rejects_a_wrong_oracle():
    class Careless(ts_gym.decisions.Cube):
        @compiled
        def solve(self, scores, decision):
            for i in range(len(scores)):
                decision[i] = scores[i] > 0.5

    with pytest.raises(AssertionError, match="misses a better decision"):
        testing.check_decision_set(Careless(3))


def test_a_compiled_extension_cannot_leave_the_space_or_the_range():
    class Stray(ts_gym.Agent):
        @compiled
        def choose(self, t):
            for lane in range(len(self.turn.arms)):
                self.turn.arms[lane] = 10**9

    class Lavish(ts_gym.adversaries.Adversary):
        @compiled
        def play(self, t):
            self.rewards[0, 0] = 50

    with pytest.raises(ValueError, match="outside the space"):
        ts_gym.compare("BernoulliBandit-v0", [Stray], runs=2, progress=False)
    with pytest.raises(ValueError, match=r"adversary.*outside the reward_range"):
        ts_gym.compare(gym.make("LinearExperts-v0", adversary=Lavish()), ["tsg"], progress=False)
    with pytest.raises(TypeError, match="write solve"):
        type("Skipped", (ts_gym.decisions.Cube,), {"argmax": lambda self, scores: scores})


@pytest.mark.parametrize("agent", ["fll", "fll-star"])
def test_lazy_leaders_among_equal_decisions(agent):
    twins = ts_gym.decisions.Finite([[1, 0], [1, 0], [0, 1], [0, 1]])
    testing.check_pair(gym.make("LinearExperts-v0", decisions=twins, horizon=200), agent)
