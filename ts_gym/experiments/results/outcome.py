"""One agent's runs on one problem."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.experiments.players.arms import NO_ARM, arm_labels, arm_type, count_arms
from ts_gym.experiments.players.player import CURVES, Measures, Player, copy_rows
from ts_gym.experiments.players.recommendations import has_fixed_means
from ts_gym.experiments.results.intervals import estimate
from ts_gym.experiments.results.shares import Counts, counted, counts_are_smaller

UNWRAPPED = "reward and regret are the unwrapped environment's: the agents saw changed rewards"
MOST_SHARES = 10**8


@dataclass(eq=False)
class Outcome:
    description: str
    protocol: str = ""
    uses_range: bool = False
    bound: Floats | None = None
    """At each checkpoint."""
    bound_source: str = ""
    vacuous: bool = False
    """Whether the bound ends above the most regret that any play could have."""
    measures: Measures = field(default_factory=dict)
    n_arms: int | None = None
    """0 where the actions are not a list, and None in results from before shares were kept."""
    arm_counts: Counts | None = None
    """In place of the measure "arms", where that would take more room."""
    arm_labels: list[str] | None = None
    fixed_means: bool | None = False
    """Whether simple regret is defined. None in results from before it was kept."""

    @classmethod
    def expected_of(
        cls, player: Player, rounds: Ints, worst_round: float | None, env: gym.Env[Any, Any]
    ) -> "Outcome":
        """All that is known before the runs."""
        outcome = cls(player.description, player.protocol, player.uses_range)
        outcome.n_arms = count_arms(env)
        outcome.arm_labels = arm_labels(env)
        outcome.fixed_means = has_fixed_means(env)
        if bound := player.bound(rounds):
            outcome.bound_source = bound.source
            outcome.bound = np.asarray(bound.values, float)
            if np.isnan(outcome.bound).any():
                raise ValueError(f"the bound of {player.description} is NaN")
            trivial = math.inf if worst_round is None else worst_round * int(rounds[-1])
            outcome.vacuous = bool(outcome.bound[-1] > trivial)
        return outcome

    def fill(self, first: int, part: Measures, runs: int) -> None:
        """Take in some runs, from number `first` on."""
        # Runs of uneven lengths are counted later, once it is known which reached the last round.
        if self.n_arms and "length" not in part and counts_are_smaller(self.n_arms, runs):
            part = dict(part)
            self.arm_counts = counted(part.pop("arms"), self.n_arms, self.arm_counts)
        copy_rows(self.measures, first, part, runs)

    def condense_arms(self) -> None:
        """Hold the arms in their smallest form."""
        if not self.n_arms or "arms" not in self.measures:
            return
        arms = self.measures.pop("arms")
        if counts_are_smaller(self.n_arms, len(arms)):
            self.arm_counts = counted(arms, self.n_arms)
        else:
            self.measures["arms"] = arms.astype(arm_type(self.n_arms), copy=False)

    def shares(self) -> Floats:
        runs = len(self.curve)
        if self.arm_counts is not None:
            return self.arm_counts / runs
        if self.n_arms == 0:
            raise ValueError(
                "shares need a list of arms: a finite decision set, "
                f"or Discrete actions, up to {checks.MAX_COORDINATES:,}"
            )
        if self.n_arms is None or "arms" not in self.measures:
            raise ValueError(
                "these runs were saved by a release of ts-gym that kept no shares: play them again"
            )
        checks.within_limit("checkpoints x arms", self.curve.shape[1] * self.n_arms, MOST_SHARES)
        return counted(self.measures["arms"], self.n_arms) / runs

    def simple_regret(self) -> Floats:
        gaps = self.measures.get("simple_regret")
        if gaps is not None and not np.isnan(gaps).all():
            return gaps.copy()
        if self.fixed_means is None:
            raise ValueError(
                "these runs were saved by a release of ts-gym that kept no simple regret: "
                "play them again"
            )
        if not self.fixed_means:
            raise ValueError("simple regret needs one of our lists of arms, with fixed means")
        raise ValueError(
            f"{self.description} recommended none of the arms: simple regret needs a recommend() "
            "that takes no argument and gives an action, and no wrapper that changes actions"
        )

    @property
    def curve(self) -> Floats:
        """Regret at the checkpoints or, where that is unknown, reward."""
        return self.measures["regret" if "regret" in self.measures else "reward_curve"]

    @property
    def saw_changed_rewards(self) -> bool:
        own = self.measures["reward"]
        shown = self.measures.get("wrapped_reward", own)
        return not np.allclose(shown, own, rtol=1e-12, atol=0)

    def row(self, with_protocol: bool, with_rounds: bool) -> dict[str, Any]:
        mean, low, high = map(float, estimate(self.curve[:, -1]))
        known = "regret" in self.measures
        row: dict[str, Any] = {"regret": mean, "ci_low": low, "ci_high": high}
        if not known:
            row = dict.fromkeys(row, math.nan)
        row["reward"] = float(self.measures["reward"].mean())
        row["bound"] = math.nan if self.bound is None else float(self.bound[-1])
        row["vacuous"] = self.vacuous
        if not known:
            row["reward_low"] = low
            row["reward_high"] = high
        for name in ("best_share", "switches"):
            if name in self.measures:
                row[name] = float(self.measures[name].mean())
        if with_rounds:
            row["rounds"] = float(self.measures["length"].mean())
        if with_protocol:
            row["protocol"] = self.protocol
        return row


def end_at_longest_run(outcomes: Collection[Outcome], rounds: Ints) -> Ints:
    """Cut the curves where play really ended, and return their checkpoints."""
    rounds = _cut(outcomes, rounds)
    for outcome in outcomes:
        measures = outcome.measures
        if "arms" in measures and "length" in measures:
            measures["arms"][measures["length"] < rounds[-1], -1] = NO_ARM
        outcome.condense_arms()
    return rounds


def _cut(outcomes: Collection[Outcome], rounds: Ints) -> Ints:
    if not all("length" in outcome.measures for outcome in outcomes):
        return rounds
    longest = max(int(outcome.measures["length"].max()) for outcome in outcomes)
    if longest == rounds[-1]:
        return rounds
    before = np.flatnonzero(rounds[:-1] < longest)
    places = np.append(before, -1)  # a curve's last value is that of the run's end
    for outcome in outcomes:
        for name in outcome.measures.keys() & CURVES:
            outcome.measures[name] = outcome.measures[name][:, places]
    return np.append(rounds[before], longest)
