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
        error = forecast - truth
        return (
            np.square(error) if self.squared else np.maximum(self.over * error, -self.under * error)
        )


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
