"""Users' probability laws, in one form: SciPy's, typed as text, or rewards that were observed."""

import ast
import re
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.labelling import are_names, labels_of


@runtime_checkable
class _Frozen(Protocol):
    """Such as `scipy.stats.norm(0, 1)`."""

    ppf: Any
    rvs: Any
    std: Any
    mean: Any
    support: Any


@runtime_checkable
class _RandomVariable(Protocol):
    """Such as `scipy.stats.Normal(mu=0, sigma=1)`."""

    icdf: Any
    sample: Any
    standard_deviation: Any
    mean: Any
    support: Any


class Moments(NamedTuple):
    """Each field has a number for each arm."""

    mean: Floats
    spread: Floats
    """The standard deviation, which may be infinite or NaN."""
    low: Floats
    high: Floats


class SciPyLaw:
    """The law of one arm or, if its parameters are arrays, of several."""

    def __init__(self, name: str, law: Any) -> None:
        self.law = law
        self.is_frozen = isinstance(law, _Frozen)
        try:
            low, high = law.support()
        except TypeError:
            raise TypeError(f"{name} needs its parameters, as in scipy.stats.beta(2, 5)") from None
        self.shape = np.shape(low)
        if len(self.shape) > 1 or np.isnan(low).any():
            raise ValueError(f"{name} has parameters that are not valid, or not one for each arm")
        self.low, self.high = np.atleast_1d(low).astype(float), np.atleast_1d(high).astype(float)

    def names(self) -> list[str] | None:
        """The labels of those parameters that are a Series."""
        given = [*self.law.args, *self.law.kwds.values()] if self.is_frozen else []
        labelled = [labels for labels in map(labels_of, given) if are_names(labels)]
        if any(labels != labelled[0] for labels in labelled):
            raise ValueError("the law's parameters must have the same labels, in the same order")
        return labelled[0] if labelled else None

    def moments(self) -> Moments:
        with np.errstate(all="ignore"):
            spread = self.law.std() if self.is_frozen else self.law.standard_deviation()
            mean = np.where(self._could_be_mean(self.law.mean()), self.law.mean(), np.nan)
            return Moments(*np.broadcast_arrays(mean, spread, self.low, self.high))

    def _could_be_mean(self, mean: Floats) -> Any:
        """By Markov's inequality. SciPy gives a number for some laws whose mean is infinite."""
        if not (np.isfinite(mean).all() and np.isfinite(self.low).any()):
            return True
        share = 0.01
        top = self.quantile(np.full(self.shape, 1 - share))
        return ~(mean - self.low < 0.999 * share * (top - self.low))

    def quantile(self, u: Floats) -> Floats:
        return np.asarray(self.law.ppf(u) if self.is_frozen else self.law.icdf(u), float)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """(arms, count), or (count,) for one arm."""
        if self.is_frozen:
            return np.transpose(self.law.rvs(size=(count, *self.shape), random_state=rng))
        return np.transpose(self.law.sample(count, rng=rng))


class Observed:
    """For each arm, one of the rewards in its row, with equal chance."""

    def __init__(self, rewards: Floats) -> None:
        self.rewards = rewards

    def moments(self) -> Moments:
        rewards = self.rewards
        return Moments(rewards.mean(1), rewards.std(1), rewards.min(1), rewards.max(1))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        arms, observed = self.rewards.shape
        places = rng.integers(observed, size=(arms, count))
        places += np.arange(0, arms * observed, observed)[:, None]
        return self.rewards.take(places)


def is_scipy_law(value: Any) -> bool:
    return isinstance(value, _Frozen | _RandomVariable)


def is_typed_law(value: Any) -> bool:
    """Whether it is text such as "beta(2, 5)", and not the name of a file."""
    pattern = r"(?s)[\s\[]*[\w.]+ *\(.*\)[\s,\]]*"
    return isinstance(value, str) and bool(re.fullmatch(pattern, value))


def parse_laws(text: str) -> Any:
    """A SciPy law, or a list of them, from "beta(2, 5)" or "norm(0, 1), t(3)". It runs no code."""
    try:
        tree = ast.parse(text.strip(), mode="eval").body
        if isinstance(tree, ast.List | ast.Tuple):
            return [_build(call) for call in tree.elts]
        return _build(tree)
    except (SyntaxError, TypeError) as error:
        raise ValueError(
            f"cannot read {text!r:.80}: write a law of scipy.stats with numbers, as in "
            f"beta(2, 5) or norm(loc=1, scale=2) ({error})"
        ) from None


def _build(call: ast.expr) -> Any:
    from scipy import stats

    if not isinstance(call, ast.Call):
        raise SyntaxError(f"{ast.unparse(call):.40} is no law")
    members = stats.__dict__.items()
    families = {k: v for k, v in members if isinstance(v, stats.rv_continuous | stats.rv_discrete)}
    name = checks.one_of("law", ast.unparse(call.func).rpartition(".")[2], families)
    keywords = {str(keyword.arg): _value(keyword.value) for keyword in call.keywords}
    return families[name](*map(_value, call.args), **keywords)


def _value(node: ast.expr) -> Any:
    if ast.unparse(node) in ("inf", "-inf"):
        return float(ast.unparse(node))
    try:
        values = np.array(ast.literal_eval(node))
    except ValueError:
        values = np.array(None)
    if values.dtype.kind not in "iuf":
        raise SyntaxError(f"{ast.unparse(node):.40} is not a number")
    return values[()]
