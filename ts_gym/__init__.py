"""Thompson sampling, linear experts and bandits, as Gymnasium environments and agents.

Importing the package registers the environments. Everything else loads at first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from ts_gym import adversaries, decisions, theory
    from ts_gym.blends.blend import Blend, load_blend
    from ts_gym.data import read_rewards
    from ts_gym.experiments.comparison import compare
    from ts_gym.experiments.results.results import Results
    from ts_gym.logs.evaluation import evaluate
    from ts_gym.protocol.problem import Problem
    from ts_gym.registry import make_agent, register_agent
    from ts_gym.rules.agent import Agent
    from ts_gym.rules.loading import load_agent
    from ts_gym.studies.results import load_results
    from ts_gym.studies.running import run_study

__version__ = "0.3.0"
__all__ = [
    "ENVIRONMENTS",
    "Agent",
    "Blend",
    "Problem",
    "Results",
    "adversaries",
    "compare",
    "decisions",
    "evaluate",
    "load_agent",
    "load_blend",
    "load_results",
    "make_agent",
    "read_rewards",
    "register_agent",
    "run_study",
    "theory",
]

ENVIRONMENTS = {
    "LinearExperts-v0": "LinearExpertsEnv",
    "ShortestPath-v0": "shortest_path",
    "TopK-v0": "top_k",
    "AdversarialBandit-v0": "adversarial_bandit",
    "BernoulliBandit-v0": "BernoulliBanditEnv",
    "GaussianBandit-v0": "GaussianBanditEnv",
    "Bandit-v0": "LawBanditEnv",
    "NonstationaryBandit-v0": "NonstationaryBanditEnv",
    "LinearBandit-v0": "LinearBanditEnv",
    "ContextualBandit-v0": "ContextualBanditEnv",
}
"""Each id, with what builds it in `ts_gym.envs`."""

for _id, _builder in ENVIRONMENTS.items():
    gymnasium.register(
        _id,
        f"ts_gym.envs:{_builder}",
        vector_entry_point=f"ts_gym.envs:{_builder}_vector",
        # The environments make these checks themselves, and a wrapper's copy would share its game.
        order_enforce=False,
        disable_env_checker=True,
    )

_HOMES = {
    "Agent": "rules.agent",
    "Blend": "blends.blend",
    "Problem": "protocol.problem",
    "Results": "experiments.results.results",
    "compare": "experiments.comparison",
    "evaluate": "logs.evaluation",
    "load_agent": "rules.loading",
    "load_blend": "blends.blend",
    "load_results": "studies.results",
    "make_agent": "registry",
    "read_rewards": "tables.rewards",
    "register_agent": "registry",
    "run_study": "studies.running",
}
_SUBPACKAGES = (
    "adversaries",
    "data",
    "decisions",
    "envs",
    "extending",
    "rl",
    "studies",
    "testing",
    "theory",
)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"ts_gym.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return importlib.import_module(f"ts_gym.{name}")
    raise AttributeError(f"module 'ts_gym' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
