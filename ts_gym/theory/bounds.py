"""Regret bounds as formulas. docs/theory.md gives their sources and derives our own.

`horizon` may be a number or an array. No bound is capped at the trivial one.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.numerics.gaussian import expected_length, expected_peak

CUBE_ROOT_100 = 100 ** (1 / 3)


def _values(name: str, value: ArrayLike, low: float = 0.0, high: float = math.inf) -> Floats:
    values = checks.numbers(name, value)
    if values.size:
        checks.inside(name, values, low, high)
    return values


def _rounds(horizon: ArrayLike) -> Floats:
    return _values("horizon", horizon, 1)


def _check_sizes(**sizes: float) -> None:
    for name, size in sizes.items():
        checks.number(name, size, 0)


def _plain(values: Any) -> Any:
    return float(values) if np.ndim(values) == 0 else values


def _count(n: int) -> int:
    return checks.whole("n", n, 1, 10**15)


# Linear experts.


def tsg_bound(*, epsilon: float, horizon: ArrayLike, n: int, D: float, R: float, A2: float) -> Any:
    """The bound on the regret of TSG in Gopalan's Theorem 1.

    It is sqrt(eps) R A2 K2 T + eps R A2^2 T / 2 + 2 D Kinf / sqrt(eps), where K2 is
    `expected_length(n)` and Kinf is `expected_peak(n)`. `Problem.constants()` gives D, R and A2.

    Args:
        epsilon: The agent's parameter. The smaller it is, the more noise the agent adds.
        horizon: T, the number of rounds, or an array of them.
        n: The number of coordinates, or experts.
        D: The largest L1 distance between two decisions.
        R: The largest size of a decision's reward in one round.
        A2: The largest L2 norm of a round's rewards.

    >>> round(tsg_bound(epsilon=1e-3, horizon=1000, n=2, D=2, R=1, A2=2**0.5), 2)
    199.78
    """
    _check_sizes(D=D, R=R, A2=A2)
    root = math.sqrt(checks.positive("epsilon", epsilon))
    n = _count(n)
    per_round = root * R * A2 * expected_length(n) + epsilon * R * A2**2 / 2
    return _plain(per_round * _rounds(horizon) + 2 * D * expected_peak(n) / root)


def tsg_best_epsilon(*, horizon: float, n: int, D: float, R: float, A2: float) -> float:
    """The epsilon that minimises `tsg_bound`.

    Args:
        horizon: T, the number of rounds.
        n: The number of coordinates, or experts.
        D: The largest L1 distance between two decisions.
        R: The largest size of a decision's reward in one round.
        A2: The largest L2 norm of a round's rewards.
    """
    for name, size in (("horizon", horizon), ("D", D), ("R", R), ("A2", A2)):
        checks.positive(name, size)
    # x = A2 sqrt(epsilon) solves x^3 + K2 x^2 = c. Newton's method falls to it from above.
    K2 = expected_length(_count(n))
    c = 2 * D * expected_peak(n) * A2 / (R * horizon)
    x = min(math.sqrt(c / K2), c ** (1 / 3))
    for _ in range(20):
        x -= (x**3 + K2 * x**2 - c) / (3 * x**2 + 2 * K2 * x)
    return (x / A2) ** 2


def smoothing_bound(*, epsilon: float, horizon: ArrayLike, G: float, v: float) -> Any:
    """Our own sharper bound for TSG(epsilon): G (sqrt(2 / eps) + sqrt(eps) v T).

    For n experts, G = `expected_maximum(n)`.

    Args:
        epsilon: The agent's parameter. The smaller it is, the more noise the agent adds.
        horizon: T, the number of rounds, or an array of them.
        G: E max <d, z> over the decisions d, for standard normal z.
        v: How much one round can vary: r^2 / 4 for experts whose rewards span r.
    """
    _check_sizes(G=G, v=v)
    root = math.sqrt(checks.positive("epsilon", epsilon))
    return _plain(G * (math.sqrt(2) / root + root * v * _rounds(horizon)))


def anytime_bound(*, horizon: ArrayLike, G: float, v: float, u: float | None = None) -> Any:
    """Our own bound for Gaussian noise of variance 2 u t: G (1 + v / u) sqrt(2 u T), at every T.

    It is least at the default, u = v.

    Args:
        horizon: T, the number of rounds, or an array of them.
        G: E max <d, z> over the decisions d, for standard normal z.
        v: How much one round can vary: r^2 / 4 for experts whose rewards span r.
        u: Half the variance of the noise that is added for each round.
    """
    _check_sizes(G=G, v=v)
    if u is None:
        u = v
        ratio = 1.0  # also where v is 0
    else:
        ratio = v / checks.positive("u", u)
    return _plain(G * (1 + ratio) * np.sqrt(2 * u * _rounds(horizon)))


def ada_tsg_bound(*, horizon: ArrayLike, G: float, v: float, W: float) -> Any:
    """Our own bound for AdaTSG: 2 G sqrt(2 v T) + 2 W, at every T. That is the anytime one + 2 W.

    Args:
        horizon: T, the number of rounds, or an array of them.
        G: E max <d, z> over the decisions d, for standard normal z.
        v: How much one round can vary: r^2 / 4 for experts whose rewards span r.
        W: The most by which two decisions' rewards differ in a round.

    >>> ada_tsg_bound(horizon=200, G=0.5, v=0.25, W=1)
    12.0
    """
    return anytime_bound(horizon=horizon, G=G, v=v) + 2 * checks.number("W", W, 0)


def fpl_bound(*, epsilon: float, horizon: ArrayLike, D: float, R: float, A1: float) -> Any:
    """Kalai and Vempala's Theorem 1.1(a), for FPL and FLL: eps R A1 T + D / eps.

    Args:
        epsilon: The agent's parameter. The smaller it is, the more noise the agent adds.
        horizon: T, the number of rounds, or an array of them.
        D: The largest L1 distance between two decisions.
        R: The largest size of a decision's reward in one round.
        A1: The largest L1 norm of a round's rewards.
    """
    _check_sizes(D=D, R=R, A1=A1)
    return _plain(checks.positive("epsilon", epsilon) * R * A1 * _rounds(horizon) + D / epsilon)


def fpl_star_bound(*, epsilon: float, best: ArrayLike, n: int, D: float, A1: float) -> Any:
    """Kalai and Vempala's Theorem 1.1(b), for FPL* and FLL* on rewards that are never negative.

    It is eps A1 best + D (1 + ln n) / eps.

    Args:
        epsilon: The agent's parameter. The smaller it is, the more noise the agent adds.
        best: The best decision's total reward, or an array of them.
        n: The number of coordinates, or experts.
        D: The largest L1 distance between two decisions.
        A1: The largest L1 norm of a round's rewards.
    """
    _check_sizes(D=D, A1=A1)
    noise = D * (1 + math.log(_count(n))) / checks.positive("epsilon", epsilon)
    return _plain(epsilon * A1 * _values("best", best) + noise)


def hannan_bound(*, delta: float, horizon: ArrayLike, D: float, R: float, A1: float) -> Any:
    """The bound for FPL on Hannan's schedule: (2 delta R A1 + D / delta) sqrt(T), at every T.

    Args:
        delta: The agent's parameter. In round t, its epsilon is delta / sqrt(t).
        horizon: T, the number of rounds, or an array of them.
        D: The largest L1 distance between two decisions.
        R: The largest size of a decision's reward in one round.
        A1: The largest L1 norm of a round's rewards.
    """
    _check_sizes(D=D, R=R, A1=A1)
    rate = 2 * checks.positive("delta", delta) * R * A1 + D / delta
    return _plain(rate * np.sqrt(_rounds(horizon)))


def hedge_bound(*, eta: float, horizon: ArrayLike, n: int, spread: float = 1.0) -> Any:
    """The bound on the regret of Hedge: ln(n) / eta + eta spread^2 T / 8.

    Args:
        eta: The learning rate.
        horizon: T, the number of rounds, or an array of them.
        n: The number of coordinates, or experts.
        spread: The width of the range of the rewards.
    """
    _check_sizes(spread=spread)
    start = math.log(_count(n)) / checks.positive("eta", eta)
    return _plain(start + eta * spread**2 * _rounds(horizon) / 8)


def minimax_regret(horizon: float) -> float:
    """Cover's minimax regret for two experts with rewards in [0, 1]: E|sum of T fair signs| / 2."""
    from scipy.special import poch

    pairs = (checks.whole("horizon", horizon, 1, math.inf) + 1) // 2
    return float(poch(float(pairs), 0.5)) / math.sqrt(math.pi)


