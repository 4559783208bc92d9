"""`ts-gym list`."""

import inspect
from typing import Any

import pandas as pd

import ts_gym
from ts_gym import envs, registry
from ts_gym.adversaries import ADVERSARIES
from ts_gym.cli.output import show_table
from ts_gym.common.notation import keywords


def _first_line(thing: Any) -> str:
    return (inspect.getdoc(thing) or "").partition("\n")[0]


def show_catalogue() -> None:
    problems = []
    for name, builder in ts_gym.ENVIRONMENTS.items():
        maker = getattr(envs, builder)
        options = [
            option for option in keywords(maker) if option not in ("render_mode", "observation")
        ]
        problems.append(
            (
                name,
                ", ".join(options) + ", and those of LinearExperts-v0" * inspect.isfunction(maker),
            )
        )
    adversaries = [
        (name, ", ".join(keywords(cls)), _first_line(cls)) for name, cls in ADVERSARIES.items()
    ]
    adversaries.append(("iid,leader-trap,...", "", "Each episode draws one of the list."))
    classes: dict[str, Any] = {name: registry.resolve(name)[0] for name in registry.BUILT_IN}
    agents = [
        (name, cls.__name__, cls.needs, ", ".join(keywords(cls.tune)))
        for name, cls in classes.items()
    ]
    agents += [
        (name, "Stable-Baselines3", "bandit", "protocol, steps, ... (extra rl)")
        for name in registry.TRAINED
    ]
    for rows, columns in (
        (problems, ["environment", "options, for --set"]),
        (adversaries, ["adversary", "parameters", "what it does"]),
        (agents, ["agent", "class", "least feedback", "parameters"]),
    ):
        show_table(pd.DataFrame(rows, columns=columns))
        print()
