"""The learners that tune themselves, against their targets.

Name sections to run only those. Give paths of CSV files to add them to `experts`: price relatives
if "relatives" is in the name, or else forecasts of a column that `TRUTHS` names.
"""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
from matplotlib import cbook
from scipy import stats

import ts_gym
from ts_gym import decisions as sets
from ts_gym import theory
from ts_gym.adversaries import ADVERSARIES

from timing import compare_seconds, heading, row

TRUTHS = {"truth", "load", "five_thirty_eight"}
GRID = sets.Paths.grid(10)
STREETS = sets.Paths(GRID.edges, GRID.source, GRID.target, directed=False)


def regrets(env, agents, runs):
    return ts_gym.compare(env, agents, runs=runs, progress=False).table()["regret"][agents]


def tables():
    stocks = cbook.get_sample_data("Stocks.csv", asfileobj=False)
    names = ["IBM", "AAPL", "MSFT", "XRX", "ADBE"]
    yield "Stocks.csv, five stocks", ts_gym.read_rewards(stocks, values="prices", columns=names)
    prices = ts_gym.read_rewards(stocks, columns=["^GSPC"])["^GSPC"]
    guesses = [prices.shift().rolling(k, min_periods=1).mean() for k in (1, 2, 3, 6, 12)]
    errors = np.transpose([abs(guess - prices)[1:] for guess in guesses])
    yield "Stocks.csv, moving averages as forecasts of the S&P 500", -errors
    for path in (Path(word) for word in sys.argv[1:] if word.endswith(".csv")):
        frame = pd.read_csv(path)
        if "relatives" in path.name:
            yield path.name, ts_gym.read_rewards(path, values="relatives")
        elif truths := TRUTHS & set(frame):
            truth = frame.pop(min(truths))
            yield path.name, -frame.sub(truth, axis=0).abs()
        else:
            print(f"Skipping {path}: it has neither relatives nor a truth", file=sys.stderr)


def experts():
    agents = ["ada-tsg", "adahedge", "tsg(epsilon=adaptive)", "tsg", "ftl"]
    heading("Regret over 2,000 runs. Target: 1.25", "problem", *agents, "ada-tsg / adahedge")
    problems = {name: {"adversary": name} for name in ADVERSARIES}
    problems |= {name: {"rewards": table} for name, table in tables()}
    for name, options in problems.items():
        found = regrets(gym.make("LinearExperts-v0", **options), agents, 2000)
        row(name, *found, found["ada-tsg"] / found["adahedge"])


def combinatorial():
    horizons = (1000, 4000, 16000)
    heading(
        "Regret over 128 runs. Targets: a ratio of 1/3 on iid, and a power of 1/2 on the trap",
        *("decisions", "iid: ada-tsg", "tsg", "ratio"),
        *(f"trap, T = {horizon:,}" for horizon in horizons),
        "power of T",
    )
    for decisions in (
        *(sets.Paths.grid(side) for side in (4, 8, 12)),
        *(sets.TopK(10, 3), sets.TopK(50, 5)),
        *(sets.Assignments(side) for side in (6, 12)),
    ):
        env = gym.make("LinearExperts-v0", decisions=decisions)
        ours, theirs = regrets(env, ["ada-tsg", "tsg"], 128)
        trap = {"decisions": decisions, "adversary": "leader-trap"}
        traps = (gym.make("LinearExperts-v0", horizon=horizon, **trap) for horizon in horizons)
        trapped = [regrets(env, ["ada-tsg"], 128).item() for env in traps]
        power = np.polyfit(np.log(horizons), np.log(trapped), 1)[0]
        row(decisions, ours, theirs, ours / theirs, *trapped, power)


def search():
    """Hill-climbing on common seeds. The table that it ends on is measured on new ones."""
    heading("The worst table found. Target: below 1", "decisions", "rounds", "regret", "of bound")
    rng = np.random.default_rng(0)
    small = (sets.Experts(2), sets.Experts(5), sets.TopK(4, 2), sets.Paths.grid(3))
    for decisions in (*small, sets.Assignments(3), sets.Cube(1), sets.Ball(2)):
        for horizon in (10, 200):

            def play(table, runs=256, seed=0, decisions=decisions):
                options = {"decisions": decisions, "rewards": table, "reward_range": (-1, 1)}
                env = gym.make("LinearExperts-v0", **options)
                results = ts_gym.compare(env, ["ada-tsg"], runs=runs, seed=seed, progress=False)
                return results.regret("ada-tsg")[:, -1].mean()

            table = climb(play, decisions.n, horizon, rng)
            c = ts_gym.Problem(decisions, reward_range=(-1, 1)).constants()
            regret = play(table, runs=10_000, seed=10**6)
            bound = theory.ada_tsg_bound(horizon=horizon, G=c.G, v=c.v, W=c.W)
            row(decisions, horizon, regret, regret / bound)


