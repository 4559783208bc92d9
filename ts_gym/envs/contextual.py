"""Bandits in which each round comes with a context."""

from typing import Any

import numpy as np

from ts_gym.adversaries.means import Means
from ts_gym.common import checks
from ts_gym.common.fixed import fixed
from ts_gym.common.labelling import are_names
from ts_gym.envs.bandit_base import BanditEnv, default_horizon, read_availability
from ts_gym.envs.base import horizon_within
from ts_gym.envs.observations import LIMIT
from ts_gym.games.contexts import JACKPOT, PLAIN, WHEEL_NOISE, LabelledRows, RewardedRows, Wheel
from ts_gym.games.laws import Exact, Gaussian, Law
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.setting import Setting
from ts_gym.protocol.turn import Choice, Offer


@fixed("shuffle", "delta")
class ContextualBanditEnv(BanditEnv):
    """Each round shows a row of a table, and an arm earns that row's reward for it.

    The observation starts with the context. Regret is against each row's best arm, so with labels
    it is the number of mistakes. With no table, this is the wheel bandit.

    Args:
        contexts: A (rows, columns) array, DataFrame or file. A text column becomes a column of 0s
            and 1s for each of its values.
        labels: Each row's class, or the name of the column of `contexts` that holds it. The arms
            are the classes in sorted order, and the right one pays 1.
        rewards: Instead, a (rows, arms) table, or a list of columns of `contexts`.
        shuffle: Whether each episode plays the rows in a new random order.
        delta: For the wheel, the radius outside which one arm pays 50. 0.5 by default.
        horizon: The number of rounds: all the rows, or 1000 on the wheel, by default.
    """

    def __init__(
        self,
        contexts: Any = None,
        *,
        labels: Any = None,
        rewards: Any = None,
        shuffle: bool = True,
        delta: float | None = None,
        horizon: int | None = None,
        availability: Any = None,
        delay: int = 0,
        batch: int = 1,
        observation: str = "summary",
        render_mode: str | None = None,
    ) -> None:
        if not isinstance(shuffle, bool | np.bool_):
            raise TypeError(f"shuffle must be True or False, not {shuffle!r:.80}")
        self.shuffle = bool(shuffle)
        availability = read_availability(availability)
        if contexts is None:
            if labels is not None or rewards is not None:
                raise ValueError("labels= and rewards= go with contexts=")
            problem = self._wheel(delta, default_horizon(horizon, availability))
        else:
            if delta is not None:
                raise ValueError("delta= is for the wheel, which has no contexts=")
            problem = self._table(contexts, labels, rewards, horizon)
        low, high = problem.reward_range or (0, 0)
        setting = Setting("moving", high - low, fixed_instance=True)
        super().__init__(problem, setting, observation, render_mode, availability, delay, batch)

    def _wheel(self, delta: float | None, horizon: int) -> Problem:
        self._cases: Any = None
        self.delta = checks.number("delta", 0.5 if delta is None else delta, 0, 1)
        ends = PLAIN - 10 * WHEEL_NOISE, JACKPOT + 10 * WHEEL_NOISE  # no normal draw is as large
        return Problem(5, "bandit", horizon, ends, n_context=2)

    def _table(self, contexts: Any, labels: Any, rewards: Any, horizon: int | None) -> Problem:
        from ts_gym.envs.cases import read_cases

        cases = self._cases = read_cases(contexts, labels, rewards)
        rows, columns = cases.contexts.shape
        self.feature_names = cases.context_names
        self.names = cases.arm_names if are_names(cases.arm_names) else None
        ends = (0, 1) if cases.answers.ndim == 1 else (cases.answers.min(), cases.answers.max())
        arms = len(cases.arm_names)
        horizon = horizon_within(horizon, rows)
        return Problem(arms, "bandit", horizon, ends, n_context=columns)

    def observed_numbers(self) -> tuple[float, Any]:
        if self._cases is None:
            return super().observed_numbers()
        contexts = self._cases.contexts
        return max(LIMIT, contexts.max(), -contexts.min()), contexts.dtype.type

    @property
    def memory(self) -> int:
        return super().memory + (len(self._cases.contexts) // 2 if self._cases else 0)

    def new_law(self, choice: Choice, keys: KeyChain) -> Law:
        return Exact() if self._cases else Gaussian(keys.take(), WHEEL_NOISE)

    def draw_means(self, offer: Offer, keys: KeyChain) -> Means:
        if self._cases is None:
            return Wheel(self.delta, offer.context, keys)
        contexts, _, answers, arms = self._cases
        # A subclass may have replaced the problem, and compiled code checks no index.
        horizon_within(self.problem.horizon, len(contexts))
        if contexts.shape[1] != len(offer.context):
            raise ValueError(f"the problem must have n_context={contexts.shape[1]}")
        rows = LabelledRows if answers.ndim == 1 else RewardedRows
        return rows(contexts, answers, len(arms), offer.context, self.shuffle, keys)

    def shared_parts(self) -> list[Any]:
        return [*super().shared_parts(), *(self._cases or ())]
