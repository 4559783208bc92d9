"""A progress bar that appears only when work turns out to be long, and a word on compiling."""

import logging
import sys
import threading
import time
from typing import Any, Self

from ts_gym.engine import compiling_log

PATIENCE_SECONDS = 0.7


class Display(logging.Handler):
    """`progress=None` shows a bar on a terminal or in a notebook, True anywhere, False nothing."""

    told = False  # of compiling, once in a process

    def __init__(self, progress: bool | None) -> None:
        super().__init__(logging.INFO)
        if progress not in (None, True, False):
            raise TypeError(f"progress must be True, False or None, not {progress!r}")
        interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.shows_bar = interactive if progress is None else progress
        self.tells = progress is not False
        self.due = time.perf_counter() + (0 if progress else PATIENCE_SECONDS)
        self.bar: Any = None
        self.guard = threading.Lock()
        self.depth = 0
        self.stage("", 1)

    def stage(self, title: str, total: float) -> None:
        """Start counting towards a new total."""
        self.title = title
        self.total = total
        self.done = 0

    def tick(self, amount: int) -> None:
        if not self.shows_bar:
            return
        with self.guard:
            self.done += amount
            if self.bar is None and time.perf_counter() >= self.due:
                self._open()
            if self.bar is not None:
                self.bar.update(0, description=self.title, total=self.total, completed=self.done)

    def _open(self) -> None:
        from rich import progress
        from rich.console import Console

        self.bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=sys.stderr.isatty(),
            redirect_stdout=False,
        )
        self.bar.add_task(self.title)
        self.bar.start()

    def emit(self, record: logging.LogRecord) -> None:
        if self.tells and not Display.told:
            Display.told = True
            print("Compiling for first use; built-in code is cached after this.", file=sys.stderr)

    def __enter__(self) -> Self:
        self.depth += 1
        compiling_log.addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        self.depth -= 1
        if self.depth:
            return
        compiling_log.removeHandler(self)
        if self.bar is not None:
            self.bar.stop()
