"""The cells of width.py that need no environment: blends, logs, and agents in use."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import ts_gym
from ts_gym.data import analyse
from ts_gym.rules.agent import suitable_agents

from timing import Cell, command

CALLS = 503
REPLAYS = 120  # 20 of the log, and 100 of logs drawn from it
LEARNERS = ("auto", "average", "mlpol", "boa", "adahedge", "ada-tsg", "ftl")
STOPPERS = ("top-two-ts", "beta-ts", "gaussian-ts")


def problems(n):
    """Each label, with a function that gives its cells."""
    if n > 1000:
        return {}
    return {"blend": partial(blends, n), "log": partial(logs, n), "in use": partial(in_use, n)}


def rows_for(n):
    return min(50_021, 10**6 // n)


def blends(n):
    rng, rows = np.random.default_rng(0), rows_for(n)
    truths = rng.normal(size=rows).cumsum()
    forecasts = truths[:, None] + rng.normal(size=(rows, n)) * rng.uniform(1, 3, n)
    table = pd.DataFrame(forecasts).add_prefix("model").assign(truth=truths)
    reading = {"values": "forecasts", "target": "truth", "progress": False}

    def by_hand(learner):
        blend = ts_gym.Blend(n, learner)
        for row, truth in zip(forecasts[:CALLS], truths, strict=False):
            blend.predict(row)
            blend.update(row, truth)

    for learner in LEARNERS:
        yield Cell(n, learner, "Blend", "python", 1, CALLS, partial(by_hand, learner))
        part = table[:2003] if learner == "ada-tsg" else table  # its chances are integrals
        job = partial(analyse, part, [learner], **reading)
        yield Cell(n, learner, "analyse", "compiled", 1, len(part), job)
    words = "--values=forecasts", "--target=truth"
    yield from on_file(n, table, "compare", *words, with_folder=True)


def logs(n):
    rng, rows = np.random.default_rng(0), rows_for(n)
    log = pd.DataFrame({"arm": rng.integers(n, size=rows), "x": rng.normal(size=rows)})
    log["click"] = rng.random(rows) < (log.arm + 1) / (n + 1)
    evaluate = partial(ts_gym.evaluate, log, action="arm", reward="click")
    rounds = rows // n  # those that a learner keeps
    for agent in suitable_agents(ts_gym.Problem(n, "bandit", rounds, (0, 1), n_context=1)):
        if agent.startswith(("lin-", "logistic-")):  # on a context it chooses for every row
            job, choices = partial(evaluate, [agent], context="x"), rows
        else:
            job, choices = partial(evaluate, [agent]), rounds
        yield Cell(n, agent, "evaluate", "compiled", REPLAYS, choices, job)
    policy = ts_gym.make_agent("beta-ts", ts_gym.Problem(list(range(n)), "bandit", None, (0, 1)))
    yield Cell(n, "a fixed policy", "evaluate", "compiled", 1, rows, partial(evaluate, [policy]))
    yield from on_file(n, log, "evaluate", "--action=arm", "--reward=click", "--agent=beta-ts")


def on_file(n, table, verb, *words, **options):
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "table.csv"), index=False)
        job = partial(command, verb, str(path), *words, **options)
        yield Cell(n, verb, "command", "compiled", 1, len(table), job)


def in_use(n):
    rng, rows = np.random.default_rng(0), rows_for(n)
    names = [f"arm {i}" for i in range(n)]
    problem = ts_gym.Problem(names, "bandit", 10**6, (0, 1))
    arms, rewards = rng.choice(names, rows), rng.integers(2, size=rows).astype(float)
    chances = np.full(rows, 1 / n)

    def serve(agent, **options):
        agent.reset(0)
        for reward in rewards[:CALLS].tolist():
            agent.update(agent.act(**options), reward)

    def learn(agent):
        agent.reset(0)
        agent.update_many(arms, rewards, propensities=chances)

    def repeat(method):
        return lambda: [method() for _ in range(11)]

    def change_arms():
        agent.add_arm("new")
        agent.remove_arm("new")

    for name in suitable_agents(problem):
        agent = ts_gym.make_agent(name, problem, seed=0)
        offering = partial(serve, agent, available=names[::2])
        yield Cell(n, name, "named arms", "python", 1, CALLS, partial(serve, agent))
        yield Cell(n, name, "named arms on offer", "python", 1, CALLS, offering)
        yield Cell(n, name, "update_many", "compiled", 1, rows, partial(learn, agent))
        yield Cell(n, name, "recommend", "python", 1, 11, repeat(agent.recommend))
        if name in STOPPERS:
            yield Cell(n, name, "can_stop", "python", 1, 11, repeat(agent.can_stop))
            yield Cell(n, name, "add_arm", "python", 1, 22, repeat(change_arms))
