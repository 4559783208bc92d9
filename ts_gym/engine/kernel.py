"""What compiled code can be handed: kernels, which hold arrays, and links to other code."""

from collections.abc import Callable
from ctypes import addressof, c_char
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ts_gym.common.origin import is_ours


class Kernel:
    """An object whose `@compiled` methods run as machine code.

    They can read its attributes that are numbers, arrays, records of arrays, kernels or calls.
    Attributes are frozen at the first call, so whatever changes lives inside an array.
    """

    scratch: ClassVar[list[str]] = []
    """The attributes that carry nothing from one call to the next, besides those of base classes.
    Every other array, and every array of its parts, is state."""
    built_in: ClassVar[bool] = True
    """False for a user's class, whose results are checked and whose code is not kept on disk."""
    frozen_layout: Any = None
    """Its attributes as compiled code sees them, once it has."""

    def __init_subclass__(cls) -> None:
        cls.built_in = is_ours(cls)

    def thaw(self) -> None:
        """Let calls that are made from now on see new attributes."""
        self.__dict__.pop("frozen_layout", None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "frozen_layout"}


class Link:
    """Compiled code that is reached by address, so that its caller need not know its type."""

    run: Callable[[int], None]
    """The call itself, with no Python frame in the way."""
    arguments: tuple[Any, ...] = ()

    def __call__(self, t: int = 0) -> None:
        self.run(t)

    def addresses(self) -> tuple[int, int]:
        """Where its machine code and its words are."""
        raise NotImplementedError


def is_record(value: Any) -> bool:
    """Whether it is a named tuple of arrays, or of such records."""
    named = isinstance(value, tuple) and type(value) is not tuple and len(value) > 0
    return named and all(isinstance(part, np.ndarray) or is_record(part) for part in value)


def address_of(array: NDArray[Any]) -> int:
    if array.size and array.flags.writeable:  # four times as quick as NumPy's own way
        return addressof(c_char.from_buffer(array.data))
    return array.ctypes.data


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A copy with cache lines to itself: vector loads are quicker, and threads do not collide."""
    room = np.empty(array.nbytes + 192, np.uint8)
    start = 64 + -address_of(room) % 64
    copy = np.ndarray(array.shape, array.dtype, room, start)
    copy[...] = array
    return copy
