"""`auto`: a blend of blends.

Its members are MLpol, BOA, the average and nine Kalman filters. Two referees weigh them by Bayes's
rule on the forecasts that they really made: one with a long memory, and one with a short.
"""

import math
from itertools import product
from typing import Any

import numpy as np

from ts_gym.blends.filters import Filters
from ts_gym.blends.mixers import Gradient, Mixer
from ts_gym.blends.row import Row
from ts_gym.common.arrays import Floats
from ts_gym.engine import Kernel, compiled, larger
from ts_gym.numerics.lanes import add, copy, fill

AGENTS = ("mlpol", "boa")
MOST_FILTERED = 200  # experts
SPREADS = (0.1, 1.0, 10.0)
DRIFTS = {0.0: 3, 0.001: 1, 0.03: 1}
"""Each with its share of the first trust, where the average has 1."""
FIRST_TRUST = 0.4  # in each of the agents, since on few rows the filters are the worse bet
MEMORIES = (0.995, 0.9)
LOSS_MEMORY = 0.9
LONGEST_LEAD = 7.0  # in log-likelihood, so that a member that breaks is soon dropped
FIRST_FILTER = 3


class Referees(Kernel):
    """Each trusts a member in proportion to its prior, times the likelihood of its fading errors.

    For prices the likelihood is the member's wealth, and nothing fades.
    """

    scratch = ["row", "priors", "memories", "trust", "losses"]

    def __init__(self, row: Row, priors: Floats) -> None:
        self.row = row
        self.priors = priors
        self.memories = np.array([1.0] if row.is_prices else MEMORIES)
        self.longest_lead = math.inf if row.is_prices else LONGEST_LEAD
        self.log_likelihoods = np.zeros((len(self.memories), len(priors)))
        self.typical_loss = np.zeros(1)
        self.rows_remembered = np.zeros(1)
        self.trust = np.zeros(len(priors))
        self.losses = np.zeros(len(priors))

    @compiled
    def weigh(self) -> None:
        """Set `trust` to the mean of the referees'."""
        fill(self.trust, 0.0)
        posterior = self.losses
        for referee in range(len(self.memories)):
            total = 0.0
            for m in range(len(posterior)):
                posterior[m] = self.priors[m] * math.exp(self.log_likelihoods[referee, m])
                total += posterior[m]
            add(self.trust, posterior, 1 / (total * len(self.memories)))

    @compiled
    def learn(self, blends: Floats) -> None:
        self.rows_remembered[0] = LOSS_MEMORY * self.rows_remembered[0] + 1
        expected = 0.0
        for m in range(len(blends)):
            self.losses[m] = self.row.loss(blends[m])
            expected += self.trust[m] * self.losses[m]
        self.typical_loss[0] += (expected - self.typical_loss[0]) / self.rows_remembered[0]

        # The likelihood is exp(-loss / unit).
        unit = larger((2 if self.row.squared else 1) * self.typical_loss[0], 1e-300)
        if self.row.is_prices:
            unit = 1.0
        for referee in range(len(self.memories)):
            self._score(self.log_likelihoods[referee], self.memories[referee], unit)

    @compiled
    def _score(self, scores: Floats, memory: float, unit: float) -> None:
        best = -math.inf
        for m in range(len(scores)):
            scores[m] = memory * scores[m] - self.losses[m] / unit
            best = larger(best, scores[m])
        for m in range(len(scores)):
            scores[m] = larger(scores[m] - best, -self.longest_lead)


class Auto(Mixer):
    """For prices it splits the stake once between the first three members, and holds them."""

    scratch = ["members"]

    def __init__(self, row: Row, agents: list[Any]) -> None:
        super().__init__(row)
        self.agents = agents
        self.mlpol, self.boa = (Gradient(row, agent) for agent in agents)
        self.average = Mixer(row)

        is_filtered = not row.is_prices and row.n <= MOST_FILTERED
        settings = list(product(SPREADS, DRIFTS)) if is_filtered else []
        spreads, drifts = np.array(settings).reshape(-1, 2).T.copy()
        self.filters = Filters(row, spreads, drifts)

        shares = np.array([1] + [DRIFTS[drift] for drift in drifts])
        priors = np.append([FIRST_TRUST] * 2, (1 - 2 * FIRST_TRUST) * shares / shares.sum())
        self.referees = Referees(row, np.full(3, 1 / 3) if row.is_prices else priors)
        self.members = np.zeros((len(priors), row.n))
        self.memo = np.zeros(len(priors))

    @compiled
    def weigh(self) -> None:
        members = self.members
        self.mlpol.weigh()
        self.boa.weigh()
        self.average.weigh()
        copy(members[0], self.mlpol.weights)
        copy(members[1], self.boa.weights)
        copy(members[2], self.average.weights)
        for m in range(FIRST_FILTER, len(members)):
            self.filters.weigh(m - FIRST_FILTER, members[m])

        self.referees.weigh()
        fill(self.weights, 0.0)
        for m in range(len(members)):
            add(self.weights, members[m], self.referees.trust[m])
            self.memo[m] = self.row.blend(members[m])

    @compiled
    def learn(self) -> None:
        self.mlpol.learn()
        self.boa.learn()
        self.filters.learn(self.members[FIRST_FILTER:])
        self.referees.learn(self.memo)
