"""A driver for perturbed leaders whose noise is Gaussian, and so a sample from a posterior."""

from typing import Any

import numpy as np

from ts_gym.common.arrays import Flags, Floats
from ts_gym.numerics.chances import GAUSSIAN
from ts_gym.numerics.random import Normals
from ts_gym.rules.agent import atomic
from ts_gym.rules.followers import PerturbedLeader
from ts_gym.rules.samplers import Thompson


class GaussianLeader(Thompson, PerturbedLeader):
    """Plays M(S + sigma z), for standard normal z. Sigma may differ by lane, and be 0."""

    stream = Normals
    noise_law = GAUSSIAN
    component = "coordinate"

    def whole_totals(self) -> Floats:
        """S, with any common level that `totals` leaves out."""
        return self.totals

    def multiple(self, rounds: int) -> float:
        """S + sigma z is this multiple of a sample of the mean reward vector."""
        return rounds + 1

    def next_chances(self, available: Flags) -> Floats:
        sigma = self.scale(self.rounds_seen)
        noisy = self.law_at(self.totals, np.where(sigma > 0, sigma, 1.0), available)
        if np.all(sigma > 0):
            return noisy
        return np.where(sigma > 0, noisy, self.law_without_noise(self.totals, available))

    @atomic
    def posterior(self) -> Any:
        """The posterior of the mean reward vector, of which S + sigma z is a multiple."""
        from scipy.stats import norm

        multiple = self.multiple(self.rounds_seen)
        sigma = self.scale(self.rounds_seen)
        sigmas = np.broadcast_to(np.where(sigma > 0, sigma, 1e-150), self.totals.shape)
        return norm(self.per_copy(self.whole_totals()) / multiple, self.per_copy(sigmas) / multiple)
