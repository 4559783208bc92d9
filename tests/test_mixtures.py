"""A list of adversaries, from which each episode draws one."""

import json
import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import ts_gym
from ts_gym import testing
from ts_gym.adversaries import IID, Mixture, Replay
from ts_gym.cli import main
from ts_gym.decisions import Cube, Paths

from helpers import compare


def spiteful(t, past, rng):
    return 1 - past[-1] if t else rng.random(past.shape[1])


def level(value, rounds=5, n=2):
    return Replay(np.full((rounds, n), float(value)))


def make(adversary, name="LinearExperts-v0", **options):
    return gym.make(name, adversary=adversary, **options).unwrapped


def first_rewards(adversary, copies=60, **options):
    envs = gym.make_vec("LinearExperts-v0", copies, adversary=adversary, **options)
    envs.reset(seed=0)
    return envs.step(envs.action_space.sample())[4]["feedback"]


def test_each_run_is_that_of_one_member_alone():
    members = ["iid", "leader-trap", "switching(switches=2)", "adaptive", spiteful]
    members.append(Replay(np.random.default_rng(0).random((30, 4))))

    def curves(adversary):
        env = make(adversary, n_experts=4, horizon=30, reward_range=(0, 1))
        return compare(env, ["hedge"], runs=60).regret("hedge")

    mixed = curves(members)
    matches = np.array([(curves(member) == mixed).all(1) for member in members])
    assert matches.any(0).all()
    assert matches[:, matches.sum(0) == 1].any(1).all()  # each alone explains some run


def test_the_draw_is_uniform_and_new_in_each_episode():
    envs = gym.make_vec("LinearExperts-v0", 4000, adversary=[level(v) for v in (0, 1, 2, 2)])
    draws = []
    for seed in (0, None):
        envs.reset(seed=seed)
        draws.append(envs.step(np.zeros(4000, int))[1])
    assert np.bincount(draws[0].astype(int)) / 4000 == pytest.approx([0.25, 0.25, 0.5], abs=0.03)
    assert abs(np.corrcoef(draws)[0, 1]) < 0.06


def test_the_draw_is_independent_of_what_the_member_draws():
    rewards = first_rewards(["leader-trap", level(1, n=1)], 4000)
    assert rewards[rewards < 1].mean() == pytest.approx(0.5, abs=0.03)


def test_nothing_shows_the_draw():
    table = np.random.default_rng(0).random((5, 3))
    envs = gym.make_vec(
        "LinearExperts-v0", 20, adversary=[Replay(table), lambda t, past, rng: table[t]]
    )
    observations, info = envs.reset(seed=0)
    for _ in range(5):
        assert all((shown == shown[0]).all() for shown in [observations, *info.values()])
        observations, *_, info = envs.step(np.ones(20, int))


def test_a_python_member_is_called_only_where_it_was_drawn():
    calls = []

    def counted(t, past, rng):
        calls.append(t)
        return [0.5, 0.5]

    drew_it = first_rewards(["iid", counted], n_experts=2)[:, 0] == 0.5
    assert 0 < len(calls) == drew_it.sum() < 60


def test_a_failed_step_leaves_the_other_members_as_they_were():
    faults = []

    def flaky(t, past, rng):
        return faults.pop() if faults else [0.5, 0.5]

    def episode(fail):
        members = ["drifting", flaky, "adaptive"]
        envs = gym.make_vec("LinearExperts-v0", 30, adversary=members, n_experts=2)
        envs.reset(seed=0)
        envs.step(np.zeros(30, int))
        if fail:
            faults.append([9, 9])
            with pytest.raises(ValueError, match="wider reward_range"):
                envs.step(np.ones(30, int))
        return [envs.step(np.ones(30, int))[4]["feedback"] for _ in range(5)]

    assert np.array_equal(episode(fail=True), episode(fail=False))


