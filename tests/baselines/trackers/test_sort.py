import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from baselines.trackers.assignment import assign
from baselines.trackers.sort import sort
from pathtracker.support.errors import UserError


def test_assignment_is_as_cheap_as_scipys():
    rng = np.random.default_rng(0)
    for trial in range(400):
        cost = rng.normal(size=rng.integers(0, 9, 2))
        if trial % 2:
            cost = cost.round()  # Ties.
        columns = assign(cost)
        rows = np.flatnonzero(columns >= 0)
        assert len(rows) == len(set(columns[rows])) == min(cost.shape)
        assert cost[rows, columns[rows]].sum() == pytest.approx(cost[linear_sum_assignment(cost)].sum())


def test_reproduces_the_original_on_tud_campus(reference_data):
    detections = np.loadtxt(reference_data / "TUD-Campus/det.txt", delimiter=",")
    original = np.loadtxt(reference_data / "TUD-Campus/sort_original.txt", delimiter=",")
    original = original[np.lexsort((original[:, 1], original[:, 0]))]
    frames, ids, boxes = sort(detections[:, 0], detections[:, 2:6])
    np.testing.assert_array_equal(np.column_stack([frames, ids]), original[:, :2])
    np.testing.assert_allclose(boxes, original[:, 2:6], atol=0.0051)  # The file has two decimals.


def moving_box(frames):
    return frames, [[10 + frame, 5, 20, 30] for frame in frames]


@pytest.mark.parametrize(
    ("max_age", "reported"),
    [(1, {1: 1, 2: 1, 3: 1, 8: 2, 9: 2}), (2, {1: 1, 2: 1, 3: 1, 7: 1, 8: 1, 9: 1})],
)
def test_frames_without_rows_are_misses(max_age, reported):
    frames, ids, _ = sort(*moving_box([9, 1, 2, 3, 6, 7, 8]), max_age=max_age, min_hits=2)
    assert dict(zip(frames, ids, strict=True)) == reported


def test_no_detections_and_distant_frames():
    assert [part.shape for part in sort([], [])] == [(0,), (0,), (0, 4)]
    assert sort([1, 10**15], [[0, 0, 5, 5]] * 2, min_hits=0)[1].tolist() == [1, 2]


def test_a_shrinking_box_keeps_a_positive_area():
    sides = [100, 70, 30, 25]
    _, _, boxes = sort([1, 2, 3, 9], [[0, 0, s, s] for s in sides], max_age=9, min_hits=0, iou_threshold=0)
    assert len(boxes) == 4 and (boxes[:, 2:] > 0).all()


def test_the_callers_boxes_are_left_alone():
    frames, boxes = map(np.array, moving_box([1.0, 2.0, 4.0]))
    before = boxes.copy()
    sort(frames, boxes)
    np.testing.assert_array_equal(boxes, before)


@pytest.mark.parametrize(
    ("boxes", "options", "message"),
    [
        ([[0, 0, 0, 5]], {}, "positive width"),
        ([[np.nan, 0, 5, 5]], {}, "finite"),
        ([[0, 0, 5, 5]] * 2, {}, "one frame number"),
        ([[0, 0, 5, 5]], {"iou_threshold": 30}, "from 0 to 1"),
    ],
)
def test_bad_input_is_refused(boxes, options, message):
    with pytest.raises(UserError, match=message):
        sort([1], boxes, **options)
