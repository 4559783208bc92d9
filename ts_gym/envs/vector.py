"""Many copies of an environment, stepped together as the lanes of one game."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ts_gym.common import checks
from ts_gym.common.arrays import Flags
from ts_gym.common.fixed import fixed
from ts_gym.envs.base import Observation, OnlineEnv, masks_of, picture
from ts_gym.envs.episode import KNOWN_AT_RESET
from ts_gym.envs.guarded import Guarded


@fixed("single", "num_envs", "autoreset_mode")
class OnlineVectorEnv(Guarded, gym.vector.VectorEnv[Observation, Any, Any]):  # type: ignore[override]
    """Plays step for step as a `SyncVectorEnv` of the environment would. All copies end together.

    Args:
        max_episode_steps: Truncate each episode after this many rounds. -1 means never.
        autoreset_mode: A `gymnasium.vector.AutoresetMode`, or its value.
    """

    def __init__(
        self,
        env: OnlineEnv,
        num_envs: int,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        super().__init__()
        self.single = env
        self.num_envs = checks.whole("num_envs", num_envs)
        checks.within_limit("copies x coordinates", self.num_envs * env.cells)
        env.check_room(self.num_envs)
        if not isinstance(autoreset_mode, AutoresetMode):
            checks.one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**env.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = env.render_mode
        self.problem = env.problem
        self._limit: int | None = None
        if max_episode_steps not in (None, -1):
            self._limit = checks.whole("max_episode_steps", max_episode_steps, 1, np.inf)
            if self._limit < (env.problem.horizon or 0):
                self.problem = replace(env.problem, horizon=self._limit)
        self.single_observation_space = env.observation_space
        self.single_action_space = env.action_space
        self.observation_space = batch_space(env.observation_space, self.num_envs)
        self.action_space = batch_space(env.action_space, self.num_envs)
        self._ended = False
        self._flags = {flag: np.full(self.num_envs, flag) for flag in (False, True)}

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode in every copy. An integer seed s means s + i for copy i."""
        options = dict(options or {})
        if "reset_mask" in options:
            self._check_reset_mask(np.asarray(options.pop("reset_mask")))
        with self._lock:
            episode = self._episode = self.single.next_episode(
                self._episode, self.seed_in_use(seed), self.num_envs, options
            )
            self._ended = False
            given = seed if np.iterable(seed) else [seed]
            self.note_reset(next((int(one) for one in given if one is not None), None))
            known = {key: episode.shown[key] for key in episode.shown if key in KNOWN_AT_RESET}
            return episode.observer.observations.copy(), self._info(known)

    def _check_reset_mask(self, mask: NDArray[Any]) -> None:
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, not {mask!r:.80}")
        if not mask.all():
            raise ValueError(
                "the copies share one clock, so reset_mask must be True for them all: "
                "to reset only some, use vectorization_mode='sync'"
            )

    def step(self, actions: Any) -> tuple[Observation, Any, Any, Any, dict[str, Any]]:
        """Play one round in every copy. Each array has a row for each."""
        with self._lock:
            episode = self._episode
            if episode is None:
                raise gym.error.ResetNeeded("call reset() before step()")
            if self._ended:
                if self.autoreset_mode is AutoresetMode.DISABLED:
                    raise RuntimeError("the episodes ended, and autoreset is off: call reset()")
                observations, info = self.reset()
                rewards = np.zeros(self.num_envs)
                return observations, rewards, self._for_all(False), self._for_all(False), info
            terminated = episode.play(actions)
            truncated = episode.t == self._limit
            rewards = episode.game.turn.rewards.copy()
            observations = episode.observer.observations.copy()
            info = self._info(episode.shown)
            if (arrivals := episode.arrivals) is not None:
                info["feedback"] = arrivals
                info["_feedback"] = self._for_all(True)
                rewards[:] = arrivals.total()
            if terminated or truncated:
                self._ended = True
                if self.autoreset_mode is AutoresetMode.SAME_STEP:
                    observations, info = self._start_again(observations, info)
            return observations, rewards, self._for_all(terminated), self._for_all(truncated), info

    def _for_all(self, flag: bool) -> Flags:
        return self._flags[flag].copy()

    def action_masks(self) -> NDArray[np.bool_]:
        """(copies, arms): which may be played in the coming round."""
        with self._lock:
            return masks_of(self.game)

    def _start_again(
        self, last_observations: Observation, last_info: dict[str, Any]
    ) -> tuple[Observation, dict[str, Any]]:
        observations, info = self.reset()
        for key, value in (
            ("final_obs", np.fromiter(last_observations, object)),
            ("final_info", last_info),
        ):
            info[key] = value
            info["_" + key] = self._for_all(True)
        return observations, info

    def _info(self, arrays: dict[str, NDArray[Any]]) -> dict[str, Any]:
        info = {}
        for key, array in arrays.items():
            info[key] = array.T.copy()
            info["_" + key] = self._for_all(True)
        return info

    def render(self) -> tuple[Any, ...]:
        """Each copy's picture."""
        if self.render_mode is None:
            return (None,) * self.num_envs
        with self._lock:
            return tuple(picture(self.game, lane) for lane in range(self.num_envs))

    def shared_parts(self) -> list[Any]:
        return [self.problem, self.spec, *self.single.shared_parts()]


def make_vector(
    single: Callable[..., OnlineEnv],
    num_envs: int = 1,
    max_episode_steps: int | None = None,
    disable_env_checker: bool | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> OnlineVectorEnv:
    """What `gym.make_vec` calls, with the arguments that it passes on."""
    if options.get("render_mode") in ("human", "rgb_array_list"):
        raise ValueError(
            f"render_mode={options['render_mode']!r} needs a wrapper around each copy: "
            "use 'rgb_array', or vectorization_mode='sync'"
        )
    return OnlineVectorEnv(single(**options), num_envs, max_episode_steps, autoreset_mode)
