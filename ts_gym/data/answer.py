"""What `analyse` found, in the table's own terms."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ts_gym.data import plots
from ts_gym.data.hindsight import best_mixture
from ts_gym.data.scorecard import Scorecard
from ts_gym.experiments.results.results import Results
from ts_gym.plotting import printable
from ts_gym.tables.sheet import Sheet

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MEASURES = {"rewards": "total reward", "losses": "total loss", "forecasts": "total loss"}
HINDSIGHT = "in hindsight"


@dataclass(eq=False, repr=False)
class Answer:
    """What `analyse` found on rewards or losses, of which a learner follows one column a round.

    `table()` ranks the learners, and `next_round` says whom they would follow next.
    """

    sheet: Sheet
    """The table as it was read."""
    results: Results
    """The learners' runs, as `compare` gives them."""
    tuned_in_hindsight: list[str]
    """The learners that were told the whole table's range of rewards."""
    next_round: pd.DataFrame
    """Each column's chance or weight next round, for each learner that can say."""
    trust: pd.DataFrame
    """The same over time, for `trusted`."""
    trusted: str | None
    """The best of the learners that can say, or "auto" for blends."""
    blends: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Each learner's forecast for each row with a truth; for prices, the growth of its wealth."""
    pending: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Each learner's forecast for each row whose truth is still to come."""

    @property
    def measure(self) -> str:
        """What totals are given as: "total reward", "total loss" or "final wealth"."""
        return MEASURES.get(self.sheet.values, "final wealth")

    def in_own_terms(self, total_reward: Any) -> Any:
        """A total of rewards as `measure`."""
        if self.measure == "final wealth":
            with np.errstate(over="ignore"):
                return np.exp(total_reward)
        return 0 - total_reward if self.measure == "total loss" else total_reward

    @cached_property
    def column_rewards(self) -> pd.Series:
        """Each column's total reward."""
        return self.sheet.rewards.sum()

    @property
    def best_column(self) -> str:
        """The name of the column that did best, in hindsight."""
        return str(self.column_rewards.idxmax())

    @property
    def best_total(self) -> float:
        """That column's total, as `measure`."""
        return float(self.in_own_terms(self.column_rewards.max()))

    @property
    def followers(self) -> list[str]:
        """The learners that do not blend. They follow one column a round, over several runs."""
        return [label for label in self.results.labels if label not in self.blends]

    def table(self) -> pd.DataFrame:
        """The learners, best first: each one's `measure`, and its regret with a 95% interval."""
        table = self.results.table()
        shown = table[["regret", "ci_low", "ci_high"]].copy()
        shown.insert(0, self.measure, self.in_own_terms(table["reward"]))
        shown[HINDSIGHT] = shown.index.isin(self.tuned_in_hindsight)
        return shown.sort_values("regret", kind="stable")

    def next_forecast(self) -> Any:
        """Each learner's forecast for the first pending row, or None if no row is pending.

        It is a Series by learner or, for many series, a DataFrame with a row for each.
        """
        if self.pending.empty:
            return None
        if (index := self.pending.index).nlevels == 1:
            return self.pending.iloc[0]
        return self.pending[~index.droplevel(-1).duplicated()]

    def plot_trust(self, ax: "Axes | None" = None, most: int = 6) -> "Axes":
        """Plot whom `trusted` trusted over time.

        Args:
            ax: The axes to draw on; new ones by default.
            most: How many columns to show, up to 7. The rest are shown together.
        """
        if self.trusted is None:
            raise ValueError("none of these learners has probabilities()")
        title = f"Whom {self.trusted} trusted"
        return plots.plot_trust(self.trust, title, "chance of being followed", ax, most)

    def __repr__(self) -> str:
        table = self.table().rename(index=printable).to_string()
        return f"{printable(self.sheet.summary())}\n{table}"


@dataclass(eq=False, repr=False)
class BlendedAnswer(Answer):
    """What `analyse` found on forecasts or prices, of which a learner holds a weighted mean.

    `table()` ranks the learners, `blends` has their forecasts, and `next_round` their weights.
    """

    card: Scorecard = field(kw_only=True)

    @cached_property
    def column_rewards(self) -> pd.Series:
        """Each column's total reward. Where it sleeps, the average of the others stands in."""
        return pd.Series(-self.card.column_totals, self.sheet.rewards.columns)

    @cached_property
    def best_mixture(self) -> pd.Series:
        """The best fixed weights from 0 to 1, in hindsight."""
        return pd.Series(best_mixture(self.card), self.sheet.rewards.columns)

    def table(self) -> pd.DataFrame:
        """The learners, best first, and below them the best column and fixed mixture."""
        card = self.card
        best = self.column_rewards.max()
        learners = self.results.table()["reward"].sort_values(ascending=False, kind="stable")
        mixture = -card.losses(card.columns @ self.best_mixture.to_numpy()).sum()
        names = ["best expert", "best fixed mixture"]
        if card.loss is None:
            names = ["best stock", "best constant mix"]
        rewards = pd.concat([learners, pd.Series([best, mixture], names)]).rename_axis("learner")

        shown = pd.DataFrame(index=rewards.index)
        if card.loss is not None:
            shown["mean loss"] = 0 - rewards / len(card.truth)
            if card.loss.squared:
                shown["rmse"] = np.sqrt(shown["mean loss"])
        shown[self.measure] = self.in_own_terms(rewards)
        shown["regret"] = best - rewards
        shown[HINDSIGHT] = shown.index.isin([*self.tuned_in_hindsight, *names])
        return shown

    def plot_trust(self, ax: "Axes | None" = None, most: int = 6) -> "Axes":
        """Plot the weights of `auto` over time.

        Args:
            ax: The axes to draw on; new ones by default.
            most: How many columns to show, up to 7. The rest are shown together.
        """
        history = self.card.history
        times = plots.time_of(self.trust.index, bool(self.sheet.labels), history.steps)
        title = "The weights of auto"
        if (count := len(history.starts) - 1) > 1:
            title += f", averaged over {count:,} series"
        return plots.plot_trust(plots.over_time(self.trust, times), title, "weight", ax, most)
