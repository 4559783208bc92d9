"""Paths on two-way streets and graphs with cycles, against networkx and brute force."""

import copy
import pickle
from collections import Counter
from itertools import pairwise

import gymnasium as gym
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

import ts_gym
from ts_gym import Problem, testing
from ts_gym.adversaries import ADVERSARIES, Adversary
from ts_gym.decisions import Oracle, Paths
from ts_gym.extending import compiled
from ts_gym.studies.identity import fingerprint

from helpers import ROADS, assert_frequencies, compare, python

KINDS = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]
TOWN = Paths.grid(3, directed=False)
RING = Paths(nx.cycle_graph(4), 0, 2)
HINT = "cycle.*delays are negative rewards"
SMALL_GRAPHS = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=4, max_size=14)


def numbered(paths):
    """The set's graph, in which each edge's key is its coordinate."""
    graph = nx.MultiDiGraph() if paths.directed else nx.MultiGraph()
    graph.add_edges_from((*edge, i) for i, edge in enumerate(paths.edges))
    return graph


def every_route(paths):
    routes = nx.all_simple_edge_paths(numbered(paths), paths.source, paths.target)
    return np.array([np.isin(range(paths.n), [i for *_, i in route]) for route in routes], float)


def loop(env, agent, seed=0):
    observation, _ = env.reset(seed=seed)
    steps, terminated = [], False
    while not terminated:
        action = agent.act(observation)
        observation, reward, terminated, _, info = env.step(action)
        agent.update(action, reward, info.get("feedback"))
        steps.append((reward, info))
    return steps


# The oracle.


@pytest.mark.parametrize("kind", KINDS)
def test_routes_equal_those_of_networkx(kind):
    rng, solved = np.random.default_rng(0), 0
    for size in rng.integers(3, 60, 60):
        nodes = [[i, str(i), (i, "x"), frozenset([i])][i % 4] for i in range(size)]
        graph = kind()
        graph.add_nodes_from(nodes)
        pairs = rng.integers(size, size=(rng.integers(size, 4 * size), 2))
        graph.add_edges_from((nodes[a], nodes[b], {"weight": rng.exponential()}) for a, b in pairs)
        if not nx.has_path(graph, *nodes[:2]):
            with pytest.raises(ValueError, match="no path"):
                Paths(graph, *nodes[:2])
            continue
        paths = Paths(graph, *nodes[:2])
        delays = np.array([weight for *_, weight in graph.edges(data="weight")])
        decision = paths.argmax(-delays)
        length, route = nx.single_source_dijkstra(graph, *nodes[:2])
        assert paths.describe(decision) == route
        assert decision @ delays == pytest.approx(length)
        solved += paths.clips_scores
    assert solved > 20


@settings(max_examples=400)
@given(SMALL_GRAPHS, st.booleans(), st.integers(0, 2**32))
def test_the_oracle_and_the_constants_against_brute_force(edges, directed, seed):
    graph = (nx.MultiDiGraph if directed else nx.MultiGraph)(edges)
    assume(0 in graph and 1 in graph and nx.has_path(graph, 0, 1))
    paths, rng = Paths(edges, 0, 1, directed=directed), np.random.default_rng(seed)
    routes, n = every_route(paths), paths.n
    for scores in (rng.integers(-1, 2, n), -rng.random(n), rng.normal(size=n), np.zeros(n)):
        decision = paths.argmax(scores)
        assert (routes == decision).all(1).any()
        assert len(paths.describe(decision)) == decision.sum() + 1
        counted = np.minimum(scores, 0) if paths.clips_scores else scores
        assert decision @ counted == pytest.approx((routes @ counted).max())
    for route in routes:
        assert (paths.argmax(paths.encode(route).astype(np.float32)) == route).all()
        assert not paths.clips_scores or (paths.argmax(route) == route).all()
    if not directed:
        assert paths.clips_scores == (len(routes) > 1)

    shape, sums = paths.geometry, routes.sum(1)
    assert shape.sums[0] == sums.min()
    assert shape.norm == shape.sums[1] >= sums.max()
    assert shape.stride >= shape.diameter >= abs(routes[:, None] - routes).sum(2).max()
    tops = ((routes - routes[0]) @ rng.normal(size=(n, 2000))).max(0)
    assert shape.width >= tops.mean() - 4.5 * tops.std() / np.sqrt(2000)


