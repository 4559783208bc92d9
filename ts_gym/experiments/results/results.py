"""What a comparison found."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.experiments.results.export import export
from ts_gym.experiments.results.intervals import estimate
from ts_gym.experiments.results.latex import to_latex
from ts_gym.experiments.results.outcome import UNWRAPPED, Outcome
from ts_gym.experiments.results.plots import Log, plot_curves, plot_shares
from ts_gym.experiments.results.record import Record
from ts_gym.plotting import printable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

NO_REGRET = "regret is unknown: this environment does not count it"


class Difference(NamedTuple):
    """A mean paired difference, with its 95% interval."""

    mean: float
    ci_low: float
    ci_high: float


class Results(Record):
    """What `compare` found: several agents' runs on one problem. All met the same draws in run i.

    `table()` and `plot()` sum them up. A method that takes a `label`, one of `labels`, gives that
    agent's numbers run by run.

    >>> import ts_gym
    >>> results = ts_gym.compare("LinearExperts-v0", ["tsg", "uniform"], runs=50, progress=False)
    >>> results.labels, results.reward("tsg").shape
    (['tsg', 'uniform'], (50,))
    """

    @property
    def note(self) -> str:
        """What a reader of the table must know, if anything."""
        if not self.knows_regret:
            return NO_REGRET
        changed = any(outcome.saw_changed_rewards for outcome in self.outcomes.values())
        return UNWRAPPED if changed else ""

    @property
    def extent(self) -> str:
        """What was played, in words."""
        shortest, longest = self._shortest_run(), self.rounds[-1]
        lengths = f"{longest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
        return f"{len(self.seeds):,} runs of {lengths} rounds"

    def regret(self, label: str) -> Floats:
        """A (runs, checkpoints) array of each run's regret after each of `rounds`."""
        return self._measure(label, "regret", NO_REGRET + ' in info["regret"]; see reward()')

    def reward(self, label: str) -> Floats:
        """Each run's total reward. Where regret is known, it is the unwrapped environment's."""
        return self._measure(label, "reward", "")

    def lengths(self, label: str) -> Ints:
        """How many rounds each run played."""
        whole = np.full(len(self.seeds), self.rounds[-1])
        return self._outcome(label).measures.get("length", whole).copy()

    def pulls(self, label: str) -> Ints:
        """A (runs, arms) array of how often each action was played."""
        return self._measure(
            label, "pulls", "pulls are kept for our own lists of up to 10,000 arms"
        )

    def shares(self, label: str) -> Floats:
        """A (checkpoints, arms) array: the share of runs that played each arm in that very round.

        A run that has ended plays no arm, so a row may add up to less than 1.
        """
        return self._outcome(label).shares()

    def best_share(self, label: str) -> Floats:
        """Each run's share of rounds on a best arm: best in mean, or for experts in hindsight."""
        return self._measure(label, "best_share", "there is no best arm to count here")

    def simple_regret(self, label: str) -> Floats:
        """Each run's gap in mean between the best arm and the one recommended at the end."""
        return self._outcome(label).simple_regret()

    def switches(self, label: str) -> Ints:
        """How often each run changed its decision."""
        return self._measure(label, "switches", "switches are counted for linear experts only")

    def table(self) -> "pd.DataFrame":
        """One row for each agent: final regret with its 95% interval, total reward and bound."""
        import pandas as pd

        return pd.DataFrame(self.rows(), index=pd.Index(self.labels, name="agent"))

    def rows(self) -> list[dict[str, Any]]:
        """The table's rows, as plain dictionaries."""
        trained = any(outcome.protocol for outcome in self.outcomes.values())
        uneven = self._shortest_run() < self.rounds[-1]
        note = {"note": self.note} if self.note else {}
        return [outcome.row(trained, uneven) | note for outcome in self.outcomes.values()]

    def difference(self, a: str, b: str) -> Difference:
        """One agent's final regret less another's, paired run by run, with its 95% interval.

        Where regret is unknown, it is the difference of their rewards.

        Args:
            a: The label of the first agent, which has less regret if the difference is negative.
            b: The label of the second.
        """
        first, second = (self._outcome(label).curve[:, -1] for label in (a, b))
        return Difference(*map(float, estimate(np.asarray(first - second))))

    def plot(self, ax: "Axes | None" = None, *, log: Log = False, bounds: bool = True) -> "Axes":
        """Plot mean regret against rounds, with 95% bands.

        Args:
            ax: The axes to draw on; new ones by default.
            log: True makes both axes logarithmic. "x" is for the rounds alone, and adds Lai and
                Robbins's asymptotic line to the bounds, where it applies.
            bounds: Whether to draw the agents' regret bounds, as dotted lines.
        """
        return plot_curves(self, ax, log, bounds)

    def plot_shares(self, label: str, ax: "Axes | None" = None, *, log: Log = False) -> "Axes":
        """Plot an agent's `shares`, stacked.

        Args:
            label: The agent's.
            ax: The axes to draw on; new ones by default.
            log: Whether the axis of rounds is logarithmic.
        """
        title = f"{label} on {self.title}" if self.title else label
        labels = self._outcome(label).arm_labels
        return plot_shares(self.shares(label), self.rounds, labels, title, ax, log)

    def to_latex(self, *, transpose: bool = False) -> str:
        """A booktabs table of final regrets, with a column for each agent.

        Args:
            transpose: Give each agent a row instead.
        """
        return to_latex({self.title: self}, self.labels, transpose)

    def export(self, path: str | PathLike[str]) -> None:
        """Write the table as .csv or .md, or `to_latex()` as .tex."""
        export(self.table(), Path(path), self.to_latex)

    def save(self, path: str | PathLike[str], replace: bool = False) -> None:
        """Write a folder of Parquet with a manifest, for `load_results`, pandas or R.

        Args:
            path: The folder, which is made if need be.
            replace: Discard a different comparison that it holds, instead of refusing.
        """
        from ts_gym.experiments.results.saving import save_comparison

        save_comparison(self, path, replace, {})

    def __repr__(self) -> str:
        table = self.table().drop(columns="note", errors="ignore").rename(index=printable)
        lines = [f"{printable(self.title)}: {self.extent}", table.to_string()]
        if self.note:
            lines.append(f"Note: {self.note}.")
        return "\n".join(lines)

    def _shortest_run(self) -> int:
        return min(int(self.lengths(label).min()) for label in self.outcomes)

    def _outcome(self, label: str) -> Outcome:
        return self.outcomes[checks.one_of("label", label, self.outcomes)]

    def _measure(self, label: str, name: str, missing: str) -> Any:
        measures = self._outcome(label).measures
        if name not in measures:
            raise ValueError(missing)
        view = measures[name].view()
        view.flags.writeable = False
        return view
