"""Saved agents, read back. Classes are looked up only among registered agents and our own sets."""

import zipfile
from os import PathLike
from typing import Any

from ts_gym import registry
from ts_gym.common import archives, checks
from ts_gym.decisions import DecisionSet
from ts_gym.protocol.problem import Problem
from ts_gym.rules import migrations
from ts_gym.rules.agent import Agent
from ts_gym.rules.rule import RangeUse
from ts_gym.rules.saving import FORMAT, STORED_SETS, arrays_of, parameters_in_use


def load_agent(
    path: str | PathLike[str], *, seed: Any = None, decisions: DecisionSet | None = None
) -> Agent:
    """An agent that continues where the saved one stopped.

    With a `seed` it draws other random numbers, so that workers which load one file differ.
    An `Oracle` or a set of your own is code, which is never stored: pass it again as `decisions`.
    """
    with archives.loading(path, FORMAT) as archive:
        agent = read_agent(archive, decisions)
    if seed is not None:
        agent.reseed(seed)
    return agent


def read_agent(archive: zipfile.ZipFile, decisions: DecisionSet | None) -> Agent:
    header, stored = archives.read(archive, FORMAT)
    is_first_version = header["version"] == 1
    if is_first_version:
        migrations.upgrade_header(header)

    agent = _build(header, _decision_set(header, decisions))
    live = arrays_of(agent, agent.face)
    if is_first_version:
        migrations.upgrade_arrays(agent, live, stored)
    archives.fill(live, stored)
    for name, value in header["attributes"].items():
        if agent.built_in or name in dir(type(agent)):
            raise ValueError(f"{name!r:.80} is not state of a {type(agent).__name__}")
        setattr(agent, name, value)
    agent.face.restore(header)
    agent.check_state()
    if is_first_version:
        migrations.recover_chance(agent)
    return agent


def _decision_set(header: dict[str, Any], passed: DecisionSet | None) -> DecisionSet:
    kind = header["decisions"]["kind"]
    arguments = header["decisions_arguments"]
    if arguments is not None:
        passed = STORED_SETS[checks.one_of("decision set", kind, STORED_SETS)](**arguments)
    if passed is None or passed.n != header["decisions"]["n"]:
        raise ValueError(f"its decision set ({kind!r}) is code: pass the same one as decisions=")
    return passed


def _build(header: dict[str, Any], decisions: DecisionSet) -> Agent:
    """The agent with the values that it was saved with, also where a default has changed since."""
    cls, _ = registry.resolve(checks.one_of("agent", header["agent"], registry.agent_names()))
    problem = Problem(decisions, **header["problem"])
    agent: Agent = cls(problem, **header["given"])
    stored = header["parameters"]
    today = parameters_in_use(agent)
    if changed := {name: value for name, value in stored.items() if today.get(name) != value}:
        agent = cls(problem, **{**header["given"], **changed})
        if any(parameters_in_use(agent).get(name) != value for name, value in stored.items()):
            raise ValueError(f"{header['agent']} no longer takes {changed} as it did")
        agent.range_use = RangeUse(header["range_use"])
    copies = None if header["copies"] is None else checks.whole("copies", header["copies"])
    agent.reset_as_batch(copies, header["seeds"])
    return agent
