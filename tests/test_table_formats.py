"""Workbooks, compressed files, encodings and DataFrames give the table that a CSV file does."""

import datetime
import io
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from ts_gym import read_rewards
from ts_gym.adversaries.replay import read_table
from ts_gym.tables import formats, text

VALUES = [[1.5, -2], [0.25, 1200.5], [3, 0.125]]
DATES = pd.date_range("2024-01-30", periods=3, name="date")
FRAME = pd.DataFrame(VALUES, DATES, ["Gam", "Ets"])
ROWS = [[datetime.date(2024, 1, 10 + k), *row] for k, row in enumerate(VALUES)]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("book.xlsx")
    return "book.xlsx"


def test_a_sheet_with_a_title_and_a_total():
    rows = [["Results"], [], ["date", "Müller", "Ets"], *ROWS[::-1], ["Total", 4.75, 1198.625]]
    table = read_rewards(workbook(about=[["Our own records"]], data=rows))
    assert table.to_numpy().tolist() == VALUES
    assert list(table.columns) == ["Müller", "Ets"]
    assert table.index[0] == pd.Timestamp("2024-01-10")


def test_a_workbook_is_refused_for_failed_cells_or_two_tables():
    rows = [["date", "Gam", "Ets"], *ROWS]
    with pytest.raises(ValueError, match=r"line 5\), column 'Gam'"):
        read_rewards(workbook(data=[*rows, [datetime.date(2024, 2, 1), "#N/A", "#N/A"]]))
    with pytest.raises(ValueError, match=r"'old', 'new'.*one by itself"):
        read_rewards(workbook(old=rows, new=rows))


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "zip", "csv.zst", "xlsx"])
def test_packed_files_are_read_whole_and_within_the_limit(suffix, monkeypatch):
    path = Path(f"table.{suffix}")
    if suffix == "xlsx":
        FRAME.to_excel(path)
    elif suffix == "csv.zst":
        path.write_bytes(pa.compress(FRAME.to_csv().encode(), "zstd", asbytes=True))
    else:
        FRAME.to_csv(path)
    assert read_rewards(path).to_numpy().tolist() == VALUES
    with monkeypatch.context() as patch:
        patch.setattr(formats, "MAX_UNPACKED_BYTES", 20)
        with pytest.raises(ValueError, match=r"unpacked size.*limit of 20"):
            read_rewards(path)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(ValueError, match=f"cannot be read as {path.suffix}"):
        read_rewards(path)


def test_an_archive_of_two_files_is_refused():
    with zipfile.ZipFile("two.zip", "w") as archive:
        archive.writestr("a.csv", FRAME.to_csv())
        archive.writestr("b.csv", FRAME.to_csv())
    with pytest.raises(ValueError, match=r"a\.csv.*b\.csv"):
        read_rewards("two.zip")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["Müller", "Café", "£ cost", "Umsatz €", "Größe", "Œuvre"])
@pytest.mark.parametrize("separator", [";", "\t"])
def test_text_as_excel_saves_it(name, encoding, separator):
    contents = f"{name};€\r\n1,50 €;2 €\r\n0,25 €;1\u00a0200,5 €\r\n".replace(";", separator)
    Path("table.csv").write_bytes(contents.encode(encoding))
    assert read_rewards("table.csv").to_dict("list") == {name: [1.5, 0.25], "€": [2, 1200.5]}


def test_a_long_file_is_judged_by_its_start(monkeypatch):
    monkeypatch.setattr(text, "ENCODING_SAMPLE_BYTES", 4)
    Path("table.csv").write_bytes("a,Mü\n0.5,1\n".encode())
    assert list(read_rewards("table.csv").columns) == ["a", "Mü"]
    Path("table.csv").write_bytes("a,bbbü\n0.5,1\n".encode("cp1252"))
    with pytest.raises(ValueError, match="encoding="):
        read_rewards("table.csv")


@pytest.mark.parametrize(
    "frame",
    [
        FRAME[::-1],
        FRAME[::-1].reset_index(),
        FRAME[::-1].to_period("D"),
        pd.read_csv(io.StringIO(FRAME[::-1].to_csv())),
        pd.read_csv(io.StringIO(FRAME.set_axis([70, 5, 31]).to_csv())),
        FRAME.assign(remark=["checked", None, None]),
        FRAME.astype("Float64"),
        FRAME.astype(object),
        pd.concat([FRAME.reset_index(drop=True), FRAME.sum().to_frame("Total").T]),
    ],
)
def test_a_dataframe_is_read_as_a_file_is(frame):
    table, names = read_table("rewards", frame)
    assert table.tolist() == VALUES
    assert names == ["Gam", "Ets"]


def test_environments_read_their_dataframes():
    means = FRAME.clip(0, 1)[::-1].reset_index()
    assert gym.make("ts_gym:LinearExperts-v0", rewards=means).unwrapped.names == ["Gam", "Ets"]
    assert gym.make("ts_gym:NonstationaryBandit-v0", means=means).unwrapped.names == ["Gam", "Ets"]


@pytest.mark.parametrize(
    "columns",
    [None, [("s", "a"), ("a", "t"), (1, 2)], pd.MultiIndex.from_product([["x"], [1, 2, 3]])],
)
def test_plain_numbers_play_as_they_are(columns):
    counting = np.arange(12.0)
    array = np.column_stack([counting, counting**2, counting + counting**2])[::-1]
    frame = pd.DataFrame(array, columns=columns)
    table, names = read_table("rewards", frame)
    assert table.tolist() == read_table("rewards", array)[0].tolist() == array.tolist()
    assert names == [str(column) for column in frame.columns]


def test_names_stay_as_they_are():
    edges = FRAME[::-1].set_axis([("s", "a"), ("a", "t")], axis=1)
    assert read_table("rewards", edges)[1] == ["('s', 'a')", "('a', 't')"]
    assert read_table("rewards", pd.DataFrame({" a  b": [1, 2, 3], "c": 0.5}))[1] == [" a  b", "c"]


def test_what_was_read_is_not_read_again():
    source = FRAME[::-1].assign(day=[1, 2, 3], Total=0.5)
    read = read_rewards(source, columns=["day", "Gam", "Total"], order="file")
    table, names = read_table("rewards", read)
    assert table.tolist() == [[1, 3, 0.5], [2, 0.25, 0.5], [3, 1.5, 0.5]]
    assert names == ["day", "Gam", "Total"]
    assert read_table("rewards", read_rewards(FRAME)[::-1])[0].tolist() == VALUES


def test_holes_are_refused():
    masked = np.ma.masked_greater(VALUES, 1000)
    for source in (masked, list(masked)):
        with pytest.raises(ValueError, match=r"masked cells, the first in rewards\[1\]"):
            read_table("rewards", source)
    assert read_table("rewards", np.ma.array(VALUES))[0].tolist() == VALUES
    with pytest.raises(ValueError, match="row 2, column 'Gam': the cell is missing"):
        read_table("rewards", FRAME.drop(DATES[1]).reindex(DATES))
