"""What all the environments share: Gymnasium's contract around a compiled game."""

from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.fixed import fixed
from ts_gym.common.origin import is_ours
from ts_gym.envs.episode import KNOWN_AT_RESET, Episode, LateEpisode
from ts_gym.envs.guarded import Guarded
from ts_gym.envs.observations import LIMIT, observer_for
from ts_gym.games.game import Game
from ts_gym.numerics.rewinding import NotedKeys
from ts_gym.numerics.seeds import KeyChain, Role, lane_seeds
from ts_gym.protocol.problem import Problem
from ts_gym.protocol.setting import Setting

Observation = NDArray[np.float32]


@fixed("is_compiled")
class OnlineEnv(Guarded, gym.Env[Observation, Any]):  # type: ignore[override]
    """An episode is one whole run of `problem.horizon` rounds, and ends with `terminated=True`.

    A subclass sets out its problem and setting, and writes `build_game`.

    Args:
        observation: "summary", or "feedback" for the last round alone.
        delay: How many rounds later each outcome arrives.
        batch: Instead, the outcomes arrive together after every so many rounds.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}
    is_compiled = True
    """Whether a round runs none of the user's Python."""
    names: list[str] | None = None
    """The coordinates' names, in their order, if the environment was given any."""
    feature_names: list[str] | None = None
    """The same for a linear bandit's features, or the numbers of a context."""
    _forgets = False  # whether old rounds fade from an observation

    def __init__(
        self,
        problem: Problem,
        setting: Setting,
        observation: str,
        render_mode: str | None,
        delay: int = 0,
        batch: int = 1,
    ) -> None:
        super().__init__()
        if delay != 0 or batch != 1:
            problem = replace(problem, delay=delay, batch=batch)
        if self.names or self.feature_names:
            problem = replace(problem, labels=self.names, feature_labels=self.feature_names)
        self.problem = problem
        self.setting = setting
        checks.one_of("observation", observation, ("summary", "feedback"))
        self.observer = observer_for(problem, observation, self._forgets)
        if render_mode is not None:
            self.render_mode = checks.one_of("render_mode", render_mode, ["rgb_array"])
        self.action_space = problem.action_space()
        limit, dtype = self.observed_numbers()
        self._dtype = dtype
        size = self.observer.size(problem)
        limit = float(dtype(limit))
        self.observation_space = gym.spaces.Box(-limit, limit, (size,), dtype)
        self.check_room(1)

    def observed_numbers(self) -> tuple[float, Any]:
        """The largest size of a number in an observation, and its type."""
        features = self.problem.features
        return LIMIT if features is None else max(LIMIT, abs(features).max()), np.float32

    @property
    def cells(self) -> int:
        """About how many numbers one copy handles in a round."""
        return self.problem.cells * (1 + self.setting.max_switches)

    @property
    def memory(self) -> int:
        """About how many numbers one copy keeps."""
        return self.problem.most_awaited * (self.observer.size(self.problem) + 8)

    def check_room(self, copies: int) -> None:
        what = "copies x the numbers that each keeps, for its delay, its laws or its rows,"
        checks.within_limit(what, copies * self.memory, checks.MAX_KEPT_CELLS)

    def means_in(self, options: dict[str, Any], copies: int | None) -> Floats:
        """One episode's means, from the options of `reset`."""
        raise ValueError(f"reset takes no such options, but got {list(options)}")

    def build_game(self, keys: KeyChain) -> Game:
        """A game with a lane for each key, whose first round is still to be prepared."""
        raise NotImplementedError

    def next_episode(
        self, last: Episode | None, seed: Any, copies: int | None, options: dict[str, Any] | None
    ) -> Episode:
        """The last one again, if that can be rewound. With no seed, it follows on from the last."""
        means = self.means_in(options, copies) if options else None
        if last is not None and last.rewind is not None:
            last.open(last.rewind(seed), means)
            return last
        seeds = lane_seeds(seed, copies or 1, last.seeds if last else None)
        keys = NotedKeys(seeds, Role.ENVIRONMENT)
        game = self.build_game(keys)
        kind = LateEpisode if self.problem.is_late else Episode
        observer = self.observer(self.problem, game.turn, self._dtype)
        episode = kind(self.problem, game, observer, copies, not self.is_compiled)
        # One that is reset only once should not pay for it. A subclass may build another game.
        if last is not None and is_ours(type(self)):
            episode.rewind = keys.rewinder(episode)
        episode.open(seeds, means)
        return episode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode. With no seed, the randomness follows on from the last one."""
        seed = None if seed is None else checks.whole("seed", seed, 0, np.inf)
        with self._lock:
            episode = self.next_episode(self._episode, self.seed_in_use(seed), None, options)
            self._episode = episode
            self.note_reset(seed)
            info = {key: read() for key, read in episode.readers if key in KNOWN_AT_RESET}
            return episode.read_observation(), info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Play one round. `info` has the regret so far, and any feedback."""
        with self._lock:
            episode = self._episode
            if episode is None:
                raise gym.error.ResetNeeded("call reset() before step()")
            terminated = episode.play(action)
            info = {}
            for key, read in episode.readers:
                info[key] = read()
            if episode.arrivals is None:
                reward = episode.read_reward()
            else:
                info["feedback"] = episode.arrivals
                reward = episode.arrivals.total()
            return episode.read_observation(), reward, terminated, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Which arms may be played in the coming round, as sb3-contrib asks."""
        with self._lock:
            return masks_of(self.game)[0]

    def before_any_episode(self) -> dict[int, Any]:
        """A memo for `copy.deepcopy`, with which a copy shares what never changes and is new."""
        return {id(part): part for part in self.shared_parts()} | {id(self._episode): None}

    def shared_parts(self) -> list[Any]:
        return [self.problem, self.problem.decisions, self.setting, self.spec]

    def render(self) -> Any:
        """The episode so far as an RGB array, if `render_mode` is "rgb_array"."""
        if self.render_mode is None:
            return None
        with self._lock:
            return picture(self.game, 0)


def masks_of(game: Game) -> NDArray[np.bool_]:
    """(copies, arms)."""
    if not len(game.turn.available):
        raise ValueError("action masks need a finite list of decisions")
    return game.turn.available.T.copy()


def picture(game: Game, lane: int) -> NDArray[np.uint8]:
    """A bar for each action's share of the pulls, or for each coordinate last played."""
    return _bars(abs((game.pulls if len(game.pulls) else game.turn.decisions)[:, lane]))


