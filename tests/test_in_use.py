"""Named arms, arms that come and go, many updates at once, new seeds and recommendations."""

import copy
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import ts_gym
from ts_gym import Problem, decisions, load_agent, make_agent, registry
from ts_gym.engine import state_of
from ts_gym.extending import NormalSampler, compiled
from ts_gym.protocol.feedback import Feedback
from ts_gym.rules import batches
from ts_gym_agents import BetaTS

NAMES = ["red", 7, "blue", 0]
NEEDS_A_CONTEXT = ("lin-ucb", "logistic-ts")
AGENTS = [name for name in registry.BUILT_IN if name != "minimax"]
KEEP_WEIGHTS = ["hedge", "adahedge", "fixed-share", "boa", "mlpol", "exp3", "tsallis-inf"]
HAVE_PRIORS = [
    name
    for name in AGENTS
    if registry.resolve(name)[0].needs is not Feedback.FULL
    and name not in [*KEEP_WEIGHTS, "fpl-gr"]
]


def agent_on(name, arms, seed=0):
    context = 2 * name.startswith(NEEDS_A_CONTEXT)
    return make_agent(name, Problem(arms, "full", 1000, (0, 1), n_context=context), seed=seed)


def history(rounds=60, n=4, played=None):
    """Columns for `update_many`, with arms by position. The third is the best."""
    rng = np.random.default_rng(0)
    table = (rng.random((rounds, 4)) < [0.2, 0.4, 0.9, 0.3])[:, :n] * 1.0
    arms = rng.integers(played or n, size=rounds)
    contexts, chances = rng.normal(size=(rounds, 2)), np.full(rounds, 1 / (played or n))
    return arms, table[np.arange(rounds), arms], table, contexts, chances


def teach(agent, columns):
    for arm, reward, row, context, chance in zip(*columns, strict=True):
        row = row[: len(agent.arms)]
        agent.update(agent.arms[arm], reward, row, observation=context, propensity=chance)
    return agent


def play(agent, rounds=30):
    actions = []
    for t in range(rounds):
        actions.append(agent.act(np.cos([t, 2 * t])))
        row = (t * np.arange(2, 2 + len(agent.arms)) % 7) / 6
        agent.update(actions[-1], row[agent.arms.index(actions[-1])], row)
    return actions


def assert_same_state(first, second):
    assert first.face.notes() == second.face.notes()
    for key, array in state_of(first).items():
        np.testing.assert_array_equal(array, state_of(second)[key], key)


@pytest.mark.parametrize("name", AGENTS)
def test_names_stand_for_numbers_also_in_a_file(name):
    named = teach(agent_on(name, NAMES), history())
    named.save("agent")
    numbered = teach(agent_on(name, 4), history())
    assert play(load_agent("agent")) == play(named) == [NAMES[arm] for arm in play(numbered)]


def test_names_serve_in_masks_priors_feedback_features_plots_and_errors():
    agent = BetaTS(Problem(NAMES, "bandit", None, (0, 1)), prior={7: (9, 1), "red": (1, 3)})
    agent.save("agent")
    assert list(load_agent("agent").posterior().mean()) == [0.25, 0.9, 0.5, 0.5]
    assert {agent.act(available=[0, "red"]) for _ in range(60)} == {0, "red"}
    assert (
        agent.act(available=pd.Series({0: False, "blue": True, 7: False, "red": False})) == "blue"
    )
    legend = agent.plot_posterior().get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["red", "7", "blue", "0"]

    leader = agent_on("ftl", NAMES)
    leader.update(0, 0.0, {0: 0.1, "blue": 0.2, 7: 0.8, "red": 0.3})
    assert leader.act() == 7
    with pytest.raises(ValueError, match=r"feedback\['blue'\] is nan"):
        leader.update(0, 0.0, {0: 0.1, 7: 0.8, "red": 0.3})

    features = pd.DataFrame([[0, 1], [1, 0]], ["b", "a"])
    assert Problem(["a", "b"], features=features).features.tolist() == [[1, 0], [0, 1]]


