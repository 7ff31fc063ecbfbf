"""Each video counts once for an observer, under however many conditions' names it appears."""

import numpy as np
import pandas as pd

from pathtracker.support.errors import UserError
from pathtracker.support.wording import counted

# Played at another rate, a video is another trial.
_TRIAL = ["observer", "stimulus", "frame_rate"]
# A network's score moves a little with the batch around it.
_ALLOWED_DIFFERENCE = {"correct": 0.0, "score": 2e-4, "rt_ms": 0.0}


def repeated_rows(trials: pd.DataFrame, kept: np.ndarray, keep_first: bool) -> np.ndarray:
    """Later rows for an observer and a video. Exact copies go; differing answers need the user's word."""
    repeated = np.zeros(len(trials), bool)
    places = np.flatnonzero(kept)
    places = places[trials[_TRIAL].iloc[places].duplicated(keep=False)]
    if not len(places):
        return repeated
    places = places[np.argsort(_rank(trials, places), kind="stable")]
    trial = trials[_TRIAL].iloc[places].groupby(_TRIAL, observed=True, dropna=False).ngroup().to_numpy()
    _, starts, group = np.unique(trial, return_index=True, return_inverse=True)
    firsts = places[starts[group]]
    if not keep_first:
        _refuse_differing(trials, places, firsts)
    repeated[places[places != firsts]] = True
    return repeated


def _rank(trials: pd.DataFrame, places: np.ndarray) -> np.ndarray:
    """A model's answers have no order in time. Keep the one beside the participants', or else the native."""
    is_model = trials["kind"] == "model"
    elsewhere = ~trials["condition"].isin(trials.loc[~is_model, "condition"].unique())
    imported = trials["source"].notna()
    return np.select([~is_model, elsewhere & imported, elsewhere, imported], [0, 3, 2, 1], 0)[places]


def _refuse_differing(trials: pd.DataFrame, places: np.ndarray, firsts: np.ndarray) -> None:
    differs = np.zeros(len(places), bool)
    for name, allowed in _ALLOWED_DIFFERENCE.items():
        values = trials[name].to_numpy()
        differs |= ~np.isclose(values[places], values[firsts], rtol=0, atol=allowed, equal_nan=True)
    if not differs.any():
        return
    first, again = trials.iloc[firsts[differs][0]], trials.iloc[places[differs][0]]
    example = f"observer {first['observer']} on video {first['stimulus']}"
    advice = "If two observers share a name, rename one."
    if pd.Series([first["condition"], again["condition"]]).nunique() > 1:
        example += f", in {first['condition']} and in {again['condition']}"
        advice += " If the conditions show different videos, give those different ids."
    raise UserError(
        f"{counted(int(differs.sum()), 'repeated row')} with a different answer, score or time, such as "
        f"{example}. {advice} To use each observer's first answer, pass --first-of-repeats."
    )
