"""The code in the README, the manual, the docstrings and the examples runs."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import ts_gym
import ts_gym_agents
from ts_gym import registry
from ts_gym.cli import main

from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_A_CLUSTER_OR_MINUTES = re.compile(
    r"--scheduler|--agent ppo|ts-gym benchmark"
)  # tested elsewhere
QUICK = {
    "ppo_against_thompson.py": ["--steps", "3000", "--seeds", "2", "--runs", "40"],
    "rl2_table.py": ["--steps", "200", "--runs", "10"],
    "exploitability.py": ["--steps", "2000"],
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, monkeypatch):
    monkeypatch.setattr(registry, "_AGENTS", dict(registry._AGENTS))
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copytree(ROOT / "examples", "examples")
    text, names = page.read_text("utf-8"), {"__name__": "manual"}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        elif language == "toml":
            Path("study.toml").write_text(code, "utf-8")
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("ts-gym ") and not NEEDS_A_CLUSTER_OR_MINUTES.search(line):
                assert main(shlex.split(line, comments=True)[1:]) == 0, line
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_docstrings():
    found = (
        pkgutil.walk_packages(p.__path__, p.__name__ + ".", onerror=lambda _: None)
        for p in (ts_gym, ts_gym_agents)
    )
    names = [
        module.name
        for modules in found
        for module in modules
        if not re.search(r"__main__|\.rl\b", module.name)
    ]
    outcomes = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(outcome.attempted for outcome in outcomes) > 30
    assert not any(outcome.failed for outcome in outcomes)


@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples").glob("*.py")), ids=lambda script: script.name
)
def test_example(script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script.name, *QUICK.get(script.name, [])])
    runpy.run_path(str(script), run_name="__main__")
    printed = capsys.readouterr().out
    assert re.search(r"\d", printed)
    assert "savefig" not in script.read_text("utf-8") or list(Path().glob("*.png"))


def test_the_manual_names_everything_that_is_registered():
    assert all(
        f"`{name}`" in (ROOT / "docs/agents.md").read_text("utf-8") for name in registry.BUILT_IN
    )
    environments = (ROOT / "docs/environments.md").read_text("utf-8")
    assert all(
        f"`{name}`" in environments
        for name in [*ts_gym.ENVIRONMENTS, *ts_gym.adversaries.ADVERSARIES]
    )
