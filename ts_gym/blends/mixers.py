"""What sets a blend's weights: nothing, or any agent that follows experts."""

import math
from typing import Any

import numpy as np

from ts_gym.blends.row import Row
from ts_gym.common import checks
from ts_gym.common.learners import Resettable
from ts_gym.engine import (
    Call,
    Callback,
    Kernel,
    Link,
    Snapshot,
    compiled,
    larger,
    smaller,
    state_of,
)
from ts_gym.numerics.lanes import copy, fill
from ts_gym.rules.agent import Agent, HasChances
from ts_gym.rules.weights import Weights


class Mixer(Kernel):
    """Equal weights. A subclass learns better ones."""

    scratch = ["row", "weights", "memo"]

    def __init__(self, row: Row) -> None:
        self.row = row
        self.weights = np.zeros(row.n)
        self.memo = np.zeros(0)
        """What `weigh` leaves for `learn`, and the caller keeps while the truth is awaited."""
        self.agents: list[Any] = []

    @compiled
    def weigh(self) -> None:
        """Set `weights` for the row."""
        fill(self.weights, 0.0)
        self.row.share_remainder(self.weights)

    @compiled
    def learn(self) -> None:
        """Take in the truth of the row that was weighed last."""

    def mark_start(self) -> None:
        """Remember the present state, for `start_again`."""
        self._first = Snapshot(self._arrays())

    def start_again(self, seed: int) -> None:
        self._first.restore()
        for agent in self.agents:
            if not runs_compiled(agent):
                if not isinstance(agent, Resettable):
                    raise TypeError(f"{type(agent).__name__} needs reset() to play many series")
                agent.reset(seed)

    def _arrays(self) -> list[Any]:
        kernels = [self, *filter(runs_compiled, self.agents)]
        return [array for kernel in kernels for array in state_of(kernel).values()]


def runs_compiled(agent: Any) -> bool:
    return isinstance(agent, Weights) and agent.built_in


class Gradient(Mixer):
    """The weights are an agent's chances, and it learns from the gradient of the loss.

    Expert i earns -l'(p) x_i, for a blend p of forecasts x. By convexity, the agent's regret to the
    best expert there bounds the blend's regret to the best fixed mixture. A sleeper earns what the
    blend does. Only differences matter, so the least reward is put at the low end of the range.
    """

    scratch = ["chances", "rewards"]

    def __init__(self, row: Row, agent: Any) -> None:
        super().__init__(row)
        self.agents = [agent]
        self.rounds = np.zeros(1, np.int64)
        ends = agent.problem.reward_range if isinstance(agent, Agent) and agent.uses_range else None
        self.low, self.high = ends or (0.0, math.inf)
        self.ask: Link
        self.tell: Link
        if runs_compiled(agent):
            self.chances = agent.lottery.chances
            self.rewards = agent.turn.feedback
            self.ask = Call(agent.weigh_available, row.awake)
            self.tell = Call(agent.learn)
        else:
            self.chances = np.zeros((row.n, 1))
            self.rewards = np.zeros((row.n, 1))
            self.ask = Callback(self._ask_python)
            self.tell = Callback(self._tell_python)
        self.refuse = Callback(self._refuse)

    @compiled
    def weigh(self) -> None:
        self.ask(self.rounds[0])
        copy(self.weights, self.chances)

    @compiled
    def learn(self) -> None:
        row = self.row
        rewards = self.rewards
        offset = row.offset(self.weights)
        slope = row.slope(row.mean[0] + offset)
        least, most = math.inf, -math.inf
        for i in range(row.n):
            rewards[i, 0] = -slope * (row.deviations[i] if row.awake[i, 0] else offset)
            least, most = smaller(least, rewards[i, 0]), larger(most, rewards[i, 0])
        if most - least > (self.high - self.low) * (1 + 1e-9):
            self.refuse(0)
        for i in range(row.n):
            rewards[i, 0] = smaller(rewards[i, 0] - least + self.low, self.high)
        self.tell(self.rounds[0])
        self.rounds[0] += 1

    def _refuse(self, _: int) -> None:
        raise ValueError(
            f"the learner's reward_range is ({self.low:g}, {self.high:g}), but its rewards, the "
            f"forecasts times the slope of the loss, differ by {np.ptp(self.rewards):g} here: "
            "widen that, or use a learner that needs none, such as 'auto'"
        )

    def _ask_python(self, _: int) -> None:
        (agent,) = self.agents
        awake = self.row.awake[:, 0]
        if isinstance(agent, HasChances) and agent.built_in and agent.takes_masks():
            self.chances[...] = agent.next_chances(self.row.awake)  # ours need no check
            return
        masks = isinstance(agent, HasChances) and agent.takes_masks() and not awake.all()
        given = agent.probabilities(available=awake) if masks else agent.probabilities()
        name = f"{type(agent).__name__}.probabilities()"
        chances = checks.array(name, given, 1, 0)
        if len(chances) != len(awake) or abs(chances.sum() - 1) > 1e-3:
            raise ValueError(f"{name} must be {len(awake)} chances that add up to 1")
        chances = chances * awake if chances @ awake > 0 else 1.0 * awake
        self.chances[:, 0] = chances / chances.sum()

    def _tell_python(self, _: int) -> None:
        (agent,) = self.agents
        best = int(self.weights.argmax())
        rewards = self.rewards[:, 0].copy()
        action = agent.problem.arm_names()[best] if isinstance(agent, Agent) else best
        agent.update(action, float(rewards[best]), rewards)
