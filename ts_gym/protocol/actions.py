"""Gymnasium's actions, to and from a turn."""

from operator import index
from typing import Any

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Ints
from ts_gym.protocol.gate import Gate
from ts_gym.protocol.names import places_by_name
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.turn import Turn

CHOSE_OUTSIDE = "the agent chose an action outside the space"
CHOSE_UNAVAILABLE = "the agent chose an arm that is not available"


class Actions:
    """Translates between Gymnasium's actions and a turn. `lanes=None` means a single copy."""

    def __init__(self, problem: Problem, turn: Turn, lanes: int | None) -> None:
        self.set = problem.decisions
        self.turn = turn
        self.lanes = lanes
        self.first = problem.first_action
        self.size = self.set.size
        self.batch = () if lanes is None else (lanes,)
        self.problem = problem
        self.names = problem.arms
        self.places = {name: place for place, name in enumerate(self.names or ())}
        self.single_arm = bool(self.size) and lanes is None
        is_plain = self.single_arm and not self.names and not self.first
        self.plain_arms = self.size if is_plain else 0
        """How many actions need no translation."""
        self.gate = Gate("action", np.zeros_like(turn.scores), lanes, (-1, 1))
        self.solve = None if self.size else self.set.oracle(turn.scores, turn.decisions)

    def check(self, action: Any) -> Any:
        """The action as arms counted from 0, or as scores. Raises if it is outside the space."""
        if type(action) is int and 0 <= action < self.plain_arms:  # the usual case, quickly
            return action
        if self.names:
            return self._named(action)
        if self.single_arm:
            return self._one_arm(action)
        if self.size:
            return self._arm_of_each_copy(action)
        return self.gate.admit(action)

    def _named(self, action: Any) -> Any:
        try:
            return self.places[action] if self.single_arm else places_by_name(self.places, action)
        except (KeyError, TypeError):
            return self.problem.place_of(action)

    def _one_arm(self, action: Any) -> int:
        try:
            arm = index(action) - self.first
        except TypeError:
            raise TypeError(f"action must be {self._choices()}, not {action!r}") from None
        if not 0 <= arm < self.size:
            raise ValueError(f"action {action} is outside the space: use {self._choices()}")
        return arm

    def _arm_of_each_copy(self, action: Any) -> Ints:
        values = np.asarray(action)
        if values.shape != self.batch:
            raise ValueError(f"action must have shape {self.batch}, not {values.shape}")
        if values.dtype.kind not in "iu":
            raise TypeError(f"each action must be {self._choices()}, not a {values.dtype}")
        checks.inside("action", values, self.first, self.first + self.size - 1)
        arms = values.astype(np.int64)
        return arms - self.first if self.first else arms

    def write(self, checked: Any) -> None:
        """Put a checked action into the turn."""
        if self.single_arm:
            self.turn.arms[0] = checked
        elif self.solve is None:
            self.turn.arms[:] = checked
        else:
            self.turn.scores.T[:] = checked
            self.solve.run(0)

    def read(self) -> Any:
        """The action that an agent has put into the turn."""
        if self.plain_arms:
            return self.turn.arms.item()
        if self.single_arm:
            arm = self.turn.arms.item()
            return self.names[arm] if self.names else arm + self.first
        if self.size:
            return self.turn.arms + self.first
        exact = self.set.encodes_decisions
        scores = self.set.encode(self.turn.decisions) if exact else self.turn.scores
        return scores.T.astype(np.float32, order="C").reshape(*self.batch, -1)

    def check_available(self, arms: Any) -> None:
        """Refuse checked arms that the turn's offer leaves out."""
        if self.single_arm and self.turn.available[arms, 0]:
            return
        offered = self.turn.available[arms, np.arange(len(self.turn.arms))]
        if not offered.all():
            copy = int(offered.argmin())
            where = "" if self.single_arm else f" in copy {copy}"
            raise ValueError(
                f"action {np.ravel(arms)[copy] + self.first} is not available now{where}: "
                "choose one that info['action_mask'] allows"
            )

    def check_choice(self) -> None:
        """Refuse an arm that a user's rule has put into the turn, unless it was on offer."""
        arms = self.turn.arms
        if not self.size:
            return
        if not 0 <= arms.min() <= arms.max() < self.size:
            raise ValueError(CHOSE_OUTSIDE)
        if not self.turn.available[arms, np.arange(len(arms))].all():
            raise ValueError(CHOSE_UNAVAILABLE)

    def _choices(self) -> str:
        return f"a whole number from {self.first} to {self.first + self.size - 1}"
