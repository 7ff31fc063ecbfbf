"""The frame rate of a study that version 0.1.0 exported, which only its videos' durations show."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pathtracker.formats.cells import read_binary, read_numbers

HALF_REFRESH_MS = 9.0
"""A video ends at the refresh that is nearest to its time. This is for a 60 Hz display."""


def with_frame_rates(table: pd.DataFrame, stated: Sequence[float]) -> pd.DataFrame:
    """The table with a `frame_rate` for a study's rows that lack one. `stated` are other tables' rates."""
    # In other experiments' tables `duration_ms` may mean anything; the flag shows that this one is ours.
    if not {"duration_ms", "frames", "flag_bad_timing"} <= set(table):
        return table
    given = table.get("frame_rate", pd.Series(np.nan, table.index)).astype(float)
    if given.notna().all():
        return table
    played = pd.DataFrame({"frames": table["frames"].astype(float), "ms": read_numbers(table["duration_ms"])})
    played = played[given.isna() & (played["frames"] > 0) & played["ms"].between(1, 1e9)]
    on_time = read_binary(table["flag_bad_timing"])[played.index] == 0
    rates = np.array(_rates(played[on_time], stated))
    if not len(rates):
        return table
    # Each person had one rate, though a file may hold several studies.
    measured = (1000 * played["frames"] / played["ms"]).groupby(table["observer"]).median()
    nearest = measured.map(lambda rate: rates[np.abs(np.log(rates / rate)).argmin()])
    return table.assign(frame_rate=given.fillna(table["observer"].map(nearest)))


def _rates(on_time: pd.DataFrame, stated: Sequence[float]) -> list[float]:
    """As few rates as explain these trials. A trial is on time if it ended within one frame of its time."""
    rates = []
    while len(on_time):
        frames, ms = on_time.round().value_counts().index[0]
        rate = _roundest_rate(frames, ms, stated)
        rates.append(rate)
        error_ms = (on_time["ms"] - 1000 * on_time["frames"] / rate).abs()
        on_time = on_time[error_ms > max(1000 / rate, HALF_REFRESH_MS) + 2]
    return rates


def _roundest_rate(frames: float, ms: float, stated: Sequence[float]) -> float:
    measured = 1000 * frames / ms
    nearest_first = sorted(stated, key=lambda rate: abs(rate - measured))
    rounded = [round(round(measured / step) * step, 3) for step in (1, 0.5, 0.1, 0.01, 0.001)]
    for rate in (*nearest_first, *rounded):
        if rate > 0 and abs(1000 * frames / rate - ms) <= HALF_REFRESH_MS:
            return float(rate)
    return measured