def test_the_constants_are_exact_on_separate_roads_and_ignore_dead_ends():
    graph = nx.Graph()
    for road in "abc":
        nx.add_path(graph, ["s", *((road, i) for i in range(9)), "t"])
    graph.add_edges_from([("t", 0), *nx.complete_graph(9).edges])
    shape = Paths(graph, "s", "t").geometry
    assert (shape.sums, shape.diameter) == ((10, 10), 20)
    assert shape.width == pytest.approx(np.sqrt(20 * np.log(3)))


def test_free_edges_bring_no_detour_and_costs_may_overflow():
    grid = Paths.grid(6, directed=False)
    toll = [-1.0 if (0, 0) in edge else 0.0 for edge in grid.edges]
    for scores in (np.zeros(grid.n), np.ones(grid.n), toll):
        assert grid.argmax(scores).sum() == 10
    assert grid.describe(grid.argmax(np.full(grid.n, -1e308)))[-1] == (5, 5)


@pytest.mark.parametrize(
    "extra",
    [
        [("a", "a")],
        [("t", "s")],
        [("a", "s"), ("t", "b")],
        [("b", "lane"), ("lane", "b")],
        [("y", "z"), ("z", "y")],
        [("p", "q"), ("q", "p"), ("q", "a")],
    ],
)
def test_a_cycle_that_no_route_can_use_leaves_the_oracle_exact(extra):
    paths = Paths(ROADS + extra, "s", "t")
    assert not paths.clips_scores
    assert paths.describe(paths.argmax(np.ones(paths.n))) == ["s", "a", "b", "t"]
    gym.make("LinearExperts-v0", decisions=paths, reward_range=(0, 1))


def test_a_logged_trip_is_learned_from_its_own_vector():
    trip = max(every_route(TOWN), key=sum)
    agent = ts_gym.make_agent("comb-gaussian-ts", Problem(TOWN, "semi-bandit"))
    agent.update(trip, -3 * trip.sum(), -3 * trip)
    assert agent.posterior().args[1] == pytest.approx(-3 * trip)


def test_a_long_road_needs_no_recursion():
    paths = Paths(nx.cycle_graph(20_000), 0, 9_000)
    assert paths.geometry.sums == (9_000, 11_000)
    assert paths.describe(paths.argmax(-np.ones(paths.n))) == list(range(9_001))


# What it is built from.


@pytest.mark.parametrize("kind", KINDS)
def test_a_graph_and_each_form_of_its_edges_give_the_same_set(kind):
    graph = kind([(0, 1), (0, 1), (1, 2), (2, 1), (0, 2), (1, 3), (2, 3), (3, 3)])
    nx.set_edge_attributes(graph, 2.5, "length")
    views = [graph.edges, graph.edges(), graph.edges(data=True), graph.edges(data="length")]
    lists = [list(graph.edges), list(graph.edges(data=True))]
    if graph.is_multigraph():
        views += [graph.edges(keys=True), graph.edges(keys=True, data=True)]
        lists += [list(views[-1])]
    whole = Paths(graph, 0, 3)
    assert (whole.edges, whole.directed) == (list(graph.edges()), graph.is_directed())
    for view in views:
        assert Paths(view, 0, 3).arguments() == whole.arguments()
    for listed in lists:
        assert Paths(listed, 0, 3).directed
        assert Paths(listed, 0, 3, directed=whole.directed).arguments() == whole.arguments()


def test_directed_overrides_the_kind_of_a_graph():
    assert Paths(nx.DiGraph([(0, 1)]), 1, 0, directed=False).describe([1]) == [1, 0]
    with pytest.raises(ValueError, match="no path"):
        Paths(nx.Graph([(0, 1)]), 1, 0, directed=True)
    with pytest.raises(TypeError, match="directed must be True, False or None"):
        gym.make("ShortestPath-v0", directed="no")
    with pytest.raises(ValueError, match="decisions= alone"):
        gym.make("ShortestPath-v0", decisions=TOWN, directed=False)
    with pytest.raises(ValueError, match="Weights belong in the rewards"):
        Paths([(0, 1, 2.5)], 0, 1)


