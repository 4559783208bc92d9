"""The chance that each arm or expert leads, once noise is added."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats
from ts_gym.numerics.gaussian import quadrature


class Noise(NamedTuple):
    """A law of unit scale, and how to integrate over the largest perturbed total."""

    cdf: Callable[[Floats], Floats]
    pdf: Callable[[Floats], Floats]
    quantile: Callable[[Floats], Floats]
    ahead: Callable[[Floats], Floats]
    """For two experts: the chance that the one who trails by this much comes out ahead."""
    kink: float | None = None
    """Where the density is not smooth, if it is not Gaussian."""
    breaks: Floats = np.zeros(0)
    """With a kink: pieces that cover that largest value, where the leader's total is 0."""


def _normal_cdf(x: Floats) -> Floats:
    from scipy.special import ndtr

    return ndtr(x)


def _normal_quantile(p: Floats) -> Floats:
    from scipy.special import ndtri

    return ndtri(p)


GAUSSIAN = Noise(
    _normal_cdf,
    lambda x: np.exp(-x * x / 2) / math.sqrt(2 * math.pi),
    _normal_quantile,
    lambda gap: _normal_cdf(-gap / math.sqrt(2)),
)
UNIFORM = Noise(
    lambda x: np.clip(x, 0, 1),
    lambda x: np.where(x < 1, 1.0, 0.0),
    lambda p: p,
    lambda gap: np.maximum(1 - gap, 0) ** 2 / 2,
    kink=1,
    breaks=np.r_[1 - 0.5 ** np.arange(16), 1],
)
LAPLACE = Noise(
    lambda x: 0.5 - np.sign(x) * np.expm1(-abs(x)) / 2,
    lambda x: np.exp(-abs(x)) / 2,
    lambda p: -np.sign(p - 0.5) * np.log1p(-abs(2 * p - 1)),
    lambda gap: (2 + gap) * np.exp(-gap) / 4,
    kink=0,
    breaks=np.r_[-32, -22, -14, -9, -6, -4, -2:13, 14, 17, 22, 30, 42].astype(float),
)


def of_leading(totals: Floats, available: Any = True) -> Floats:
    """With no noise: equal shares among the available leaders of each column."""
    leading = available & (totals == totals.max(0, where=available, initial=-np.inf))
    return leading / leading.sum(0)


def of_first_in_turn(waiting: Flags, first: int) -> Floats:
    """Certainty for each column's first waiting row, from row `first` on and round again."""
    distances = (np.arange(len(waiting))[:, None] - first) % len(waiting)
    return of_leading(np.where(waiting, -distances, -np.inf))


