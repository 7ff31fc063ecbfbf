"""Which videos the shortcuts learn from, for the dataset that they are to answer."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pathtracker.formats.dataset import Dataset, resolve
from pathtracker.stimuli.reading import dot_mask, find_bars
from pathtracker.stimuli.render import BLUE, RED
from pathtracker.stimuli.settings import Settings, condition_name
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

FULL_FIT = 20_000
"""The videos that a shortcut is fitted on wherever they can be had. No more are used, to bound memory."""
FEWEST_IMPORTED = 5000
"""Where more videos cannot be made, fewer give no floor. With these it is up to 3 points too low."""
FEWEST_OF_A_LABEL = 5
FOLDS = 5

FRESH, TRAIN, CROSS_FITTED = "fresh", "train", "cross-fitted"
"""The values of the trial table's `fitting`."""


@dataclass(frozen=True)
class FreshVideos:
    """The first videos of a random stream."""

    settings: Settings
    count: int
    split: str
    fitting: str = FRESH


@dataclass(frozen=True, eq=False)
class StoredVideos:
    """Some rows of a file, no two of them the same video."""

    path: Path
    rows: np.ndarray
    fitting: str

    @property
    def count(self) -> int:
        return len(self.rows)


Examples = FreshVideos | StoredVideos


def choose_examples(dataset: Dataset, train: PathLike | None = None, fresh: int | None = None) -> Examples:
    """What the user asked for, or else the best that can be had."""
    if fresh is not None and train is not None:
        raise UserError("Give --train or --fresh, not both.")
    if fresh is not None:
        return _fresh(dataset, whole_number("--fresh", fresh, 2 * FEWEST_OF_A_LABEL, FULL_FIT))
    if train is not None:
        return _given(dataset, train)
    beside = _training_split(dataset)
    if dataset.settings is not None:
        return beside if beside and beside.count == FULL_FIT else _fresh(dataset, FULL_FIT)

    own = StoredVideos(dataset.path, _sample(dataset, np.arange(len(dataset))), CROSS_FITTED)
    if beside and beside.count >= own.count * (FOLDS - 1) / FOLDS and beside.count >= FEWEST_IMPORTED:
        return _checked(beside)
    return _checked(own)


def _fresh(dataset: Dataset, count: int) -> FreshVideos:
    if dataset.settings is None:
        raise UserError(f"{dataset.path} was imported, so --fresh cannot make more like it. Use --train.")
    # A stream other than the dataset's own, whatever the user named that.
    return FreshVideos(dataset.settings, count, "audit" if dataset.split != "audit" else "audit-2")


def _given(dataset: Dataset, train: PathLike) -> StoredVideos:
    """From a file, a folder's train.h5, or the fitting one in a folder of conditions."""
    offered = []
    for path in resolve(train, "train"):
        with Dataset(path) as candidate:
            if _same_condition(candidate, dataset):
                return _checked(_others(candidate, dataset))
            offered.append(_condition(candidate))
    if dataset.settings:
        advice = "Leave out --train, and fresh videos are used."
    else:
        advice = "If only the names differ, import the videos again with --design or --condition."
    raise UserError(
        f"{train} holds {', '.join(offered)}, and {dataset.path} holds {_condition(dataset)}. "
        f"Shortcuts fitted on another condition score too low. {advice}"
    )


def _training_split(dataset: Dataset) -> StoredVideos | None:
    """The train.h5 beside a test.h5, if it is of the same condition."""
    path = dataset.path.with_name("train.h5")
    if dataset.path.name != "test.h5" or not path.is_file():
        return None
    with Dataset(path) as train:
        return _others(train, dataset) if _same_condition(train, dataset) else None


def _condition(dataset: Dataset) -> str:
    """Its own name for its condition, as `dataset.condition` may have gained the name of a source."""
    unnamed = condition_name(
        dataset.design, dataset.distractors, dataset.frames, dataset.speed, **dataset.factors
    )
    name = f"{dataset.attrs['condition']} ({unnamed})" if "condition" in dataset.attrs else unnamed
    return name if dataset.settings else name + _looks(dataset)


def _looks(dataset: Dataset) -> str:
    """The bars and colours of its first video, which an imported file does not record."""
    first_frame = dataset.read(slice(1))[:, :1]
    looks = ""
    if find_bars(first_frame).any():
        looks += " with bars"
    if np.any(first_frame[dot_mask(first_frame)][:, [RED, BLUE]] > 127):
        looks += " in colour"
    return looks


def _same_condition(one: Dataset, other: Dataset) -> bool:
    if one.settings and other.settings:
        return replace(one.settings, seed=0) == replace(other.settings, seed=0)
    return _condition(one) == _condition(other)


def _others(train: Dataset, dataset: Dataset) -> StoredVideos:
    """The videos of `train` that are not among those to be answered."""
    return StoredVideos(train.path, _sample(train, np.flatnonzero(~np.isin(train.ids, dataset.ids))), TRAIN)


def _sample(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """At most a full fit's worth of different videos. At random: a file may hold all of one label first."""
    _, first_copies = np.unique(dataset.ids[rows], return_index=True)
    return np.sort(np.random.default_rng(0).permutation(rows[np.sort(first_copies)])[:FULL_FIT])


def _checked(examples: StoredVideos) -> StoredVideos:
    """The examples, unless they are too few to learn from."""
    with Dataset(examples.path) as file:
        no, yes = np.bincount(file.labels[examples.rows], minlength=2)
        imported = file.settings is None
    holds = f"{examples.path} has {yes:,} different yes videos and {no:,} no videos"
    if examples.fitting == TRAIN:
        holds = f"Besides the videos to be audited, {holds}"
    # Each label needs half of what an even split would give it.
    if imported and (examples.count < FEWEST_IMPORTED or min(no, yes) < FEWEST_IMPORTED / 4):
        raise UserError(
            f"{holds}. Shortcuts fitted on so few would give a floor that is too low, and more cannot be "
            f"made like imported ones. Give `audit --train` {FEWEST_IMPORTED:,} or more videos of the same "
            "condition, about half of them yes."
        )
    if min(no, yes) < FEWEST_OF_A_LABEL:
        raise UserError(f"{holds}; the shortcuts need at least {FEWEST_OF_A_LABEL} of each to learn from.")
    return examples
