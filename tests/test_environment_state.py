"""Copies, assignments, threads, memory and overflow."""

import copy
import gc
import inspect
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import ts_gym
from ts_gym import envs
from ts_gym.adversaries import ADVERSARIES, IID, Replay
from ts_gym.decisions import Finite, Oracle, TopK

from helpers import SETS

MAKERS = pytest.mark.parametrize(
    "make", [gym.make, partial(gym.make_vec, num_envs=2)], ids=["single", "vector"]
)
PROBLEMS = pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ts_gym.ENVIRONMENTS),
        ("LinearExperts-v0", {"rewards": np.eye(9)}),
        ("LinearExperts-v0", {"adversary": "leader-trap"}),
        ("LinearExperts-v0", {"adversary": lambda t, past, rng: rng.random(10)}),
        ("LinearExperts-v0", {"decisions": Oracle(np.sign, 3)}),
    ],
)


@MAKERS
@PROBLEMS
def test_a_copy_continues_the_episode_on_its_own(make, name, options):
    env = make(name, horizon=9, **options)
    actions = [env.action_space.sample() for _ in range(4)]
    env.reset(seed=0)
    env.step(actions[0])
    twin = copy.copy(env)
    ahead, behind = ((*map(one.step, actions), one.reset()) for one in (twin, env))
    assert data_equivalence(ahead, behind, exact=True)
    assert twin.np_random.random() == env.np_random.random()


@MAKERS
@PROBLEMS
def test_a_reset_reuses_or_frees_the_last_episode_without_the_collector(make, name, options):
    env = make(name, horizon=9, **options)
    for _ in range(2):  # the compiler leaves cycles of its own in the first
        env.reset(seed=0)
        env.step(env.action_space.sample())
    gc.disable()
    gc.freeze()  # so that only what follows is searched
    try:
        rewards = weakref.ref(env.game.turn.rewards)
        for _ in range(2):
            env.reset()
            env.step(env.action_space.sample())
        assert rewards() is None or rewards() is env.game.turn.rewards
        assert gc.collect() == 0
    finally:
        gc.unfreeze()
        gc.enable()


@MAKERS
@pytest.mark.parametrize("name", ts_gym.ENVIRONMENTS)
def test_no_option_can_be_assigned(make, name):
    env = make(name)
    builders = (getattr(envs, builder) for builder in ts_gym.ENVIRONMENTS.values())
    options = {option for builder in builders for option in inspect.signature(builder).parameters}
    for target in (env, copy.copy(env), pickle.loads(pickle.dumps(env))):
        for option in options - {"options"} | {"problem", "setting", "names"}:
            with pytest.raises(AttributeError, match=f"{option} is fixed.*make a new one"):
                setattr(target, option, 1)
    with pytest.raises(AttributeError, match="fixed"):
        del env.problem


@pytest.mark.parametrize(
    "part", [*SETS.values(), Replay(np.eye(2)), *(cls() for cls in ADVERSARIES.values())], ids=repr
)
def test_sets_and_adversaries_are_fixed_too(part):
    public = {name: value for name, value in part.__getstate__().items() if name[0] != "_"}
    public.pop("geometry", None)
    for name, value in {"n": 1, **public}.items():
        with pytest.raises(AttributeError, match=f"{name} is fixed"):
            setattr(part, name, value)
        assert not (isinstance(value, np.ndarray) and value.flags.writeable)


def test_a_subclass_keeps_its_own_attributes():
    class Logged(envs.GaussianBanditEnv):
        def __init__(self):
            super().__init__(horizon=5)
            self.horizon = 5
            self.steps = 0

        def reset(self, **keywords):
            self.rewards = []
            return super().reset(**keywords)

        def step(self, action):
            self.observation, reward, *rest = super().step(action)
            self.rewards.append(reward)
            self.steps += 1
            return self.observation, reward, *rest

    env = pickle.loads(cloudpickle.dumps(Logged()))
    env.reset(seed=0)
    twin = copy.copy(env)
    assert [env.step(0)[1]] == env.rewards
    assert (env.horizon, env.steps, twin.steps, twin.rewards) == (5, 1, 0, [])
    with pytest.raises(AttributeError, match="horizon is fixed"):
        env.horizon = 9


