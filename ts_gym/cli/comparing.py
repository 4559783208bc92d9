"""`ts-gym compare`."""

from functools import partial
from pathlib import Path
from typing import Any

import ts_gym
from ts_gym.cli.output import show_table
from ts_gym.cli.request import Request, facts_of, print_json, saving_first
from ts_gym.common import notation
from ts_gym.envs import BernoulliBanditEnv, GaussianBanditEnv, LawBanditEnv, OnlineEnv
from ts_gym.experiments.comparison import settings_of
from ts_gym.experiments.players.pairing import make_env
from ts_gym.experiments.results.saving import COMMAND_FILES
from ts_gym.plotting import printable
from ts_gym.protocol.problem import Problem
from ts_gym.rules.agent import suitable_agents

USUAL_AGENTS = {
    "full": ["tsg", "fpl", "ftl"],
    "semi-bandit": ["comb-ts", "comb-gaussian-ts", "fpl-gr", "uniform"],
    "hindsight": ["exp3", "tsallis-inf", "beta-ts", "uniform"],
    "gaps": ["gaussian-ts", "beta-ts", "ucb1", "epsilon-greedy"],
    "laws": ["student-ts", "gaussian-ts", "ucb1", "epsilon-greedy"],
    "decisions": ["lin-ts", "uniform"],
    "moving": ["discounted-ts", "sw-ucb", "gaussian-ts"],
    "features": ["lin-ts", "lin-ucb", "logistic-ts", "gaussian-ts"],
}


def parse_options(settings: list[str]) -> dict[str, Any]:
    options = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise ValueError(f"--set takes key=value, not {setting!r}")
        options[key.strip()] = notation.literal(value)
    return options


def run(problem: str | None, request: Request, reading: dict[str, Any], fast_forward: bool) -> None:
    if request.out is None and request.replace:
        raise ValueError("--replace goes with --out")
    if request.out is not None and problem:
        outputs = [(request.out / name).resolve() for name in COMMAND_FILES]
        if Path(problem).resolve() in outputs:
            raise ValueError(f"{problem} is in the way of what --out saves: use another folder")
    if problem and _names_a_file(problem):
        if fast_forward:
            raise ValueError("--fast-forward is for BernoulliBandit-v0, not for a file")
        from ts_gym.cli.answering import answer_for

        answer_for(problem, request, reading)
    elif reading:
        flag = next(iter(reading)).replace("_", "-")
        raise ValueError(f"--{flag} goes with a file, not an environment")
    else:
        _on_environment(problem, request, fast_forward)


def _names_a_file(problem: str) -> bool:
    """Also one that is missing, unlike an id such as `my.module:Maze-v0`."""
    path = Path(problem)
    return path.is_file() or (bool(path.suffix) and ":" not in problem)


def _default_agents(env: Any) -> list[str]:
    problem = Problem.of(env)
    suitable = suitable_agents(problem)
    return [name for name in USUAL_AGENTS[_kind_of(problem, env.unwrapped)] if name in suitable]


def _kind_of(problem: Problem, env: Any) -> str:
    if problem.n_features or problem.n_context:
        return "features"
    if problem.feedback != "bandit":
        return problem.feedback
    if not problem.decisions.size:
        return "decisions"
    if isinstance(env, LawBanditEnv):
        return "laws"
    if isinstance(env, BernoulliBanditEnv | GaussianBanditEnv):
        return "gaps"  # also where arms come and go
    return env.setting.regret if isinstance(env, OnlineEnv) else "gaps"


def _on_environment(name: str | None, request: Request, fast_forward: bool) -> None:
    options = request.options
    if not name and not options.keys() & {"rewards", "means", "laws"}:
        options = {"adversary": "leader-trap"} | options
    env = make_env(name or "LinearExperts-v0", **options)
    agents = request.agents or (["gaussian-ts"] if fast_forward else _default_agents(env))
    settings = settings_of(env, request.seed, fast_forward)
    request.check_out(agents, ["regret.png", "table.csv"], settings)
    results = ts_gym.compare(
        env,
        agents,
        runs=request.runs,
        seed=request.seed,
        workers=request.workers,
        checkpoints=request.checkpoints,
        fast_forward=fast_forward,
    )
    table = results.table()
    plot = request.plot_path("regret")
    plots = {plot: partial(results.plot, log=fast_forward)}
    with saving_first(request, results, {"table": table}, plots):
        if request.as_json:
            print_json({**facts_of(results), "agents": table.to_dict("index"), "plot": str(plot)})
        else:
            print(printable(f"{results.title}: {results.extent}"), end="\n\n")
            show_table(table.drop(columns="note", errors="ignore"))
            if results.note:
                print(f"\nNote: {results.note}.")
