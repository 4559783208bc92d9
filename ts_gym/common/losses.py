"""The losses by which forecasts are judged."""

import re
from typing import Any, NamedTuple

import numpy as np

from ts_gym.common import checks, notation

_PINBALL = re.compile(r"pinball\((.*)\)")


class Loss(NamedTuple):
    """The error's size, times `over` or `under` by its sign, and then squared or not."""

    name: str
    squared: bool = False
    over: float = 1.0
    under: float = 1.0

    def __call__(self, forecast: Any, truth: Any) -> Any:
        return cost_of(forecast - truth, self.squared, self.over, self.under)


def cost_of(error: Any, squared: bool, over: float, under: float) -> Any:
    """For numbers or arrays, in Python or compiled."""
    return error * error if squared else np.maximum(over * error, -under * error)


def loss_named(name: str) -> Loss:
    """From "squared", "absolute" or "pinball(q)", for a quantile q."""
    if match := _PINBALL.fullmatch(str(name).strip()):
        quantile = checks.number("the quantile of a pinball loss", notation.literal(match[1]))
        if not 0 < quantile < 1:
            raise ValueError(
                f"the quantile of a pinball loss must be between 0 and 1, not {quantile}"
            )
        return Loss(f"pinball({quantile})", over=1 - quantile, under=quantile)
    checks.one_of("loss", name, ("squared", "absolute", "pinball(0.9)"))
    return Loss(name, squared=name == "squared")
