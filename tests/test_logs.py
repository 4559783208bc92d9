"""Agents judged on logs."""

import copy
import json
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import ts_gym
from ts_gym.cli import main
from ts_gym.logs.reading import read_log
from ts_gym_agents import BetaTS, Exp3, LinUCB

NAMES = ["blue", "green", "red"]
MEANS = np.array([0.3, 0.6, 0.45])
SKEWED = np.array([0.6, 0.15, 0.25])
COLUMNS = {"action": "banner", "reward": "click", "propensity": "chance"}


def skewed_log(rows=3000, seed=0, chances=SKEWED):
    rng = np.random.default_rng(seed)
    arms = rng.choice(3, rows, p=chances)
    clicks = (rng.random(rows) < MEANS[arms]).astype(int)
    return pd.DataFrame({"banner": np.take(NAMES, arms), "click": clicks, "chance": chances[arms]})


def device_log(rows=1500):
    """Red pays on a phone, and blue on a desk."""
    log = skewed_log(rows, chances=np.array([0.5, 0.25, 0.25]))
    log["device"] = np.random.default_rng(1).choice(["desk", "phone"], rows)
    log["click"] = (log.banner == log.device.map({"desk": "blue", "phone": "red"})).astype(int)
    return log


def evaluate(log, agents, **options):
    return ts_gym.evaluate(log, agents, **COLUMNS | options)


def true_value(agent, rounds):
    env = gym.make("BernoulliBandit-v0", means=MEANS, horizon=int(rounds))
    results = ts_gym.compare(env, [agent], runs=1000, workers=1)
    return MEANS.max() - results.outcomes[agent].curve[:, -1].mean() / rounds


class Always:
    def __init__(self, action):
        self.action = action

    def act(self, observation):
        return self.action


class Mixed(Always):
    arms = ["red", "blue"]

    def probabilities(self):
        return self.action


@pytest.mark.parametrize(
    ("agent", "chances"), [("epsilon-greedy", np.full(3, 1 / 3)), ("exp3", SKEWED)]
)
def test_intervals_cover_what_compare_finds(agent, chances):
    agents = {"learner": agent, "policy": Mixed([0.75, 0.25])}
    tables = pd.concat(
        evaluate(skewed_log(1500, seed, chances), agents, seed=seed) for seed in range(200)
    )
    truths = {"learner": true_value(agent, round(tables.rows["learner"].mean())), "policy": 0.4125}
    for label, truth in truths.items():
        found = tables.loc[label]
        assert found.value.mean() == pytest.approx(truth, abs=0.006)
        assert 0.91 <= ((found.ci_low <= truth) & (truth <= found.ci_high)).mean() <= 0.985


def test_a_policy_by_hand():
    log = pd.DataFrame({"banner": ["red", "blue", "blue"] * 20, "click": [1, 0, 0.5] * 20})
    log["chance"] = [0.25, 0.75, 0.75] * 20
    found = evaluate(log, Mixed([0.5, 0.5])).loc["Mixed (fixed)"]
    assert found.value == pytest.approx((2 + 1 / 3) / (2 + 4 / 3))
    assert found.rows == round(20 * (10 / 3) ** 2 / (4 + 8 / 9))


def test_a_reward_that_is_never_seen_is_not_ruled_out():
    log = skewed_log(400).assign(click=0)
    found = evaluate(log, Always("red")).iloc[0]
    assert (found.value, found.ci_low) == (0, 0)
    assert 3 / found.rows < found.ci_high < 4 / found.rows


def test_python_agents_play_as_compiled_ones_do():
    class Watched(Exp3):
        def update(self, action, reward, feedback=None):
            assert action in NAMES
            super().update(action, reward, feedback)

    agents = {"name": "exp3", "function": lambda p, seed: Exp3(p, seed=seed), "python": Watched}
    table = evaluate(skewed_log(500), agents, runs=2)
    assert np.allclose(table, table.iloc[0])


def test_learners_use_a_context_of_text():
    class Wrapper:
        def __init__(self, problem, seed):
            assert problem.feature_labels == ["device=desk", "device=phone"]
            self.inner = LinUCB(problem, seed=seed)

        def act(self, observation):
            return self.inner.act(observation)

        def update(self, action, reward, feedback):
            self.inner.update(action, reward)

    table = evaluate(device_log(600), ["lin-ucb", Wrapper, "exp3"], context="device", runs=1)
    assert table.value["exp3"] < 0.6 < 0.85 < min(table.value["lin-ucb"], table.value["Wrapper"])
    assert table.rows.between(120, 165).all()


