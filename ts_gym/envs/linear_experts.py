"""The linear-experts problem of Kalai and Vempala, and of Gopalan."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ts_gym.adversaries import Adversary, Replay, make_adversary
from ts_gym.adversaries.fitting import choose_range, in_coordinate_order, names_of, table_lengths
from ts_gym.common import checks
from ts_gym.common.fixed import fixed
from ts_gym.decisions import DecisionSet, Experts
from ts_gym.envs.base import OnlineEnv, agreed_size, check_totals, horizon_within
from ts_gym.games.draws import Laws
from ts_gym.games.game import Game
from ts_gym.games.recipes import linear_experts, stochastic_experts
from ts_gym.numerics.seeds import KeyChain
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.setting import Setting


@fixed("adversary")
class LinearExpertsEnv(OnlineEnv):
    """Each round, play a decision d and earn <d, s> for the adversary's rewards s.

    Regret is against the best fixed decision in hindsight.

    Args:
        n_experts: The number of experts, 10 by default.
        decisions: A set from `ts_gym.decisions`, in place of experts.
        adversary: A name ("iid" by default), an `Adversary`, or a function of (t, past, rng).
            From a list of those, each episode draws one.
        rewards: A (rounds, coordinates) array, DataFrame or file, in place of an adversary.
            Columns that are named by a graph's edges are matched to them by name.
        laws: In place of an adversary, for each coordinate a frozen SciPy law or an array of
            rewards to draw from, as for `Bandit-v0`. Regret is then by gaps in means.
        means: The chances of the higher reward, for the adversaries that flip coins.
        horizon: The number of rounds: 1000, or a table's length, by default.
        feedback: "full", "semi-bandit" or "bandit".
        reward_range: The (low, high) of each coordinate's reward. By default a table's own; for
            built-in adversaries (0, 1), or (-1, 1) where decisions differ in size and no `means`
            are given. On a graph with a cycle it is (-1, 0), and can never reach above 0.
        switching_cost: What a change of decision takes off the reward.
        max_switches: For experts, count regret against the best sequence with this many switches.
    """

    adversary: Any = None
    _laws: Laws | None = None

    def __init__(
        self,
        n_experts: int | None = None,
        *,
        decisions: DecisionSet | None = None,
        adversary: Any = None,
        rewards: Any = None,
        laws: Any = None,
        means: ArrayLike | None = None,
        horizon: int | None = None,
        feedback: str = "full",
        reward_range: tuple[float, float] | None = None,
        switching_cost: float = 0.0,
        max_switches: int = 0,
        delay: int = 0,
        batch: int = 1,
        observation: str = "summary",
        render_mode: str | None = None,
    ) -> None:
        if not isinstance(decisions, DecisionSet | None):
            raise TypeError(f"decisions must be a set from ts_gym.decisions, not {decisions!r:.80}")
        if laws is not None and any(x is not None for x in (adversary, rewards, means)):
            raise ValueError("give laws= alone, without adversary=, rewards= or means=")
        source = _choose_adversary(adversary, rewards, means) if laws is None else as_laws(laws)
        sizes = {"decisions": decisions.n if decisions else None, "the rewards": source.n}
        n = agreed_size("n_experts", n_experts, 10, sizes)
        decisions = decisions or Experts(n)
        max_switches = checks.whole("max_switches", max_switches, 0)

        problem = Problem(decisions, feedback, switching_cost=switching_cost)
        if isinstance(source, Laws):
            problem, setting = self._draw_from(source, problem, horizon, reward_range, max_switches)
        else:
            problem, setting = self._play(source, problem, horizon, reward_range, max_switches)
        super().__init__(problem, setting, observation, render_mode, delay, batch)
        if self.adversary is not None:
            self.adversary.seal()  # one with no constructor of its own is still open
        decisions.seal()

    def _play(
        self, adversary: Adversary, problem: Problem, horizon: Any, ends: Any, max_switches: int
    ) -> tuple[Problem, Setting]:
        decisions = problem.decisions
        self.is_compiled = decisions.is_compiled and adversary.is_compiled
        self.adversary = adversary = in_coordinate_order(adversary, decisions)
        self.names = names_of(adversary)
        horizon = _horizon_of(adversary, horizon)
        ends = choose_range(ends, adversary, decisions)
        problem = replace(problem, horizon=horizon, reward_range=ends)
        _check_sizes_of_rewards(problem)

        max_switches = min(max_switches, horizon - 1)
        if max_switches and not isinstance(decisions, Experts):
            raise ValueError(f"max_switches needs experts, not {decisions}")
        checks.within_limit("max_switches x experts", max_switches * decisions.n)
        return problem, Setting(
            "hindsight",
            _worst_round(problem),
            oblivious=adversary.oblivious,
            max_switches=max_switches,
            switching_cost=problem.switching_cost,
            fixed_instance=adversary.fixed_instance,
        )

    def _draw_from(
        self, laws: Laws, problem: Problem, horizon: Any, ends: Any, max_switches: int
    ) -> tuple[Problem, Setting]:
        if max_switches:
            raise ValueError("max_switches needs an adversary: with laws=, one decision is best")
        advice = ". On ShortestPath-v0 a law is of a delay, and must not reach below 0"
        problem.decisions.refuse_gains("laws", laws.high, advice)
        self.is_compiled = problem.decisions.is_compiled
        places = laws.names and problem.decisions.places_of(laws.names)
        self._laws = laws.reordered(places) if places else laws
        self.names = self._laws.names
        if ends is not None:
            low, high = checks.interval("reward_range", ends)
            if not low <= laws.low <= laws.high <= high:
                raise ValueError(
                    f"reward_range {ends} does not cover the laws' own, {(laws.low, laws.high)}"
                )
        ends = laws.reward_range if ends is None else ends
        horizon = horizon_within(horizon, None)
        problem = replace(problem, horizon=horizon, reward_range=ends, noise=laws.noise)
        _check_sizes_of_rewards(problem)
        worst = _worst_round(problem)
        cost = problem.switching_cost
        return problem, Setting("gaps", worst, switching_cost=cost, fixed_instance=True)

    @property
    def memory(self) -> int:
        draws = self._laws.memory(self.problem.horizon or 1) if self._laws else 0
        return super().memory + draws

    def shared_parts(self) -> list[Any]:
        # Each episode plays a copy of the adversary.
        return [*super().shared_parts(), self.adversary, self._laws]

    def build_game(self, keys: KeyChain) -> Game:
        # A subclass's constructor can replace the adversary, and compiled code checks no index.
        source = self._laws or self.adversary
        agreed_size("n_experts", self.problem.decisions.n, 0, {"the rewards": source.n})
        if self._laws is not None:
            return stochastic_experts(self.problem, keys, self._laws)
        _horizon_of(self.adversary, self.problem.horizon)
        return linear_experts(self.problem, keys, self.adversary, self.setting.max_switches)


def as_laws(laws: Any) -> Laws:
    return laws if isinstance(laws, Laws) else Laws(laws)


def _worst_round(problem: Problem) -> float | None:
    ends = problem.payoff_range
    return None if ends is None else ends[1] - ends[0]


def _choose_adversary(adversary: Any, rewards: Any, means: ArrayLike | None) -> Adversary:
    if rewards is None:
        parameters = {} if means is None else {"means": means}
        return make_adversary("iid" if adversary is None else adversary, **parameters)
    if adversary is not None or means is not None:
        raise ValueError("give rewards= alone, without adversary= or means=")
    return Replay(rewards)


def _horizon_of(adversary: Adversary, horizon: Any) -> int:
    lengths = table_lengths(adversary)
    if horizon is None and len(lengths) > 1:
        raise ValueError(
            f"the adversaries' tables disagree, with {min(lengths)} to {max(lengths)} rounds: "
            f"give a horizon of at most {min(lengths)}"
        )
    return horizon_within(horizon, min(lengths, default=None))


def _check_sizes_of_rewards(problem: Problem) -> None:
    low, high = problem.reward_range or (0, 0)
    with np.errstate(all="ignore"):
        least, most = map(float, problem.payoff_range or (0, 0))
    largest = max(-least, most) + max(-low, high) * problem.decisions.n
    check_totals("the rewards, reward_range, switching_cost or decisions", largest, problem)
    if 0 < high - low < 1e-300 or 0 < most - least < 1e-300:  # observations divide by them
        raise ValueError(f"the rewards' range, {low} to {high}, is too narrow: scale them up")
