"""Fitting an adversary to a problem: the order of its columns, its rounds and its range."""

from typing import Any

from ts_gym.adversaries.base import Adversary
from ts_gym.adversaries.mixture import Mixture, covering, members_of
from ts_gym.adversaries.replay import Replay
from ts_gym.adversaries.stochastic import IID
from ts_gym.common import checks
from ts_gym.common.labelling import are_names, places_of
from ts_gym.decisions import DecisionSet


def table_lengths(adversary: Adversary) -> set[int]:
    return {len(member.table) for member in members_of(adversary) if isinstance(member, Replay)}


def names_of(adversary: Adversary) -> list[str] | None:
    """The names of its columns. A mixture's are those of the first member that has any."""
    if isinstance(adversary, Mixture):
        return next(filter(are_names, map(names_of, adversary.members)), None)
    return adversary.names if isinstance(adversary, Replay | IID) else None


def in_coordinate_order(adversary: Adversary, decisions: DecisionSet) -> Adversary:
    """The adversary, or a copy with its named columns where the decision set has them."""
    names = names_of(adversary)
    if names is None:
        return adversary
    if not isinstance(adversary, Mixture):
        return _reordered(adversary, decisions.places_of(names))
    members = tuple(
        _reordered(member, _places_among(names, place, member, decisions))
        for place, member in enumerate(adversary.members)
    )
    return adversary if members == adversary.members else Mixture(members)


def _places_among(
    first: list[str], place: int, member: Adversary, decisions: DecisionSet
) -> list[int] | None:
    """By the decision set's names if it knows them, or else by the first named member's."""
    names = names_of(member)
    if names is None or not are_names(names):
        return None
    places = decisions.places_of(names)
    if names == first or (places is not None and decisions.places_of(first) is not None):
        return places
    return places_of(first, names, f"the columns of adversary[{place}]")


def _reordered(adversary: Adversary, places: list[int] | None) -> Adversary:
    if places is None or places == sorted(places):
        return adversary
    assert isinstance(adversary, Replay | IID)
    assert adversary.names
    ordered = adversary.unsealed_copy()
    ordered.names = [adversary.names[place] for place in places]
    if isinstance(ordered, Replay):
        ordered.table = ordered.table.take(places, axis=1)
    elif ordered.means is not None:
        ordered.means = ordered.means[places]
    return ordered


def choose_range(given: Any, adversary: Adversary, decisions: DecisionSet) -> tuple[float, float]:
    """The range given, or else the least that covers what each member would have alone."""
    return covering(_range_alone(given, member, decisions) for member in members_of(adversary))


def _range_alone(given: Any, adversary: Adversary, decisions: DecisionSet) -> tuple[float, float]:
    own = adversary.reward_range
    if own:
        name = "the table" if isinstance(adversary, Replay) else "the adversary"
        decisions.refuse_gains(name, own[1], ": give minus each delay")
    if given is not None:
        low, high = checks.interval("reward_range", given)
        if isinstance(adversary, Replay):
            checks.inside("rewards", adversary.table, low, high, " given as reward_range")
        elif own and not low <= own[0] <= own[1] <= high:
            raise ValueError(f"reward_range {given} does not cover the adversary's own, {own}")
        return low, high
    if own:
        return own
    if decisions.clips_scores:
        if isinstance(adversary, IID) and adversary.n:  # means are of rewards of 0 or 1
            advice = ". With reward_range=(-1, 0), a mean is the chance of no delay"
            decisions.refuse_gains("means", 1.0, advice)
        return -1.0, 0.0
    # With rewards of one sign, the largest decision would nearly always win.
    signed = adversary.is_compiled and not adversary.n and not decisions.geometry.constant_sum
    return (-1.0 if signed else 0.0), 1.0
