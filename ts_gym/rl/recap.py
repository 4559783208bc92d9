"""Observations worked out from what a policy was told, so that it has chances without one."""

from typing import Any

import numpy as np

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.engine import Call
from ts_gym.envs import OnlineEnv
from ts_gym.envs.observations import Totals
from ts_gym.experiments.players.pairing import plain_env
from ts_gym.protocol.actions import Actions
from ts_gym.protocol.turn import Turn
from ts_gym.rl.layout import layout_of


def recappable(env: Any) -> OnlineEnv | None:
    """Our environment, if its arms' outcomes are all that its observations depend on."""
    base = plain_env(env)  # a wrapper may change the rewards, and the observation would not show it
    if base is None or layout_of(env) is None:
        return None
    problem = base.problem
    return None if problem.mask_in_observation.stop or problem.is_late else base


class Recap:
    """Follows one episode of a single copy."""

    def __init__(self, env: OnlineEnv) -> None:
        self._turn = Turn(env.problem, 1)
        self._actions = Actions(env.problem, self._turn, None)
        self._observer = env.observer(env.problem, self._turn, np.float32)
        self._see = Call(self._observer.see)
        self._show = Call(self._observer.show)
        self._rounds = 0

    def update(self, action: Any, reward: Any, feedback: Any) -> None:
        self._actions.write(self._actions.check(action))
        self._turn.rewards[0] = checks.number("reward", reward)
        if self._observer.sees_rewards:
            seen = checks.numbers("feedback", feedback).reshape(self._turn.feedback.shape)
            self._turn.feedback[...] = seen
        self._see()
        self._rounds += 1

    def observation(self) -> Any:
        self._show(self._rounds)
        return self._observer.observations[0]


def observations_of_totals(env: OnlineEnv, rounds: Any, totals: Floats) -> Any:
    """A row for each column of experts' totals, after its number of rounds."""
    observer = Totals(env.problem, Turn(env.problem, 1), np.float32)
    observations = np.empty((totals.shape[1], Totals.size(env.problem)), np.float32)
    totals = checks.array("totals", totals, 2).reshape(env.problem.decisions.n, len(observations))
    rounds = np.broadcast_to(rounds, len(observations)).astype(np.int64)
    Call(observer.show_each, rounds, totals, observations)()
    return observations
