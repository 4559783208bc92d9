"""The cells of width.py that play an environment."""

from functools import partial

import gymnasium as gym
import numpy as np

import ts_gym
from ts_gym import decisions as sets
from ts_gym.rules.agent import suitable_agents

import yardsticks
from timing import Cell, command, comparison, play

WORK = 3 * 10**6  # coordinates x rounds x runs in one cell of compare
SHORT = 11  # rounds
LONGEST = {"gittins": 307, "minimax": 1009}  # their tables grow with the horizon


def environments(n):
    """(label, id, options) with about n coordinates."""
    rng = np.random.default_rng(0)
    side, rows = max(2, round(n**0.5)), max(2, round((n / 2) ** 0.5))
    sizes = {
        "ShortestPath-v0": {"rows": rows},
        "TopK-v0": {"n_experts": n, "k": 1 + n // 10},
        "LinearExperts-v0": {"n_experts": n},
        "Bandit-v0": {"laws": f"t(3, loc={np.linspace(0, 1, n).tolist()})"},
        "ContextualBandit-v0": {},
    }
    for name in ts_gym.ENVIRONMENTS:
        yield name, name, sizes.get(name, {"n_arms": n})

    yield "prior", "BernoulliBandit-v0", {"n_arms": n, "means": "beta(2, 5)"}
    yield "observed laws", "Bandit-v0", {"laws": rng.random((n, 211))}
    yield "availability", "BernoulliBandit-v0", {"n_arms": n, "availability": 0.7}
    yield "delay", "BernoulliBandit-v0", {"n_arms": n, "delay": 7}
    yield "batch", "LinearExperts-v0", {"n_experts": n, "batch": 7}
    yield "logistic", "LinearBandit-v0", {"n_arms": n, "link": "logistic"}
    yield "mixture", "LinearExperts-v0", {"n_experts": n, "adversary": ["iid", "leader-trap"]}
    yield "two-way streets", "ShortestPath-v0", {"rows": rows, "directed": False}
    yield "semi-bandit", "ShortestPath-v0", {"rows": rows, "feedback": "semi-bandit"}
    if n < 1000:
        labels = np.resize(np.arange(side), 50_021)
        table = {"contexts": rng.normal(size=(len(labels), side)), "labels": labels}
        yield "table of contexts", "ContextualBandit-v0", table

    for decisions in (
        sets.Finite(rng.integers(0, 2, (side, side))),
        sets.Assignments(side),
        sets.Rankings(1 / np.arange(1, n + 1)),
        sets.SpanningTrees(sets.Paths.grid(rows).edges),
        sets.Cube(n),
        sets.Ball(n),
    ):
        yield type(decisions).__name__, "LinearExperts-v0", {"decisions": decisions}


def problems(n, run_counts):
    """Each label, with a function that gives its cells."""
    return {
        label: partial(cells, name, options, n, run_counts)
        for label, name, options in environments(n)
    }


def cells(name, options, n, run_counts):
    problem = gym.make(name, horizon=SHORT, **options).unwrapped.problem
    agents, n = suitable_agents(problem), max(problem.decisions.n, n)
    for agent in agents:
        yield from cells_of(agent, name, options, n, run_counts)
    if name == "BernoulliBandit-v0" and not (problem.masked or problem.is_late):
        env = gym.make(name, horizon=n + 101, **options)
        runs = min(1000, WORK // (n * (n + 101)))
        if runs > 1:
            job = comparison(env, yardsticks.NumpyTS, runs)
            yield Cell(n, "NumPy", "batched", "vector", runs, n + 101, job)
    if n < 1000 and all(isinstance(value, str | int | float | list) for value in options.values()):
        # Once for all agents, since drawing its plot takes longer than they do.
        words = [f"--set={key}={value}" for key, value in (options | {"horizon": 101}).items()]
        words += [f"--agent={agent}" for agent in agents]
        job = partial(command, "compare", name, "--workers=1", *words, with_folder=True)
        yield Cell(n, "all", "command", "compiled", 100 * len(agents), 101, job)


def cells_of(agent, name, options, n, run_counts):
    def make(rounds, copies=None):
        rounds = min(rounds, LONGEST.get(agent, rounds))
        if copies:
            return gym.make_vec(name, copies, horizon=rounds, **options), rounds
        return gym.make(name, horizon=rounds, **options), rounds

    for runs in run_counts:
        horizon = int(np.clip(WORK // (n * runs), 13, 50_021))
        if runs * n <= WORK // 10:
            env, rounds = make(horizon)
            yield Cell(n, agent, "compare", "compiled", runs, rounds, comparison(env, agent, runs))
        if runs > 1 and runs * n <= WORK // 30:
            env, rounds = make(min(horizon // 3, 101), runs)
            yield Cell(n, agent, "vector", "vector", runs, rounds, episodes(env, agent, 1))

    env, rounds = make(min(503, WORK // (3 * n)))
    yield Cell(n, agent, "loop", "python", 1, rounds, episodes(env, agent, 1))
    if n < 100:
        env, rounds = make(SHORT)
        yield Cell(n, agent, "short loop", "python", 23, rounds, episodes(env, agent, 23))
        yield Cell(
            n, agent, "short compare", "compiled", 2003, rounds, comparison(env, agent, 2003)
        )


def episodes(env, name, count):
    agent = ts_gym.make_agent(name, env, seed=0)
    agent.reset()
    env.reset()

    def job():
        for seed in range(count):
            agent.reset(seed)
            play(env, agent, seed)

    return job
