"""Which learner would have done best on a table, and whom to follow next."""

from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
import pandas as pd

from ts_gym import plotting, registry
from ts_gym.common.learners import GivesChances
from ts_gym.common.losses import loss_named
from ts_gym.experiments.comparison import compare
from ts_gym.experiments.display import Display
from ts_gym.experiments.players.pairing import labelled
from ts_gym.experiments.results.results import Results
from ts_gym.protocol.feedback import Feedback
from ts_gym.rules.agent import Agent
from ts_gym.tables.rewards import Sheet, read_sheet
from ts_gym.theory.exact import probabilities_over

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DEFAULT_AGENTS = ("tsg(epsilon=adaptive)", "adahedge", "ftl", "tsg", "hedge", "uniform")
TRUST_POINTS = 300
MOST_BLENDED_CELLS = 200_000  # in a larger table, only the best learner's forecasts are blended
MEASURES = {"rewards": "total reward", "losses": "total loss", "forecasts": "total loss"}


@dataclass(eq=False)
class Answer:
    sheet: Sheet
    results: Results
    tuned_in_hindsight: list[str]
    """The learners that were told the whole table's range of rewards."""
    next_round: pd.DataFrame
    """Each column's chance of being followed next round, for each learner that can say."""
    trust: pd.DataFrame
    """The same over time, for `trusted`."""
    trusted: str | None
    """The best of the learners that can say."""
    blends: pd.DataFrame
    """For forecasts: each round's average of them, weighted by each learner's chances."""

    @property
    def measure(self) -> str:
        return MEASURES.get(self.sheet.values, "final wealth")

    def in_own_terms(self, total_reward: Any) -> Any:
        """A total of rewards as `measure`."""
        if self.measure == "final wealth":
            with np.errstate(over="ignore"):
                return np.exp(total_reward)
        return 0 - total_reward if self.measure == "total loss" else total_reward

    @property
    def best_column(self) -> str:
        return str(self.sheet.rewards.sum().idxmax())

    @property
    def best_total(self) -> float:
        return float(self.in_own_terms(self.sheet.rewards[self.best_column].sum()))

    def table(self) -> pd.DataFrame:
        """The learners, best first. Wealth is that of the mean log return over the runs."""
        table = self.results.table()
        shown = table[["regret", "ci_low", "ci_high"]].copy()
        shown.insert(0, self.measure, self.in_own_terms(table["reward"]))
        if self.sheet.panel is not None:
            truth = self.sheet.panel.truth[: len(self.blends), None]
            errors = loss_named(self.sheet.loss)(self.blends, truth)
            shown["blend's total loss"] = errors.sum()
        shown["uses whole range"] = shown.index.isin(self.tuned_in_hindsight)
        return shown.sort_values("regret", kind="stable")

    def next_forecast(self) -> Any:
        """Each learner's blend of the pending row's forecasts."""
        panel = self.sheet.panel
        if panel is None or not np.isnan(panel.truth[-1]):
            return None
        return self.next_round.T @ panel.forecasts.to_numpy()[len(self.sheet.rewards)]

    def plot_trust(self, ax: "Axes | None" = None, most: int = 6) -> "Axes":
        """Whom the best learner followed over time: the most trusted columns, and the rest."""
        if self.trusted is None:
            raise ValueError("none of these learners has probabilities()")
        ax, trust = plotting.axes(ax), self.trust
        ax.grid(False)
        names = list((trust.mean() + trust.iloc[-1] / 4).nlargest(most).index)
        layers, colours = [trust[name] for name in names], list(plotting.COLOURS[: len(names)])
        if len(names) < trust.shape[1]:
            layers.append(trust.drop(columns=names).sum(axis=1))
            names, colours = (
                [*names, f"the other {trust.shape[1] - len(names)}"],
                [*colours, "#d9d9d9"],
            )
        areas = ax.stackplot(trust.index, *layers, colors=colours, linewidth=0)
        ax.margins(x=0)
        ax.set(ylim=(0, 1), ylabel="chance of being followed")
        ax.set_xlabel(plotting.verbatim(trust.index.name))
        plotting.set_title(ax, f"Whom {self.trusted} trusted")
        plotting.legend(ax, areas[::-1], names[::-1], beside=True)
        return ax


