"""What was read from a table, and a summary of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ts_gym.tables.panel import Panel

MOST_NAMES_SHOWN = 8


@dataclass(eq=False)
class Sheet:
    """What `read_sheet` found: a table of rewards, and how it was made. `analyse` takes one."""

    rewards: pd.DataFrame
    """A row for each round, oldest first, and a column for each expert.

    For forecasts: the negated losses of the rows with a truth, NaN where an expert is asleep.
    """
    values: str
    """What the cells were, such as "prices"."""
    loss: str
    """For forecasts: the loss by which they are judged."""
    labels: list[str]
    """The columns that label the rounds."""
    ignored: list[str]
    """The columns that hold only words."""
    empty_rows: int
    """How many lines were skipped for holding no data."""
    dropped_rows: int
    """How many rows were left out as incomplete, or as totals."""
    reordered: bool
    """Whether the rows had to be moved to run oldest first."""
    panel: Panel | None = None
    """For forecasts: every row, pending ones too."""
    target: str | None = None
    """For forecasts: the name of the truth."""
    absent: list[str] = field(default_factory=list)
    """The experts that were left out for being blank throughout."""
    skipped_rows: int = 0
    """How many rows had no forecast, apart from the empty ones."""

    @property
    def title(self) -> str:
        """A few words for the top of a plot."""
        return f"{self.rewards.shape[1]:,} columns of {self.values}"

    def summary(self) -> str:
        """One line that says what was read."""
        rounds, experts = self.rewards.shape
        table = self.rewards.to_numpy()
        facts = [
            f"{rounds:,} rounds of {experts:,} experts",
            f"label column {_listed(self.labels)}" if self.labels else "no label column",
            f"experts {_listed(list(self.rewards.columns))}",
        ]
        if self.target is not None:
            facts.append(f"target {self.target!r}")
        if self.panel is None:
            facts.append(f"rewards range from {table.min() + 0:.4g} to {table.max() + 0:.4g}")
        else:
            facts += [f"{self.loss} loss", *_panel_facts(self.panel)]
        if self.absent:
            facts.append(f"{_listed(self.absent)} left out as blank throughout")
        if self.skipped_rows:
            facts.append(f"{self.skipped_rows:,} rows with no forecast skipped")
        if self.empty_rows:
            facts.append(f"{self.empty_rows:,} empty rows skipped")
        if self.ignored:
            facts.append(f"text in {_listed(self.ignored)} ignored")
        if self.dropped_rows:
            facts.append(f"{self.dropped_rows:,} incomplete or total rows dropped")
        if self.reordered:
            facts.append("reordered to run oldest first")
        return "; ".join(facts)


def _panel_facts(panel: Panel) -> list[str]:
    facts = []
    if panel.series:
        facts.append(f"{len(panel.starts) - 1:,} series by {_listed(panel.series)}")
    rounds = (panel.steps[panel.starts[1:] - 1] + 1).sum()
    if rounds < len(panel.steps):
        facts.append(f"rows of one date are forecast together, on {rounds:,} dates")
    if pending := int(np.isnan(panel.truth).sum()):
        facts.append(_counted(pending, "pending row"))
    if blank := int(np.isnan(panel.forecasts.to_numpy()).sum()):
        facts.append(_counted(blank, "blank forecast"))
    return facts


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _listed(names: Sequence[str]) -> str:
    shown = [repr(name) for name in names]
    if len(shown) > MOST_NAMES_SHOWN:  # a stray column is most often at one end
        shown = [*shown[:4], "...", *shown[-3:]]
    return ", ".join(shown)