def of_experts(noise: Noise, totals: Floats) -> Floats:
    """P(i) = integral of f(y - S_i) prod_{j != i} F(y - S_j) dy, for each column of totals."""
    n, columns = totals.shape
    totals = np.maximum(totals - totals.max(0), -1e4)
    if n == 2:
        upset = noise.ahead(abs(totals[0] - totals[1]))
        return np.where(totals < totals.max(0), upset, 1 - upset)
    pieces = 10  # of about ten nodes each
    if noise.kink is not None:
        checks.within_limit("for exact chances, the number of experts", n, 3000)
        pieces = len(noise.breaks) + n
    step = max(1, 10**5 // (n * pieces))
    chances = np.empty_like(totals)
    for first in range(0, columns, step):
        some = slice(first, first + step)
        chances[:, some] = _integrate(noise, totals[:, some])
    return chances


@cache
def _even_nodes(n: int) -> tuple[Floats, Floats]:
    """For Gaussian noise the integrand is smooth and dies away, so equal steps converge fastest.

    The more experts there are, the narrower is the law of their largest value.
    """
    step = 0.9 / math.log(2 * n)
    nodes = np.arange(-6.5, 9, step)[:, None]
    return nodes, np.full_like(nodes, step)


def _nodes_around_kinks(pieces: Floats, kinks: Floats) -> tuple[Floats, Floats]:
    breaks = np.repeat(pieces[:, None], kinks.shape[1], 1)
    kinks = np.clip(kinks, pieces[0], pieces[-1])
    return quadrature(np.sort(np.vstack([breaks, kinks]), axis=0), 10)


def _integrate(noise: Noise, totals: Floats) -> Floats:
    if noise.kink is None:
        nodes, weights = _even_nodes(len(totals))
    else:
        nodes, weights = _nodes_around_kinks(noise.breaks, totals + noise.kink)
    chances = np.zeros_like(totals)
    step = max(1, 10**6 // totals.size)
    for start in range(0, len(nodes), step):
        gaps = nodes[start : start + step, None] - totals
        below = np.maximum(noise.cdf(gaps), 1e-300)
        everyone = weights[start : start + step] * below.prod(1)
        chances += (everyone[:, None] * noise.pdf(gaps) / below).sum(0)
    return chances / chances.sum(0)


def of_samples(family: Any, available: Flags, *parameters: Floats) -> Floats:
    """The chance that each arm's sample is the largest, from a SciPy family and (arms, columns)."""
    arms, columns = parameters[0].shape
    checks.within_limit("for exact chances, the number of arms", arms, 300)
    levels = _normal_cdf(np.arange(-7, 7.1, 0.5))[:, None]
    chances = np.zeros((arms, columns))
    for column in range(columns):
        rows = available[:, column]
        own = [parameter[rows, column] for parameter in parameters]
        nodes, weights = quadrature(np.unique(family.ppf(levels, *own)), 6)
        below = np.maximum(family.cdf(nodes[:, None], *own), 1e-300)
        density = np.nan_to_num(family.pdf(nodes[:, None], *own), posinf=0)
        chances[rows, column] = (weights * below.prod(1)) @ (density / below)
    return chances / chances.sum(0)


class BetaLogOdds:
    """The law of ln(theta / (1 - theta)) for a Beta theta, as a family for `of_samples`.

    It ranks as theta does. Small shapes put much of theta's own mass within rounding of 1.
    """

    @staticmethod
    def ppf(level: Floats, a: Floats, b: Floats) -> Floats:
        from scipy.special import betaincinv

        return np.log(betaincinv(a, b, level)) - np.log(betaincinv(b, a, 1 - level))

    @staticmethod
    def cdf(y: Floats, a: Floats, b: Floats) -> Floats:
        from scipy.special import betainc, expit

        near = expit(-abs(y))
        tail = betainc(np.where(y < 0, a, b), np.where(y < 0, b, a), near)
        return np.where(y < 0, tail, 1 - tail)

    @staticmethod
    def pdf(y: Floats, a: Floats, b: Floats) -> Floats:
        from scipy.special import expit
        from scipy.stats import beta

        near = expit(-abs(y))
        return beta.pdf(near, np.where(y < 0, a, b), np.where(y < 0, b, a)) * near * (1 - near)


def of_normals(means: Floats, spreads: Floats, available: Flags) -> Floats:
    """For independent Gaussian samples, some of which may have no spread."""
    from scipy.stats import norm

    unit = np.where(spreads.any(0), spreads.max(0), 1e-3 * np.ptp(means, axis=0) + 1e-300)
    leads = (means - means.max(0, where=available, initial=-np.inf)) / unit
    return of_samples(norm, available, leads, np.maximum(spreads / unit, 1e-9))


def of_rows(noise: Noise, matrix: Floats, totals: Floats, available: Any) -> Floats:
    """For a list of decisions, whose noises are dependent."""
    return of_dependent(noise, matrix @ totals, matrix[:, :, None], available)


def of_dependent(noise: Noise, values: Floats, loadings: Floats, available: Any) -> Floats:
    """For values + loadings @ noise: by quasi-Monte Carlo, to about 0.001.

    `loadings` is (arms, noises, columns), where a single column serves for all.
    """
    from scipy.stats import qmc

    points = qmc.Sobol(loadings.shape[1], seed=0)
    chances = np.zeros(values.shape)
    batch = 2**10
    offered = np.broadcast_to(available, chances.shape)
    for _ in range(64):
        noises = noise.quantile(points.random(batch) + 2.0**-31).T
        for column, own in enumerate(values.T):
            if column < loadings.shape[2]:
                shifts = loadings[:, :, column] @ noises
            chances[:, column] += of_leading(own[:, None] + shifts, offered[:, [column]]).sum(1)
    return chances / chances.sum(0)
