"""Which arm a run played at a checkpoint."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ts_gym.common import checks
from ts_gym.decisions import Experts
from ts_gym.envs import OnlineEnv
from ts_gym.protocol.problem import Problem

NO_ARM = -1  # the run had ended, or its action was none of the arms


def count_arms(env: gym.Env[Any, Any]) -> int:
    """0 where the actions are not a list. Under wrappers, our own game's arms count."""
    if isinstance(env.unwrapped, OnlineEnv):
        return env.unwrapped.problem.decisions.size
    space = env.action_space
    if isinstance(space, gym.spaces.Discrete) and space.n <= checks.MAX_COORDINATES:
        return int(space.n)
    return 0


def arm_labels(env: gym.Env[Any, Any]) -> list[str] | None:
    """The problem's labels, where they are of arms and not of coordinates."""
    problem = getattr(env.unwrapped, "problem", None)
    if not isinstance(problem, Problem) or not isinstance(problem.decisions, Experts):
        return None
    return problem.labels if problem.decisions.n == count_arms(env) else None


def arm_type(n_arms: int) -> np.dtype[Any]:
    """The narrowest that holds every arm, and NO_ARM."""
    return np.min_scalar_type(-n_arms)


def arms_measure(arms: Any, n_arms: int) -> dict[str, NDArray[Any]]:
    """From (runs, checkpoints) arms."""
    return {"arms": np.asarray(arms, arm_type(n_arms))} if n_arms else {}


class ArmReader:
    """Tells the latest round's arm in the Gymnasium loop, from the agent's action."""

    actions_are_arms = True
    """Whether the agent's numbers for the arms have been the game's own."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self.n_arms = count_arms(env)
        space = env.action_space
        self.first = int(space.start) if isinstance(space, gym.spaces.Discrete) else 0

    def begin_round(self) -> None:
        """Note whatever `arm` will need from before the step."""

    def end_round(self, action: Any) -> None:
        """Keep `actions_are_arms` up to date."""

    def arm(self, action: Any) -> int:
        if not self.n_arms:
            return NO_ARM
        value = np.asarray(action)
        if value.size != 1 or value.dtype.kind not in "biuf":
            return NO_ARM
        arm = value.item() - self.first
        return int(arm) if 0 <= arm < self.n_arms and arm % 1 == 0 else NO_ARM


class PullReader(ArmReader):
    """Asks our own game instead, since a wrapper may have changed the action on its way there."""

    def __init__(self, env: OnlineEnv) -> None:
        super().__init__(env)
        self.env = env
        self.begin_round()

    def begin_round(self) -> None:
        self.before = self.env.game.pulls.copy()

    def end_round(self, action: Any) -> None:
        asked = super().arm(action)
        if asked == NO_ARM or self.env.game.pulls[asked, 0] == self.before[asked, 0]:
            self.actions_are_arms = False

    def arm(self, action: Any) -> int:
        pulled = np.flatnonzero(self.env.game.pulls > self.before)
        return int(pulled[0]) if len(pulled) else NO_ARM
