"""How often `can_stop` is wrong when asked after every round, and how soon each agent stops.

python benchmarks/stopping.py
"""

import timeit

import gymnasium as gym
import numpy as np

import ts_gym

DELTA = 0.05
EVEN_PLAY = "epsilon-greedy(epsilon=1)"
TEN_ARMS = [0.6, 0.55] + [0.3] * 8
BERNOULLI, GAUSSIAN = "BernoulliBandit-v0", "GaussianBandit-v0"
CASES = [
    # environment, means, agents, runs, most rounds
    (BERNOULLI, TEN_ARMS, ["top-two-ts", EVEN_PLAY], 200, 300_000),
    (BERNOULLI, TEN_ARMS, ["ucb1", "beta-ts"], 200, 100_000),
    (BERNOULLI, [0.5, 0.49], ["top-two-ts"], 1000, 50_000),
    (BERNOULLI, [0.5, 0.4999], ["top-two-ts", "beta-ts"], 2000, 20_000),
    (GAUSSIAN, [1, 0.8] + [0] * 8, ["top-two-ts", EVEN_PLAY], 200, 100_000),
    (GAUSSIAN, [0.001, 0], ["top-two-ts"], 2000, 20_000),
]


def first_stops(env_id, means, name, runs, rounds):
    """Each run's first round with `can_stop`, or infinity, and whether it was wrong then."""
    envs = gym.make_vec(env_id, runs, means=means, horizon=rounds)
    agent = ts_gym.make_agent(name, envs, seed=0)
    envs.reset(seed=0)
    stops, wrong = np.full(runs, np.inf), np.zeros(runs, bool)
    for t in range(1, rounds + 1):
        actions = agent.act()
        agent.update(actions, envs.step(actions)[1])
        stopping = agent.can_stop(DELTA) & (stops > t)
        if stopping.any():
            stops[stopping] = t
            wrong |= stopping & (agent.recommend() != np.argmax(means))
            if stops.max() <= t:
                break
    return stops, wrong


def microseconds_to_ask():
    agent = ts_gym.make_agent("top-two-ts", ts_gym.Problem(10, "bandit", reward_range=(0, 1)))
    agent.update_many(list(range(10)) * 50, ([1] + [0] * 9) * 50)
    return min(timeit.repeat(lambda: agent.can_stop(DELTA), number=1000, repeat=5)) * 1000


def main():
    print("| arms | agent | runs | most rounds | stopped | wrong | median rounds | mean |")
    print("| --- " * 8 + "|")
    for env_id, means, names, runs, rounds in CASES:
        arms = f"{env_id.removesuffix('Bandit-v0')} {means[0]}, {means[1]}"
        arms += f", eight of {means[2]}" if means[2:] else ""
        for name in names:
            stops, wrong = first_stops(env_id, means, name, runs, rounds)
            counts = [runs, rounds, np.isfinite(stops).sum(), wrong.sum()]
            numbers = [*counts, np.median(stops), stops.mean()]
            cells = [f"{number:,.0f}" if number < np.inf else "" for number in numbers]
            print(f"| {arms} | {name} | {' | '.join(cells)} |", flush=True)
    print(f"\ncan_stop on ten arms: {microseconds_to_ask():.0f} microseconds")


if __name__ == "__main__":
    main()
