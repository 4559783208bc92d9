"""The driver for weights that follow from the regret to each decision, whatever its unit."""

from typing import Any

import numpy as np

from ts_gym.engine import aligned, compiled, each, larger
from ts_gym.numerics.lanes import dot, largest
from ts_gym.numerics.seeds import KeyChain
from ts_gym.rules.weights import Weights

ROUNDING = 2.0**-44  # a difference this small, beside the rewards, is the error of their mean


class RegretWeights(Weights):
    """Write `regretted` and `weight`. Regrets are in units of the largest so far, so within 1."""

    scratch = ["regrets", "sizes", "new_unit", "shrink"]

    @compiled
    def regretted(self, belief: Any, regret: float, shrink: float) -> Any:
        """The belief after a round in which the decision earned `regret` more than the learner.

        Where the unit has grown, `shrink` converts earlier regrets to the new one.
        """
        raise NotImplementedError

    def start(self, keys: KeyChain) -> None:
        super().start(keys)
        self.regrets, self.sizes = (aligned(np.zeros_like(self.weights)) for _ in range(2))
        self.unit, self.new_unit, self.shrink = (np.zeros(len(keys)) for _ in range(3))

    @compiled
    def update_beliefs(self) -> None:
        self._evaluate()
        dot(self.field.expected, self.weights, self.gains)
        each(self.regrets, _regret, self.gains, self.field.expected)

        each(self.sizes, _size, self.regrets, self.unit)
        largest(self.new_unit, self.sizes)
        each(self.shrink, _ratio, self.unit, self.new_unit)
        each(self.regrets, _ratio, self.regrets, self.new_unit)
        each(self.unit, larger, self.unit, self.new_unit)

        each(self.beliefs, self.regretted, self.beliefs, self.regrets, self.shrink)


@compiled
def _regret(reward: float, expected: float) -> float:
    return reward - expected if abs(reward - expected) > ROUNDING * abs(expected) else 0.0


@compiled
def _size(regret: float, unit: float) -> float:
    return larger(abs(regret), unit)


@compiled
def _ratio(value: float, unit: float) -> float:
    return value / unit if unit > 0 else 0.0
