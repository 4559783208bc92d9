"""The table for a paper."""

import math
import shutil
import subprocess
from pathlib import Path

import gymnasium as gym
import pytest

import ts_gym
from ts_gym.experiments.results.latex import escaped, plus_minus

from helpers import ROOT, Greedy, compare

HOSTILE = '[1] \\input{x} 5% $a_b^c$ & #~<|> "ε"--!`'


class First(Greedy):
    def act(self, observation=None):
        return 0


class Second(Greedy):
    def act(self, observation=None):
        return 1


def rows_of(latex):
    return [line[:-3].split(" & ") for line in latex.splitlines() if line.endswith(r" \\")]


def bandit():
    return gym.make("BernoulliBandit-v0", means=[0.25, 0.75], horizon=100)


def test_a_comparison_is_one_row_with_every_best_agent_in_bold():
    results = compare(bandit(), {"a_1": First, "b": Second, "c": Second}, runs=3)
    results.title = "Two arms"
    results.export("table.tex")
    assert Path("table.tex").read_text("utf-8").splitlines()[2:] == [
        r"\begin{tabular}{lrrr}",
        r"\toprule",
        r"Problem & a\_1 & b & c \\",
        r"\midrule",
        r"Two arms & $50.00 \pm 0.00$ & $\mathbf{0 \pm 0}$ & $\mathbf{0 \pm 0}$ \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
    assert rows_of(results.to_latex(transpose=True))[:2] == [
        ["Agent", "Two arms"],
        [r"a\_1", r"$50.00 \pm 0.00$"],
    ]
    with pytest.raises(ValueError, match=r"\.csv, \.md, \.tex"):
        results.export("table.pdf")
    with pytest.raises(TypeError, match="transpose"):
        results.to_latex(transpose="yes")


def test_the_margin_is_the_longer_side_of_the_interval():
    results = compare(bandit(), ["beta-ts"], runs=10)
    mean, low, high = results.table().iloc[0][["regret", "ci_low", "ci_high"]]
    assert high - mean > 1.1 * (mean - low)
    assert rows_of(results.to_latex())[1][1] == rf"$\mathbf{{{plus_minus(mean, high - mean)}}}$"


@pytest.mark.parametrize(
    ("mean", "margin", "text"),
    [
        (12.345, 0.678, r"12.35 \pm 0.68"),
        (12.345, 0.999, r"12.3 \pm 1.0"),
        (12345.6, 234.5, r"12346 \pm 234"),
        (-3.21, 1.5, r"-3.2 \pm 1.5"),
        (-0.001, 1.5, r"0.0 \pm 1.5"),
        (50.0, 1e-14, r"50.00 \pm 0.00"),
        (1.2345e14, 2.1e12, r"(1.234 \pm 0.021) \times 10^{14}"),
        (3.21e-7, 4e-8, r"(3.21 \pm 0.40) \times 10^{-7}"),
        (12.3456, math.nan, "12.35"),
    ],
)
def test_digits_follow_the_margin(mean, margin, text):
    assert plus_minus(mean, margin) == text


def test_labels_are_escaped():
    assert escaped("\\input{x} 5% $") == r"\textbackslash{}input\{x\} 5\% \$"
    assert escaped("ε-greedy\n--") == r"$\varepsilon$-greedy\textbackslash{}n-{}-"


def test_a_long_heading_is_stacked():
    results = compare(bandit(), {"the first arm, whatever it pays_": First}, runs=1)
    assert (
        rows_of(results.to_latex())[0][1] == r"\shortstack[r]{the first arm,\\whatever it pays\_}"
    )


def studied():
    problems = [
        {"env": "BernoulliBandit-v0", "label": "arms", "options": {"horizon": 300}},
        {"env": "LinearExperts-v0", "label": "experts", "options": {"horizon": 50}},
        {"env": "CartPole-v1", "label": "(pole)"},
    ]
    agents = [{"agent": name} for name in ("ftl", "lin-ucb", "uniform", First)]
    contents = {"runs": 4, "problems": problems, "agents": agents, "skip_unsuitable": True}
    return ts_gym.run_study(contents, "out", progress=False)


def test_a_study_is_problems_by_agents_with_no_empty_column():
    study = studied()
    header, *rows = rows_of(Path("out/table.tex").read_text("utf-8"))
    assert header == ["Problem", "ftl", "uniform", "First"]
    assert [row[0] for row in rows] == ["arms", "experts", "{(}pole) (reward)"]
    assert [row[1] == "--" for row in rows] == [True, False, True]
    best = [study[problem].table()["regret"].idxmin() for problem in ("arms", "experts")]
    best.append(study["(pole)"].table()["reward"].idxmax())
    assert [[header[j] for j, cell in enumerate(row) if "bf" in cell] for row in rows] == [
        [agent] for agent in best
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="it needs pdfLaTeX, with booktabs")
def test_the_tables_compile():
    results = compare(bandit(), {HOSTILE: First, "*": "ucb1", "(α)": "uniform"}, runs=3)  # noqa: RUF001
    results.title = HOSTILE
    found = [results, studied(), ts_gym.load_results(ROOT / "tests/stored/0.1.0/study")]
    tables = [each.to_latex(transpose=turned) for each in found for turned in (False, True)]
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    Path("paper.tex").write_text("\n".join([preamble, *tables, r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
