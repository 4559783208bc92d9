"""From a learner's name to its mixer."""

from typing import Any

from ts_gym import registry
from ts_gym.blends.auto import AGENTS, Auto
from ts_gym.blends.mixers import Gradient, Mixer
from ts_gym.blends.row import Row
from ts_gym.common import checks
from ts_gym.common.learners import GivesChances, Learner, NeedsEnvironment
from ts_gym.protocol.feedback import Feedback
from ts_gym.protocol.problem import Problem
from ts_gym.rules.agent import Agent
from ts_gym.rules.rule import Unsuitable

OWN = ("auto", "average", "uniform")
"""The learners that are no agent, or need none."""


def can_blend(learner: Any) -> bool:
    """Whether it learns chances from every expert's reward, and not from its own draws."""
    if isinstance(learner, str) and learner in OWN:
        return True
    if isinstance(learner, str) and not {"(", ":"} & set(learner):
        checks.one_of("learner", learner, [*OWN[:2], *registry.agent_names(), *registry.TRAINED])
    kind = type(learner) if _is_built(learner) else registry.resolve(learner)[0]
    if not isinstance(kind, type):  # a factory shows what it makes only when it is called
        return True
    if not issubclass(kind, GivesChances) or issubclass(kind, NeedsEnvironment):
        return False
    return not issubclass(kind, Agent) or kind.needs is Feedback.FULL


def _is_built(learner: Any) -> bool:
    return isinstance(learner, Learner) and not isinstance(learner, type)


def agents_for(learner: Any, problem: Problem, seed: Any) -> list[Any]:
    """The agents within a learner: none for the average, and two for `auto`."""
    if isinstance(learner, str) and learner in OWN:
        names = AGENTS if learner == "auto" else ()
        return [registry.make_agent(name, Problem(problem.decisions), seed=0) for name in names]
    agent = learner
    if can_blend(learner) and not _is_built(learner):
        try:
            agent = registry.make_agent(learner, problem, seed=seed)
        except Unsuitable as error:  # most of the agents that it names instead cannot blend
            need = str(error).partition(". Agents that fit")[0]
            raise Unsuitable(f"{need}. 'auto', 'mlpol' and 'boa' need nothing") from None
    if not _is_built(agent) or not can_blend(agent):
        raise CannotBlend(
            f"{learner!r:.80} cannot blend: that takes a full-feedback agent with "
            "probabilities(), such as 'mlpol', 'boa' or 'adahedge', or else 'auto'"
        )
    return [agent]


class CannotBlend(ValueError):
    pass


def mixer_of(row: Row, agents: list[Any]) -> Mixer:
    for agent in agents:
        if isinstance(agent, Agent) and agent.turn.feedback.shape != (row.n, 1):
            raise ValueError(f"the learner must be a single agent for {row.n} experts")
    if len(agents) == 1:
        return Gradient(row, agents[0])
    return Auto(row, agents) if agents else Mixer(row)
