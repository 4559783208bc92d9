"""Speed against the yardsticks, timed in the same run. Name sections to run only those."""

import tempfile
from functools import partial

import gymnasium as gym
import numpy as np
from scipy import stats

from ts_gym.decisions import Paths, TopK

import yardsticks
from timing import (
    compare_seconds,
    comparison,
    heading,
    in_turn,
    python_seconds,
    row,
    run_sections,
    seconds,
)

RNG = np.random.default_rng(0)
VARIATIONS = {
    "availability=0.7": {"availability": 0.7},
    "delay=10": {"delay": 10},
    "delay=1000": {"delay": 1000},
    "batch=100": {"batch": 100},
}


def problem(agent, n, horizon):
    """An environment, and the plain loop on the same problem as a function of the runs."""
    plain = getattr(yardsticks, agent.replace("-", "_"))
    if agent in ("tsg", "fpl"):
        table = RNG.random((horizon, n))
        return gym.make("LinearExperts-v0", rewards=table), lambda runs: plain(
            RNG, table, runs, 4 / horizon
        )
    if agent.startswith("lin-"):
        features, theta = RNG.normal(size=(n, 5)) / 5**0.5, RNG.normal(size=5) / 5**0.5
        env = gym.make("LinearBandit-v0", features=features, theta=theta, horizon=horizon)
        return env, lambda runs: plain(RNG, features, theta, runs, horizon)
    means = np.linspace(0.1, 0.9, n)
    return gym.make("BernoulliBandit-v0", means=means, horizon=horizon), lambda runs: plain(
        RNG, means, runs, horizon
    )