def test_own_sets_and_adversaries_set_what_they_like_while_they_are_built_or_started():
    class Pairs(TopK):
        def __init__(self, n):
            super().__init__(n, 1)
            self.k = 2

    @dataclass
    class Certain(IID):
        chance: float = 0.0

        def start(self, stage, keys):
            self.means = np.full(stage.decisions.n, self.chance)
            super().start(stage, keys)

    env = gym.make("LinearExperts-v0", decisions=Pairs(4), adversary=Certain(1.0))
    env.reset(seed=0)
    assert env.step(np.ones(4))[1] == 2
    with pytest.raises(AttributeError, match="n is fixed"):
        env.adversary.n = 1


@pytest.mark.parametrize(
    ("base", "options", "name", "value", "cause"),
    [
        (envs.LinearExpertsEnv, {"rewards": np.eye(3)}, "adversary", Replay([[0, 1, 0]]), "only 1"),
        (envs.LinearExpertsEnv, {}, "adversary", IID([0.5]), "disagree"),
        (envs.LinearBanditEnv, {}, "theta", np.ones(2), "disagree"),
        (envs.BernoulliBanditEnv, {"means": [1]}, "problem", ts_gym.Problem(3), "1 means for 3"),
    ],
)
def test_a_subclass_cannot_make_compiled_code_read_past_an_array(base, options, name, value, cause):
    class Swapped(base):
        def __init__(self):
            super().__init__(**options)
            setattr(self, name, value)

    with pytest.raises(ValueError, match=cause):
        Swapped().reset()


@MAKERS
def test_threads_each_get_their_own_round(make):
    env = make("LinearExperts-v0", rewards=np.arange(8000.0).reshape(2000, 4))
    env.reset(seed=0)

    def play(arm):
        action = np.full(env.action_space.shape, arm)
        return [np.ravel(env.step(action)[1])[0] for _ in range(500)]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            rounds, arms = np.divmod(list(pool.map(play, range(4))), 4)
    finally:
        sys.setswitchinterval(interval)
    assert (np.arange(4) == arms.T).all()
    assert sorted(rounds.ravel()) == list(range(2000))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GaussianBandit-v0", {"means": [1e308, -1e308], "horizon": 1}),
        ("GaussianBandit-v0", {"means": [0, -1e306]}),
        ("GaussianBandit-v0", {"noise": 1e308}),
        ("NonstationaryBandit-v0", {"means": [[0, 1e308]] * 2, "noise": 1}),
        ("LinearBandit-v0", {"theta": [1e308, 1e308]}),
        ("LinearBandit-v0", {"theta": [1e280], "features": [[1e30], [1]]}),
        ("LinearExperts-v0", {"reward_range": (-1e308, 1e308)}),
        ("LinearExperts-v0", {"reward_range": (0, 1e306)}),
        ("LinearExperts-v0", {"reward_range": (0, 1e-320)}),
        ("LinearExperts-v0", {"switching_cost": 1e306}),
        ("LinearExperts-v0", {"decisions": Finite([[1e306, 0], [0, 1]])}),
        ("LinearExperts-v0", {"decisions": SETS["ball"], "reward_range": (-1e308, 1e308)}),
        ("TopK-v0", {"reward_range": (0, 1e305)}),
    ],
)
def test_rewards_that_could_overflow_are_refused(name, options):
    with pytest.raises(ValueError, match=r"too large|too narrow|noise must be between"):
        gym.make(name, **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GaussianBandit-v0", {"means": [1e306, -1e306], "noise": 1e250}),
        ("LinearBandit-v0", {"theta": [5e305, -5e305]}),
        ("TopK-v0", {"reward_range": (-1e305, 1e305), "switching_cost": 1e305}),
    ],
)
def test_the_largest_rewards_that_are_accepted_stay_finite(name, options):
    env = gym.make(name, horizon=10, **options)
    env.reset(seed=0)
    for _ in range(10):
        observation, reward, _, _, info = env.step(env.action_space.sample())
        assert np.isfinite([*observation, reward, info["regret"]]).all()
