"""What the labels of the rounds say about time."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from ts_gym.tables import cells

_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sept?(ember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?"
)
_MONTH_WORD = re.compile(rf"\b({_MONTH})\b")
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTH.split("|"))}
_DATE = re.compile(
    rf"(?i)\d+[-/.]\s?\d\d?[-/.]\s?\d+|^\d{{4}}[-/]\d\d?$|^\d\d?[-/]\d{{4}}$|\d{{8}}t\d|^\d\d?:\d\d"
    rf"|\b({_MONTH})\W*\d|\d\W*({_MONTH})\b"
)
_SHORT = [f"%{a}{mark}%{b}{mark}%{c}" for a, b, c in ("mdy", "dmy", "ymd") for mark in "/.-"]
_FORMATS = {  # what pandas would not guess, or would guess wrongly
    r"\d{8}": ["%Y%m%d", "%m%d%Y", "%d%m%Y"],
    r"[a-zA-Z]{3}[- ]\d\d": ["%b-%y", "%b %y"],
    r"\d\d?[-/.]\d{4}": ["%m-%Y", "%m/%Y", "%m.%Y"],
    r"\d\d?[-/.]\d\d?[-/.]\d\d": _SHORT,
}


def holds_dates(column: Any) -> bool:
    if not cells.is_text(column):
        return pa.types.is_temporal(column.type)
    texts = cells.sample(column)
    return 2 * sum(bool(_DATE.search(text)) and cells.is_word(text) for text in texts) > len(texts)


def holds_days(column: Any) -> bool:
    """Whether it holds whole dates, and not only times of day or names of months."""
    return holds_dates(column) and any(times.dtype.kind == "M" for times in readings(column[:30]))


def readings(column: Any) -> list[pd.Index]:
    """Dates or numbers, missing where a cell is not one. Several if the day may come first."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return [pd.DatetimeIndex(column.to_pandas())]
    if cells.is_text(column) and (dates := _as_dates(pd.Index(column.to_pandas()).str.strip())):
        return dates
    numbers = cells.to_numbers(column)
    if 2 * np.isfinite(numbers).sum() <= len(numbers):
        return []
    is_whole = abs(numbers).max() < 2**53 and not (numbers % 1).any()
    return [pd.Index(numbers.astype(int) if is_whole else numbers)]


def unclear_order(name: str) -> ValueError:
    return ValueError(f"column {name!r} could have days or months first: use 2024-12-31")


def _as_dates(texts: pd.Index) -> list[pd.Index]:
    first = str(texts[0])
    forms = next((forms for shape, forms in _FORMATS.items() if re.fullmatch(shape, first)), [])
    has_year = re.search(r"\d{4}|\d\d?[-/. ]\w+[-/. ]\d\d", first)
    if not forms and not (has_year and _DATE.search(first)):
        return []
    day_orders = (False,) if re.match(r"\d{4}", first) else (False, True)
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on every guess that it makes
        guesses = forms or [guess_datetime_format(first, dayfirst=day) for day in day_orders]
        found = [_parse(texts, form) for form in guesses if form]
        if not forms and all(dates.hasnans for dates in found):
            found += [_parse(texts, "mixed", day) for day in day_orders]
    most = max(dates.notna().sum() for dates in found)
    if most <= len(texts) / 2:
        return []
    return [dates for dates in found if dates.notna().sum() == most]


def _parse(texts: pd.Index, form: str, day_first: bool = False) -> pd.Index:
    has_zone = bool(re.search(r":\d\d.*([+-]\d\d|Z)", str(texts[-1])))  # it changes in summer
    codes, distinct = texts.factorize(use_na_sentinel=False)  # each series has the same dates
    dates = pd.to_datetime(distinct, format=form, dayfirst=day_first, errors="coerce", utc=has_zone)
    if "%y" in form:  # 68 is 1968
        dates = dates.where(dates.year < 2050, dates - pd.DateOffset(years=100))
    return dates.where(dates.year > 1000)[codes]


def numbers_within(texts: pd.Index) -> pd.Index:
    """An order for labels such as "Q3 2024" or "Jan 7": by year, month and any other numbers."""
    keys = {}
    for text in texts.dropna().unique():
        numbers = re.findall(r"\d+", str(text))
        years = [int(number) for number in numbers if len(number) == 4]
        months = [_MONTH_NUMBERS[match[1][:3]] for match in _MONTH_WORD.finditer(str(text).lower())]
        if half := re.search(r"(?i)\d ?([ap])m\b", str(text)):  # 12 PM comes between 11 AM and 1 PM
            numbers[0] = int(numbers[0]) % 12 + 12 * (half[1].lower() == "p")
        keys[text] = (*years, *months, *map(int, numbers))
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys.values()))) if key}
    return texts.map({text: ranks.get(key, np.nan) for text, key in keys.items()})
