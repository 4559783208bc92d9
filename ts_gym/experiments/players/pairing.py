"""From what users pass to `compare` to players, each on the fastest path that skips nothing."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import partial
from types import MethodType
from typing import Any

import gymnasium as gym
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from ts_gym import ENVIRONMENTS, envs, registry
from ts_gym.common import checks, notation
from ts_gym.common.arrays import Ints
from ts_gym.common.learners import require_learner
from ts_gym.envs import OnlineEnv, OnlineVectorEnv
from ts_gym.experiments.players.batched import BatchedPlayer
from ts_gym.experiments.players.compiled import CompiledPlayer, knows_the_range
from ts_gym.experiments.players.fast_forward import FastForwardPlayer
from ts_gym.experiments.players.loop import LoopPlayer, private_copy
from ts_gym.experiments.players.one_copy import OneCopy, OneCopyPlayer
from ts_gym.experiments.players.outside import ends_on_a_random_step
from ts_gym.experiments.players.player import BringsPlayer, Player
from ts_gym.experiments.players.recommendations import has_fixed_means, recommends_by_merits
from ts_gym.protocol.problem import Problem
from ts_gym.rules.agent import Agent

LONGEST_OPEN_EPISODE = 10**6


def make_env(env: Any, **options: Any) -> gym.Env[Any, Any]:
    """The environment itself, or a new one from its id."""
    if isinstance(env, str):
        name = env.removeprefix("ts_gym:")
        if ":" not in name and name not in gym.registry:
            checks.one_of("environment", name, ENVIRONMENTS)
        try:
            return gym.make(name, **options)
        except TypeError as error:
            raise TypeError(_explain(name, str(error))) from None
    if not isinstance(env, gym.Env):
        raise TypeError(f"env must be an id or a single environment, not {env!r:.80}")
    return env


def _explain(name: str, message: str) -> str:
    """Gymnasium's complaint about an option, without its list of every argument."""
    unknown = re.search(r"unexpected keyword argument '(\w+)'", message)
    if unknown and name in ENVIRONMENTS:
        builder = getattr(envs, ENVIRONMENTS[name])
        inherited = [] if isinstance(builder, type) else notation.keywords(envs.LinearExpertsEnv)
        notation.check_keywords(
            f"{name} option", unknown.groups(), notation.keywords(builder) + inherited
        )
    return message.partition(" was raised from the environment creator")[0]


def _plays_as(env: Any, cls: Any) -> bool:
    """Whether its `step` and `reset` are this class's own."""
    return all(getattr(env, m) == MethodType(getattr(cls, m), env) for m in ("step", "reset"))


def plain_env(env: gym.Env[Any, Any]) -> OnlineEnv | None:
    """Our own environment, if nothing but `gym.make`'s checks stands around it or overrides it."""
    while isinstance(env, gym.Wrapper):
        checker = type(env) in (OrderEnforcing, PassiveEnvChecker)
        if not checker or not _plays_as(env, type(env)):
            return None
        env = env.env
    return env if isinstance(env, OnlineEnv) and _plays_as(env, OnlineEnv) else None


def horizon_of(env: gym.Env[Any, Any], chosen: Ints | None = None) -> int:
    """The declared number of rounds, or else a guess that leaves room for chosen checkpoints."""
    horizon = Problem.horizon_of(env)
    if horizon is not None:
        return horizon
    # The last checkpoint stands for each run's end, so it must come after all that were chosen.
    return max(_length_of_random_play(env), 0 if chosen is None else int(chosen[-1]) + 1)


def _length_of_random_play(env: gym.Env[Any, Any]) -> int:
    trial = private_copy(env)
    trial.reset(seed=0)
    trial.action_space.seed(0)
    for t in range(1, LONGEST_OPEN_EPISODE):
        if ends_on_a_random_step(trial):
            return t
    raise ValueError("the environment does not end: use gym.make(..., max_episode_steps=T)")


def pair(env: gym.Env[Any, Any], agent: Any, seed: int, fast_forward: bool = False) -> Player:
    """Check that an agent can play an environment, and choose how."""
    factory, parameters = registry.resolve(agent)
    if "seed" in parameters:
        raise ValueError("each run seeds its own agent: give seed= to compare instead")
    if isinstance(factory, type) and issubclass(factory, BringsPlayer) and not fast_forward:
        return factory.make_player(env, seed=seed, **parameters)
    build = partial(factory, **parameters)
    plain = plain_env(env)
    if registry.is_batched(agent):
        if fast_forward:
            raise _cannot_skip(agent)
        return _pair_batched(env, plain, build, seed)
    example = _unbatched(build, env, seed)
    is_new = type(example) is factory  # and not one that a function has prepared
    if plain is not None and is_new and isinstance(example, Agent) and _compiles(example, plain):
        if not fast_forward:
            return CompiledPlayer(plain, example)
        if type(example).fast_forward is not Agent.fast_forward and not plain.problem.is_late:
            return FastForwardPlayer(plain, example)
    if fast_forward:
        raise _cannot_skip(agent)
    return LoopPlayer(env, build, example, plain is not None)


def _unbatched(build: Any, env: gym.Env[Any, Any], seed: int) -> Any:
    try:
        return require_learner(build(env, seed=seed))
    except AttributeError as error:
        if error.name not in ("num_envs", "single_action_space", "single_observation_space"):
            raise
        raise TypeError(
            f"{error}: to be built on a vector environment, the agent's class, or the function "
            "that makes it, needs the attribute batched = True"
        ) from error


def _pair_batched(env: gym.Env[Any, Any], plain: OnlineEnv | None, build: Any, seed: int) -> Player:
    if plain is None:
        example = OneCopy(build, env, seed=seed).agent
        return OneCopyPlayer(env, build, example)
    example = require_learner(build(OnlineVectorEnv(plain, 1), seed=[seed]))
    return BatchedPlayer(plain, build, type(example).__name__, protocol="")


def _cannot_skip(agent: Any) -> ValueError:
    return ValueError(
        f"fast_forward cannot serve {label_of(agent)} here: "
        "it needs gaussian-ts on a plain BernoulliBandit-v0"
    )


def _compiles(agent: Agent, env: OnlineEnv) -> bool:
    """Whether a run needs no Python: neither the user's, nor the check of each reward's range."""
    in_range = knows_the_range(agent, env) or not agent.uses_range
    skips_recommend = has_fixed_means(env) and not recommends_by_merits(agent)
    return env.is_compiled and agent.is_only_its_rule() and in_range and not skips_recommend


def label_of(agent: Any) -> str:
    if isinstance(agent, str):
        return agent
    factory, parameters = registry.resolve(agent)
    name = registry.name_of(factory) or getattr(factory, "__name__", type(factory).__name__)
    simple = {k: v for k, v in parameters.items() if isinstance(v, str | int | float | tuple)}
    return notation.spell(name, simple) if simple else name.strip("<>")


def labelled(agents: Any) -> dict[str, Any]:
    """The agents by label. Equal labels are numbered."""
    if isinstance(agents, Mapping):
        pairs = [(str(label), agent) for label, agent in agents.items()]
    else:
        pairs = [(label_of(agent), agent) for agent in checks.one_or_many(agents)]
    if not pairs:
        raise ValueError("give at least one agent")
    found: dict[str, Any] = {}
    uses: Counter[str] = Counter()
    for label, agent in pairs:
        unique = label
        while unique in found:
            uses[label] += 1
            unique = f"{label} ({uses[label] + 1})"
        found[unique] = agent
    return found
