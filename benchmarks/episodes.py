"""Short episodes, resets and very many arms, against the yardsticks. Name sections to run those."""

from functools import partial

import gymnasium as gym
import numpy as np

import ts_gym

import yardsticks
from speed import RNG, against_plain, problem
from timing import comparison, heading, in_turn, play, row, run_sections, seconds

AGENTS = ("gaussian-ts", "beta-ts", "tsg", "fpl")


def loop():
    heading("The Python loop, with resets", "agent", "arms", "10 rounds", "100", "1,000")
    for name, n in [*((name, 10) for name in AGENTS), ("gaussian-ts", 3), ("gaussian-ts", 37)]:
        row(name, n, *(_loop_ratio(name, n, horizon) for horizon in (10, 100, 1000)))


def _loop_ratio(name, n, horizon):
    env, _ = problem(name, n, horizon)
    agent, episodes = ts_gym.make_agent(name, env), 10_000 // horizon

    def ours():
        for seed in range(episodes):
            agent.reset(seed)
            play(env, agent, seed)

    theirs = partial(yardsticks.numpy_loop, RNG, np.linspace(0.1, 0.9, n), episodes, horizon)
    return _times_faster(theirs, ours)


def _times_faster(theirs, ours):
    their_seconds, our_seconds = in_turn(theirs, ours, repeats=15)
    return their_seconds / our_seconds


def resets():
    heading("µs for a reset", "environment", "single", "256 copies")
    for name in ts_gym.ENVIRONMENTS:
        single, vector = gym.make(name), gym.make_vec(name, 256)
        row(name, _microseconds(single.reset), _microseconds(vector.reset))


def _microseconds(job):
    return seconds(lambda: [job() for _ in range(30)]) / 30 * 1e6


def short_runs():
    shapes = (10, 10_000, 10), (10, 1000, 100), (3, 7001, 17), (23, 2003, 61)
    heading("compare", "agent", *(f"{runs:,} x {t} rounds, {n} arms" for n, runs, t in shapes))
    for name in AGENTS:
        row(name, *(_ratio(name, *shape) for shape in shapes))


def many_arms():
    shapes = (1000, 64, 1500), (1000, 64, 5000), (3001, 16, 6007), (7001, 2, 11_003)
    heading("compare", "agent", *(f"{runs} x {t:,} rounds, {n:,} arms" for n, runs, t in shapes))
    for name in AGENTS:
        row(name, *(_ratio(name, *shape) for shape in shapes))


def _ratio(name, n, runs, horizon):
    return against_plain(name, *problem(name, n, horizon), runs)[2]


def batched():
    heading("A NumPy agent in compare", "arms", "runs", "rounds", "ratio to NumPy over all runs")
    for n, runs, horizon in (10, 100, 1000), (10, 1000, 1000), (3, 5003, 101), (100, 256, 1000):
        means = np.linspace(0.1, 0.9, n)
        env = gym.make("BernoulliBandit-v0", means=means, horizon=horizon)
        theirs = partial(yardsticks.numpy_over_runs, RNG, means, runs, horizon)
        row(n, runs, horizon, _times_faster(theirs, comparison(env, yardsticks.NumpyTS, runs)))


if __name__ == "__main__":
    run_sections(loop, resets, short_runs, many_arms, batched)
