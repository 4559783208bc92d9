"""The state of a kernel as named arrays."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.engine.kernel import Kernel, Link, is_record


def scratch_of(cls: type) -> frozenset[str]:
    """What a class and its bases mark as scratch."""
    marks = (base.scratch for base in cls.__mro__ if issubclass(base, Kernel))
    names = ([mark] if isinstance(mark, str) else mark for mark in marks)
    return frozenset(name for listed in names for name in listed)


def parts_of(kernel: Kernel) -> Iterator[tuple[str, Any]]:
    """Each array, record and kernel within one, but for scratch: once, under its shortest path."""
    seen = {id(kernel)}
    holders: list[tuple[str, Any]] = [("", kernel)]
    for prefix, holder in holders:
        for name, part in _members(holder):
            is_holder = isinstance(part, Kernel) or is_record(part)
            if (is_holder or isinstance(part, np.ndarray)) and id(part) not in seen:
                seen.add(id(part))
                yield prefix + name, part
                if is_holder:
                    holders.append((f"{prefix}{name}.", part))


def _members(holder: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(holder, Kernel):
        yield from holder._asdict().items()
        return
    scratch = scratch_of(type(holder))
    attributes = holder.__getstate__()
    for name, part in attributes.items():
        if name not in scratch:
            plain = name.lstrip("_")
            yield name if plain in attributes else plain, part


def state_of(kernel: Kernel) -> dict[str, NDArray[Any]]:
    """The live arrays of a kernel's state. One that is read-only is a constant, and no state."""
    arrays = ((path, part) for path, part in parts_of(kernel) if isinstance(part, np.ndarray))
    return {path: array for path, array in arrays if array.flags.writeable}


def within_reach(root: Kernel) -> tuple[list[Kernel], list[NDArray[Any]]]:
    """Every kernel that this one holds or calls, and every array that any of them can write."""
    kernels = []
    arrays = []
    seen = set()
    waiting: list[Any] = [root]
    for part in waiting:
        if id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, np.ndarray):
            if part.flags.writeable and part.size:
                arrays.append(part)
        elif isinstance(part, Kernel):
            kernels.append(part)
            waiting += part.__getstate__().values()
        elif isinstance(part, Link):
            waiting += part.arguments
        elif isinstance(part, tuple):
            waiting += part
    return kernels, arrays


class Snapshot:
    """The contents of some arrays, which can be put back."""

    def __init__(self, arrays: Iterable[NDArray[Any]]) -> None:
        self._kept: list[tuple[Any, Any]] = []
        for array in arrays:
            if not array.size:
                continue
            if array.dtype.kind in "biufc" and array.flags.c_contiguous:
                view = array.data.cast("B")  # three times as quick as NumPy, on small arrays
                self._kept.append((view, view.tobytes()))
            else:  # a user's class may keep any kind
                self._kept.append((np.atleast_1d(array), array.copy()))

    def restore(self) -> None:
        for view, contents in self._kept:
            view[:] = contents


def all_or_nothing(kernel: Kernel, change: Callable[[int], None], t: int) -> None:
    """Undo the change if it raises part-way, as one that calls a user's code can."""
    before = Snapshot(state_of(kernel).values())
    try:
        change(t)
    except BaseException:
        before.restore()
        raise
