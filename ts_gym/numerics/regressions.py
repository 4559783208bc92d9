"""Several Bayesian regressions on the same columns, which they standardise from past rows alone."""

import math
from typing import NamedTuple

import numpy as np

from ts_gym.common.arrays import Floats
from ts_gym.engine import Kernel, aligned, compiled, larger, outlined, smaller
from ts_gym.numerics.lanes import fill

GROWTH = 1.5  # the columns are measured again whenever the rows have grown by this factor
FAR = 100.0  # or a row lies so many units from their centre


class Columns(Kernel):
    """Each column's centre and unit: its mean, and sqrt(standard deviation x range / 4).

    By the deviation alone a rare category would be huge, and by the range alone one outlier would
    flatten its column. A column that has not varied is left out.
    """

    def __init__(self, d: int, lanes: int, standardise: bool, centre: bool) -> None:
        self.standardise = standardise
        self.centred = standardise and centre
        self.count = np.zeros(lanes)
        self.mean, self.squares, self.low, self.high = (np.zeros((d, lanes)) for _ in range(4))
        self.origin = np.zeros((d, lanes))
        self.centre = np.zeros((d, lanes))
        self.scale = np.full((d, lanes), 0.0 if standardise else 1.0)

    @compiled
    def add(self, x: Floats, lane: int) -> bool:
        """Take in a row, by Welford's update. Says whether it lies far out."""
        self.count[lane] += 1
        first = self.count[lane] == 1
        share = 1 / self.count[lane]
        far = False
        for i in range(len(x)):
            value = x[i, lane]
            if first:
                self.low[i, lane] = self.high[i, lane] = value
                self.origin[i, lane] = value * self.centred  # so that no digits go on the level
            step = value - self.mean[i, lane]
            self.mean[i, lane] += step * share
            self.squares[i, lane] += step * (value - self.mean[i, lane])
            self.low[i, lane] = smaller(self.low[i, lane], value)
            self.high[i, lane] = larger(self.high[i, lane], value)
            far |= abs(value - self.centre[i, lane]) * self.scale[i, lane] > FAR
        return far and self.standardise

    @compiled
    def measure(self, lane: int) -> None:
        if not self.standardise:
            return
        for i in range(len(self.mean)):
            deviation = math.sqrt(self.squares[i, lane] / self.count[lane])
            unit = math.sqrt(deviation * (self.high[i, lane] - self.low[i, lane]) / 4)
            self.centre[i, lane] = self.mean[i, lane] * self.centred
            self.scale[i, lane] = 1 / unit if unit > 1e-100 else 0.0


class Penalty(NamedTuple):
    """The prior precisions."""

    weights: float
    intercept: float
    """0 for no intercept."""


