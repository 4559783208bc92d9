"""The quick way in for arrays from Python: copied into lanes, and checked there."""

import sys
from typing import Any

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.engine import Call, compiled
from ts_gym.numerics.lanes import all_within

FINITE = (-sys.float_info.max, sys.float_info.max)


class Gate:
    """Admits one finite vector within `ends` for each copy into (n, lanes) scratch space."""

    def __init__(
        self,
        name: str,
        target: Floats,
        copies: int | None,
        ends: tuple[float, float] = FINITE,
        hint: str = "",
        names: list[Any] | None = None,
    ) -> None:
        self.name = name
        self.target = target
        self.ends = ends
        self.hint = hint
        self.names = names
        self.shape = (len(target),) if copies is None else (copies, len(target))
        self._screen = Call(_screen, target, *map(float, ends))
        self._inlet = self._as_given()

    def _as_given(self) -> Floats:
        return self.target.T.reshape(self.shape)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._inlet = self._as_given()  # a copy of a view is no view

    def shaped(self, values: Any) -> Floats:
        """The values as an array of the right shape, not yet checked further."""
        if type(values) is not np.ndarray or values.dtype.kind != "f":
            values = checks.numbers(self.name, values)
        if values.shape != self.shape:
            raise ValueError(
                f"{self.name} must have length {self.shape[-1]} (shape {self.shape}), "
                f"not shape {values.shape}"
            )
        return values

    def admit(self, values: Any) -> Floats:
        values = self.shaped(values)
        self._inlet[...] = values
        try:
            self._screen.run(0)
            return values
        except ValueError:
            pass
        checks.inside(self.name, values.astype(float), *self.ends, self.hint, self.names)
        return values


@compiled
def _screen(values: Floats, low: float, high: float) -> None:
    if not all_within(values, low, high):
        raise ValueError
