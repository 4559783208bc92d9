"""Bad input, edge cases, episodes and saved agents, over every agent."""

import inspect
import json
import os
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import ts_gym
from ts_gym import Problem, load_agent, make_agent, registry
from ts_gym.decisions import Oracle
from ts_gym.engine import state_of
from ts_gym.rules.agent import suitable_agents
from ts_gym_agents import TSG

from helpers import SETS, compare, fitted, python

EVERYTHING = Problem(3, "full", 50, (0, 1), features=[[1, 0], [0, 1], [0.6, 0.6]])
ROW = np.array([0.2, 1.0, 0.5])


def continuation(agent, rounds=20):
    actions = []
    for _ in range(rounds):
        actions.append(agent.act())
        agent.update(actions[-1], ROW[actions[-1]], ROW[: agent.problem.decisions.n])
    return actions


@pytest.mark.parametrize("name", registry.BUILT_IN)
def test_bad_updates_are_refused_and_change_nothing(name):
    agent, twin = (make_agent(name, fitted(name, EVERYTHING), seed=0) for _ in range(2))
    row = ROW[: agent.problem.decisions.n]
    arm = agent.act()
    bad = [
        (-1, 0.5, row),
        (len(row), 0.5, row),
        (0.5, 0.5, row),
        (arm, np.nan, row),
        (arm, np.inf, row),
        (arm, "1", row),
        (arm, None, row),
        (arm, 0.5, row[:-1]),
        (arm, 0.5, 0.5),
    ]
    if agent.needs != "bandit":
        bad += [(arm, 0.5, None), (arm, 0.5, row * np.nan), (arm, 0.5, row + np.inf)]
    if agent.uses_range and name != "epsilon-greedy":  # it takes only its start from the range
        bad.append((arm, 1.5, row) if agent.needs == "bandit" else (arm, 0.5, row + 1))
    for arguments in bad:
        with pytest.raises((ValueError, TypeError), match=r"action|reward|feedback"):
            agent.update(*arguments)
    twin.act()
    for each in (agent, twin):
        each.update(arm, 0.5, row)
    assert continuation(agent) == continuation(twin)


@pytest.mark.parametrize(
    "name", ["tsg(epsilon=adaptive)", "tsg(epsilon=0.1)", "ada-tsg", "adahedge", "ftl"]
)
def test_agents_that_need_no_range_take_any_finite_reward(name):
    agent = make_agent(name, EVERYTHING, seed=0)
    for _ in range(30):
        agent.update(agent.act(), -1e250, [-1e250, 0, 1e250])
    assert not agent.uses_range
    assert agent.probabilities()[2] > 0.99


@pytest.mark.parametrize("name", registry.BUILT_IN)
def test_an_agent_serves_one_episode(name):
    agent = make_agent(name, fitted(name, EVERYTHING), seed=0)
    first = continuation(agent, 50)
    with pytest.raises(RuntimeError, match=r"reset\(\)"):
        agent.act()
    agent.reset(seed=0)
    assert continuation(agent, 50) == first


@pytest.mark.parametrize(
    "options",
    [
        {"n_experts": 1},
        {"horizon": 1},
        {"rewards": np.full((20, 3), 7.0)},
        {"rewards": np.zeros((5, 2))},
        {"rewards": [[3.0]]},
        {"decisions": ts_gym.decisions.TopK(3, 3)},
    ],
    ids=["one expert", "one round", "all equal", "all zero", "one cell", "one decision"],
)
def test_degenerate_problems_simply_work(options):
    env = gym.make("LinearExperts-v0", **options)
    results = compare(
        env,
        [*suitable_agents(env.unwrapped.problem), "tsg(epsilon=theorem)", "tsg(epsilon=adaptive)"],
        runs=1,
    )
    regret = results.table()["regret"]
    assert regret.between(0, 1).all() if "horizon" in options else (regret.abs() < 1e-9).all()
    assert results.plot().get_lines()


@pytest.mark.parametrize(
    ("agent", "error", "cause"),
    [
        ("tsg(epsilon=0)", ValueError, "epsilon must be positive"),
        ("fpl(epsilon=-1)", ValueError, "epsilon must be positive"),
        ("tsg(epsilon=adaptve)", ValueError, "Did you mean 'adaptive'"),
        ("tsg(epsilom=1)", TypeError, "Did you mean 'epsilon'"),
        ("fpl(epsilon=1, delta=1)", ValueError, "not both"),
        ("beta-ts(prior=(0, 1))", ValueError, "prior's"),
        ("discounted-ts(gamma=1.5)", ValueError, "gamma"),
        ("gausian-ts", ValueError, "Did you mean 'gaussian-ts'"),
        ("tsg(0.1)", ValueError, "key=value"),
        ("no_such_module:Agent", ValueError, "cannot load"),
        ("tsg(epsilon=open('ran', 'w'))", ValueError, "unknown epsilon"),
    ],
)
def test_bad_parameters_name_their_cause(agent, error, cause):
    with pytest.raises(error, match=cause):
        make_agent(agent, EVERYTHING)
    assert not os.listdir()


