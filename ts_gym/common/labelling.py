"""Pairing labelled data by its labels."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ts_gym.common import checks


def labels_of(data: Any, axis: int = -1) -> list[str] | None:
    """A Series' index, or a DataFrame's columns or, on axis 0, its index."""
    pandas = sys.modules.get("pandas")  # if it is not loaded, the data is not its own
    if pandas is None or not isinstance(data, pandas.Series | pandas.DataFrame):
        return None
    return [str(label) for label in data.axes[axis]]


def blanks_as_none(values: Any) -> Any:
    """A list with None for pandas' NA, which NumPy cannot read."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(values, list | tuple | pandas.Series):
        return values
    return [None if value is pandas.NA else value for value in values]


def as_labels(name: str, labels: Sequence[Any] | None, size: int) -> list[str] | None:
    """A user's list of names, as text."""
    if labels is None:
        return None
    if isinstance(labels, str) or len(labels) != size:
        raise ValueError(f"{name} must be a list of {size} names, not {labels!r:.80}")
    return [str(label) for label in labels]


def checked_names(kind: str, names: Any) -> list[Any]:
    """Names of arms or experts: text or numbers, no two of which are alike."""
    if isinstance(names, str | set | frozenset):
        raise TypeError(f"give a list of the {kind}s' names, or their number, not {names!r:.80}")
    listed = [name.item() if isinstance(name, np.generic) else name for name in names]
    checks.whole(f"the number of {kind}s", len(listed))
    seen: set[Any] = set()
    for place, name in enumerate(listed):
        if not isinstance(name, str | int | float) or isinstance(name, bool) or name != name:
            raise TypeError(
                f"the name of {kind} {place} must be text or a number, not {name!r:.80}"
            )
        if name in seen or str(name) in seen:
            raise ValueError(f"the {kind} {name!r:.80} is named twice, the second time at {place}")
        seen |= {name, str(name)}
    return listed


def by_name(values: Any, labels: list[str], kind: str, missing: Any = None) -> list[Any]:
    """What a dict or Series holds, in the order of the labels."""
    named = {str(name): value for name, value in values.items()}
    if len(named) < len(values):
        raise ValueError(f"an {kind} is named twice")
    for name in named.keys() - set(labels):
        checks.one_of(kind, name, labels)
    return [named.get(label, missing) for label in labels]


def are_names(labels: list[str] | None) -> bool:
    """Whether there are labels, other than the 0, 1, ... that pandas gives by default."""
    return labels is not None and labels != [str(i) for i in range(len(labels))]


def places_of(wanted: list[str] | None, given: list[str] | None, what: str) -> list[int] | None:
    """Where each wanted label is among the given ones, or None to pair them by position."""
    if wanted is None or given is None or wanted == given:
        return None
    places = {label: place for place, label in enumerate(given)}
    if len(places) == len(given) == len(wanted) and places.keys() == set(wanted):
        return [places[label] for label in wanted]
    if not (are_names(wanted) and are_names(given)):
        return None
    unpaired = sorted(set(wanted) ^ set(given))
    cause = f"only one side has {unpaired!r:.200}" if unpaired else "a label is repeated"
    raise ValueError(
        f"cannot match {what} by label: {cause}. "
        "Give both the same labels, or use .to_numpy() to pair them by position"
    )


def match(
    known: list[str] | None, given: list[str], what: str
) -> tuple[list[int] | None, list[str] | None]:
    """Like `places_of`, for values that arrive again and again, with the labels to know next time.

    Labels 0, 1, ... in any order are positions. Where none are known, the first to arrive count.
    """
    numbers = [str(i) for i in range(len(given))]
    are_positions = set(given) == set(numbers)
    if are_positions and set(known or ()) != set(numbers):
        return places_of(numbers, given, what), known
    remembered = known if are_positions or are_names(known) else given
    return places_of(known, given, what), remembered
