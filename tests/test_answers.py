"""`analyse` and the command, on rewards, forecasts and prices."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog, minimize
from scipy.special import softmax

import ts_gym
from ts_gym import Blend
from ts_gym.cli import main
from ts_gym.data import analyse

from test_blends import LOSSES, Paper, cost, play, table


def frame_of(forecasts, truth):
    dates = pd.date_range("2020-01-01", periods=len(truth))
    frame = pd.DataFrame(forecasts, columns=["gam", "arima", "naive", "$poor$"])
    return frame.assign(truth=truth, date=dates)


def answer_for(frame, agents=None, **options):
    return analyse(frame, agents, values="forecasts", target="truth", progress=False, **options)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("lag", [1, 3])
def test_the_answer_is_the_loop_of_blend(loss, lag):
    forecasts, truth = table(asleep=0.2)
    truth[-lag:] = np.nan
    answer = answer_for(frame_of(forecasts, truth), ["mlpol", "ftl"], loss=loss, lag=lag)
    assert list(answer.blends) == ["auto", "mlpol", "ftl", "average"]
    for learner in answer.blends:
        blend = Blend(4, learner, loss)
        made = play(blend, forecasts, truth, lag)
        np.testing.assert_allclose(answer.blends[learner], made[:-lag], 1e-12)
        np.testing.assert_allclose(answer.pending[learner], made[-lag:], 1e-12)
        np.testing.assert_allclose(answer.next_round[learner], blend.weights, atol=1e-12)
        assert answer.next_forecast()[learner] == pytest.approx(made[-lag])
        losses = cost(loss, made - truth)[:-lag]
        assert answer.table().loc[learner, "mean loss"] == pytest.approx(losses.mean())
    weighted = (answer.trust * np.nan_to_num(forecasts)).sum(axis=1)
    np.testing.assert_allclose(weighted[:-lag], answer.blends["auto"])
    assert answer.table()["mean loss"][:4].is_monotonic_increasing


@pytest.mark.parametrize("lag", [1, 5])
def test_a_later_row_changes_no_earlier_forecast(lag):
    forecasts, truth = table()
    before = answer_for(frame_of(forecasts, truth), lag=lag)
    forecasts[70:] *= 1000
    truth[70 - lag :] += 5
    after = answer_for(frame_of(forecasts, truth), lag=lag)
    assert before.blends[:70].equals(after.blends[:70])
    assert not before.tuned_in_hindsight


def test_the_default_answer_for_rewards_is_not_told_the_range():
    rewards = pd.DataFrame(table()[0], columns=list("abcd"))
    answer = analyse(rewards, runs=10, progress=False)
    assert (answer.tuned_in_hindsight, answer.best_column) == ([], "d")
    assert "ada-tsg" in answer.table().index
    answer = analyse(rewards, ["hedge(eta=0.01)", "tsg"], runs=10, progress=False)
    assert answer.tuned_in_hindsight == ["tsg"]
    np.testing.assert_allclose(answer.next_round["hedge(eta=0.01)"], softmax(0.01 * rewards.sum()))
    with pytest.raises(ValueError, match="lag= is for blends"):
        analyse(rewards, lag=2)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_the_best_expert_and_mixture_in_hindsight(loss, unit):
    forecasts, truth = table(asleep=0.1)
    answer = answer_for(frame_of(forecasts * unit, truth * unit), ["average"], loss=loss)
    filled = np.where(np.isnan(forecasts), np.nanmean(forecasts, 1)[:, None], forecasts)
    errors, rows = filled - truth[:, None], len(truth)
    if loss == "squared":
        best = minimize(
            lambda w: cost(loss, errors @ w).sum(),
            np.full(4, 0.25),
            bounds=[(0, 1)] * 4,
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        ).fun
    else:
        prices = np.r_[np.zeros(4), np.repeat(cost(loss, np.array([1, -1])), rows)]
        splits = np.c_[errors, -np.eye(rows), np.eye(rows)]
        equations = np.r_[splits, [np.arange(len(prices)) < 4]]
        best = linprog(prices, A_eq=equations, b_eq=np.r_[np.zeros(rows), 1]).fun
    totals = answer.table()["total loss"] / unit ** (2 if loss == "squared" else 1)
    assert totals["best fixed mixture"] == pytest.approx(best, 1e-4)
    assert totals["best expert"] == pytest.approx(cost(loss, errors).sum(0).min())
    assert list(answer.table()["in hindsight"]) == [False, False, True, True]


def test_each_series_has_its_own_weights():
    parts = {shop: table(30 + 5 * shop, asleep=0.1, seed=shop) for shop in range(3)}
    for _, truth in parts.values():
        truth[-2:] = np.nan
    frames = {shop: frame_of(*part) for shop, part in parts.items()}
    stacked = pd.concat(frames, names=["shop"]).reset_index("shop").sort_values("date")
    agents = ["boa", "tsg", "fixed-share(eta=0.1, alpha=0.1)"]
    together = answer_for(stacked.reset_index(drop=True), agents, series="shop", lag=2)
    for shop, frame in frames.items():
        alone = answer_for(frame, agents, lag=2)
        for name in ("blends", "pending", "next_round"):
            np.testing.assert_array_equal(getattr(together, name).loc[shop], getattr(alone, name))
        assert list(together.next_forecast().loc[shop].iloc[0]) == list(alone.next_forecast())
    assert "3 series" in together.plot_trust().get_title("left")


@pytest.mark.parametrize(
    "reading", [{"series": "shop"}, {"order": "file", "columns": ["no", "yes"]}]
)
def test_no_row_sees_a_truth_of_its_own_date(reading):
    coins = np.random.default_rng(0).integers(2, size=400)
    dates = pd.date_range("2020-01-01", periods=400)
    stacked = pd.DataFrame({"date": dates.repeat(20), "shop": np.tile(range(20), 400)})
    stacked = stacked.assign(no=0.0, yes=1.0, truth=coins.repeat(20))
    answer = answer_for(stacked, ["fixed-share", "fixed-share(eta=5, alpha=0.2)"], **reading)
    assert answer.table()["mean loss"].min() > 0.42  # a leak would halve the 0.5
    assert answer.tuned_in_hindsight == ["fixed-share"]


def test_an_agent_with_no_weights_follows_one_column():
    frame = frame_of(*table())
    answer = answer_for(frame, ["exp3"], runs=30)
    env = ts_gym.envs.LinearExpertsEnv(rewards=answer.sheet.rewards)
    alone = ts_gym.compare(env, ["exp3"], runs=30, progress=False).table().loc["exp3"]
    assert answer.followers == ["exp3"]
    assert answer.table().loc["exp3", "regret"] == pytest.approx(alone["regret"])
    with pytest.raises(ValueError, match="exp3 cannot blend"):
        answer_for(frame, ["exp3"], lag=2)
    with pytest.raises(ValueError, match="can only be blended"):
        answer_for(frame_of(*table(asleep=0.1)), ["exp3"])


def test_no_blend_escapes_the_rules_of_a_game():
    answer = answer_for(frame_of(*table()), ["ftl"], env_options={"switching_cost": 1})
    assert list(answer.table().index) == answer.followers == ["ftl"]


def test_an_agent_that_may_have_learned_and_a_taken_label_are_refused():
    frame = frame_of(*table())
    with pytest.raises(TypeError, match="pass its class"):
        answer_for(frame, {"mine": ts_gym.make_agent("boa", ts_gym.Problem(4))})
    with pytest.raises(ValueError, match="belongs to that blend"):
        answer_for(frame, {"auto": "boa"})


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        ({"date": pd.date_range("2020", periods=60).repeat(10), "step": [*range(10)] * 60}, None),
        ({"week": np.arange(60).repeat(10)}, "file"),
        ({"month": (202001 + np.arange(60) // 12 * 100 + np.arange(60) % 12).repeat(10)}, "file"),
        ({"time": 1_600_000_000 + np.arange(60).repeat(10) * 3600}, "file"),
        (
            {"ds": pd.date_range("2020", periods=60).strftime("%Y%m%d").astype(int).repeat(10)},
            "file",
        ),
    ],
)
def test_rows_share_a_date_however_it_is_written(labels, order):
    frame = pd.DataFrame(labels).assign(no=0.0, yes=1.0, truth=np.arange(600) // 10 % 2)
    answer = answer_for(frame, ["auto"], order=order)
    assert "forecast together, on 60 dates" in answer.sheet.summary()
    assert not np.ptp(answer.blends["auto"].to_numpy().reshape(60, 10), axis=1).any()


def test_a_whole_number_that_is_one_columns_name_and_anothers_position_is_refused():
    frame = pd.DataFrame(table()[0], columns=[1, 2, 3, 4])
    with pytest.raises(ValueError, match="give the name as text"):
        analyse(frame, values="forecasts", target=2)
    assert analyse(frame, values="forecasts", target="2", progress=False).sheet.target == "2"


def test_wealth_is_what_holding_the_weights_earns():
    relatives = np.exp(np.random.default_rng(0).normal(0, 0.1, (500, 3)))
    frame = pd.DataFrame(relatives, columns=list("abc"))
    answer = analyse(frame, values="relatives", progress=False)
    wealth = answer.table()["final wealth"]
    expected = {"average": relatives.mean(1).prod(), "best stock": relatives.prod(0).max()}
    for name in ("mlpol", "boa"):
        paper, expected[name] = Paper(name, 3), 1.0
        for row in relatives:
            expected[name] *= paper.blend(row)
            paper.learn(row / paper.blend(row) - 1)
    expected["auto"] = np.mean([expected[name] for name in ("mlpol", "boa", "average")])
    assert wealth[list(expected)].to_dict() == pytest.approx(expected)
    grid = [(a, b, 100 - a - b) for a in range(101) for b in range(101 - a)]
    best = (relatives @ np.transpose(grid) / 100).prod(0).max()
    assert best * (1 - 1e-9) < wealth["best constant mix"] < best * 1.001
    assert answer.trust.min(axis=None) >= 0
    assert answer.table().equals(analyse(frame, values="relatives", seed=5, progress=False).table())


def test_a_swing_between_cash_and_a_stock_is_harvested():
    prices = pd.DataFrame({"cash": 1.0, "stock": [1.0, 2.0] * 10 + [1.0]})
    wealth = analyse(prices, values="prices", progress=False).table()["final wealth"]
    assert wealth[["average", "best constant mix"]].tolist() == pytest.approx([(9 / 8) ** 10] * 2)
    assert wealth["best stock"] == pytest.approx(1)


def test_the_plot_shows_negative_weights_and_names_as_they_are():
    forecasts, truth = table(1000)
    answer = answer_for(frame_of(forecasts, forecasts @ [2, -1, 0, 0] + (truth % 0.1)))
    ax = answer.plot_trust()
    assert r"\$poor\$" in [text.get_text() for text in ax.get_legend().get_texts()]
    assert sorted(round(line.get_ydata()[-1]) for line in ax.lines[1:]) == [-1, 0, 0, 2]
    assert answer.results.plot().get_ylim()[0] < answer.table()["regret"]["auto"] < 0


def test_the_command_on_a_long_table_of_many_series(capsys):
    frames = {
        shop: frame_of(*table(20, seed=seed)) for seed, shop in enumerate(["north", "=south"])
    }
    wide = pd.concat(frames, names=["shop"]).reset_index("shop")
    wide.loc[wide.index == 19, "truth"] = np.nan
    wide.melt(["shop", "date", "truth"], var_name="model").to_csv("long.csv", index=False)
    command = "compare long.csv --values forecasts --target truth --series shop --pivot model"
    flags = [*command.split(), "--loss", "pinball(0.9)", "--lag", "2", "--out", "out"]
    expected = answer_for(wide.reset_index(drop=True), series="shop", loss="pinball(0.9)", lag=2)

    assert main(flags) == 0
    assert f"{expected.pending['auto'].iloc[1]:.6g}" in capsys.readouterr().out
    saved = pd.read_csv("out/pending.csv")
    assert list(saved["shop"]) == ["north", "'=south"]
    np.testing.assert_allclose(saved["auto"], expected.pending["auto"])
    regret = ts_gym.load_results("out").table()["regret"]
    np.testing.assert_allclose(regret, expected.table()["regret"][regret.index])
    assert Path("out/trust.png").exists()

    assert main([*flags, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["pending"][1]["forecasts"] == pytest.approx(dict(expected.pending.iloc[1]))
    weights = expected.next_round["auto"]["north"]
    assert printed["next_round"]["auto"]["north"] == pytest.approx(dict(weights))
    assert main([*flags, "--lag", "1"]) == 2
    assert "different comparison" in capsys.readouterr().err
