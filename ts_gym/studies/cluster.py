"""A Dask cluster as an executor."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor, Future, InvalidStateError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

WATCH_SECONDS = 0.5


class _Cluster(Executor):
    """Dask's executor, with futures that are sure to end once the scheduler is gone."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.executor = client.get_executor(pure=False)
        self.flying: set[Future[Any]] = set()
        self.closing = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def is_lost(self) -> bool:
        return self.client.status != "running"

    def submit(self, function: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
        remote = self.executor.submit(function, *args, **kwargs)
        future: Future[Any] = Future()
        self.flying.add(future)
        future.add_done_callback(self.flying.discard)
        remote.add_done_callback(partial(self._pass_on, future))
        return future

    def _pass_on(self, future: Future[Any], remote: Future[Any]) -> None:
        with suppress(InvalidStateError):  # it was given up already
            if remote.cancelled():
                future.set_exception(CancelledError())
            elif error := remote.exception():
                future.set_exception(error)
            else:
                future.set_result(remote.result())

    def _watch(self) -> None:
        """Dask never settles a future whose result it was fetching at the time."""
        while not self.closing.wait(WATCH_SECONDS):
            if not self.is_lost:
                continue
            for future in self.flying.copy():
                with suppress(InvalidStateError):
                    future.set_exception(CancelledError())


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise ModuleNotFoundError(
            'a scheduler needs Dask: in a clone of ts-gym, run pip install ".[cluster]"'
        ) from None
    with ExitStack() as logs, Client(address, timeout=10, set_as_default=False) as client:
        cluster = _Cluster(client)

        def is_news(record: logging.LogRecord) -> bool:
            return not (cluster.is_lost or record.exc_info)

        # They would tell of the same loss, as tracebacks.
        for name in ("distributed.client", "distributed.batched", "tornado.application"):
            logger = logging.getLogger(name)
            logger.addFilter(is_news)
            logs.callback(logger.removeFilter, is_news)
        try:
            yield cluster
        except Exception as error:
            if not cluster.is_lost:
                raise
            raise ConnectionError(
                f"the Dask scheduler at {address} was lost: the finished runs are kept, "
                "so run the study again to resume"
            ) from error
        finally:
            cluster.closing.set()