def climb(regret_on, n, horizon, rng, tries=400):
    t = np.arange(horizon)[:, None]
    signs = np.where(np.arange(n) % 2, 1.0, -1.0)
    races = [
        np.where((t % 2 == 1) & (t < share * horizon), -signs, signs) for share in (0.5, 0.8, 1)
    ]
    table = max([*races, rng.choice([-1.0, 1.0], (horizon, n))], key=regret_on)
    worst = regret_on(table)
    for _ in range(tries):
        changed, start = table.copy(), rng.integers(horizon)
        stretch = changed[start : start + int(horizon ** rng.random())]
        columns = rng.random(n) < rng.choice([0.5, 1])
        fresh = rng.choice([-1, 1, rng.uniform(-1, 1)], columns.sum())
        stretch[:, columns] = fresh if rng.random() < 0.5 else -stretch[:, columns]
        if (regret := regret_on(changed)) >= worst:
            worst, table = regret, changed
    return table


def delays():
    """Each street's delay is uniform from a half to one and a half of its mean."""
    rng = np.random.default_rng(7)
    for name, means in {
        "means from 1 to 10": rng.uniform(1, 10, STREETS.n),
        "log-normal means": rng.lognormal(0, 1, STREETS.n),
        "means from 1 to 100, even in the log": 10 ** rng.uniform(0, 2, STREETS.n),
    }.items():
        yield name, stats.uniform(means / 2, means)


def roads():
    heading(
        "Regret on a two-way 10 x 10 grid, over 64 runs. Targets: 1/10 and 1/3",
        *("delays", "rounds", "ada-tsg", "tsg", "ratio", "comb-gaussian-ts", "comb-ts", "ratio"),
    )
    pairs = {"full": ["ada-tsg", "tsg"], "semi-bandit": ["comb-gaussian-ts", "comb-ts"]}
    for name, laws in delays():
        for horizon in (1000, 10_000):
            cells = []
            for feedback, agents in pairs.items():
                options = {"laws": laws, "feedback": feedback, "horizon": horizon}
                env = gym.make("ShortestPath-v0", decisions=STREETS, **options)
                ours, theirs = regrets(env, agents, 64)
                cells += [ours, theirs, ours / theirs]
            row(name, f"{horizon:,}", *cells)


def bandit():
    agents = ["lin-ts", "uniform"]
    heading("Regret on iid under bandit feedback: 64 runs, 3,000 rounds", "decisions", *agents)
    for decisions in (sets.Paths.grid(4), sets.TopK(20, 4), sets.Assignments(5), sets.Ball(10)):
        env = gym.make("LinearExperts-v0", decisions=decisions, feedback="bandit", horizon=3000)
        row(decisions, *regrets(env, agents, 64))


def cost():
    heading("ns a round. Target: 2.2", "decisions", "runs", "ada-tsg", "tsg", "ratio")
    for decisions in (
        *(sets.Experts(n) for n in (2, 10, 5000)),
        sets.Finite(np.random.default_rng(0).integers(0, 2, (100, 30))),
        *(sets.TopK(10, 3), sets.TopK(3000, 100)),
        *(sets.Paths.grid(4), sets.Paths.grid(40)),
        *(sets.Assignments(5), sets.Assignments(40)),
        *(sets.Cube(5000), sets.Ball(5000), STREETS),
    ):
        name = "ShortestPath-v0" if decisions.clips_scores else "LinearExperts-v0"
        for runs in (1, 128) if decisions.n < 1000 else (1,):
            horizon = 2 * 10**7 // (decisions.n * runs)
            env = gym.make(name, decisions=decisions, horizon=horizon)
            ours, theirs = (
                compare_seconds(env, agent, runs) / (runs * horizon) * 1e9
                for agent in ("ada-tsg", "tsg")
            )
            row(decisions, runs, ours, theirs, ours / theirs)


if __name__ == "__main__":
    sections = [experts, combinatorial, search, roads, bandit, cost]
    for section in [s for s in sections if s.__name__ in sys.argv] or sections:
        section()