@pytest.mark.parametrize(
    ("edges", "ends", "cause"),
    [
        ([(0, 1), (1, 2)], {"source": 2, "target": 0}, "one-way, unless you give directed=False"),
        ([(0, 1), (2, 3)], {"source": 0, "target": 3}, "no path from 0 to 3($| was raised)"),
        ([(0, 1)], {"target": 1}, "needs source="),
        (nx.to_pandas_edgelist(nx.path_graph(3)), {"source": 0, "target": 2}, "two columns"),
    ],
)
def test_a_refused_graph_says_what_to_give(edges, ends, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make("ShortestPath-v0", edges=edges, **ends)


def test_the_preset_goes_any_way_across_a_two_way_grid():
    env = gym.make("ShortestPath-v0", directed=False, source=(0, 3), target=(0, 0))
    paths = env.unwrapped.problem.decisions
    assert paths.describe(paths.argmax(-np.ones(24))) == [(0, 3), (0, 2), (0, 1), (0, 0)]


def test_networkx_is_never_imported():
    code = "import sys, ts_gym.decisions as d; d.Paths.grid(3, directed=False).geometry"
    assert python(f"{code}; print('networkx' in sys.modules)") == "False"


def delays_seen(paths, names):
    table = pd.DataFrame([-np.arange(paths.n)], columns=pd.Index(names, tupleize_cols=False))
    env = gym.make("ShortestPath-v0", decisions=paths, rewards=table)
    env.reset(seed=0)
    return (-env.step(np.zeros(paths.n))[4]["feedback"]).tolist()


def test_a_two_way_edge_is_named_from_either_end():
    assert RING.edges == [(0, 1), (0, 3), (1, 2), (2, 3)]
    assert delays_seen(RING, ["3-2", "1->0", "1-2", "3 to 0"]) == [1, 3, 2, 0]
    with pytest.raises(ValueError, match="both name the edge"):
        delays_seen(RING, ["0-1", "1-0", "1-2", "2-3"])


def test_parallel_edges_are_named_with_their_keys_also_after_saving():
    graph = nx.MultiGraph([(0, 1, "bridge", {}), (0, 1, "tunnel", {}), (1, 2, 7, {})])
    ts_gym.make_agent("ftl", Problem(Paths(graph, 0, 2))).save("a.agent")
    paths = ts_gym.load_agent("a.agent").problem.decisions
    assert paths.keys == ["bridge", "tunnel", 7]
    names = [(np.int64(1), np.int64(2), np.int64(7)), (1, 0, "tunnel"), (0, 1, "bridge")]
    assert delays_seen(paths, names) == [2, 1, 0]
    with pytest.raises(ValueError, match=r"none is \(0, 1, 'bridge'\)"):
        delays_seen(paths, [*names[:2], (0, 1, "ferry")])


@pytest.mark.parametrize("name", ["tsg", "fll", "fpl-gr"])
def test_agents_go_on_after_saving_pickling_and_copying(name):
    env = gym.make("ShortestPath-v0", decisions=TOWN, horizon=30)
    agent = ts_gym.make_agent(name, env, seed=0)
    agent.update(agent.act(), -1.0, -np.linspace(0, 1, TOWN.n))
    agent.save("a.agent")
    twins = [ts_gym.load_agent("a.agent"), pickle.loads(pickle.dumps(agent)), copy.copy(agent)]
    expected = [agent.act().tolist() for _ in range(9)]
    for twin in twins:
        assert [twin.act().tolist() for _ in range(9)] == expected
        assert repr(twin.problem.decisions) == "Paths(12 two-way edges, (0, 0) to (2, 2))"


def test_a_study_knows_a_graph_by_its_contents():
    assert fingerprint(TOWN) == fingerprint(Paths.grid(3, directed=False))
    assert fingerprint(TOWN) != fingerprint(Paths.grid(3))
    assert Paths.grid(3).arguments().keys() == {"edges", "source", "target"}
    fresh, used = nx.cycle_graph(4), nx.cycle_graph(4)
    assert used.degree[0] == len(used.edges(0))
    assert fingerprint(fresh) == fingerprint(used) != fingerprint(nx.cycle_graph(5))


# Refusals.


class Generous(Adversary):
    @compiled
    def play(self, t):
        self.rewards[:] = 0.5


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ShortestPath-v0", {"rewards": [[-1, -1, -1, 1e-9]]}),
        ("ShortestPath-v0", {"rewards": [[1, 2, 3, 4]], "reward_range": (-4, 0)}),
        ("ShortestPath-v0", {"reward_range": (-1, 1)}),
        ("ShortestPath-v0", {"laws": [stats.norm(5, 1)] * 4}),
        ("LinearExperts-v0", {"laws": [stats.expon()] * 4}),
        ("LinearExperts-v0", {"laws": [[-1, -2]] * 4, "reward_range": (-2, 2)}),
        ("LinearExperts-v0", {"means": [0.1, 0.2, 0.3, 0.4]}),
    ],
)
def test_positive_rewards_are_refused(name, options):
    with pytest.raises(ValueError, match=HINT):
        gym.make(name, decisions=RING, **options)


