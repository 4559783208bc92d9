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
    if malformed := [setting for setting in settings if "=" not in setting]:
        raise ValueError(f"--set takes key=value, not {malformed[0]!r}")
    return {
        key.strip(): notation.literal(value) for key, value in (s.split("=", 1) for s in settings)
    }


def run(problem: str | None, request: Request, reading: dict[str, Any], fast_forward: bool) -> None:
    if request.out is None and request.replace:
        raise ValueError("--replace goes with --out")
    if request.out is not None and problem:
        outputs = [(request.out / name).resolve() for name in COMMAND_FILES]
        if Path(problem).resolve() in outputs:
            raise ValueError(f"{problem} is in the way of what --out saves: use another folder")
    if problem and (Path(problem).is_file() or (Path(problem).suffix and ":" not in problem)):
        if fast_forward:
            raise ValueError("--fast-forward is for BernoulliBandit-v0, not for a file")
        from ts_gym.cli.answering import answer_for

        answer_for(problem, request, reading)
    elif reading:
        raise ValueError(
            f"--{next(iter(reading)).replace('_', '-')} goes with a file, not an environment"
        )
    else:
        _on_environment(problem, request, fast_forward)


def _default_agents(env: Any) -> list[str]:
    problem = Problem.of(env)
    kind: str = env.unwrapped.setting.regret if isinstance(env.unwrapped, OnlineEnv) else "gaps"
    if problem.n_features or problem.n_context:
        kind = "features"
    elif problem.feedback != "bandit":
        kind = problem.feedback
    elif not problem.decisions.size:
        kind = "decisions"
    elif isinstance(env.unwrapped, LawBanditEnv):
        kind = "laws"
    elif isinstance(env.unwrapped, BernoulliBanditEnv | GaussianBanditEnv):
        kind = "gaps"  # also where arms come and go
    suitable = suitable_agents(problem)
    return [name for name in USUAL_AGENTS[kind] if name in suitable]


def _on_environment(name: str | None, request: Request, fast_forward: bool) -> None:
    trap = (
        {}
        if name or {"rewards", "means", "laws"} & set(request.options)
        else {"adversary": "leader-trap"}
    )
    env = make_env(name or "LinearExperts-v0", **{**trap, **request.options})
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
