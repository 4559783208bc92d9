"""A trained Stable-Baselines3 model behind `act` and `update`."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.distributions import DiagGaussianDistribution

from ts_gym.common.arrays import Floats
from ts_gym.common.learners import NeedsEnvironment, TakesArrivals
from ts_gym.common.origin import is_ours
from ts_gym.envs import OnlineEnv
from ts_gym.envs.observations import Totals
from ts_gym.experiments.players.batched import BatchedPlayer
from ts_gym.experiments.players.loop import LoopPlayer
from ts_gym.experiments.players.pairing import plain_env
from ts_gym.experiments.players.player import BringsPlayer, Player
from ts_gym.numerics.random import normals, uniforms
from ts_gym.numerics.seeds import KeyChain, Role, Seeds, lane_seeds
from ts_gym.protocol.problem import Problem
from ts_gym.rl.isolation import seeded
from ts_gym.rl.network import Network
from ts_gym.rl.recap import Recap, observations_of_totals, recappable
from ts_gym.rl.spaces import from_network, single_spaces, to_network
from ts_gym.rules.rule import Law


class PolicyAgent(TakesArrivals, NeedsEnvironment, BringsPlayer):
    """A trained Stable-Baselines3 model as an agent, which learns nothing more.

    A recurrent policy keeps its state from round to round.

    Args:
        env: An environment or a vector environment with the model's spaces. A network that all
            arms share can also play another number of them.
        model: Any SB3 model.
        deterministic: Play the likeliest action instead of sampling.
        seed: For the sampling, one for each copy. An integer s means s + i for copy i.
    """

    def __init__(
        self, env: Any, model: Any, *, deterministic: bool = False, seed: Any = None
    ) -> None:
        if not isinstance(model, BaseAlgorithm):
            raise TypeError(f"model must be a Stable-Baselines3 model, not {model!r:.80}")
        self._network = Network(env, model)
        self._observation_space, self._action_space = single_spaces(env)
        self.deterministic = bool(deterministic)
        self.horizon = Problem.horizon_of(env)
        self.copies = env.num_envs if isinstance(env, gym.vector.VectorEnv) else None
        self.protocol = f"pretrained, {model.num_timesteps:,} steps"
        self._recapped = None if self.copies else recappable(env)
        self._seeds: Seeds | None = None
        self.reset(seed)

    @property
    def model(self) -> Any:
        """The Stable-Baselines3 model."""
        return self._network.model

    def reset(self, seed: Any = None) -> None:
        """Start a new episode. The policy stays as it is."""
        self._seeds = lane_seeds(seed, self.copies or 1, self._seeds)
        self._keys = KeyChain(self._seeds, Role.AGENT)
        self._memory = None
        self._acts = 0
        self._recap = None if self._recapped is None else Recap(self._recapped)

    def act(self, observation: Any = None) -> Any:
        """The action for this observation, which is required: one for each copy, in a batch."""
        if self._acts == self.horizon:
            raise RuntimeError(
                f"all {self.horizon} rounds are played: call reset() before the next"
            )
        actions = from_network(self._action_space, self._choose(self.admit(observation)))
        self._acts += 1
        space = self._action_space
        if isinstance(space, gym.spaces.Box):
            actions = np.clip(actions, space.low, space.high).astype(space.dtype)
        if self.copies:
            return actions
        return actions[0] if actions.ndim > 1 else int(actions[0])

    def admit(self, observation: Any) -> Any:
        """The observation, checked, as the batch that the network takes."""
        if observation is None:
            raise ValueError("a policy needs the observation: pass it in")
        batch = np.asarray(observation) if self.copies else np.asarray(observation)[None]
        if batch.shape != (len(self._keys), *(self._observation_space.shape or ())):
            raise ValueError(f"the observation has the wrong shape, {np.shape(observation)}")
        if not np.isfinite(batch).all():
            raise ValueError("the observation must be finite")
        return to_network(self._observation_space, batch)

    def update(self, action: Any, reward: Any, feedback: Any = None) -> None:
        """The next observation tells the policy all that it uses, so nothing here is required."""
        if self._recap is not None:
            try:
                self._recap.update(action, reward, feedback)
            except (TypeError, ValueError):  # so `probabilities` will ask for the observation
                self._recap = None

    def probabilities(self, observation: Any = None) -> Floats:
        """The chance of each arm next round.

        A single agent on arms or experts can do without the observation, if it has had every
        update and there is no wrapper, context, mask or delay.
        """
        if not self._network.has_chances:
            raise ValueError(f"{self!r} has no probabilities on {self._action_space}")
        if observation is None and self._recap is not None:
            observation = self._recap.observation()
        batch = self.admit(observation)
        chances, _ = self._network.chances(batch, self._memory, self.deterministic)
        return chances if self.copies else chances[0]

    def law_on_totals(self) -> Law | None:
        """Its chances as a function of the round and the experts' totals, if they are one."""
        env = self._recapped
        network = self._network
        if env is None or env.observer is not Totals or network.is_recurrent:
            return None
        plays_the_network = network.has_chances and is_ours(type(self))
        return partial(self._chances_of_totals, env) if plays_the_network else None

    def _chances_of_totals(self, env: OnlineEnv, rounds: Any, totals: Floats) -> Floats:
        observations = observations_of_totals(env, rounds, totals)
        return self._network.chances(observations, None, self.deterministic)[0].T

    def _choose(self, batch: Any) -> Any:
        """Unclipped actions. Each copy samples from its own stream, whatever the batch."""
        model = self.model
        keys = self._keys.take()
        if self._network.has_chances:
            chances, self._memory = self._network.chances(batch, self._memory, self.deterministic)
            running = chances.cumsum(1)
            return (running[:, :-1] <= uniforms(keys, 1).T * running[:, -1:]).sum(1)
        if self.deterministic:
            actions, self._memory = model.predict(batch, self._memory, deterministic=True)
        elif type(getattr(model.policy, "action_dist", None)) is DiagGaussianDistribution:
            law, self._memory = self._network.distribution(batch, self._memory)
            noise = normals(keys, law.mean.shape[1]).T
            actions = law.mean.cpu().numpy() + law.stddev.cpu().numpy() * noise
        else:
            with seeded(int(keys[0])):
                actions, self._memory = model.predict(batch, self._memory, deterministic=False)
        return actions

    def __repr__(self) -> str:
        return f"PolicyAgent({type(self.model).__name__}, deterministic={self.deterministic})"

    @classmethod
    def make_player(cls, env: gym.Env[Any, Any], *, seed: int, **parameters: Any) -> Player:
        """How `compare` runs it: in batches, where the environment has a native vector form."""
        factory: Any = partial(cls, **parameters)
        example = factory(env, seed=seed)
        plain = plain_env(env)
        if plain is None or cls is not PolicyAgent:
            return LoopPlayer(env, factory, example, False)
        return BatchedPlayer(plain, factory, repr(example), example.protocol)
