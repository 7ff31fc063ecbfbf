import shutil

import numpy as np
import pytest

from baselines.mot import find_sequences, read_rows
from pathtracker import UserError

CLEAN = "1,1,-3.5,20,30,40,1,1,0.5\n3,2,10,20,0,0,0,7,1\n"


def read(tmp_path, text, kind="truth", length=None):
    (tmp_path / "gt.txt").write_bytes(text.encode())
    return read_rows(tmp_path / "gt.txt", kind, length)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",-1\n"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n\n,,,\n"),
        CLEAN.replace("1,1,-", "1.0,1.0,-"),
        "".join(reversed(CLEAN.splitlines(keepends=True))),
        "My boxes\n\nFrame,ID,bb_left,bb_top,bb_width,bb_height,conf,class,visibility\n" + CLEAN,
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, text):
    rows = read(tmp_path, text)
    table = np.column_stack(
        [rows.frames, rows.ids, rows.boxes, rows.confidence, rows.classes, rows.visibility]
    )
    assert table.tolist() == [[1, 1, -3.5, 20, 30, 40, 1, 1, 0.5], [3, 2, 10, 20, 0, 0, 0, 7, 1]]


@pytest.mark.parametrize("ending", ["", ",1", ",1,-1,-1", ",1,-1,-1,-1", ",1,7,4.2,0"])
def test_the_older_layout_has_no_classes(tmp_path, ending):
    rows = read(tmp_path, f"1,1,0,0,5,5{ending}\n")
    assert (rows.classes.tolist(), rows.visibility.tolist(), rows.confidence.tolist()) == ([1], [1], [1])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("0,5,1,1,1,1,1,1,1", "counted from 1"),
        ("1.5,5,1,1,1,1,1,1,1", "frame 1.5 is not a whole"),
        ("9,5,1,1,1,1,1,1,1", "past the last, 8"),
        ("2,1.5,1,1,1,1,1,1,1", "id 1.5 is not a whole"),
        ("2,-1,1,1,1,1,1,1,1", "id -1 is negative"),
        ("1,1,1,1,1,1,1,1,1", "id 1 appears twice"),
        ("2,1,1,1,-1,1,1,1,1", "width -1 is negative"),
        ("2,1,nan,1,1,1,1,1,1", "left nan"),
        ("2,1,1,1,1,1,0.9,1,1", "confidence 0.9"),
        ("2,1,1,1,1,1,1,0,1", "class 0"),
        ("2,1,one,1,1,1,1,1,1", "not every value is a number"),
        ("2,1,1,1", "4 columns"),
    ],
)
def test_a_bad_row_is_refused_with_its_file_and_line(tmp_path, line, words):
    with pytest.raises(UserError, match=f"gt.txt, line 4: .*{words}"):
        read(tmp_path, f"{CLEAN}\n{line}\n", length=8)


def test_a_header_that_shows_other_columns_is_refused(tmp_path):
    with pytest.raises(UserError, match="line 1: expected frame, id"):
        read(tmp_path, "frame,id,x1,y1,x2,y2,conf,class,visibility\n" + CLEAN)


def test_a_damaged_first_row_is_not_taken_for_a_title(tmp_path):
    with pytest.raises(UserError, match="line 1"):
        read(tmp_path, "l,1,0,0,5,5,1,1,1\n" + CLEAN)


@pytest.fixture
def folder(scenes, tmp_path):
    return shutil.copytree(scenes / "scene-7-001", tmp_path / "mine")


def test_seqinfo_is_read_whatever_its_case_and_spacing(folder):
    (folder / "seqinfo.ini").write_bytes(
        b"\xef\xbb\xbf[sequence]\r\n  SEQLENGTH = 24 ; frames\r\nimdir: img1\r\n"
    )
    (sequence,) = find_sequences(folder)
    assert (sequence.name, sequence.length, len(sequence.images), sequence.size) == ("mine", 24, 24, (64, 64))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("format_version=1", "format_version=2", "Upgrade"),
        ("seqLength=24", "seqLength=many", "seqLength is 'many'"),
        ("seqLength=24", "seqLength=25", "holds 24 images"),
        ("[Sequence]", "", "cannot be read"),
    ],
)
def test_a_wrong_seqinfo_is_refused(folder, old, new, words):
    info = folder / "seqinfo.ini"
    info.write_text(info.read_text().replace(old, new))
    with pytest.raises(UserError, match=words):
        find_sequences(folder)[0].image(1)


def test_images_are_ordered_by_number_and_a_gap_is_refused(folder):
    for path in (folder / "img1").iterdir():
        path.rename(path.with_name(f"frame{int(path.stem)}.PNG"))
    assert find_sequences(folder)[0].images[9].name == "frame10.PNG"
    (folder / "img1" / "frame5.PNG").unlink()
    with pytest.raises(UserError, match="frame6.PNG is not 5"):
        find_sequences(folder)[0].image(1)