@pytest.mark.parametrize("adversary", [lambda t, past, rng: rng.random(4), Generous()])
def test_an_adversary_is_refused_when_it_gives_one(adversary):
    env = gym.make("LinearExperts-v0", decisions=RING, adversary=adversary)
    with pytest.raises(ValueError, match=HINT):
        compare(env, ["ftl"], runs=1)


@pytest.mark.parametrize("ends", [None, (-2, 0)])
def test_an_agent_refuses_them_and_learns_nothing(ends):
    with pytest.raises(ValueError, match=HINT):
        ts_gym.make_agent("tsg", Problem(RING), reward_range=(0, 1))
    agent = ts_gym.make_agent("tsg", Problem(RING, reward_range=ends))
    for reward, feedback in ((-1.0, [-1, -1, 0.5, -1]), (0.5, [-1, -1, -1, -1])):
        with pytest.raises(ValueError, match=HINT):
            agent.update(agent.act(), reward, feedback)
    assert agent.rounds_seen == 0
    assert not agent.totals.any()


@pytest.mark.parametrize("name", ["comb-ts", "fpl-gr", "tsg", "exp3"])
def test_refusals_on_an_oracle_say_how_to_declare_it_binary(name):
    def problem(binary):
        return Problem(Oracle(lambda s: s > 0, 2, binary=binary), "semi-bandit", 9, (0, 1))

    with pytest.raises(ValueError, match=r"Oracle\(binary=True\)"):
        ts_gym.make_agent(name, problem(False))
    ts_gym.make_agent("comb-ts", problem(True))
    with pytest.raises(TypeError, match="binary must be True or False"):
        problem("no")


# Environments and agents.


@pytest.mark.parametrize("name", ["ShortestPath-v0", "LinearExperts-v0"])
@pytest.mark.parametrize("adversary", ADVERSARIES)
def test_regret_is_against_the_best_route_under_every_feedback(name, adversary):
    def steps(feedback):
        env = gym.make(name, decisions=TOWN, adversary=adversary, feedback=feedback, horizon=40)
        return loop(env, ts_gym.make_agent("uniform", env, seed=0))

    full = steps("full")
    totals = sum(info["feedback"] for _, info in full)
    regret = (every_route(TOWN) @ totals).max() - sum(reward for reward, _ in full)
    assert totals.max() <= 0
    for played in (full, steps("semi-bandit"), steps("bandit")):
        assert played[-1][1]["regret"] == pytest.approx(regret)


def test_regret_under_laws_is_by_gaps_in_mean_delays():
    means = np.random.default_rng(0).uniform(1, 9, TOWN.n)
    env = gym.make("ShortestPath-v0", decisions=TOWN, laws=stats.expon(scale=means), horizon=40)
    steps = loop(env, ts_gym.make_agent("tsg", env, seed=0))
    gaps = [info["decision"] @ means - (every_route(TOWN) @ means).min() for _, info in steps]
    assert steps[-1][1]["regret"] == pytest.approx(sum(gaps))


FOLLOWERS = ["tsg", "tsg(epsilon=adaptive)", "fpl", "fpl-star", "fll", "fll-star", "ftl"]


