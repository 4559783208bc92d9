"""Ridge regression, one observation at a time, in Potter's square-root form."""

import math

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.engine import Kernel, compiled, each, larger, outlined
from ts_gym.numerics.lanes import all_within, any_lane, copy, dot, fill

ROUNDING = 1e-11  # a sum that is this small beside its terms is 0
NEGLIGIBLE = 1e-60  # a feature that is smaller still would overflow theta
MOST_SWEEPS = 32
OVERSHOOT = 1.2  # steps that end on the boundary would never stop


class Ridge(Kernel):
    """Keeps theta = V^-1 sum(x r) and a root A with A A' = V^-1, for V = lambda I + sum(x x').

    An update takes d^2 steps, and rounding cannot make a variance negative.

    Where lambda is 0, V has no inverse until the observations span every direction. The columns of
    `unknown` then span the directions of theta that are left, whose variance is infinite, and A
    covers the rest. That is the exact limit of a vague prior, so it has no scale of its own. An
    `intercept` is one more feature, always 1, and its lambda is always 0.
    """

    scratch = ["n_unknown", "x", "image", "gain", "news", "mean", "variance", "sizes", "novel"]

    def __init__(self, d: int, lanes: int, regularization: float, intercept: bool = False) -> None:
        self.n_features = d
        size = d + intercept
        spreads = np.zeros(size)
        if regularization:
            spreads[:d] = 1 / math.sqrt(regularization)
        self.theta = np.zeros((size, lanes))
        self.root = np.repeat(np.diag(spreads)[:, :, None], lanes, axis=2)
        self.unknown = np.repeat(np.diag(1.0 * (spreads == 0))[:, :, None], lanes, axis=2)
        self.n_unknown = np.zeros(lanes, np.int64)
        self.count_unknown()
        self.x = np.ones((size, lanes))
        self.image, self.gain, self.news = (np.zeros((size, lanes)) for _ in range(3))
        self.mean, self.variance, self.sizes, self.novel = (np.zeros(lanes) for _ in range(4))

    def count_unknown(self) -> None:
        self.n_unknown[:] = self.unknown.any(0).sum(0)

    @compiled
    def is_complete(self) -> bool:
        """Whether every lane has seen every direction."""
        return not any_lane(self.n_unknown)

    @compiled
    def look_at(self, features: Floats) -> None:
        """Make these (d, lanes) features the x of the methods below."""
        for i in range(self.n_features):
            for lane in range(features.shape[1]):
                self.x[i, lane] = features[i, lane]

    @compiled
    def predict(self) -> None:
        """Set `mean` to <x, theta>."""
        dot(self.mean, self.x, self.theta)

    @compiled
    def measure(self) -> None:
        """Set `image` to A'x, and `variance` to x' A A' x."""
        size, lanes = self.x.shape
        fill(self.image, 0.0)
        for i in range(size):
            for j in range(size):
                for lane in range(lanes):
                    self.image[j, lane] += self.root[i, j, lane] * self.x[i, lane]
        dot(self.variance, self.image, self.image)

    @compiled
    def draw(self, out: Floats, scale: Floats, z: Floats) -> None:
        """The features' weights in theta + scale A z. An intercept adds the same to every arm."""
        for i in range(self.n_features):
            dot(out[i], self.root[i], z)
            for lane in range(out.shape[1]):
                out[i, lane] = self.theta[i, lane] + scale[lane] * out[i, lane]

    @compiled
    def load(self, out: Floats, x: Floats) -> None:
        """Set `out` to A'x."""
        self.look_at(x)
        self.measure()
        copy(out, self.image)

    @compiled
    def keep_negative(self, level: Floats, scale: Floats, z: Floats) -> None:
        """Move z a short way, to where next to no weight of `draw`, plus the level, is above 0.

        Each weight that is above 0 is projected back in turn, as in Agmon's relaxation method.
        That moves a draw most in the directions that are least known.
        """
        excess, length = self.mean, self.variance
        for _ in range(MOST_SWEEPS):
            moved = False
            for i in range(self.n_features):
                dot(excess, self.root[i], z)
                each(excess, _excess, self.theta[i], scale, excess, level)
                if all_within(excess, 0.0, 0.0):
                    continue
                moved = True
                dot(length, self.root[i], self.root[i])
                each(excess, _step_back, excess, scale, length)
                for j in range(z.shape[0]):
                    for lane in range(z.shape[1]):
                        z[j, lane] -= excess[lane] * self.root[i, j, lane]
            if not moved:
                break

    @outlined
    def find_news(self) -> None:
        """Set `news` to x's parts along the unknown directions, and `novel` where there are any."""
        size, lanes = self.x.shape
        fill(self.news, 0.0)
        fill(self.novel, 0.0)
        for j in range(size):
            fill(self.sizes, 0.0)
            for i in range(size):
                for lane in range(lanes):
                    term = self.unknown[i, j, lane] * self.x[i, lane]
                    self.news[j, lane] += term
                    self.sizes[lane] += abs(term)
            for lane in range(lanes):
                real = abs(self.news[j, lane]) > ROUNDING * self.sizes[lane] + NEGLIGIBLE
                self.news[j, lane] *= real
                self.novel[lane] += real

    @compiled
    def observe(self, features: Floats, arms: Ints, rewards: Floats) -> None:
        for i in range(self.n_features):
            for lane in range(self.x.shape[1]):
                self.x[i, lane] = features[arms[lane], i, lane]
        self.predict()
        self.measure()
        self.absorb(rewards)

    @compiled
    def absorb(self, rewards: Floats) -> None:
        """Learn what x earned, after `predict` and `measure`."""
        size, lanes = self.x.shape
        step, shrink = self.mean, self.variance
        for lane in range(lanes):
            total = 1 + self.variance[lane]
            step[lane] = (rewards[lane] - self.mean[lane]) / total
            shrink[lane] = 1 / (total + math.sqrt(total))
        if not self.is_complete():
            self.find_news()
            for lane in range(lanes):
                if self.novel[lane]:
                    self._settle_direction(lane, rewards[lane])
                    step[lane] = shrink[lane] = 0.0
        for i in range(size):
            dot(self.gain[i], self.root[i], self.image)
            for lane in range(lanes):
                self.theta[i, lane] += self.gain[i, lane] * step[lane]
                self.gain[i, lane] *= shrink[lane]
            for j in range(size):
                for lane in range(lanes):
                    self.root[i, j, lane] -= self.gain[i, lane] * self.image[j, lane]

    @outlined
    def _settle_direction(self, lane: int, reward: float) -> None:
        """Nothing was known of <x, theta>, so the reward goes wholly to one unknown direction."""
        size = len(self.x)
        pivot, error = 0, reward
        for j in range(self.n_features):
            if abs(self.news[j, lane]) > abs(self.news[pivot, lane]):
                pivot = j
        if self.news[pivot, lane] == 0:  # the intercept takes only what the features cannot
            pivot = size - 1
        for i in range(size):
            error -= self.x[i, lane] * self.theta[i, lane]
        for i in range(size):
            gain = self.unknown[i, pivot, lane] / self.news[pivot, lane]
            self.theta[i, lane] += gain * error
            for j in range(size):
                self.root[i, j, lane] -= gain * self.image[j, lane]
                before = self.unknown[i, j, lane]
                after = before - gain * self.news[j, lane]
                self.unknown[i, j, lane] = after * (abs(after) > ROUNDING * abs(before))
            self.root[i, pivot, lane] = gain
        self.n_unknown[lane] -= 1

    def covariance(self) -> Floats:
        """V^-1 for the features, with infinity for those whose weights are not yet determined."""
        d = self.n_features
        covariance = np.einsum("ikl,jkl->ijl", self.root[:d], self.root[:d])
        feature, lane = np.nonzero(self.unknown[:d, :d].any(1))
        covariance[feature, feature, lane] = np.inf
        return covariance

    def variances(self) -> Floats:
        return np.asarray(np.einsum("iil->il", self.covariance()))


