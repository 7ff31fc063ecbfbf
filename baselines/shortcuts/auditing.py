"""The audit: every video is answered by all the shortcuts, which were fitted without it."""

from contextlib import ExitStack

import pandas as pd

from baselines.observers.answering import answer_dataset
from baselines.shortcuts.examples import Examples, choose_examples
from baselines.shortcuts.fitting import fit_shortcuts
from baselines.shortcuts.registry import SHORTCUTS
from baselines.trackers.readable import refuse_unreadable
from pathtracker.formats.conditions import distinct_datasets
from pathtracker.formats.dataset import Dataset, resolve
from pathtracker.support.files import PathLike
from pathtracker.support.intervals import wilson
from pathtracker.support.progress import Advance, no_progress, part_of


def audit(
    data: PathLike, train: PathLike | None = None, fresh: int | None = None, advance: Advance = no_progress
) -> pd.DataFrame:
    """The trial table of the shortcuts on `data`: a file, a study, or a folder of one or more conditions.

    They are fitted on `train`, or on `fresh` new videos, or by default on the best that can be had.
    """
    with ExitStack() as stack:
        datasets = distinct_datasets([stack.enter_context(Dataset(path)) for path in resolve(data)])
        # All are checked and chosen first, so that a refusal comes before the work.
        for dataset in datasets:
            refuse_unreadable(dataset)
        jobs = [(dataset, choose_examples(dataset, train, fresh)) for dataset in datasets]
        sizes = [(len(dataset) + examples.count) * dataset.frames for dataset, examples in jobs]
        tables = []
        for (dataset, examples), size in zip(jobs, sizes, strict=True):
            tables += _fit_and_answer(dataset, examples, part_of(advance, size / sum(sizes)))
    # A video has one row for each observer, even if a file holds it twice or two files overlap.
    return pd.concat(tables).drop_duplicates(["observer", "stimulus"], ignore_index=True)


def _fit_and_answer(dataset: Dataset, examples: Examples, advance: Advance) -> list[pd.DataFrame]:
    fitting_share = examples.count / (examples.count + len(dataset))
    shortcuts = fit_shortcuts(list(SHORTCUTS), examples, part_of(advance, fitting_share))
    return answer_dataset(shortcuts, dataset, part_of(advance, 1 - fitting_share))


def summarize(trials: pd.DataFrame) -> pd.DataFrame:
    """Per condition and shortcut of an audit: `n`, `accuracy` and its 95% interval, `low` to `high`."""
    if "frame_chosen" not in trials:  # From `evaluate`, with a shortcut that chooses no frame.
        trials = trials.assign(frame_chosen=None)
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