def against_plain(agent, env, plain, runs):
    """Nanoseconds a round: the plain loop's, ours, and their ratio."""
    horizon = env.unwrapped.problem.horizon
    few = runs if runs * horizon <= 200_000 else max(1, runs // 8)
    theirs, ours = in_turn(partial(plain, few), comparison(env, agent, runs))
    theirs, ours = theirs / few / horizon * 1e9, ours / runs / horizon * 1e9
    return theirs, ours, theirs / ours


def headline():
    heading(
        "compare on one core, 10,000 rounds", "agent", "arms", "runs", "plain ns", "our ns", "ratio"
    )
    for agent in ("gaussian-ts", "beta-ts", "tsg", "fpl"):
        for n, runs in ((2, 1000), (10, 256), (100, 256), (10, 100), (37, 1000)):
            row(agent, n, runs, *against_plain(agent, *problem(agent, n, 10_000), runs))


def single_run():
    heading("compare on a single run, 200,000 rounds", "agent", "2 arms", "10 arms", "100 arms")
    for agent in ("gaussian-ts", "beta-ts", "tsg", "fpl"):
        row(agent, *(against_plain(agent, *problem(agent, n, 200_000), 1)[2] for n in (2, 10, 100)))


def rivals():
    heading("10 arms, 256 runs of 10,000 rounds", "agent", "plain ns", "our ns", "ratio")
    indices = ["ucb1", "kl-ucb", "moss", "sw-ucb", "epsilon-greedy"]
    for agent in ["discounted-ts", *indices, "exp3", "tsallis-inf", "lin-ts", "lin-ucb"]:
        row(agent, *against_plain(agent, *problem(agent, 10, 10_000), 256))


def decision_sets():
    heading("TSG, 64 runs of 1,000 rounds", "decisions", "plain ns", "our ns", "ratio")
    grid = Paths.grid(20)
    tails, heads = (np.array(grid.edges) @ [20, 1]).T.copy()
    for name, decisions, plain, extra in (
        ("20 x 20 grid", grid, yardsticks.tsg_paths, (tails, heads)),
        ("top 10 of 1,000", TopK(1000, 10), yardsticks.tsg_top_k, (10,)),
    ):
        table = RNG.random((1000, decisions.n))
        env = gym.make("LinearExperts-v0", decisions=decisions, rewards=table)
        row(
            name,
            *against_plain("tsg", env, lambda runs: plain(RNG, table, runs, 0.004, *extra), 64),
        )


def growth():
    heading("ns a round for each coordinate, 16 runs", "agent", "100", "1,000", "10,000", "100,000")
    problems = {
        "tsg, experts": lambda n, T: gym.make("LinearExperts-v0", n_experts=n, horizon=T),
        "tsg, grid": lambda n, T: gym.make(
            "ShortestPath-v0", rows=round((n / 2) ** 0.5), horizon=T
        ),
        "gaussian-ts": lambda n, T: gym.make("BernoulliBandit-v0", n_arms=n, horizon=T),
        "beta-ts": lambda n, T: gym.make("BernoulliBandit-v0", n_arms=n, horizon=T),
        "ucb1": lambda n, T: gym.make("BernoulliBandit-v0", n_arms=n, horizon=T),
    }
    for name, build in problems.items():
        envs = [build(n, max(100, 2_000_000 // n)) for n in (100, 1000, 10_000, 100_000)]
        cells = [
            16 * env.unwrapped.problem.horizon * env.unwrapped.problem.decisions.n for env in envs
        ]
        row(
            name,
            *(
                compare_seconds(env, name.split(",")[0], 16, repeats=1) / c * 1e9
                for env, c in zip(envs, cells, strict=True)
            ),
        )


def vector_steps():
    heading("A step of 256 copies, 10 arms", "environment", "yardstick µs", "our µs", "ratio")
    means = np.linspace(0.1, 0.9, 10)

    def stepping(env):
        env.reset(seed=0)
        actions = RNG.integers(0, 10, 256)
        return seconds(lambda: [env.step(actions) for _ in range(200)]) / 200 * 1e6

    synced = stepping(gym.vector.SyncVectorEnv([lambda: yardsticks.NumpyBandit(means, 1000)] * 256))
    for name, options in (("BernoulliBandit-v0", {"means": means}), ("LinearExperts-v0", {})):
        ours = stepping(gym.make_vec(name, 256, **options))
        row(name, synced, ours, synced / ours)


def variations():
    heading("Time over the plain game's", "agent", "arms", "runs", *map(str, VARIATIONS))
    for agent in ("gaussian-ts", "beta-ts", "ucb1", "exp3", "tsg", "lin-ts"):
        for n, runs in ((10, 256), (100, 256), (37, 1)):
            plain, _ = problem(agent, n, 10_000 if runs > 1 else 200_000)
            usual, ratios = compare_seconds(plain, agent, runs, repeats=5), []
            for options in VARIATIONS.values():
                if agent == "tsg" and "availability" in options:
                    ratios.append("")
                else:
                    env = gym.make(plain.spec, **options)
                    ratios.append(compare_seconds(env, agent, runs, repeats=5) / usual)
            row(agent, n, runs, *ratios)


def laws():
    heading("gaussian-ts on 10 arms, 256 runs of 10,000 rounds", "rewards", "our ns")
    means = np.linspace(0.1, 0.9, 10)
    for name, options in (
        ("GaussianBandit-v0", None),
        ("scipy.stats.norm", stats.norm(means)),
        ("scipy.stats.t(3)", stats.t(3, means)),
        ("1,000 observed for each arm", RNG.normal(means[:, None], size=(10, 1000))),
    ):
        if options is None:
            env = gym.make(name, means=means, horizon=10_000)
        else:
            env = gym.make("Bandit-v0", laws=options, horizon=10_000)
        row(name, compare_seconds(env, "gaussian-ts", 256) / 256 / 10_000 * 1e9)


def second_core():
    heading("256 runs of 20,000 rounds", "agent", "arms", "gain from the second core")
    for agent in ("gaussian-ts", "tsg"):
        for n in (10, 100):
            env, _ = problem(agent, n, 20_000)
            row(
                agent,
                n,
                compare_seconds(env, agent, 256, 1, 5) / compare_seconds(env, agent, 256, 2, 5),
            )


def start_up():
    heading("New processes", "what", "seconds")
    for module in ("gymnasium", "ts_gym"):
        row(f"import {module}", min(python_seconds("-c", f"import {module}") for _ in range(10)))
    with tempfile.TemporaryDirectory() as cache:
        for when in ("first time", "afterwards"):
            row(
                f"ts-gym compare, {when}",
                python_seconds("-m", "ts_gym", "compare", NUMBA_CACHE_DIR=cache),
            )
    for name, agent in (
        ("BernoulliBandit-v0", "gaussian-ts"),
        ("BernoulliBandit-v0", "beta-ts"),
        ("LinearExperts-v0", "tsg"),
        ("ShortestPath-v0", "fpl-gr"),
        ("LinearBandit-v0", "lin-ts"),
    ):
        with tempfile.TemporaryDirectory() as cache:
            code = f"import ts_gym; ts_gym.compare({name!r}, [{agent!r}])"
            cold, warm = (python_seconds("-c", code, NUMBA_CACHE_DIR=cache) for _ in range(2))
        row(f"compiling {agent} on {name}, from an empty cache", cold - warm)


if __name__ == "__main__":
    run_sections(
        headline,
        single_run,
        rivals,
        decision_sets,
        growth,
        vector_steps,
        variations,
        laws,
        second_core,
        start_up,
    )
