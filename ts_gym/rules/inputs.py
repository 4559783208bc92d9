"""What an agent is told from Python: checked, then written into its turn."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Flags
from ts_gym.common.labelling import are_names, by_name, labels_of, match
from ts_gym.decisions.base import NO_GAINS
from ts_gym.protocol.feedback import Feedback
from ts_gym.protocol.gate import Gate
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.turn import Turn
from ts_gym.rules.rule import RangeUse, ReadsFeatures, Rule

RELIED_ON = " that the agent relies on: widen its reward_range="
OVERFLOWS = " in which its sums stay finite: rescale the rewards"
NAMED_TWICE = "available names an arm twice: if it is a mask, give it as booleans"
LEAST_PROPENSITY = 1e-12


class Inputs:
    """`labels` holds the known order of "feedback" and of "observation". Labels that arrive with
    a call are only added to it by `commit`, once all of that call's input has passed.
    """

    def __init__(self, rule: Rule, copies: int | None, watchful: bool, turn: Turn) -> None:
        problem = rule.problem
        ranged = rule.range_use is RangeUse.RELIED_ON
        self.turn = turn
        self.needs = rule.needs
        self.sees_all = rule.needs is Feedback.FULL
        self.watchful = watchful
        """Whether the features are known to have unit length, unless a wrapper changed them."""
        self.batch = () if copies is None else (copies,)
        most = checks.MAX_TUNING_REWARD if isinstance(rule, ReadsFeatures) else checks.MAX_REWARD
        self.hint = RELIED_ON if ranged else OVERFLOWS
        widest = -most, most
        if problem.decisions.clips_scores:
            widest = -most, 0.0
            self.hint = f"{RELIED_ON}, but {NO_GAINS}" if ranged else f": {NO_GAINS}"
        self.low, self.high = _padded(problem.payoff_range if ranged else None) or widest
        ends = _padded(problem.reward_range if ranged else None) or widest
        self.feedback_gate = Gate("feedback", turn.feedback, copies, ends, self.hint, problem.arms)
        self.unseen = min(max(0.0, ends[0]), ends[1])  # stands in for an unplayed coordinate
        self.spell_out = problem.decisions.rows(turn.arms, turn.decisions)
        arms, d, lanes = turn.features.shape
        ends = -checks.MAX_FEATURE, checks.MAX_FEATURE
        shown = np.zeros((problem.n_context + arms * d, lanes))
        self.features_gate = Gate("observation", shown, copies, ends)
        self.mask_place = problem.mask_in_observation
        self.decisions = problem.decisions
        self.arm_labels = problem.labels
        self._problem = problem
        self.forget()

    def forget(self) -> None:
        """Know only what the problem says."""
        problem = self._problem
        self.has_features = problem.features is not None
        self.labels = {"feedback": problem.labels, "observation": problem.feature_labels}
        self.arriving: dict[str, list[str] | None] = {}

    def reward(self, reward: Any) -> None:
        if isinstance(reward, float) and self.low <= reward <= self.high and not self.batch:
            self.turn.rewards[0] = reward
            return
        rewards = self._per_copy("reward", reward)
        checks.inside("reward", rewards, self.low, self.high, self.hint)
        self.turn.rewards[:] = rewards

    def propensity(self, propensity: Any) -> Any:
        chances = self._per_copy("propensity", propensity)
        checks.inside("propensity", chances, LEAST_PROPENSITY, 1)
        return chances

    def feedback(self, feedback: Any) -> None:
        """Under semi-bandit needs, the turn must already hold the action."""
        if type(feedback) is not np.ndarray:
            feedback = self._unlabelled(feedback)
        if self.sees_all:
            self.feedback_gate.admit(feedback)
            return
        feedback = self.feedback_gate.shaped(feedback)
        if self.needs is Feedback.SEMI_BANDIT:
            self.spell_out()
            played = self.turn.decisions.T.reshape(feedback.shape)
            self.feedback_gate.admit(np.where(played, feedback, self.unseen))

    def _unlabelled(self, feedback: Any) -> Any:
        if feedback is None:
            raise ValueError(f"this agent needs {self.needs} feedback: pass info['feedback']")
        if isinstance(feedback, Mapping) and self.arm_labels:
            feedback = by_name(feedback, self.arm_labels, "arm", np.nan)
        return feedback if self.needs is Feedback.BANDIT else self._in_order("feedback", feedback)

    def features(self, observation: Any) -> None:
        """Take the context or the (arms, d) features, or an observation that starts with them."""
        if len(self.turn.context):
            self._context(observation)
        else:
            self._features(observation)

    def _context(self, observation: Any) -> None:
        gate = self.features_gate
        d = len(self.turn.context)
        if observation is None:
            raise ValueError("this agent needs the round's context: pass the observation")
        values = np.asarray(self._in_order("observation", observation))
        if values.shape == (1, d) and not self.batch:
            values = values[0]
        if values.ndim != len(gate.shape) or values.shape[-1] < d:
            raise ValueError(
                f"the observation has shape {values.shape}, but must be, or start with, "
                f"the {d} numbers of the context"
            )
        gate.admit(values[..., :d])
        self.turn.context[...] = gate.target

    def _features(self, observation: Any) -> None:
        features, gate = self.turn.features, self.features_gate
        if observation is None:
            raise ValueError("this agent needs the arms' features: pass the observation to act()")
        values = np.asarray(self._in_order("observation", observation))
        if values.ndim == 2 and not self.batch and are_names(self.arm_labels):
            rows = labels_of(observation, axis=0)
            if rows and sorted(rows) == sorted(self.arm_labels or ()):
                values = values[[rows.index(label) for label in self.arm_labels or ()]]
        if values.shape == (*self.batch, *features.shape[:2]):
            values = values.reshape(gate.shape)
        if values.ndim != len(gate.shape) or values.shape[-1] < gate.shape[-1]:
            raise ValueError(
                f"the observation has shape {values.shape}, but must be, or start with, "
                f"the {len(features)} x {features.shape[1]} features"
            )
        gate.admit(values[..., : gate.shape[-1]])
        arrived = gate.target.reshape(features.shape)
        if self.watchful and abs((arrived**2).sum(1) - 1).max() > 1e-5:
            raise ValueError("a wrapper has changed the observation, which holds the features")
        if self.has_features and not self.turn.features_change[0]:
            self.turn.features_change[0] = (arrived != features).any()
        features[...] = arrived
        self.has_features = True

    def mask_within(self, observation: Any) -> Flags:
        """An (arms, lanes) array, from the observation of a problem whose arms come and go."""
        values = np.asarray(observation)
        if values.shape[:-1] == self.batch and values.ndim:
            values = values[..., self.mask_place]
            mask = values == 1
            count = np.count_nonzero(mask)
            whole = mask.size == self.turn.available.size and count == np.count_nonzero(values)
            if whole and (mask.any(-1).all() if self.batch else count):
                return np.ascontiguousarray(mask.T.reshape(self.turn.available.shape))
        raise ValueError(
            "on this problem arms come and go: pass the environment's own observation, "
            "or available=info['action_mask']"
        )

    def mask(self, rule: Rule, available: Any) -> Flags:
        """An (arms, lanes) array, from booleans or from a list of arms."""
        n, lanes = self.turn.available.shape
        if not n:
            raise ValueError(f"available= needs a finite list, not {rule.problem.decisions}")
        if not rule.takes_masks():
            raise ValueError(f"{type(rule).__name__} takes no mask: it has no choose_available")
        values = np.asarray(list(available) if isinstance(available, Set) else available)
        if rule.problem.arms:
            values = _as_named_mask(available, values, rule.problem)
        elif values.dtype.kind != "b":
            values = _as_mask(values, n, rule.problem.first_action)
        if values.shape not in ((n,), (*self.batch, n)):
            raise ValueError(f"available must have shape {(*self.batch, n)}, not {values.shape}")
        if not values.any(-1).all():
            raise ValueError("at least one arm must be available")
        return np.ascontiguousarray(np.broadcast_to(values, (lanes, n)).T).copy()

    def commit(self) -> None:
        self.labels |= self.arriving
        self.arriving.clear()

    def _per_copy(self, name: str, value: Any) -> Any:
        values = checks.numbers(name, value)
        if values.shape != self.batch:
            raise ValueError(f"{name} must have shape {self.batch}, not {values.shape}")
        return values

    def _in_order(self, name: str, values: Any) -> Any:
        given = labels_of(values)
        if given is None:
            return values
        places = None
        if name == "feedback" and len(given) == self.decisions.n:
            places = self.decisions.places_of(given)
        if places is None:
            places, self.arriving[name] = match(self.labels[name], given, f"the {name}")
        values = checks.numbers(name, values)
        return values if places is None else values[..., places]


def _as_mask(arms: Any, n: int, first: int) -> Flags:
    if not arms.size:
        return np.zeros(n, bool)
    if arms.dtype.kind not in "iu" or arms.ndim != 1:
        raise TypeError(f"available must be booleans or a list of arms, not {arms!r:.80}")
    if len(np.unique(arms)) < len(arms):
        raise ValueError(NAMED_TWICE)
    if len(arms) == n <= 2 and set(arms.tolist()) <= {0, 1}:
        raise ValueError(f"available={arms.tolist()} could be arms or a mask: give booleans")
    checks.inside("available", arms, first, first + n - 1)
    return np.isin(np.arange(first, first + n), arms)


def _as_named_mask(available: Any, values: Any, problem: Problem) -> Flags:
    labels = labels_of(available) if values.dtype == bool else None
    is_named = are_names(labels) or set(labels or ()) & set(problem.labels or ())
    if isinstance(available, Mapping) or is_named:
        values = np.array(by_name(available, problem.labels or [], "arm", False))
        if values.dtype != bool:
            raise TypeError(f"available must say True or False of each arm, not {available!r:.80}")
    if values.dtype == bool:
        return values
    if values.ndim != 1:
        raise TypeError(f"available must be booleans or a list of arms, not {available!r:.80}")
    places = {name: place for place, name in enumerate(problem.arm_names())}
    chosen = [places[arm] if arm in places else problem.place_of(arm) for arm in available]
    mask = np.zeros(len(places), bool)
    mask[chosen] = True
    if mask.sum() < len(chosen):
        raise ValueError(NAMED_TWICE)
    return mask


def _padded(ends: tuple[float, float] | None) -> tuple[float, float] | None:
    """A range with room for a reward that was rounded to float32."""
    if ends is None:
        return None
    return ends[0] - 1e-7 * abs(ends[0]), ends[1] + 1e-7 * abs(ends[1])
