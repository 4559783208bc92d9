"""`ts-gym list`."""

import inspect
from typing import Any

import pandas as pd

import ts_gym
from ts_gym import envs, registry
from ts_gym.adversaries import ADVERSARIES
from ts_gym.cli.output import show_table
from ts_gym.common.notation import keywords


def show_catalogue() -> None:
    for table in (_environments(), _adversaries(), _agents()):
        show_table(table)
        print()


def _environments() -> pd.DataFrame:
    rows = []
    for name, builder in ts_gym.ENVIRONMENTS.items():
        maker = getattr(envs, builder)
        options = [key for key in keywords(maker) if key not in ("render_mode", "observation")]
        if inspect.isfunction(maker):
            options.append("and those of LinearExperts-v0")
        rows.append((name, ", ".join(options)))
    return pd.DataFrame(rows, columns=["environment", "options, for --set"])


def _adversaries() -> pd.DataFrame:
    rows = [(name, ", ".join(keywords(cls)), _first_line(cls)) for name, cls in ADVERSARIES.items()]
    rows.append(("iid,leader-trap,...", "", "Each episode draws one of the list."))
    return pd.DataFrame(rows, columns=["adversary", "parameters", "what it does"])


def _agents() -> pd.DataFrame:
    rows = []
    for name in registry.BUILT_IN:
        cls: Any = registry.resolve(name)[0]
        rows.append((name, cls.__name__, cls.needs, ", ".join(keywords(cls.tune))))
    for name in registry.TRAINED:
        rows.append((name, "Stable-Baselines3", "bandit", "protocol, steps, ... (extra rl)"))
    return pd.DataFrame(rows, columns=["agent", "class", "least feedback", "parameters"])


def _first_line(thing: Any) -> str:
    return (inspect.getdoc(thing) or "").partition("\n")[0]