def test_help_shows_the_parameters_and_the_agent_keeps_no_environment():
    assert list(inspect.signature(TSG).parameters) == [
        "env",
        "epsilon",
        "seed",
        "reward_range",
        "noise",
    ]
    agent = TSG(gym.make("LinearExperts-v0"))
    assert not any(isinstance(value, gym.Env) for value in vars(agent).values())


def test_a_failing_oracle_leaves_agent_and_environment_as_they_were():
    broken = []
    oracle = Oracle(lambda scores: scores[5] if broken else scores > 0, 2)
    env = gym.make("LinearExperts-v0", decisions=oracle, horizon=9).unwrapped
    agent = TSG(env, seed=0)
    env.reset(seed=0)
    action = agent.act()
    before = {name: array.copy() for name, array in (state_of(agent) | state_of(env.game)).items()}
    broken.append(True)
    for call in (agent.act, lambda: env.step(action)):
        with pytest.raises(IndexError):
            call()
    np.testing.assert_equal(state_of(agent) | state_of(env.game), before)


def test_saved_agents_continue_in_another_process():
    problem = Problem(3, "full", None, (0, 1), features=EVERYTHING.features)
    expected = {}
    for name in suitable_agents(problem):
        agent = make_agent(name, problem, seed=1)
        continuation(agent, 15)
        agent.save(name)
        expected[name] = continuation(agent)
    code = f"""
import json, numpy as np, ts_gym
ROW = np.array({ROW.tolist()})
{inspect.getsource(continuation)}
print(json.dumps({{name: continuation(ts_gym.load_agent(name)) for name in {list(expected)}}}))
"""
    assert json.loads(python(code)) == expected


@pytest.mark.parametrize("name", SETS)
def test_every_built_in_set_is_saved_with_a_batched_agent(name):
    env = gym.make_vec("LinearExperts-v0", 5, decisions=SETS[name])
    agent = make_agent("fll", env, seed=3)
    env.reset(seed=0)
    for _ in range(30):
        _, rewards, _, _, info = env.step(actions := agent.act())
        agent.update(actions, rewards, info["feedback"])
    agent.save("agent")
    assert (load_agent("agent").act() == agent.act()).all()


def test_an_agent_can_be_saved_between_act_and_update():
    agent = make_agent("exp3", EVERYTHING, seed=0)
    arm = agent.act()
    agent.save("agent")
    loaded = load_agent("agent")
    for each in (agent, loaded):
        each.update(arm, 1.0)
    assert continuation(loaded) == continuation(agent)


def test_an_oracle_is_not_stored_and_must_be_passed_again():
    oracle = Oracle(lambda scores: scores > 0, 2)
    agent = TSG(Problem(oracle), epsilon=1, seed=0)
    agent.save("agent")
    with pytest.raises(ValueError, match="decisions="):
        load_agent("agent")
    assert (load_agent("agent", decisions=oracle).act() == agent.act()).all()


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["agent.json"])
    change(header, members)
    with zipfile.ZipFile("changed", "w") as archive:
        for name, data in (members | {"agent.json": json.dumps(header)}).items():
            archive.writestr(name, data)
    return "changed"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda header, _: header.update(version=99), "upgrade"),
        (lambda header, _: header.update(agent="os:getcwd"), "unknown agent"),
        (lambda header, _: header["ledger"].update(updates=-1), "updates"),
        (lambda header, _: header["parameters"].update(window=7), "wrong shape"),
        (lambda _, members: members.pop("pulls.npy"), "damaged"),
        (
            lambda _, m: m.update({"recent_arms.npy": m["recent_arms.npy"][:-4] + b"\xff" * 4}),
            "recent_arms",
        ),
    ],
)
def test_tampered_files_are_refused(change, cause):
    make_agent("sw-ucb", EVERYTHING).save("agent")
    with pytest.raises(ValueError, match=cause):
        load_agent(rewritten("agent", change))


def test_truncated_and_foreign_files_are_refused():
    TSG(EVERYTHING).save("agent")
    whole = Path("agent").read_bytes()
    for data in (whole[: len(whole) // 2], b"", b"a,b\n1,2\n"):
        Path("bad").write_bytes(data)
        with pytest.raises(ValueError, match="cut short, damaged or not a saved agent"):
            load_agent("bad")


def test_a_failed_save_leaves_the_old_file_whole(monkeypatch):
    agent = TSG(EVERYTHING, seed=0)
    agent.save("agent")
    before = Path("agent").read_bytes()
    continuation(agent)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        agent.save("agent")
    assert (os.listdir(), Path("agent").read_bytes()) == (["agent"], before)


@pytest.mark.parametrize(
    ("agent", "options"),
    [
        ("gaussian-ts(noise=1e-200, prior_variance=1)", {}),
        ("tsg(epsilon=1e-320)", {}),
        ("tsg", {"rewards": [[0, 2.0**-600]]}),
        ("ftl", {"rewards": [[1e308, 0]] * 3}),
        ("ftl", {"n_experts": 10**5, "max_switches": 999}),
    ],
)
def test_sizes_that_floats_or_memory_cannot_hold_are_refused(agent, options):
    with pytest.raises(ValueError, match=r"between|too narrow|too large|limit"):
        make_agent(agent, gym.make("LinearExperts-v0", **options))
