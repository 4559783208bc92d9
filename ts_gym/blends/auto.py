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
"""Each with its share of the trust in filters."""
FIRST_TRUST = 0.4  # in each of the agents, since on few rows the filters are the worse bet
MEMORIES = (0.995, 0.9)
LOSS_MEMORY = 0.9
FIRST_FILTER = 3


class Referee(Kernel):
    """Trusts each member in proportion to its prior, times the likelihood of its fading errors."""

    scratch = ["row", "priors", "trust", "losses"]

    def __init__(self, row: Row, priors: Floats, memory: float) -> None:
        self.row, self.priors, self.memory = row, priors, memory
        self.log_likelihoods = np.zeros(len(priors))
        self.typical_loss, self.rows_remembered = np.zeros(1), np.zeros(1)
        self.trust, self.losses = np.zeros(len(priors)), np.zeros(len(priors))

    @compiled
    def weigh(self) -> None:
        best, total = -math.inf, 0.0
        for m in range(len(self.trust)):
            if self.priors[m] > 0:
                best = larger(best, self.log_likelihoods[m])
        for m in range(len(self.trust)):
            self.trust[m] = self.priors[m] * math.exp(min(self.log_likelihoods[m] - best, 0.0))
            total += self.trust[m]
        for m in range(len(self.trust)):
            self.trust[m] /= total

    @compiled
    def learn(self, blends: Floats) -> None:
        expected = 0.0
        for m in range(len(blends)):
            self.losses[m] = self.row.loss(blends[m])
            expected += self.trust[m] * self.losses[m]
        self.rows_remembered[0] = LOSS_MEMORY * self.rows_remembered[0] + 1
        self.typical_loss[0] += (expected - self.typical_loss[0]) / self.rows_remembered[0]

        # The likelihood is exp(-loss / unit). For prices it is the member's wealth.
        unit = 1.0 if self.row.is_prices else (1 + self.row.squared) * self.typical_loss[0]
        if unit > 0:
            for m in range(len(blends)):
                surprise = min(self.losses[m] / unit, 1e6)  # finite, so that it can fade
                self.log_likelihoods[m] = self.memory * self.log_likelihoods[m] - surprise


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

        shares = np.array([0] + [DRIFTS[drift] for drift in drifts] if is_filtered else [1])
        priors = np.array([FIRST_TRUST] * 2 + list((1 - 2 * FIRST_TRUST) * shares / shares.sum()))
        memories: tuple[float, ...] = MEMORIES
        if row.is_prices:
            priors, memories = np.full(3, 1 / 3), (1.0, 1.0)
        self.patient, self.hasty = (Referee(row, priors, memory) for memory in memories)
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

        self.patient.weigh()
        self.hasty.weigh()
        fill(self.weights, 0.0)
        for m in range(len(members)):
            add(self.weights, members[m], (self.patient.trust[m] + self.hasty.trust[m]) / 2)
            self.memo[m] = self.row.blend(members[m])

    @compiled
    def learn(self) -> None:
        self.mlpol.learn()
        self.boa.learn()
        self.filters.learn(self.members[FIRST_FILTER:])
        self.patient.learn(self.memo)
        self.hasty.learn(self.memo)