def analyse(
    source: str | PathLike[str] | Sheet,
    agents: Any = DEFAULT_AGENTS,
    *,
    runs: int = 100,
    seed: int = 0,
    checkpoints: Any = None,
    workers: int | None = None,
    progress: bool | None = None,
    env_options: dict[str, Any] | None = None,
    **reading: Any,
) -> Answer:
    """Replay a file for several learners. Each choice uses only the rounds before it.

    Args:
        source: A file, or what `read_sheet` made of one.
        env_options: For `LinearExperts-v0`, such as a `reward_range` known in advance.
        reading: `read_sheet`'s options. The rest are as for `compare`.
    """
    sheet = source if isinstance(source, Sheet) else read_sheet(source, **reading)
    options, learners = env_options or {}, labelled(agents)
    if clashing := {"horizon", "decisions", "max_switches", "rewards"} & set(options):
        raise ValueError(
            f"{min(clashing)} does not go with a file: compare on an environment instead"
        )
    env: Any = gym.make("ts_gym:LinearExperts-v0", rewards=sheet.rewards, **options).unwrapped
    results = compare(
        env,
        learners,
        runs=runs,
        seed=seed,
        checkpoints=checkpoints,
        workers=workers,
        progress=progress,
    )
    results.title = f"{sheet.rewards.shape[1]:,} columns of {sheet.values}"
    table, names = env.adversary.table, sheet.rewards.columns
    ranked = results.table().sort_values("regret", kind="stable").index
    speakers = [label for label in ranked if _has_chances(learners[label], env)]

    trusted = speakers[0] if speakers else None
    snapshots = np.unique(np.linspace(0, len(table) - 1, TRUST_POINTS).astype(np.int64))
    next_round, blends, trust = {}, {}, np.empty((0, len(names)))
    with Display(progress) as display:
        for label in speakers:
            blended = sheet.panel is not None and (
                label == trusted or table.size <= MOST_BLENDED_CELLS
            )
            rounds = (
                np.arange(len(table))
                if blended
                else snapshots
                if label == trusted
                else snapshots[:0]
            )
            display.stage(f"Weighing {label}", len(rounds))
            chances = probabilities_over(
                learners[label], env, table, np.append(rounds, len(table)), display.tick
            )
            next_round[label] = chances[-1]
            if blended and sheet.panel is not None:
                blends[label] = (chances[:-1] * sheet.panel.forecasts.to_numpy()[: len(table)]).sum(
                    1
                )
            if label == trusted:
                trust = chances[np.searchsorted(rounds, snapshots)]

    index = sheet.rewards.index
    if not sheet.labels or not (index.is_monotonic_increasing and index.dtype.kind in "iufM"):
        index = pd.RangeIndex(1, len(table) + 1, name="round")
    hindsight = [
        label
        for label, outcome in results.outcomes.items()
        if outcome.uses_range
        and "reward_range" not in {**options, **registry.resolve(learners[label])[1]}
    ]
    return Answer(
        sheet,
        results,
        hindsight,
        pd.DataFrame(next_round, names),
        pd.DataFrame(trust, index[snapshots[: len(trust)]], names),
        trusted,
        pd.DataFrame(blends, sheet.rewards.index),
    )


def _has_chances(agent: Any, env: Any) -> bool:
    """Whether it learns chances from the table alone, and not from its own draws."""
    factory, _ = registry.resolve(agent)
    if not isinstance(factory, GivesChances) or env.problem.feedback is not Feedback.FULL:
        return False
    is_a_rule = isinstance(factory, type) and issubclass(factory, Agent)
    return not is_a_rule or factory.needs is Feedback.FULL
