"""A learner's value: the mean of its replays, with an error from replays of resampled logs."""

import math
from functools import partial
from typing import Any

import numpy as np

from ts_gym import registry
from ts_gym.common.arrays import Floats, Ints
from ts_gym.common.learners import require_learner
from ts_gym.engine import state_of
from ts_gym.experiments.players.compiled import MOST_STATE_BYTES
from ts_gym.experiments.players.player import BringsPlayer
from ts_gym.logs.estimate import FEWEST_ROWS, Estimate
from ts_gym.logs.log import Log
from ts_gym.logs.replay import Reader, replay_in_python, replay_rule
from ts_gym.numerics.seeds import KeyChain, Role, Seeds
from ts_gym.protocol.feedback import Feedback
from ts_gym.protocol.turn import Turn
from ts_gym.rules.agent import Agent
from ts_gym.rules.rule import RangeUse
from ts_gym.rules.samplers import Thompson

RESAMPLES = 25
RUNS_ON_EACH = 4
LEAST_SHARE_KEPT = 0.01
WIDEST = 128
MOST_CELLS_IN_STEP = 200  # on a context, lanes wait for each other, which only a small rule repays
MOST_CELLS_OF_A_SAMPLER = 64  # alone, it can skip the arms that have no chance


class LearnerTrial:
    """Building it checks that the learner can play the log."""

    def __init__(self, agent: Any, log: Log, seeds: Seeds) -> None:
        factory, parameters = registry.resolve(agent)
        if "seed" in parameters:
            raise ValueError("each run seeds its own agent: give seed= to evaluate instead")
        is_trained = isinstance(factory, type) and issubclass(factory, BringsPlayer)
        if is_trained or registry.is_batched(agent):
            raise ValueError("it needs an environment, and a log is none")
        self.log = log
        self.seeds = seeds
        self.build = partial(factory, log.problem(), **parameters)
        try:
            self.example = self.build(seed=int(seeds[0]))
        except AttributeError as error:
            raise TypeError(
                f"{error}. On a log an agent is built on a ts_gym.Problem, not an environment, "
                "and its actions are problem.arm_names()"
            ) from error
        require_learner(self.example)
        self.spawns = self._compiles(self.example) and type(self.example) is factory
        self.notes: list[str] = []
        if log.keep_chances.mean() < LEAST_SHARE_KEPT:
            self.notes.append(
                f"the smallest propensity, {log.propensities.min():.2g}, leaves a learner few "
                "rounds. A fixed policy can use more of this log."
            )

    def run(self) -> Estimate:
        runs = len(self.seeds)
        each = min(RUNS_ON_EACH, len(self.seeds))
        chain = KeyChain(self.seeds[:1], Role.TRAINING)
        # Of 31 bits, which any library that a user's agent seeds will take.
        spare = np.concatenate([chain.take() for _ in range(RESAMPLES * each)]) >> np.uint64(33)
        resamples = np.repeat(spare[::each] + np.uint64(1), each)
        the_log_itself = np.zeros_like(self.seeds)
        totals, rounds = self._play(
            np.concatenate([self.seeds, spare]), np.concatenate([the_log_itself, resamples])
        )
        rows = rounds[:runs].mean()
        value = totals[:runs].sum() / rounds[:runs].sum() if round(rows) else math.nan
        if rows < FEWEST_ROWS or not rounds.all():
            return Estimate(float(value), *self.log.reward_range, round(rows))
        means = (totals / rounds)[runs:].reshape(RESAMPLES, each)
        return Estimate.of(self.log, float(value), *_error_of_mean(means, runs), rows)

    def _play(self, seeds: Seeds, resamples: Seeds) -> tuple[Floats, Ints]:
        totals = np.zeros(len(seeds))
        rounds = np.zeros(len(seeds), np.int64)
        width = self._width()
        for first in range(0, len(seeds), width):
            lanes = slice(first, first + width)
            reader = Reader(self.log, seeds[lanes], resamples[lanes])
            totals[lanes], rounds[lanes] = self._replay(seeds[lanes], reader)
        return totals, rounds

    def _replay(self, seeds: Seeds, reader: Reader) -> tuple[Any, Any]:
        if self.spawns:
            keys = KeyChain(seeds, Role.AGENT)
            rule = self.example.spawn(keys, Turn(self.example.problem, len(seeds)))
            return replay_rule(rule, self.log, reader, 0)
        agent = self.build(seed=int(seeds[0]))
        if agent is self.example:
            raise ValueError("a factory must build a new agent for each run")
        if self._compiles(agent):
            return replay_rule(agent, self.log, reader, agent.rounds_seen)
        return replay_in_python(agent, self.log, reader)

    def _width(self) -> int:
        agent = self.example
        most = MOST_CELLS_OF_A_SAMPLER if isinstance(agent, Thompson) else MOST_CELLS_IN_STEP
        if not self.spawns or (agent.reads_observations and agent.cells > most):
            return 1
        state = sum(array.nbytes for array in state_of(agent).values())
        return max(1, min(WIDEST, MOST_STATE_BYTES // (1 + state + 40 * agent.cells)))

    def _compiles(self, agent: Any) -> bool:
        """Whether its rule can take the log's rows as they are, with no check of each."""
        if not isinstance(agent, Agent):
            return False
        log = self.log
        problem = agent.problem
        if agent.needs is not Feedback.BANDIT:
            raise ValueError(f"it needs {agent.needs} feedback, and a log has bandit feedback")
        if agent.range_use is RangeUse.RELIED_ON and (ends := problem.payoff_range):
            low, high = log.rewards.min(), log.rewards.max()
            if low < ends[0] or high > ends[1]:
                raise ValueError(f"the log's rewards, {low:g} to {high:g}, leave its range {ends}")
        has_same_arms = problem.arm_names() == log.names and len(agent.turn.arms) == 1
        has_same_offer = not problem.n_features and problem.n_context == len(log.context_names)
        return has_same_arms and has_same_offer and agent.is_only_its_rule()


def _error_of_mean(means: Floats, runs: int) -> tuple[float, float]:
    """The variance of the mean of so many runs on one log, and its degrees of freedom.

    `means` has a row of runs for each resampled log. More runs shrink only the part of the
    variance that is within a row. Satterthwaite's formula gives the freedom of the difference.
    """
    logs, each = means.shape
    scale = np.ptp(means) or 1.0  # so that fourth powers stay finite
    across = (means / scale).mean(1).var(ddof=1)
    if each == runs or not across:
        return across * scale**2, logs - 1
    within = (means / scale).var(1, ddof=1).mean()
    spared = within * (1 / each - 1 / runs)
    variance = max(across - spared, within / runs)
    doubt = across**2 / (logs - 1) + spared**2 / (logs * (each - 1))
    return variance * scale**2, max(variance**2 / doubt, logs / 4)
