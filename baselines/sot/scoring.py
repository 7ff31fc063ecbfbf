"""Scoring trackers' results, from files or from memory."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from baselines.mot.results import named_results
from baselines.sot.finding import find_sequences
from baselines.sot.geometry import has_area, upright
from baselines.sot.measures import RULES, Measured, one_pass, with_restarts
from baselines.sot.protocol import Footage
from baselines.sot.results import find_results, has_restarts, read_results, refuse_misread
from baselines.sot.scores import Scores
from baselines.sot.sequences import Sequence
from baselines.sot.truth import Truth
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.progress import Advance, no_progress


def score_sequences(
    sequences: PathLike,
    results: PathLike | Mapping[str, PathLike],
    *others: PathLike,
    rules: str | None = None,
    advance: Advance = no_progress,
) -> Scores:
    """Score each tracker's folder of `<sequence>.txt`, or its one file, against the sequences' truth.

    Trackers are named after their folders, or by the keys if `results` is a mapping. Each sequence is scored
    by the rules of the benchmark whose layout it has, unless `rules` names others.
    """
    if isinstance(results, Mapping) and (others or not results):
        raise UserError("Give the results as paths, or as one mapping from trackers' names to paths.")
    found = find_sequences(sequences)
    truths = [_truth_of(sequence, rules) for sequence in found]
    places = results if isinstance(results, Mapping) else named_results([results, *others])
    files = {tracker: find_results(Path(place), found) for tracker, place in places.items()}
    measured: dict[str, list[Measured]] = {tracker: [] for tracker in files}
    kinds: dict[bool, Path] = {}  # a file with restarts, and one without
    for tracker, of_tracker in files.items():
        for truth, paths in zip(truths, of_tracker, strict=True):
            runs = [read_results(path, truth) for path in paths]
            kinds |= dict(zip(map(has_restarts, runs), paths, strict=True))
            if len(kinds) > 1:
                raise UserError(
                    f"{kinds[True]} is a run with restarts and {kinds[False]} is not. Score them apart."
                )
            if True in kinds:
                measured[tracker].append(with_restarts(truth, runs))
            else:
                measured[tracker].append(one_pass(truth, [upright(run.shapes) for run in runs]))
            advance(1 / len(files) / len(truths))
    return _scores(truths, measured)


def score_boxes(
    footage: Iterable[Footage], boxes: Mapping[str, Iterable[ArrayLike]], *, rules: str | None = None
) -> Scores:
    """Score boxes in memory: under each tracker's name, an (N, 4) array for each video of `footage`."""
    truths = [_truth_of(video, rules) for video in footage]
    if not truths or not boxes:
        raise UserError("Scoring takes at least one video and one tracker.")
    measured = {}
    for tracker, of_tracker in boxes.items():
        runs = [np.asarray(run, float) for run in of_tracker]
        if [run.shape for run in runs] != [(len(truth), 4) for truth in truths]:
            raise UserError(f"{tracker} needs an array for each video, with a row of 4 for each frame.")
        if any((run[:, 2:] < 0).any() for run in runs):
            raise UserError(f"{tracker} has a box with a negative size.")
        for truth, run in zip(truths, runs, strict=True):
            refuse_misread(run, truth, tracker)
        measured[tracker] = [one_pass(truth, [run]) for truth, run in zip(truths, runs, strict=True)]
    return _scores(truths, measured)


def _truth_of(footage: Footage, rules: str | None) -> Truth:
    if rules is not None and rules.lower() not in RULES:
        raise UserError(f"--rules must be {', '.join(RULES[:-1])} or {RULES[-1]}, not {rules!r}.")
    truth = footage.truth() if isinstance(footage, Sequence) else Truth.of(footage)
    if not has_area(truth.boxes).any():
        raise UserError(f"The truth of {truth.name} holds no box with an area, so no score is defined.")
    return replace(truth, rules=rules.lower()) if rules else truth


def _scores(truths: list[Truth], measured: dict[str, list[Measured]]) -> Scores:
    return Scores(
        [truth.name for truth in truths],
        measured,
        rules=sorted({truth.rules for truth in truths}),
        unclipped=[truth.name for truth in truths if truth.size is None],
    )
