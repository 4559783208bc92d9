"""Whether a log's actions are as frequent as its propensities say."""

import numpy as np
from scipy.special import gammainc, gammaincc, ndtr

from ts_gym.common.arrays import Floats
from ts_gym.logs.log import Log

PLAINLY = 1e-6  # the chance that one of these tests faults a sound log
PARTS = 4
ROUNDING = 0.05  # propensities are often written with few digits


def require_uniform(log: Log, likely: tuple[str, Floats] | None) -> None:
    """`likely` is the name and the numbers of a column that looks like propensities."""
    fault = _uneven_counts(log, 0) or _tie_to_context(log)
    advice = "give the column with each action's chance as propensity="
    if likely is not None:
        name, chances = likely
        advice = f"column {name!r} looks like propensities, so try propensity={name!r}"
        is_declared = "propensity" in name.lower() or name.lower() == "pscore"
        if is_declared and np.nanmax(chances) > (1 + ROUNDING) * np.nanmin(chances):
            fault = fault or "the chances in it vary"
    if fault:
        raise ValueError(f"the log is not uniform, since {fault}: {advice}")


def doubts_about(log: Log) -> list[str]:
    if fault := _uneven_counts(log, ROUNDING):
        return [
            f"Weighted by the propensities, {fault}. So they are wrong, or the rows are not in "
            "time order, or some actions had no chance at times. The values may be biased."
        ]
    return []


def _uneven_counts(log: Log, slack: float) -> str | None:
    """Of the rows that a replay keeps, each action should have the share of the least chance."""
    n_arms = len(log.names)
    share = log.propensities.min()
    kept = zip(*(np.array_split(a, PARTS) for a in (log.arms, log.keep_chances)), strict=True)
    parts = np.array([np.bincount(arms, weights, n_arms) for arms, weights in kept])
    counts = np.vstack([parts.sum(0), parts])
    sizes = np.array([len(log), *map(len, np.array_split(log.arms, PARTS))])
    expected = sizes[:, None] * share
    # Poisson tails, which are wider than the true ones.
    too_many = gammainc(np.maximum(counts, 1e-9), expected * (1 + slack) + 1e-9)
    too_few = gammaincc(counts + 1, expected * (1 - slack))
    tails = np.minimum(too_many, too_few)
    faulty = (tails < PLAINLY / (2 * tails.size)).any(1)
    if not faulty.any():
        return None
    part = faulty.argmax()
    arm = tails[part].argmin()
    where = f"quarter {part} of the rows" if part else "the rows"
    found = counts[part, arm] / expected[part, 0] / n_arms
    return f"action {log.names[arm]!r:.60} has {found:.1%} of {where}, not {1 / n_arms:.1%}"


def _tie_to_context(log: Log) -> str | None:
    """A policy that reads the context may still play each action as often."""
    n_arms = len(log.names)
    counts = np.bincount(log.arms, minlength=n_arms)
    for name, numbers in zip(log.context_names, log.contexts.T, strict=True):
        for high in (numbers > np.median(numbers), numbers >= np.median(numbers)):
            share = high.mean()
            variances = counts * share * (1 - share) * (1 - counts / len(log))
            excess = abs(np.bincount(log.arms, high, n_arms) - counts * share)
            scores = (excess / np.sqrt(variances + 1))[variances > 10]
            if (ndtr(-scores) < PLAINLY / (4 * n_arms * len(log.context_names))).any():
                return f"its actions depend on {name!r}"
    return None
