"""What a learner may know before it starts."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.checks import MAX_CONTEXT, MAX_FEATURE
from ts_gym.common.labelling import as_labels, checked_names, labels_of, places_of
from ts_gym.decisions import DecisionSet, Experts, FiniteSet
from ts_gym.protocol.feedback import Feedback, arrived_before


class Constants(NamedTuple):
    """The papers' constants for one problem. See docs/theory.md."""

    n: int
    D: float
    R: float
    A1: float
    A2: float
    W: float
    """The most by which two decisions' rewards can differ in one round."""
    G: float
    v: float
    """Under Gaussian noise of size sigma, a round adds at most v G / sigma to the regret."""
    u: float
    """The variance that TSG adds for each round, by default: v, but less where v is loose."""


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Problem:
    """What a learner may know: never the means, the adversary or the rewards to come.

    Args:
        decisions: A decision set, or the number or the names of the experts or arms.
        feedback: "full", "semi-bandit" or "bandit".
        horizon: The number of rounds, or None if it is not known.
        reward_range: The (low, high) of each coordinate's reward, or None if it is not known.
        noise: The standard deviation of a reward about its mean, where rewards are unbounded.
        features: For a linear bandit, the (arms, n_features) matrix if it never changes.
        n_features: For a linear bandit whose features arrive in the observation, their length.
        features_change: Whether those features are new in each round.
        n_context: For a contextual bandit, how many numbers about the round start the observation.
        masked: Whether the observation goes on with a 0 or 1 for each arm: whether it is available.
        delay: How many rounds later each outcome arrives.
        batch: Instead, the outcomes arrive together after every so many rounds.
        switching_cost: What a change of decision takes off the reward.
        first_action: The number of the first action, for `Discrete` spaces that start above 0.
        labels: The coordinates' names, by which feedback that has labels is put in order.
        feature_labels: The features' or the context's names, likewise.
        arms: The names that actions go by, if `decisions` does not give them.

    >>> Problem(3, horizon=100, reward_range=(0, 1))
    Problem(decisions=Experts(3), feedback='full', horizon=100, reward_range=(0.0, 1.0))
    """

    decisions: DecisionSet
    feedback: Feedback
    horizon: int | None
    reward_range: tuple[float, float] | None
    noise: float | None
    features: Floats | None
    n_features: int
    features_change: bool
    n_context: int
    masked: bool
    delay: int
    batch: int
    switching_cost: float
    first_action: int
    labels: list[str] | None
    feature_labels: list[str] | None
    arms: list[Any] | None

    def __init__(
        self,
        decisions: DecisionSet | int | Iterable[Any],
        feedback: str = "full",
        horizon: int | None = None,
        reward_range: tuple[float, float] | None = None,
        *,
        noise: float | None = None,
        features: Any = None,
        n_features: int = 0,
        features_change: bool = False,
        n_context: int = 0,
        masked: bool = False,
        delay: int = 0,
        batch: int = 1,
        switching_cost: float = 0.0,
        first_action: int = 0,
        labels: Sequence[Any] | None = None,
        feature_labels: Sequence[Any] | None = None,
        arms: Iterable[Any] | None = None,
    ) -> None:
        if isinstance(decisions, Iterable):
            arms = checked_names("arm", decisions)
            decisions = len(arms)
        if not isinstance(decisions, DecisionSet):
            decisions = Experts(checks.whole("decisions, if not a decision set,", decisions))
        if arms is not None:
            arms = checked_names("arm", arms)
            if not isinstance(decisions, Experts) or decisions.n != len(arms) or first_action:
                raise ValueError(f"{len(arms)} names need as many arms, and no first_action")
            labels = arms
            rows = places_of(as_labels("arms", arms, len(arms)), labels_of(features, 0), "rows")
            if rows:
                features = features.iloc[rows]
        if features is not None:
            feature_labels = labels_of(features) if feature_labels is None else feature_labels
            features = checks.array("features", features, 2, -MAX_FEATURE, MAX_FEATURE)
            features.flags.writeable = False
            if len(features) != decisions.n:
                raise ValueError(f"features has {len(features)} rows for {decisions.n} arms")
            n_features = features.shape[1]
        if horizon is not None:
            horizon = checks.whole("horizon", horizon, 1, checks.MAX_HORIZON)
        if reward_range is not None:
            reward_range = checks.interval("reward_range", reward_range)
            decisions.refuse_gains("reward_range", reward_range[1])
        vars(self).update(
            decisions=decisions,
            feedback=Feedback(checks.one_of("feedback", feedback, map(str, Feedback))),
            horizon=horizon,
            reward_range=reward_range,
            noise=None if noise is None else checks.positive("noise", noise),
            features=features,
            n_features=checks.whole("n_features", n_features, 0, MAX_CONTEXT),
            features_change=bool(features_change),
            n_context=checks.whole("n_context", n_context, 0, MAX_CONTEXT),
            masked=bool(masked),
            delay=checks.whole("delay", delay, 0, checks.MAX_DELAY),
            batch=checks.whole("batch", batch, 1, checks.MAX_DELAY),
            switching_cost=checks.number("switching_cost", switching_cost, 0),
            first_action=checks.whole("first_action", first_action, -(2**62), 2**62),
            labels=as_labels("labels", labels, decisions.n),
            feature_labels=as_labels("feature_labels", feature_labels, n_features or n_context),
            arms=arms,
        )
        checks.within_limit("arms x features", decisions.n * self.n_features)
        if self.n_features and self.n_context:
            raise ValueError("a problem has features for each arm or one context, not both")
        if self.delay and self.batch > 1:
            raise ValueError("give either delay= or batch=, not both")
        if self.masked and not isinstance(decisions, FiniteSet):
            raise ValueError(f"masked needs a finite list of decisions, not {decisions}")

    @classmethod
    def of(cls, env: Any) -> "Problem":
        """The problem of an environment or vector environment, ours or anyone's."""
        if isinstance(env, Problem):
            return env
        if not isinstance(env, gym.Env | gym.vector.VectorEnv):
            raise TypeError(f"expected an environment or a ts_gym.Problem, not {env!r:.80}")
        space = getattr(env, "single_action_space", env.action_space)
        problem, horizon = _declared(env)
        if problem is None or space != problem.action_space():
            if not isinstance(space, gym.spaces.Discrete):
                raise ValueError(f"an outside environment needs Discrete actions, not {space}")
            return cls(int(space.n), "bandit", horizon, first_action=int(space.start))
        if horizon == problem.horizon and problem.arms is None:
            return problem
        return replace(problem, horizon=horizon, arms=None)  # an environment takes numbers

    @staticmethod
    def horizon_of(env: Any) -> int | None:
        """The most rounds that any environment says an episode can have."""
        return _declared(env)[1]

    def with_range(self, low: float, high: float) -> "Problem":
        return replace(self, reward_range=(low, high))

    def arm_names(self) -> list[Any]:
        """What actions go by, on a finite set: the arms' names, or else their numbers."""
        first = self.first_action
        return list(self.arms or range(first, first + self.decisions.size))

    def place_of(self, arm: Any) -> int:
        """Where an arm is among `arm_names`."""
        names = self.arm_names()
        if not isinstance(arm, str | Real) or arm not in names:
            shown = ", ".join(map(repr, names[:20]))
            if len(names) > 20:
                shown += ", ..."
            raise ValueError(f"unknown arm {arm!r:.80}. The arms are {shown:.600}")
        return names.index(arm)

    def __repr__(self) -> str:
        return (
            f"Problem(decisions={self.arms or self.decisions!r}, feedback={self.feedback!r}, "
            f"horizon={self.horizon!r}, reward_range={self.reward_range!r})"
        )

    def action_space(self) -> gym.Space[Any]:
        if isinstance(self.decisions, FiniteSet):
            return gym.spaces.Discrete(self.decisions.size, start=self.first_action)
        return gym.spaces.Box(-1, 1, (self.decisions.n,), np.float32)

    @property
    def cells(self) -> int:
        """About how many numbers a learner handles in a round."""
        n = max(self.decisions.n, self.decisions.size)
        d = self.n_features
        return max(n, n * d, d * d, self.n_context)

    @property
    def mask_in_observation(self) -> slice:
        """Where the mask is: after any context or features. It is empty if there is none."""
        start = self.n_context + self.decisions.n * self.n_features
        length = self.decisions.size if self.masked else 0
        return slice(start, start + length)

    @property
    def is_late(self) -> bool:
        return self.delay > 0 or self.batch > 1

    @property
    def most_awaited(self) -> int:
        """How many rounds can be waiting for their outcomes together."""
        return min(self.delay + self.batch, self.horizon or checks.MAX_HORIZON)

    def arrived_before(self, t: int) -> int:
        return arrived_before(t, self.delay, self.batch, self.horizon or -1)

    @property
    def payoff_range(self) -> tuple[float, float] | None:
        """The (low, high) of the reward that a round pays the learner."""
        if self.reward_range is None:
            return None
        low, high = _payoffs(self.decisions, *self.reward_range)
        return low - self.switching_cost, high

    def constants(self) -> Constants:
        """Needs a reward range. Where it changes nothing, the range is moved to touch zero."""
        assert self.reward_range is not None
        low, high = self.reward_range
        shape = self.decisions.geometry
        n = self.decisions.n
        if shape.constant_sum:
            shift = min(max(0.0, low), high)
            low, high = low - shift, high - shift
        peak = max(-low, high)
        half = (high - low) / 2
        least, most = _payoffs(self.decisions, low, high)
        unevenness = abs(low + half) * (shape.sums[1] - shape.sums[0])
        W = min(most - least, half * shape.diameter + unevenness)
        reach = half if shape.constant_sum else peak
        u = v = shape.stride * reach**2 / 2
        if shape.stride > 2 and shape.width:  # long edges make that loose, so try the other bound
            by_length = W * math.sqrt(n) * reach / (math.sqrt(8 * math.pi) * shape.width)
            # Fitted, by benchmarks/tuning.py and, where scores are clipped, benchmarks/roads.py.
            floor = (peak / 2 if self.decisions.clips_scores else reach) ** 2
            u = max(floor, min(v, 0.35 * (W / shape.width) ** 2))
            v = min(v, by_length)
        R = max(-least, most)
        A1 = n * peak
        A2 = math.sqrt(n) * peak
        return Constants(n=n, D=shape.diameter, R=R, A1=A1, A2=A2, W=W, G=shape.width, v=v, u=u)


