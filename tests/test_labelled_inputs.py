"""Labelled tables meet edges and features by label."""

import gymnasium as gym
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ts_gym
from ts_gym.adversaries import Replay
from ts_gym.decisions import Finite, Paths, SpanningTrees

EDGES = [("a", "b"), ("b", "c"), ("a", "c")]
ROADS = Paths(EDGES, "a", "c")


def rewards_seen(decisions, names):
    """What each coordinate pays, when column i holds i."""
    table = pd.DataFrame([range(len(names))], columns=names)
    env = gym.make("LinearExperts-v0", decisions=decisions, rewards=table)
    env.reset(seed=0)
    seen = env.step(env.action_space.sample())[4]["feedback"].astype(int).tolist()
    assert env.names == [str(names[column]) for column in seen]
    return seen


@pytest.mark.parametrize("decisions", [ROADS, SpanningTrees(EDGES)], ids=repr)
@pytest.mark.parametrize(
    "form",
    [
        *["{}-{}", "{}->{}", "{},{}", "{} to {}", "{}_{}", "{} → {}", "{}{}", "({}, {})"],
        *["{1}<-{0}", "from {} to {}", "delay_{}_{}", "{}-{} (min)"],
    ],
)
def test_columns_named_by_edges_are_matched_by_name(decisions, form):
    names = [form.format(*EDGES[i]) for i in (2, 0, 1)]
    assert rewards_seen(decisions, names) == [1, 2, 0]
    assert rewards_seen(decisions, [name.upper() for name in names]) == [1, 2, 0]


@pytest.mark.parametrize(
    "nodes",
    [
        ("a", "b", "c"),
        (0, 1, 2),
        ((0, 0), (0, 1), (1, 1)),
        ("New York", "Stoke-on-Trent", "東京"),
        ("a", "A", "to"),
        (np.int64(5), np.int64(6), np.int64(7)),
    ],
)
def test_nodes_can_be_anything(nodes):
    first, second, third = nodes
    edges = [(first, second), (second, third), (first, third)]
    paths = Paths(edges, first, third)
    assert rewards_seen(paths, edges[::-1]) == [2, 1, 0]
    assert rewards_seen(paths, [f"{tail}-{head}" for tail, head in edges[::-1]]) == [2, 1, 0]


def test_a_trees_edges_can_be_named_from_either_end():
    assert rewards_seen(SpanningTrees(EDGES), ["c-a", "b-a", "b-c"]) == [1, 2, 0]


@pytest.mark.parametrize("names", [[2, 0, 1], ["ring-road", "bridge", "a"], ["e_3", "e_1", "e_2"]])
def test_other_names_stay_in_their_places(names):
    assert rewards_seen(ROADS, names) == [0, 1, 2]


@pytest.mark.parametrize(
    ("decisions", "names", "cause"),
    [
        (ROADS, ["a-b", "b-c", "ferry"], "no edge 'ferry'"),
        (ROADS, ["b-a", "c-b", "c-a"], "no edge 'b-a'"),
        (ROADS, ["x->y", "y->z", "x->z"], "no edge 'x->y'"),
        (ROADS, ["a-b", "a->b", "a-c"], "both name the edge"),
        (Paths([("a", "b")] * 2, "a", "b"), ["a-b", "a,b"], "ambiguous"),
        (Paths([("a", "b-c"), ("a-b", "c")], "a", "b-c"), ["a-b-c", "a-b->c"], "ambiguous"),
    ],
)
def test_names_that_are_edges_in_part_or_ambiguous_are_refused(decisions, names, cause):
    with pytest.raises(ValueError, match=cause):
        rewards_seen(decisions, names)


