"""Forecasts with blanks, pending rows and many series, in wide and long tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ts_gym import read_rewards
from ts_gym.adversaries.replay import read_table
from ts_gym.data import read_sheet

NAN = np.nan
EXPERTS = ["ann", "bob", "cy"]
LENGTHS = {"north": 14, "east": 3, "west": 9}
PENDING = {"north": 2, "east": 3, "west": 0}
WIDE = """date,a,b,y
2024-01-01,1.5,,2
2024-01-02,2.5,4,3
2024-01-03,NA,5,7
2024-01-04,4.5,6,
2024-01-05,5.5,NaN,
"""
LONG = """date,model,forecast,y
2024-01-02,a,2.5,3
2024-01-03,a,3.5,7
2024-01-01,b,1,2
2024-01-02,b,4,3
2024-01-03,b,5,
"""
STACKED = """shop,date,a,b,y
x,2024-01-01,1.5,3,2
x,2024-01-02,2.5,4,3
z,2024-01-01,3.5,5,7
z,2024-01-02,4.5,6,8
"""


def saved(table):
    text = table if isinstance(table, str) else table.to_csv(index=False)
    Path("table.csv").write_text(text, "utf-8")
    return "table.csv"


def read(table, **options):
    source = saved(table) if isinstance(table, str) else table
    return read_sheet(source, **{"values": "forecasts", "target": "y", **options})


@pytest.fixture
def stacked():
    rng = np.random.default_rng(0)
    blocks = []
    for start, (shop, length) in enumerate(LENGTHS.items()):
        block = pd.DataFrame(rng.random((length, 4)).round(4), columns=[*EXPERTS, "y"])
        block.loc[:1, "ann"] = NAN
        block.loc[2::3, "cy"] = NAN
        block.loc[length - PENDING[shop] :, "y"] = NAN
        block.insert(0, "date", pd.date_range("2023-12-25", periods=20)[start : start + length])
        block.insert(0, "shop", shop)
        blocks.append(block)
    return pd.concat(blocks, ignore_index=True)


def melted(frame):
    return frame.melt(["shop", "date", "y"], var_name="model").dropna(subset="value")


def truth_as_a_model(frame):
    return frame.melt(["shop", "date"], var_name="model").dropna()


FORMS = {
    "stacked": (lambda frame: frame, {}),
    "interleaved": (lambda frame: frame.sort_values("date"), {}),
    "newest first": (lambda frame: frame[::-1], {}),
    "shuffled": (lambda frame: frame.sample(frac=1, random_state=0), {"order": "sorted"}),
    "as it is": (lambda frame: frame.sort_values("date"), {"order": "file"}),
    "long": (melted, {"pivot": "model"}),
    "long, shuffled": (lambda f: melted(f).sample(frac=1, random_state=0), {"pivot": "model"}),
    "long, truth as a model": (truth_as_a_model, {"pivot": "model"}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["file", "frame", "indexed frame"])
def test_every_form_gives_the_same_panel(stacked, form, kind):
    reshape, options = FORMS[form]
    table = reshape(stacked)
    shops = list(table["shop"].unique())
    sources = {"file": Path(saved(table)), "frame": table}
    sheet = read(sources.get(kind, table.set_index(["shop", "date"])), series="shop", **options)

    expected = stacked.set_index(["shop", "date"]).loc[shops]
    panel = sheet.panel
    assert list(panel.forecasts.index) == list(expected.index)
    assert panel.forecasts.index.names == ["shop", "date"]
    assert sorted(panel.forecasts) == EXPERTS
    np.testing.assert_array_equal(panel.forecasts[EXPERTS], expected[EXPERTS])
    np.testing.assert_array_equal(panel.truth, expected["y"])
    assert np.diff(panel.starts).tolist() == [LENGTHS[shop] for shop in shops]
    assert panel.steps.tolist() == [k for shop in shops for k in range(LENGTHS[shop])]
    known = expected.dropna(subset="y")
    assert list(sheet.rewards.index) == list(known.index)
    np.testing.assert_allclose(sheet.rewards[EXPERTS], -abs(known[EXPERTS].sub(known["y"], axis=0)))
    assert "3 series by 'shop'; 5 pending rows; 14 blank forecasts" in sheet.summary()


def test_blanks_sleep_and_the_latest_rows_are_pending():
    sheet = read(WIDE, loss="pinball(0.9)")
    forecasts = [[1.5, NAN], [2.5, 4], [NAN, 5], [4.5, 6], [5.5, NAN]]
    np.testing.assert_array_equal(sheet.panel.forecasts, forecasts)
    np.testing.assert_array_equal(sheet.panel.truth, [2, 3, 7, NAN, NAN])
    np.testing.assert_allclose(sheet.rewards, [[-0.45, NAN], [-0.45, -0.1], [NAN, -1.8]])
    assert (sheet.panel.starts.tolist(), sheet.panel.series) == ([0, 5], [])
    assert "pinball(0.9) loss; 2 pending rows; 3 blank forecasts" in sheet.summary()


def test_experts_and_rows_without_a_forecast_are_left_out_and_reported():
    text = "t,gone,a,b,y\n1,,1.5,2,3\n2,,,,4\n3,NA,-,NA,\n4,,2.5,,5\nTotal,0,4,2,12\n"
    sheet = read(text)
    assert sheet.panel.forecasts["a"].to_dict() == {1: 1.5, 4: 2.5}
    assert "'gone' left out as blank throughout; 2 rows with no forecast" in sheet.summary()
    with pytest.raises(ValueError, match=r"line 5\), column 'a': 'soon'"):
        read(text.replace("2.5", "soon"))


def test_pending_and_dropping_keep_their_meanings():
    np.testing.assert_array_equal(
        read(STACKED.replace(",8", ",soon"), series="shop", pending=True).panel.truth,
        [2, NAN, 7, NAN],
    )
    assert read(WIDE, drop_incomplete=True).panel.truth.tolist() == [3]
    holed = "a,y\n1.5,\n2.5,3\n3.5,\n4.5,\n"
    kept = read(holed, drop_incomplete=True, pending=True)
    np.testing.assert_array_equal(kept.panel.truth, [3, NAN, NAN])
    assert kept.dropped_rows == 1


def test_rewards_stay_complete_and_of_one_series():
    forecasts = {"values": "forecasts", "target": "y"}
    with pytest.raises(ValueError, match=r"line 2\), column 'b': the cell is missing.*drop_inc"):
        read_rewards(saved(WIDE), **forecasts)
    with pytest.raises(ValueError, match="row 1, column 'b': the cell is missing"):
        read_table("rewards", read(WIDE).rewards)
    with pytest.raises(ValueError, match="one series"):
        read_rewards(saved(STACKED), series="shop", **forecasts)
    with pytest.raises(ValueError, match=r"line 3\), column 'y'.*missing"):
        read_rewards(saved("a,y\n1.5,2\n2.5,\n3.5,\n"), pending=True, **forecasts)
    assert len(read_rewards(saved(STACKED), order="file", **forecasts)) == 4


def test_series_of_several_columns_without_labels_are_counted():
    text = "a,store,item,y\n1.5,7,01,1\n2.5,7,1,2\n3.5,8,01,3\n4.5,7,01,4\n"
    panel = read(text, series=["Store", 2]).panel
    assert list(panel.forecasts["a"].items()) == [
        ((7, "01", 0), 1.5),
        ((7, "01", 1), 4.5),
        ((7, "1", 0), 2.5),
        ((8, "01", 0), 3.5),
    ]
    assert panel.series == ["store", "item"]


@pytest.mark.parametrize("as_file", [False, True])
def test_a_counter_that_starts_again_in_each_series_is_no_expert(as_file):
    frame = pd.DataFrame({"id": [5] * 4 + [3] * 4, "ds": [1, 2, 3, 4] * 2, "a": 0.5, "y": 1.5})
    sheet = read(Path(saved(frame)) if as_file else frame, series="id")
    assert (sheet.labels, list(sheet.rewards)) == (["ds"], ["a"])


def test_order_is_judged_in_each_series():
    text = "shop,year,a,y\nx,2020,1.5,1\nz,2021,2.5,4\nx,2021,3.5,2\nz,2020,4.5,3\n"
    assert read(text, series="shop").panel.truth.tolist() == [1, 2, 3, 4]
    assert not read(STACKED, series="shop").reordered


@pytest.mark.parametrize(
    ("names", "labels", "order", "steps"),
    [
        ("date", ["2024-01-01", "2024-01-01", "2024-01-02", "2024-01-02"], "file", [0, 0, 1, 1]),
        ("round", [4, 5, 5, 9], "file", [0, 1, 1, 2]),
        ("hour", [23, 23, 0, 23], "file", [0, 0, 1, 2]),
        ("day", ["Mon", "Tue", "Mon", "Tue"], None, [0, 1, 2, 3]),
        ("date,hour", ["2024-01-01,1", "2024-01-01,2", "2024-01-01,2"], "file", [0, 1, 1]),
        ("shop,date", ["s1,2024-01-01", "s2,2024-01-01", "s1,2024-01-02"], None, [0, 0, 1]),
    ],
)
def test_rows_of_one_date_share_a_step(names, labels, order, steps):
    text = f"{names},a,b,y\n" + "".join(f"{label},1.5,2.5,2\n" for label in labels)
    assert read(text, order=order).panel.steps.tolist() == steps


def test_a_total_is_a_footer_only_if_it_has_no_date():
    assert read(STACKED + "Total,,12,18,20\n", series="shop").panel.truth.tolist() == [2, 3, 7, 8]
    assert len(read(STACKED.replace("z,", "Total,"), series="shop").rewards) == 4
    assert list(read(LONG.replace(",b,", ",mean,"), pivot="model").rewards) == ["a", "mean"]


@pytest.mark.parametrize("labels", ["date", "week"])
def test_a_long_table_whose_first_expert_starts_late(labels):
    text = LONG if labels == "date" else LONG.replace("date", "week").replace("2024-01-0", "")
    panel = read(text, pivot="model").panel
    np.testing.assert_array_equal(panel.forecasts, [[NAN, 1], [2.5, 4], [3.5, 5]])
    assert panel.truth.tolist() == [2, 3, 7]


def test_a_long_table_with_more_columns_than_it_needs():
    frame = pd.read_csv(saved(LONG)).assign(low=0.5, run="v2")
    frame["issued"] = pd.date_range("2023-12-01", periods=5)
    with pytest.raises(ValueError, match=r"\['date', 'issued'\] all hold dates.*index="):
        read(frame, pivot="model")
    with pytest.raises(ValueError, match=r"any of \['forecast', 'low'\].*columns="):
        read(frame, pivot="model", index="date")
    sheet = read(frame, pivot="model", index="date", columns="forecast")
    pd.testing.assert_frame_equal(sheet.rewards, read(LONG, pivot="model").rewards)


def test_long_prices_must_be_complete():
    text = "date,ticker,close\n2024-01-02,A,2\n2024-01-01,A,1\n2024-01-01,B,9\n2024-01-02,B,3\n"
    options = {"values": "prices", "pivot": "ticker"}
    np.testing.assert_allclose(read_rewards(saved(text), **options), np.log([[2, 1 / 3]]))
    with pytest.raises(ValueError, match=r"line 5\), column 'close': prices must be positive"):
        read_rewards(saved(text.replace("B,3", "B,0")), **options)
    late = saved(text + "2024-01-03,A,4\n")
    with pytest.raises(ValueError, match=r"line 6.*'2024-01-03' has no row for 'B'.*drop_inc"):
        read_rewards(late, **options)
    assert len(read_rewards(late, drop_incomplete=True, **options)) == 1


def test_an_absurd_pivot_is_refused():
    size = 20_000
    frame = pd.DataFrame({"t": range(size), "who": np.arange(size) / 7, "x": 0.5})
    with pytest.raises(ValueError, match="400,000,000, past the limit of 100,000,000"):
        read_rewards(frame, pivot="who")


BY_SHOP = {"series": "shop"}
BY_MODEL = {"pivot": "model"}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (WIDE.replace("2.5", "inf"), {}, r"line 3\), column 'a': 'inf' is not a finite"),
        (WIDE.replace("4,3", "4,"), {}, r"line 3\), column 'y'.*missing.*only the latest"),
        (WIDE.replace("6,", "6,soon"), {}, r"line 5\), column 'y': 'soon'"),
        ("a,y\n1.5,\n2.5,\n", {}, "needs a row.*with a truth in 'y'"),
        ("t,a,y\n1,,1.5\n2,,2.5\n", {}, "no forecasts"),
        (STACKED, {}, "line 4.*repeats.*pivot=.*series="),
        (STACKED, {"order": "file"}, "line 4.*'2024-01-01' comes again.*series="),
        ("year,a,y\n2020,1.5,1\n2021,2,1\n2020,3,1\n", {}, "line 4.*comes again"),
        (STACKED.replace("z,2024-01-02", "z,2024-01-01"), BY_SHOP, "line 5.*repeats"),
        (STACKED + "x,2023-01-01,1,2,3\n", BY_SHOP, "line 6.*out of order"),
        (STACKED.replace("5,7", "5,"), BY_SHOP, r"line 4\), column 'y'.*missing"),
        (STACKED.replace("z,", ",", 1), BY_SHOP, r"line 4\), column 'shop'.*no series"),
        (STACKED.replace("x,", "X.,", 1), BY_SHOP, r"line 3.*'x' is nearly 'X.' in row 1"),
        (LONG.replace("b,4", "B,4"), BY_MODEL, r"line 5.*'B' is nearly 'b' in row 3"),
        (STACKED, {"series": "shops"}, "unknown series column.*'shop'"),
        (STACKED, {"series": "y"}, "'y' is named twice"),
        (STACKED, {**BY_SHOP, "values": "losses", "target": None}, "series= goes with"),
        (LONG, {}, "repeats.*pivot="),
        (LONG + "2024-01-02,a,9,3\n", BY_MODEL, r"line 7.*'a' repeats.*line 2.*series="),
        (LONG.replace("4,3", "4,3.5"), BY_MODEL, r"line 5.*'3.5' differs from '3'.*line 2"),
        (LONG.replace("b,1,2", "b,1,"), BY_MODEL, r"line 4\), column 'y'.*missing"),
        (LONG.replace("b,4", "b,four"), BY_MODEL, r"line 5\), column 'forecast': 'four'"),
        (LONG, {**BY_MODEL, "target": "c", "columns": "forecast"}, "unknown target 'c'"),
        ("model,x,y\na,1.5,2\nb,2.5,2\n", BY_MODEL, "labels the rounds"),
        ("week,model,x,y\n51,a,1.5,2\n52,a,2,2\n1,a,3,2\n", BY_MODEL, "line 4.*out of order"),
        (",model,x,y\n0,a,1.5,2\n1,b,2,2\n2,a,3,4\n", BY_MODEL, "no two rows share a label"),
    ],
)
def test_faults_are_placed(text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


@pytest.mark.parametrize("name", ["Total", "everyone"])
def test_a_long_tables_total_is_refused_until_the_experts_are_named(name):
    wide = pd.DataFrame(np.random.default_rng(0).random((12, 2)), columns=["a", "b"])
    wide[name] = wide.a + wide.b
    long = wide.reset_index(names="round").melt("round", var_name="who", value_name="r")
    for columns in (None, ["r"]):
        with pytest.raises(ValueError, match=f"'{name}' looks like a total.*columns="):
            read_rewards(long, pivot="who", columns=columns)
    for columns, kept in ((["a", "b"], ["a", "b"]), (["r", "b", name], ["b", name])):
        found = read_rewards(saved(long), pivot="who", columns=columns)
        assert list(found) == kept
        assert found.to_numpy() == pytest.approx(wide[kept].to_numpy())
    sheet = read(long, pivot="who", target=name, columns="b")
    assert (list(sheet.rewards), sheet.dropped_rows) == (["b"], 0)
    assert list(read(long, pivot="who", target=name).rewards) == ["a", "b"]
