"""Laws from which a bandit's means are drawn at each reset."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.games.distributions import SciPyLaw, is_scipy_law, is_typed_law, parse_laws
from ts_gym.numerics.random import Keys, uniforms

Range = tuple[float, float]


@runtime_checkable
class _Joint(Protocol):
    """Such as `scipy.stats.dirichlet([1, 1, 1])`."""

    rvs: Any


class Prior:
    n_arms: int | None
    """None if it serves any number."""

    def draw(self, n_arms: int, keys: Keys) -> Floats:
        """(arms, lanes) means."""
        raise NotImplementedError


class Independent(Prior):
    """One SciPy law for every arm, or one for each."""

    def __init__(self, laws: Any, ends: Range) -> None:
        listed = isinstance(laws, list | tuple)
        self.laws = [SciPyLaw("means", law) for law in (laws if listed else [laws])]
        self.ends = ends
        lows = np.concatenate([law.low for law in self.laws])
        highs = np.concatenate([law.high for law in self.laws])
        self.n_arms = len(lows) if listed or self.laws[0].shape else None
        if ends == (0, 1) and (lows.min() < 0 or highs.max() > 1):
            raise ValueError(
                f"the prior gives means from {lows.min():g} to {highs.max():g}, outside the range "
                "[0, 1] of a chance: use a law within it, such as beta or truncnorm"
            )

    def draw(self, n_arms: int, keys: Keys) -> Floats:
        cuts = np.cumsum([len(law.low) for law in self.laws])[:-1]
        parts = np.split(uniforms(keys, n_arms).T, cuts, axis=1)
        means = np.hstack([law.quantile(u) for law, u in zip(self.laws, parts, strict=True)])
        for row in (means.min(0), means.max(0)):
            checks.inside("the prior's means", row, *self.ends)
        return np.ascontiguousarray(means.T)


class Together(Prior):
    """A function from a NumPy generator to all the means."""

    def __init__(self, function: Callable[[Any], Any], ends: Range, n_arms: Any) -> None:
        self.function = function
        self.ends = ends
        self.n_arms = len(self._one(0)) if n_arms is None else None

    def draw(self, n_arms: int, keys: Keys) -> Floats:
        means = np.empty((n_arms, len(keys)))
        for lane, key in enumerate(keys.tolist()):
            drawn = self._one(key)
            if len(drawn) != n_arms:
                raise ValueError(f"the prior gave {len(drawn)} means for {n_arms} arms")
            means[:, lane] = drawn
        return means

    def _one(self, key: int) -> Floats:
        drawn = self.function(np.random.default_rng(key))
        return checks.array("the prior's means", drawn, 1, *self.ends)


class _Sampling:
    def __init__(self, law: _Joint) -> None:
        self.law = law

    def __call__(self, rng: np.random.Generator) -> Floats:
        return np.ravel(self.law.rvs(random_state=rng))


def as_prior(means: Any, ends: Range, n_arms: Any) -> Prior | None:
    """The prior that `means=` stands for, or None if it is not one."""
    if is_typed_law(means):
        means = parse_laws(means)
    if isinstance(means, list | tuple) and means:
        if not (is_typed_law(means[0]) or is_scipy_law(means[0])):
            return None
        laws = [parse_laws(law) if is_typed_law(law) else law for law in means]
        if not all(map(is_scipy_law, laws)):
            raise TypeError("means must be all numbers or all SciPy laws, not some of each")
        return Independent(laws, ends)
    if is_scipy_law(means):
        return Independent(means, ends)
    if isinstance(means, _Joint):
        return Together(_Sampling(means), ends, n_arms)
    return Together(means, ends, n_arms) if callable(means) else None
