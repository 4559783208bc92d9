"""Tuned hyperparameters. Any that the user gives take their place."""

import math
import pkgutil
from typing import Any, NamedTuple

from stable_baselines3.common.utils import LinearSchedule

from ts_gym.rl.layout import Layout
from ts_gym.rl.shared import SharedPolicy, SharedQPolicy

RECURRENT = "recurrent-ppo"
ALGORITHMS = {
    "ppo": "stable_baselines3:PPO",
    "a2c": "stable_baselines3:A2C",
    "dqn": "stable_baselines3:DQN",
    RECURRENT: "sb3_contrib:RecurrentPPO",
}
LONG = 200  # rounds


class Task(NamedTuple):
    """What the settings depend on."""

    horizon: int
    reactive: bool
    """Whether what is played can change what is seen or paid later."""
    layout: Layout | None
    """Where the network is shared between the arms."""


def class_of(algorithm: str) -> Any:
    try:
        return pkgutil.resolve_name(ALGORITHMS[algorithm])
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'{algorithm} needs {error.name}: in a clone of ts-gym, run pip install ".[rl]"'
        ) from None


def steps(algorithm: str, task: Task) -> int:
    """A step of a shared network costs more, and fewer are needed, the more arms there are."""
    if algorithm == "dqn":
        return 500_000
    if algorithm == RECURRENT:
        return 1_000_000 if task.horizon <= 10 else 2_000_000
    if task.layout is None or not task.reactive:
        return 1_000_000
    affordable = min(7e7 / (task.layout.n_arms + 25), 100_000 * task.horizon)
    return int(round(max(300_000, affordable), -5))


def copies(algorithm: str, task: Task, steps: int, given: dict[str, Any]) -> int:
    if algorithm == "dqn":
        most = 64
    elif _takes_whole_episodes(algorithm, task):
        most = 128
    else:
        most = 256
    least = 2 if given.get("n_steps", task.horizon) == 1 else 1  # one advantage has no spread
    return min(most, least + steps // 1000)


def _takes_whole_episodes(algorithm: str, task: Task) -> bool:
    """The copies share a clock, so a rollout of fewer rounds would favour the latest ones."""
    return algorithm == "ppo" and task.layout is not None and task.horizon <= LONG


def pretraining(algorithm: str, task: Task, copies: int, given: dict[str, Any]) -> dict[str, Any]:
    gamma = _discount(task)
    if algorithm == "dqn":
        chosen = _dqn(gamma)
    elif algorithm == RECURRENT:
        chosen = _recurrent(gamma, task)
        network = chosen["policy_kwargs"] | (given.get("policy_kwargs") or {})
        given = given | {"policy_kwargs": network}
    else:
        chosen = _actor_critic(algorithm, gamma, task)
    if algorithm in ("ppo", RECURRENT):  # whole minibatches
        rollout = copies * given.get("n_steps", chosen["n_steps"])
        parts = 16 if _takes_whole_episodes(algorithm, task) else 8
        chosen["batch_size"] = rollout // parts if rollout % parts == 0 and copies > 32 else rollout
    return _with_network(algorithm, task, chosen, given)


def _discount(task: Task) -> float:
    if not task.reactive:
        return 0.0
    sees_far = task.horizon <= LONG or task.layout is not None
    return 1.0 if sees_far else 0.99


def _falling(start: float) -> LinearSchedule:
    return LinearSchedule(start, 0.0, 1.0)


def _dqn(gamma: float) -> dict[str, Any]:
    return {
        "gamma": min(gamma, 0.95),
        "learning_rate": _falling(1e-3),
        "buffer_size": 200_000,
        "learning_starts": 2000,
        "batch_size": 256,
        "train_freq": 1,
        "target_update_interval": 5000,
        "exploration_fraction": 0.3,
        "exploration_final_eps": 0.02,
    }


def _actor_critic(algorithm: str, gamma: float, task: Task) -> dict[str, Any]:
    chosen: dict[str, Any] = {
        "gamma": gamma,
        "gae_lambda": 0.3,
        "ent_coef": 0.01,
        "normalize_advantage": True,
    }
    if algorithm == "a2c":
        chosen |= {"n_steps": 4, "use_rms_prop": False, "learning_rate": _falling(3e-3)}
    else:
        chosen |= {"n_steps": 25, "n_epochs": 4, "learning_rate": _falling(2e-3)}
    if task.layout is not None:
        # Noise in the final policy is regret, but over a long horizon it keeps exploration alive.
        entropy = min(0.01, 0.002 * max(1, task.horizon / LONG))
        chosen |= {"learning_rate": _falling(8e-3), "ent_coef": entropy}
        if algorithm == "ppo":
            chosen["n_epochs"] = 2
    if _takes_whole_episodes(algorithm, task):
        chosen |= {
            "n_steps": task.horizon * math.ceil(100 / task.horizon),
            "learning_rate": _falling(0.015),
            "max_grad_norm": 100.0,
            "ent_coef": 0.007,
            "gae_lambda": 0.5,
        }
    return chosen


def _recurrent(gamma: float, task: Task) -> dict[str, Any]:
    return {
        "policy": "MlpLstmPolicy",
        "policy_kwargs": {"lstm_hidden_size": 48, "net_arch": []},
        "gamma": gamma,
        "gae_lambda": 0.3,
        "ent_coef": 0.01,
        "n_steps": min(task.horizon, 25),
        "n_epochs": 2,
        "learning_rate": _falling(1e-2),
    }


def online(algorithm: str, task: Task, given: dict[str, Any]) -> dict[str, Any]:
    """Within one episode there is too little data to learn the value of exploring: gamma is 0."""
    chosen: dict[str, Any] = {"gamma": 0.0, "learning_rate": 3e-3}
    if algorithm == "dqn":
        chosen |= {
            "buffer_size": min(task.horizon, 10**6),
            "learning_starts": 10,
            "train_freq": 4,
            "exploration_fraction": 0.15,
            "exploration_final_eps": 0.01,
        }
    elif algorithm == "a2c":
        chosen |= {"n_steps": 8, "ent_coef": 0.01}
    else:
        chosen |= {"n_steps": 16, "batch_size": 16, "n_epochs": 4}
    if task.layout and task.layout.n_context:
        if algorithm != "dqn":  # or an arm is given up before its contexts are found
            chosen["ent_coef"] = 0.1
    elif task.layout and (algorithm == "ppo" or task.layout.masked):
        chosen |= {"learning_rate": 0.02}
    else:  # in so few rounds, A2C and DQN gain nothing by sharing
        task = task._replace(layout=None)
    return _with_network(algorithm, task, chosen, given)


def _with_network(
    algorithm: str, task: Task, chosen: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    chosen = {"policy": "MlpPolicy", "device": "cpu", **chosen, **given}
    if task.layout is None:
        return chosen
    lookahead = min(task.horizon, 1 / max(1 - chosen["gamma"], 1e-15))
    return chosen | {
        "policy": SharedQPolicy if algorithm == "dqn" else SharedPolicy,
        "policy_kwargs": {"layout": tuple(task.layout), "lookahead": lookahead},
    }
