"""Stable-Baselines3 beside Thompson sampling. It needs the extra `rl`."""

from importlib.util import find_spec

if find_spec("stable_baselines3") is None:
    raise ModuleNotFoundError(
        "the trained agents and ts_gym.rl need Stable-Baselines3: in a clone of ts-gym, run "
        'pip install ".[rl]" (the extra ts-gym[rl]; docs/rl.md shows how to get torch for the CPU)',
        name="stable_baselines3",
    )

from ts_gym.rl.adapter import VecEnvAdapter
from ts_gym.rl.agents import A2CAgent, DQNAgent, PPOAgent, RecurrentPPOAgent
from ts_gym.rl.policy_agent import PolicyAgent
from ts_gym.rl.training import train

__all__ = [
    "A2CAgent",
    "DQNAgent",
    "PPOAgent",
    "PolicyAgent",
    "RecurrentPPOAgent",
    "VecEnvAdapter",
    "train",
]
