"""Sharing runs among threads, processes or any executor. The results never depend on which."""

import math
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from typing import Any, NamedTuple

from ts_gym.common import checks
from ts_gym.common.arrays import Ints
from ts_gym.experiments.exits import exit_as_error
from ts_gym.experiments.packing import pack, play_packed
from ts_gym.experiments.players.player import Measures, Player, Tick

REMOTE_WINDOW = 1024  # tasks in flight on a user's executor
REMOTE_PARTS = 16  # how many workers an executor is assumed to have, unless `workers` says
PROCESS_START_SECONDS = 3.0  # Python agents stay in this process unless more than this is left
MOST_RUNS_IN_A_TASK = 2048  # so that the results in flight stay small


class Task(NamedTuple):
    """Some consecutive runs of one player."""

    key: Any
    player: Player
    first: int
    seeds: Ints
    rounds: Ints

    @property
    def size(self) -> int:
        return len(self.seeds) * int(self.rounds[-1])


Finished = tuple[Task, Measures | Exception]


def count_workers(workers: int | None) -> int:
    if workers is not None:
        return checks.whole("workers", workers, 1, 4096)
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def split(
    key: Any, player: Player, first: int, seeds: Ints, rounds: Ints, parts: int
) -> list[Task]:
    """Cut runs into at least `parts` tasks where they allow it, keeping batches wide."""
    size = math.ceil(len(seeds) / parts)
    if size > player.width:  # finer tasks even out the load, where there is much of it
        size = min(size, max(player.width, math.ceil(size / 8), 10 * player.least_runs))
    elif size > 4:
        size = min(player.width, 4 * math.ceil(size / 4))
    size = max(min(size, MOST_RUNS_IN_A_TASK), player.least_runs)
    if size > player.width or player.fixed_batches:
        size = player.width * math.ceil(size / player.width)
    starts = range(0, len(seeds), size)
    return [Task(key, player, first + i, seeds[i : i + size], rounds) for i in starts]


def run(
    tasks: list[Task], workers: int, executor: Executor | None, tick: Tick
) -> Generator[Finished, None, None]:
    """Yield each task with its measures, or with what it raised, as it finishes."""
    if executor is not None:
        yield from _remotely(tasks, executor, REMOTE_WINDOW, tick, self_contained=True)
        return
    threaded = [task for task in tasks if task.player.threaded]
    if workers > 1 and len(threaded) > 1:
        yield from _in_threads(threaded, workers, tick)
    else:
        yield from (_attempt(task, tick) for task in threaded)
    yield from _in_python([task for task in tasks if not task.player.threaded], workers, tick)


@exit_as_error()
def _play(task: Task, tick: Tick) -> Measures:
    return task.player.play(task.seeds, task.rounds, tick)


def _attempt(task: Task, tick: Tick) -> Finished:
    try:
        return task, _play(task, tick)
    except Exception as error:
        return task, error


def _as_finished(
    tasks: Iterable[Task], submit: Callable[[Task], Future[Any]], window: int
) -> Iterator[Finished]:
    """Keep at most `window` tasks in flight, so that finished ones do not pile up."""
    waiting = iter(tasks)
    flying: dict[Future[Any], Task] = {}
    try:
        while True:
            while len(flying) < window and (task := next(waiting, None)):
                flying[submit(task)] = task
            if not flying:
                return
            for future in wait(flying, 1.0, FIRST_COMPLETED).done:
                error = CancelledError() if future.cancelled() else future.exception()
                if isinstance(error, CancelledError):  # no fault of the agent's
                    raise RuntimeError("the executor cancelled runs that it was given")
                if error is not None and not isinstance(error, Exception):
                    raise error
                yield flying.pop(future), error or future.result()
    finally:
        for future in flying:
            future.cancel()


def _in_threads(tasks: list[Task], workers: int, tick: Tick) -> Iterator[Finished]:
    stop = threading.Event()

    def watch(rounds: int) -> None:
        if stop.is_set():
            raise CancelledError
        tick(rounds)

    with ThreadPoolExecutor(workers) as pool:
        try:
            yield from _as_finished(
                tasks, lambda task: pool.submit(_play, task, watch), 4 * workers
            )
        finally:
            stop.set()


def _in_python(tasks: list[Task], workers: int, tick: Tick) -> Iterator[Finished]:
    """Start here, and move to other processes once the pace shows that it is worth their start."""
    left = list(reversed(tasks))
    start = time.perf_counter()
    work_left = sum(task.size for task in tasks)
    work_done = 0
    while left:
        pace = (time.perf_counter() - start) / work_done if work_done else 0
        if workers > 1 and len(left) > 1 and pace * work_left > 2 * PROCESS_START_SECONDS:
            portable = [task for task in reversed(left) if _can_travel(task.player)]
            left = [task for task in left if not _can_travel(task.player)]
            yield from _in_processes(portable, workers, tick)
            workers = 1
            continue
        task = left.pop()
        few = task.player.width  # enough to see the pace
        if not work_done and len(task.seeds) > few:
            left.append(task._replace(first=task.first + few, seeds=task.seeds[few:]))
            task = task._replace(seeds=task.seeds[:few])
        yield _attempt(task, tick)
        work_left -= task.size
        work_done += task.size
    pack.cache_clear()


def _can_travel(player: Player) -> bool:
    try:
        return player.portable and bool(pack(player, False))
    except (pickle.PicklingError, TypeError):
        return False


def _in_processes(tasks: list[Task], workers: int, tick: Tick) -> Iterator[Finished]:
    import loky

    # New processes each time, since old ones would hold old copies of the user's modules.
    pool = loky.ProcessPoolExecutor(workers, env={"OMP_NUM_THREADS": "1"})
    try:
        yield from _remotely(tasks, pool, 2 * workers, tick, self_contained=False)
    finally:
        pool.shutdown(kill_workers=True)


def _remotely(
    tasks: list[Task], executor: Executor, window: int, tick: Tick, self_contained: bool
) -> Iterator[Finished]:
    def submit(task: Task) -> Future[Any]:
        try:
            return executor.submit(
                play_packed, pack(task.player, self_contained), task.seeds, task.rounds
            )
        except (pickle.PicklingError, TypeError) as error:
            failed: Future[Any] = Future()
            failed.set_exception(TypeError(f"cannot send {task.player.description} away: {error}"))
            return failed

    try:
        for task, outcome in _as_finished(tasks, submit, window):
            tick(task.size)
            yield task, outcome
    finally:
        pack.cache_clear()