class DiagonalRidge(Kernel):
    """`Ridge` where each x is a unit vector and lambda is above 0. It takes d steps, not d^2."""

    scratch = ["x", "mean", "variance"]

    def __init__(self, d: int, lanes: int, regularization: float) -> None:
        self.theta = np.zeros((d, lanes))
        self.x = np.zeros((d, lanes))
        self.diagonal = np.full((d, lanes), 1 / regularization)  # of V^-1
        self.mean = np.zeros(lanes)
        self.variance = np.zeros(lanes)

    @compiled
    def look_at(self, features: Floats) -> None:
        copy(self.x, features)

    @compiled
    def predict(self) -> None:
        dot(self.mean, self.x, self.theta)

    @compiled
    def measure(self) -> None:
        dot(self.variance, self.x, self.diagonal)

    @compiled
    def draw(self, out: Floats, scale: Floats, z: Floats) -> None:
        each(out, _drawn, self.theta, self.diagonal, scale, z)

    @compiled
    def load(self, out: Floats, x: Floats) -> None:
        each(out, _drawn, 0.0, self.diagonal, 1.0, x)

    @compiled
    def absorb(self, rewards: Floats) -> None:
        each(self.diagonal, _narrowed, self.diagonal, self.x)
        each(self.theta, _moved, self.theta, self.diagonal, self.x, rewards)

    def covariance(self) -> Floats:
        checks.within_limit("copies x arms^2", self.diagonal.size * len(self.diagonal))
        return np.eye(len(self.diagonal))[:, :, None] * self.diagonal

    def variances(self) -> Floats:
        return self.diagonal


@compiled
def _excess(theta: float, scale: float, noise: float, level: float) -> float:
    return larger(theta + scale * noise + level, 0.0)


@compiled
def _step_back(excess: float, scale: float, length: float) -> float:
    return OVERSHOOT * excess / (scale * length) if scale * length > 0 else 0.0


@compiled
def _drawn(theta: float, variance: float, scale: float, z: float) -> float:
    return theta + scale * math.sqrt(variance) * z


@compiled
def _narrowed(variance: float, x: float) -> float:
    return variance / (1 + x * variance)


@compiled
def _moved(theta: float, variance: float, x: float, reward: float) -> float:
    return theta + x * variance * (reward - theta)
