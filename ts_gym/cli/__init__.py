"""The command `ts-gym`. Heavy libraries load only once a command needs them."""

import csv
import io
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Protocol, runtime_checkable

import typer

import ts_gym
from ts_gym.plotting import printable

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

_TOLD_IN_ONE_LINE = (ValueError, TypeError, OSError, RuntimeError, ImportError, MemoryError)

Agents = Annotated[
    list[str] | None,
    typer.Option(
        "--agent",
        "-a",
        metavar="AGENT",
        help='A name, "name(key=value)" or module:Class. Repeat for more.',
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Workers = Annotated[int | None, typer.Option(help="Cores to use; all by default.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for results and the report.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to send the runs to.")
]
Replace = Annotated[
    bool,
    typer.Option("--replace", help="Play again where the settings, data or code changed."),
]


@runtime_checkable
class _UsageError(Protocol):
    """Click's errors, whose class depends on the version of Typer."""

    def format_message(self) -> str: ...


def _file_option(*names: str, help: str) -> Any:
    return typer.Option(*names, help=f"For a file: {help}")


def _column_option(help: str) -> Any:
    return typer.Option(metavar="COLUMN", help=f"The column with {help}")


@app.callback(invoke_without_command=True)
def top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Thompson sampling, linear experts and bandits. Try: ts-gym compare"""
    if context.invoked_subcommand is None:
        print(f"ts-gym {ts_gym.__version__}" if version else context.get_help())


@app.command()
def compare(
    problem: Annotated[
        str | None, typer.Argument(metavar="[ID or FILE]", help="By default, the leader trap.")
    ] = None,
    agent: Agents = None,
    set_: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="An option of the environment. Repeat for more."
        ),
    ] = None,
    runs: Annotated[int, typer.Option(help="Episodes for each agent.")] = 100,
    seed: int = 0,
    checkpoints: Annotated[
        str | None,
        typer.Option(metavar="ROUNDS", help="The rounds to keep: 10,100,1000 or FIRST:LAST:STEP."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the plots, tables and results here.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard a different comparison that --out holds.")
    ] = False,
    as_json: AsJson = False,
    workers: Workers = None,
    fast_forward: Annotated[
        bool, typer.Option("--fast-forward", help="Skip the certain rounds of gaussian-ts.")
    ] = False,
    values: Annotated[
        str | None, _file_option(help="rewards, losses, prices, relatives or forecasts.")
    ] = None,
    target: Annotated[str | None, _file_option(help="the column that forecasts aim at.")] = None,
    loss: Annotated[str | None, _file_option(help="absolute, squared or pinball(0.9).")] = None,
    lag: Annotated[
        int | None, _file_option(help="the rows until a truth is known; 1 by default.")
    ] = None,
    series: Annotated[
        list[str] | None, _file_option(help="the columns that tell series apart, as a,b.")
    ] = None,
    pivot: Annotated[
        str | None, _file_option(help="in a long table, the column that names the expert.")
    ] = None,
    columns: Annotated[
        list[str] | None, _file_option(help="the columns to keep, as a,b,c.")
    ] = None,
    index: Annotated[
        str | None, _file_option(help="the column that labels the rounds, or false.")
    ] = None,
    drop_incomplete: Annotated[
        bool, _file_option("--drop-incomplete", help="leave out rows with a bad cell.")
    ] = False,
    pending: Annotated[
        bool, _file_option("--pending", help="the last row's target is not final.")
    ] = False,
    order: Annotated[
        str | None, _file_option(help="sorted, or file to keep the rows as they are.")
    ] = None,
    decimal: Annotated[str | None, _file_option(help="the decimal mark.")] = None,
    header: Annotated[
        bool | None, _file_option("--header/--no-header", help="whether it has names.")
    ] = None,
    encoding: Annotated[
        str | None, _file_option(help="its encoding, if not UTF-8, UTF-16 or Windows-1252.")
    ] = None,
) -> None:
    """Compare agents on an environment, or on your own table."""
    from ts_gym.cli import comparing
    from ts_gym.cli.request import Request
    from ts_gym.experiments.checkpoints import read_rounds
    from ts_gym.experiments.exits import exit_as_error

    _allow_local_imports(agent or ())
    reading = {
        "values": values,
        "target": target,
        "loss": loss,
        "lag": lag,
        "series": _names_in(series),
        "pivot": pivot,
        "columns": _names_in(columns),
        "index": False if index in ("false", "False", "none") else index,
        "drop_incomplete": drop_incomplete or None,
        "pending": pending or None,
        "order": order,
        "decimal": decimal,
        "header": header,
        "encoding": encoding,
    }
    given = {name: value for name, value in reading.items() if value is not None}
    options = comparing.parse_options(set_ or [])
    chosen = None if checkpoints is None else read_rounds(checkpoints)
    request = Request(agent, options, runs, seed, workers, out, replace, as_json, chosen)
    with exit_as_error():
        comparing.run(problem, request, given, fast_forward)


@app.command()
def evaluate(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="A file with a row for each round.")],
    action: Annotated[str, _column_option("the action that was taken.")],
    reward: Annotated[str, _column_option("what it earned.")],
    propensity: Annotated[
        str | None, _column_option("the chance that it had, unless the log is uniform.")
    ] = None,
    context: Annotated[list[str] | None, _column_option("what was known before, as a,b.")] = None,
    agent: Agents = None,
    policy: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A saved agent, as a fixed policy. Repeat for more."),
    ] = None,
    runs: Annotated[int, typer.Option(help="Replays for each learner.")] = 20,
    seed: int = 0,
    as_json: AsJson = False,
) -> None:
    """Judge agents on a log of past actions and rewards."""
    from ts_gym.cli import evaluating
    from ts_gym.experiments.exits import exit_as_error

    _allow_local_imports(agent or ())
    columns = {
        "action": action,
        "reward": reward,
        "propensity": propensity,
        "context": _names_in(context),
    }
    with exit_as_error():
        evaluating.run(log, agent or [], policy or [], columns, runs, seed, as_json)


@app.command("list")
def list_() -> None:
    """Show the environments, adversaries and agents."""
    from ts_gym.cli.listing import show_catalogue

    show_catalogue()


@app.command()
def run(
    study: Annotated[Path, typer.Argument(metavar="STUDY.toml")],
    out: Out,
    scheduler: Scheduler = None,
    workers: Workers = None,
    replace: Replace = False,
) -> None:
    """Run a study, or the part of it that the folder lacks."""
    from ts_gym.cli.studying import show_study

    sys.path += [str(study.parent.resolve()), os.getcwd()]  # for the study's own agents
    results = ts_gym.run_study(study, out, scheduler=scheduler, workers=workers, replace=replace)
    show_study(results, out)


@app.command()
def benchmark(
    out: Out,
    agent: Agents = None,
    scheduler: Scheduler = None,
    workers: Workers = None,
    replace: Replace = False,
) -> None:
    """Score the built-in agents, and yours, on the standard problems."""
    from ts_gym.cli.studying import show_benchmark
    from ts_gym.experiments.exits import exit_as_error
    from ts_gym.studies import run_benchmark

    _allow_local_imports(agent or ())
    with exit_as_error():
        results = run_benchmark(
            out, agent or (), scheduler=scheduler, workers=workers, replace=replace
        )
    show_benchmark(results, out)


def _names_in(lists: list[str] | None) -> list[str] | None:
    return lists and [name for row in csv.reader(lists) for name in row]


def _allow_local_imports(agents: Iterable[str]) -> None:
    if any(":" in agent.partition("(")[0] for agent in agents):
        sys.path.insert(0, os.getcwd())


def _as_flags(message: str) -> str:
    """Python's keyword arguments, as the flags that stand for them here."""
    message = message.replace("header=False", "--no-header")
    switches = "drop_incomplete|pending|header|replace|fast_forward"
    message = re.sub(rf"\b({switches})=True", lambda m: "--" + m[1].replace("_", "-"), message)
    options = (
        "values|target|loss|lag|series|pivot|columns|index|order|decimal|encoding"
        "|propensity|context"
    )
    return re.sub(
        rf"\b({options})=(?:'([^']*)')?",
        lambda m: f"--{m[1]} {m[2] or ''}".strip(),
        message,
    )


def main(arguments: Sequence[str] | None = None) -> int:
    """Bad input gets one line on stderr, and the exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # for letters that the console's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return app(arguments, prog_name="ts-gym", standalone_mode=False) or 0
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except BrokenPipeError:
        return 1
    except Exception as error:
        if isinstance(error, _UsageError):
            message = error.format_message()
        elif isinstance(error, _TOLD_IN_ONE_LINE):
            message = _as_flags(str(error)) or type(error).__name__
        else:
            raise
        print("error:", printable(" ".join(message.split())), file=sys.stderr)
        return 2
