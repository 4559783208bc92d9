"""Compiled methods with their arguments bound, for Python or other compiled code to call."""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from ts_gym.common.arrays import Ints
from ts_gym.common.origin import digest, is_ours
from ts_gym.engine import faults, layout, lowering
from ts_gym.engine.cache import EntryCache, source_stamp
from ts_gym.engine.functions import compiled
from ts_gym.engine.kernel import Link, address_of

compiling_log = logging.getLogger("ts_gym.compiling")
compiling_log.setLevel(logging.INFO)
compiling_log.propagate = False  # it is for `compare`'s message, and for whoever adds a handler

source_stamp()  # now, while the files on disk are the ones being imported


@compiled
def nothing() -> None:
    """For a call that has no work to do."""


@cache
@global_compiler_lock
@cache  # again, for a thread that waited on the lock while another compiled the same
def machine_code(function: Any, arguments: layout.Struct) -> tuple[Any, int, Any]:
    """The entry point as a Python callable, its address, and what keeps that address alive."""
    name = f"{function.__module__}.{function.__qualname__}"
    entry = lowering.entry_point(function, arguments)
    entry.__qualname__ = f"{function.__name__}_{digest(f'{name}{arguments}')}"
    dispatcher = numba.njit(entry, nogil=True, no_cfunc_wrapper=True, _nrt=False)
    owners = layout.classes_in(arguments) - {tuple} | {function}
    # We cannot tell when a user's code changes, so only our own is kept on disk.
    if all(map(is_ours, owners)):
        dispatcher._cache = EntryCache(entry.__qualname__)
    with _compiling(name):
        run = dispatcher.compile(lowering.ENTRY_ARGUMENTS)
    code = dispatcher.overloads[lowering.ENTRY_ARGUMENTS]
    return run, code.library.get_pointer_to_function(code.fndesc.llvm_func_name), code


@contextmanager
def _compiling(name: str) -> Iterator[None]:
    """Watch the compiler, and spare it the search for garbage among its many objects."""
    collecting = gc.isenabled()
    watcher = _Watcher(name)
    gc.disable()
    try:
        with event.install_listener("numba:compile", watcher):
            yield
    except faults.Fault as fault:
        raise TypeError(str(fault)) from None
    except (numba.core.errors.NumbaError, numba.core.errors.UnsupportedBytecodeError) as error:
        if not watcher.failed and (unstarted := faults.unstarted(str(error))):
            raise unstarted from None
        if watcher.suspect is None:
            raise
        raise faults.explain(watcher.suspect, str(error)) from None
    finally:
        if collecting:
            gc.enable()


class _Watcher(event.Listener):
    """Logs once if the compiler starts, as it does not on a cache hit, and vets users' code."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.announced = False
        self.suspect: Any = None
        """The innermost function of a user's that did not compile, or else the last that did."""
        self.failed = False

    def on_start(self, start: Any) -> None:
        if not self.announced:
            self.announced = True
            compiling_log.info("compiling %s", self.name)
        if faults.is_users(function := start.data["dispatcher"].py_func):
            faults.vet(function)

    def on_end(self, end: Any) -> None:
        dispatcher = end.data["dispatcher"]
        if faults.is_users(dispatcher.py_func) and not self.failed:
            self.suspect = dispatcher.py_func
            self.failed = tuple(end.data["args"]) not in dispatcher.overloads


class Call(Link):
    """A compiled method with its arguments bound, like `functools.partial`.

    Python and compiled code invoke it alike: `call()`, or `call(t)` if the method's last
    parameter is the round. It is compiled at first use, and survives pickling.
    """

    def __init__(self, method: Callable[..., None], *arguments: Any) -> None:
        owner = getattr(method, "__self__", None)
        self.function = getattr(method, "__func__", method)
        self.arguments = arguments if owner is None else (owner, *arguments)

    def __getstate__(self) -> dict[str, Any]:
        return {"function": self.function, "arguments": self.arguments}

    @cached_property
    def run(self) -> Callable[[int], None]:  # type: ignore[override]
        if numba.config.DISABLE_JIT:
            return self._interpret
        named = ((f"argument{i}", value) for i, value in enumerate(self.arguments))
        arguments, words, pointed_at = layout.flatten(tuple, named)
        entry, self._code, _ = machine_code(self.function, arguments)
        block = np.array(words, np.int64)
        self._words = address_of(block)
        run = partial(entry, self._words)
        vars(run)["keeps_alive"] = block, pointed_at
        return run

    def addresses(self) -> tuple[int, int]:
        _ = self.run
        return self._code, self._words

    def _interpret(self, t: int) -> None:
        takes_round = self.function.__code__.co_argcount > len(self.arguments)
        with np.errstate(all="ignore"):
            if takes_round:
                self.function(*self.arguments, t)
            else:
                self.function(*self.arguments)


class Callback(Link):
    """A Python function of the round that stands where compiled code expects a `Call`."""

    def __init__(self, function: Callable[[int], None]) -> None:
        self.run = function

    def addresses(self) -> tuple[int, int]:
        return Call(_enter_python, 0).addresses()[0], self._words.ctypes.data

    def __getstate__(self) -> dict[str, Any]:
        return {"run": self.run}

    @cached_property
    def _words(self) -> Ints:
        return np.array([id(self.run)], np.int64)


@compiled
def _enter_python(identity: int, t: int) -> None:
    lowering.call_python(identity, t)
