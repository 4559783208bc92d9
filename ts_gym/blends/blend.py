"""A forecaster that combines others' forecasts, one round at a time."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from threading import RLock
from typing import Any, Self

import numpy as np

from ts_gym.blends import files
from ts_gym.blends.awaited import Awaited
from ts_gym.blends.learners import agents_for, mixer_of
from ts_gym.blends.row import Row
from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.labelling import (
    are_names,
    as_labels,
    blanks_as_none,
    by_name,
    checked_names,
    labels_of,
)
from ts_gym.common.losses import loss_named
from ts_gym.engine import Call
from ts_gym.protocol.problem import Problem

MAX_FORECAST = checks.MAX_TUNING_REWARD


class Blend:
    """A weighted mean of forecasts, which learns its weights as the truths come in.

    Args:
        experts: Their names, or their number.
        learner: "auto"; "average", for equal weights; or any full-feedback agent that has
            `probabilities()`, such as "mlpol", "boa" or "hedge(eta=0.1)".
        loss: "squared", "absolute", or "pinball(0.9)" for that quantile.
        reward_range: For a learner that needs one. Its width must cover the spread of a round's
            forecasts times the slope of the loss: that is 1 for absolute loss, and twice the
            error for squared loss.
        horizon: The number of rounds, for a learner that needs it.
        seed: For a learner whose weights depend on its draws.

    >>> blend = Blend(["arima", "naive"])
    >>> blend.predict([12, 6])
    9.0
    >>> blend.update([12, 6], 11)
    >>> round(blend.predict([12, 6]), 1), blend.predict({"naive": 6})
    (11.0, 6.0)
    """

    def __init__(
        self,
        experts: Sequence[Any] | int,
        learner: Any = "auto",
        loss: str = "squared",
        *,
        reward_range: tuple[float, float] | None = None,
        horizon: int | None = None,
        seed: Any = 0,
    ) -> None:
        names = _names_of(experts)
        problem = Problem(len(names), "full", horizon, reward_range)
        agents = agents_for(learner, problem, seed)
        label = learner if isinstance(learner, str) else type(agents[0]).__name__
        self._assemble(names, label, loss, agents, 0)

    def _assemble(
        self, experts: list[Any], learner: str, loss: str, agents: list[Any], rounds_seen: int
    ) -> None:
        self._experts = experts
        self._learner = learner
        self._loss = loss_named(loss)
        self._labels = [str(name) for name in experts]
        self._rounds_seen = rounds_seen
        self._row = Row(len(experts), self._loss)
        self._mixer = mixer_of(self._row, agents)
        self._awaited = Awaited(len(self._mixer.memo))
        self._forecasts = np.zeros(len(experts))
        self._read = Call(self._row.read, self._forecasts)
        self._weigh = Call(self._mixer.weigh)
        self._learn = Call(self._mixer.learn)
        self._guard = RLock()

    @property
    def experts(self) -> list[Any]:
        """Their names, or else their numbers from 0, in the order of `weights`."""
        return list(self._experts)

    @property
    def rounds_seen(self) -> int:
        """The number of updates so far."""
        return self._rounds_seen

    @property
    def weights(self) -> Floats:
        """Each expert's weight in the next forecast, if all are awake. They sum to 1."""
        return self.weights_for(np.zeros(len(self._experts)))

    def weights_for(self, forecasts: Any) -> Floats:
        """The weights that `predict` would give these forecasts, with 0 for sleepers."""
        with self._guard:
            self._weigh_row(forecasts)
            return self._mixer.weights.copy()

    def predict(self, forecasts: Any) -> float:
        """The blend of one round's forecasts.

        Args:
            forecasts: In the order of `experts`, or by name in a dict or Series. An expert sleeps
                if its forecast is NaN or None, or is left out by name.
        """
        with self._guard:
            self._weigh_row(forecasts)
            self._awaited.note(self._forecasts, self._mixer.memo)
            return float(self._row.mean[0] + self._mixer.weights @ self._row.deviations)

    def update(self, forecasts: Any, truth: float) -> None:
        """Learn a round's truth. It may come late, and in any order.

        Args:
            forecasts: Those that were made for that round, as for `predict`.
            truth: What they aimed at.
        """
        truth = checks.number("truth", truth, -MAX_FORECAST, MAX_FORECAST)
        with self._guard:
            self._weigh_row(forecasts)
            if (memo := self._awaited.answer(self._forecasts)) is not None:
                self._mixer.memo[:] = memo
            self._row.truth[0] = truth
            self._learn()
            self._rounds_seen += 1

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file from which `ts_gym.load_blend` continues with the very same forecasts."""
        with self._guard:
            settings = files.Settings(
                self._experts, self._learner, self._loss.name, self._rounds_seen, self._labels
            )
            files.write(path, settings, self._mixer, self._awaited)

    def _weigh_row(self, forecasts: Any) -> None:
        labels = self._labels
        if _is_by_name(forecasts):
            given = [str(name) for name, _ in forecasts.items()]
            if not are_names(labels) and set(given) - set(labels) and len(given) == len(labels):
                labels = given  # numbered experts take the first names that arrive
            forecasts = by_name(forecasts, labels, "expert")
        self._forecasts[:] = self._checked(forecasts)
        self._labels = labels
        self._read()
        self._weigh()

    def _checked(self, forecasts: Any) -> Floats:
        n = len(self._experts)
        values = checks.numbers("forecasts", blanks_as_none(forecasts))
        if values.shape != (n,):
            hint = ": for a whole table, see ts_gym.data.analyse" if values.ndim > 1 else ""
            raise ValueError(
                f"forecasts must be {n} numbers, one for each expert, "
                f"not of shape {values.shape}{hint}"
            )
        asleep = np.isnan(values)
        if not np.fmax.reduce(abs(values)) <= MAX_FORECAST:
            if asleep.all():
                raise ValueError("every expert is asleep: one forecast at least must not be NaN")
            checks.inside("forecasts", np.where(asleep, 0, values), -MAX_FORECAST, MAX_FORECAST)
        return np.where(asleep, np.nan, values)  # with the same bits for every NaN

    def __repr__(self) -> str:
        return f"Blend({self._experts!r}, learner={self._learner!r}, loss={self._loss.name!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_guard": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _guard=RLock())

    def __copy__(self) -> Self:
        return copy.deepcopy(self)


def _is_by_name(forecasts: Any) -> bool:
    if isinstance(forecasts, Mapping):
        return True
    return are_names(labels_of(forecasts)) and forecasts.ndim == 1


def _names_of(experts: Any) -> list[Any]:
    if isinstance(experts, Iterable):
        return checked_names("expert", experts)
    return list(range(checks.whole("the number of experts", experts)))


def load_blend(path: str | PathLike[str]) -> Blend:
    """Read a file that `Blend.save` wrote. The blend continues where the saved one stopped."""
    with files.reading(path) as stored:
        experts, learner, loss, rounds_seen, labels = stored.settings
        blend = object.__new__(Blend)
        rounds_seen = checks.whole("rounds_seen", rounds_seen, 0, checks.MAX_HORIZON)
        blend._assemble(_names_of(experts), str(learner), loss, stored.agents, rounds_seen)
        blend._labels = as_labels("labels", labels, len(experts)) or blend._labels
        stored.restore(blend._mixer, blend._awaited)
    return blend