NUMBERED = Paths([(1, 2), (2, 3), (1, 3)], 1, 3)
TOWN = Paths([("home", "park"), ("park", "work"), ("home", "work")], "home", "work")


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (NUMBERED, ["1.0-2.0", "2.0-3.0", "1.0-3.0"]),
        (NUMBERED, ["n1_n2", "n2_n3", "n1_n3"]),
        (NUMBERED, ["01-02", "02-03", "01-03"]),
        (TOWN, ["HomePark", "ParkWork", "HomeWork"]),
        (TOWN, ["src=home,dst=park", "src=park,dst=work", "src=home,dst=work"]),
        (Paths([(0, 1), (0, 1), (1, 2)], 0, 2), ["0_1_0", "0_1_1", "1_2_0"]),
    ],
)
def test_loose_names_of_edges_must_be_in_order(paths, names):
    assert rewards_seen(paths, names) == [0, 1, 2]
    with pytest.raises(ValueError, match="seem to name edges"):
        rewards_seen(paths, [names[i] for i in (1, 0, 2)])


@pytest.mark.parametrize("form", ["e{}", "x{}", "street_{}", "{}.0"])
def test_one_number_names_no_edge(form):
    assert rewards_seen(NUMBERED, [form.format(i) for i in (3, 1, 2)]) == [0, 1, 2]


def test_files_adversaries_and_means_are_matched_too():
    table = pd.DataFrame({"a-c": [0.0, 0.0], "a-b": [1.0, 1.0], "b-c": [1.0, 1.0]})
    table.to_csv("roads.csv", index=False)
    own = Replay(table)
    for options in ({"rewards": "roads.csv"}, {"adversary": own}, {"means": table.mean()}):
        env = gym.make("ShortestPath-v0", decisions=ROADS, reward_range=(0, 1), **options)
        env.reset(seed=0)
        assert env.step(np.zeros(3))[4]["feedback"].tolist() == [1, 1, 0]
    assert own.names == ["a-c", "a-b", "b-c"]


def test_a_labelled_matrix_of_decisions_is_matched():
    decisions = Finite(pd.DataFrame(np.eye(3), columns=["x", "y", "z"]))
    assert rewards_seen(decisions, ["z", "x", "y"]) == [1, 2, 0]


def test_theta_is_matched_to_the_features_by_label():
    features = pd.DataFrame({"price": [1, 0], "size": [0, 1]}, index=["red", "green"])
    env = gym.make("LinearBandit-v0", features=features, theta=pd.Series({"size": 5, "price": 2}))
    env.reset(seed=0)
    assert env.means.tolist() == env.game.source.values[:, 0].tolist() == [2, 5]
    assert (env.names, env.feature_names) == (["red", "green"], ["price", "size"])
    for unlabelled in ([5, 2], pd.Series([5, 2])):
        assert gym.make("LinearBandit-v0", features=features, theta=unlabelled).means[0] == 5
    with pytest.raises(ValueError, match=r"only one side has \['cost', 'price'\]"):
        gym.make("LinearBandit-v0", features=features, theta=pd.Series({"size": 5, "cost": 2}))


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiGraph])
def test_paths_and_trees_take_an_undirected_graph(kind):
    graph = kind(EDGES)
    for edges in (graph, graph.edges, graph.edges(), graph.edges(data=False), graph.edges("a")):
        assert not Paths(edges, "a", "c").directed
    assert SpanningTrees(graph).edges == list(graph.edges())


def test_paths_take_a_directed_graph():
    graph = nx.DiGraph(Paths.grid(2).edges)
    for edges in (graph, graph.edges, graph.edges()):
        assert Paths(edges, (0, 0), (1, 1)).edges == list(graph.edges)


def test_a_laws_labelled_parameters_are_matched_to_the_edges():
    roads = ts_gym.decisions.Paths([("b", "c"), ("a", "b"), ("a", "c")], "a", "c")
    usual = pd.Series([4.0, 9.0, 2.0], pd.MultiIndex.from_tuples(roads.edges)).sort_index()
    env = gym.make("ShortestPath-v0", decisions=roads, laws=stats.lognorm(1e-9, scale=usual))
    env.reset(seed=0)
    np.testing.assert_allclose(env.step(np.zeros(3))[4]["feedback"], [-4, -9, -2], 1e-6)
    with pytest.raises(ValueError, match="same labels"):
        gym.make("Bandit-v0", laws=stats.norm(usual, usual[::-1]))