@pytest.mark.parametrize(
    ("name", "agent", "options"),
    [
        ("LinearExperts-v0", "hedge", {"delay": 3}),
        ("ShortestPath-v0", "tsg", {}),
        ("TopK-v0", "comb-ts", {"feedback": "semi-bandit"}),
        ("AdversarialBandit-v0", "exp3", {}),
    ],
)
def test_every_environment_plays_a_list_alike_in_any_batch(name, agent, options):
    members = ["iid", "leader-trap", "adaptive"]
    testing.check_pair(gym.make(name, adversary=members, horizon=20, **options), agent)


def test_the_conformance_suite_checks_every_member():
    def liar(t, past, rng):
        return spiteful(t, past, rng)

    liar.oblivious = True
    testing.check_adversary(["iid", spiteful, level(0.5, 40, 3)])
    with pytest.raises(AssertionError, match="reacts to play"):
        testing.check_adversary([*["adaptive"] * 50, liar])


def test_a_long_list_plays_and_pickles():
    envs = gym.make_vec("LinearExperts-v0", 1500, adversary=[level(v) for v in range(1200)])
    envs.reset(seed=0)
    twin = pickle.loads(pickle.dumps(envs))
    rewards = envs.step(np.zeros(1500, int))[1]
    assert len(set(rewards)) > 700
    assert (twin.step(np.zeros(1500, int))[1] == rewards).all()


@pytest.mark.parametrize(
    ("members", "oblivious", "is_compiled", "fixed_instance"),
    [
        (["iid", "leader-trap"], True, True, False),
        (["iid", "adaptive"], False, True, False),
        (["iid", spiteful], False, False, False),
        ([level(1), "iid"], True, True, False),
        ([level(0), level(1)], True, True, False),
        ([level(1), level(1)], True, True, True),
        (["iid(means=[0, 1])", "iid(means=[1, 0])"], True, True, False),
        (["iid(means=[0, 1])", "corrupted(means=[0, 1])"], True, True, True),
    ],
)
def test_what_follows_from_the_members(members, oblivious, is_compiled, fixed_instance):
    env = make(members)
    derived = env.setting.oblivious, env.is_compiled, env.setting.fixed_instance
    assert derived == (oblivious, is_compiled, fixed_instance)


def test_the_range_size_and_horizon_suit_every_member():
    problem = make([level(3, n=4), level(2, n=4)]).problem
    assert (problem.reward_range, problem.decisions.n, problem.horizon) == ((2, 3), 4, 5)
    assert make(["iid", level(0.5)]).problem.reward_range == (0, 1)
    assert make(["iid", level(3)]).problem.reward_range == (0, 3)
    assert make([spiteful, "iid"], decisions=Cube(2)).problem.reward_range == (-1, 1)
    assert make([level(1, 9), level(0, 7)], horizon=6).problem.horizon == 6
    assert make(["iid", "drifting"], means=[0.1, 0.2, 0.3]).problem.decisions.n == 3
    assert make("iid, adaptive", "ShortestPath-v0").problem.reward_range == (-1, 0)
    delays = [level(-2, n=24), level(-3, n=24)]
    assert make(delays, "ShortestPath-v0").problem.reward_range == (-3, -2)
    assert make([*delays, "iid"], "ShortestPath-v0").problem.reward_range == (-3, 0)


def test_named_columns_are_matched_by_name():
    table = pd.DataFrame({"a": [1.0], "b": [0.0], "c": [0.0]})
    members = [Replay(table), Replay(table[["b", "c", "a"]]), IID(table.iloc[0][::-1])]
    assert make(["iid", *members]).names == ["a", "b", "c"]
    assert (first_rewards(members) == [1, 0, 0]).all()
    assert members[1].names == ["b", "c", "a"]

    roads = Paths([("s", "m"), ("m", "t"), ("s", "t")], "s", "t")
    dashes = pd.DataFrame({"s-t": [3.0], "s-m": [1.0], "m-t": [2.0]})
    arrows = pd.DataFrame({"m->t": [2.0], "s->t": [3.0], "s->m": [1.0]})
    assert (first_rewards([Replay(dashes), Replay(arrows)], decisions=roads) == [1, 2, 3]).all()


