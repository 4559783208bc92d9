"""Beta priors: one for all arms, or one for each."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ts_gym.common import checks
from ts_gym.common.labelling import by_name, labels_of, places_of
from ts_gym.engine import aligned
from ts_gym.numerics.beta import MIN_SHAPE, Beta

MAX_PRIOR = 1e12

Pair = tuple[float, float]
Prior = Pair | tuple[Pair, ...]


def checked_prior(prior: Any, n: int, labels: list[str] | None, component: str = "arm") -> Prior:
    """As tuples, so that it cannot change. An arm that a dict leaves out has (1, 1)."""
    if isinstance(prior, Mapping):
        prior = by_name(prior, labels or [str(arm) for arm in range(n)], "arm", (1, 1))
    shape = np.shape(np.asarray(prior, object))
    if shape == (2,) and not any(map(np.ndim, prior)):
        a, b = (checks.number("each of the prior's (a, b)", x, MIN_SHAPE, MAX_PRIOR) for x in prior)
        return a, b
    wanted = f"prior must be a pair (a, b), or one for each {component}, of shape ({n}, 2)"
    if len(shape) != 2:
        raise TypeError(f"{wanted}, not {prior!r:.80}")
    if shape != (n, 2):
        raise ValueError(f"{wanted}, not {shape}")
    rows = checks.array("prior", prior, 2, MIN_SHAPE, MAX_PRIOR)
    known = labels if labels and len(labels) == n else None
    places = places_of(known, labels_of(prior, axis=0), f"the prior's rows to the {component}s")
    return tuple((a, b) for a, b in (rows if places is None else rows[places]).tolist())


def spread_prior(prior: Prior, n: int, lanes: int) -> Any:
    """A `Beta` of (n, lanes) arrays."""
    columns = np.broadcast_to(np.array(prior, float), (n, 2)).T
    return Beta._make(aligned(np.repeat(column[:, None], lanes, 1)) for column in columns)


def prior_in_cells(prior: Prior, lanes: int) -> Any:
    """(a, b) as inputs to `each`: numbers, which are quicker to read, unless the arms differ."""
    return prior if np.ndim(prior) == 1 else spread_prior(prior, len(prior), lanes)
