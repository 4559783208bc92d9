"""`ppo`, `a2c`, `dqn` and `recurrent-ppo` as agents."""

import os
from functools import partial
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from ts_gym.common import checks, notation
from ts_gym.common.arrays import Floats, Ints
from ts_gym.common.files import replacing
from ts_gym.common.learners import NeedsEnvironment, TakesArrivals
from ts_gym.common.origin import is_ours
from ts_gym.envs import OnlineEnv, OnlineVectorEnv
from ts_gym.experiments.display import Display
from ts_gym.experiments.players.loop import LoopPlayer
from ts_gym.experiments.players.pairing import make_env
from ts_gym.experiments.players.player import BringsPlayer, Measures, Player, Tick
from ts_gym.protocol.problem import Problem
from ts_gym.rl import settings
from ts_gym.rl.network import check_fit
from ts_gym.rl.online import OnlineLearner
from ts_gym.rl.policy_agent import PolicyAgent
from ts_gym.rl.training import check_request, is_reactive, task_of, train
from ts_gym.rules.rule import Law


class Plan:
    """How an algorithm is to learn on an environment. `TrainedAgent` describes the parameters."""

    def __init__(
        self,
        algorithm: str,
        env: Any,
        *,
        protocol: str | None = None,
        steps: int | None = None,
        train_env: Any = None,
        train_seed: int | None = None,
        deterministic: bool | None = None,
        save: str | os.PathLike[str] | None = None,
        progress: bool | None = None,
        **hyperparameters: Any,
    ) -> None:
        tested = env.single if isinstance(env, OnlineVectorEnv) else env
        if not isinstance(tested, gym.Env):
            raise TypeError(f"{algorithm} needs an environment to train on, not {env!r:.80}")
        self.train_env = tested if train_env is None else make_env(train_env)
        check_request(algorithm, self.train_env, steps, train_seed or 0, hyperparameters)
        ours = tested.unwrapped if isinstance(tested.unwrapped, OnlineEnv) else None
        fixed = ours is None or ours.setting.fixed_instance
        if protocol is None:
            protocol = "online" if fixed and train_env is None else "pretrained"
        self.online = checks.one_of("protocol", protocol, ("pretrained", "online")) == "online"
        if self.online and algorithm == settings.RECURRENT:
            raise ValueError(
                f"{algorithm} learns across episodes, so it cannot play online, the default on "
                "one fixed instance: give a train_env= whose problem is drawn again at each reset"
            )
        if self.online and (steps, train_env, train_seed, save, deterministic) != (None,) * 5:
            raise ValueError(
                "steps, train_env, train_seed, deterministic and save are for "
                "protocol='pretrained'. Online, the default on one fixed instance, an agent gets "
                "only the episode's own rounds: to pretrain elsewhere, give train_env="
            )
        task = task_of(algorithm, self.train_env, hyperparameters)
        if not self.online:
            check_fit(tested, self.train_env, task.layout, "train_env")
        if save is not None and not os.path.isdir(os.path.dirname(os.path.abspath(save))):
            raise ValueError(
                f"cannot save the model as {os.fspath(save)!r}: there is no such folder"
            )
        if deterministic is None:
            deterministic = algorithm == "dqn" or not any(
                map(is_reactive, (tested, self.train_env))
            )
        self.algorithm = algorithm
        self.hyperparameters = hyperparameters
        self.deterministic = deterministic
        self.steps, self.train_seed = steps or settings.steps(algorithm, task), train_seed or 0
        self.path, self.progress = save, progress
        same = _same_problem(tested, self.train_env)
        self.where = " elsewhere" if not same else " on the test problem" if fixed else ""
        given = {} if self.online else {"steps": int(self.steps), "train_seed": self.train_seed}
        plain = {k: v for k, v in hyperparameters.items() if isinstance(v, int | float | str)}
        self.description = notation.spell(
            settings.ALGORITHMS[algorithm].partition(":")[2],
            {"protocol": protocol, **given, **plain},
        )

    def pretrain(self, display: Display | None = None) -> Any:
        model = train(
            self.algorithm,
            self.train_env,
            steps=self.steps,
            seed=self.train_seed,
            progress=display or self.progress,
            **self.hyperparameters,
        )
        if self.path is not None:
            with replacing(self.path) as file:
                model.save(file)
        return model

    def protocol(self, model: Any) -> str:
        return "online" if self.online else f"pretrained{self.where}, {model.num_timesteps:,} steps"


def _same_problem(first: gym.Env[Any, Any], second: gym.Env[Any, Any]) -> bool:
    """Whether two environments were made alike, apart from their horizons."""
    specs = [env.unwrapped.spec for env in (first, second)]
    if first.unwrapped is second.unwrapped or not (specs[0] and specs[1]):
        return first.unwrapped is second.unwrapped
    ours: dict[str, Any]
    theirs: dict[str, Any]
    ours, theirs = ({**spec.kwargs, "id": spec.id, "horizon": None} for spec in specs if spec)
    return all(np.array_equal(ours.get(key, ()), theirs.get(key, ())) for key in ours | theirs)


