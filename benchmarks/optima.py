"""The cost and the error of the Gittins table, and its regret beside the optimum.

python benchmarks/optima.py
"""

import time

import gymnasium as gym
import numba
import numpy as np

import ts_gym
from ts_gym import theory
from ts_gym.numerics.gittins_table import GittinsTable

STATES = 900
RUNS = 50_000


@numba.njit
def exact_index(a, b, left):
    """Dinkelbach's method: each price is the ratio of the best rule at the price before."""
    price, ratio = -1.0, a / (a + b)
    while ratio > price + 1e-14:
        price = ratio
        rewards, stays = np.zeros(left + 1), np.zeros(left + 1)
        for pulls in range(left - 1, -1, -1):
            for wins in range(pulls + 1):
                mean = (a + wins) / (a + b + pulls)
                reward = mean * (1 + rewards[wins + 1]) + (1 - mean) * rewards[wins]
                stay = 1 + mean * stays[wins + 1] + (1 - mean) * stays[wins]
                goes_on = pulls == 0 or reward > price * stay
                rewards[wins] = reward * goes_on
                stays[wins] = stay * goes_on
        ratio = rewards[0] / stays[0]
    return ratio


def errors(table, rng):
    """A third of the states have few pulls, and a third have few rounds left."""
    for state in range(STATES):
        span = int(rng.integers(table.horizon)) + 1
        few = int(span ** rng.random())
        pulls = (int(rng.integers(span)), few - 1, span - few)[state % 3]
        wins = int(rng.integers(pulls + 1))
        losses, left = pulls - wins, span - pulls
        index = (1 + wins) / (2 + pulls) + table.bonus(0, wins, losses, left)
        yield abs(index - exact_index(1.0 + wins, 1.0 + losses, left))


def main():
    uniform = ((1.0, 1.0),)
    GittinsTable(uniform, 2)  # compiles
    print("| horizon | seconds | MB | median error | largest |")
    for horizon in (10, 100, 500, 1000, 2000):
        start = time.process_time()
        table = GittinsTable(uniform, horizon)
        seconds = time.process_time() - start
        found = list(errors(table, np.random.default_rng(0)))
        cost = f"{seconds:.2f} | {table.bonuses.nbytes / 1e6:.1f}"
        print(f"| {horizon:,} | {cost} | {np.median(found):.0e} | {max(found):.0e} |")

    print("\n| arms | rounds | gittins | beta-ts | bayes_regret |")
    for arms, horizon in ((2, 100), (5, 10), (10, 100), (50, 100), (10, 1000)):
        env = gym.make("BernoulliBandit-v0", n_arms=arms, horizon=horizon)
        results = ts_gym.compare(env, ["gittins", "beta-ts"], runs=RUNS, progress=False)
        finals = [results.regret(agent)[:, -1] for agent in ("gittins", "beta-ts")]
        regrets = " | ".join(f"{x.mean():.2f} ± {x.std() / RUNS**0.5:.2f}" for x in finals)
        least = f"{theory.bayes_regret(horizon):.3f}" if arms == 2 else ""
        print(f"| {arms} | {horizon:,} | {regrets} | {least} |")


if __name__ == "__main__":
    main()
