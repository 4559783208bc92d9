"""From a log of banners, through a simulation and a saved agent, to a decision to stop."""

import gymnasium as gym
import numpy as np
import pandas as pd

import ts_gym

TRUE_RATES = {"red": 0.10, "green": 0.16, "blue": 0.12, "grey": 0.04}  # only the visitors know
visitors = np.random.default_rng(0)


def clicks_on(banners):
    return visitors.random(len(banners)) < [TRUE_RATES[banner] for banner in banners]


# 1. So far the site has shown banners at random. What would a learner have earned?
log = pd.DataFrame({"banner": visitors.choice(list(TRUE_RATES), 4000)})
log["click"] = clicks_on(log["banner"])
candidates = ["top-two-ts", "beta-ts", "epsilon-greedy"]
print(ts_gym.evaluate(log, candidates, action="banner", reward="click"), end="\n\n")

# 2. A log gives each agent few rounds. A simulation with the same rates can run longer.
rates = log.groupby("banner")["click"].mean()
simulated = ts_gym.compare(gym.make("BernoulliBandit-v0", means=rates, horizon=3000), candidates)
for name in candidates:
    shortfall = simulated.simple_regret(name).mean()
    print(f"{name} then recommends a banner {shortfall:.4f} below the best")

# 3. To be sure of one banner takes top-two-ts, which keeps testing the runner-up.
problem = ts_gym.Problem(rates.index, "bandit", reward_range=(0, 1))
agent = ts_gym.make_agent("top-two-ts", problem, seed=0)
agent.update_many(log["banner"], log["click"])
agent.save("banners.agent")

# 4. Each day a new process loads it, serves the visitors, learns from them and saves it.
for day in range(1, 61):
    agent = ts_gym.load_agent("banners.agent")
    shown = [agent.act() for _ in range(500)]
    agent.update_many(shown, clicks_on(shown))
    agent.save("banners.agent")
    if agent.can_stop(0.05):
        print(f"\nAfter {day} days it is settled: {agent.recommend()}")
        break
else:
    print(f"\nNot settled, but the best so far is {agent.recommend()}")
