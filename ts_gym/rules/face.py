"""An agent's Python face: it checks each call, fills the turn, and runs the rule on it."""

import copy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.common import checks
from ts_gym.common.arrays import Flags, Ints
from ts_gym.common.arrivals import Arrivals
from ts_gym.common.labelling import as_labels
from ts_gym.engine import Call, Snapshot, all_or_nothing, parts_of, state_of
from ts_gym.numerics.random import Generator
from ts_gym.numerics.rewinding import Rewinder
from ts_gym.numerics.seeds import Seeds
from ts_gym.protocol.actions import Actions
from ts_gym.protocol.feedback import Feedback
from ts_gym.rules.inputs import Inputs
from ts_gym.rules.ledger import Ledger
from ts_gym.rules.rule import NEW, LearnsFromChance, Rule

_PROPENSITY = "propensity=, the chance that the action had"


class Face:
    """Serves one rule, for a single copy if `copies` is None.

    The rule holds its face, and passes itself in: a reference back would keep both alive until
    garbage is collected.
    """

    def __init__(self, rule: Rule, seeds: Seeds, copies: int | None, watchful: bool) -> None:
        problem = rule.problem
        self.copies = copies
        self.turn = rule.turn
        self.actions = Actions(problem, rule.turn, copies)
        self.inputs = Inputs(rule, copies, watchful, rule.turn)
        self._last = problem.horizon or sys.maxsize
        self._sees_all = rule.needs is Feedback.FULL
        self._sees_own_only = rule.needs is Feedback.BANDIT
        self._needs_features = rule.reads_observations
        self.needs_chance = isinstance(rule, LearnsFromChance)
        self._needs_round = self._needs_features or self.needs_chance
        self._is_late = problem.is_late
        self._reads_masks = problem.masked
        self._is_users = not rule.built_in
        self._runs: dict[str, Callable[[int], None]] = {}
        self._skips: list[Callable[[int], None]] | None = None
        self.rewind: Rewinder | None = None
        self.begin(seeds)

    def begin(self, seeds: Seeds) -> None:
        """Forget every call, for a rule that is at the start of an episode."""
        self.seeds = seeds
        self.ledger = Ledger()
        self._masked = False
        self.inputs.forget()

    def act(self, rule: Rule, observation: Any, available: Any) -> Any:
        ledger = self.ledger
        if ledger.acts >= self._last or (ledger.updates >= self._last and self._sees_all):
            raise RuntimeError(
                f"{type(rule).__name__} has played all {self._last} rounds of its episode: "
                "call reset() before the next one"
            )
        mask = None
        if available is not None:
            mask = self.inputs.mask(rule, available)
        elif self._reads_masks:
            mask = self.inputs.mask_within(observation)
        if self._needs_features:
            self.inputs.arriving.clear()
            self.inputs.features(observation)
            self.inputs.commit()
        if mask is not None or self._masked:
            self._masked = mask is not None
            self.turn.available[...] = True if mask is None else mask
        method = "choose_available" if self._masked else "choose"
        (self._runs.get(method) or self._compile(rule, method))(ledger.updates)
        if self._is_users:
            self.actions.check_choice()
        ledger.acts += 1
        ledger.acted = True
        if self._needs_round:
            ledger.open(self.turn.arms.copy())
        if self._is_late:
            ledger.waiting.append(self.turn.arms.tolist() if self.actions.size else [])
        return self.actions.read()

    @contextmanager
    def looking_at(self, rule: Rule, observation: Any, available: Any) -> Iterator[Flags]:
        """Put an offer into the turn and give its mask, without disturbing a round that is open."""
        mask = np.ones_like(self.turn.available)
        if available is not None:
            mask = self.inputs.mask(rule, available)
        elif observation is not None and rule.problem.masked:
            mask = self.inputs.mask_within(observation)
        if not self._needs_features or (observation is None and self.inputs.has_features):
            yield mask
            return
        had_features = self.inputs.has_features
        before = Snapshot([self.turn.context, self.turn.features, self.turn.features_change])
        try:
            self.inputs.features(observation)
            yield mask
        finally:
            self.inputs.has_features = had_features
            before.restore()

    def update(
        self, rule: Rule, action: Any, reward: Any, feedback: Any, observation: Any, propensity: Any
    ) -> None:
        ledger = self.ledger
        played = self.actions.check(action)
        if propensity is not None:
            propensity = self.inputs.propensity(propensity)
        if self.copies and _holds_arrivals(feedback):
            feedback = Arrivals.stack(feedback)
        if type(feedback) is Arrivals:
            feedback.check_step(action, reward)
            self._learn_arrivals(rule, played, feedback, propensity)
        else:
            place = None
            if ledger.waiting:
                place = ledger.place_among_due(played, rule.problem.arrived_before(ledger.acts))
            if self._needs_round:
                self._require_round(played, observation, propensity)
            self._admit(
                None if self._sees_all else played, reward, feedback, observation, propensity
            )
            self._learn(rule)
            if place is not None:
                del ledger.waiting[place]
        if self._needs_round:
            ledger.close(played)
        if not ledger.acted:
            self._move_draws_on(rule)
        ledger.acted = False

    def takes_rows(self, observations: Any, propensities: Any) -> bool:
        """Whether further updates with these need none of the ledger's checks."""
        lacks_chance = self.needs_chance and propensities is None
        lacks_features = self._needs_features and observations is None
        is_unclear = lacks_chance or (lacks_features and self.turn.features_change[0])
        return not (is_unclear or self.copies or self.ledger.waiting)

    @contextmanager
    def all_or_nothing(self, rule: Rule) -> Iterator[None]:
        """Undo any updates within, if it raises."""
        notes = self.notes()
        notes["labels"] = dict(notes["labels"])
        before = Snapshot([*state_of(rule).values(), *self.arrays().values()])
        try:
            yield
        except BaseException:
            before.restore()
            self.inputs.has_features = False
            self.turn.features_change[0] = 0
            self.restore(notes)
            rule.check_state()
            raise

    def _admit(
        self, played: Any, reward: Any, feedback: Any, observation: Any, propensity: Any
    ) -> None:
        """Check one round's outcome, and put it into the turn."""
        inputs = self.inputs
        inputs.arriving.clear()
        inputs.reward(reward)
        if played is not None:
            self.actions.write(played)
        if feedback is not None or not self._sees_own_only:
            inputs.feedback(feedback)
        if observation is not None and self._needs_features:
            inputs.features(observation)
        if propensity is not None:
            self.turn.chances[:] = propensity

    def _learn(self, rule: Rule) -> None:
        (self._runs.get("learn") or self._compile(rule, "learn"))(self.ledger.updates)
        self.ledger.updates += 1
        if self.inputs.arriving:
            self.inputs.commit()

    def _learn_arrivals(self, rule: Rule, played: Any, arrivals: Arrivals, propensity: Any) -> None:
        """Note the chance of the action just played, and learn the rounds that have arrived."""
        ledger = self.ledger
        if arrivals and arrivals.round == ledger.latest_step:
            raise RuntimeError("this late feedback has been learned already")
        known = ledger.chances
        latest = self.turn.chances.copy()
        if self.needs_chance and propensity is None:
            ledger.require_answer(played, _PROPENSITY)
        elif self.needs_chance:
            latest[:] = propensity
        rounds = []
        for t, action, reward, feedback, observation in arrivals:
            chances = latest if t == arrivals.round else known.get(t)
            if self.needs_chance and chances is None:
                raise RuntimeError(
                    f"the chance of round {t}'s action is not known: call update after every "
                    "step, also when nothing arrives, or give each round its own with propensity="
                )
            rounds.append((self.actions.check(action), reward, feedback, observation, chances))

        if rounds:
            self._learn_each(rule, rounds)
        ledger.latest_step = arrivals.round
        for _ in range(min(len(arrivals), len(ledger.waiting))):
            ledger.waiting.popleft()
        if self.needs_chance:
            known[arrivals.round] = latest
            for arrival in arrivals:
                del known[arrival.round]

    def _learn_each(self, rule: Rule, rounds: list[Any]) -> None:
        turn = self.turn
        before = Snapshot([turn.arms, turn.decisions, turn.scores, turn.chances, turn.available])
        try:
            for outcome in rounds[1:]:  # so that nothing is learned if any of them is refused
                self._admit(*outcome)
            for outcome in rounds:
                self._admit(*outcome)
                if self._reads_masks:
                    turn.available[...] = self.inputs.mask_within(outcome[3])
                self._learn(rule)
        finally:
            before.restore()

    def _require_round(self, played: Any, observation: Any, propensity: Any) -> None:
        if self.needs_chance and propensity is None:
            self.ledger.require_answer(played, _PROPENSITY)
        if self._needs_features and observation is None:
            if self.turn.features_change[0]:
                self.ledger.require_answer(played, "observation=, on which the action was chosen")
            elif not self.inputs.has_features:
                raise RuntimeError("this agent has not seen the arms' features: pass observation=")

    def _move_draws_on(self, rule: Rule) -> None:
        """An update with no act before it may answer a copy of the agent, which made the draws."""
        if self._skips is None:
            self._skips = [Call(generator.skip).run for generator in self.generators(rule)]
        for skip in self._skips:
            skip(0)

    def generators(self, rule: Rule) -> list[Generator]:
        return [part for _, part in parts_of(rule) if isinstance(part, Generator)]

    def take_over(self, old: "Face", places: Ints) -> None:
        """Go on from another's open rounds. `places` says where each arm was there."""
        self.ledger = copy.deepcopy(old.ledger)
        if old.actions.size and (awaited := old.ledger.awaited) is not None:
            moved = awaited[:, None] == places
            self.ledger.awaited = moved.argmax(1) if moved.any(1).all() else None
        self.inputs.labels["observation"] = old.inputs.labels["observation"]
        self.inputs.labels["feedback"] = self.inputs.arm_labels or old.inputs.labels["feedback"]
        self.inputs.has_features |= old.inputs.has_features and NEW not in places
        self.turn.features_change[...] = old.turn.features_change

    def _compile(self, rule: Rule, method: str) -> Callable[[int], None]:
        if not rule.problem.decisions.is_compiled:  # the user's oracle may raise
            return partial(all_or_nothing, rule, Call(getattr(rule, method)))
        self._runs[method] = Call(getattr(rule, method)).run
        return self._runs[method]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_runs": {}, "_skips": None, "rewind": None}

    # What a saved agent keeps of it.

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The live arrays of the open round that the rule will need again."""
        needed = {
            "context": self._needs_features and len(self.turn.context) > 0,
            "features": self._needs_features and not len(self.turn.context),
            "chances": self.needs_chance,
        }
        return {name: getattr(self.turn, name) for name in needed if needed[name]}

    def notes(self) -> dict[str, Any]:
        return {
            "ledger": self.ledger.notes(),
            "labels": self.inputs.labels,
            "has_features": self.inputs.has_features,
            "features_change": bool(self.turn.features_change[0]),
        }

    def restore(self, notes: dict[str, Any]) -> None:
        self.ledger = Ledger.from_notes(notes["ledger"])
        for name in self.inputs.labels:
            labels = notes["labels"][name]
            self.inputs.labels[name] = as_labels("labels", labels, len(labels or ()))
        self.inputs.has_features |= bool(notes["has_features"])
        self.turn.features_change[0] |= bool(notes["features_change"])
        checks.inside("chances", self.turn.chances, np.finfo(float).tiny)


def _holds_arrivals(feedback: Any) -> bool:
    """Whether it is the late feedback of each copy of a `SyncVectorEnv`."""
    is_listed = type(feedback) is np.ndarray and feedback.dtype == object and feedback.ndim == 1
    return is_listed and all(type(one) is Arrivals for one in feedback)