def test_an_environment_that_names_its_arms_still_takes_numbers():
    env = gym.make("BernoulliBandit-v0", n_arms=2).unwrapped
    outside = gym.Env()
    outside.action_space, outside.problem = (
        env.action_space,
        Problem(["a", "b"], "bandit", 5, (0, 1)),
    )
    assert make_agent("ucb1", outside).act() in (0, 1)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a", "b", "a"], "'a' is named twice, the second time at 2"),
        ([1, "1"], "named twice"),
        ([1, 1.0], "named twice"),
        (["a", None], "arm 1 must be text or a number"),
        ([], "at least 1"),
        ("ab", "list of the arms' names"),
        ({"a", "b"}, "list of the arms' names"),
    ],
)
def test_bad_names(names, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Problem(names)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda agent: agent.update(1, 1.0), "unknown arm 1. The arms are 'red', 7, 'blue', 0"),
        (lambda agent: agent.update(["red"], 1.0), "unknown arm"),
        (lambda agent: agent.act(available=["red", 2]), "unknown arm 2"),
        (lambda agent: agent.act(available=[7, 7]), "twice"),
        (lambda agent: agent.add_arm("blue"), "'blue' already"),
        (lambda agent: agent.add_arm("7"), "named twice"),
        (lambda agent: agent.add_arm("new", prior=(1, -1)), "prior"),
        (lambda agent: agent.add_arm("new", features=[1]), "features="),
        (lambda agent: agent.remove_arm("green"), "unknown arm 'green'"),
        (lambda agent: agent.reseed(-1), "seed"),
        (lambda agent: agent.update_many(["red"] * 3, [1, 0]), "actions has 3, rewards has 2"),
        (lambda agent: agent.update_many("red", 1), "must be a list"),
        (lambda agent: agent.update_many([7, 0, 0, 5], [1] * 4), "row 3: unknown arm 5"),
        (lambda agent: agent.update_many(np.array(["red"] * 3 + ["7"]), [1] * 4), "row 3: unknown"),
        (lambda agent: agent.update_many([7] * 9, [1] * 8 + [2]), "row 8: reward is 2"),
        (lambda agent: agent.update_many([7] * 3, [1, None, 0]), "row 1: reward"),
        (
            lambda agent: agent.update_many([7] * 3, [1] * 3, propensities=[1, 0.5, 0]),
            "row 2: propensity is 0",
        ),
        (
            lambda agent: agent.update_many(pd.Series([7, 0]), pd.Series([1, 0], [1, 0])),
            "different orders",
        ),
    ],
)
def test_a_refused_call_changes_nothing(call, message):
    agent = teach(agent_on("beta-ts", NAMES), history())
    twin = copy.copy(agent)
    with pytest.raises((TypeError, ValueError), match=message):
        call(agent)
    assert_same_state(agent, twin)
    assert play(agent) == play(twin)


def test_what_cannot_change_its_arms():
    with pytest.raises(ValueError, match="last arm"):
        agent_on("ucb1", ["only"]).remove_arm("only")
    for env in (gym.make("TopK-v0"), gym.make_vec("LinearExperts-v0", 2)):
        with pytest.raises(ValueError, match=r"can come and go|are fixed"):
            make_agent("tsg", env).add_arm("new")
    two = agent_on("minimax", 2)
    with pytest.raises(ValueError, match="exactly two"):
        two.add_arm(2)
    assert play(two) == play(agent_on("minimax", 2))


@pytest.mark.parametrize("name", [*HAVE_PRIORS, "gaussian-ts(prior_mean=0.3)"])
def test_a_new_arm_is_one_that_was_never_played(name):
    columns = history(played=3)
    grown, whole = (teach(agent_on(name, arms), columns) for arms in (NAMES[:3], NAMES))
    grown.add_arm(0)
    assert grown.arms == NAMES
    for key, array in state_of(whole).items():
        if "counters" not in key:
            np.testing.assert_allclose(state_of(grown)[key], array, 1e-9, err_msg=key)


@pytest.mark.parametrize("name", KEEP_WEIGHTS)
def test_a_new_arm_has_the_average_weight(name):
    agent = teach(agent_on(name, NAMES), history(12))
    before = agent.probabilities()
    agent.add_arm("new")
    after = agent.probabilities()
    assert after[-1] == pytest.approx(1 / 5, rel=1e-6)
    assert (after[:4].argsort(kind="stable") == before.argsort(kind="stable")).all()


def test_the_odds_among_the_others_stay_and_a_leader_gets_the_mean_total():
    hedge, leader = (teach(agent_on(name, NAMES), history()) for name in ("hedge(eta=0.1)", "tsg"))
    before, totals = hedge.probabilities(), history()[2].sum(0)
    for agent in (hedge, leader):
        agent.add_arm("new")
        agent.remove_arm(7)
    np.testing.assert_allclose(
        hedge.probabilities()[:3] / before[[0, 2, 3]], 0.8 / (1 - 0.8 * before[1])
    )
    np.testing.assert_allclose(leader.totals[:, 0], [*totals[[0, 2, 3]], totals.mean()])