# Stochastic bandits.


def _over_arms(term: Callable[[Floats], Floats], gaps: ArrayLike, horizon: ArrayLike) -> Any:
    """The sum over positive gaps g of term(T g^2) / g + g."""
    values = np.ravel(_values("gaps", gaps, 0, 1))
    rounds = _rounds(horizon)
    g = values[values > 0]
    if g.size * rounds.size > 10**6 and rounds.size > 1:
        return np.vectorize(lambda T: _over_arms(term, g, T))(rounds)
    return _plain((term(rounds[..., None] * g**2) / g + g).sum(-1))


def _hu_zhang_term(x: Any) -> Any:
    return 1270 * np.log(x + CUBE_ROOT_100) + 182.5


def hu_zhang_bound(gaps: ArrayLike, horizon: ArrayLike) -> Any:
    """Hu and Zhang's bound on the regret of Gaussian TS on Bernoulli arms.

    It is the sum over the gaps g of (1270 ln(T g^2 + 100^(1/3)) + 182.5) / g + g. Their poster has
    1252 ln(T g^2 + 100^(1/3)) + 18 ln(T g^2), which is never larger but turns negative for tiny
    gaps.

    Args:
        gaps: How far each arm's mean is below the best, from 0 to 1.
        horizon: T, the number of rounds, or an array of them.

    >>> round(hu_zhang_bound([0, 0.1], 10_000))
    60887
    """
    return _over_arms(_hu_zhang_term, gaps, horizon)


