"""Giving unlike trials conditions of their own: other videos under one name, and other frame rates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.trials.conditions import ALL
from analysis.trials.staircases import staircase_conditions
from pathtracker.formats.conditions import with_source
from pathtracker.support.wording import counted, listed

UNSPECIFIED = "unspecified"


@dataclass(frozen=True, eq=False)
class _Source:
    """What the tables hold of one source in one condition. Generated and named videos have no `name`."""

    name: str | None
    rows: np.ndarray
    videos: frozenset[int]
    kinds: frozenset[str]

    def is_copy_of(self, other: "_Source") -> bool:
        if not self.videos <= other.videos:
            return False
        # A part of a named file is still that file, but a file that is part of another may have been
        # filtered. A study shows only part of a file, and then no one's accuracy mixes the two.
        study_and_models = "model" not in self.kinds and other.kinds == {"model"}
        return self.videos == other.videos or self.name is None or study_and_models


def separate_conditions(trials: pd.DataFrame, counts: np.ndarray) -> list[str]:
    """Give every trial its final condition, and return notes. Only the rows that `counts` cause a split.

    `videos_condition` differs from it only in a staircase, whose levels are all reported as one condition.
    """
    is_named = trials["condition"].notna().any() or trials["staircase"].notna().any()
    _rename(trials, trials["condition"].isna().to_numpy(), UNSPECIFIED)
    notes = [*_separate_sources(trials, counts), *_separate_frame_rates(trials, counts)]
    trials["videos_condition"] = trials["condition"]
    for name, rows in staircase_conditions(trials):
        _rename(trials, rows, name)
    if trials.loc[counts, "condition"].nunique() > 1:
        _rename(trials, (trials["condition"] == ALL).to_numpy(), f"{ALL} (as named)")
    elif not is_named:
        _rename(trials, np.ones(len(trials), bool), ALL)
    return notes


def _separate_sources(trials: pd.DataFrame, counts: np.ndarray) -> Iterator[str]:
    if trials["source"].isna().all():
        return
    names = set(trials["condition"].cat.categories)
    for condition, rows in _rows_by_condition(trials).items():
        originals: dict[_Source, np.ndarray] = {}
        for source in _sources(trials, rows):
            original = next((other for other in originals if source.is_copy_of(other)), source)
            originals[original] = np.concatenate([originals.get(original, rows[:0]), source.rows])
        parts = {with_source(condition, s.name): own for s, own in originals.items() if counts[own].any()}
        for name, own in parts.items():
            # Another command may have had to name this source already.
            if len(parts) > 1 or name in names:
                _rename(trials, own, name)
        if len(parts) > 1:
            yield f"{condition} names videos of different sources, which are kept apart as {listed(parts)}."


def _sources(trials: pd.DataFrame, rows: np.ndarray) -> list[_Source]:
    """The largest first, and of two with the same videos the generated one."""
    codes = trials["source"].cat.codes.to_numpy()[rows]
    videos = trials["stimulus"].cat.codes.to_numpy()
    sources = []
    for code in np.unique(codes):
        own = rows[codes == code]
        name = trials["source"].cat.categories[code] if code >= 0 else None
        kinds = frozenset(trials["kind"].iloc[own].unique())
        sources.append(_Source(name, own, frozenset(videos[own].tolist()), kinds))
    return sorted(sources, key=lambda source: (-len(source.videos), source.name or ""))


def _separate_frame_rates(trials: pd.DataFrame, counts: np.ndarray) -> Iterator[str]:
    """Models stay under the plain name, so that each video counts once for them. They join on the ids."""
    rates = trials["frame_rate"].to_numpy()
    if np.isnan(rates).all():
        return
    is_participant = (trials["kind"] != "model").to_numpy()
    for condition, rows in _rows_by_condition(trials).items():
        rows = rows[is_participant[rows] & counts[rows]]
        unknown = rows[np.isnan(rates[rows])]
        known = np.unique(rates[np.setdiff1d(rows, unknown, assume_unique=True)])
        if len(known) > 1:
            parts = {f"{condition}-{rate:.10g}fps": rows[rates[rows] == rate] for rate in known}
            if len(unknown):
                parts[f"{condition}-unknown-fps"] = unknown
            for name, own in parts.items():
                _rename(trials, own, name)
            yield f"{condition} was played at different frame rates, which are kept apart as {listed(parts)}."
        elif len(known) and len(unknown):
            yield (
                f"In {condition}, {counted(len(unknown), 'trial')} with no frame_rate are pooled with those "
                f"played at {known[0]:g} frames a second."
            )


def _rows_by_condition(trials: pd.DataFrame) -> dict[str, np.ndarray]:
    places = trials.groupby("condition", observed=True).indices
    return {str(name): np.asarray(rows) for name, rows in places.items()}


def _rename(trials: pd.DataFrame, rows: np.ndarray, name: str) -> None:
    """`rows` are positions, or a mask."""
    names = trials["condition"].cat.categories
    if name not in names:
        names = names.append(pd.Index([name], dtype=object))
    codes = trials["condition"].cat.codes.to_numpy().astype(np.int32)
    codes[rows] = names.tolist().index(name)
    trials["condition"] = pd.Categorical.from_codes(codes, names)