@pytest.mark.parametrize("name", AGENTS)
def test_what_was_learned_outlives_changes_of_arms_and_a_file(name):
    agent = teach(agent_on(name, NAMES), history(400))
    agent.remove_arm("red")
    agent.add_arm("new")
    agent.remove_arm(0)
    assert (agent.arms, agent.rounds_seen) == ([7, "blue", "new"], 400)
    if name != "uniform":
        assert agent.recommend(np.zeros(2), available=[7, "blue"]) == "blue"
    agent.save("agent")
    assert play(load_agent("agent"), 200) == play(agent, 200)
    agent.reset(seed=3)
    assert play(agent) == play(agent_on(name, agent.arms, seed=3))


def test_numbered_arms_keep_their_numbers_and_open_rounds_stay_open():
    agent = agent_on("exp3", 3)
    while (arm := agent.act()) != 2:
        agent.update(arm, 0.0)
    agent.remove_arm(0)
    agent.update(2, 1.0)
    assert (agent.arms, agent.recommend()) == ([1, 2], 2)


def test_a_window_forgets_an_arm_that_has_gone():
    agent = agent_on("sw-ucb(window=4)", list("abc"))
    agent.update_many(list("abca"), [1, 0.25, 0.5, 1])
    agent.remove_arm("a")
    agent.update_many(["c", "c"], [1, 0])
    assert (agent.pulls.ravel().tolist(), agent.sums.ravel().tolist()) == ([0, 3], [0, 1.5])


def test_a_new_arm_brings_its_own_prior_or_features():
    agent = agent_on("beta-ts(prior=(2, 2))", ["a", "b"])
    agent.add_arm("c", prior=(3, 1))
    agent.remove_arm("a")
    assert list(agent.posterior().mean()) == [0.5, 0.75]
    linear = make_agent("lin-ts", Problem(["a", "b"], "bandit", noise=0.1, features=np.eye(2)))
    linear.update_many(["a", "b"], [1.0, 2.0])
    linear.add_arm("c", features=[-1, 2])
    assert linear.recommend() == "c"


class Belief(NamedTuple):
    pulls: float
    mean: float


class Mine(NormalSampler):
    def first_belief(self):
        return Belief(0.0, 0.0)

    @compiled
    def sample(self, arm, z):
        return arm.mean + z / (1 + arm.pulls)

    @compiled
    def updated(self, arm, reward):
        if reward == 0.125:
            raise ValueError("not that one")
        return Belief(arm.pulls + 1, arm.mean + (reward - arm.mean) / (arm.pulls + 1))

    def start(self, keys):
        super().start(keys)
        self.arms = np.zeros(3)  # a name that was free before agents had one


def test_a_users_compiled_agent_gets_all_of_it():
    agent = Mine(Problem(["a", "b"], "bandit"), seed=0)
    with pytest.raises(ValueError, match="not that one"):
        agent.update_many(["a"] * 4, [1, 1, 1, 0.125])
    agent.update_many(["a", "b", "b"], [-3, -1, -2])
    agent.add_arm("c")
    assert (agent.recommend(), agent.beliefs.mean.ravel().tolist()) == ("b", [-3, -1.5, 0])


@pytest.mark.parametrize("name", [*AGENTS, "tsg(epsilon=adaptive)"])
def test_many_updates_equal_the_updates_one_by_one(name, monkeypatch):
    monkeypatch.setattr(batches, "CELLS_AT_ONCE", 100)
    many, single = agent_on(name, NAMES), agent_on(name, NAMES)
    arms, rewards, table, contexts, chances = columns = history()
    arms[0] = NAMES.index(many.act(np.ones(2)))
    single.act(np.ones(2))
    names = [NAMES[arm] for arm in arms]
    many.update_many(names, rewards, table, observations=contexts, propensities=chances)
    assert_same_state(many, teach(single, columns))
    assert play(many) == play(single)


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical, pd.Index])
def test_columns_of_any_kind(kind):
    arms, rewards, table, *_ = history()
    names = np.array(list("abcd"))
    frame = pd.DataFrame(table, columns=names).iloc[:, ::-1]
    for name, feedback in [("ucb1", None), ("hedge", frame)]:
        many = agent_on(name, names)
        many.update_many(kind(names[arms].tolist()), pd.Series(rewards > 0), feedback)
        assert_same_state(many, teach(agent_on(name, names), history()))


