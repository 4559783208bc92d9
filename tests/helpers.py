"""Exact values, sequences and small examples that several test files use."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import ts_gym
from ts_gym import decisions as sets

ROOT = Path(__file__).parent.parent
_REFERENCE = json.loads((ROOT / "tests" / "reference.json").read_text("utf-8"))

ROADS = [
    ("s", "a"),
    ("s", "b"),
    ("a", "b"),
    ("a", "t"),
    ("b", "t"),
    ("s", "t"),
    ("x", "a"),
    ("b", "y"),
]
SETS = {
    "experts": sets.Experts(4),
    "finite": sets.Finite([[1, 0, 2, 0], [0, 1.5, 0, 1], [-1, 0, 1, 1], [0.5, 0.5, 0.5, 0.5]]),
    "top-k": sets.TopK(6, 2),
    "grid": sets.Paths.grid(3, 4),
    "roads": sets.Paths(ROADS, "s", "t"),
    "assignments": sets.Assignments(3),
    "rankings": sets.Rankings([1, 0.6, 0.3, 0]),
    "trees": sets.SpanningTrees([(0, 1), (1, 2), (2, 3), (3, 0), (0, 2), (1, 3)]),
    "cube": sets.Cube(4),
    "ball": sets.Ball(3),
}
_GRID = sets.Paths.grid(3)
STREETS = sets.Paths(_GRID.edges, _GRID.source, _GRID.target, directed=False)

RNG = np.random.default_rng(0)
CASES = {"contexts": RNG.normal(size=(30, 3)), "labels": RNG.integers(3, size=30)}
VARIANTS = [
    *((name, {}) for name in ts_gym.ENVIRONMENTS),
    *((name, {"observation": "feedback"}) for name in ts_gym.ENVIRONMENTS),
    ("LinearExperts-v0", {"max_switches": 2, "switching_cost": 0.3}),
    ("LinearExperts-v0", {"rewards": np.random.default_rng(0).normal(size=(30, 3))}),
    ("ShortestPath-v0", {"feedback": "semi-bandit"}),
    ("TopK-v0", {"feedback": "bandit"}),
    ("NonstationaryBandit-v0", {"drift": 0.05, "noise": 2.0}),
    ("NonstationaryBandit-v0", {"means": np.random.default_rng(0).random((30, 3))}),
    ("LinearBandit-v0", {"features": "per-round"}),
    ("LinearBandit-v0", {"features": [[5, 0.1], [0, 1], [2, 2]], "theta": [0.1, 0.7]}),
    ("LinearBandit-v0", {"link": "logistic"}),
    ("BernoulliBandit-v0", {"means": stats.beta(1, 4)}),
    ("GaussianBandit-v0", {"means": lambda rng: rng.normal(size=3), "noise": [1, 2, 0]}),
    ("ShortestPath-v0", {"rows": 2, "laws": stats.expon(scale=[1, 2, 3, 4])}),
    ("ContextualBandit-v0", CASES),
    ("ContextualBandit-v0", {**CASES, "contexts": 1e9 + CASES["contexts"], "shuffle": False}),
]
IDS = [f"{name}-{'-'.join(options)}" for name, options in VARIANTS]


def reference(section, **wanted):
    values = [v for v in _REFERENCE[section]["values"] if all(v[k] == x for k, x in wanted.items())]
    assert values
    return values


def fitted(name, problem):
    """The problem, or for the agent that takes only two experts, the same with two."""
    if name != "minimax":
        return problem
    return ts_gym.Problem(2, problem.feedback, problem.horizon, problem.reward_range)


def exactly(value):
    return pytest.approx(value, rel=1e-8, abs=1e-8)


def sequence(name, horizon, n):
    """The tables on which the reference values were computed."""
    t, i = np.mgrid[1 : horizon + 1, :n]
    residues = (t * (i + 2) + i * i) % 7
    return {
        "constant": i == 0,
        "alternating": (t + i) % 2 == 1,
        "ftl_killer": np.where(t == 1, 0.5 * (i == 0), (t + i) % 2 == 1),
        "switch": i == (t > horizon // 3),
        "modular": residues / 6,
        "signed": residues / 3 - 1,
    }[name].astype(float)


def compare(env, agents, **options):
    return ts_gym.compare(env, agents, progress=False, **options)


def final_regret(agent, runs, env_id="LinearExperts-v0", **options):
    return compare(gym.make(env_id, **options), {"it": agent}, runs=runs).regret("it")[:, -1]


def assert_mean(samples, expected, errors=4):
    """The mean is within a few standard errors of its exact value."""
    error = np.std(samples) / np.sqrt(len(samples))
    assert abs(np.mean(samples) - expected) <= errors * error + 1e-9, (
        np.mean(samples),
        expected,
        error,
    )


def assert_same_mean(first, second, errors=4):
    """Two independent samples' means are within a few standard errors of each other."""
    error = np.sqrt(np.var(first) / len(first) + np.var(second) / len(second))
    assert abs(np.mean(first) - np.mean(second)) <= errors * error + 1e-9, (
        np.mean(first),
        np.mean(second),
        error,
    )


def assert_frequencies(actions, chances):
    """Each action's share is within 4.5 standard errors of its chance."""
    shares = np.bincount(actions, minlength=len(chances)) / len(actions)
    chances = np.asarray(chances)
    allowed = 4.5 * np.sqrt(chances * (1 - chances) / len(actions)) + 1e-9
    assert (abs(shares - chances) <= allowed).all(), (shares, chances)


def python(code, **options):
    """Run code in a new process, and return what it printed."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Greedy:
    """A user's agent, in plain Python."""

    def __init__(self, env, seed=None, bonus=1.0):
        self.rng, self.bonus = np.random.default_rng(seed), bonus
        self.pulls, self.wins = np.ones((2, env.action_space.n))

    def act(self, observation=None):
        return int(
            np.argmax(
                self.wins / self.pulls + self.bonus * self.rng.random(len(self.wins)) / self.pulls
            )
        )

    def update(self, action, reward, feedback=None):
        self.pulls[action] += 1
        self.wins[action] += reward
