"""Expected regret on a fixed table, from an agent's probabilities instead of its samples."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ts_gym import registry
from ts_gym.common.arrays import Floats, Ints
from ts_gym.common.learners import GivesChances, NeedsEnvironment
from ts_gym.common.origin import is_ours
from ts_gym.envs import LinearExpertsEnv
from ts_gym.protocol.feedback import Feedback
from ts_gym.rules.agent import Agent
from ts_gym.rules.rule import Law
from ts_gym.rules.self_tuning import SelfTuningLeader


def expected_regret(
    agent: Any, rewards: Any, *, reward_range: tuple[float, float] | None = None
) -> float:
    """The exact expected regret of an agent that has `probabilities()`, on experts' rewards.

    Args:
        agent: Anything that `compare` accepts.
        rewards: A (rounds, experts) array, DataFrame or file.
        reward_range: What the agent is told; by default the table's own range.

    >>> round(expected_regret("ftl", [[0.5, 0], [0, 1], [1, 0]]), 2)
    1.25
    """
    env = LinearExpertsEnv(rewards=rewards, reward_range=reward_range)
    table = env.adversary.table
    chances = probabilities_over(agent, env, table, np.arange(len(table)), exact=True)
    return regret_of(chances, table)


def regret_of(chances: Floats, table: Floats) -> float:
    shortfalls = table - table.max(1, keepdims=True)  # so that a large common level costs no digits
    return float(shortfalls.sum(0).max() - (chances * shortfalls).sum())


def exact_law(learner: Any) -> Law | None:
    """What can stand in for playing it, if it has played no round."""
    if isinstance(learner, NeedsEnvironment):
        return learner.law_on_totals()
    return learner.exact_law() if isinstance(learner, Agent) and not learner.rounds_seen else None


def chances_by_law(law: Law, table: Floats, rounds: Ints) -> Floats:
    totals = np.zeros((len(table) + 1, table.shape[1]))
    np.cumsum(table, axis=0, out=totals[1:])
    return law(rounds, totals[rounds].T).T


def probabilities_over(
    agent: Any,
    env: LinearExpertsEnv,
    table: Floats,
    rounds: Ints,
    tick: Callable[[int], None] | None = None,
    *,
    exact: bool = False,
) -> Floats:
    """The chance of following each expert, after each of some rising numbers of rounds.

    For an agent that tunes its noise by its own draws they are those of one run, unless `exact`.

    Args:
        agent: Anything that `compare` accepts, with `probabilities()`.
        env: The experts' problem that the agent is built for.
        table: The (rounds, experts) rewards that it sees.
        rounds: The numbers of rounds after which to ask it. The result has a row for each.
        tick: Called with 1 as each row is found by playing, to show progress.
        exact: Refuse an agent that tunes its noise by its own draws.
    """
    learner = registry.make_agent(agent, env, seed=0)
    if not isinstance(learner, GivesChances):
        raise ValueError(
            f"{learner!r:.80} has no probabilities(): simulate it with compare instead"
        )
    if law := exact_law(learner):
        return chances_by_law(law, table, rounds)
    if isinstance(learner, NeedsEnvironment) and is_ours(type(learner)):
        raise ValueError(
            f"the chances of {learner!r:.80} do not follow from the experts' totals, as they do "
            "for a network with no memory: simulate it with compare instead"
        )
    depends_on_draws = ValueError(
        f"the chances of {learner!r:.80} depend on its own draws, so one pass cannot give "
        "their mean: simulate it with compare instead"
    )
    if isinstance(learner, Agent) and learner.needs is not Feedback.FULL:
        raise depends_on_draws
    if exact and isinstance(learner, SelfTuningLeader):
        raise depends_on_draws
    chances = _by_playing(learner, env, table, rounds, tick)
    if not is_ours(type(learner)):  # we can only see that other seeds give the same chances
        for seed in (1, 2, 3):
            other = _by_playing(registry.make_agent(agent, env, seed=seed), env, table, rounds)
            if not np.allclose(chances, other, 1e-9, 1e-12):
                raise depends_on_draws
    return chances


def _by_playing(
    learner: Any,
    env: LinearExpertsEnv,
    table: Floats,
    rounds: Ints,
    tick: Callable[[int], None] | None = None,
) -> Floats:
    viewer = None
    if not is_ours(type(learner)):  # it may read observations, so it gets real ones
        viewer = LinearExpertsEnv(rewards=table, reward_range=env.problem.reward_range)
        observation = viewer.reset(seed=0)[0]
    chances = np.empty((len(rounds), table.shape[1]))
    t = 0
    for place, stop in enumerate(rounds.tolist()):
        for row in table[t:stop]:
            action = 0
            if viewer:
                action = learner.act(observation)
                observation = viewer.step(action)[0]
            learner.update(action, float(row[action]), row.copy())
        t = stop
        chances[place] = learner.probabilities()
        if tick:
            tick(1)
    if not (np.all(chances >= 0) and np.allclose(chances.sum(1), 1)):
        raise ValueError(f"the probabilities() of {learner!r:.80} must be chances that add up to 1")
    return chances