def agrawal_goyal_bound(gaps: ArrayLike, horizon: ArrayLike) -> Any:
    """Agrawal and Goyal's bound on the regret of Gaussian TS, which `hu_zhang_bound` improves.

    It is the sum over the gaps g of (288 (e^64 + 6) ln(T g^2 + e^32) + 10.5) / g + g.

    Args:
        gaps: How far each arm's mean is below the best, from 0 to 1.
        horizon: T, the number of rounds, or an array of them.
    """
    lead = 288 * (math.exp(64) + 6)
    return _over_arms(lambda x: lead * np.log(x + math.exp(32)) + 10.5, gaps, horizon)


def hu_zhang_worst_case_bound(n_arms: int, horizon: ArrayLike) -> Any:
    """What `hu_zhang_bound` gives for any means, by splitting arms at a gap of sqrt(y / T).

    It is C sqrt(T) + K - 1, with C = min over y of sqrt(y) + (K - 1) b(y) / sqrt(y), where
    b(y) = 1270 ln(y + 100^(1/3)) + 182.5.

    Args:
        n_arms: K, the number of arms.
        horizon: T, the number of rounds, or an array of them.
    """
    others = _count(n_arms) - 1
    if not others:
        return _plain(np.zeros_like(_rounds(horizon)))
    y = 1e4 * others
    for _ in range(50):  # where the derivative is 0
        y = others * (_hu_zhang_term(y) - 2540 * y / (y + CUBE_ROOT_100))
    slow = others * _hu_zhang_term(y) / math.sqrt(y)
    return _plain((math.sqrt(y) + slow) * np.sqrt(_rounds(horizon)) + others)


