"""Training speed, and what the default agents reach. Name sections to run only those."""

import time
from functools import partial
from itertools import product

import gymnasium as gym
import torch
from stable_baselines3 import PPO

import ts_gym

from timing import heading, row, run_sections


def speed():
    heading("PPO's training steps a second, one core", "problem", "SB3's defaults", "ours", "ratio")
    torch.set_num_threads(1)
    for name, options in (
        ("BernoulliBandit-v0", {"n_arms": 2, "horizon": 100}),
        ("LinearExperts-v0", {}),
        ("ShortestPath-v0", {}),
    ):
        env, rates = gym.make(name, **options), []
        for train in (
            lambda steps: PPO("MlpPolicy", env).learn(steps // 30),
            lambda steps: ts_gym.rl.train("ppo", env, steps=steps, progress=False),
        ):
            train(3000)
            start = time.perf_counter()
            rates.append(train(300_000).num_timesteps / (time.perf_counter() - start))
        row(name, *rates, rates[1] / rates[0])


def regret_and_seconds(env, agent, runs):
    """The seconds are those of training, on one core."""
    start = time.process_time()
    trained = ts_gym.make_agent(agent, env)
    took = time.process_time() - start
    plays_best = trained.algorithm == "dqn" or env.unwrapped.problem.feedback == "full"
    policy = partial(ts_gym.rl.PolicyAgent, model=trained.model, deterministic=plays_best)
    return regret_of(env, policy, runs), took


def regret_of(env, agent, runs):
    return (
        ts_gym.compare(env, [agent], runs=runs, workers=1, progress=False).table()["regret"].item()
    )


def against(rival, agent, problems, seeds=(0,)):
    heading(f"{agent} with defaults", "problem", "regret", "seconds", rival, "worst ratio")
    for name, options in problems:
        env = gym.make(name, **options)
        runs = min(20_000, 2 * 10**7 // (options["horizon"] * env.unwrapped.problem.decisions.n))
        ours, times = zip(
            *(regret_and_seconds(env, f"{agent}(train_seed={seed})", runs) for seed in seeds),
            strict=True,
        )
        theirs = regret_of(env, rival, runs)
        title = ", ".join([name, *(f"{key}={value}" for key, value in options.items())])
        row(title, ", ".join(f"{r:.3g}" for r in ours), max(times), theirs, max(ours) / theirs)


def bandits(sizes, **options):
    return [("BernoulliBandit-v0", {"n_arms": n, "horizon": T, **options}) for n, T in sizes]


def optimum():
    sizes = [(2, 100), *product((5, 10, 50), (10, 100))]
    against("gittins", "ppo", bandits(sizes), seeds=(0, 1, 2))


def between():
    against("gittins", "ppo", bandits([(3, 30), (7, 300), (20, 50)]))
    against("gittins", "a2c", bandits([(10, 100)]))
    against("gittins", "dqn", bandits([(10, 100)]))


def long():
    against("beta-ts", "ppo", bandits([(10, 1000)]), seeds=(0, 1, 2))


def recurrent():
    against("gittins", "recurrent-ppo", bandits([(5, 10)], observation="feedback"), (0, 1, 2))


def experts():
    problems = {"LinearExperts-v0": {"n_experts": 5}, "ShortestPath-v0": {}, "TopK-v0": {}}
    against("ftl", "ppo", [(name, {**given, "horizon": 100}) for name, given in problems.items()])


if __name__ == "__main__":
    run_sections(speed, optimum, between, long, recurrent, experts)
