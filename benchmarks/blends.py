"""The errors and the speed of blends.

First: pip install statsmodels vega_datasets
Twelve real series come with those. No setting of `auto` was fitted to them.
Name more tables as FILE:TARGET, and sections by their names.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

import ts_gym
from ts_gym.data import analyse, read_sheet

from timing import heading, python_seconds, row, seconds

LOSSES = ("squared", "absolute", "pinball(0.9)")


def real_series():
    """Each one's name, values and length of season."""
    from vega_datasets import local_data

    def load(name):
        return import_module(f"statsmodels.datasets.{name}").load().data

    yield "CO2, weekly", load("co2")["co2"].ffill(), 52
    yield "sunspots, yearly", load("sunspots")["SUNACTIVITY"], 11
    yield "El Nino, monthly", load("elnino").drop(columns="YEAR").stack(), 12
    yield "unemployment, quarterly", load("macrodata")["unemp"], 4
    yield "equipment orders, monthly", load("elec_equip").iloc[:, 0], 12
    yield "the Nile, yearly", load("nile")["volume"], 4
    yield "temperature, hourly", local_data.seattle_temps()["temp"], 24
    yield "wind, daily", local_data.seattle_weather()["wind"], 7
    yield "inflation, quarterly", load("macrodata")["infl"], 4
    yield "highest temperature, daily", local_data.seattle_weather()["temp_max"], 7
    yield "employment, monthly", local_data.us_employment()["nonfarm"], 12
    yield "share price, monthly", local_data.stocks().query("symbol == 'IBM'")["price"], 12


def forecasts_of(values, season):
    """Six textbook methods, one step ahead."""
    truth = pd.Series(np.asarray(values, float))
    last = truth.shift()
    methods = {
        "naive": last,
        "seasonal": truth.shift(season),
        "seasonal with change": truth.shift(season) + last.diff(season),
        "moving average": last.rolling(season).mean(),
        "fast smoothing": last.ewm(alpha=0.5).mean(),
        "slow smoothing": last.ewm(alpha=0.1).mean(),
    }
    return pd.DataFrame(methods).assign(truth=truth).dropna()


def tables():
    for argument in sys.argv[1:]:
        path, _, target = argument.rpartition(":")
        if path:
            yield Path(path).stem, path, target
    for name, values, season in real_series():
        yield name, forecasts_of(values, season), "truth"


def errors_on(source, target, loss):
    answer = analyse(
        source, ["mlpol", "boa"], values="forecasts", target=target, loss=loss, progress=False
    )
    return answer.table()["rmse" if loss == "squared" else "mean loss"], len(answer.blends)


def errors():
    shown = ["average", "best expert", "best fixed mixture", "mlpol", "boa", "auto"]
    heading(
        "Root mean squared errors, and auto over the better of MLpol and BOA",
        *("table", "rows", *shown, *LOSSES),
    )
    ratios = []
    for name, source, target in tables():
        found = [errors_on(source, target, loss) for loss in LOSSES]
        ratios.append([error["auto"] / error[["mlpol", "boa"]].min() for error, _ in found])
        squared, rows = found[0]
        row(name, f"{rows:,}", *squared[shown], *(f"{ratio:.3f}" for ratio in ratios[-1]))
    means = np.exp(np.log(ratios).mean(0))
    row("geometric mean", *[""] * (1 + len(shown)), *(f"{mean:.3f}" for mean in means))


def synthetic(rows, experts, series=1):
    rng = np.random.default_rng(0)
    truth = 1000 + rng.normal(size=rows).cumsum()
    frame = pd.DataFrame(
        truth[:, None] + rng.normal(size=(rows, experts)) * rng.uniform(1, 5, experts)
    )
    frame = frame.add_prefix("model_").assign(truth=truth)
    if series > 1:
        frame = frame.assign(shop=np.arange(rows) * series // rows)
    return frame


def speed():
    heading(
        "Time, over that of pandas.read_csv",
        *("rows x experts", "pandas, s", "auto", "from the file", "all, with table()", "command"),
    )
    sizes = [(10**5, 20, 1), (10**5, 3, 1), (10**6, 7, 1), (10**4, 200, 1), (10**4, 1000, 1)]
    for rows, experts, series in [*sizes, (18 * 10**4, 6, 10**4)]:
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder) / "table.csv")
            synthetic(rows, experts, series).to_csv(path, index=False)
            reading = {"values": "forecasts", "target": "truth"}
            reading |= {"series": "shop"} if series > 1 else {}
            sheet = read_sheet(path, **reading)
            flags = [part for key, value in reading.items() for part in (f"--{key}", value)]
            base = seconds(lambda: pd.read_csv(path))
            times = [
                seconds(lambda: analyse(sheet, ["auto"], progress=False)),
                seconds(lambda: analyse(path, ["auto"], progress=False, **reading)),
                seconds(lambda: analyse(path, progress=False, **reading).table(), 1),
                python_seconds("-m", "ts_gym", "compare", path, *flags),
            ]
        size = f"{rows:,} x {experts:,}" + f", in {series:,} series" * (series > 1)
        row(size, base, *(time / base for time in times))


def growth():
    heading("Microseconds a row for auto", "experts", "analyse", "Blend's predict and update")
    for experts in (2, 25, 50, 100, 200, 201, 800):
        frame = synthetic(5000, experts)
        sheet = read_sheet(frame, values="forecasts", target="truth")
        blend, table = ts_gym.Blend(experts), frame.to_numpy()

        def loop():
            for line in table:
                blend.predict(line[:-1])
                blend.update(line[:-1], line[-1])

        whole = seconds(lambda: analyse(sheet, ["auto"], progress=False))
        row(experts, whole / len(frame) * 1e6, seconds(loop, 1) / len(frame) * 1e6)


if __name__ == "__main__":
    sections = [errors, speed, growth]
    for section in [s for s in sections if s.__name__ in sys.argv] or sections:
        section()
