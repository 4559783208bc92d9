"""How often the intervals of `evaluate` cover the truth, and the memory that a long log takes.

python benchmarks/logs.py coverage [LOGS]
python benchmarks/logs.py memory
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import ts_gym

MEANS = np.array([0.3, 0.5, 0.4, 0.45])
SKEWED = np.array([0.5, 0.1, 0.25, 0.15])
SLOPES = np.array([[0.3, 0.0], [-0.2, 0.2], [0.0, -0.3]])
KINDS = np.array([(x, y) for x in (-1, -0.3, 0.3, 1) for y in (-1, -0.3, 0.3, 1)])
COLUMNS = {"action": "arm", "reward": "reward", "propensity": "chance"}
ROWS = 4_000
CASES = 20_000
TRUE_RUNS = 2_000
LONG_LOG = 10**7


def taught(name, problem, history):
    agent = ts_gym.make_agent(name, problem, seed=0)
    for arm, reward, observation in history:
        agent.update(arm, reward, observation=observation)
    return agent


class Arms:
    """Bernoulli arms, logged with fixed chances."""

    learners = ["beta-ts", "ucb1", "epsilon-greedy", "exp3"]
    context = None

    def __init__(self, chances):
        self.chances = chances
        history = [(arm, reward, None) for arm, reward in [(0, 0), (1, 1), (1, 1), (2, 0), (3, 1)]]
        self.policy = taught("beta-ts", ts_gym.Problem(4, "bandit", None, (0, 1)), history)
        self.policy_value = self.policy.probabilities() @ MEANS

    def logs(self, count, rng):
        for _ in range(count):
            arms = rng.choice(4, ROWS, p=self.chances)
            rewards = rng.random(ROWS) < MEANS[arms]
            yield pd.DataFrame({"arm": arms, "reward": rewards, "chance": self.chances[arms]})

    def env(self, horizon):
        return gym.make("BernoulliBandit-v0", means=MEANS, horizon=horizon)

    def best_reward(self):
        return MEANS.max()


class Cases:
    """Clicks that depend on a context, logged by a lin-ts that learns, and keeps exploring."""

    learners = ["lin-ts", "lin-ucb"]
    context = ["x", "y"]

    def __init__(self, rng):
        self.kinds = rng.integers(len(KINDS), size=CASES)
        self.contexts = KINDS[self.kinds]
        self.rewards = (rng.random((CASES, 3)) < 0.5 + self.contexts @ SLOPES.T).astype(float)
        history = [(t % 3, self.rewards[t, t % 3], self.contexts[t]) for t in range(90)]
        problem = ts_gym.Problem(3, "bandit", None, (0, 1), n_context=2)
        self.policy = taught("lin-ucb", problem, history)
        chances = np.array([self.policy.probabilities(x) for x in KINDS])[self.kinds]
        self.policy_value = (chances * self.rewards).sum(1).mean()

    def logs(self, count, rng):
        """The logger has a copy for each log, which learns after each quarter of it."""
        logger = ts_gym.make_agent("lin-ts(v=12)", self.policy.problem, seed=0)
        logger.reset_as_batch(count, 0)
        quarters = [self.quarter(logger, count, rng) for _ in range(4)]
        for cases, arms, chances in zip(*np.concatenate(quarters, 1).swapaxes(1, 2), strict=True):
            cases, arms = cases.astype(int), arms.astype(int)
            log = pd.DataFrame(self.contexts[cases], columns=self.context)
            yield log.assign(arm=arms, reward=self.rewards[cases, arms], chance=chances)

    def quarter(self, logger, count, rng):
        by_kind = np.array([logger.probabilities(np.tile(x, (count, 1))) for x in KINDS])
        cases = rng.integers(CASES, size=(ROWS // 2, count))
        every = by_kind[self.kinds[cases], np.arange(count)]
        arms = (every.cumsum(2)[..., :-1] < rng.random((*cases.shape, 1))).sum(2)
        for case, arm in zip(cases, arms, strict=True):
            logger.update(arm, self.rewards[case, arm], observation=self.contexts[case])
        return cases, arms, np.take_along_axis(every, arms[..., None], 2)[..., 0]

    def env(self, horizon):
        tables = {"contexts": self.contexts, "rewards": self.rewards}
        return gym.make("ContextualBandit-v0", **tables, horizon=horizon)

    def best_reward(self):
        return self.rewards.max(1).mean()


def true_values(world, learner, rows):
    """By `compare`, over as many rounds as each log gave."""
    rounds = np.unique(np.maximum(rows, 1))
    env = world.env(int(rounds[-1]))
    results = ts_gym.compare(env, [learner], runs=TRUE_RUNS, checkpoints=rounds, workers=1)
    regrets = results.outcomes[learner].curve.mean(0)
    return world.best_reward() - np.interp(rows, results.rounds, regrets / results.rounds)


def coverage(count):
    rng = np.random.default_rng(0)
    worlds = {"uniform": Arms(np.full(4, 0.25)), "skewed": Arms(SKEWED), "lin-ts": Cases(rng)}
    print("| log | agent | rows | value | truth | half the interval | covered |")
    print("| --- " * 7 + "|")
    for name, world in worlds.items():
        agents = {**{label: label for label in world.learners}, "fixed": world.policy}
        tables = pd.concat(
            ts_gym.evaluate(log, agents, **COLUMNS, context=world.context, seed=seed)
            for seed, log in enumerate(world.logs(count, rng))
        )
        for label in agents:
            value, low, high, rows = (column.to_numpy() for _, column in tables.loc[label].items())
            truth = world.policy_value if label == "fixed" else true_values(world, label, rows)
            covered = np.mean((low <= truth) & (truth <= high))
            print(
                f"| {name} | {label} | {rows.mean():,.0f} | {value.mean():.4f} "
                f"| {np.mean(truth):.4f} | {np.mean(high - low) / 2:.3f} | {covered:.1%} |",
                flush=True,
            )


def write_long_log(path):
    """In pieces, since the child that reads it starts with this process's peak of memory."""
    rng, size = np.random.default_rng(0), LONG_LOG // 100
    with open(path, "wb") as file:
        for first in range(0, LONG_LOG, size):
            arms = rng.choice(4, size, p=SKEWED)
            piece = {
                "time": np.datetime64("2024-01-01T00:00:00") + np.arange(first, first + size),
                "arm": np.array(["red", "green", "blue", "black"])[arms],
                "reward": (rng.random(size) < MEANS[arms]).astype(int),
                "chance": SKEWED[arms],
                "age": rng.integers(18, 90, size),
            }
            options = pyarrow.csv.WriteOptions(include_header=not first)
            pyarrow.csv.write_csv(pa.table(piece), file, options)


def memory():
    with tempfile.TemporaryDirectory() as folder:
        path, policy = Path(folder, "log.csv"), Path(folder, "policy.agent")
        write_long_log(path)
        problem = ts_gym.Problem(
            ["red", "green", "blue", "black"], "bandit", None, (0, 1), n_context=1
        )
        ts_gym.make_agent("lin-ts", problem, seed=0).save(policy)
        flags = [f"--{role}={name}" for role, name in COLUMNS.items()]
        flags += ["--context=age", "--agent=beta-ts", f"--policy={policy}"]
        subprocess.run([sys.executable, "-m", "ts_gym", "evaluate", path, *flags], check=True)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(f"\nThe file has {path.stat().st_size / 1e6:.0f} MB.")
        print(f"It took {peak / 1e9:.2f} GB, and {used.ru_utime + used.ru_stime:.0f} s of CPU.")


if __name__ == "__main__":
    if sys.argv[1:2] == ["memory"]:
        memory()
    else:
        coverage(int(sys.argv[2]) if sys.argv[2:] else 1000)
