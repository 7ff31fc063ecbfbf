"""Scores that would mean nothing, validation on training videos, and files that must not be lost."""

import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from PIL import Image

from baselines.mot import (
    SceneSettings,
    Sort,
    find_sequences,
    score_sequences,
    track_sequences,
    train_mo3tr,
    write_sequences,
)
from baselines.mot.mo3tr import held_out, training
from baselines.mot.mo3tr.task import TrackingTask
from baselines.mot.rows import write_rows
from baselines.training.interrupts import Interrupted
from pathtracker import UserError
from pathtracker.support.staging import staged


def rows(ending, frames=range(1, 7), box=lambda left, top: (left, top, 20, 40)):
    boxes = [(frame, number, box(50 * number + frame, 10)) for frame in frames for number in (1, 2)]
    return "".join(f"{frame},{number},{','.join(map(str, box))},{ending}\n" for frame, number, box in boxes)


def corners(left, top):
    return left, top, left + 20, top + 40


def shares(left, top):
    return left / 640, top / 480, 20 / 640, 40 / 480


def score(folder, truth, tracks):
    (folder / "cars/gt").mkdir(parents=True)
    (folder / "cars/gt/gt.txt").write_text(truth)
    (folder / "cars.txt").write_text(tracks)
    return score_sequences(folder / "cars", folder / "cars.txt")


TRUTH, TRACKS = rows("1,1,1"), rows("1,-1,-1,-1")
MEANINGLESS = {
    "gt.txt holds only boxes of class 3,": (rows("1,3,1"), TRACKS),
    "gt.txt holds only boxes of class 3 and 4": (rows("1,3,1,-1", [1]) + rows("1,4,1,-1", [2]), TRACKS),
    "gt.txt, line 3: class 20": (rows("1,1,1,-1", [1]) + rows("1,20,1,-1", [2]), TRACKS),
    "gt.txt marks every box": (rows("0,1,1"), TRACKS),
    "gt.txt holds no scored box with an area": (rows("1,1,1", box=lambda *at: (*at, 0, 0)), TRACKS),
    "gt.txt holds no boxes": ("", TRACKS),
    "cars.txt, line 1: class 2 cannot be scored": (TRUTH, rows("0.9,2,-1,-1")),
    "cars.txt holds boxes as two corners": (TRUTH, rows("1", box=corners)),
    "gt.txt holds boxes as two corners": (rows("1", box=corners), rows("1", box=corners)),
    "cars.txt holds boxes as shares": (TRUTH, rows("1", box=shares)),
    "gt.txt holds boxes as shares": (rows("1", box=shares), TRACKS),
    "cars.txt holds no box with an area": (TRUTH, rows("1", box=lambda *at: (*at, 0, 0))),
    "cars.txt runs to frame 12, but the truth ends at 6": (TRUTH, rows("1", range(1, 13))),
}


@pytest.mark.parametrize("message", MEANINGLESS)
def test_files_that_would_give_a_meaningless_score_are_refused(tmp_path, message):
    with pytest.raises(UserError, match=message):
        score(tmp_path, *MEANINGLESS[message])


@pytest.mark.parametrize(
    ("truth", "tracks"),
    [
        (TRUTH, rows("0.9,0,-1,-1")),  # A detector's first class.
        (rows("1,4.5,12.25,0"), rows("1,4.5,12.25,0")),  # MOT15's world coordinates.
        (rows("1,0,0,0"), TRACKS),
        (rows("1", box=shares), rows("1", box=shares)),  # IoU does not depend on the units.
        (rows("1", box=lambda *at: (*at, 300, 400)),) * 2,  # Large objects near the origin.
    ],
)
def test_files_that_only_look_like_those_are_scored(tmp_path, truth, tracks):
    assert score(tmp_path, truth, tracks)["MOTA"].tolist() == [100, 100]


def test_tracks_from_larger_frames_are_refused(scenes, tmp_path):
    sequence = find_sequences(scenes)[0]
    truth = sequence.truth()
    write_rows(replace(truth, boxes=10 * truth.boxes), tmp_path / "large.txt", "tracks")
    with pytest.raises(UserError, match="large.txt lie outside the 64 × 64 image"):
        score_sequences(sequence.folder, tmp_path / "large.txt")


def test_notes_that_outlived_their_scene_do_not_keep_it_from_being_generated_again(tmp_path):
    (scene,) = write_sequences(tmp_path, SceneSettings(frames=2), 1)
    (scene / "notes.txt").write_text("mine")
    for seed in (1, 0):
        write_sequences(tmp_path, SceneSettings(frames=2), 1, seed=seed, overwrite=True)
    assert [sequence.folder for sequence in find_sequences(tmp_path)] == [scene]
    assert (scene / "notes.txt").read_text() == "mine"


@pytest.fixture
def mot17(scenes, tmp_path):
    """Three videos, each once for each of three detectors."""
    for number, sequence in enumerate(find_sequences(scenes), 1):
        for detector in ("DPM", "FRCNN", "SDP"):
            shutil.copytree(sequence.folder, tmp_path / "train" / f"MOT17-0{number}-{detector}")
    return tmp_path / "train"


def train(out, **options):
    return train_mo3tr(out, **{"steps": 1, "batch_size": 1, "device": "cpu"} | options)