class TrainedAgent(TakesArrivals, NeedsEnvironment, BringsPlayer):
    """An agent trained by Stable-Baselines3. Its SB3 model is `model`.

    Args:
        protocol: "pretrained" trains first, on many episodes. "online" learns from scratch within
            the episode, and is the default where the problem is one fixed instance or not ours.
        steps: The budget for pretraining.
        train_env: Another environment, or its id, to pretrain on.
        train_seed: Seeds the pretraining. `seed` affects only the episode.
        deterministic: Whether the pretrained policy plays its likeliest action. By default it
            does where there is nothing to explore and no one watching, and DQN always does.
        save: Where to write the pretrained model, for SB3's `load`.
        hyperparameters: For SB3's constructor, in place of our tuned ones. `policy="MlpPolicy"`
            gives SB3's plain network, in place of one that all arms share.
    """

    algorithm: ClassVar[str]

    def __init__(self, env: Any, *, seed: Any = None, **parameters: Any) -> None:
        plan = self._plan = Plan(self.algorithm, env, **parameters)
        self._horizon, self._acts = Problem.horizon_of(env), 0
        self._inner: OnlineLearner | PolicyAgent = (
            OnlineLearner(self.algorithm, env, plan.hyperparameters, seed)
            if plan.online
            else PolicyAgent(env, plan.pretrain(), deterministic=plan.deterministic, seed=seed)
        )
        self.protocol = plan.protocol(self.model)

    @property
    def model(self) -> Any:
        return self._inner.model

    def act(self, observation: Any = None) -> Any:
        """The policy's action for this observation."""
        if self._acts == self._horizon:
            raise RuntimeError(
                f"all {self._horizon} rounds are played: call reset() before the next"
            )
        action = self._inner.act(observation)
        self._acts += 1
        return action

    def probabilities(self, observation: Any = None) -> Floats:
        """The chance of each arm next round, as `PolicyAgent` gives it."""
        return self._pretrained().probabilities(observation)

    def law_on_totals(self) -> Law | None:
        return self._pretrained().law_on_totals() if is_ours(type(self)) else None

    def _pretrained(self) -> PolicyAgent:
        if isinstance(self._inner, OnlineLearner):
            raise ValueError(
                "the chances of an online network depend on its own draws. It plays online on one "
                "fixed instance, such as a table, unless you give it a train_env="
            )
        return self._inner

    def update(self, action: Any, reward: Any, feedback: Any = None) -> None:
        """Take in a round. Only an online agent learns from it."""
        self._inner.update(action, reward, feedback)

    def reset(self, seed: Any = None) -> None:
        """Start a new episode: a pretrained policy stays, and an online one starts from scratch."""
        self._inner.reset(seed)
        self._acts = 0

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for SB3's `load`. That format runs code, so `load_agent` refuses it."""
        with replacing(path) as file:
            self.model.save(file)

    def __repr__(self) -> str:
        return self._plan.description

    @classmethod
    def make_player(cls, env: gym.Env[Any, Any], *, seed: int, **parameters: Any) -> Player:
        """How `compare` runs it: pretraining happens once, for all runs."""
        plan = Plan(cls.algorithm, env, **parameters)
        if not plan.online and cls.__module__ == __name__:
            return _PretrainedPlayer(env, plan)
        factory: Any = partial(cls, **parameters)
        player = LoopPlayer(env, factory, factory(env, seed=seed), False)
        player.description = plan.description
        return player


class PPOAgent(TrainedAgent):
    """Proximal policy optimisation, by Stable-Baselines3."""

    algorithm = "ppo"


class A2CAgent(TrainedAgent):
    """Advantage actor-critic, by Stable-Baselines3."""

    algorithm = "a2c"


class DQNAgent(TrainedAgent):
    """A deep Q-network, by Stable-Baselines3. It needs a finite list of decisions."""

    algorithm = "dqn"


class RecurrentPPOAgent(TrainedAgent):
    """PPO with an LSTM, by sb3-contrib. On `observation="feedback"` it is Duan et al.'s RL^2."""

    algorithm = settings.RECURRENT


class _PretrainedPlayer(Player):
    portable, trains = False, True
    width = 512

    def __init__(self, env: gym.Env[Any, Any], plan: Plan) -> None:
        self.env, self.plan, self.description = env, plan, plan.description

    def prepare(self, display: Display) -> None:
        model = self.plan.pretrain(display)
        model.env = model.rollout_buffer = model.replay_buffer = None  # only the policy travels
        self.protocol = self.plan.protocol(model)
        self.trained = PolicyAgent.make_player(
            self.env, seed=0, model=model, deterministic=self.plan.deterministic
        )

    def play(self, seeds: Ints, rounds: Ints, tick: Tick) -> Measures:
        return self.trained.play(seeds, rounds, tick)