@pytest.mark.parametrize("rows", [300, 6000])
def test_a_policy_is_matched_by_name_and_left_unchanged(rows):
    labels = ["device=phone", "device=desk"]
    problem = ts_gym.Problem(NAMES[::-1], "bandit", 5, (0, 1), n_context=2, feature_labels=labels)
    agent = LinUCB(problem, seed=0)
    for name in NAMES * 30:
        agent.update(name, float(name == "red"), observation=[1, 0])
        agent.update(name, float(name == "blue"), observation=[0, 1])
    before, log = pickle.dumps(copy.deepcopy(agent)), device_log(rows)
    assert evaluate(log, agent, context=["device"]).value.item() == pytest.approx(1)
    assert pickle.dumps(copy.deepcopy(agent)) == before
    with pytest.raises(ValueError, match="can play 'red', which the log never shows"):
        evaluate(log[log.banner != "red"], agent, context="device")
    with pytest.raises(ValueError, match="reads 2 numbers of context"):
        evaluate(log, agent)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ("hedge", "hedge: .*needs full feedback"),
        ("beta-ts(reward_range=(0, 0.5))", "rewards, 0 to 1, leave its range"),
        ("beta-ts(seed=1)", "give seed= to evaluate"),
        (Always("pink"), "'pink', which the log never shows"),
        (Mixed([0.5, 0.2]), "a sum of 1"),
        (lambda _, seed: BetaTS(ts_gym.Problem(9, "bandit", 9, (0, 1))), "never shows"),
    ],
)
def test_agents_that_cannot_be_judged(agent, message):
    with pytest.raises(ValueError, match=message):
        evaluate(skewed_log(300), [agent])


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("chance", 0, r"must be in \(0, 1\]"),
        ("chance", 1.5, r"must be in \(0, 1\]"),
        ("click", None, "is missing"),
        ("click", "oops", "'oops' is not a number"),
        ("click", "inf", "is too large"),
        ("banner", None, "is missing"),
        ("device", None, "is missing"),
        ("device", "desk.", "is nearly 'desk'"),
    ],
)
def test_a_bad_cell_is_named(column, cell, message):
    log = device_log(50).astype(object)
    log.loc[6, column] = cell
    log.to_csv("log.csv", index=False)
    for source, place in ((log, "row 7"), ("log.csv", r"row 7 \(line 8\)")):
        with pytest.raises(ValueError, match=f"{place}, column '{column}'.*{message}"):
            evaluate(source, "uniform", context="device")


def test_an_agent_that_expects_an_environment():
    with pytest.raises(TypeError, match="not an environment"):
        evaluate(skewed_log(50), [lambda env, seed: Always(env.action_space.n - 1)])


def test_bad_columns():
    with pytest.raises(ValueError, match=r"unknown reward column 'clicks'\. Did you mean 'click'"):
        evaluate(skewed_log(50), "uniform", reward="clicks")
    with pytest.raises(ValueError, match="given twice: as reward and as context"):
        evaluate(skewed_log(50), "uniform", context="click")


def test_a_log_that_is_not_uniform_needs_propensities():
    even = skewed_log(chances=np.full(3, 1 / 3))
    assert evaluate(even, "exp3", propensity=None).equals(evaluate(even, "exp3"))
    targeted = even.assign(age=even.banner.eq("red") + np.random.default_rng(0).random(len(even)))
    for log, context, message in [
        (skewed_log(), None, "'blue' has .* not 33.3%: column 'chance' looks like propensities"),
        (even.sort_values("banner"), None, "of quarter 1"),
        (targeted, "age", "depend on 'age'"),
    ]:
        with pytest.raises(ValueError, match=f"not uniform.*{message}"):
            evaluate(log, "uniform", propensity=None, context=context)


def test_wrong_propensities_are_doubted():
    with pytest.warns(UserWarning, match="may be biased") as caught:
        evaluate(skewed_log().assign(chance=1 / 3), Always("green"))
    assert len(caught) == 2


