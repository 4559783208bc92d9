"""Indexes, ids and totals are never played as experts or as rounds."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ts_gym import read_rewards
from ts_gym.data import read_sheet

EXPERTS = {"a": [1.5, 0.25, 3], "b": [-2, 12.5, 0.125]}
DAYS = ["2024-01-01", "2024-01-02", "2024-01-03"]


def saved(*lines):
    Path("table.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return "table.csv"


def labelled(name, labels, *footer):
    rows = [f"{label},{a},{b}" for label, a, b in zip(labels, *EXPERTS.values(), strict=True)]
    return saved(f"{name},a,b", *rows, *footer)


@pytest.mark.parametrize("name", ["", '""', "Unnamed: 0", "...1", "index"])
@pytest.mark.parametrize("labels", [[70, 5, 31], [0, 1, 0], [2, 1, 0], [4, 4, 9]])
def test_row_numbers_are_no_expert_and_give_no_order(name, labels):
    assert read_rewards(labelled(name, labels)).to_dict("list") == EXPERTS


def test_sorted_row_names_as_r_writes_them():
    path = saved('"a" "b"', '"3" 1.5 -2', '"1" 0.25 12.5', '"2" 3 0.125')
    assert read_rewards(path).to_dict("list") == EXPERTS


@pytest.mark.parametrize("labels", [DAYS[::-1], [2024, 2023, 2022]])
def test_an_unnamed_index_of_dates_or_years_gives_the_order(labels):
    assert read_rewards(labelled("", labels))["a"].tolist() == EXPERTS["a"][::-1]


@pytest.mark.parametrize(
    ("name", "labels"),
    [("x", [7, 8, 9]), ("round", [10, 20, 50]), ("t", [0.5, 1, 1.5]), ("order_id", [90, 12, 55])],
)
def test_steps_of_1_or_a_name_make_a_label(name, labels):
    sheet = read_sheet(labelled(name, labels))
    assert sheet.labels == [name]
    assert sheet.rewards.to_dict("list") == EXPERTS


@pytest.mark.parametrize("rows", [4, 40])
def test_a_rising_first_forecaster_is_an_expert(rows):
    path = saved("trend,flat,y", *(f"{100 + 5 * k},108,107" for k in range(rows)))
    errors = read_rewards(path, values="forecasts", target="y")
    assert errors["trend"].tolist()[:4] == [-7, -2, -3, -8]


@pytest.mark.parametrize(
    "numbers",
    [
        [*range(8), *range(11, 15)],
        [5, 3, 9, 0, 1, 11, 2, 8, 4, 10, 7, 6],
        10**9 + 60 * np.arange(12),
    ],
)
def test_what_could_count_the_rounds_is_refused(numbers):
    path = saved("x,a", *(f"{number},0.5" for number in numbers))
    with pytest.raises(ValueError, match=r"'x' could label the rounds or be an expert.*index="):
        read_rewards(path)
    assert list(read_rewards(path, index="x").columns) == ["a"]
    assert list(read_rewards(path, index=False).columns) == ["x", "a"]


@pytest.mark.parametrize("rows", [["France,5,7", "Spain,6,4"], ["France,5.5,7", "Spain,6,4"]])
def test_years_may_be_names(rows):
    table = read_rewards(saved("Country,2019,2020", *rows))
    assert table["2020"].to_dict() == {"France": 7, "Spain": 4}


def test_a_first_row_of_a_word_and_numbers_is_ambiguous():
    path = saved("Country,10,50", "France,5,7", "Spain,6,4")
    with pytest.raises(ValueError, match=r"line 1 .* could be names or numbers"):
        read_rewards(path)
    assert read_rewards(path, header=True).shape == (2, 2)
    assert read_rewards(path, header=False).shape == (3, 2)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["date,ticker,close", "2024-01-01,A,1.5", "2024-01-01,B,9", "2024-01-02,A,2"], "'ticker'"),
        (["date,firm,close", "2024-01-01,A,1.5", "2024-01-02,A,2", "2024-01-03,B,9"], "'firm'"),
        (["date,firm,low,high", "2024-01-01,A,1,2.5", "2024-01-01,B,8,9"], "line 3.*'2024-01-01'"),
        ([",date,a,b", "0,2024-01-01,1.5,2", "1,2024-01-01,3,1"], "line 3.*'2024-01-01'"),
        (["round,a,b", "1,1.5,2", "2,3,1", "1,0.5,2", "2,1,1"], "line 4.*'round'"),
        (["time,item_id,position,click", "9:00,14,3,0", "9:01,9,1,1", "9:05,14,2,0"], "'item_id'"),
        (["arm,reward", "2,0.5", "1,0.25", "2,1"], "'arm'"),
    ],
)
def test_long_tables_and_logs_are_refused(lines, cause):
    with pytest.raises(ValueError, match=f"{cause}.* repeats.*a round is one row.*pivot"):
        read_rewards(saved(*lines))


def test_a_date_may_repeat_if_another_label_or_the_user_says_so():
    hourly = saved("date,hour,a", "2024-01-01,10,2.5", "2024-01-01,9,1.5")
    assert read_rewards(hourly)["a"].tolist() == [1.5, 2.5]
    monthly = saved("year,month,a", "2024,Feb,3.5", "2024,Jan,2.5", "2023,Dec,1.5")
    assert read_rewards(monthly)["a"].tolist() == [1.5, 2.5, 3.5]
    assert read_rewards(labelled("date", [DAYS[0]] * 3), order="file").to_dict("list") == EXPERTS


@pytest.mark.parametrize("name", ["Total", "Summe", "everyone"])
def test_a_column_of_totals_is_refused(name):
    frame = pd.DataFrame(EXPERTS)
    frame.assign(**{name: frame.sum(axis=1)}).to_csv("table.csv", index=False)
    with pytest.raises(ValueError, match=f"'{name}' looks like a total.*columns="):
        read_rewards("table.csv")
    assert read_rewards("table.csv", columns=["a", "b"]).to_dict("list") == EXPERTS
    assert list(read_rewards("table.csv", values="forecasts", target=name).columns) == ["a", "b"]


@pytest.mark.parametrize("labels", [DAYS, [1, 2, 3], ["red", "green", "blue"]])
@pytest.mark.parametrize("footer", [["Summe,4.75,10.625"], ["Total,4.75,10.625", "Max,3,12.5"]])
def test_footers_are_no_rounds(labels, footer):
    assert read_rewards(labelled("x", labels, *footer)).to_dict("list") == EXPERTS


@pytest.mark.parametrize(
    ("labels", "footer", "cause"),
    [
        (DAYS, ["Razem,4.75,10.625"], "line 5.*'Razem' is not a date"),
        (["red", "green", "blue"], ["Razem,4.75,10.625"], "line 5.*sum of those above"),
        (["red", "green", "blue"], ["Total,4.75,10.625", "Spread,2,3"], "line 5.*total among"),
    ],
)
def test_unknown_footers_are_refused(labels, footer, cause):
    with pytest.raises(ValueError, match=cause):
        read_rewards(labelled("x", labels, *footer))


@pytest.mark.parametrize("cell", ["NA", "-", "\u2014", "#N/A", "nan"])
@pytest.mark.parametrize("label", ["", "2024-01-02,"])
def test_a_row_of_placeholders_is_refused(cell, label):
    rows = ["date,a,b", "2024-01-01,1.5,2", "2024-01-03,3,1"]
    rows = rows if label else [row.partition(",")[2] for row in rows]
    path = saved(*rows[:2], f"{label}{cell},{cell}", rows[2])
    with pytest.raises(ValueError, match=r"line 3\), column 'a': the cell is missing"):
        read_rewards(path)
    assert read_sheet(path, drop_incomplete=True).dropped_rows == 1


def test_the_summary_names_experts_label_and_target():
    sheet = read_sheet(saved("day,a,b,y", "1,2,3,4"), values="forecasts", target="y")
    assert "2 experts; label column 'day'; experts 'a', 'b'; target 'y'" in sheet.summary()
    wide = read_sheet(pd.DataFrame(np.ones((2, 30))).add_prefix("s"))
    assert "experts 's0', 's1', 's2', 's3', ..., 's27', 's28', 's29';" in wide.summary()


def noisy_pair(rows=30):
    return pd.DataFrame(np.random.default_rng(0).random((rows, 2)), columns=["A", "B"])


@pytest.mark.parametrize(
    "name", ["Time (s)", "time_s", "week_no", "iteration", "Jahr", "last_week"]
)
def test_a_rising_first_column_is_a_label_if_its_name_is_about_time(name):
    table = noisy_pair()
    table.insert(0, name, np.arange(100, 400, 10))
    table.to_csv("t.csv", index=False)
    assert list(read_rewards("t.csv")) == [name] * (name == "last_week") + ["A", "B"]


@pytest.mark.parametrize(("name", "place"), [("Total (EUR)", 2), ("both", 0), ("both", 1)])
def test_a_rounded_total_is_refused_wherever_it_stands(name, place):
    table = noisy_pair()
    table.insert(place, name, table.sum(axis=1))
    table.round(2).to_csv("t.csv", index=False)
    with pytest.raises(ValueError, match=r"looks like a total"):
        read_rewards("t.csv")


def test_indexes_that_merging_or_r_renamed_are_no_experts():
    table = noisy_pair(60)
    table.assign(**{"Unnamed: 0_y": table.index[::-1]}).to_csv("t.csv", index=False)
    assert list(read_rewards("t.csv")) == ["A", "B"]
    table[table.A > 0.4].sort_values("A").rename_axis("X").to_csv("t.csv")
    with pytest.raises(ValueError, match="'X' could label the rounds"):
        read_rewards("t.csv")


@pytest.mark.parametrize(
    "text",
    [
        "itemid,click\n3,0\n7,1\n3,0\n9,0\n",
        "shown,click,propensity\n3,0,0.5\n7,1,0.5\n3,0,0.5\n",
        "model,close\nm1,1.5\nm2,2.5\nm1,1.6\nm2,2.4\n",
    ],
)
def test_logs_and_long_tables_are_refused_under_other_names(text):
    Path("t.csv").write_text(text, "utf-8")
    with pytest.raises(ValueError, match="log"):
        read_rewards("t.csv")


@pytest.mark.parametrize(("last", "rounds"), [("4,1", 4), ("5,7", 3)])
def test_a_last_row_called_max_is_dropped_only_if_it_holds_the_maxima(last, rounds):
    Path("t.csv").write_text(f"who,A,B\nAnn,5,2\nBob,3,7\nCy,2,2\nMax,{last}\n", "utf-8")
    assert len(read_rewards("t.csv")) == rounds


@pytest.mark.parametrize("name", ["mill_work_minutes", "travel_time"])
def test_a_constant_delay_is_an_expert_but_a_constant_year_is_not(name):
    assert list(read_rewards(labelled(name, [3, 3, 3]))) == [name, "a", "b"]
    assert list(read_rewards(labelled("fiscal_year", [2024] * 3), order="file")) == ["a", "b"]
