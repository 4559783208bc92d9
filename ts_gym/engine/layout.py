"""A kernel as 8-byte words that hold its attributes, and the description of those words."""

import struct
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ts_gym.engine.faults import refuse_shadows
from ts_gym.engine.functions import names_in_compiled_code
from ts_gym.engine.kernel import Kernel, Link, address_of, is_record


class Array(NamedTuple):
    dtype: np.dtype
    ndim: int
    one_lane: bool  # compiled in as a constant, so a single run pays nothing for lane loops


class Struct(NamedTuple):
    """A kernel, a record or the arguments of a call."""

    cls: type
    fields: tuple[tuple[str, Any], ...]


class Flattened(NamedTuple):
    layout: Struct
    words: list[int]
    pointed_at: list[Any]  # must live as long as the words do


_array_kind = cache(Array)

_ROLES = {
    np.ndarray: np.ndarray,
    Kernel: Kernel,
    Link: Link,
    float: float,
    np.floating: float,
    int: int,
    np.integer: int,
    np.bool_: int,
    tuple: tuple,
}


@cache
def _role(cls: Any) -> Any:
    return next((role for base, role in _ROLES.items() if issubclass(cls, base)), None)


def flatten(cls: type, attributes: Iterable[tuple[str, Any]]) -> Flattened:
    """The attributes that compiled code can read, as words, with their description."""
    fields, pointed_at = [], []
    words: list[int] = []
    for name, value in attributes:
        kind: Any = _role(value.__class__)
        if kind is np.ndarray:
            if value.dtype.kind not in "biufc" or not value.ndim:
                continue
            if not value.flags.c_contiguous:
                raise TypeError(f"{cls.__name__}.{name} must be a C-contiguous array")
            words += (address_of(value), *value.shape)
            kind = _array_kind(value.dtype, value.ndim, value.shape[-1] == 1)
        elif kind is Kernel or (kind is tuple and is_record(value)):
            kind, inner, value = _frozen(value) if kind is Kernel else _record(value)
            words += inner
        elif kind is Link:
            words += value.addresses()
        elif kind is int:
            words.append(int(value))
        elif kind is float:
            words += struct.unpack("q", struct.pack("d", value))
        else:
            continue
        fields.append((name, kind))
        pointed_at.append(value)
    return Flattened(Struct(cls, tuple(fields)), words, pointed_at)


def _record(record: Any) -> Flattened:
    return flatten(type(record), zip(record._fields, record, strict=True))


def _frozen(kernel: Kernel) -> Flattened:
    """Its public attributes, and the private ones and class constants that its code names."""
    if kernel.frozen_layout is None:
        cls: Any = type(kernel)
        named = names_in_compiled_code(cls)
        attributes = kernel.__dict__
        if not cls.built_in:
            refuse_shadows(kernel)
            attributes = {name: getattr(cls, name, None) for name in sorted(named)} | attributes
        readable = (pair for pair in attributes.items() if pair[0][0] != "_" or pair[0] in named)
        kernel.frozen_layout = flatten(cls, readable)
    return kernel.frozen_layout


def classes_in(layout: Struct) -> set[type]:
    """Every class whose methods may be compiled into code for this layout."""
    nested = (classes_in(kind) for _, kind in layout.fields if isinstance(kind, Struct))
    return {layout.cls}.union(*nested)


def size_of(kind: Any) -> int:
    """How many words a field takes."""
    if isinstance(kind, Struct):
        return sum(size_of(inner) for _, inner in kind.fields)
    if isinstance(kind, Array):
        return 1 + kind.ndim
    return 2 if kind is Link else 1
