"""Adversaries: where each round's rewards come from."""

from typing import Any

from ts_gym.adversaries.base import Adversary, Stage
from ts_gym.adversaries.hostile import Adaptive, LeaderTrap
from ts_gym.adversaries.mixture import Mixture
from ts_gym.adversaries.named import ADVERSARIES, as_list, make_one
from ts_gym.adversaries.python import PythonAdversary
from ts_gym.adversaries.replay import Replay
from ts_gym.adversaries.stochastic import IID, CoinFlips, Corrupted, Drifting, Switching

__all__ = [
    "ADVERSARIES",
    "IID",
    "Adaptive",
    "Adversary",
    "CoinFlips",
    "Corrupted",
    "Drifting",
    "LeaderTrap",
    "Mixture",
    "PythonAdversary",
    "Replay",
    "Stage",
    "Switching",
    "make_adversary",
]


def make_adversary(adversary: Any, **parameters: Any) -> Adversary:
    """From a name, "name(key=value)", an `Adversary`, a Python function, or a list of those."""
    members = as_list(adversary)
    return make_one(adversary, **parameters) if members is None else Mixture(members, **parameters)
