"""Beta TS on named arms, beside MABWiser and bayesianbandits on the same work.

First: pip install mabwiser bayesianbandits
"""

import numpy as np
import pandas as pd
from bayesianbandits import Agent, Arm, DirichletClassifier, ThompsonSampling
from mabwiser.mab import MAB, LearningPolicy

import ts_gym

from timing import heading, row, run_sections, seconds


def names_of(n):
    return [f"banner {k}" for k in range(n)]


def ours(names):
    return ts_gym.make_agent("beta-ts", ts_gym.Problem(names, "bandit", None, (0, 1)), seed=0)


def mabwiser(names):
    bandit = MAB(names, LearningPolicy.ThompsonSampling(), seed=0)
    bandit.fit([], [])
    return bandit


def bayesianbandits(names):
    def chance_of_one(samples):
        return samples[..., 0]

    arms = [
        Arm(name, chance_of_one, learner=DirichletClassifier({1: 1.0, 0: 1.0})) for name in names
    ]
    return Agent(arms, ThompsonSampling(), random_seed=0)


def rounds():
    heading("µs to act and update", "arms", "MABWiser", "bayesianbandits", "ours", "ratio")
    rewards = np.random.default_rng(0).integers(2, size=2000).tolist()
    for n in (3, 10, 100):
        first, second, third = (make(names_of(n)) for make in (mabwiser, bayesianbandits, ours))

        def play_mabwiser():
            for reward in rewards:
                first.partial_fit([first.predict()], [reward])

        def play_bayesianbandits():
            for reward in rewards[:200]:
                second.pull()
                second.update(np.array([reward]))

        def play_ours():
            for reward in rewards:
                third.update(third.act(), reward)

        *theirs, mine = (
            seconds(play) / count * 1e6
            for play, count in (
                (play_mabwiser, 2000),
                (play_bayesianbandits, 200),
                (play_ours, 2000),
            )
        )
        row(n, *theirs, mine, min(theirs) / mine)


def batches():
    heading(
        "ms to learn 10^6 rows", "arms", "given as", "MABWiser", "bayesianbandits", "ours", "ratio"
    )
    rng = np.random.default_rng(0)
    for n in (3, 10, 100):
        names = names_of(n)
        actions, rewards = rng.choice(names, 10**6), rng.integers(2, size=10**6)
        for label, kind in (
            ("lists", np.ndarray.tolist),
            ("arrays", np.array),
            ("columns", pd.Series),
        ):
            columns = kind(actions), kind(rewards)
            first, second, third = (make(names) for make in (mabwiser, bayesianbandits, ours))

            def by_arm():  # it takes one arm's rewards at a time
                for name, group in pd.Series(columns[1]).groupby(pd.Series(columns[0])):
                    second.select_for_update(name).update(group.to_numpy())

            jobs = (
                lambda: first.partial_fit(*columns),
                by_arm,
                lambda: third.update_many(*columns),
            )
            *theirs, mine = (1000 * seconds(job, 2) for job in jobs)
            row(n, label, *theirs, mine, min(theirs) / mine)


if __name__ == "__main__":
    run_sections(rounds, batches)
