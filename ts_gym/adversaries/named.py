"""One adversary, from any of the forms in which users give it."""

from typing import Any

from ts_gym.adversaries.base import Adversary
from ts_gym.adversaries.hostile import Adaptive, LeaderTrap
from ts_gym.adversaries.python import PythonAdversary
from ts_gym.adversaries.stochastic import IID, CoinFlips, Corrupted, Drifting, Switching
from ts_gym.common import checks, notation

ADVERSARIES: dict[str, type[Adversary]] = {
    "iid": IID,
    "coin-flips": CoinFlips,
    "leader-trap": LeaderTrap,
    "switching": Switching,
    "drifting": Drifting,
    "corrupted": Corrupted,
    "adaptive": Adaptive,
}
"""The built-in adversaries, by name."""


def make_one(adversary: Any, **parameters: Any) -> Adversary:
    if isinstance(adversary, str):
        name, given = notation.parse(adversary)
        cls = ADVERSARIES[checks.one_of("adversary", name, ADVERSARIES)]
        parameters = {**given, **parameters}
        notation.check_keywords(f"{name} parameter", parameters, notation.keywords(cls))
        return cls(**parameters)
    if parameters:
        raise ValueError(f"give {', '.join(parameters)} to the adversary object itself")
    if isinstance(adversary, type):
        adversary = adversary()
    return adversary if isinstance(adversary, Adversary) else PythonAdversary(adversary)


def as_list(adversary: Any) -> list[Any] | None:
    """The entries of a list, or of text such as "iid, switching(switches=9)". None for just one."""
    if isinstance(adversary, list | tuple):
        return list(adversary)
    if not isinstance(adversary, str):
        return None
    text = adversary.strip()
    if text.startswith("[") and text.endswith("]"):
        return _split(text[1:-1])
    entries = _split(text)
    return entries if len(entries) > 1 else None


def _split(text: str) -> list[str]:
    """At the commas that are outside brackets."""
    entries = [""]
    depth = 0
    for letter in text:
        depth += (letter in "([") - (letter in ")]")
        if letter == "," and not depth:
            entries.append("")
        else:
            entries[-1] += letter
    return entries if text.strip() else []