def _bars(heights: NDArray[Any], height: int = 120, width: int = 320) -> NDArray[np.uint8]:
    columns = heights[np.arange(width) * len(heights) // width] / (heights.max() or 1)
    filled = np.linspace(1, 0, height, endpoint=False)[:, None] <= columns
    return np.where(filled[..., None], (0, 114, 178), 255).astype(np.uint8)


def check_totals(options: str, largest_reward: float, problem: Problem) -> None:
    """Refuse rewards whose totals, or the differences between them, could overflow."""
    largest_reward += 8 * (problem.noise or 0)  # no normal draw is as large
    if not 4 * largest_reward * (problem.horizon or 1) < 1e308:
        raise ValueError(
            f"the rewards are too large for their totals over {problem.horizon:,} rounds "
            f"to be finite: scale down {options}"
        )


def agreed_size(name: str, given: Any, default: int, implied: dict[str, int | None]) -> int:
    """The one size that every option which implies one agrees on."""
    sizes = {source: size for source, size in implied.items() if size is not None}
    if given is not None:
        sizes[name] = checks.whole(name, given)
    if len(set(sizes.values())) > 1:
        clash = " but ".join(f"{source} gives {size}" for source, size in sizes.items())
        raise ValueError(f"the options disagree on a size: {clash}")
    return checks.whole(name, next(iter(sizes.values()), default))


def horizon_within(horizon: Any, rows: int | None) -> int:
    """The horizon: 1000 by default or, with a table, all its rows."""
    if horizon is None:
        return rows or 1000
    horizon = checks.whole("horizon", horizon, 1, checks.MAX_HORIZON)
    if rows is not None and horizon > rows:
        raise ValueError(f"horizon is {horizon}, but the table has only {rows} rounds")
    return int(horizon)
