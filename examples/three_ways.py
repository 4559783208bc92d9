"""One agent written three ways, plain, batched and compiled, with the time that each takes.

It is Gaussian Thompson sampling with a N(0, 1) prior: pull the largest draw from
N(total / (pulls + 1), 1 / (pulls + 1)).
"""

import math
import time
from typing import NamedTuple

import gymnasium as gym
import numpy as np

import ts_gym
from ts_gym.extending import NormalSampler, compiled

RUNS, HORIZON = 200, 1000


class Plain:
    """One run at a time."""

    def __init__(self, env, seed):
        self.rng = np.random.default_rng(seed)
        self.weights = np.ones(env.action_space.n)
        self.totals = np.zeros(env.action_space.n)

    def act(self, observation):
        z = self.rng.standard_normal(self.totals.shape)
        return np.argmax(self.totals / self.weights + z / np.sqrt(self.weights))

    def update(self, arm, reward, feedback):
        self.weights[arm] += 1
        self.totals[arm] += reward


class Batched:
    """Many runs at once: `env` is a vector environment, and every array has a row for each run."""

    batched = True

    def __init__(self, env, seed):
        self.rng = np.random.default_rng(seed)
        self.runs = np.arange(env.num_envs)
        self.weights = np.ones((env.num_envs, env.single_action_space.n))
        self.totals = np.zeros_like(self.weights)

    def act(self, observations):
        z = self.rng.standard_normal(self.totals.shape)
        return np.argmax(self.totals / self.weights + z / np.sqrt(self.weights), axis=1)

    def update(self, arms, rewards, feedback):
        self.weights[self.runs, arms] += 1
        self.totals[self.runs, arms] += rewards


class Belief(NamedTuple):
    weight: float
    total: float


class Compiled(NormalSampler):
    """Formulas about one arm, which ts-gym applies to every arm of every run."""

    def first_belief(self):
        return Belief(weight=1.0, total=0.0)

    @compiled
    def sample(self, arm, z):
        return arm.total / arm.weight + z / math.sqrt(arm.weight)

    @compiled
    def updated(self, arm, reward):
        return Belief(arm.weight + 1, arm.total + reward)


env = gym.make("BernoulliBandit-v0", means=np.linspace(0.1, 0.9, 10), horizon=HORIZON)
print(f"{RUNS} runs of {HORIZON:,} rounds, on one core")
print(f"{'agent':10}{'regret':>8}{'first call, s':>15}{'again, s':>10}{'ns a round':>12}")
for agent in (Plain, Batched, Compiled):
    seconds = []
    for _ in range(2):  # the first call also compiles
        start = time.perf_counter()
        results = ts_gym.compare(env, [agent], runs=RUNS, workers=1, progress=False)
        seconds.append(time.perf_counter() - start)
    first, again = seconds
    regret = results.regret(agent.__name__)[:, -1].mean()
    each = again / (RUNS * HORIZON) * 1e9
    print(f"{agent.__name__:10}{regret:8.1f}{first:15.3f}{again:10.3f}{each:12,.0f}")
