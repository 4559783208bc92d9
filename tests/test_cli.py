"""The command line."""

import io
import json
import sys
from pathlib import Path

import gymnasium as gym
import pandas as pd
import pytest
from matplotlib import cbook

import ts_gym
from ts_gym import registry
from ts_gym.cli import main

from helpers import compare


@pytest.fixture
def run(capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def command(*arguments, status=0):
        assert main(arguments) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return command


def test_with_no_arguments_ftl_collapses(run):
    rows = {line.split()[0]: line.split() for line in run("compare").splitlines() if line.strip()}
    regret = {name: float(rows[name][1]) for name in ("tsg", "fpl", "ftl")}
    assert regret["ftl"] > 850 > 50 > max(regret["tsg"], regret["fpl"])
    assert Path("ts-gym-regret.png").read_bytes().startswith(b"\x89PNG")


def test_json_and_the_saved_folder_equal_python(run):
    printed = run(
        "compare",
        "BernoulliBandit-v0",
        "--set",
        "means=[0.1,0.6]",
        "--set",
        "horizon=1e2",
        "--agent",
        "beta-ts(prior=(2,1))",
        "--runs",
        "9",
        "--seed",
        "3",
        "--json",
        "--out",
        "out",
    )
    expected = compare(
        gym.make("BernoulliBandit-v0", means=[0.1, 0.6], horizon=100),
        ["beta-ts(prior=(2,1))"],
        runs=9,
        seed=3,
    ).table()
    (row,) = json.loads(printed)["agents"].values()
    assert (row["regret"], row["bound"]) == (expected["regret"].item(), None)
    pd.testing.assert_frame_equal(ts_gym.load_results("out").table(), expected)
    assert pd.read_csv("out/table.csv")["ci_high"].item() == pytest.approx(
        expected["ci_high"].item()
    )


@pytest.mark.parametrize("name", ts_gym.ENVIRONMENTS)
def test_every_environment_has_default_agents(run, name):
    assert (
        len(
            json.loads(run("compare", name, "--set", "horizon=20", "--runs", "8", "--json"))[
                "agents"
            ]
        )
        >= 3
    )


def test_list_shows_everything(run):
    words = run("list").split()
    assert {
        *ts_gym.ENVIRONMENTS,
        *registry.BUILT_IN,
        *registry.TRAINED,
        *ts_gym.adversaries.ADVERSARIES,
    } <= set(words)


def test_an_agent_from_the_current_folder(run):
    Path("first_arm.py").write_text(
        "class Agent:\n def __init__(s, env, seed): pass\n"
        " def act(s, o): return 0\n def update(s, *a): pass\n",
        encoding="utf-8",
    )
    printed = run(
        "compare",
        "BernoulliBandit-v0",
        "--set",
        "means=0.25,0.75",
        "--agent",
        "first_arm:Agent",
        "--runs",
        "2",
        "--json",
    )
    assert json.loads(printed)["agents"]["first_arm:Agent"]["regret"] == 500


def test_real_prices(run):
    path = str(cbook.get_sample_data("Stocks.csv", asfileobj=False))
    assert "column 'AMZN': the cell is missing: choose other columns with --columns" in run(
        "compare", path, "--values", "prices", status=2
    )
    printed = run(
        "compare", path, "--values", "prices", "--columns", "IBM,AAPL,MSFT", "--runs", "8"
    )
    prices = pd.read_csv(path, comment="#")["MSFT"].dropna()
    assert "390 rounds of 3 experts; label column 'Date'" in printed
    assert "133 empty rows" in printed
    assert f"MSFT, with final wealth {prices.iloc[-1] / prices.iloc[0]:.4g}" in printed
    assert "best constant mix *" in printed
    assert "adahedge *" not in printed
    assert Path("ts-gym-trust.png").exists()


def test_column_names_stay_text(run):
    names = ["<b>", "[red]", "$x^$", "=1+1", "\x1b[2J"]
    pd.DataFrame([[0.5, 0.1, 0.2, 0.9, 0.3]] * 4, columns=names).to_csv("table.csv", index=False)
    printed = run("compare", "table.csv", "--out", "out", "--runs", "8")
    assert all(name in printed for name in names[:4])
    assert "\x1b" not in printed
    assert pd.read_csv("out/next-round.csv")["column"].tolist() == [
        "<b>",
        "[red]",
        "$x^$",
        "'=1+1",
        r"\x1b[2J",
    ]


def test_a_console_that_lacks_a_letter_costs_nothing(monkeypatch):
    Path("data.csv").write_text("東京,b\n1,0.5\n0.75,0\n", encoding="utf-8")
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    assert main(["compare", "data.csv", "--runs", "4", "--out", "out"]) == 0
    assert rb"\u6771\u4eac" in console.buffer.getvalue()
    assert pd.read_csv("out/next-round.csv")["column"].tolist() == ["東京", "b"]


@pytest.mark.parametrize("command", ["compare -a quitter:Agent", "run study.toml --out out"])
def test_a_module_that_exits_is_no_success(run, command):
    Path("quitter.py").write_text("raise SystemExit(0)", encoding="utf-8")
    study = '[[problems]]\nenv = "TopK-v0"\n[[agents]]\nagent = "quitter:Agent"'
    Path("study.toml").write_text(study, encoding="utf-8")
    assert "sys.exit(0)" in run(*command.split(), status=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("compare LinearExprts-v0", "Did you mean 'LinearExperts-v0'"),
        ("compare --agent tgs", "Did you mean 'tsg'"),
        ("compare --set horizn=5", "Did you mean 'horizon'"),
        ("compare TopK-v0 --set horizn=5", "Did you mean 'horizon'"),
        ("compare --set horizon=0", "horizon must be at least 1"),
        ("compare --set horizon=abc", "horizon must be a number"),
        ("compare --set horizon", "key=value"),
        ("compare --runs many", "--runs"),
        ("compare --values prices", "goes with a file"),
        ("compare BernoulliBandit-v0 --agent tsg", "Agents that fit"),
        ("compare missing.csv", "missing.csv"),
        ("compare --replace", "goes with --out"),
        ("compare --colour", "--colour"),
        ("run missing.toml --out out", "missing.toml"),
        ("benchmark", "--out"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(run, arguments, cause):
    (line,) = run(*arguments.split(), status=2).splitlines()
    assert cause in line
    assert not list(Path().iterdir())


def test_out_never_overwrites_what_is_not_ours(run):
    Path("table.csv").write_text("a,b\n0.5,1\n", encoding="utf-8")
    assert "in the way" in run("compare", "table.csv", "--out", ".", status=2)
    assert [path.read_text("utf-8") for path in Path().iterdir()] == ["a,b\n0.5,1\n"]


def test_json_has_null_also_within_a_curve(run):
    Path("unpaid.py").write_text(
        "import gymnasium as gym\n"
        "class Env(gym.Env):\n"
        " action_space = observation_space = gym.spaces.Discrete(2)\n"
        " def reset(s, **k): return 0, {}\n"
        " def step(s, a): return 0, float('nan'), False, False, {}\n"
        "class Agent:\n def __init__(s, env, seed): pass\n"
        " def act(s, o): return 0\n def update(s, *a): pass\n"
        "gym.register('Unpaid-v0', Env, max_episode_steps=2, disable_env_checker=True)\n",
        encoding="utf-8",
    )
    arguments = "unpaid:Unpaid-v0 --agent unpaid:Agent --runs 2 --checkpoints 1,2 --json"
    printed = json.loads(run("compare", *arguments.split()), parse_constant=pytest.fail)
    assert printed["curves"] == {"unpaid:Agent": [None, None]}
