"""Timing and reporting that the benchmarks share."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import ts_gym
from ts_gym.cli import main

PATIENCE_SECONDS = 4


class Cell(NamedTuple):
    """A job of width.py. Its `kind` names the yardstick."""

    n: int
    agent: str
    interface: str
    kind: str
    runs: int
    rounds: int
    job: Callable[[], object]


def seconds(job, repeats=3):
    """The least wall-clock time of a job, after one call to warm it up."""
    return in_turn(job, repeats=repeats)[0]


def in_turn(*jobs, repeats=7):
    """The least time of each job, after a call to warm it up. Slow ones are repeated less.

    They take turns, so that a busy moment slows them alike.
    """
    for job in jobs:
        job()
    times = []
    while len(times) < repeats and sum(map(sum, times)) < PATIENCE_SECONDS:
        times.append([_once(job) for job in jobs])
    return [min(column) for column in zip(*times, strict=True)]


def _once(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    """One line of a Markdown table."""
    texts = (
        f"{c:,.0f}"
        if isinstance(c, float) and c >= 1000
        else f"{c:.3g}"
        if isinstance(c, float)
        else str(c)
        for c in cells
    )
    print("| " + " | ".join(texts) + " |", flush=True)


def play(env, agent, seed=0):
    """One episode of the Gymnasium loop."""
    observation, _ = env.reset(seed=seed)
    for _ in range(env.unwrapped.problem.horizon):
        action = agent.act(observation)
        observation, reward, _, _, info = env.step(action)
        agent.update(action, reward, info.get("feedback"))
    return info


def comparison(env, agent, runs, workers=1):
    return partial(ts_gym.compare, env, [agent], runs=runs, workers=workers, progress=False)


def compare_seconds(env, agent, runs, workers=1, repeats=3):
    return seconds(comparison(env, agent, runs, workers), repeats)


def command(*words, with_folder=False):
    """The command line in this process, in silence."""
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
        assert main([*words, f"--out={out}"] if with_folder else list(words)) == 0


def python_seconds(*arguments, **variables):
    """The wall-clock time of a new Python process, run in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ | variables,
            check=True,
            capture_output=True,
        )
        return time.perf_counter() - start


def run_sections(*sections):
    """Run the sections named on the command line, or else all."""
    for section in sections:
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