def _payoffs(decisions: DecisionSet, low: float, high: float) -> tuple[float, float]:
    if isinstance(decisions, Experts):
        return low, high
    shape = decisions.geometry
    if np.min(shape.low) >= 0:
        return min(low * s for s in shape.sums), max(high * s for s in shape.sums)
    middles = [(low + high) / 2 * s for s in shape.sums]
    swing = (high - low) / 2 * shape.norm
    return min(middles) - swing, max(middles) + swing


def _declared(env: Any) -> tuple[Problem | None, int | None]:
    """The problem that an environment declares, if any, and its shortest limit on rounds."""
    base = env.unwrapped
    if isinstance(base, gym.vector.SyncVectorEnv):
        return _declared(base.envs[0])
    limits = []
    if isinstance(base, gym.vector.AsyncVectorEnv):
        declares = base.call("has_wrapper_attr", "problem")[0]
        problem = base.get_attr("problem")[0] if declares else None
        limits.append(getattr(base.get_attr("spec")[0], "max_episode_steps", None))
    else:
        problem = getattr(base, "problem", None)
    while env is not base:
        limits.append(vars(env).get("_max_episode_steps"))
        env = env.env
    if isinstance(problem, Problem):
        limits.append(problem.horizon)
    else:
        problem = None
    return problem, min(filter(None, limits), default=None)
