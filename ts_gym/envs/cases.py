"""A user's table of contexts, paired with its labels or rewards."""

from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.common.checks import MAX_CONTEXT, MAX_FEATURE, MAX_TUNING_REWARD
from ts_gym.common.labelling import are_names
from ts_gym.tables.frames import as_numbers, find_column, read_frame, refuse_gaps


class Cases(NamedTuple):
    contexts: Floats
    """(rows, numbers), as observations will show them."""
    context_names: list[str] | None
    answers: Floats | Ints
    """Each row's right arm, or its (arms,) rewards."""
    arm_names: list[str]


def read_cases(contexts: Any, labels: Any, rewards: Any) -> Cases:
    if (labels is None) == (rewards is None):
        raise ValueError("contexts= goes with either labels= or rewards=")
    has_index = isinstance(contexts, pd.DataFrame)
    header = header_if_named(labels, rewards)
    frame = contexts if has_index else _frame("contexts", contexts, header)
    if isinstance(labels, str | int):
        labels = frame[find_column(frame, "labels", labels)]
    elif _names_columns(rewards):
        rewards = frame[[find_column(frame, "rewards", name) for name in rewards]]
    frame = _without_answers(frame, rewards if labels is None else labels)
    if frame.empty:
        raise ValueError("contexts has no column besides its labels or rewards")
    if has_index:  # only now, so that labels such as "1.10" are not taken for numbers
        frame = read_frame(frame)

    answers: Any
    if labels is not None:
        answers, arm_names = _right_arms(_in_rows("labels", labels, frame, has_index))
    else:
        by_label = has_index and isinstance(rewards, pd.DataFrame)
        table = _in_rows("rewards", _frame("rewards", rewards), frame, by_label)
        answers, arm_names = _rewards(table)

    frame = as_numbers("contexts", frame, MAX_CONTEXT)
    numbers = checks.array("contexts", frame, 2, -MAX_FEATURE, MAX_FEATURE)
    names = [str(name) for name in frame.columns]
    return Cases(_rounded(numbers), names if are_names(names) else None, answers, arm_names)


def header_if_named(labels: Any, rewards: Any) -> bool | None:
    """A file in which a column is named has a header, also if most names are numbers."""
    is_name = isinstance(labels, str) and not labels.isdecimal()
    return True if is_name or _names_columns(rewards) else None


def _without_answers(contexts: pd.DataFrame, answers: Any) -> pd.DataFrame:
    """Columns that are taken from the table itself must not stay in it."""
    if isinstance(answers, pd.Series):
        answers = answers.to_frame(answers.name)
    if not isinstance(answers, pd.DataFrame) or len(answers) != len(contexts):
        return contexts
    shared = (name for name in answers.columns if name in contexts.columns)
    copied = [n for n in shared if contexts[n].sort_index().equals(answers[n].sort_index())]
    return contexts.drop(columns=copied)


def _frame(name: str, table: Any, header: bool | None = None) -> pd.DataFrame:
    if isinstance(table, str | PathLike | pd.DataFrame):
        return read_frame(table, header)
    if np.ma.is_masked(table):
        raise ValueError(f"{name} has masked cells: fill them in, or drop their rows")
    values = table if isinstance(table, np.ndarray) else np.asarray(table, object)
    if values.ndim != 2 or not values.size:
        raise ValueError(f"{name} must be a table of rows, not of shape {values.shape}")
    frame = pd.DataFrame(values, copy=False).infer_objects()
    return frame.astype(float) if values.dtype.kind in "biuf" else read_frame(frame)


def _names_columns(rewards: Any) -> bool:
    listed = isinstance(rewards, list | tuple) and len(rewards) > 0
    return listed and all(isinstance(name, str) for name in rewards)


def _in_rows(name: str, data: Any, contexts: pd.DataFrame, by_label: bool) -> Any:
    """In the order of the contexts' rows: by the index if both sides have one."""
    if not np.ndim(data) or len(data) != len(contexts):
        size = len(data) if np.ndim(data) else 1
        raise ValueError(f"{name} has length {size:,}, but contexts has {len(contexts):,} rows")
    if not by_label or not isinstance(data, pd.Series | pd.DataFrame):
        return data
    if data.index.equals(contexts.index):
        return data
    are_unique = data.index.is_unique and contexts.index.is_unique
    if not (are_unique and contexts.index.isin(data.index).all()):
        raise ValueError(
            f"{name} and contexts have different indexes: give them the same one, "
            "or use .to_numpy() to pair their rows by position"
        )
    return data.loc[contexts.index]


def _right_arms(labels: Any) -> tuple[Ints, list[str]]:
    """The arms are the different labels, in sorted order."""
    if np.ma.is_masked(labels):
        raise ValueError("labels has masked cells: fill them in, or drop their rows")
    values = np.asarray(labels, object)
    if values.size != len(values):
        raise ValueError(f"labels must be one for each row, not {values.shape}: use rewards=")
    column = pd.Series(values.ravel(), name="labels").infer_objects()
    refuse_gaps("labels", column.to_frame())
    if column.dtype.kind == "f":
        if not (column % 1).any():
            column = column.astype(np.int64)
        elif column.nunique() > max(20, len(column) / 10):
            raise ValueError("labels must be classes, not measurements: bin them, or use rewards=")
    arms, classes = pd.factorize(column, sort=True)
    checks.whole("the number of different labels", len(classes))
    return arms.astype(np.int64), [str(label) for label in classes]


def _rewards(frame: pd.DataFrame) -> tuple[Floats, list[str]]:
    refuse_gaps("rewards", frame)
    if texts := list(frame.select_dtypes(exclude="number")):
        raise ValueError(f"rewards: column {texts[0]!r} holds text, and not an arm's rewards")
    table = checks.array("rewards", frame, 2, -MAX_TUNING_REWARD, MAX_TUNING_REWARD)
    return table, [str(name) for name in frame.columns]


def _rounded(contexts: Floats) -> Any:
    """As float32, unless that would blur a column, as it does one far from its origin."""
    short = contexts.astype(np.float32)
    spreads = np.ptp(contexts, axis=0) / 2
    blurred = (abs(short - contexts).max(0) > 1e-4 * spreads) & (spreads > 0)
    return contexts if blurred.any() else short
