"""Replay with rejection sampling: a row counts only if the learner chooses its action."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ts_gym.common.arrays import Floats, Ints
from ts_gym.common.learners import Learner
from ts_gym.engine import Call, Kernel, compiled
from ts_gym.logs.log import Log
from ts_gym.numerics.lanes import all_within
from ts_gym.numerics.random import Dice
from ts_gym.numerics.seeds import KeyChain, Role, Seeds
from ts_gym.rules.agent import Agent
from ts_gym.rules.rule import Rule

CELLS_AT_ONCE = 10**7  # between two chances to interrupt


class Reader(Kernel):
    """Each lane's way through the log, or through a log that is drawn from its rows.

    Lanes with one seed in `resamples` read the same drawn log, and 0 is the log itself.
    """

    def __init__(self, log: Log, seeds: Seeds, resamples: Seeds) -> None:
        self.arms = log.arms
        self.keep_chances = log.keep_chances
        self.is_resampled = resamples > 0
        self.picks = Dice(KeyChain(resamples, Role.NEXT_EPISODE).take())
        self.coins = Dice(KeyChain(seeds, Role.ENVIRONMENT).take())
        self.rows_read = np.zeros(len(seeds), np.int64)
        self.rows = np.zeros(len(seeds), np.int64)
        """Each lane's current row, or -1 past the end."""

    @compiled
    def advance(self, lane: int, arm: int) -> None:
        """To the next row that is kept and has this arm, or any arm for -1."""
        size = len(self.arms)
        for place in range(self.rows_read[lane], size):
            row = self.picks.below(lane, size) if self.is_resampled[lane] else place
            if arm >= 0 and self.arms[row] != arm:
                continue
            if self.keep_chances[row] == 1 or self.coins.uniform(lane) < self.keep_chances[row]:
                self.rows_read[lane] = place + 1
                self.rows[lane] = row
                return
        self.rows_read[lane] = size
        self.rows[lane] = -1


class Replay(Kernel):
    """A rule's lanes learn in step, so a lane that has found its row waits for the others."""

    def __init__(self, rule: Rule, log: Log, reader: Reader, rounds_seen: int) -> None:
        lanes = len(reader.rows)
        self.turn = rule.turn
        self.reader = reader
        self.rounds_seen = rounds_seen
        self.choose = Call(rule.choose)
        self.learn = Call(rule.learn)
        self.rewards = log.rewards
        self.contexts = log.contexts
        self.n_arms = len(log.names)
        self.reads_contexts = rule.reads_observations
        self.waits = np.zeros(lanes, bool)
        self.arms = np.zeros(lanes, np.int64)
        self.chances = np.ones(lanes)
        self.totals = np.zeros(lanes)
        self.rounds = np.zeros(lanes, np.int64)
        self.played = np.zeros(1, np.int64)
        self.turn.available[...] = True
        self.turn.rewards[:] = log.rewards[0]

    @compiled
    def play(self, stop: int) -> None:
        turn = self.turn
        rows = self.reader.rows
        for t in range(self.rounds_seen + self.played[0], self.rounds_seen + stop):
            if self.reads_contexts:
                self._choose_until_matched(t)
            else:
                self._choose_once(t)
            for lane in range(len(rows)):
                if rows[lane] >= 0:  # a lane past the end learns on, and is no longer counted
                    turn.rewards[lane] = self.rewards[rows[lane]]
                    self.totals[lane] += turn.rewards[lane]
                    self.rounds[lane] += 1
            self.learn(t)
        self.played[0] = stop

    @compiled
    def _choose_checked(self, t: int) -> None:
        self.choose(t)
        if not all_within(self.turn.arms, 0, self.n_arms - 1):
            raise ValueError("the agent chose an action outside the space")

    @compiled
    def _choose_once(self, t: int) -> None:
        self._choose_checked(t)
        for lane in range(len(self.arms)):
            self.reader.advance(lane, self.turn.arms[lane])

    @compiled
    def _choose_until_matched(self, t: int) -> None:
        turn = self.turn
        rows = self.reader.rows
        searching = len(rows)
        for lane in range(len(rows)):
            self.waits[lane] = False
        while searching:
            for lane in range(len(rows)):
                if not self.waits[lane]:
                    self._show_next_row(lane)
            self._choose_checked(t)
            for lane in range(len(rows)):
                if self.waits[lane]:
                    continue
                if rows[lane] < 0 or turn.arms[lane] == self.reader.arms[rows[lane]]:
                    self.waits[lane] = True
                    self.arms[lane] = turn.arms[lane]
                    self.chances[lane] = turn.chances[lane]
                    searching -= 1
        for lane in range(len(rows)):
            turn.arms[lane] = self.arms[lane]
            turn.chances[lane] = self.chances[lane]

    @compiled
    def _show_next_row(self, lane: int) -> None:
        self.reader.advance(lane, -1)
        row = self.reader.rows[lane]
        if row >= 0:
            for j in range(len(self.turn.context)):
                self.turn.context[j, lane] = self.contexts[row, j]


def replay_rule(rule: Rule, log: Log, reader: Reader, rounds_seen: int) -> tuple[Floats, Ints]:
    """Each lane's total reward, and its number of rounds."""
    replay = Replay(rule, log, reader, rounds_seen)
    play = Call(replay.play).run
    stride = 1 + CELLS_AT_ONCE // (len(reader.rows) * (rule.cells + len(log) // log.rounds))
    for start in range(0, log.rounds, stride):
        play(min(start + stride, log.rounds))
    return replay.totals, replay.rounds


def act_on_trial(agent: Any, observation: Any) -> tuple[Any, Callable[[], None]]:
    """Its action, and a way to strike that act from the count of any of our agents within it.

    They would else await its answer, and reach their horizon early.
    """
    parts = [agent, *getattr(agent, "__dict__", {}).values()]
    before = [(p.face, copy.copy(p.face.ledger)) for p in parts if isinstance(p, Agent)]

    def take_back() -> None:
        for face, ledger in before:
            face.ledger = ledger

    return agent.act(observation), take_back


def replay_in_python(agent: Learner, log: Log, reader: Reader) -> tuple[float, int]:
    """The same for one run of any agent."""
    advance = Call(reader.advance, 0).run
    names_observation = "observation" in inspect.signature(agent.update).parameters
    has_context = bool(log.context_names)
    total = 0.0
    rounds = 0
    while rounds < log.rounds:
        observation = None
        if has_context:
            advance(-1)
            observation = log.contexts[reader.rows[0]].copy()
        action, take_back = act_on_trial(agent, observation)
        if (arm := log.place_of(action)) < 0:
            raise log.unseen(action)
        if not has_context:
            advance(arm)
        if (row := reader.rows[0]) < 0:
            break
        if log.arms[row] != arm:
            take_back()
            continue
        reward = float(log.rewards[row])
        told: dict[str, Any] = {"observation": observation} if names_observation else {}
        agent.update(action, reward, None, **told)
        total += reward
        rounds += 1
    return total, rounds
