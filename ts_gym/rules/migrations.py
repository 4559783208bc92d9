"""Agents saved in format version 1, brought up to date."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ts_gym.rules.agent import Agent, HasChances
from ts_gym.rules.ledger import Ledger
from ts_gym.rules.rule import LearnsFromChance

Arrays = dict[str, NDArray[Any]]

# Only the parameters that were given were stored. These defaults have changed since.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "epsilon-greedy": {"initial": math.inf},
    "lin-ts": {"regularization": 1.0},
    "lin-ucb": {"regularization": 1.0},
}
_RENAMED = {"features": "turn.features", "sigmas": "sigma.values"}
_ADDED = ("ridge.unknown", "turn.chances")


def upgrade_header(header: dict[str, Any]) -> None:
    acts, updates = header["acts"], header["updates"]
    ledger = {"acts": acts, "updates": updates, "acted": acts > updates, "tangled": False}
    header.update(
        given={**_DEFAULTS.get(header["agent"], {}), **header["parameters"]},
        parameters={},
        attributes={},
        ledger={**Ledger().notes(), **ledger, "awaited": header["awaited"]},
        labels={"feedback": None, "observation": None},
        has_features=acts > 0,
        features_change=False,
    )


def upgrade_arrays(agent: Agent, live: Arrays, stored: Arrays) -> None:
    """Give the stored arrays today's names, and add as new those that were not stored."""
    stored |= {new: stored[old] for old, new in _RENAMED.items() if old in stored}
    if "shapes" in stored and "beliefs.a" in live:
        stored["beliefs.a"], stored["beliefs.b"] = np.moveaxis(stored["shapes"], 1, 0)
    for key, array in live.items():
        if key in _ADDED or not agent.built_in:  # a user's class listed what was to be stored
            stored.setdefault(key, array.copy())


def recover_chance(agent: Agent) -> None:
    """The chance of an action that awaits its reward was worked out from the weights."""
    awaited = agent.face.ledger.awaited
    if awaited is None:
        return
    if isinstance(agent, LearnsFromChance) and isinstance(agent, HasChances):
        chances = np.atleast_2d(agent.probabilities())
        agent.turn.chances[:] = chances[np.arange(len(chances)), awaited]
