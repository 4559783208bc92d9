"""Where PPO wins and where Thompson sampling does. It needs the extra `rl`, and a few minutes."""

import argparse
from functools import partial

import gymnasium as gym
import matplotlib.pyplot as plt

import ts_gym
from ts_gym import rl
from ts_gym.plotting import COLOURS, axes

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, help="of training, in place of the default")
parser.add_argument("--seeds", type=int, default=3, help="how many policies to train")
parser.add_argument("--runs", type=int, default=4000)
options = parser.parse_args()

bandit = partial(gym.make, "BernoulliBandit-v0", n_arms=2)
experts = partial(gym.make, "LinearExperts-v0", n_experts=5, horizon=100)


def pretrained(env, deterministic):
    models = (rl.train("ppo", env, steps=options.steps, seed=seed) for seed in range(options.seeds))
    return [partial(rl.PolicyAgent, model=model, deterministic=deterministic) for model in models]


on_bandits, on_experts = pretrained(bandit(horizon=100), False), pretrained(experts(), True)
contests = [  # title, environment, PPO's policies, its rival, runs
    ("Its own bandits", bandit(horizon=100), on_bandits, "beta-ts", options.runs),
    ("Its own iid experts", experts(), on_experts, "tsg", options.runs),
    ("No training", bandit(horizon=100), ["ppo(protocol=online)"], "beta-ts", options.runs // 20),
    ("50 times the horizon", bandit(horizon=5000), on_bandits, "beta-ts", options.runs // 4),
    ("An adversary never met", experts(adversary="leader-trap"), on_experts, "tsg", options.runs),
]

figure, panels = plt.subplots(1, len(contests), figsize=(13, 3.4), layout="constrained")
print("| problem | PPO, for each training seed | rival | its regret |\n| --- | --- | --- | --- |")
for panel, (title, env, policies, rival, runs) in zip(map(axes, panels), contests, strict=True):
    agents = {f"ppo {number}": policy for number, policy in enumerate(policies)} | {rival: rival}
    table = ts_gym.compare(env, agents, runs=runs).table()
    *ours, theirs = (
        f"{row.regret:.2f} ± {(row.ci_high - row.ci_low) / 2:.2f}" for row in table.itertuples()
    )
    print(f"| {title} | {', '.join(ours)} | {rival} | {theirs} |")
    errors = [table["regret"] - table["ci_low"], table["ci_high"] - table["regret"]]
    panel.bar(
        table.index, table["regret"], yerr=errors, color=[COLOURS[1]] * len(policies) + [COLOURS[0]]
    )
    panel.set_title(
        f"{title}\nPPO {table['protocol'].iloc[0].partition(',')[0]}", fontsize="medium"
    )
panels[0].set_ylabel("regret")
figure.savefig("ppo_against_thompson.png", dpi=100)
