"""Kalman filters over weights that sum to 1, may be negative, and drift.

The weights w start at 1/n, with the covariance P0 = (spread / n) (I - 11'/n). Each round they keep
sqrt(1 - drift) of their distance from there, and gain noise that leaves P0 as their prior. The
truth is <w, x> plus noise of the size that recent errors had. So nothing depends on the unit.
"""

import math

import numpy as np

from ts_gym.blends.row import Row
from ts_gym.common.arrays import Floats
from ts_gym.engine import Kernel, compiled, larger
from ts_gym.numerics.lanes import add, copy, fill

NOISE_MEMORY = 0.98
SWEEPS = 4
LEAST_NOISE = 1e-12  # beside the forecasts' spread, lest the covariance be mere rounding error


class Filters(Kernel):
    """One filter for each pair of a spread and a drift. A round takes time n^2."""

    scratch = ["row", "spreads", "drifts", "gain", "inputs"]

    def __init__(self, row: Row, spreads: Floats, drifts: Floats) -> None:
        n = row.n
        self.row = row
        self.spreads = spreads
        self.drifts = drifts
        self.means = np.full((len(spreads), n), 1 / n)
        priors = [spread / n * (np.eye(n) - 1 / n) for spread in spreads]
        self.covariances = np.array(priors).reshape(-1, n, n)
        self.typical_losses = np.zeros(len(spreads))
        self.rows_remembered = np.zeros(1)
        self.gain = np.zeros(n)
        self.inputs = np.zeros(n)

    @compiled
    def weigh(self, f: int, weights: Floats) -> None:
        """The mean weights, given that those of sleepers are 0."""
        copy(weights, self.means[f])
        self._silence_sleepers(weights, self.covariances[f])
        self.row.share_remainder(weights)

    @compiled
    def learn(self, weights: Floats) -> None:
        """Each filter's row of `weights` is what it has just given."""
        self.rows_remembered[0] = NOISE_MEMORY * self.rows_remembered[0] + 1
        for f in range(len(self.spreads)):
            blend = self.row.blend(weights[f])
            surprise = self.row.loss(blend) - self.typical_losses[f]
            self.typical_losses[f] += surprise / self.rows_remembered[0]
            self._observe(f, blend)

    @compiled
    def _observe(self, f: int, blend: float) -> None:
        row = self.row
        gain = self.gain
        covariance = self.covariances[f]
        copy(self.inputs, row.deviations)
        fill(gain, 0.0)
        for i in range(row.n):
            add(gain, covariance[i], self.inputs[i])
        self._silence_sleepers(gain, covariance)

        doubt = 0.0  # the variance of the blend
        size = 0.0  # and that of the forecasts
        for i in range(row.n):
            doubt += gain[i] * self.inputs[i]
            size += self.inputs[i] ** 2
        innovation, noise = self._as_gaussian(blend, self.typical_losses[f])
        variance = larger(doubt, 0.0) + larger(noise, LEAST_NOISE * size)
        precision = 1 / variance if variance > 1e-300 else 0.0

        step = innovation * precision
        if abs(step) * doubt > abs(row.error(blend)):  # never past the truth
            step = -row.error(blend) / doubt
        add(self.means[f], gain, step)
        self._narrow_and_drift(f, math.sqrt(precision))

    @compiled
    def _as_gaussian(self, blend: float, typical_loss: float) -> tuple[float, float]:
        """A residual and its variance, with the score and information of the loss's own noise.

        That noise is Gaussian for squared loss, and otherwise asymmetric Laplace.
        """
        row = self.row
        if row.squared:
            return -row.error(blend), typical_loss
        per_slope = typical_loss / (row.over * row.under)
        return -row.slope(blend) * per_slope, typical_loss * per_slope

    @compiled
    def _narrow_and_drift(self, f: int, root_precision: float) -> None:
        n = self.row.n
        gain = self.gain
        covariance = self.covariances[f]
        kept = 1 - self.drifts[f]
        fresh = self.drifts[f] * self.spreads[f] / n
        for i in range(n):
            gain[i] *= root_precision  # on both sides, so that the covariance stays symmetric
            self.means[f, i] = 1 / n + math.sqrt(kept) * (self.means[f, i] - 1 / n)
        for i in range(n):
            own = gain[i]
            for j in range(n):
                covariance[i, j] = kept * (covariance[i, j] - own * gain[j]) - fresh / n
            covariance[i, i] += fresh

    @compiled
    def _silence_sleepers(self, vector: Floats, covariance: Floats) -> None:
        """Move along the covariance's columns until the sleepers' entries are about 0.

        This is Gauss and Seidel's method, exact for one sleeper. For the gain it amounts to giving
        the sleepers those forecasts that say least about the weights, which `inputs` then holds.
        """
        if self.row.count[0] == self.row.n:
            return
        for _ in range(SWEEPS):
            for i in range(self.row.n):
                if not self.row.awake[i, 0] and covariance[i, i] > 0:
                    step = -vector[i] / covariance[i, i]
                    add(vector, covariance[i], step)
                    self.inputs[i] += step
