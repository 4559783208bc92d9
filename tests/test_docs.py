"""The code in the README, the manual, the docstrings and the examples runs. The site is whole."""

import doctest
import html
import importlib
import inspect
import pkgutil
import re
import runpy
import shlex
import shutil
import subprocess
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


def words(text):
    """Without the spaces and rules of a table, which depend on the terminal."""
    return re.findall(r"[^\s─]+", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, monkeypatch, capsys):
    """Its code runs, a text block is what the code before it printed, and its links lead on."""
    monkeypatch.setattr(registry, "_AGENTS", dict(registry._AGENTS))
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copytree(ROOT / "examples", "examples")
    text, names = page.read_text("utf-8"), {"__name__": "manual"}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        printed = capsys.readouterr().out
        if language == "text" and printed:
            assert words(code) == words(printed)
        elif language == "python":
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


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The text of each built page, by its path."""
    if not importlib.util.find_spec("mkdocstrings"):
        pytest.skip("it needs the extra docs")
    folder = tmp_path_factory.mktemp("built")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    subprocess.run(command, cwd=ROOT, check=True)
    return {
        page.relative_to(folder).as_posix(): page.read_text("utf-8")
        for page in folder.rglob("*.html")
    }


def public_names(module):
    defined = (k for k, v in vars(module).items() if inspect.getmodule(v) is module and k[0] != "_")
    names = [*getattr(module, "__all__", defined)]
    return names + list(ts_gym.ENVIRONMENTS.values()) * (module.__name__ == "ts_gym.envs")


@pytest.mark.parametrize(
    "module", ["ts_gym", "ts_gym_agents", *(f"ts_gym.{name}" for name in ts_gym._SUBPACKAGES)]
)
def test_the_site_has_every_public_name(site, module):
    page, names = site[f"reference/{module}.html"], public_names(importlib.import_module(module))
    assert names
    assert [name for name in names if f'id="{module}.{name}"' not in page] == []


@pytest.mark.parametrize("name", ts_gym_agents.__all__)
def test_the_site_shows_what_an_agent_takes_and_offers(site, name):
    agent, page = getattr(ts_gym_agents, name), site["reference/ts_gym_agents.html"]
    code = re.search(rf'id="ts_gym_agents.{name}".*?<pre>(.*?)</pre>', page, re.DOTALL)[1]
    shown = html.unescape(re.sub(r"<.*?>", "", code))
    assert re.findall(r"[(,]\s*([a-z_]+)(?=\s*[:=]|,\s*\*)", shown) == list(
        inspect.signature(agent).parameters
    )
    for method in ("probabilities", "posterior", "indices"):
        assert hasattr(agent, method) == (f'id="ts_gym_agents.{name}.{method}"' in page)


def test_the_site_hides_internals(site):
    for path, page in site.items():
        assert not re.search(r'id="ts_gym[\w.]*\.(_\w+|built_in|face|thaw)"', page), path


def test_the_site_loads_nothing_from_other_hosts(site):
    for path, page in site.items():
        assert not re.search(r'<(script|link|img)\b[^>]*(src|href)="(https?:)?//', page), path
