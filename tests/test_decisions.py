"""Every oracle against brute force."""

from itertools import combinations, permutations, product

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from ts_gym import decisions as sets
from ts_gym import testing

from helpers import ROADS, SETS

SEEDS = st.integers(0, 2**32)
EDGES = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=9)


def assert_solves(decisions, everything, seed):
    """On tied, negative and continuous scores; and the constants cover the listed decisions."""
    everything, rng = np.array(everything, float), np.random.default_rng(seed)
    n = decisions.n
    for scores in (rng.integers(-2, 3, n), -rng.random(n), rng.normal(size=n), np.zeros(n)):
        decision = decisions.argmax(scores)
        assert (everything == decision).all(1).any()
        assert decision @ scores == pytest.approx((everything @ scores).max(), abs=1e-12)
    shape, sums = decisions.geometry, everything.sum(1)
    assert shape.diameter >= abs(everything[:, None] - everything).sum(2).max() - 1e-12
    assert shape.sums == pytest.approx((sums.min(), sums.max()))
    tops = ((everything - everything[0]) @ rng.normal(size=(n, 2000))).max(0)
    assert shape.width >= tops.mean() - 4.5 * tops.std() / np.sqrt(2000) - 1e-12


def indicators(n, subsets):
    return [np.isin(np.arange(n), subset) for subset in subsets]


@given(st.integers(1, 7), st.integers(1, 7), SEEDS)
def test_experts_top_k_and_cube(n, k, seed):
    k = min(k, n)
    assert_solves(sets.Experts(n), np.eye(n), seed)
    assert_solves(sets.TopK(n, k), indicators(n, combinations(range(n), k)), seed)
    assert_solves(sets.Cube(n), list(product((0, 1), repeat=n)), seed)


@given(st.integers(1, 5), SEEDS)
def test_finite_rankings_and_assignments(n, seed):
    matrix = np.random.default_rng(seed).integers(-2, 3, (6, n))
    assert_solves(sets.Finite(matrix), matrix, seed)
    assert_solves(sets.Rankings(matrix[0]), list(permutations(matrix[0])), seed)
    assert_solves(
        sets.Assignments(n), [np.eye(n)[list(p)].ravel() for p in permutations(range(n))], seed
    )


@given(EDGES, SEEDS)
def test_paths(edges, seed):
    edges = [(min(edge), max(edge)) for edge in edges if edge[0] != edge[1]]

    def routes(node):
        onward = [(e, head) for e, (tail, head) in enumerate(edges) if tail == node]
        return [[]] if node == 3 else [[e, *rest] for e, head in onward for rest in routes(head)]

    assume(routes(0))
    assert_solves(sets.Paths(edges, 0, 3), indicators(len(edges), routes(0)), seed)


@given(EDGES, SEEDS)
def test_spanning_trees(edges, seed):
    nodes = sorted({node for edge in edges for node in edge})
    incidence = np.array([[(v == a) - (v == b) for v in nodes] for a, b in edges])
    assume(len(nodes) > 1)
    trees = [
        t
        for t in combinations(range(len(edges)), len(nodes) - 1)
        if np.linalg.matrix_rank(incidence[list(t)]) == len(t)
    ]
    assume(trees)
    assert_solves(sets.SpanningTrees(edges), indicators(len(edges), trees), seed)


def test_large_cases_against_scipy_and_numpy():
    scores = np.random.default_rng(0).normal(size=(60, 60))
    assert sets.Assignments(60).argmax(scores.ravel()) @ scores.ravel() == pytest.approx(
        scores[linear_sum_assignment(scores, True)].sum()
    )
    assert sets.TopK(3600, 77).argmax(scores.ravel()) @ scores.ravel() == pytest.approx(
        np.sort(scores.ravel())[-77:].sum()
    )
    ranked = sets.Rankings(np.arange(3600)).argmax(scores.ravel())
    assert (ranked == scores.ravel().argsort().argsort()).all()
    np.testing.assert_allclose(
        sets.Ball(60).argmax(scores[0] * 1e200), scores[0] / np.linalg.norm(scores[0])
    )


def test_decisions_in_their_own_terms():
    def shown(name, scores):
        return SETS[name].describe(SETS[name].argmax(scores))

    assert shown("roads", [1, 0, 1, 0, 1, 0, 9, 9]) == ["s", "a", "b", "t"]
    assert shown("assignments", [0, 1, 0, 0, 0, 1, 1, 0, 0]) == [1, 2, 0]
    assert shown("rankings", [1, 4, 2, 3]) == [1, 3, 2, 0]
    assert shown("top-k", [0, 5, 0, 0, 4, 0]) == [1, 4]
    assert shown("trees", [1, 1, 1, 0, 0, 0]) == [(0, 1), (1, 2), (2, 3)]
    assert shown("finite", [0, 1, 0, 1]) == 1


def test_an_oracle_gets_its_constants_from_its_function_and_runs_everywhere():
    oracle = sets.Oracle(lambda scores: np.where(scores > 0, 2.0, -1.0), 3)
    assert (oracle.geometry.diameter, oracle.geometry.sums) == (9, (-3, 6))
    testing.check_decision_set(oracle)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: sets.Paths(ROADS, "t", "s"), "no path"),
        (lambda: sets.Paths(ROADS, "s", "nowhere"), "no path"),
        (lambda: sets.Paths([(1, 2, 3)], 1, 2), "pair of nodes"),
        (lambda: sets.Paths.grid(10**5), "at most"),
        (lambda: sets.SpanningTrees([(0, 1), (2, 3)]), "not connected"),
        (lambda: sets.TopK(3, 4), "k must be at most n"),
        (lambda: sets.Experts(0), "at least 1"),
        (lambda: sets.Finite([[1, np.nan]]), r"matrix\[0, 1\] is nan"),
        (lambda: sets.Cube(3).argmax([1, 2]), "length 2"),
        (lambda: sets.Cube(2).argmax([1, np.inf]), "finite"),
        (lambda: sets.Oracle(lambda s: [1], 2).argmax([1, 2]), r"shape \(1,\)"),
        (lambda: sets.Oracle(lambda s: [1, np.nan], 2).argmax([1, 2]), "nan"),
        (lambda: sets.Oracle(lambda s: [1, 2], 2, binary=True).argmax([1, 2]), "binary"),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()


@pytest.mark.parametrize("name", ["top-k", "roads", "rankings", "trees", "ball"])
def test_the_environment_plays_the_argmax_of_the_action(name):
    env = gym.make("LinearExperts-v0", decisions=SETS[name])
    env.reset(seed=0)
    env.action_space.seed(0)
    for action in (env.action_space.sample().round(digits) for digits in (0, 1, 7) * 5):
        _, reward, _, _, info = env.step(action)
        assert (info["decision"] == SETS[name].argmax(action)).all()
        assert reward == pytest.approx(info["decision"] @ info["feedback"])
