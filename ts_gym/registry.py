"""Agents by name. The library reaches its agents only through here."""

import pkgutil
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from ts_gym.common import checks, notation
from ts_gym.common.learners import Learner

Factory = Callable[..., Any]

_AGENTS: dict[str, str | Factory] = {
    "tsg": "ts_gym_agents:TSG",
    "ada-tsg": "ts_gym_agents:AdaTSG",
    "fpl": "ts_gym_agents:FPL",
    "fpl-star": "ts_gym_agents:FPLStar",
    "fll": "ts_gym_agents:FLL",
    "fll-star": "ts_gym_agents:FLLStar",
    "ftl": "ts_gym_agents:FTL",
    "hedge": "ts_gym_agents:Hedge",
    "adahedge": "ts_gym_agents:AdaHedge",
    "fixed-share": "ts_gym_agents:FixedShare",
    "mlpol": "ts_gym_agents:MLpol",
    "boa": "ts_gym_agents:BOA",
    "minimax": "ts_gym_agents:Minimax",
    "comb-ts": "ts_gym_agents:CombinatorialTS",
    "comb-gaussian-ts": "ts_gym_agents:CombinatorialGaussianTS",
    "fpl-gr": "ts_gym_agents:FPLGR",
    "gaussian-ts": "ts_gym_agents:GaussianTS",
    "beta-ts": "ts_gym_agents:BetaTS",
    "discounted-ts": "ts_gym_agents:DiscountedTS",
    "student-ts": "ts_gym_agents:StudentTS",
    "top-two-ts": "ts_gym_agents:TopTwoTS",
    "ucb1": "ts_gym_agents:UCB1",
    "kl-ucb": "ts_gym_agents:KLUCB",
    "bayes-ucb": "ts_gym_agents:BayesUCB",
    "gittins": "ts_gym_agents:Gittins",
    "moss": "ts_gym_agents:MOSS",
    "sw-ucb": "ts_gym_agents:SlidingWindowUCB",
    "epsilon-greedy": "ts_gym_agents:EpsilonGreedy",
    "exp3": "ts_gym_agents:Exp3",
    "tsallis-inf": "ts_gym_agents:TsallisINF",
    "lin-ts": "ts_gym_agents:LinTS",
    "lin-ucb": "ts_gym_agents:LinUCB",
    "logistic-ts": "ts_gym_agents:LogisticTS",
    "uniform": "ts_gym_agents:Uniform",
}
BUILT_IN = tuple(_AGENTS)
TRAINED = {
    "ppo": "ts_gym.rl:PPOAgent",
    "a2c": "ts_gym.rl:A2CAgent",
    "dqn": "ts_gym.rl:DQNAgent",
    "recurrent-ppo": "ts_gym.rl:RecurrentPPOAgent",
}
"""Agents that need the extra `rl`, and are imported only when asked for by name."""


def register_agent(name: str, factory: str | Factory) -> None:
    """Give your own agent a short name, which `compare`, `make_agent` and studies then accept.

    The name lasts until Python exits. Registering it again replaces the earlier agent.

    Args:
        name: Lower-case letters, digits and "-". It cannot be a built-in agent's.
        factory: A class, a `factory(env, seed=...)`, or "module:Name" for either.
    """
    if not re.fullmatch(r"[a-z][a-z0-9-]*", name):
        raise ValueError(f"an agent's name is lower-case letters, digits and '-', not {name!r}")
    if name in TRAINED or name in BUILT_IN:
        raise ValueError(f"the name {name!r} belongs to a built-in agent")
    _AGENTS[name] = factory


def agent_names() -> list[str]:
    """The registered names, without those that need the extra `rl`."""
    return list(_AGENTS)


def name_of(factory: Any) -> str | None:
    """The short name of exactly this class or factory."""
    module = getattr(factory, "__module__", "")
    package = module.rpartition(".")[0]
    paths = {f"{home}:{getattr(factory, '__qualname__', '')}" for home in (module, package)}
    for name, entry in (_AGENTS | TRAINED).items():
        if entry is factory or (isinstance(entry, str) and entry in paths):
            return name
    return None


def resolve(agent: str | Factory) -> tuple[Factory, dict[str, Any]]:
    """The factory and parameters in a name, "name(key=value)", "module:Name", class or partial."""
    if isinstance(agent, partial) and not agent.args:
        return agent.func, dict(agent.keywords)
    if callable(agent):
        return agent, {}
    if not isinstance(agent, str):
        hint = ": pass its class, as each run needs a new one" if isinstance(agent, Learner) else ""
        raise TypeError(f"an agent must be a name, a class or a factory, not {agent!r:.80}{hint}")
    name, parameters = notation.parse(agent)
    known = {**_AGENTS, **TRAINED}
    entry = name if ":" in name else known[checks.one_of("agent", name, known)]
    try:
        factory = pkgutil.resolve_name(entry) if isinstance(entry, str) else entry
    except Exception as error:  # importing runs the user's module, which may raise anything
        if name in TRAINED:
            raise
        raise ValueError(f"cannot load the agent {name!r}: {error!r}") from error
    if not callable(factory):
        raise TypeError(f"{name!r} is not a class or a factory")
    return factory, parameters


def is_batched(agent: str | Factory) -> bool:
    """Whether it, or what it resolves to, is marked as playing many runs at once."""
    factory, _ = resolve(agent)
    return any(getattr(each, "batched", False) is True for each in (agent, factory))


def make_agent(name: str | Factory, env: Any, **parameters: Any) -> Any:
    """Build an agent for an environment, a vector environment or a `Problem`.

    Args:
        name: A name such as "hedge", one with parameters such as "hedge(eta=0.5)", "module:Name",
            a class or a factory. `ts-gym list` shows the built-in names.
        env: What the agent will play. Parameters that are left out are set from it.
        **parameters: The agent's own, such as `seed`. They overrule those in `name`.

    >>> import ts_gym
    >>> make_agent("hedge", ts_gym.Problem(3), eta=0.5)
    Hedge(eta=0.5)
    """
    factory, given = resolve(name)
    return factory(env, **{**given, **parameters})
