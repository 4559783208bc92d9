"""The bandit table of Duan et al., "RL^2" (2016), as regret. It needs the extra `rl`."""

import argparse
from functools import partial

import gymnasium as gym

import ts_gym
from ts_gym import rl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, help="of training, in place of each network's default")
parser.add_argument("--runs", type=int, default=10_000)
options = parser.parse_args()

agents = {
    "gittins": "gittins",
    "beta-ts": "beta-ts",
    "ucb1": "ucb1",
    "greedy": "epsilon-greedy(epsilon=0, initial=0.5)",
    "ppo": partial(rl.PPOAgent, steps=options.steps),
}
recurrent = {"recurrent-ppo": partial(rl.RecurrentPPOAgent, steps=options.steps)}

print("| rounds | arms |", " | ".join([*agents, *recurrent]), "|")
print("| --- " * (len(agents) + 3) + "|")
for horizon in (10, 100):
    for n_arms in (5, 10, 50):
        bandit = partial(gym.make, "BernoulliBandit-v0", n_arms=n_arms, horizon=horizon)
        # The recurrent network is shown only the last round. Both environments make the same draws.
        contests = [(bandit(), agents), (bandit(observation="feedback"), recurrent)]
        regrets = [
            f"{regret:.2f}"
            for env, players in contests
            for regret in ts_gym.compare(env, players, runs=options.runs).table()["regret"]
        ]
        print(f"| {horizon} | {n_arms} |", " | ".join(regrets), "|", flush=True)
