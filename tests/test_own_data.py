"""Tables as people save them, and the answers given in their terms."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ts_gym import read_rewards
from ts_gym.data import read_sheet

CLEAN = "date,Arima,Lasso\n2024-01-30,1.5,-2\n2024-01-31,0.25,1200.5\n2024-02-01,3,0.125\n"
VALUES = [[1.5, -2], [0.25, 1200.5], [3, 0.125]]
HEADER, *ROWS = CLEAN.splitlines()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def saved(text, name="table.csv"):
    Path(name).write_bytes(text.encode())
    return name


def lines(*rows):
    return "\n".join(rows) + "\n"


def dated(*dates):
    return lines(HEADER, *(date + row[10:] for date, row in zip(dates, ROWS, strict=True)))


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200,5", "1.200,5"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.50"'),
    "thousands spaces": GERMAN.replace("1200,5", "1\u00a0200,5"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "titles": "Results, 2024\nPrepared for the board,,\n\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "comments": lines("# source: us", HEADER, ROWS[0], "# a gap", *ROWS[1:]),
    "empty rows": lines(HEADER, "", ROWS[0], ",,", "  ", "2024-01-30,,", *ROWS[1:], "", ",,"),
    "footer": CLEAN + "Total,4.75,1198.625\n\nSource: our own records\n",
    "padded": CLEAN.replace(",", " , "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "trailing separators": lines(HEADER, *(row + "," for row in ROWS)),
    "one trailing separator": lines(HEADER, ROWS[0], ROWS[1] + ",", ROWS[2]),
    "accountants": CLEAN.replace("-2\n", "(2.00)\n")
    .replace("1.5", "$1.50")
    .replace("0.125", "12.5%"),
    "pandas index": lines("," + HEADER, *(f"{i},{row}" for i, row in enumerate(ROWS))),
    "row names from R": lines(
        "Arima,Lasso", *(f'"{i + 1}"{row[10:]}' for i, row in enumerate(ROWS))
    ),
    "dates last": re.sub(r"(?m)^([^,]*),(.*)$", r"\2,\1", CLEAN),
    "newest first": lines(HEADER, *ROWS[::-1]),
    "day first": dated("30/01/2024", "31/01/2024", "01/02/2024"),
    "month first": dated("1/30/24", "1/31/24", "2/1/24"),
    "month names": dated('"Jan 30, 2024"', '"Jan 31, 2024"', '"Feb 1, 2024"'),
    "months as Excel writes them": dated("Dec-22", "Mar-23", "Jan-24"),
    "no year": dated("Dec 31", "Jan 1", "Jan 2"),
    "two-digit years": dated("12/31/68", "01/01/69", "01/13/69"),
    "words that start like months": dated("Market 1", "Market 2", "Market 3"),
    "seasons": dated("2018/19", "2019/20", "2020/21"),
    "month and year": lines(
        "month,year,Arima,Lasso",
        *(d + row[10:] for d, row in zip(["12,2023", "1,2024", "2,2024"], ROWS, strict=True)),
    ),
    "date and hour": CLEAN.replace("date,", "date,hour,")
    .replace("-30,", "-30,9,")
    .replace("-31,", "-31,4,")
    .replace("-01,", "-01,7,"),
    "counter called #": dated("1", "2", "3").replace("date", "#"),
    "header as a comment": lines("# Arima,Lasso", *(row[11:] for row in ROWS)),
    "a year as the title": "2024\n" + CLEAN,
    "two rows of totals": dated("a", "b", "c") + "Total loss,4.75,1198.625\nAverage,1,2\n",
    "a column of remarks": lines(
        HEADER + ",Remarks", ROWS[0] + ",checked", *(r + "," for r in ROWS[1:])
    ),
    "a comment as wide as a row": lines(HEADER, ROWS[0], "# one, two, three", *ROWS[1:]),
    "days as numbers": dated("20240130", "20240131", "20240201").replace("date", "when"),
    "people": dated("Max", "Ann", "Bob").replace("date", "who"),
    "text labels": dated("first", "second", "third"),
    "steps of 1": dated("7", "8", "9").replace("date", "whatever"),
}


@pytest.mark.parametrize("form", SAME)
def test_files_as_people_save_them_give_the_same_table(form):
    table = read_rewards(saved(SAME[form]))
    assert (table.to_numpy().tolist(), list(table.columns)) == (VALUES, ["Arima", "Lasso"])


@pytest.mark.parametrize(
    "dates",
    [
        ("30/01/2024", "31/01/2024", "01/02/2024"),
        ("12/30/23", "12/31/23", "1/1/24"),
        ("Nov 2023", "Dec 2023", "Jan 2024"),
        ("2022", "2023", "2024"),
        ("20231230", "20231231", "20240101"),
        ("Q4 2023", "Q1 2024", "Q2 2024"),
        ("2024-W01", "2024-W02", "2024-W03"),
        ("10:00", "11:00", "12:00"),
        ("11:00 AM", "12:00 PM", "1:00 PM"),
        ("1. März 2024", "2. März 2024", "3. März 2024"),
        ("12312023", "01012024", "01022024"),
        ("11.2023", "12.2023", "01.2024"),
        ("23-12-31", "24-01-02", "24-01-03"),
        ("Nov-23", "Dec-23", "Jan-24"),
        ("01.03.2024", "02.03.2024", "03.03.2024"),
    ],
)
def test_newest_first_is_never_played_backwards(dates):
    header, *rows = dated(*dates).splitlines()
    sheet = read_sheet(saved(lines(header, *rows[::-1])))
    assert sheet.rewards.to_numpy().tolist() == VALUES
    assert "oldest first" in sheet.summary()


def test_time_is_read_from_all_label_columns_together():
    for header, labels in [
        ("year,month", ["2024,3", "2024,2", "2024,1"]),
        ("date,time", ["2024-01-02,09:00", "2024-01-01,17:00", "2024-01-01,09:00"]),
    ]:
        text = lines(
            f"{header},Arima,Lasso",
            *(label + row[10:] for label, row in zip(labels, ROWS[::-1], strict=True)),
        )
        assert read_rewards(saved(text)).to_numpy().tolist() == VALUES
    assert read_rewards(saved(SAME["pandas index"]), index="date").to_numpy().tolist() == VALUES
    frame = pd.DataFrame(
        VALUES, pd.period_range("2024-01", periods=3, freq="M"), ["Arima", "Lasso"]
    )
    frame[::-1].to_parquet("periods.parquet")
    frame.set_index([["a", "c", "b"], [5, 1, 3]]).to_parquet("levels.parquet")
    for name in ("periods.parquet", "levels.parquet"):
        assert read_rewards(name).to_numpy().tolist() == VALUES


@pytest.mark.parametrize("corner", ["", "round", "date"])
def test_names_may_be_numbers(corner):
    text = CLEAN if corner == "date" else dated("0", "1", "2")
    table = read_rewards(saved(text.replace(HEADER, f"{corner},0.1,5%")))
    assert (table.to_numpy().tolist(), list(table.columns)) == (VALUES, ["0.1", "5%"])


@pytest.mark.parametrize("text", ["loss\n0,5\n0,25\n", "S&P 500\n0.5\n0.25\n"])
def test_one_column(text):
    assert read_rewards(saved(text)).to_numpy().tolist() == [[0.5], [0.25]]


def test_other_formats_and_missing_headers():
    frame = pd.read_csv(saved(CLEAN), index_col=0, parse_dates=True)
    frame.to_parquet("indexed.parquet")
    frame[::-1].reset_index().to_parquet("REVERSED.PARQUET")
    np.save("array.npy", frame.to_numpy())
    np.savetxt("plain.txt", frame.to_numpy())
    pd.DataFrame(VALUES).to_csv("numbered.csv", index=False)
    for name in (
        "indexed.parquet",
        "REVERSED.PARQUET",
        "array.npy",
        "plain.txt",
        "numbered.csv",
        saved(lines(*ROWS)),
    ):
        assert read_rewards(name).to_numpy().tolist() == VALUES, name
    assert (
        list(read_rewards("indexed.parquet").index)
        == list(read_rewards(saved(CLEAN)).index)
        == list(frame.index)
    )


@pytest.mark.parametrize("first", [[0, 1, 1], [3, 1, 2], [0.5, 1.5, 2.5], [0, 1]])
def test_a_first_column_that_is_an_expert_is_kept(first):
    pd.DataFrame({"a": first, "b": 0.5}).to_csv("table.csv", index=False)
    assert read_rewards("table.csv")["a"].tolist() == first


@given(
    st.lists(st.lists(st.floats(-1e300, 1e300), min_size=3, max_size=3), min_size=1, max_size=6),
    st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
)
def test_any_numbers_survive_a_round_trip_exactly(rows, marks):
    pd.DataFrame(rows, columns=["é a", "b;c", "d,e"]).to_csv(
        "table.csv", sep=marks[0], decimal=marks[1], index=False
    )
    table = read_rewards("table.csv", index=False)
    assert (table.to_numpy().tolist(), list(table.columns)) == (rows, ["é a", "b;c", "d,e"])


def test_what_the_values_mean():
    name, cells = saved("a,b,y\n2,8,5\n4,2,1\n1,4,4\n"), np.array([[2, 8, 5], [4, 2, 1], [1, 4, 4]])
    errors = cells[:, :2] - cells[:, 2:]
    for options, expected in [
        ({"values": "losses"}, -cells),
        ({"values": "relatives"}, np.log(cells)),
        ({"values": "prices"}, np.diff(np.log(cells), axis=0)),
        ({"values": "forecasts", "target": "Y"}, -abs(errors)),
        ({"values": "forecasts", "target": "y", "loss": "squared"}, -(errors**2)),
        ({"columns": ["y", 0]}, cells[:, [2, 0]]),
        ({"index": "b"}, cells[:, [0, 2]]),
    ]:
        np.testing.assert_allclose(read_rewards(name, **options), expected)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            CLEAN.replace("0.25", ""),
            {},
            r"row 2 \(line 3\), column 'Arima': the cell is missing.*columns=.*drop_incomplete",
        ),
        (
            "Title\n\n" + CLEAN.replace("-2\n", "oops\n"),
            {},
            r"line 4\), column 'Lasso': 'oops' is not",
        ),
        ("x,a,b\nfirst,oops,1\nsecond,1,2\nthird,1,2\n", {}, "line 2.*'oops'"),
        (CLEAN.replace("0.25", "inf"), {}, "line 3.*'Arima'"),
        (CLEAN, {"values": "prices"}, "line 2.*'Lasso'.*must be positive"),
        (CLEAN.replace(",1200.5", ""), {}, "ragged row: line 3.*'Lasso'.*drop_incomplete"),
        (CLEAN.replace(",1200.5", ",1,2"), {}, "ragged row: line 3"),
        (CLEAN.replace("Lasso", " Arima "), {}, "duplicate name 'Arima'.*2 and 3"),
        (CLEAN, {"values": "forecasts", "target": "Lasos"}, "unknown target.*'Lasso'"),
        (CLEAN, {"values": "forecasts"}, "target="),
        (CLEAN, {"values": "price"}, "Did you mean 'prices'"),
        (dated("2024-01-30", "2024-03-01", "2024-02-01"), {}, "line 4.*out of order.*order="),
        (dated("2024-01-30", "soon", "2024-02-01"), {}, "line 3.*'soon' is not a date"),
        (dated("01/03/2024", "02/02/2024", "03/01/2024"), {}, "day or the month"),
        ("a;b\n1.234;2.345\n3.456;4.567\n", {}, "decimal="),
        ("0,1,2\n5,3,2\n4,4,4\n", {}, "header="),
        ("7203,6758\n1.5,2.5\n2.5,3.5\n", {}, "header="),
        ("a,b\n" + "#VALUE!,0.1\n" * 20 + "0.5,0.3\n" * 9, {}, "line 2.*'a'.*VALUE"),
        ("a,b\nerr,0.1\n3,0.2\n2,0.3\n1,0.4\n", {}, "line 2.*'a'"),
        ("a,b\n1,0.1\n,0.2\n4,0.3\n9,0.4\n", {}, "line 3.*'a'.*missing"),
        ("inf,2\n1,2\n3,1\n2,2\n", {}, "line 1"),
        (CLEAN.replace("Lasso\n", "Lasso\n,USD,EUR\n"), {}, "line 2.*'Arima'.*USD"),
        ("round,a,b\n1,1.5,2\n2,2.5,3\n3,1,1\n,5,6\n", {}, "line 5.*like the other labels"),
        (dated("a", "b", "c"), {"order": "sorted"}, "no order"),
        (CLEAN, {"loss": "squared"}, "forecasts"),
        (dated("2. Mai 2024", "1. Mai 2024", "31. März 2024"), {}, "out of order"),
        ("NA,NA\n1.5,2\n2.5,3\n", {}, "line 1.*missing"),
        ("a,b\n", {}, "no rows"),
        ("", {}, "no rows"),
    ],
)
def test_faults_are_placed_and_come_with_a_way_out(text, options, message):
    with pytest.raises(ValueError, match=message):
        read_rewards(saved(text), **options)


def test_the_ways_out_work():
    holed = saved(CLEAN.replace("0.25", "n/a") + f"2024-02-02,5\n{HEADER}\n")
    sheet = read_sheet(holed, drop_incomplete=True)
    assert (sheet.rewards.to_numpy().tolist(), sheet.dropped_rows) == ([VALUES[0], VALUES[2]], 3)
    assert read_rewards(saved(CLEAN.replace("0.25", "")), columns=["Lasso"])["Lasso"].tolist() == [
        -2,
        1200.5,
        0.125,
    ]
    shuffled = saved(lines(HEADER, ROWS[1], ROWS[2], ROWS[0]))
    assert read_rewards(shuffled, order="sorted").to_numpy().tolist() == VALUES
    assert read_rewards(shuffled, order="file")["Arima"].tolist() == [0.25, 3, 1.5]
    assert read_rewards(saved("a;b\n1.234;2.345\n"), decimal=",").to_numpy().tolist() == [
        [1234, 2345]
    ]
    Path("japanese.csv").write_bytes(CLEAN.replace("Arima", "東京").encode("shift-jis"))
    with pytest.raises(ValueError, match="encoding="):
        read_rewards("japanese.csv", encoding="utf-8")
    assert "東京" in read_rewards("japanese.csv", encoding="shift-jis")


def test_a_file_never_runs_code_and_a_cut_one_is_refused():
    np.save("objects.npy", np.array([[print]], object))
    np.save("cut.npy", np.ones((50, 2)))
    pd.DataFrame(VALUES, columns=["a", "b"]).to_parquet("cut.parquet")
    for name in ("cut.npy", "cut.parquet"):
        Path(name).write_bytes(Path(name).read_bytes()[:200])
    for name in ("objects.npy", "cut.npy", "cut.parquet"):
        with pytest.raises(ValueError, match=name):
            read_rewards(name)