@pytest.mark.parametrize("name", [*FOLLOWERS, "uniform", "fpl-gr", "comb-ts"])
def test_compare_equals_the_loop(name):
    env = gym.make("ShortestPath-v0", decisions=TOWN, horizon=60)
    results = compare(env, {"it": name}, runs=3)
    for seed, regret in zip(map(int, results.seeds), results.regret("it")[:, -1], strict=True):
        assert loop(env, ts_gym.make_agent(name, env, seed=seed), seed)[-1][1]["regret"] == regret


@pytest.mark.parametrize("name", [*FOLLOWERS, "fpl-gr", "comb-ts"])
def test_agents_learn_a_route_that_doubles_back(name):
    snake = [(0, 0), (0, 1), (0, 2), (1, 2), (1, 1), (1, 0), (2, 0), (2, 1), (2, 2)]
    quick = {frozenset(step) for step in pairwise(snake)}
    means = [0.95 if frozenset(edge) in quick else 0.05 for edge in TOWN.edges]
    env = gym.make("ShortestPath-v0", decisions=TOWN, means=means, horizon=2000)
    steps = loop(env, ts_gym.make_agent(name, env, seed=0))
    routes = Counter(tuple(TOWN.describe(info["decision"])) for _, info in steps[-200:])
    assert routes[tuple(snake)] > 100


@pytest.mark.parametrize("name", ["fpl", "fpl(delta=auto)", "fll", "fpl-gr", "ftl", "uniform"])
def test_these_agents_leave_the_oracle_nothing_to_clip_and_favour_no_equal_route(name):
    envs = gym.make_vec("ShortestPath-v0", 4000, decisions=RING)
    agent = ts_gym.make_agent(name, envs, seed=0)
    assert_frequencies((agent.act()[:, 0] > 0).astype(int), [0.5, 0.5])
    for _ in range(3):
        assert agent.leader.scores.max() <= 0
        agent.update(agent.act(), np.zeros(4000), np.tile([0, -0.9, -0.9, 0], (4000, 1)))


@pytest.mark.parametrize("roads", [TOWN, RING])
def test_only_uniform_noise_has_a_bound_and_it_holds(roads):
    env = gym.make("ShortestPath-v0", decisions=roads, adversary="leader-trap", horizon=4000)
    setting, rounds = env.unwrapped.setting, np.array([4000.0])
    for name in ("tsg", "tsg(epsilon=anytime)", "fpl-star", "fll-star"):
        assert ts_gym.make_agent(name, env).bound(setting, rounds) is None
    regrets = compare(env, ["fpl", "fpl(delta=auto)", "fll", "ftl"], runs=20).table()["regret"]
    for name in ("fpl", "fpl(delta=auto)", "fll"):
        bound = ts_gym.make_agent(name, env).bound(setting, rounds)
        assert regrets[name] <= min(bound.values[0], regrets["ftl"] / 4)


def test_random_actions_reach_every_route():
    envs = gym.make_vec("ShortestPath-v0", 20_000, decisions=TOWN)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    played = envs.step(envs.action_space.sample())[4]["decision"]
    assert set(map(tuple, played)) == set(map(tuple, every_route(TOWN)))


@pytest.mark.parametrize("feedback", ["full", "semi-bandit", "bandit"])
def test_gymnasiums_contracts(feedback):
    options = {"edges": nx.wheel_graph(6), "source": 1, "target": 3, "feedback": feedback}
    check_env(gym.make("ShortestPath-v0", **options).unwrapped)
    ours, theirs = (
        gym.make_vec("ShortestPath-v0", 3, vectorization_mode=mode, horizon=4, **options)
        for mode in ("vector_entry_point", "sync")
    )
    assert data_equivalence(ours.reset(seed=1), theirs.reset(seed=1), exact=True)
    ours.action_space.seed(0)
    for actions in (ours.action_space.sample() for _ in range(9)):
        assert data_equivalence(ours.step(actions), theirs.step(actions), exact=True)


def test_the_check_for_decision_sets_allows_for_clipping():
    testing.check_decision_set(TOWN)


@pytest.mark.parametrize("end", ["source", "target"])
def test_node_0_is_not_taken_for_a_corner_of_the_grid(end):
    with pytest.raises(ValueError, match="0"):
        gym.make("ShortestPath-v0", **{end: 0})
