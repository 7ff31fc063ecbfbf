"""MOTChallenge's scores, computed by its official code, `trackeval`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from baselines.mot.plausibility import (
    refuse_corners,
    refuse_invisible,
    refuse_other_frames,
    refuse_other_units,
    refuse_unscored,
)
from baselines.mot.results import COMBINED, named_results, stacked
from baselines.mot.rows import CLASSES, Rows, read_rows
from baselines.mot.sequences import TRUTH, Sequence, find_sequences
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.progress import Advance, no_progress, part_of

NAMED_CLASSES = {
    "pedestrian": 1,
    "person_on_vehicle": 2,
    "non_mot_vehicle": 6,
    "static_person": 7,
    "distractor": 8,
    "reflection": 12,
}


def score_sequences(
    sequences: PathLike,
    results: PathLike,
    *others: PathLike,
    mot20: bool = False,
    advance: Advance = no_progress,
) -> pd.DataFrame:
    """Score `results/<sequence>.txt`, or one results file, against each sequence's ground truth.

    With `others`, the results of more trackers, the table starts with a column `tracker`.
    MOT20's rules apply to sequences whose names start with MOT20, and to all if `mot20` is set.
    """
    found = find_sequences(sequences)
    files = {name: _files(sequences, found, path) for name, path in named_results([results, *others]).items()}
    step = part_of(advance, 1 / len(files) / len(found))

    def read(of_tracker: list[Path]) -> Iterable[tuple[str, Rows, Rows]]:
        for sequence, file in zip(found, of_tracker, strict=True):
            yield sequence.name, *_checked(sequence, file)
            step(1)

    tables = {name: score_rows(read(of_tracker), mot20=mot20) for name, of_tracker in files.items()}
    return stacked(tables)


def _files(sequences: PathLike, found: list[Sequence], results: Path) -> list[Path]:
    """One tracker's file for each sequence."""
    if results.is_file() and len(found) > 1:
        raise UserError(
            f"{sequences} holds {len(found)} sequences, so {results} must be a folder of results."
        )
    files = [results if results.is_file() else results / f"{sequence.name}.txt" for sequence in found]
    if missing := [file for file in files if not file.is_file()]:
        raise UserError(
            f"There are no results at {missing[0]} ({len(missing)} of {len(files)} files are missing)."
        )
    return files


def _checked(sequence: Sequence, file: Path) -> tuple[Rows, Rows]:
    """A sequence's ground truth and the tracks in `file`, if scoring them means anything."""
    truth, truth_file = sequence.truth(), sequence.folder / TRUTH
    refuse_unscored(truth, truth_file)
    length = sequence.length
    tracks = read_rows(file, "tracks", length)
    if length is None:
        refuse_other_frames(truth, tracks, file)
    refuse_corners(truth, truth_file)
    refuse_corners(tracks, file)
    refuse_invisible(tracks, sequence.number("imWidth"), sequence.number("imHeight"), file)
    refuse_other_units(truth, tracks, truth_file, file)
    return truth, tracks


def score_rows(sequences: Iterable[tuple[str, Rows, Rows]], *, mot20: bool = False) -> pd.DataFrame:
    """One row for each (name, ground truth, tracks), and a last one for all of them together."""
    try:
        from trackeval import metrics
    except ImportError as error:
        raise UserError(f'Scoring needs trackeval: pip install "pathtracker[mot]" ({error}).') from error
    quiet = {"PRINT_CONFIG": False}
    measures = [metrics.CLEAR(dict(quiet)), metrics.Identity(dict(quiet)), metrics.HOTA()]
    names, results = [], []
    for name, truth, tracks in sequences:
        refuse_unscored(truth, f"The ground truth of {name}")
        data = _prepare(name, truth, tracks, mot20 or name.upper().startswith("MOT20"))
        names.append(name)
        results.append([measure.eval_sequence(data) for measure in measures])
    columns = zip(measures, zip(*results, strict=True), strict=True)
    results.append([measure.combine_sequences(dict(enumerate(column))) for measure, column in columns])
    return pd.DataFrame(_row(name, *result) for name, result in zip([*names, COMBINED], results, strict=True))


def _prepare(name: str, truth: Rows, tracks: Rows, mot20: bool) -> dict[str, Any]:
    """The official preprocessing, which drops ignored boxes and the tracks on them, on rows already read."""
    from trackeval.datasets import MotChallenge2DBox

    class Rules(MotChallenge2DBox):
        def __init__(self) -> None:  # its own wants the benchmark's tree of folders
            self.benchmark, self.do_preproc = "MOT20" if mot20 else "MOT17", True
            self.class_name_to_class_id, self.valid_class_numbers = NAMED_CLASSES, CLASSES

    # Frames with no box in either file change no score, and ids only have to differ.
    frames = np.union1d(truth.frames, tracks.frames)
    raw: dict[str, Any] = {"seq": name, "num_timesteps": len(frames)}
    for side, rows in (("gt", truth), ("tracker", tracks)):
        ids = np.unique(rows.ids, return_inverse=True)[1]
        columns = {"ids": ids, "dets": rows.boxes, "classes": rows.classes, "confidences": rows.confidence}
        cuts = np.searchsorted(rows.frames, frames[1:])
        raw |= {f"{side}_{key}": np.split(column, cuts) for key, column in columns.items()}
    rules = Rules()
    raw["gt_extras"] = [{"zero_marked": marks} for marks in raw["gt_confidences"]]
    raw["similarity_scores"] = list(map(rules._calculate_similarities, raw["gt_dets"], raw["tracker_dets"]))
    return rules.get_preprocessed_seq_data(raw, "pedestrian")


def _row(name: str, clear: dict[str, Any], identity: dict[str, Any], hota: dict[str, Any]) -> dict[str, Any]:
    shares = {
        "MOTA": clear["MOTA"],
        "MOTP": clear["MOTP"],
        "IDF1": identity["IDF1"],
        "HOTA": np.mean(hota["HOTA"]),
    }
    counts = {"MT": "MT", "ML": "ML", "FP": "CLR_FP", "FN": "CLR_FN", "IDs": "IDSW"}
    return {
        "sequence": name,
        **{key: 100 * float(share) for key, share in shares.items()},
        **{key: int(clear[field]) for key, field in counts.items()},
    }
