"""A rule on other arms, or with other draws, that keeps what it has learned."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ts_gym.common import checks
from ts_gym.common.arrays import Floats, Ints
from ts_gym.common.labelling import checked_names
from ts_gym.decisions import Experts
from ts_gym.engine import names_set_by_us, parts_of, state_of
from ts_gym.numerics.random import Dice
from ts_gym.protocol.problem import Problem
from ts_gym.rules.priors import checked_prior
from ts_gym.rules.rule import NEW, Rule


class Change(NamedTuple):
    problem: Problem
    parameters: dict[str, Any]
    places: Ints
    """Where each arm was before, or `NEW`."""


def with_arm(rule: Rule, name: Any, prior: Any, features: Any) -> Change:
    problem = rule.problem
    n = _count_arms(rule)
    (name,) = checked_names("arm", [name])
    if name in problem.arm_names():
        raise ValueError(f"there is an arm {name!r:.80} already")
    if (features is None) != (problem.features is None):
        raise ValueError("a new arm needs features= if, and only if, the problem has fixed ones")
    if features is not None:
        row = checks.array("features", features, 1)
        if len(row) != problem.n_features:
            raise ValueError(f"features must be {problem.n_features} numbers, not {len(row)}")
        features = np.append(np.asarray(problem.features), [row], 0)
    parameters = _parameters(rule)
    known = rule.parameters.get("prior", ())
    if prior is not None and not np.size(known):
        raise ValueError(f"prior= is for Beta priors, which this {type(rule).__name__} has not")
    if prior is not None or np.ndim(known) == 2:
        first = checked_prior((1, 1) if prior is None else prior, 1, None)
        parameters["prior"] = np.vstack([np.broadcast_to(known, (n, 2)), first]).tolist()
    places = np.append(np.arange(n), NEW)
    return Change(_on(problem, [*problem.arm_names(), name], features), parameters, places)


def without_arm(rule: Rule, name: Any) -> Change:
    problem = rule.problem
    n = _count_arms(rule)
    places = np.delete(np.arange(n), problem.place_of(name))
    if not len(places):
        raise ValueError(f"{name!r:.80} is the last arm, and cannot be removed: add another first")
    parameters = _parameters(rule)
    if np.ndim(known := rule.parameters.get("prior", ())) == 2:
        parameters["prior"] = np.array(known)[places].tolist()
    names = problem.arm_names()
    features = None if problem.features is None else problem.features[places]
    return Change(_on(problem, [names[place] for place in places], features), parameters, places)


def _count_arms(rule: Rule) -> int:
    if not isinstance(rule.problem.decisions, Experts):
        raise ValueError(f"only arms and experts can come and go, not {rule.problem.decisions}")
    if rule.problem.is_late or len(rule.turn.arms) > 1:
        raise ValueError(
            "the arms of a vector environment, or of one with a delay, are fixed: "
            "build the agent on a ts_gym.Problem without one"
        )
    return rule.problem.decisions.n


def _parameters(rule: Rule) -> dict[str, Any]:
    return rule.given_parameters | {name: rule.parameters[name] for name in rule.sets_shapes}


def _on(problem: Problem, names: list[Any], features: Floats | None) -> Problem:
    decisions = Experts(len(names))
    return replace(
        problem, decisions=decisions, arms=names, labels=None, features=features, first_action=0
    )


def rebuild(agent: Any, change: Change | None, restart: Callable[[], None]) -> None:
    """In place, since compiled calls are bound to the agent. If it fails, nothing has changed."""
    before = dict(vars(agent))
    face = agent.face
    learned = _learned_by(agent)
    n = agent.problem.decisions.size
    places = np.arange(n) if change is None else change.places
    try:
        if change is not None:
            for name in ["fixed_names", *names_set_by_us(agent.__class__, "start")]:
                vars(agent).pop(name, None)
            agent.take_on(change.problem, change.parameters)
        restart()
        open_round = agent.face.arrays()
        if change is not None and change.problem.features is not None:
            open_round.pop("features", None)
        _carry_over(learned, _learned_by(agent), places, n)
        _carry_over(face.arrays(), open_round, places, n)
        agent.face.take_over(face, places)
        if change is not None:
            agent.settle_arms(places, agent.rounds_seen)
        agent.anchor_draws()
    except BaseException:
        vars(agent).clear()
        vars(agent).update(before)
        raise


def _learned_by(rule: Rule) -> dict[str, NDArray[Any]]:
    """Its state, but for what comes from its seed."""
    dice = {id(part.counters) for _, part in parts_of(rule) if isinstance(part, Dice)}
    return {
        path: array
        for path, array in state_of(rule).items()
        if id(array) not in dice and path not in rule.first_draws
    }


def _carry_over(old: dict[str, Any], new: dict[str, Any], places: Ints, n_before: int) -> None:
    """An axis whose length has changed with the number of arms is theirs."""
    for path, array in new.items():
        sources, targets = [], []
        for before, after in zip(old[path].shape, array.shape, strict=True):
            if before != after and (before, after) != (n_before, len(places)):
                raise ValueError(f"cannot tell which part of {path} belongs to which arm")
            kept = np.arange(after) if before == after else places
            sources.append(kept[kept != NEW])
            targets.append(np.flatnonzero(kept != NEW))
        array[np.ix_(*targets)] = old[path][np.ix_(*sources)]
