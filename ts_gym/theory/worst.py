"""The sequence of rewards in [0, 1] that hurts an agent most."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ts_gym import registry
from ts_gym.common import checks
from ts_gym.common.arrays import Floats
from ts_gym.common.learners import NeedsEnvironment
from ts_gym.envs import LinearExpertsEnv
from ts_gym.theory.bounds import minimax_regret
from ts_gym.theory.exact import chances_by_law, exact_law, probabilities_over, regret_of
from ts_gym.theory.induction import on_the_gap, on_totals


@dataclass(frozen=True)
class WorstCase:
    """What `worst_case` found: a sequence of rewards, and the regret that it causes."""

    regret: float
    """The agent's exact expected regret on `rewards`."""
    rewards: Floats = field(repr=False)
    """A (rounds, experts) array, from 0 to 1."""
    exact: bool
    """Whether no sequence on the same grid of rewards does worse. A finer grid still may."""
    method: str
    """How it was found, in words."""
    minimax: float
    """Cover's value: the least worst-case regret of any agent on two experts; a floor for more."""


def worst_case(
    agent: Any,
    n_experts: int,
    horizon: int,
    *,
    steps: int = 1,
    tries: int | None = None,
    seed: int = 0,
) -> WorstCase:
    """Find the sequence of experts' rewards in [0, 1] on which an agent has the most regret.

    It is the very worst for two experts, if the agent's chances depend on the round and the totals
    alone. Otherwise it is the worst that a search finds.

    Args:
        agent: Anything that `compare` accepts, with `probabilities()`.
        n_experts: How many experts there are.
        horizon: The number of rounds.
        steps: Rewards are multiples of 1 / steps. The default allows only 0 and 1.
        tries: How many changes the search tries; by default a few seconds' worth.
        seed: For the search.

    >>> worst_case("ftl", 2, 100).regret, worst_case("ftl", 2, 100, steps=2).regret
    (25.0, 49.75)
    """
    env = LinearExpertsEnv(n_experts, horizon=horizon)
    n = int(n_experts)
    horizon = int(horizon)
    steps = checks.whole("steps", steps, 1, 1000)
    checks.within_limit("n_experts x horizon", n * horizon, 10**6)
    learner = registry.make_agent(agent, env, seed=0)
    law = exact_law(learner)
    rounds = np.arange(horizon)

    def regret(table: Floats) -> float:
        if law:  # and so a network is trained only once
            return regret_of(chances_by_law(law, table, rounds), table)
        return regret_of(probabilities_over(agent, env, table, rounds, exact=True), table)

    grid = "0s and 1s" if steps == 1 else f"multiples of 1/{steps}"
    floor = minimax_regret(horizon) if n > 1 else 0.0
    if n == 2 and law:
        induction = on_totals if isinstance(learner, NeedsEnvironment) else on_the_gap
        table = induction(law, horizon, steps)
        return WorstCase(regret(table), table, True, f"the worst of all sequences of {grid}", floor)

    if tries is None:
        tries = min(1000, 3 * 10**5 // (n * horizon))
    tries = checks.whole("tries", tries, 0)
    rng = np.random.default_rng(checks.whole("seed", seed, 0, np.inf))
    starts = ((regret(table), table) for table in _starts(n, horizon, steps, rng))
    worst, table = max(starts, key=lambda pair: pair[0])
    for _ in range(tries):
        changed = _mutated(table, steps, rng)
        if (value := regret(changed)) >= worst:
            worst, table = value, changed
    method = f"the worst found by a search among sequences of {grid}; worse ones may exist"
    return WorstCase(worst, table, False, method, floor)


def _starts(n: int, horizon: int, steps: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Sequences known to hurt: a close race, then perhaps one winner, or a late reversal."""
    t, expert = np.ogrid[:horizon, :n]
    for race in (
        (t + expert) % 2 == 1,
        t % n != expert,
        t % n == expert,
        rng.random((horizon, n)) < 0.5,
    ):
        for share in (1, 0.95, 0.9, 0.8, 0.5):
            yield np.where(t < share * horizon, race, expert == 0).astype(float)
        if steps > 1:
            yield np.where(t == 0, np.floor(steps * race / 2) / steps, race)
    for share in (0, 0.1, 0.33, 0.45):
        yield (expert == (t >= share * horizon) % n).astype(float)


def _mutated(table: Floats, steps: int, rng: np.random.Generator) -> Floats:
    """A stretch of rounds in which one expert is constant, or the experts change places."""
    horizon, n = table.shape
    changed = table.copy()
    start = rng.integers(horizon)
    stretch = changed[start : start + int(horizon ** rng.random())]
    if rng.random() < 0.7:
        stretch[:, rng.integers(n)] = rng.integers(steps + 1) / steps
    else:
        stretch[:] = stretch[:, rng.permutation(n)]
    return changed
