"""The benchmarks' folders and text files are read as they are distributed, or refused with their line."""

import shutil

import numpy as np
import pytest
import sot_folders as made

from baselines.sot import find_sequences, read_boxes
from pathtracker import UserError

BOXES = np.array([[1.5, 2, 30, 40], [5, 6, 7.25, 8], [-3, 0, 9, 10]])


def names(path):
    return [sequence.name for sequence in find_sequences(path)]


def shade(sequence, index):
    return sequence.frame(index)[0, 0, 0]


def test_otb_has_two_targets_and_frame_ranges(tmp_path):
    truth = made.otb(tmp_path)
    found = {sequence.name: sequence for sequence in find_sequences(tmp_path)}
    assert list(found) == ["BlurCar1", "David", "Football1", "Human4", "Jogging.1", "Jogging.2"]
    for name, sequence in found.items():
        assert np.array_equal(sequence.boxes, truth[name]) and len(sequence) == len(truth[name])
    ends = {name: (shade(found[name], 0), shade(found[name], -1)) for name in found}
    assert ends["David"] == (300 % 256, 770 % 256)
    assert (ends["Football1"], ends["BlurCar1"]) == ((1, 74), (247, 276 % 256))
    assert names(tmp_path / "Jogging") == ["Jogging.1", "Jogging.2"]

    for number in range(1, 300):  # Some copies of OTB are already cut.
        (tmp_path / f"David/img/{number:04d}.jpg").unlink()
    assert shade(find_sequences(tmp_path / "David")[0], 0) == 300 % 256


def test_got10k_follows_its_list_and_keeps_its_splits_apart(tmp_path, monkeypatch):
    listed = list(made.got10k(tmp_path))
    assert names(tmp_path) == listed
    first = find_sequences(tmp_path / "val")[0]
    assert np.flatnonzero(~first.visible).tolist() == [8] and first.frame(0).shape == (64, 96, 3)

    made.got10k(tmp_path, "test", [4])
    (test,) = find_sequences(tmp_path / "test")
    assert test.visible.tolist() == [True, False, False, False] and np.isnan(test.boxes[1:]).all()
    with pytest.raises(UserError, match="several splits"):
        find_sequences(tmp_path)

    shutil.rmtree(tmp_path / "val" / listed[1])
    with pytest.raises(UserError, match=r"list.txt, line 2: .* \(1 of 3 are missing\)"):
        find_sequences(tmp_path / "val")
    monkeypatch.chdir(tmp_path / "val" / listed[0])
    assert names(".") == listed[:1]


def test_lasot_is_never_taken_whole_by_mistake(tmp_path):
    boxes = np.vstack([BOXES, [0, 0, -1, -1]])
    for name in ("cat-1", "cat-2", "dog-10"):
        made.lasot(tmp_path, name, boxes, occluded=[1], out_of_view=[3])
    assert names(tmp_path) == ["cat-1", "cat-2", "dog-10"]
    (tmp_path / "testing_set.txt").write_text("dog-10\r\ncat-2\r\n\r\n")
    with pytest.raises(UserError, match="training and test"):
        find_sequences(tmp_path)
    assert names(tmp_path / "testing_set.txt") == ["dog-10", "cat-2"]
    assert find_sequences(tmp_path / "dog")[0].visible.tolist() == [True, False, True, False]


def test_trackingnet_is_ordered_by_number_at_any_level(tmp_path):
    made.trackingnet(tmp_path / "TRAIN_0", "-a_B_0", made.path_of(12))
    made.trackingnet(tmp_path / "TRAIN_1", "c_0", BOXES)
    assert names(tmp_path) == ["-a_B_0", "c_0"]
    for place in ("TRAIN_0", "TRAIN_0/frames", "TRAIN_0/frames/-a_B_0"):
        (sequence,) = find_sequences(tmp_path / place)
        assert [shade(sequence, index) for index in range(12)] == list(range(12))
    made.trackingnet(tmp_path / "TRAIN_2", "c_0", BOXES)
    with pytest.raises(UserError, match="one name"):
        find_sequences(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,30,40\n5,6,7.25,8\n-3,0,9,10",
        "\ufeff1.5, 2, 30, 40,\r\n\r\n5, 6, 7.25, 8,\r\n,,,\r\n-3, 0, 9, 10,\r\n",
        "1.5\t2\t30\t40\n5,6,7.25,8\n  -3   0 9 1e1\n",
        "My run of 4 May\nX;Y;Width;Height\n1,5;2;30;40\n5;6;7,25;8\n-3;0;9;10\n",
        'bbox_left,bbox_top,bbox_w,bbox_h\n"1.5","2","30","40"\n"5","6","7.25","8"\n"-3","0","9","10"\n',
    ],
)
def test_boxes_as_people_save_them(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert np.array_equal(read_boxes(tmp_path / "a.txt"), BOXES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3,4\n\n1,2,3\n", "line 3: 3 numbers"),
        ("1,2,3,4\n1,2,x,4\n", "line 2: not every value"),
        ("l,2,3,4\n1,2,3,4\n", "line 1: not every value"),
        ("# mine\n1,2,3,4\n#N/A,2,3,4\n", "line 3: not every value"),
        ("[1, 2, 3, 4]\n", "line 1: not every value"),
        ("1,2,3,4\n1,2,-3,4\n", "line 2: a size is negative"),
        ("1,2,3,4\n1,nan,3,4\n", "line 2: only a part"),
        ("1,2,3,4\n1,inf,3,4\n", "line 2: a value is too large"),
        ("1,1,2,3,4\n2,1,2,3,4\n", "line 1: 5 numbers"),
        ("x1,y1,x2,y2\n1,2,3,4\n", "line 1: expected left"),
        ("cx cy w h\n1 2 3 4\n", "line 1: expected left"),
        ("x_center,y_center,w,h\n1,2,3,4\n", "line 1: expected left"),
        ("m10,20,5,5,3,4,9\n", "line 1: a mask"),
        ("10,5,20,25,30,5,4,75\n", "line 1: eight numbers"),
    ],
)
def test_a_malformed_line_is_named(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(UserError, match=f"a.txt, {message}"):
        read_boxes(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("cover.label", "8\n9\n8\n", "cover.label, line 2: .* 0 to 8"),
        ("cover.label", "", "0 values, but the truth has 3"),
        ("out_of_view.txt", "0,1", "2 values, but the truth has 3"),
        ("groundtruth.txt", "1,2,3,4\n1,2,3,-4\n1,2,3,4", "groundtruth.txt, line 2: a size"),
        ("groundtruth.txt", "1,2,3,4\n1,2,3,4", "2 boxes, but .* has 3 images"),
        ("groundtruth.txt", "\n", "holds no boxes"),
        ("00000005.jpg", "", "numbered in a row"),
    ],
)
def test_a_faulty_sequence_is_refused(tmp_path, name, text, message):
    made.pictures(tmp_path, [1, 2, 3])
    made.save(tmp_path / "groundtruth.txt", BOXES)
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=message):
        find_sequences(tmp_path)[0].visible.any()
