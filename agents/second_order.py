"""Rules that give each expert a rate of its own, from the squares of the regrets to it.

The papers assume a known range. The largest regret of any round so far stands in for it, so these
need no range, horizon or parameter.
"""

import math
from typing import NamedTuple

from ts_gym.common.arrays import Floats, Ints
from ts_gym.engine import compiled, larger, smaller
from ts_gym.numerics.maths import exp
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.regrets import RegretWeights


class Regrets(NamedTuple):
    total: float = 0.0
    squares: float = 0.0


class MLpol(RegretWeights):
    """Gaillard, Stoltz and van Erven's ML-Poly, "A Second-order Bound with Excess Losses" (2014).

    The chances are proportional to max(0, sum r) / (1 + sum r^2), where r is the regret of a round.

    >>> import ts_gym
    >>> agent = MLpol(ts_gym.Problem(3))
    >>> agent.update(0, 0.0, [0.0, 4.0, 5.0])
    >>> agent.probabilities().round(3)
    array([0.   , 0.394, 0.606])
    """

    def first_belief(self) -> Regrets:
        return Regrets()

    @compiled
    def regretted(self, belief: Regrets, regret: float, shrink: float) -> Regrets:
        return Regrets(shrink * belief.total + regret, shrink**2 * belief.squares + regret**2)

    @compiled
    def weight(self, belief: Regrets, leader: float, rate: float) -> float:
        return larger(belief.total, 0.0) / (1 + belief.squares)


class Penalised(NamedTuple):
    exponent: float = 0.0
    total: float = 0.0
    squares: float = 0.0
    eta: float = 0.5


class BOA(RegretWeights):
    """Wintenberger, "Optimal Learning with Bernstein Online Aggregation" (2017).

    The chances are proportional to eta exp(eta sum (r - eta r^2)), where r is the regret of a
    round, and eta = min(1/2, sqrt(ln n / sum r^2)). A term takes eta from the rounds before.
    """

    def first_belief(self) -> Penalised:
        return Penalised()

    @compiled
    def regretted(self, belief: Penalised, regret: float, shrink: float) -> Penalised:
        squares = shrink**2 * belief.squares
        total = shrink * belief.total + regret - self.eta_for(squares) * regret**2
        squares += regret**2
        eta = self.eta_for(squares)
        return Penalised(eta * total, total, squares, eta)

    @compiled
    def eta_for(self, squares: float) -> float:
        return smaller(0.5, math.sqrt(self.log_n / larger(squares, self.log_n)))

    @compiled
    def weight(self, belief: Penalised, leader: float, rate: float) -> float:
        return belief.eta * exp(belief.exponent - leader)

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.log_n = math.log(max(2, self.n_arms))

    def merits(self, t: int) -> Floats:
        return self.beliefs.total

    def settle_arms(self, places: Ints, t: int) -> None:
        super().settle_arms(places, t)
        self.beliefs.total[...] = self.beliefs.exponent / self.beliefs.eta
