"""Bandits whose means move."""

from os import PathLike
from typing import Any

import numpy as np

from ts_gym.adversaries.means import Jumping, Means, Tabled, Wandering, given_or_uniform
from ts_gym.adversaries.replay import read_table
from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.fixed import fixed
from ts_gym.envs.bandit_base import BanditEnv, read_availability
from ts_gym.envs.bandits import bandit_problem
from ts_gym.envs.base import horizon_within
from ts_gym.games.sources import ArmMeans
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.setting import Setting
from ts_gym.protocol.turn import Offer


@fixed("noise", "change", "n_changes", "drift")
class NonstationaryBanditEnv(BanditEnv):
    """A bandit whose means move. Regret is against each round's best mean.

    Args:
        n_arms: The number of arms, 10 by default. First means are drawn uniformly at each reset.
        means: A (rounds, arms) array, DataFrame or file of every round's means; the first means;
            or a `ts_gym.extending.ArmMeans` of your own.
        n_changes: How often the means change places, at evenly spaced rounds. 3 by default.
        drift: Instead, the size of the Gaussian step that each mean takes each round, in [0, 1].
        change: "abrupt" or "drift", to choose with default sizes. Drift is then 0.5 / sqrt(T).
        noise: The standard deviation of Gaussian rewards. Without it they are Bernoulli.
        horizon: The number of rounds: 1000, or a table's length, by default.
    """

    _forgets = True

    def __init__(
        self,
        n_arms: int | None = None,
        *,
        means: Any = None,
        change: str | None = None,
        n_changes: int | None = None,
        drift: float | None = None,
        noise: float | None = None,
        horizon: int | None = None,
        availability: Any = None,
        delay: int = 0,
        batch: int = 1,
        observation: str = "summary",
        render_mode: str | None = None,
    ) -> None:
        if isinstance(means, type):
            raise TypeError(f"means must be an instance, such as {means.__name__}(), not the class")
        self._source = means if isinstance(means, ArmMeans) else None
        is_table = isinstance(means, str | PathLike) or np.ndim(means) > 1
        self._given: Floats | None = None
        if is_table:
            self._given, self.names = read_table("means", means)
        elif means is not None and self._source is None:
            self._given = checks.array("means", means, 1)
        self.change = _way_of_moving(
            change,
            abrupt=n_changes is not None,
            drift=drift is not None,
            table=is_table,
            source=self._source is not None,
        )
        changes = 3 if n_changes is None else n_changes
        self.n_changes = checks.whole("n_changes", changes, 0, checks.MAX_HORIZON)
        self.drift = None if drift is None else checks.number("drift", drift, 0, 1)
        if self.change == "drift" and self._given is not None:
            checks.inside("means", self._given, 0, 1)
        worst_round = 1.0 if noise is None else None
        setting = Setting("moving", worst_round, fixed_instance=means is not None)
        availability = read_availability(availability)
        problem = bandit_problem(n_arms, self._given, horizon, noise, availability, {})
        super().__init__(problem, setting, observation, render_mode, availability, delay, batch)

    def draw_means(self, offer: Offer, keys: KeyChain) -> Means:
        if self._source is not None:
            return self._source.begin(self.problem, keys)
        horizon = self.problem.horizon or 0
        if self._given is not None and self.change == "table":
            horizon_within(horizon, len(self._given))  # a subclass may have replaced the problem
            return Tabled(self._given, len(keys))
        first = given_or_uniform(self._given, self.problem.decisions.n, keys)
        if self.change == "drift":
            return Wandering(first, self.drift, horizon, keys)
        return Jumping(first, self.n_changes, horizon, keys)

    def shared_parts(self) -> list[Any]:
        return [*super().shared_parts(), self._given]


def _way_of_moving(change: str | None, **implied: bool) -> str:
    """The one way that `change=` names or another option implies: "abrupt" if none does."""
    ways = {way for way, is_implied in implied.items() if is_implied}
    if change is not None:
        ways.add(checks.one_of("change", change, ("abrupt", "drift")))
    if len(ways) > 1:
        raise ValueError(
            "means move in one way: by a table, by a source, by abrupt changes or by drift"
        )
    return ways.pop() if ways else "abrupt"
