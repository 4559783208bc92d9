"""Several agents on one problem, over the same draws."""

from concurrent.futures import Executor
from contextlib import closing
from typing import Any

import gymnasium as gym
from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.common.arrays import Ints
from ts_gym.envs import OnlineEnv
from ts_gym.experiments import scheduling
from ts_gym.experiments.asymptote import rate_of
from ts_gym.experiments.checkpoints import (
    check_reached,
    checkpoints,
    chosen_rounds,
    ending_at,
    most_checkpoints,
)
from ts_gym.experiments.display import Display
from ts_gym.experiments.exits import exit_as_error
from ts_gym.experiments.naming import describe, in_brief, title_of
from ts_gym.experiments.players.pairing import horizon_of, labelled, make_env, pair
from ts_gym.experiments.players.player import MAX_ARMS_WITH_PULLS
from ts_gym.experiments.players.single_pulls import join_single_pulls
from ts_gym.experiments.results.outcome import Outcome, end_at_longest_run
from ts_gym.experiments.results.results import Results
from ts_gym.numerics.seeds import run_seeds


def compare(
    env: gym.Env[Any, Any] | str,
    agents: Any,
    *,
    runs: int = 100,
    seed: int = 0,
    checkpoints: ArrayLike | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    fast_forward: bool = False,
    progress: bool | None = None,
) -> Results:
    """Play each agent for `runs` episodes. All agents meet the same draws in run i.

    Args:
        env: An environment or its id. It is copied, and left as it was.
        agents: A list, or a dict by label, of names, strings such as "tsg(epsilon=0.001)" or
            "my_module:MyAgent", and callables `factory(env, seed=...)`.
        runs: The number of episodes for each agent.
        seed: Two values share no run.
        checkpoints: The rounds to keep, as a list, array or range. The last round is always kept.
            By default there are up to 256, which suit both linear and log axes.
        workers: How many cores to use; all by default.
        executor: Any `concurrent.futures.Executor` to send the runs to instead.
        fast_forward: For Gaussian TS on Bernoulli arms, skip the rounds whose outcome is certain.
        progress: True shows a bar, False silences all; by default long work on a terminal has one.

    >>> results = compare("LinearExperts-v0", ["tsg", "uniform"], runs=50, progress=False)
    >>> results.difference("tsg", "uniform").ci_high < 0
    True
    """
    env = make_env(env)
    seeds = run_seeds(seed, runs)
    chosen = None if checkpoints is None else chosen_rounds(checkpoints)
    cores = scheduling.count_workers(workers)
    if not isinstance(executor, Executor | None):
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {executor!r:.80}")
    with exit_as_error(), Display(progress) as display:
        env = join_single_pulls(env)
        rounds = rounds_to_keep(horizon_of(env, chosen), chosen, len(seeds))
        check_size(env, len(seeds))
        players = {
            label: pair(env, agent, int(seeds[0]), fast_forward)
            for label, agent in labelled(agents).items()
        }
        for player in players.values():
            player.check_cost(seeds, int(rounds[-1]))
        for player in players.values():
            player.prepare(display)
        outcomes = {
            label: Outcome.expected_of(player, rounds, worst_round(env), env)
            for label, player in players.items()
        }
        parts = scheduling.REMOTE_PARTS if executor and workers is None else cores
        tasks = [
            task
            for label, player in players.items()
            for task in scheduling.split(label, player, 0, seeds, rounds, parts)
        ]
        display.stage("Playing", sum(task.size for task in tasks))
        with closing(scheduling.run(tasks, cores, executor, display.tick)) as finished:
            for task, measures in finished:
                if isinstance(measures, Exception):
                    raise measures
                outcomes[task.key].fill(task.first, measures, len(seeds))
    rounds = end_at_longest_run(outcomes.values(), rounds)
    settings = settings_of(env, seed, fast_forward) | setting_of_rounds(chosen)
    return Results(outcomes, rounds, seeds, title_of(env), settings, rate_of(env))


def rounds_to_keep(horizon: int, chosen: Ints | None, runs: int) -> Ints:
    if chosen is None:
        return checkpoints(horizon, most_checkpoints(runs))
    check_reached(chosen, horizon)
    return ending_at(horizon, chosen, runs)


def setting_of_rounds(chosen: Ints | None) -> dict[str, Any]:
    return {} if chosen is None else {"checkpoints": in_brief(chosen)}


def settings_of(env: gym.Env[Any, Any], seed: int, fast_forward: bool) -> dict[str, Any]:
    return {"seed": int(seed), "fast_forward": bool(fast_forward), **describe(env)}


def check_size(env: gym.Env[Any, Any], runs: int) -> None:
    arms = getattr(env.unwrapped.action_space, "n", 0)
    if arms <= MAX_ARMS_WITH_PULLS:
        checks.within_limit("runs x arms", runs * int(arms), 2 * 10**8)


def worst_round(env: gym.Env[Any, Any]) -> float | None:
    return env.unwrapped.setting.worst_round if isinstance(env.unwrapped, OnlineEnv) else None
