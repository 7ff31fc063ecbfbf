"""Trials that differ in one setting and share the others."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from analysis.trials.conditions import ARRANGED, PLAIN

FIXED = ("design", "speed", "frames", "frame_rate", ARRANGED, "targets", "occluders", "appearance")
"""What a comparison holds equal, unless it is the setting under study. Most hold the distractors too."""
_WORDS = {
    "design": "{} design",
    "speed": "speed {:g}",
    "distractors": "{:g} distractors",
    "frames": "{:g} frames",
    "frame_rate": "{:g} frames a second",
    ARRANGED: "{:g} encounters",
    "targets": "{:g} targets",
    "occluders": "{:g} occluders",
    "appearance": "{} colours",
}
_USUAL = {"speed": 1, **PLAIN}


def in_words(settings: Sequence[str], values: Sequence[Any]) -> list[str]:
    """The known ones among these values, such as "speed 2"."""
    pairs = [(setting, value) for setting, value in zip(settings, values, strict=True) if pd.notna(value)]
    words = [(_WORDS[setting].format(value), value) for setting, value in pairs]
    return [text.removesuffix("s") if value == 1 else text for text, value in words]


def plain_as_unknown(rows: pd.DataFrame, keep: str = "") -> pd.DataFrame:
    """Usual values go without saying, so a table that states them is like one that does not."""
    usual = {name: value for name, value in _USUAL.items() if name != keep}
    return rows.assign(**{name: rows[name].mask(rows[name] == value) for name, value in usual.items()})


def families(
    rows: pd.DataFrame, varied: str, held: Sequence[str] = FIXED
) -> Iterator[tuple[list[str], pd.DataFrame]]:
    """Trials that differ in the setting `varied` and share those `held`, with these in words."""
    if rows[varied].nunique() < 2:
        return
    rows = plain_as_unknown(rows.dropna(subset=varied), keep=varied)
    fixed = [setting for setting in held if setting != varied]
    # A frame rate that all participants share goes without saying too. Models have none.
    if rows["frame_rate"].nunique(dropna=False) == 1:
        fixed.remove("frame_rate")
    for values, part in rows.groupby(fixed, observed=True, dropna=False):
        yield in_words(fixed, values), part
