"""A log once it is read: a row for each round, oldest first."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.protocol.problem import Problem


@dataclass(frozen=True)
class Log:
    names: list[Any]
    """The different actions, in sorted order."""
    arms: Ints
    """Each row's action, as its place in `names`."""
    rewards: Floats
    propensities: Floats
    contexts: Floats
    """(rows, numbers), with no numbers if there is no context."""
    context_names: list[str]
    description: str
    """The columns that were read, and the order of the rows."""

    def __len__(self) -> int:
        return len(self.arms)

    @cached_property
    def keep_chances(self) -> Floats:
        """Keeping each row with this chance leaves a log in which all actions are as likely."""
        return np.asarray(self.propensities.min() / self.propensities)

    @cached_property
    def rounds(self) -> int:
        """How many rounds a replay can expect."""
        return max(1, round(self.keep_chances.sum() / len(self.names)))

    @cached_property
    def reward_range(self) -> tuple[float, float]:
        low, high = float(self.rewards.min()), float(self.rewards.max())
        return (0.0, 1.0) if {low, high} <= {0, 1} else (low, high)

    def problem(self) -> Problem:
        """What a learner is told."""
        is_numbered = self.names == list(range(len(self.names)))
        return Problem(
            len(self.names) if is_numbered else self.names,
            "bandit",
            self.rounds,
            self.reward_range,
            n_context=len(self.context_names),
            feature_labels=self.context_names or None,
        )

    def place_of(self, action: Any) -> int:
        """-1 for an action that the log never shows."""
        return self._places.get(_spelling(action), -1)

    def unseen(self, action: Any) -> ValueError:
        shown = checks.first_few([repr(name) for name in self.names], 10)
        return ValueError(
            f"it can play {action!r:.60}, which the log never shows. Its actions are {shown:.400}"
        )

    @cached_property
    def _places(self) -> dict[str, int]:
        return {_spelling(name): place for place, name in enumerate(self.names)}


def _spelling(action: Any) -> str:
    """A file cannot tell 7 from 7.0 or "7"."""
    if isinstance(action, np.generic | np.ndarray) and action.size == 1:
        action = action.item()
    is_whole = isinstance(action, bool) or (isinstance(action, float) and action.is_integer())
    return str(int(action) if is_whole else action)
