"""Pretraining: many episodes, on seeds that no comparison uses."""

import inspect
import warnings
from typing import Any

import gymnasium as gym
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper

from ts_gym.common import checks, notation
from ts_gym.envs import OnlineEnv, OnlineVectorEnv
from ts_gym.experiments.display import Display
from ts_gym.experiments.players.loop import private_copy
from ts_gym.experiments.players.pairing import make_env, plain_env
from ts_gym.protocol.feedback import Feedback
from ts_gym.protocol.problem import Problem
from ts_gym.rl import settings
from ts_gym.rl.adapter import VecEnvAdapter
from ts_gym.rl.isolation import seeded
from ts_gym.rl.layout import layout_of
from ts_gym.rl.spaces import CountedFromZero
from ts_gym.rules.rule import Unsuitable

FIRST_TRAINING_SEED = 2**63  # above every seed of `compare`


def train(
    algorithm: str,
    env: gym.Env[Any, Any] | str,
    *,
    steps: int | None = None,
    seed: int = 0,
    progress: bool | Display | None = None,
    **hyperparameters: Any,
) -> Any:
    """Train a Stable-Baselines3 model on many episodes of an environment, and return it.

    `PolicyAgent` plays the model. It keeps its training episodes, so it can `learn` again.

    Args:
        algorithm: "ppo", "a2c", "dqn" or "recurrent-ppo".
        env: An environment or its id.
        steps: The budget, rounded up to a whole rollout: by default from 300,000 to 2,700,000.
        seed: For the network and the training episodes.
        progress: As for `compare`.
        **hyperparameters: For SB3's constructor, in place of our tuned ones.
    """
    env = make_env(env)
    check_request(algorithm, env, steps, seed, hyperparameters)
    task = task_of(algorithm, env, hyperparameters)
    steps = int(steps or settings.steps(algorithm, task))
    copies = settings.copies(algorithm, task, steps, hyperparameters)
    plain = plain_env(env)
    if plain is not None:
        episodes: VecEnv = VecEnvAdapter(OnlineVectorEnv(plain, copies), infos=False)
    else:
        episodes = DummyVecEnv([lambda: CountedFromZero(private_copy(env))] * copies)
    chosen = settings.pretraining(algorithm, task, copies, hyperparameters)
    display = progress if isinstance(progress, Display) else Display(progress)
    with seeded(seed), display:
        model = build(algorithm, _Standardised(episodes, declared_problem(env)), chosen)
        episodes.seed(FIRST_TRAINING_SEED + (seed << 20))
        display.stage(f"Training {algorithm}", steps)
        model.learn(steps, callback=_Ticks(display))
    return model


def task_of(algorithm: str, env: gym.Env[Any, Any], given: dict[str, Any]) -> settings.Task:
    """The network is shared where it can be, unless the user has said anything about it."""
    may_share = algorithm != settings.RECURRENT and not given.keys() & {"policy", "policy_kwargs"}
    layout = layout_of(env) if may_share else None
    return settings.Task(Problem.horizon_of(env) or 1000, is_reactive(env), layout)


def check_request(
    algorithm: str, env: gym.Env[Any, Any], steps: Any, seed: Any, given: dict[str, Any]
) -> None:
    cls = settings.class_of(checks.one_of("algorithm", algorithm, settings.ALGORITHMS))
    if algorithm == "dqn" and not isinstance(env.action_space, gym.spaces.Discrete):
        raise ValueError("dqn needs a finite list of decisions. Agents that fit: ppo, a2c")
    problem = declared_problem(env)
    task = task_of(algorithm, env, given)
    if problem and problem.masked and (task.layout is None or algorithm == "dqn"):
        raise Unsuitable(
            f"{algorithm} cannot keep to the available arms here: ppo and a2c can, on their "
            "default network and with no wrapper that changes the observation. Or train "
            "sb3-contrib's MaskablePPO, and play it with ts_gym.rl.PolicyAgent"
        )
    if steps is not None:
        checks.whole("steps", steps, 1, 10**11)
    checks.whole("the training seed", seed, 0, 2**32 - 1)
    known = set(inspect.signature(cls).parameters) - {"env", "seed", "_init_setup_model"}
    ours = ["steps", "protocol", "train_env", "train_seed", "deterministic", "save"]
    notation.check_keywords(f"{algorithm} parameter", given, [*ours, *sorted(known)])
    if given:  # SB3 checks its settings with assertions, and only as it builds a model
        try:
            with seeded(0), warnings.catch_warnings(action="ignore"):
                spaces = DummyVecEnv([lambda: CountedFromZero(Spaces(env))] * 2)
                build(algorithm, spaces, settings.pretraining(algorithm, task, 2, given))
        except (AssertionError, TypeError, ValueError) as error:
            raise ValueError(f"Stable-Baselines3 refuses {given}: {error!r}") from None


class Spaces(gym.Env[Any, Any]):
    """Shows SB3 an environment's spaces. It is never stepped, so no round goes uncounted."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self.observation_space = env.observation_space
        self.action_space = env.action_space


def build(algorithm: str, env: Any, hyperparameters: dict[str, Any]) -> Any:
    return settings.class_of(algorithm)(env=env, **hyperparameters)


def declared_problem(env: gym.Env[Any, Any]) -> Problem | None:
    return env.unwrapped.problem if isinstance(env.unwrapped, OnlineEnv) else None


def reward_scaling(problem: Problem | None) -> tuple[float, float]:
    """The centre and the unit that bring rewards to a size of about 1."""
    ends = problem.payoff_range if problem else None
    if ends is None:
        return 0.0, 2 * problem.noise if problem and problem.noise else 1.0
    low, high = ends
    return low / 2 + high / 2, (high - low) or 1.0


def is_reactive(env: gym.Env[Any, Any]) -> bool:
    """Whether what is played can change what is seen or paid later."""
    base = env.unwrapped
    if not isinstance(base, OnlineEnv):
        return True
    return (
        base.problem.feedback is not Feedback.FULL
        or not base.setting.oblivious
        or bool(base.problem.switching_cost)
    )


class _Standardised(VecEnvWrapper):
    def __init__(self, episodes: VecEnv, problem: Problem | None) -> None:
        super().__init__(episodes)
        self.problem = problem
        self.centre, self.unit = reward_scaling(problem)

    def __reduce__(self) -> tuple[Any, ...]:
        """SB3's wrappers cannot be unpickled as they are, and a model travels with this one."""
        return type(self), (self.venv, self.problem)

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, ended, infos = self.venv.step_wait()
        return observations, (rewards - self.centre) / self.unit, ended, infos


class _Ticks(BaseCallback):
    def __init__(self, display: Display) -> None:
        super().__init__()
        self.display = display

    def _on_step(self) -> bool:
        self.display.tick(self.model.n_envs)
        return True
