"""The data of a comparison, apart from what can be done with it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ts_gym.common.arrays import Floats, Ints
from ts_gym.experiments.results.outcome import Outcome


@dataclass(eq=False, repr=False)
class Record:
    outcomes: dict[str, Outcome]
    """Each agent's runs, by its label."""
    rounds: Ints
    """The checkpoints: the numbers of rounds after which regret was kept."""
    seeds: Ints
    """Run i equals the Gymnasium loop with `int(seeds[i])` given to environment and agent."""
    title: str = ""
    """The problem, in words."""
    settings: dict[str, Any] = field(default_factory=dict)
    """What was played, such as the environment and the seed."""
    lai_robbins_rate: float | None = None
    """The least regret for each unit of ln T, asymptotically, where that is known."""

    @property
    def labels(self) -> list[str]:
        """The agents' labels, in the order given."""
        return list(self.outcomes)

    @property
    def knows_regret(self) -> bool:
        """Whether the environment counts regret. If not, curves and rankings go by reward."""
        return all("regret" in outcome.measures for outcome in self.outcomes.values())


def finals_of(outcomes: Iterable[Outcome]) -> Floats:
    """Runs x outcomes: the final regret or, where that is unknown, the reward."""
    return np.transpose([outcome.curve[:, -1] for outcome in outcomes])
