"""A driver for Thompson sampling under semi-bandit feedback, on rewards of unknown size."""

import math
from typing import Any, NamedTuple

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.engine import Call, aligned, compiled, each, larger, smaller
from ts_gym.numerics.formulas import fold, spread_out
from ts_gym.numerics.random import Normals
from ts_gym.numerics.seeds import KeyChain
from ts_gym.numerics.students import UNTRIED, Student, Tally, check_tallies, student, tallied
from ts_gym.protocol.feedback import Feedback
from ts_gym.rules.agent import atomic
from ts_gym.rules.followers import Follower
from ts_gym.rules.leader import Leader
from ts_gym.rules.samplers import Thompson

NEXT_TO_NOTHING = 2.0**-30


class Steps(NamedTuple):
    """The changes from a coordinate's reward to its next, but for those of 0."""

    number: float
    log_sum: float


class Survey(NamedTuple):
    """What a run has seen of all its coordinates together."""

    best_mean: float
    least_size: float
    greatest_size: float
    """Of the means that are not 0. If there are none, both are the step, or else 1."""
    step: float
    """The geometric mean of the `Steps`, or 0 if no reward has changed."""


class CoordinateSampler(Thompson, Follower):
    """Plays the argmax of a draw for each coordinate. A subclass writes their `law`.

    Decisions with untried coordinates go first. Where rewards are never positive, an untried one
    only counts as free, so that it is tried if it could be of use.
    """

    needs = Feedback.SEMI_BANDIT
    component = "coordinate"
    scratch = ["survey"]

    @compiled
    def law(self, tally: Tally, survey: Survey) -> Student:
        """The posterior of the mean of a coordinate that has been tried."""
        raise NotImplementedError

    def merits(self, t: int) -> Floats:
        """A decision with an untried coordinate comes last."""
        is_untried = self.valued(1.0 * (self.beliefs.pulls == 0)) > 0
        return np.where(is_untried, -np.inf, self.valued(self.beliefs.mean))

    def start(self, keys: KeyChain) -> None:
        decisions = self.problem.decisions
        lanes = len(keys)
        self.beliefs = spread_out(UNTRIED, decisions.n, lanes)
        self.steps: Any = Steps._make(aligned(np.zeros(lanes)) for _ in Steps._fields)
        self.survey: Any = Survey._make(aligned(np.zeros(lanes)) for _ in Survey._fields)
        self.noise = Normals(keys.take(), decisions.n)
        self.more_noise = Normals(keys.take(), decisions.n)
        self.leader = Leader(decisions, self.turn, keys)
        self.spell_out = decisions.rows(self.turn.arms, self.turn.decisions)
        self.never_positive = decisions.clips_scores
        self.n_coordinates = decisions.n

    def check_state(self) -> None:
        check_tallies(self.beliefs)
        checks.inside("steps.number", self.steps.number, 0)
        mean_log = self.steps.log_sum / np.maximum(self.steps.number, 1)
        checks.inside("the mean of steps.log_sum", mean_log, -750, 700)

    @compiled
    def _take_survey(self) -> None:
        rows, lanes = self.leader.scores.shape
        each(self.survey, _opened, self.steps)
        fold(self.survey, rows, lanes, _surveyed, self.beliefs)
        each(self.survey, _closed, self.survey)

    @compiled
    def _sample(self, tally: Tally, survey: Survey, z: float, other_z: float) -> float:
        law = self.law(tally, survey)
        tried = law.centre + law.scale * student(law.freedom, z, other_z)
        return tried if tally.pulls > 0 else self._untried_score(survey) * (1 + abs(z))

    @compiled
    def _untried_score(self, survey: Survey) -> float:
        if self.never_positive:  # not quite 0, where the oracle would break ties in one way
            return -NEXT_TO_NOTHING * survey.least_size
        return 4 * self.n_coordinates * survey.greatest_size  # outweighs all that have been tried

    @compiled
    def score(self, t: int) -> None:
        self._take_survey()
        z, other_z = self.noise.draw(), self.more_noise.draw()
        each(self.leader.scores, self._sample, self.beliefs, self.survey, z, other_z)

    @compiled
    def learn(self, t: int) -> None:
        self.spell_out()
        played, rewards = self.turn.decisions, self.turn.feedback
        rows, lanes = played.shape
        fold(self.steps, rows, lanes, _stepped, self.beliefs, played, rewards)
        each(self.beliefs, _updated, self.beliefs, played, rewards)

    @compiled
    def _law_or_flat(self, tally: Tally, survey: Survey) -> Student:
        return self.law(tally, survey) if tally.pulls > 0 else Student(1.0, 0.0, np.inf)

    @compiled
    def _write_laws(self, laws: Any) -> None:
        self._take_survey()
        each(laws, self._law_or_flat, self.beliefs, self.survey)

    @atomic
    def posterior(self) -> Any:
        """A coordinate that has not been tried has infinite spread."""
        from scipy.stats import t

        laws = spread_out(Student(0.0, 0.0, 0.0), *self.leader.scores.shape)
        Call(self._write_laws, laws)()
        return t(*map(self.per_copy, laws))


@compiled
def _updated(tally: Tally, played: float, reward: float) -> Tally:
    return tallied(tally, reward) if played else tally


@compiled
def _stepped(steps: Steps, tally: Tally, played: float, reward: float) -> Steps:
    if played and tally.pulls > 0 and reward != tally.last_reward:
        return Steps(steps.number + 1, steps.log_sum + math.log(abs(reward - tally.last_reward)))
    return steps


@compiled
def _opened(steps: Steps) -> Survey:
    step = math.exp(steps.log_sum / steps.number) if steps.number else 0.0
    return Survey(-np.inf, np.inf, 0.0, step)


@compiled
def _surveyed(survey: Survey, tally: Tally) -> Survey:
    size = abs(tally.mean)
    return Survey(
        larger(survey.best_mean, tally.mean if tally.pulls > 0 else -np.inf),
        smaller(survey.least_size, size if size > 0 else np.inf),
        larger(survey.greatest_size, size),
        survey.step,
    )


@compiled
def _closed(survey: Survey) -> Survey:
    if survey.greatest_size > 0:
        return survey
    unit = survey.step if survey.step > 0 else 1.0
    return Survey(0.0, unit, unit, survey.step)
