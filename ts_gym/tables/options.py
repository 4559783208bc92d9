"""How a user asked for a table to be read."""

from dataclasses import dataclass
from typing import Any

from ts_gym.common import checks
from ts_gym.common.losses import loss_named

VALUES = ("rewards", "losses", "prices", "relatives", "forecasts")


@dataclass
class Options:
    """The keywords of `read_sheet`, checked."""

    values: str
    target: Any
    loss: str
    series: Any
    pivot: Any
    columns: Any
    index: Any
    drop_incomplete: bool
    order: str | None
    decimal: str | None
    header: bool | None
    encoding: str | None
    pending: bool
    as_panel: bool
    """Whether forecasts may have blanks, several series and several pending rows."""

    def __post_init__(self) -> None:
        has_forecasts = checks.one_of("values", self.values, VALUES) == "forecasts"
        self.as_panel &= has_forecasts
        self.loss = loss_named(self.loss).name
        self.series = checks.one_or_many(self.series)
        if self.columns is not None:
            self.columns = checks.one_or_many(self.columns)
        if self.order is not None:
            checks.one_of("order", self.order, ("sorted", "file"))
        if self.decimal is not None:
            checks.one_of("decimal", self.decimal, ".,")
        if has_forecasts != (self.target is not None) or (self.pending and not has_forecasts):
            raise ValueError(
                "values='forecasts' and target=, the column with the truth, go together"
            )
        if self.loss != "absolute" and not has_forecasts:
            raise ValueError("loss= goes with values='forecasts'")
        if self.series and not has_forecasts:
            raise ValueError("series= goes with values='forecasts'")
        if self.series and not self.as_panel:
            raise ValueError(
                "a table of rewards is one series: series= is for analyse and read_sheet"
            )
