"""What the stochastic bandits share: regret in means, and arms that come and go."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from ts_gym.adversaries.means import Means
from ts_gym.adversaries.replay import read_table
from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Floats
from ts_gym.common.fixed import fixed
from ts_gym.common.labelling import labels_of, places_of
from ts_gym.envs.base import OnlineEnv, horizon_within
from ts_gym.games.game import Game
from ts_gym.games.laws import Bernoulli, Gaussian, Law
from ts_gym.games.recipes import stochastic_bandit
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.setting import Setting
from ts_gym.protocol.turn import Choice, Offer


@fixed("means", "availability")
class BanditEnv(OnlineEnv):
    """A bandit whose regret is counted in means, so that the luck of a pull adds no noise.

    Args:
        availability: The chance that an arm is on offer in a round, one such chance for each arm,
            or a (rounds, arms) table of booleans. Regret is then against the best arm on offer.
    """

    def __init__(
        self,
        problem: Problem,
        setting: Setting,
        observation: str,
        render_mode: str | None,
        availability: Any = None,
        delay: int = 0,
        batch: int = 1,
    ) -> None:
        self.availability = None
        if availability is not None:
            self.availability = _availability(availability, problem, self.names)
            problem = replace(problem, masked=True)
            setting = replace(setting, regret="moving")
        super().__init__(problem, setting, observation, render_mode, delay, batch)

    @property
    def means(self) -> Floats:
        """The arms' means in the coming round. It is for people: no agent sees it."""
        if self._episode is None and self.setting.means is not None:
            return self.setting.means.copy()
        return self.game.source.values[:, 0].copy()

    def draw_means(self, offer: Offer, keys: KeyChain) -> Means:
        """One episode's means, in each lane."""
        raise NotImplementedError

    def new_law(self, choice: Choice, keys: KeyChain) -> Law:
        """Rewards are Bernoulli, or Gaussian if the problem declares a noise level."""
        if self.problem.noise:
            keys.skip()  # each law has a place of its own in the chain
            return Gaussian(keys.take(), self.problem.noise)
        law = Bernoulli(keys.take())
        keys.skip()
        return law

    def build_game(self, keys: KeyChain) -> Game:
        arms = self.problem.decisions.n
        if self.availability is not None and self.availability.shape[-1] != arms:
            raise ValueError(f"availability must be for the problem's {arms} arms")
        return stochastic_bandit(
            self.problem, keys, self.new_law, self.draw_means, self.availability
        )

    def shared_parts(self) -> list[Any]:
        return [*super().shared_parts(), self.availability]


def stationary(means: Floats | None, bernoulli: bool) -> Setting:
    if means is None:
        return Setting("gaps", 1.0 if bernoulli else None, bernoulli=bernoulli)
    means.flags.writeable = False
    worst = float(np.ptp(means))
    return Setting("gaps", worst, bernoulli=bernoulli, means=means, fixed_instance=True)


def shape_of(availability: Any) -> tuple[int | None, int | None]:
    """The rounds and the arms that `availability=` is for, where it says."""
    shape = np.shape(availability)
    if len(shape) == 2:
        return read_table("availability", availability)[0].shape
    return None, shape[0] if shape else None


def default_horizon(horizon: Any, availability: Any) -> int:
    """The horizon: 1000 by default or, with a table of availability, all its rounds."""
    return horizon_within(horizon, shape_of(availability)[0] if horizon is None else None)


def read_availability(availability: Any) -> Any:
    """A file as a DataFrame, and anything else as it is."""
    if not isinstance(availability, str | PathLike):
        return availability
    from ts_gym.tables.rewards import read_rewards

    return read_rewards(availability)


def _availability(given: Any, problem: Problem, names: list[str] | None) -> Floats | Flags:
    """A chance for each arm, or a table of booleans."""
    n = problem.decisions.n
    if isinstance(given, bool | np.bool_):
        raise TypeError("availability must be a chance, such as 0.8, or a table")
    if np.ndim(given) == 0:
        given = [checks.number("availability", given, 0, 1)] * n
    if np.ndim(given) == 1:
        values = checks.array("availability", given, 1, 0, 1)
        labels = labels_of(given)
    else:
        values, labels = read_table("availability", given)
    if values.shape[-1] != n:
        raise ValueError(f"availability is for {values.shape[-1]} arms, but there are {n}")
    places = places_of(names, labels, "availability to the arms")
    if places is not None:
        values = values.take(places, axis=-1)
    if values.ndim == 2:
        return _table(values, problem.horizon or 0)
    if not values.any():
        raise ValueError("availability is 0 for every arm, so a round would have no arm")
    return values


def _table(values: Floats, horizon: int) -> Flags:
    if len(values) < horizon:
        raise ValueError(
            f"the horizon is {horizon}, but availability has only {len(values)} rounds"
        )
    table = values[:horizon] == 1
    if (odd := ~table & (values[:horizon] != 0)).any():
        t, arm = np.argwhere(odd)[0]
        raise ValueError(f"availability[{t}, {arm}] is {values[t, arm]}, but must be true or false")
    if not table.any(1).all():
        raise ValueError(f"availability[{table.any(1).argmin()}] is a round with no arm available")
    return table
