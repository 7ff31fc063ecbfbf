"""One tracker's scores on one sequence, by the benchmarks' rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from baselines.sot.box_files import FAILED, STARTED, TRACKED, BoxFile
from baselines.sot.geometry import Floats, centre_offsets, clipped, has_area, overlap, polygon_overlap
from baselines.sot.truth import Truth

RULES = ("otb", "lasot", "trackingnet")
OVERLAPS, PIXELS, SIZES = np.linspace(0, 1, 21), np.arange(51.0), np.arange(51) / 100
"""The thresholds of the three curves. `SIZES` are distances in units of the true box's width and height."""
PRECISION_AT = 20  # the place in `PIXELS` and in `SIZES`: 20 pixels, and 0.2
BURN_IN = 10  # frames from each start that VOT's accuracy leaves out


@dataclass(frozen=True)
class Measured:
    scores: dict[str, float]  # shares are in percent; NaN where no frame counts
    weights: dict[str, float]  # of each score in the combined one: 1, or its frames where those are pooled
    curves: dict[str, Floats]  # in percent, under the score that sums each up


def one_pass(truth: Truth, runs: Sequence[Floats]) -> Measured:
    """Score a tracker that was started once. Repeated runs are pooled, as GOT-10k does."""
    errors = np.hstack([_errors(truth.boxes, boxes, truth) for boxes in runs])
    overlaps, distances, relative = errors
    curves = {
        "AUC": 100 - _share_within(overlaps, OVERLAPS),
        "precision": _share_within(distances, PIXELS),
        "normalised_precision": _share_within(relative, SIZES),
    }
    if truth.rules == "trackingnet":  # It reports the areas under curves of 21 points.
        coarse = (
            curves["AUC"],
            _share_within(distances, np.linspace(0, 50, 21)),
            _share_within(relative, np.linspace(0, 0.5, 21)),
        )
        summaries = [np.trapezoid(curve, OVERLAPS) for curve in coarse]
    else:
        success, *precisions = curves.values()
        summaries = [success.mean(), *(curve[PRECISION_AT] for curve in precisions)]

    counted = ~truth.absent & has_area(truth.boxes)
    counted[0] = False
    true = clipped(truth.boxes, truth.size)
    shown = np.concatenate([overlap(clipped(boxes, truth.size), true)[counted] for boxes in runs])
    pooled = {"AO": _percent(shown), "SR50": _percent(shown > 0.5), "SR75": _percent(shown > 0.75)}
    return Measured(
        dict(zip(curves, map(float, summaries), strict=True)) | pooled,
        dict.fromkeys(curves, 1.0) | dict.fromkeys(pooled, len(shown)),
        curves,
    )


def _errors(true: Floats, boxes: Floats, truth: Truth) -> Floats:
    """(3, frames): the overlap, the centres' distance in pixels, and that distance in true sizes."""
    boxes = np.vstack([true[:1], boxes[1:]])
    if truth.rules == "trackingnet":
        true, boxes = true.round(), boxes.round()
    if truth.rules == "lasot":  # Where a tracker gives no box, its last one stands.
        boxes = boxes[np.maximum.accumulate(np.arange(len(boxes)) * has_area(boxes))]
    offsets = centre_offsets(boxes, true)
    with np.errstate(divide="ignore", invalid="ignore"):  # NaN and infinity are within no threshold.
        relative = offsets / true[:, 2:]
    errors = np.stack([overlap(boxes, true), *np.linalg.norm([offsets, relative], axis=2)])
    if truth.rules == "lasot":
        # As in pytracking, where a true box on the top or left edge fails twice and passes once.
        errors[:, ~(true > 0).all(1)] = [[0], [np.inf], [0]]
        errors[:, truth.absent] = [[0], [np.inf], [np.inf]]
        return errors
    return errors[:, ~np.isnan(true[:, 0])]


def with_restarts(truth: Truth, runs: Sequence[BoxFile]) -> Measured:
    """VOT's accuracy and failures, of runs in which the tracker was started again after each failure."""
    total, count = np.zeros(len(truth)), np.zeros(len(truth))
    for shapes, events, _ in runs:
        counted = (events == TRACKED) & has_area(truth.boxes)
        for start in np.flatnonzero(events == STARTED):
            counted[start : start + BURN_IN] = False
        total[counted] += [
            polygon_overlap(shapes[frame], truth.shapes[frame], truth.size)
            for frame in np.flatnonzero(counted)
        ]
        count += counted
    overlaps = total[count > 0] / count[count > 0]  # Each frame counts once, however many runs reach it.
    failures = float(np.mean([(run.events == FAILED).sum() for run in runs]))
    return Measured(
        {"accuracy": _percent(overlaps), "failures": failures}, {"accuracy": len(overlaps), "failures": 1}, {}
    )


def _share_within(values: Floats, thresholds: np.ndarray) -> Floats:
    """The percentage of values at or below each threshold. NaN sorts last, so it is below none."""
    return 100 * np.searchsorted(np.sort(values), thresholds, side="right") / len(values)


def _percent(values: np.ndarray) -> float:
    return 100 * float(values.mean()) if len(values) else np.nan
