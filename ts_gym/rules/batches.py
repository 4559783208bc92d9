"""Many updates in one call: checked a stretch of rows at a time, and learned in compiled code."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ts_gym.common.labelling import labels_of
from ts_gym.engine import Call, Kernel, Link, compiled, flat, nothing
from ts_gym.protocol.actions import Actions
from ts_gym.protocol.feedback import Feedback
from ts_gym.protocol.names import places_by_name
from ts_gym.protocol.turn import Turn
from ts_gym.rules.face import Face
from ts_gym.rules.inputs import Inputs
from ts_gym.rules.rule import Rule

CELLS_AT_ONCE = 200_000


class Columns(NamedTuple):
    """The arguments of `update`, each with a row for each round, or None."""

    actions: Any
    rewards: Any
    feedback: Any
    observations: Any
    propensities: Any

    def count_rows(self) -> int:
        given = {name: column for name, column in self._asdict().items() if column is not None}
        for name in {"actions", "rewards", *given}:
            column = getattr(self, name)
            has_rows = hasattr(column, "__getitem__") and not isinstance(column, str | dict)
            if not has_rows or np.isscalar(column):
                raise TypeError(f"{name} must be a list, array or column, not {column!r:.80}")
        lengths = {name: len(column) for name, column in given.items()}
        if len(set(lengths.values())) > 1:
            listed = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
            raise ValueError(f"the columns must have as many rows as each other, but {listed}")
        indexes = [column.index for column in given.values() if _is_pandas(column)]
        for index in indexes[1:]:
            if not index.equals(indexes[0]) and index.isin(indexes[0]).all():
                raise ValueError(
                    "the columns have the same index in different orders: sort them alike, "
                    "or use .to_numpy() to pair them by position"
                )
        return len(self.actions)

    def rows_have_labels(self) -> bool:
        """Such as a list of Series or dicts, each of which must be matched by itself."""
        listed = (c for c in (self.feedback, self.observations) if isinstance(c, Sequence))
        return any(hasattr(kind, "keys") for column in listed for kind in set(map(type, column)))

    def take(self, rows: int | slice) -> Any:
        return Columns._make(_rows_of(column, rows) for column in self)


def _rows_of(column: Any, rows: int | slice) -> Any:
    if column is None:
        return None
    return column.iloc[rows] if _is_pandas(column) else column[rows]


def _is_pandas(column: Any) -> bool:
    return hasattr(column, "iloc") and labels_of(column.iloc[:0]) is not None


class Stretch(Kernel):
    """Holds rows as the lanes of a turn, so that they pass the checks of a batched agent."""

    def __init__(self, rule: Rule, face: Face, size: int, has_observations: bool) -> None:
        self.size = size
        self.turn = rule.turn
        self.rows = Turn(rule.problem, size)
        self.actions = Actions(replace(rule.problem, arms=None), self.rows, size)
        self.inputs = Inputs(rule, size, face.inputs.watchful, self.rows)
        self.inputs.labels = face.inputs.labels
        self.takes_action = rule.needs is not Feedback.FULL
        self.takes_vectors = self.takes_action and not self.actions.size
        self.takes_feedback = rule.needs is not Feedback.BANDIT
        self.takes_features = has_observations and rule.reads_observations
        self.takes_chances = face.needs_chance
        self.learn = Call(rule.learn)
        self.move_draws_on = _in_turn([Call(each.skip) for each in face.generators(rule)])

    def admit(self, columns: Columns) -> None:
        played = self.actions.check(columns.actions)
        self.inputs.reward(columns.rewards)
        if self.takes_action:
            self.actions.write(played)
        if columns.feedback is not None or self.takes_feedback:
            self.inputs.feedback(columns.feedback)
        if self.takes_features:
            self.inputs.features(columns.observations)
        if columns.propensities is not None:
            self.rows.chances[:] = self.inputs.propensity(columns.propensities)

    @compiled
    def learn_all(self, t: int) -> None:
        turn, rows = self.turn, self.rows
        for row in range(self.size):
            turn.rewards[0] = rows.rewards[row]
            if self.takes_action:
                turn.arms[0] = rows.arms[row]
            if self.takes_chances:
                turn.chances[0] = rows.chances[row]
            if self.takes_vectors:
                _copy_lane(turn.decisions, rows.decisions, row)
            if self.takes_feedback:
                _copy_lane(turn.feedback, rows.feedback, row)
            if self.takes_features:
                _copy_lane(turn.context, rows.context, row)
                turn.features_change[0] |= _copy_lane(turn.features, rows.features, row)
            self.learn(t + row)
            self.move_draws_on(0)


@compiled
def _copy_lane(single: NDArray[Any], many: NDArray[Any], lane: int) -> bool:
    """And say whether that changed anything."""
    to, cells, lanes = flat(single), flat(many), many.shape[-1]
    changed = False
    for i in range(len(to)):
        changed |= to[i] != cells[i * lanes + lane]
        to[i] = cells[i * lanes + lane]
    return changed


def _in_turn(calls: list[Call]) -> Link:
    if len(calls) > 1:
        return Call(_both, calls[0], _in_turn(calls[1:]))
    return calls[0] if calls else Call(nothing)


@compiled
def _both(first: Link, second: Link) -> None:
    first(0)
    second(0)


def _in_arrays(columns: Columns, places: dict[Any, int]) -> Columns:
    """With places for names, and no Series, which are slow to cut. An unknown name becomes -1."""
    actions = columns.actions
    if places:
        try:
            actions = places_by_name(places, actions)
        except (KeyError, TypeError):
            actions = [places.get(a, -1) if isinstance(a, Hashable) else -1 for a in actions]
    actions, rewards = (np.asarray(c) if _is_pandas(c) else c for c in (actions, columns.rewards))
    return columns._replace(actions=actions, rewards=rewards)


def learn_rows(rule: Rule, face: Face, columns: Columns, first: int, count: int) -> int:
    """Learn rows that answer no act, up to a stretch that has a fault. Say how far that got."""
    if columns.rows_have_labels():
        return first
    most = max(2, CELLS_AT_ONCE // rule.problem.cells)
    columns = _in_arrays(columns, face.actions.places)
    stretch = None
    while count - first >= 2:
        size = min(most, count - first)
        if stretch is None or stretch.size != size:
            stretch = Stretch(rule, face, size, columns.observations is not None)
            learn_all = Call(stretch.learn_all)
        try:
            stretch.admit(columns.take(slice(first, first + size)))
        except (TypeError, ValueError):
            break  # `update` will find the row, and name its fault
        learn_all(face.ledger.updates)
        face.ledger.updates += size
        first += size
    return first
