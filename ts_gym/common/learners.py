"""What is asked of any agent, ours or a user's, and the Gymnasium loop that plays it."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, Protocol, runtime_checkable

from ts_gym.common.arrivals import Arrivals


@runtime_checkable
class Learner(Protocol):
    def act(self, observation: Any) -> Any: ...

    def update(self, action: Any, reward: Any, feedback: Any) -> None: ...


@runtime_checkable
class Resettable(Protocol):
    def reset(self, seed: Any = None) -> None: ...


@runtime_checkable
class GivesChances(Protocol):
    def probabilities(self) -> Any: ...


@runtime_checkable
class Trained(Protocol):
    protocol: str
    """How it was trained."""


class NeedsEnvironment:
    """An agent that reads observations, so that a table of rewards alone cannot drive it."""

    def law_on_totals(self) -> Callable[[Any, Any], Any] | None:
        """Its chances as a function of the round and the totals, if they depend on no more.

        Unlike a rule's `exact_law`, they may change when all totals rise alike.
        """
        return None


class TakesArrivals:
    """An agent whose `update` is called once a step, however many outcomes that step brings."""

    def takes_arrivals(self) -> bool:
        return True

    def chance_of_action(self) -> Any:
        """The chance that its latest action had, if its `update` will need that."""
        return None


def require_learner(agent: Any) -> Any:
    if not isinstance(agent, Learner):
        raise TypeError(f"an agent needs the methods act and update, and {agent!r:.80} lacks one")
    return agent


def play_rounds(env: Any, agent: Learner, observation: Any) -> Iterator[tuple[Any, ...]]:
    """Play for as long as asked, and give each round's action followed by what `step` returned."""
    act, step, update = agent.act, env.step, agent.update
    courier = _Courier(agent)
    while True:
        shown, action = observation, act(observation)
        observation, reward, terminated, truncated, info = step(action)
        feedback = info.get("feedback")
        if type(feedback) is Arrivals:
            courier.deliver(shown, action, reward, feedback)
        elif courier.names_observation:
            update(action, reward, feedback, observation=shown)  # type: ignore[call-arg]
        else:
            update(action, reward, feedback)
        yield action, observation, reward, terminated, truncated, info


class _Courier:
    """Gives late outcomes to an agent: as they come, or else as one ordinary update for each."""

    def __init__(self, agent: Learner) -> None:
        self.agent = agent
        self.takes_arrivals = isinstance(agent, TakesArrivals) and agent.takes_arrivals()
        self.keywords = set() if self.takes_arrivals else keywords_of(agent.update)
        self.names_observation = "observation" in self.keywords
        self.waiting: dict[int, dict[str, Any]] = {}

    def deliver(self, shown: Any, action: Any, reward: Any, arrivals: Arrivals) -> None:
        """`shown` is the observation as the agent saw it, which a wrapper may have changed."""
        agent = self.agent
        if self.takes_arrivals:
            agent.update(action, reward, arrivals)
            return
        arrivals.check_step(action, reward)
        known = {"observation": shown}
        if isinstance(agent, TakesArrivals) and (chance := agent.chance_of_action()) is not None:
            known["propensity"] = chance
        self.waiting[arrivals.round] = known
        for arrival in arrivals:
            known = self.waiting.pop(arrival.round, {"observation": arrival.observation})
            taken = {name: known[name] for name in known if {name, "**"} & self.keywords}
            agent.update(arrival.action, arrival.reward, arrival.feedback, **taken)


def keywords_of(update: Callable[..., None]) -> set[str]:
    """What it takes besides the action, reward and feedback, with "**" if that is anything."""
    parameters = inspect.signature(update).parameters.values()
    return {
        "**" if p.kind is p.VAR_KEYWORD else p.name
        for place, p in enumerate(parameters)
        if place > 2 or p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD)
    }
