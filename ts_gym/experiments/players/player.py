"""An agent paired with an environment, ready to play any runs, here or in another process."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.common.arrays import Ints
from ts_gym.games.game import Game
from ts_gym.protocol.setting import Bound

Measures = dict[str, NDArray[Any]]
"""Arrays with one row for each run. Always "reward", the total; a curve over the checkpoints,
"regret" or "reward_curve"; and where they apply, "pulls", "best_share", "switches" and
"simple_regret".
Where the actions are a list, "arms" has each checkpoint's arm; the last is the run's final one.
Where other code stands around or in place of our environment, "length" is the number of rounds
played, and "wrapped_reward" the total that the agent was shown in place of "reward"."""

CURVES = ("regret", "reward_curve", "arms")

Tick = Callable[[int], None]
"""Told of rounds as they are played. It raises to stop the work."""

MAX_ARMS_WITH_PULLS = 10_000


class Player:
    description = ""
    """The agent, with its parameters."""
    protocol = ""
    """How it was trained, if it was."""
    uses_range = False
    threaded = False
    """Whether it leaves Python free, so that threads can share the work."""
    portable = True
    """Whether it is worth sending to another process on this machine."""
    trains = False
    """Whether `prepare` has work to do."""
    width = 1
    """How many runs it likes to play together."""
    fixed_batches = False
    """Whether a run may depend on those that are played with it, so that `width` must be kept."""
    least_runs = 0
    """Fewer are not worth a task of their own."""

    def agent_code(self) -> Any:
        """The class or function that makes the agent, whose module a worker needs."""
        return None

    def prepare(self, display: Any) -> None:
        """Do the work that all runs share, such as training."""

    def batches(self, seeds: Ints, rounds: Ints, tick: Tick) -> Iterator[Measures]:
        """The measures of the runs in order, some at a time, each valid until the next is asked."""
        raise NotImplementedError

    def play(self, seeds: Ints, rounds: Ints, tick: Tick) -> Measures:
        measures: Measures = {}
        first = 0
        for batch in self.batches(seeds, rounds, tick):
            copy_rows(measures, first, batch, len(seeds))
            first += len(batch["reward"])
        return measures

    def bound(self, rounds: Ints) -> Bound | None:
        return None

    def check_cost(self, seeds: Ints, horizon: int) -> None:
        """Refuse work that would never finish."""
        if len(seeds) * horizon > 10**13:
            raise ValueError(
                f"runs x horizon is {len(seeds) * horizon:.1e}, past the limit of 1e13; "
                "Gaussian TS on Bernoulli arms can go further with fast_forward=True"
            )


class BringsPlayer:
    """An agent's class that knows a better way to be played than the Gymnasium loop."""

    @classmethod
    def make_player(cls, env: Any, *, seed: int, **parameters: Any) -> Player:
        raise NotImplementedError


def copy_rows(measures: Measures, first: int, part: Measures, runs: int) -> None:
    """Put runs, from number `first` on, into the arrays for all. A whole part is not copied."""
    for name, values in part.items():
        if len(values) == runs:
            measures[name] = np.ascontiguousarray(values)
            continue
        if name not in measures:
            measures[name] = np.empty((runs, *values.shape[1:]), values.dtype)
        measures[name][first : first + len(values)] = values


def final_measures(game: Game, rounds: int) -> Measures:
    """What a finished game knows of each run, besides its regret."""
    arrays: Measures = {"reward": game.earned}
    if 0 < len(game.pulls) <= MAX_ARMS_WITH_PULLS:
        arrays["pulls"] = game.pulls
    arrays |= game.summary(rounds)
    return {key: array.T for key, array in arrays.items()}
