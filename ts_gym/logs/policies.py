"""A fixed policy's value, by self-normalised importance weights."""

import copy
import inspect
import math
from typing import Any

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.common.labelling import are_names, labels_of
from ts_gym.common.learners import GivesChances
from ts_gym.engine import Call, Kernel, compiled
from ts_gym.logs.estimate import Estimate
from ts_gym.logs.log import Log
from ts_gym.logs.replay import CELLS_AT_ONCE, act_on_trial
from ts_gym.rules.agent import Agent

# On more contexts than these, draws stand in for `probabilities`.
MOST_ASKED_OF_RULE = 5_000
MOST_ASKED_OF_OTHERS = 100_000
COMPILED_DRAWS = 4 * 10**6
PYTHON_DRAWS = 10**5
NO_CHANCE = 1e-9


class _Draws(Kernel):
    """`shares` gets, for each row, the share of a rule's draws that are the row's action."""

    def __init__(self, agent: Agent, log: Log, contexts: Floats, places: Ints, draws: int) -> None:
        self.turn = agent.turn
        self.choose = Call(agent.choose)
        self.t = agent.rounds_seen
        self.arms = log.arms
        self.contexts = contexts
        self.places = places
        self.draws = draws
        self.shares = np.zeros(len(log))
        self.counts = np.zeros(len(places))
        self.done = np.zeros(1, np.int64)
        self.turn.available[...] = True

    @compiled
    def draw_until(self, stop: int) -> None:
        for row in range(self.done[0], stop):
            for j in range(self.contexts.shape[1]):
                self.turn.context[j, 0] = self.contexts[row, j]
            for _ in range(self.draws):
                self.choose(self.t)
                arm = self.turn.arms[0]
                if not 0 <= arm < len(self.places):
                    raise ValueError("the agent chose an action outside the space")
                self.counts[arm] += 1
                if self.places[arm] == self.arms[row]:
                    self.shares[row] += 1 / self.draws
        self.done[0] = stop


class PolicyTrial:
    """Building it checks that the policy can play the log. Only a copy is ever asked."""

    def __init__(self, policy: Any, log: Log, runs: int) -> None:
        self.policy = copy.deepcopy(policy)
        self.log = log
        self.runs = runs
        self.contexts = _contexts_for(policy, log) if isinstance(policy, Agent) else log.contexts
        self.arms = list(getattr(policy, "arms", log.names))
        self.places = np.array([log.place_of(arm) for arm in self.arms], np.int64)
        self.notes: list[str] = []

    def run(self) -> Estimate:
        log = self.log
        weights = self._chances_of_logged_actions() / log.propensities
        if not (total := weights.sum()):
            return Estimate(math.nan, *log.reward_range, 0)
        if abs(weights.mean() - 1) > max(0.1, 5 * weights.std() / math.sqrt(len(log))):
            self.notes.append(
                f"its weights average {weights.mean():.2g}, not 1, so it plays what the log seldom "
                "could, or the propensities are wrong. Its value may be biased."
            )
        weights /= total
        value = float(weights @ log.rewards)
        rows = float(1 / (weights @ weights))
        errors = weights * (log.rewards - value)
        return Estimate.of(log, value, float(errors @ errors), rows - 1, rows)

    def _chances_of_logged_actions(self) -> Floats:
        policy = self.policy
        log = self.log
        is_rule = isinstance(policy, Agent) and policy.is_only_its_rule()
        is_altered = isinstance(policy, Agent) and not is_rule  # its `act` may stray from them
        if isinstance(policy, GivesChances) and not is_altered:
            parameters = inspect.signature(policy.probabilities).parameters.values()
            reads = any(p.kind < p.KEYWORD_ONLY for p in parameters)
            if not (reads and self.contexts.shape[1]):
                chances = self._ask(None) if reads else self._ask()
                return self._in_logs_order(chances)[log.arms]
            if len(log) <= (MOST_ASKED_OF_RULE if is_rule else MOST_ASKED_OF_OTHERS):
                rows = zip(self.contexts, log.arms, strict=True)
                return np.array([self._in_logs_order(self._ask(x.copy()))[a] for x, a in rows])
        return self._draw_compiled() if is_rule else self._draw_in_python()

    def _ask(self, *observation: Any) -> Floats:
        given = self.policy.probabilities(*observation)
        if are_names(labels := labels_of(given)):
            self.arms = given.index.tolist()
            self.places = np.array([self.log.place_of(label) for label in labels or ()], np.int64)
        chances = checks.array("probabilities()", given, 1, 0, 1 + 1e-6)
        if len(chances) != len(self.arms) or abs(chances.sum() - 1) > 1e-3:
            raise ValueError(
                f"probabilities() must give {len(self.arms)} chances with a sum of 1, "
                f"not {len(chances)} with a sum of {chances.sum():g}"
            )
        return chances

    def _in_logs_order(self, chances: Floats) -> Floats:
        self._refuse_unseen(chances)
        return np.bincount(self.places + 1, chances, len(self.log.names) + 1)[1:].astype(float)

    def _refuse_unseen(self, chances: Floats) -> None:
        if (unseen := (self.places < 0) & (chances > NO_CHANCE)).any():
            raise self.log.unseen(self.arms[unseen.argmax()])

    def _draws_for_each_row(self, budget: int) -> int:
        """However few, their noise is in the weights, and so in the interval."""
        return max(1, min(self.runs, budget // len(self.log)))

    def _draw_compiled(self) -> Floats:
        size = len(self.log)
        each = self._draws_for_each_row(COMPILED_DRAWS)
        draws = _Draws(self.policy, self.log, self.contexts, self.places, each)
        draw_until = Call(draws.draw_until).run
        stride = 1 + CELLS_AT_ONCE // (each * self.policy.cells)
        for start in range(0, size, stride):
            draw_until(min(start + stride, size))
            self._refuse_unseen(draws.counts)
        return draws.shares

    def _draw_in_python(self) -> Floats:
        log = self.log
        each = self._draws_for_each_row(PYTHON_DRAWS)
        shares = np.zeros(len(log))
        for row, context in enumerate(self.contexts):
            for _ in range(each):
                observation = context.copy() if len(context) else None
                action, take_back = act_on_trial(self.policy, observation)
                take_back()
                if (place := log.place_of(action)) < 0:
                    raise log.unseen(action)
                shares[row] += (place == log.arms[row]) / each
        return shares


def _contexts_for(agent: Agent, log: Log) -> Floats:
    """The numbers of the log's contexts that an agent reads, in its own order."""
    problem = agent.problem
    if not problem.decisions.size or len(agent.turn.arms) > 1:
        raise ValueError("a fixed policy must be a single agent, on a finite list of arms")
    if not agent.reads_observations:
        return np.zeros((len(log), 0))
    if problem.n_features:
        raise ValueError("it reads features of each arm, which a log does not have")
    labels = (agent.face.inputs.labels["observation"] or [])[: problem.n_context]
    if len(labels) < problem.n_context:  # compiled code trusts the width
        labels = []
    if labels and are_names(labels) and are_names(log.context_names):
        if absent := [label for label in labels if label not in log.context_names]:
            raise ValueError(f"it reads {absent[0]!r}, but the context is {log.context_names}")
        if labels != log.context_names:
            return log.contexts.take([log.context_names.index(label) for label in labels], 1)
    if problem.n_context != len(log.context_names):
        raise ValueError(
            f"it reads {problem.n_context} numbers of context, but the log's has "
            f"{len(log.context_names)}: name their columns with context="
        )
    return log.contexts