def test_a_tiny_propensity_is_named_as_the_cause_of_no_rounds():
    log = skewed_log()
    log.loc[3, "chance"] = 1e-9
    with pytest.warns(UserWarning, match="smallest propensity, 1e-09"):
        found = evaluate(log, "exp3").iloc[0]
    assert np.isnan(found.value)
    assert (found.ci_low, found.ci_high, found.rows) == (0, 1, 0)


def test_files_as_people_save_them():
    log = device_log(200)
    log.insert(0, "time", pd.date_range("2024-01-13", periods=200, freq="h"))
    log["seconds"] = np.random.default_rng(0).permutation(200)
    expected = evaluate(log, "exp3", context="device")
    text = log[::-1].to_csv(sep=";", decimal=",", index=False, date_format="%d.%m.%Y %H:%M")
    Path("german.csv").write_text(f"Banner test\n\n{text}\nTotal;;70;;;\n", "utf-16")
    log.sample(frac=1, random_state=0).to_csv("shuffled.csv.gz")
    log.drop(columns="time").rename(columns={"seconds": "time"}).to_parquet("durations.parquet")
    for path in ("german.csv", "shuffled.csv.gz", "durations.parquet"):
        assert evaluate(path, "exp3", context="device").equals(expected), path


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["10", "9.5", "10.0"], [9.5, 10]),
        (["none", " mail"], ["mail", "none"]),
        ([str(2**60), str(2**60 + 1)], [str(2**60), str(2**60 + 1)]),
    ],
)
def test_names_of_actions(cells, names):
    Path("log.csv").write_text("click,offer\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert read_log("log.csv", "offer", "click").names == names


def test_the_command(capsys):
    def run(*arguments, status=0):
        assert main(arguments) == status
        return "".join(capsys.readouterr())

    log = skewed_log(30_000).rename(columns={"chance": "propensity", "banner": "[red]\x1b"})
    log.to_csv("log.csv", index=False)
    log[:100].to_csv("small.csv", index=False)
    BetaTS(ts_gym.Problem(NAMES, "bandit", None, (0, 1)), seed=0).save("even.agent")
    flags = ["--action", "[red]\x1b", "--reward", "click", "-a", "exp3", "--policy", "even.agent"]
    assert "try --propensity propensity" in run("evaluate", "log.csv", *flags, status=2)
    flags += ["--propensity", "propensity"]
    printed = run("evaluate", "log.csv", *flags)
    assert "30,000 rows; 3 actions in '[red]" in printed
    assert "\x1b" not in printed
    assert "exp3 is best" in printed
    assert "too small to tell the agents apart" in run("evaluate", "small.csv", *flags)
    found = json.loads(run("evaluate", "log.csv", *flags, "--json"))["agents"]["exp3"]
    assert found == evaluate(skewed_log(30_000), "exp3").loc["exp3"].to_dict()
    assert "ts-gym evaluate" in run("compare", "log.csv", status=2)


@pytest.mark.parametrize("names", [["1.1", "1.10", "1.2"], ["007", "008"], ["10%", "$5"]])
def test_names_that_look_like_numbers_stay_names(names):
    log = pd.DataFrame({"action": names * 100, "reward": [*range(len(names))] * 100})
    log.to_csv("log.csv", index=False)
    assert read_log("log.csv", "action", "reward").names == sorted(names)


@pytest.mark.parametrize(("name", "is_context"), [("t", True), ("t", False), ("step", False)])
def test_a_column_that_is_only_called_like_a_counter_does_not_sort(name, is_context):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"action": rng.integers(2, size=400), "reward": rng.random(400)})
    log[name] = rng.normal(size=400) if name == "t" else rng.integers(3, size=400)
    read = read_log(log, "action", "reward", context=name if is_context else None)
    assert list(read.rewards) == list(log["reward"])


def test_a_policy_reads_only_as_much_context_as_it_has_room_for():
    rng = np.random.default_rng(0)
    contexts = pd.DataFrame(rng.normal(size=(6000, 4)), columns=list("wxyz"))
    log = contexts.assign(action=rng.integers(2, size=6000))
    log["reward"] = 1.0 * (log["action"] == (log["w"] > 0))
    policy = ts_gym.make_agent("lin-ts", ts_gym.Problem(2, "bandit", None, (0, 1), n_context=2))
    policy.update_many(log["action"], log["reward"], observations=contexts)
    table = ts_gym.evaluate(log, [policy], action="action", reward="reward", context=list("zyxw"))
    assert table["value"].item() > 0.9