@pytest.mark.parametrize(
    ("name", "env"),
    [
        ("comb-ts", lambda: gym.make("ShortestPath-v0", feedback="semi-bandit")),
        ("lin-ts", lambda: gym.make("TopK-v0", feedback="bandit")),
        ("lin-ucb", lambda: gym.make("LinearBandit-v0", features="per-round")),
        ("ada-tsg", lambda: gym.make("LinearExperts-v0", decisions=decisions.Ball(3))),
        ("beta-ts", lambda: gym.make_vec("BernoulliBandit-v0", 3)),
    ],
)
def test_many_updates_on_other_problems(name, env):
    env = env()
    many, single = (make_agent(name, env, seed=0) for _ in range(2))
    observation, rows = env.reset(seed=0)[0], []
    for _ in range(20):
        action = env.action_space.sample()
        following, reward, *_, info = env.step(action)
        single.update(action, reward, info.get("feedback"), observation=observation)
        rows.append((action, reward, info.get("feedback"), observation))
        observation = following
    actions, rewards, feedback, observations = zip(*rows, strict=True)
    feedback = None if feedback[0] is None else feedback
    many.update_many(actions, rewards, feedback, observations=observations)
    assert_same_state(many, single)


def test_rows_that_lack_their_chance_are_refused_and_an_override_sees_every_row():
    agent = agent_on("exp3", 2)
    first = agent.act()
    with pytest.raises(RuntimeError, match=r"row 1: .*propensity="):
        agent.update_many([first, 0, 1], [1, 1, 1])
    agent.update(first, 1.0)

    class Doubting(BetaTS):
        def update(self, action, reward, feedback=None):
            super().update(action, 1 - reward)

    doubting = agent_on("beta-ts", 2).problem
    doubting = Doubting(doubting)
    doubting.update_many([0] * 8, [1] * 8)
    assert doubting.posterior().mean()[0] == pytest.approx(0.1)


@pytest.mark.parametrize("name", ["beta-ts", "gaussian-ts", "exp3", "tsg", "fll", "fll-star"])
def test_workers_that_load_one_file_draw_apart_and_know_the_same(name):
    agent = teach(agent_on(name, NAMES), history(8))
    agent.save("agent")
    loaded = [load_agent("agent", seed=seed) for seed in range(300)]
    np.testing.assert_allclose(loaded[0].probabilities(), agent.probabilities())
    shares = pd.Series([worker.act() for worker in loaded]).value_counts(normalize=True)
    np.testing.assert_allclose(
        shares.reindex(NAMES, fill_value=0), agent.probabilities(), atol=0.09
    )
    assert play(load_agent("agent", seed=1)) == play(load_agent("agent", seed=1))


def test_a_recommendation_is_the_best_mean_of_the_arms_tried():
    for name in ("ucb1", "gaussian-ts", "student-ts", "epsilon-greedy", "comb-gaussian-ts"):
        agent = make_agent(name, Problem(list("abc"), "semi-bandit", noise=1), seed=0)
        agent.update_many(["b", "c", "c"], [-2, -1, -4], [[0, -2, 0], [0, 0, -1], [0, 0, -4]])
        twin = copy.copy(agent)
        assert (agent.recommend(), agent.recommend(available=["a", "c"])) == ("b", "c")
        assert_same_state(agent, twin)
    batched = make_agent("beta-ts", gym.make_vec("BernoulliBandit-v0", 2))
    batched.update([3, 5], [1, 1])
    assert list(batched.recommend()) == [3, 5]
    with pytest.raises(ValueError, match="finite list"):
        ts_gym.make_agent("tsg", gym.make("TopK-v0")).recommend()


def test_labels_count_in_a_list_of_rows_and_in_a_mask_on_numbered_names():
    many, single = agent_on("hedge", list("abc")), agent_on("hedge", list("abc"))
    row = pd.Series({"c": 1.0, "b": 0.0, "a": 0.0})
    many.update_many(["a"] * 5, [0] * 5, [row] * 5)
    for _ in range(5):
        single.update("a", 0, row)
    assert_same_state(many, single)

    agent = agent_on("ucb1", [2, 0, 1])
    assert agent.act(available=pd.Series([True, False, False])) == 0
    with pytest.raises(TypeError, match="True or False"):
        agent.act(available={0: "no", 1: True})