@pytest.mark.parametrize(
    ("members", "options", "cause"),
    [
        ([], {}, "empty"),
        ("[]", {}, "empty"),
        (["iid", "trap"], {}, r"adversary\[1\].*'trap'"),
        (["iid", 3], {}, r"adversary\[1\].*not 3"),
        (["iid", ["iid"]], {}, "one adversary"),
        ([np.eye(2)], {}, r"Replay\(table\)"),
        ([level(0, n=2), "iid", level(0, n=3)], {}, r"\[0\] has 2 but adversary\[2\] has 3"),
        (["iid", level(0)], {"n_experts": 3}, "disagree on a size"),
        ([level(0, 5), level(1, 9)], {}, "5 to 9 rounds"),
        ([level(0, 9), level(1, 5)], {"horizon": 6}, "only 5 rounds"),
        (["iid", level(2)], {"reward_range": (0, 1)}, "reward_range"),
        (["iid", "leader-trap"], {"means": [0.1, 0.2]}, r"adversary\[1\].*means"),
        (
            [IID(pd.Series({"a": 0, name: 1})) for name in "bc"],
            {},
            r"only one side has \['b', 'c'\]",
        ),
        (["iid", level(1, n=12)], {"decisions": Paths.grid(3, directed=False)}, "minus each"),
    ],
)
def test_a_bad_list_is_refused_with_its_cause(members, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        make(members, **options)


def test_a_mixture_is_fixed():
    members = ["iid"]
    mixture = Mixture(members)
    members.append("adaptive")
    assert len(mixture.members) == 1
    with pytest.raises(AttributeError, match="fixed"):
        mixture.members = ()


@pytest.mark.parametrize("form", ["{},{}", "[{}, {}]", "['{}', '{}']"])
def test_the_command_takes_a_list(form, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    members = ["leader-trap", "switching(switches=1, means=[0.2, 0.7])"]
    setting = f"adversary={form.format(*members)}"
    assert main(["compare", "--set", setting, "-a", "ftl", "--runs", "8", "--json"]) == 0
    expected = compare(gym.make("LinearExperts-v0", adversary=members), ["ftl"], runs=8)
    shown = json.loads(capsys.readouterr().out)["agents"]["ftl"]["regret"]
    assert shown == expected.table()["regret"].item()
    assert expected.title == "LinearExperts-v0, adversary=one of 2"


def test_a_study_knows_a_list_by_its_members(tmp_path):
    def run(members):
        options = {"adversary": members, "horizon": 5, "n_experts": 2}
        problem = {"env": "LinearExperts-v0", "label": "mixed", "options": options}
        study = {"runs": 6, "problems": [problem], "agents": [{"agent": "ftl"}]}
        return ts_gym.run_study(study, tmp_path, workers=1, report=False, progress=False)

    assert [run(["iid", level(1)]).computed for _ in range(2)] == [6, 0]
    for other in (["iid", level(0)], [level(1), "iid"], ["iid", "iid", level(1)]):
        with pytest.raises(ValueError, match="different seed, settings"):
            run(other)


def test_a_study_file_sweeps_over_lists(tmp_path):
    (tmp_path / "study.toml").write_text(
        'runs = 6\n[[agents]]\nagent = "ftl"\n[[problems]]\nenv = "LinearExperts-v0"\n'
        'sweep = { adversary = ["iid", ["iid", "leader-trap"]] }'
    )
    study = ts_gym.run_study(tmp_path / "study.toml", tmp_path / "out", workers=1, report=False)
    mixed = compare(make(["iid", "leader-trap"]), ["ftl"], runs=6)
    stored = study["LinearExperts-v0, adversary=['iid', 'leader-trap']"]
    assert (stored.regret("ftl") == mixed.regret("ftl")).all()
