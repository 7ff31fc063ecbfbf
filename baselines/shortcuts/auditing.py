"""The audit: every video is answered by shortcuts that were fitted without it."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np
import pandas as pd

from baselines.shortcuts.trees import BEST_FRAME, SHORTCUTS, Fitted, fit
from baselines.shortcuts.views import Views, look
from pathtracker.formats.dataset import Dataset, open_dataset, resolve
from pathtracker.formats.trials import trial_table
from pathtracker.formats.writer import write_dataset
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.intervals import wilson
from pathtracker.support.progress import Advance

FOLDS = 5
MAX_FITTED = 20_000
"""The most videos that a shortcut is fitted on, which bounds the memory."""
_ANSWERED_AT_ONCE = 8192

Progress = Callable[[str, float], AbstractContextManager[Advance]]
"""Opens a progress bar, given its title and its total."""
Part = tuple[dict[str, Fitted], Views, np.ndarray]
"""Fitted shortcuts, with the views and the row numbers of videos that they have not seen."""


def _silent(title: str, total: float) -> AbstractContextManager[Advance]:
    return nullcontext(lambda amount: None)


def audit(
    data: PathLike, train: PathLike | None = None, fresh: int | None = None, progress: Progress = _silent
) -> pd.DataFrame:
    """The trial table of the four shortcuts on `data`: a file, a folder from `generate`, or a study.

    They are fitted on `train`, or on `fresh` new videos with the data's settings, or on the folder's training
    split. Where there is none of these, each file is cross-fitted.
    """
    if fresh is not None:
        whole_number("--fresh", fresh, 2 * FOLDS, MAX_FITTED)
        if train is not None:
            raise UserError("Give --train or --fresh, not both.")
    datasets = [open_dataset(path) for path in resolve(data)]
    if train is None and Path(data, "train.h5").is_file():
        train = data
    tables = []
    for dataset in datasets:
        if fresh is not None:
            fitting, parts = "fresh", _on_fresh_videos(dataset, fresh, progress)
        elif train is not None:
            fitting, parts = "train", _on_training_file(dataset, open_dataset(train, "train"), progress)
        else:
            fitting, parts = "cross-fitted", _cross_fitted(dataset, progress)
        tables += _trial_tables(dataset, parts, fitting)
    return pd.concat(tables, ignore_index=True)


def summarize(trials: pd.DataFrame) -> pd.DataFrame:
    """Per condition and shortcut of an audit: `n`, `accuracy` and its 95% interval, `low` to `high`."""
    groups = trials.groupby(["condition", "observer"], sort=False)
    summary = groups.agg(
        n=("correct", "size"),
        accuracy=("correct", "mean"),
        fitting=("fitting", "first"),
        fitted_on=("fitted_on", "min"),
        frames_chosen=("frame_chosen", lambda frames: sorted(map(int, frames.dropna().unique()))),
    )
    summary["low"], summary["high"] = wilson(groups["correct"].sum().to_numpy(float), summary["n"])
    return summary.reset_index()


def _trial_tables(dataset: Dataset, parts: Iterator[Part], fitting: str) -> list[pd.DataFrame]:
    scores = {name: np.full(len(dataset), np.nan) for name in SHORTCUTS}
    fitted_on, frame = np.zeros((2, len(dataset)), int)
    for shortcuts, views, rows in parts:
        fitted_on[rows], frame[rows] = shortcuts[BEST_FRAME].videos, shortcuts[BEST_FRAME].frame
        for name, shortcut in shortcuts.items():
            scores[name][rows] = shortcut.scores(views)
    return [
        trial_table(
            dataset,
            name,
            scores=scores[name],
            model=name,
            fitting=fitting,
            fitted_on=fitted_on,
            frame_chosen=pd.array(frame, "Int64") if name == BEST_FRAME else None,
        )
        for name in SHORTCUTS
    ]


def _fit_all(views: Views, labels: np.ndarray) -> dict[str, Fitted]:
    return {name: fit(name, views, labels) for name in SHORTCUTS}


def _distinct(ids: np.ndarray) -> np.ndarray:
    """The rows that are not a copy of an earlier video."""
    return np.flatnonzero(~pd.Index(ids).duplicated())


def _require_both_labels(labels: np.ndarray, holder: str) -> None:
    no, yes = np.bincount(labels, minlength=2)
    if min(no, yes) < FOLDS:
        raise UserError(
            f"{holder} has {yes:,} different yes videos and {no:,} no videos; the shortcuts need at least "
            f"{FOLDS} of each to learn from. Give others with --train, or make some with --fresh."
        )


def _answer(
    shortcuts: dict[str, Fitted], dataset: Dataset, rows: np.ndarray, progress: Progress
) -> Iterator[Part]:
    with progress(f"Answering {dataset.condition}", len(rows)) as advance:
        for first in range(0, len(rows), _ANSWERED_AT_ONCE):
            some = rows[first : first + _ANSWERED_AT_ONCE]
            yield shortcuts, look(dataset, some, advance), some


def _on_training_file(dataset: Dataset, train: Dataset, progress: Progress) -> Iterator[Part]:
    if train.frames != dataset.frames:
        raise UserError(
            f"{train.path} has {train.frames} frames and {dataset.path} has {dataset.frames}. "
            "Shortcuts must be fitted on videos of the same length."
        )
    rows = _distinct(train.ids)
    rows = rows[~pd.Index(train.ids[rows]).isin(dataset.ids)]
    rows = _at_most(rows, MAX_FITTED)
    _require_both_labels(train.labels[rows], f"Besides the videos to be audited, {train.path}")
    with progress("Fitting the shortcuts", len(rows)) as advance:
        shortcuts = _fit_all(look(train, rows, advance), train.labels[rows])
    yield from _answer(shortcuts, dataset, np.arange(len(dataset)), progress)


def _on_fresh_videos(dataset: Dataset, count: int, progress: Progress) -> Iterator[Part]:
    if dataset.settings is None:
        raise UserError(f"{dataset.path} was imported, so --fresh cannot make more like it. Use --train.")
    with tempfile.TemporaryDirectory() as folder:
        with progress("Making fresh videos", count) as advance:
            path = write_dataset(Path(folder, "fresh.h5"), dataset.settings, count, "audit", advance=advance)
        with Dataset(path) as train:
            yield from _on_training_file(dataset, train, progress)


def _at_most(rows: np.ndarray, count: int) -> np.ndarray:
    """A random sample, in order: an imported file may well hold all of one label first."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:count])


def _cross_fitted(dataset: Dataset, progress: Progress) -> Iterator[Part]:
    pool = _at_most(_distinct(dataset.ids), MAX_FITTED)
    labels = dataset.labels[pool]
    _require_both_labels(labels, str(dataset.path))
    # Dealing out each label in turn keeps every fold's labels balanced like the file's.
    folds = np.empty(len(pool), int)
    folds[np.lexsort((np.random.default_rng(0).random(len(pool)), labels))] = np.arange(len(pool)) % FOLDS
    # Copies of one video share a fold. Videos beyond the pool are answered by the last fold's shortcuts.
    twin = pd.Index(dataset.ids[pool]).get_indexer(pd.Index(dataset.ids))
    with progress(f"Reading {dataset.condition}", len(pool)) as advance:
        views = look(dataset, pool, advance)
    with progress("Fitting the shortcuts", FOLDS) as advance:
        for fold in range(FOLDS):
            shortcuts = _fit_all(views[folds != fold], labels[folds != fold])
            rows = np.flatnonzero((twin >= 0) & (folds[twin] == fold))
            yield shortcuts, views[twin[rows]], rows
            advance(1)
    yield from _answer(shortcuts, dataset, np.flatnonzero(twin < 0), progress)
