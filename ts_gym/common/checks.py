"""Checks on what users pass in. Each returns the value in a plain form, or names the fault."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_COORDINATES = 10**6  # arms, experts or edges
MAX_HORIZON = 10**15  # counts stay exact in a float64
MAX_RUNS = 10**7
MAX_BATCH_CELLS = 2 * 10**7  # copies x coordinates in one environment or agent
MAX_TABLE_CELLS = 5 * 10**8
MAX_REWARD = 1e250  # so that totals are finite
MAX_TUNING_REWARD = 1e100  # of a range that tunes an agent, so that its square is finite
MAX_CONTEXT = 1000  # numbers in a context, or in an arm's features
MAX_DELAY = 10**6
MAX_KEPT_CELLS = 2 * 10**8  # copies x the numbers that each keeps, such as outcomes not yet due
MAX_FEATURE = 1e38  # so that a float32 observation holds it


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    try:
        if not math.isfinite(value):
            raise ValueError(f"{name} must be finite, not {value}")
    except OverflowError:
        raise ValueError(f"{name} must be finite, but is too large for a float") from None
    if not low <= float(value) <= high:
        limits = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise ValueError(f"{name} must be {limits}, not {value}")
    return float(value)


def not_negative(name: str, value: Any) -> float:
    return number(name, value, 0)


def positive(name: str, value: Any) -> float:
    """The value, if it is a finite number above 0."""
    if number(name, value) <= 0:
        raise ValueError(f"{name} must be positive, not {value}")
    return number(name, value, 1e-250, 1e250)  # so that its inverse, times a horizon, is finite


def share(name: str, value: Any) -> float:
    """A number above 0, and at most 1."""
    return number(name, positive(name, value), 0, 1)


def whole(name: str, value: Any, low: int = 1, high: float = MAX_COORDINATES) -> int:
    """A whole number from `low` to `high`; 1e6 counts as one."""
    if type(value) is int and low <= value <= high:
        return value
    if (isinstance(value, bool) or not isinstance(value, Integral)) and number(name, value) % 1:
        raise ValueError(f"{name} must be a whole number, not {value}")
    if value < low:
        raise ValueError(f"{name} must be at least {low}, not {value}")
    if value > high:
        raise ValueError(f"{name} must be at most {high:,}, not {int(value):,}")
    return int(value)


def within_limit(what: str, size: float, limit: float = MAX_BATCH_CELLS) -> None:
    if size > limit:
        raise ValueError(f"{what} is {size:,}, past the limit of {limit:,}")


def interval(name: str, value: Any) -> tuple[float, float]:
    """A pair (low, high) of finite numbers."""
    if np.shape(value) != (2,):
        raise TypeError(f"{name} must be a pair (low, high), not {value!r}")
    low, high = (number(name, end) for end in value)
    if low > high:
        raise ValueError(f"{name} must be (low, high), not {tuple(value)}")
    return low, high


def numbers(name: str, value: Any) -> NDArray[np.float64]:
    """An array of numbers of any shape, which may share memory with `value`."""
    try:
        if np.ma.is_masked(value):
            raise ValueError("some of its values are masked")
        array = np.asarray(value)
        if value is None or array.dtype.kind not in "biufO":
            raise TypeError(f"got {value!r:.60}")
        within_limit("its size", array.size, MAX_TABLE_CELLS)
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} must be an array of numbers: {error}") from None


def array(
    name: str, value: Any, ndim: int, low: float = -math.inf, high: float = math.inf
) -> NDArray[np.float64]:
    """A private copy of a non-empty array of finite numbers from `low` to `high`."""
    values = numbers(name, value)
    if values.ndim != ndim or not values.size:
        raise ValueError(f"{name} must be a non-empty {ndim}-D array, not of shape {values.shape}")
    inside(name, values, low, high)
    return np.array(values, order="C")


def inside(
    name: str,
    values: NDArray[Any],
    low: float = -math.inf,
    high: float = math.inf,
    hint: str = "",
    names: list[Any] | None = None,
) -> None:
    """Check that every value is finite and from `low` to `high`, and point at one that is not.

    `names` stand for the places along the last axis.
    """
    if values.size < 5000:  # where starting one of NumPy's reductions takes longer than it runs
        least, most = values.flat[values.argmin()], values.flat[values.argmax()]
    else:
        least, most = values.min(), values.max()
    if low <= least and most <= high and math.isfinite(least) and math.isfinite(most):
        return
    bad = ~(np.isfinite(values) & (low <= values) & (values <= high))
    place = np.unravel_index(bad.argmax(), values.shape)
    shown = [*place[:-1], repr(names[place[-1]])] if names else place
    where = f"{name}[{', '.join(map(str, shown))}]" if place else name
    if not math.isfinite(values[place]):
        raise ValueError(f"{where} is {values[place]}, but must be finite (no NaN or infinity)")
    raise ValueError(f"{where} is {values[place]}, outside the range [{low:g}, {high:g}]{hint}")


def one_of(kind: str, name: Any, known: Iterable[str]) -> str:
    """One of the known names; a misspelt one gets the nearest as a suggestion."""
    names = list(known)
    if isinstance(name, str) and name in names:
        return name
    folded = {known_name.lower(): known_name for known_name in names}
    nearest = get_close_matches(str(name).lower(), folded, n=1)
    advice = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    choices = first_few(names, 40) or "none"
    raise ValueError(f"unknown {kind} {name!r:.80}.{advice} Choose from: {choices}")


def first_few(texts: list[str], most: int) -> str:
    """For a message: joined by commas, with dots in place of any beyond `most`."""
    return ", ".join(texts if len(texts) <= most else [*texts[:most], "..."])


def one_or_many(value: Any) -> list[Any]:
    """As a list, where one item may be given alone and None gives none."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
