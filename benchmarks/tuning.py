"""How good TSG's default noise is. These are regrets, not timings."""

import gymnasium as gym
import numpy as np

import ts_gym
from ts_gym import decisions as sets
from ts_gym.adversaries import ADVERSARIES

from timing import heading, row

HORIZON, FACTORS = 1000, 2.0 ** np.arange(-4, 5)
RNG = np.random.default_rng(0)
TWO_ROADS = [
    edge
    for road in "ab"
    for edge in zip(
        ["s", *((road, i) for i in range(9))], [*((road, i) for i in range(9)), "t"], strict=True
    )
]
SETS = [
    sets.Experts(10),
    sets.Finite(RNG.integers(0, 2, (30, 12))),
    sets.TopK(10, 3),
    sets.TopK(100, 10),
    sets.Paths.grid(4),
    sets.Paths.grid(12),
    sets.Paths.grid(20),
    sets.Paths(TWO_ROADS, "s", "t"),
    sets.Assignments(6),
    sets.Assignments(12),
    sets.Rankings(1 / np.log2(np.arange(2, 12))),
    sets.SpanningTrees(sets.Paths.grid(5).edges),
    sets.Cube(20),
    sets.Ball(5),
    sets.Ball(100),
]


def hard_problems(decisions):
    """Every adversary, and tables in which decisions race for a while and then one runs away."""
    for adversary in ADVERSARIES:
        env = gym.make(
            "LinearExperts-v0", decisions=decisions, adversary=adversary, horizon=HORIZON
        )
        yield env
    low, high = env.unwrapped.problem.reward_range
    z, t = RNG.normal(size=decisions.n), np.arange(HORIZON)[:, None]
    first, last = decisions.argmax(z), decisions.argmax(-z)
    duel = (first > last, last > first) if (first != last).any() else (z > 0, z < 0)
    for one, other in ((z > 0, z < 0), duel):
        for race in (0, 0.7, 0.9, 0.97, 1):
            table = np.where(np.where((t % 2 == 1) & (t < race * HORIZON), other, one), high, low)
            yield gym.make(
                "LinearExperts-v0", decisions=decisions, rewards=table, reward_range=(low, high)
            )


def default_epsilon():
    heading(
        "Worst regret over 17 problems, T = 1,000",
        "decisions",
        "default",
        "best of a sweep",
        "ratio",
        "best epsilon / default",
    )
    for decisions in SETS:
        worst = np.zeros(len(FACTORS))
        for env in hard_problems(decisions):
            agents = [
                f"tsg(epsilon={ts_gym.make_agent('tsg', env).epsilon * factor})"
                for factor in FACTORS
            ]
            worst = np.maximum(
                worst,
                ts_gym.compare(env, agents, runs=64, progress=False).table()["regret"].to_numpy(),
            )
        default = worst[FACTORS == 1].item()
        row(decisions, default, worst.min(), default / worst.min(), FACTORS[worst.argmin()])


if __name__ == "__main__":
    default_epsilon()