def test_copies_of_one_video_are_held_out_together(mot17, tmp_path, no_curve):
    # One copy is known by its frames alone, and another by its ground truth alone.
    (mot17 / "MOT17-03-SDP/gt/gt.txt").write_text("1,1,5,5,8,8\n")
    for path in (mot17 / "MOT17-03-FRCNN/img1").iterdir():
        Image.open(path).save(path, compress_level=9)
    names = train(tmp_path / "run", data=mot17).settings["sequences"]
    assert names["validation"] == ["MOT17-03-DPM"]
    assert [name[:8] for name in names["training"]] == ["MOT17-01"] * 3 + ["MOT17-02"] * 3
    with pytest.raises(UserError, match="MOT17-02-SDP shows the same video as .*MOT17-02-DPM"):
        train(tmp_path / "other", data=mot17 / "MOT17-02-DPM", val=mot17 / "MOT17-02-SDP")
    for folder in mot17.glob("MOT17-0[13]*"):
        shutil.rmtree(folder)
    with pytest.raises(UserError, match="one video"):
        train(tmp_path / "other", data=mot17)


def test_a_run_that_began_by_validating_on_a_copy_finishes_with_a_warning(
    mot17, tmp_path, no_curve, monkeypatch
):
    found = find_sequences(mot17)
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(training, "split_sequences", lambda *arguments: (found[:-1], found[-1:]))
        patch.setattr(TrackingTask, "rate", lambda *arguments: signal.raise_signal(signal.SIGTERM) or 1.0)
        train(tmp_path / "run", data=mot17, steps=2)
    with pytest.warns(UserWarning, match="validation score is too high"):
        assert train(tmp_path / "run", data=mot17, steps=2).status == "finished"


def test_a_shared_blank_frame_makes_no_copy(scenes, tmp_path):
    folder = shutil.copytree(scenes, tmp_path / "scenes")
    for path in folder.glob("*/img1/00000[1-5].png"):
        Image.new("RGB", (64, 64)).save(path)
    assert [len(part) for part in held_out.split_sequences(folder, None, {})] == [2, 1]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif", ".webp"])
def test_a_truncated_frame_is_named(scenes, tmp_path, suffix, recwarn):
    (tmp_path / "img1").mkdir()
    path = tmp_path / "img1" / f"000001{suffix}"
    Image.open(scenes / "scene-7-001/img1/000001.png").save(path)
    whole = path.read_bytes()
    for length in (0, 1, 3, 9, 20, 40, 100, len(whole) // 2, len(whole) * 3 // 4):
        path.write_bytes(whole[:length])
        with pytest.raises(UserError, match=f"000001{suffix} is cut short"):
            find_sequences(tmp_path)[0].image(1)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_truncated_frame_costs_neither_the_earlier_run_nor_the_earlier_tracks(scenes, tmp_path, no_curve):
    folder = shutil.copytree(scenes, tmp_path / "scenes")
    train(tmp_path / "run", data=folder)
    track_sequences(Sort(), folder, tmp_path / "tracks")
    frame = folder / "scene-7-003/img1/000009.png"
    frame.write_bytes(frame.read_bytes()[:80])
    before = files(tmp_path)
    with pytest.raises(UserError, match="000009.png"):
        train(tmp_path / "run", data=folder, overwrite=True)
    with pytest.raises(UserError, match="000009.png"):
        track_sequences(Sort(min_hits=0), folder, tmp_path / "tracks", video=True, overwrite=True)
    assert files(tmp_path) == before


def test_tracks_replace_only_tracks_and_their_videos(scenes, tmp_path):
    folder, out = shutil.copytree(scenes / "scene-7-001", tmp_path / "gt"), tmp_path / "out"
    for _ in range(2):
        (file,) = track_sequences(Sort(), folder, out, video=True, overwrite=True)
    with staged(out), pytest.raises(UserError, match="Another command"):
        track_sequences(Sort(), folder, out, overwrite=True)
    shutil.copy(file, folder / "gt/gt.txt")  # MOT15's ground truth looks like tracks.
    with pytest.raises(UserError, match="part of the sequence"):
        track_sequences(Sort(), folder, folder / "gt", overwrite=True)
    for path, content in ((out / "gt.mp4", "the camera's video"), (file, TRUTH), (file, "my notes")):
        path.write_text(content)
        with pytest.raises(UserError, match=f"{path.name} exists and is not"):
            track_sequences(Sort(), folder, out, video=True, overwrite=True)
        assert path.read_text() == content


KILLED = """
import os, signal, sys
from baselines import mot

kill = lambda share: os.kill(os.getpid(), signal.SIGKILL)
mot.write_sequences(sys.argv[1], mot.SceneSettings(frames=2), 3, overwrite=True, advance=kill)
"""


def test_a_killed_generate_changes_nothing_and_the_retry_works(cli, tmp_path):
    def kill():
        assert subprocess.run([sys.executable, "-c", KILLED, tmp_path]).returncode == -signal.SIGKILL

    kill()
    assert cli("mot", "generate", "--out", tmp_path, "--frames", 3, "--sequences", 1).code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["scene-0-001"]
    before = files(tmp_path / "scene-0-001")
    kill()
    assert files(tmp_path / "scene-0-001") == before and len(find_sequences(tmp_path)) == 1
