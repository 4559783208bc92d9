"""The best fixed mixture in hindsight: weights from 0 to 1 that sum to 1."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize

from ts_gym.common.arrays import Floats
from ts_gym.common.losses import Loss
from ts_gym.data.scorecard import Scorecard

Objective = Callable[[Floats], tuple[float, Floats]]
"""A total loss and its gradient, as a function of the weights."""
ROUNDINGS = (1e-1, 1e-2, 1e-3, 1e-4)  # of a loss's corner, beside the typical error


def best_mixture(card: Scorecard) -> Floats:
    n = card.columns.shape[1]
    best_column = np.eye(1, n, int(card.column_totals.argmin()))[0]
    weights = best_column / 2 + 1 / (2 * n)
    if card.loss is None:
        weights = _descend(partial(_minus_log_wealth, card.columns), weights)
    else:
        errors = card.columns - card.truth[:, None]
        roundings = ROUNDINGS[:2] if card.loss.squared else ROUNDINGS  # a square has no corner
        rows: Any = errors
        if card.loss.squared and len(errors) > 10 * n:
            rows = np.linalg.qr(errors, "r")  # n rows, with the same sum of squares in any mixture
        for rounding in roundings:
            unit = abs(_mixed(errors, weights)).mean() or 1.0
            weights = _descend(partial(_rounded_loss, rows, unit, card.loss, rounding), weights)
    return min(weights, best_column, key=lambda w: card.losses(card.columns @ w).sum())


# Not `@`, since the threads of NumPy's BLAS and of the optimiser's would fight for the cores.
_mixed = partial(np.einsum, "re,e->r")
_weighed = partial(np.einsum, "r,re->e")


def _minus_log_wealth(relatives: Floats, weights: Floats) -> tuple[float, Floats]:
    growth = _mixed(relatives, weights)
    return -np.log(growth).sum(), _weighed(-1 / growth, relatives)


def _rounded_loss(
    errors: Floats, unit: float, loss: Loss, rounding: float, weights: Floats
) -> tuple[float, Floats]:
    error = _mixed(errors, weights) / unit
    if loss.squared:
        return (error**2).sum(), _weighed(2 * error, errors) / unit
    size = np.sqrt(error**2 + rounding**2)
    even, odd = (loss.over + loss.under) / 2, (loss.over - loss.under) / 2
    slopes = even * error / size + odd
    return even * size.sum() + odd * error.sum(), _weighed(slopes, errors) / unit


def _descend(objective: Objective, start: Floats) -> Floats:
    """Over shares that are only not negative, so that a step costs one pass over the table."""

    def of_shares(shares: Floats) -> tuple[float, Floats]:
        total = shares.sum()
        if not total > 0:
            return np.inf, shares
        value, gradient = objective(shares / total)
        return value, (gradient - gradient @ shares / total) / total

    options = {"ftol": 1e-11, "gtol": 1e-10, "maxfun": 2000, "maxcor": 30}
    bounds = [(0, None)] * len(start)
    found = minimize(of_shares, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(found.x / found.x.sum())