class Regressions(Kernel):
    """For each model, V = penalty + sum(w z z') and theta = V^-1 sum(w z y), over its own rows.

    z is a standardised row followed by a 1. `root[model]` holds A, with A A' = V^-1, and theta as
    one more column. A row changes it in d^2 steps, in Potter's form. The raw sums are kept too,
    from which all is worked out again when the columns are measured.
    """

    scratch = ["z", "image", "variance", "gain", "shift", "stretch", "work", "target"]

    def __init__(self, models: int, columns: Columns, penalty: Penalty) -> None:
        d, lanes = columns.mean.shape
        self.columns = columns
        self.d = d
        self.penalties = np.r_[np.full(d, penalty.weights), penalty.intercept or 1.0]
        self.penalties.flags.writeable = False
        self.root = aligned(np.zeros((models, d + 1, d + 2, lanes)))
        self.root[:, :, :-1] = np.diag(self.penalties**-0.5)[:, :, None]
        self.sums = aligned(np.zeros_like(self.root))
        self.next_measure = np.zeros(lanes)
        self.z = aligned(np.full((d + 1, lanes), float(penalty.intercept > 0)))
        self.image = aligned(np.zeros((d + 2, lanes)))
        self.variance = np.zeros(lanes)
        self.gain, self.shift, self.stretch, self.target = (np.zeros(d + 2) for _ in range(4))
        self.work = aligned(np.zeros((d + 1, d + 1)))

    @compiled
    def look_at(self, x: Floats) -> None:
        """Make these (d, lanes) numbers the row of `project`."""
        centre, scale = self.columns.centre, self.columns.scale
        for i in range(self.d):
            for lane in range(x.shape[1]):
                self.z[i, lane] = (x[i, lane] - centre[i, lane]) * scale[i, lane]

    @compiled
    def project(self, model: int) -> None:
        """Set `image` to A'z followed by <z, theta>, and `variance` to z' V^-1 z."""
        root = self.root[model]
        z = self.z
        image = self.image
        size, width, lanes = root.shape
        fill(image, 0.0)
        for i in range(0, size - 3, 4):  # four rows at a time, to store a quarter as often
            for j in range(width):
                for lane in range(lanes):
                    first = root[i, j, lane] * z[i, lane] + root[i + 1, j, lane] * z[i + 1, lane]
                    rest = (
                        root[i + 2, j, lane] * z[i + 2, lane]
                        + root[i + 3, j, lane] * z[i + 3, lane]
                    )
                    image[j, lane] += first + rest
        for i in range(size - size % 4, size):
            for j in range(width):
                for lane in range(lanes):
                    image[j, lane] += root[i, j, lane] * z[i, lane]
        fill(self.variance, 0.0)
        for j in range(size):
            for lane in range(lanes):
                self.variance[lane] += image[j, lane] * image[j, lane]

    @compiled
    def predict(self, model: int, lane: int) -> float:
        """<z, theta> alone, in d steps."""
        mean = 0.0
        for i in range(len(self.z)):
            mean += self.root[model, i, self.d + 1, lane] * self.z[i, lane]
        return mean

    @compiled
    def prior_variance(self, lane: int) -> float:
        """z' V^-1 z before any row, which no model's exceeds."""
        variance = 0.0
        for i in range(len(self.z)):
            variance += self.z[i, lane] ** 2 / self.penalties[i]
        return variance

    @compiled
    def project_lane(self, model: int, lane: int) -> tuple[float, float]:
        """`project` in one lane. Gives the mean and the variance."""
        root = self.root[model]
        image = self.image
        size, width, _ = root.shape
        for j in range(width):
            image[j, lane] = 0.0
        for i in range(size):
            z = self.z[i, lane]
            for j in range(width):
                image[j, lane] += root[i, j, lane] * z
        variance = 0.0
        for j in range(size):
            variance += image[j, lane] * image[j, lane]
        self.variance[lane] = variance
        return image[size, lane], variance

    @outlined
    def observe(self, model: int, lane: int, x: Floats, y: float, weight: float) -> None:
        """Add a row, after `look_at(x)` and `project_lane`."""
        is_far = self.columns.add(x, lane)
        self._add_to_sums(self.sums[model], lane, x, y, weight)
        count = self.columns.count[lane]
        if not self.columns.standardise or not (is_far or count >= self.next_measure[lane]):
            self._update(self.root[model], lane, y, weight)
            return
        self.next_measure[lane] = math.floor(count * GROWTH) + 1
        self.columns.measure(lane)
        for other in range(len(self.root)):
            self._standardise_sums(self.sums[other], lane)
            self._solve(self.root[other], lane)

    @compiled
    def _add_to_sums(self, sums: Floats, lane: int, x: Floats, y: float, weight: float) -> None:
        row = self.gain
        for i in range(self.d):
            row[i] = x[i, lane] - self.columns.origin[i, lane]
        row[self.d], row[self.d + 1] = self.z[self.d, lane], y
        for i in range(sums.shape[0]):
            weighted = weight * row[i]
            for j in range(sums.shape[1]):
                sums[i, j, lane] += weighted * row[j]

    @compiled
    def _update(self, root: Floats, lane: int, y: float, weight: float) -> None:
        size = len(root)
        image = self.image
        total = 1 / weight + self.variance[lane]
        shrink = 1 / (total + math.sqrt(total / weight))
        fill(self.gain, 0.0)
        for j in range(0, size - 3, 4):
            a, b, c, d = image[j, lane], image[j + 1, lane], image[j + 2, lane], image[j + 3, lane]
            for i in range(size):
                first = root[i, j, lane] * a + root[i, j + 1, lane] * b
                self.gain[i] += first + (root[i, j + 2, lane] * c + root[i, j + 3, lane] * d)
        for j in range(size - size % 4, size):
            for i in range(size):
                self.gain[i] += root[i, j, lane] * image[j, lane]
        for j in range(size):
            image[j, lane] *= -shrink
        image[size, lane] = (y - image[size, lane]) / total
        for i in range(size):
            gain = self.gain[i]
            for j in range(size + 1):
                root[i, j, lane] += gain * image[j, lane]

    @outlined
    def _standardise_sums(self, sums: Floats, lane: int) -> None:
        """Set `work` to V and `target` to sum(w z y), where z = stretch (row - shift)."""
        d, columns, shift, stretch = self.d, self.columns, self.shift, self.stretch
        for i in range(d):
            shift[i] = columns.centre[i, lane] - columns.origin[i, lane]
            stretch[i] = columns.scale[i, lane]
        shift[d], stretch[d] = 0.0, 1.0
        for i in range(d + 1):
            alone = sums[i, d, lane] - shift[i] * sums[d, d, lane]
            for j in range(d + 1):
                product = sums[i, j, lane] - shift[i] * sums[d, j, lane] - shift[j] * alone
                self.work[i, j] = stretch[i] * stretch[j] * product
            self.work[i, i] += self.penalties[i]
            self.target[i] = stretch[i] * (sums[i, d + 1, lane] - shift[i] * sums[d, d + 1, lane])

    @outlined
    def _solve(self, root: Floats, lane: int) -> None:
        """Elimination writes V as L D L', and leaves L^-1 below the diagonal of `work`."""
        work = self.work
        size = len(self.work)
        for p in range(size):
            pivot = larger(work[p, p], self.penalties[p])  # rounding cannot make it less
            above = work[p]
            for i in range(p + 1, size):
                row = work[i]
                factor = row[p] / pivot
                if factor:
                    for j in range(size):
                        row[j] -= factor * above[j]
                row[p] = -factor
            work[p, p] = pivot
        for i in range(size):
            root[i, size, lane] = 0.0
        for j in range(size):
            spread = 1 / math.sqrt(work[j, j])
            image = 0.0
            work[j, j] = 1.0
            for i in range(j + 1):
                image += work[j, i] * spread * self.target[i]
            for i in range(size):
                root[i, j, lane] = work[j, i] * spread if i <= j else 0.0
                root[i, size, lane] += root[i, j, lane] * image
