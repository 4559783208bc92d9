"""A plain Python agent with `batched = True` plays many runs at once."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import ts_gym
from ts_gym import testing
from ts_gym.experiments.players import batched

from helpers import compare


class Greedy:
    """It draws nothing, so that a run is the same in any batch."""

    batched = True

    def __init__(self, env, seed, bonus=1.0):
        self.pulls, self.wins = np.ones((2, env.num_envs, env.single_action_space.n))
        self.rows, self.bonus = np.arange(env.num_envs), bonus
        self.calls = 0

    def act(self, observations):
        return ((self.wins + self.bonus) / self.pulls).argmax(1)

    def update(self, actions, rewards, feedback):
        self.pulls[self.rows, actions] += 1
        self.wins[self.rows, actions] += rewards

    def recommend(self):
        return (self.wins / self.pulls).argmax(1)


class OneAtATime:
    def __init__(self, env, seed, bonus=1.0):
        self.pulls, self.wins = np.ones((2, env.action_space.n))
        self.bonus = bonus

    def act(self, observation):
        return int(((self.wins + self.bonus) / self.pulls).argmax())

    def update(self, action, reward, feedback):
        self.pulls[action] += 1
        self.wins[action] += reward

    def recommend(self):
        return int((self.wins / self.pulls).argmax())


class Noisy(Greedy):
    def __init__(self, env, seed):
        super().__init__(env, seed)
        self.rng = np.random.default_rng(seed)

    def act(self, observations):
        return (self.wins / self.pulls + self.rng.random(self.wins.shape)).argmax(1)


def bandit(**options):
    return gym.make("BernoulliBandit-v0", n_arms=4, horizon=50, **options)


ENVS = {
    "plain": bandit,
    "long": lambda: gym.make("GaussianBandit-v0", horizon=3000),
    "late": lambda: bandit(delay=3),
    "experts": lambda: gym.make("LinearExperts-v0", horizon=50, adversary="adaptive"),
    "python adversary": lambda: gym.make(
        "LinearExperts-v0", horizon=20, adversary=lambda t, past, rng: rng.random(10)
    ),
    "wrapped": lambda: gym.wrappers.TransformReward(bandit(), lambda reward: 1 - reward),
    "cut short": lambda: bandit(max_episode_steps=20),
    "wrapped and late": lambda: gym.wrappers.RecordEpisodeStatistics(bandit(batch=4)),
    "outside": lambda: gym.make("CartPole-v1"),
    "outside, with tuples": lambda: gym.make("Blackjack-v1"),
}


@pytest.mark.parametrize("name", ENVS)
def test_it_plays_the_runs_of_the_same_rule_unbatched(name):
    agents = {"many": partial(Greedy, bonus=2), "one": partial(OneAtATime, bonus=2)}
    many, one = compare(ENVS[name](), agents, runs=7).outcomes.values()
    assert many.description == "Greedy"
    np.testing.assert_equal(many.measures, one.measures)


def test_it_is_built_on_a_vector_environment_with_each_runs_seed():
    built = []

    def factory(env, seed):
        built.append((isinstance(env, gym.vector.VectorEnv), env.num_envs, seed))
        return Greedy(env, seed)

    factory.batched = True
    results = compare(bandit(), [factory], runs=300)
    assert built[1:] == [(True, 300, results.seeds.tolist())]


@pytest.mark.usefixtures("small_tasks")
def test_one_generator_for_a_batch_gives_the_same_runs_wherever_they_are_played(monkeypatch):
    monkeypatch.setattr(batched, "MOST_COPIES", 12)
    play = partial(compare, bandit(), [Noisy], runs=211)
    with ThreadPoolExecutor(2) as pool:
        first, *others = [play(workers=1), play(workers=2), play(workers=7), play(executor=pool)]
    for other in others:
        assert (other.regret("Noisy") == first.regret("Noisy")).all()


@pytest.mark.parametrize("wrap", [lambda env: env, gym.wrappers.RecordEpisodeStatistics])
def test_it_is_shown_feedback_and_the_observation_of_its_choice(wrap):
    class Leader:
        batched = True

        def __init__(self, env, seed):
            self.totals = np.zeros((env.num_envs, 10))

        def act(self, observations):
            self.shown = observations
            return self.totals.argmax(1)

        def update(self, actions, rewards, feedback, observation):
            assert (observation == self.shown).all()
            assert feedback.shape == self.totals.shape
            self.totals += feedback

    table = np.random.default_rng(0).random((40, 10))
    table[0, 1:] *= 0.01  # so that the first tie does not matter
    leaders = np.vstack([np.zeros(10), table.cumsum(0)[:-1]]).argmax(1)
    results = compare(wrap(gym.make("LinearExperts-v0", rewards=table)), [Leader], runs=3)
    assert results.reward("Leader") == pytest.approx(table[np.arange(40), leaders].sum())


@pytest.mark.parametrize("env", ["plain", "wrapped"])
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda copies: 0, "shape"),
        (lambda copies: np.full(copies, 4), "outside"),
        (lambda copies: np.full(copies, 0.5), "whole number"),
    ],
)
def test_a_bad_action_is_named(env, answer, message):
    class Careless(Greedy):
        def act(self, observations):
            return answer(len(observations))

    with pytest.raises((ValueError, TypeError), match=message):
        compare(ENVS[env](), [Careless], runs=3)


@pytest.mark.parametrize("wrap", [lambda env: env, gym.wrappers.RecordEpisodeStatistics])
def test_it_may_ask_its_environment_for_masks_and_the_problem(wrap):
    class FirstOnOffer(Greedy):
        def __init__(self, env, seed):
            super().__init__(env, seed)
            self.env = env
            assert env.problem.masked

        def act(self, observations):
            return self.env.action_masks().argmax(1)

    table = np.tile([[0, 1, 1, 0], [0, 0, 0, 1]], (25, 1))
    results = compare(wrap(bandit(availability=table)), [FirstOnOffer], runs=2)
    assert results.pulls("FirstOnOffer").tolist() == [[0, 25, 0, 25]] * 2


@pytest.mark.parametrize("name", ["plain", "wrapped", "late"])
def test_a_built_in_agent_may_be_batched_by_a_partial(name):
    factory = partial(lambda env, seed, name: ts_gym.make_agent(name, env, seed=seed), name="ucb1")
    factory.batched = True
    many, own = compare(ENVS[name](), {"many": factory, "own": "ucb1"}, runs=3).outcomes.values()
    np.testing.assert_equal(many.measures, own.measures)


def test_a_missing_mark_is_named():
    with pytest.raises(TypeError, match="needs the attribute batched = True"):
        compare(bandit(), [lambda env, seed: Greedy(env, seed)])


def test_it_cannot_be_fast_forwarded():
    with pytest.raises(ValueError, match="fast_forward cannot serve Greedy"):
        compare(bandit(), [Greedy], fast_forward=True)


def test_it_plays_in_a_study():
    problem = {"env": "BernoulliBandit-v0", "options": {"n_arms": 4, "horizon": 50}}
    spec = {"runs": 5, "problems": [problem], "agents": [{"agent": f"{__name__}:Greedy"}]}
    study = ts_gym.run_study(spec, "out", progress=False)
    expected = compare(bandit(), [OneAtATime], runs=5).table()["regret"]
    assert study.table()["regret"].tolist() == expected.tolist()


def test_the_conformance_suite_takes_it():
    testing.check_pair(bandit(), Noisy)

    class Unseeded(Noisy):
        def __init__(self, env, seed):
            super().__init__(env, None)

    with pytest.raises(AssertionError, match="one seed gives two different runs"):
        testing.check_pair(bandit(), Unseeded)