def first_useful_horizon(bound: Callable[[ArrayLike, float], float], gaps: ArrayLike) -> float:
    """The horizon from which a bandit bound is below the trivial one, T times the largest gap.

    Args:
        bound: A function of the gaps and the horizon, such as `hu_zhang_bound`.
        gaps: How far each arm's mean is below the best, from 0 to 1.

    >>> f"{first_useful_horizon(hu_zhang_bound, [0.1]):.3g}"
    '1.21e+06'
    """
    worst = float(_values("gaps", gaps, 0, 1).max(initial=0))
    horizon = 1.0
    if not worst:
        return horizon
    for _ in range(100):  # both bounds grow like ln T, so this settles quickly
        horizon = bound(gaps, horizon) / worst
    return horizon


def lai_robbins_rate(means: ArrayLike, noise: ArrayLike | None = None) -> float:
    """Lai and Robbins's least regret for each unit of ln T: the sum of gap / KL(mean, best mean).

    It is asymptotic: a consistent agent's regret over ln T cannot stay below it as T grows. It
    bounds nothing at a finite horizon. The arms are Bernoulli, unless `noise` is given.

    Args:
        means: Each arm's mean.
        noise: For Gaussian arms, their known standard deviation: one, or one for each arm.
    """
    from scipy.special import xlog1py

    if noise is not None:
        return _gaussian_rate(checks.array("means", means, 1), _values("noise", noise))
    values = checks.array("means", means, 1, 0, 1)
    best = values.max()
    worse = values[values < values.max()]
    if best == 1 or not worse.size:
        return 0.0

    def excess(x: Floats) -> Floats:  # (1 + x) ln(1 + x) - x, by series where it would cancel
        return np.where(abs(x) < 1e-4, x**2 / 2 - x**3 / 6 + x**4 / 12, xlog1py(1 + x, x) - x)

    gaps = best - worse
    divergence = best * excess(-gaps / best) + (1 - best) * excess(gaps / (1 - best))
    return float((gaps / divergence).sum())


def _gaussian_rate(means: Floats, noise: Floats) -> float:
    if noise.shape not in ((), means.shape):
        raise ValueError(f"noise must be one number or {len(means)}, not of shape {noise.shape}")
    gaps = means.max() - means
    deviations = np.broadcast_to(noise, gaps.shape)[gaps > 0]
    with np.errstate(over="ignore"):
        return float(2 * (deviations / gaps[gaps > 0] * deviations).sum())


def expected_wait(best_mean: float, gap: float, pulls: int) -> float:
    """How many draws Gaussian TS wastes, on average, before the best arm gets a good one.

    It is E[1 / P(theta > best_mean - gap / 2) - 1], which Hu and Zhang's Lemma 2 bounds, exactly.

    Args:
        best_mean: The mean of the best Bernoulli arm.
        gap: How far the other arm's mean is below that.
        pulls: How often the best arm has been pulled.

    >>> round(expected_wait(0.5, 0, 1), 4)
    1.3437
    """
    from scipy.special import log_ndtr
    from scipy.stats import binom

    mean = checks.number("best_mean", best_mean, 0, 1)
    gap = checks.number("gap", gap, 0, 1)
    s = checks.whole("pulls", pulls, 1, 10**10)
    # A term is at most about exp(-1.5 (k - s mean)^2 / s), so those beyond are below any float.
    reach = 25 * math.sqrt(s)
    k = np.arange(max(0, math.floor(s * mean - reach)), min(s, math.ceil(s * mean + reach)) + 1)
    y = math.sqrt(s) * (k / s - mean + gap / 2)
    return float((binom.pmf(k, s, mean) * np.exp(log_ndtr(-y) - log_ndtr(y))).sum())
