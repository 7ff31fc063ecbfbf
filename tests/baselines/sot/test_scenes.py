"""Generated scenes: their ground truth against their pixels, their photographs, and their folders."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from baselines.sot import find_sequences
from baselines.sot.scenes import Scene, SceneSettings, write_scenes
from baselines.sot.scenes.painting import paint
from baselines.sot.scenes.photographs import find_photographs, read_photograph
from baselines.sot.scenes.writing import cover_labels
from pathtracker.support.errors import UserError

SMALL = SceneSettings(96, 64, 4, split="test")


def silhouette(scene, thing, frame):
    """Where painting changes the frame by more than half, whatever the thing's colours."""
    solid = replace(thing, surface=replace(thing.surface, opacity=np.ones(len(scene), np.float32)))
    dark, light = (np.full(scene.frame(0).shape, level, np.uint8) for level in (0, 255))
    paint(dark, solid, frame)
    paint(light, solid, frame)
    return light[..., 0].astype(int) - dark[..., 0] < 128


@pytest.mark.parametrize("number", range(12))
def test_boxes_and_visibility_are_those_of_the_pixels(number):
    scene = Scene(SceneSettings(), 0, number)
    in_front = scene.things[[thing is scene.target for thing in scene.things].index(True) + 1 :]
    assert scene.visibility[0] >= 0.95
    for frame in (0, 50, int(scene.visibility.argmin())):
        mask = silhouette(scene, scene.target, frame)
        rows, columns = np.nonzero(mask)
        corners = [*scene.boxes[frame, :2], *(scene.boxes[frame, :2] + scene.boxes[frame, 2:])]
        # The tip of a spike may cover less than half of its last pixel or two.
        np.testing.assert_allclose(
            corners, [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=2
        )
        for thing in in_front:
            mask &= ~silhouette(scene, thing, frame)
        x, y = scene.target.outlines[frame].T
        area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
        assert scene.visibility[frame] == pytest.approx(mask.sum() / area, abs=0.12)


def test_a_frame_depends_on_its_numbers_alone():
    first, again = Scene(SMALL, 3, 1), Scene(SMALL, 3, 1)
    backwards = [again.frame(index) for index in (3, 2, 1, 0)]
    assert first.frame(0).shape == (64, 96, 3) and first.frame(0).dtype == np.uint8
    np.testing.assert_array_equal([first.frame(index) for index in range(4)], backwards[::-1])
    for other in (Scene(SMALL, 3, 2), Scene(SMALL, 1, 3), Scene(replace(SMALL, split="train"), 3, 1)):
        assert not np.allclose(other.boxes, first.boxes)
    with pytest.raises(IndexError):
        first.frame(4)


def test_only_motion_tells_the_target_from_its_twins():
    settings = SceneSettings(frames=20, distractors=2, likeness=1, occluders=0)
    scenes = [Scene(settings, 0, number) for number in range(15)]
    for scene in scenes[:3]:
        pictures = np.zeros((3, 240, 320, 3), np.uint8)
        for picture, thing in zip(pictures, scene.things, strict=True):
            paint(picture, replace(thing, centres=scene.target.centres), 19)
        assert pictures.any() and (pictures == pictures[0]).all()
    depths = {[thing is scene.target for thing in scene.things].index(True) for scene in scenes}
    assert depths == {0, 1, 2}


def test_without_change_the_target_keeps_its_looks():
    for change, alike in ((0, True), (1, False)):
        target = Scene(SceneSettings(change=change), 0, 0).target
        still = replace(target, centres=np.full_like(target.centres, 100))
        first, last = np.zeros((2, 200, 200, 3), np.uint8)
        paint(first, still, 0)
        paint(last, still, 99)
        assert np.array_equal(first, last) == alike


@pytest.mark.parametrize(
    "settings",
    [
        SceneSettings(64, 64, 2, distractors=12, occluders=6, change=2, speed=4),
        SceneSettings(64, 640, 50, distractors=0, occluders=0, change=2, speed=0.1),
    ],
)
def test_scenes_at_the_limits(settings):
    for number in range(3):
        scene = Scene(settings, 0, number)
        assert scene.visible[0] and (scene.boxes[:, 2:] > 0).all()
        assert scene.frame(-1).shape == (settings.height, settings.width, 3)


def test_the_splits_share_no_photograph():
    train, test = (find_photographs(None, split) for split in ("train", "test"))
    assert (len(train), len(test)) == (13, 4) and not set(train) & set(test)
    assert all(read_photograph(path).shape[2] == 3 for path in train + test)


def test_a_users_photographs(tmp_path, cli):
    folder = tmp_path / "mes photos é"
    (folder / "more").mkdir(parents=True)
    sideways = Image.Exif()
    sideways[0x0112] = 6
    Image.new("RGB", (1280, 40), (250, 0, 0)).save(folder / "A.JPG", exif=sideways)
    Image.fromarray(np.full((1, 1), 40_000, np.uint16)).save(folder / "b.png")
    Image.new("RGBA", (9, 9)).save(folder / "more/c.png")
    (folder / "._A.JPG").write_text("macOS's")
    (folder / "notes.txt").write_text("")
    (held_out,), train = (find_photographs(folder, split) for split in ("test", "train"))
    assert held_out.name == "A.JPG" and [path.name for path in train] == ["b.png", "c.png"]
    assert read_photograph(held_out).shape == (640, 20, 3) and read_photograph(held_out)[0, 0, 0] > 240
    assert read_photograph(train[0]).tolist() == [[[156] * 3]]

    options = ("sot", "generate", "--sequences", 2, "--frames", 2, "--photographs", folder)
    assert cli(*options, "--split", "Train", "--out", tmp_path / "out").code == 0
    assert "among the photographs" in cli(*options, "--out", folder / "out").err
    (folder / "0.jpg").write_text("not a picture")
    assert "0.jpg is not a picture" in cli(*options, "--out", tmp_path / "other").err
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--frames", 1), "--frames must be"),
        (("--likeness", 50), "--likeness must be from 0 to 1"),
        (("--speed", "nan"), "--speed must be"),
        (("--split", "val"), "train or test"),
        (("--sequences", 0), "--sequences must be"),
        (("--seed", -1), "--seed must be"),
        (("--photographs", "nowhere"), "must be a folder"),
        (("--photographs", "."), "at least two photographs"),
    ],
)
def test_mistakes(cli, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    result = cli("sot", "generate", *options)
    assert result.code == 1 and message in result.err and not list(tmp_path.iterdir())


def test_the_folder_reads_as_got10k_and_records_how_to_draw_it_again(cli, tmp_path):
    options = ("--sequences", 2, "--frames", 12, "--distractors", 1, "--occluders", 6, "--speed", 4)
    result = cli("sot", "generate", *options, "--seed", 5, "--out", tmp_path)
    assert result.code == 0 and "2 test scenes" in result.out
    sequences = find_sequences(tmp_path)
    assert [sequence.name for sequence in sequences] == ["test-5-001", "test-5-002"]
    for sequence in sequences:
        record = json.loads((sequence.folder / "scene.json").read_text())
        scene = Scene(SceneSettings(**record["settings"]), record["seed"], record["number"])
        assert sequence.benchmark == "got10k" and sequence.truth().size == (320, 240)
        np.testing.assert_allclose(sequence.boxes, scene.boxes, atol=1e-3)
        np.testing.assert_array_equal(sequence.visible, scene.visible)
        assert np.abs(sequence.frame(11).astype(int) - scene.frame(11)).mean() < 6


def test_cover_labels():
    shares = np.array([0, 0.01, 0.15, 0.16, 0.5, 0.9, 0.99, 1])
    assert cover_labels(shares).tolist() == [0, 1, 1, 2, 4, 6, 7, 8]


def test_overwriting_removes_only_its_own_files(tmp_path):
    first, second = write_scenes(tmp_path, SMALL, 2)
    (second / "mine.txt").write_text("keep")
    with pytest.raises(UserError, match="--overwrite"):
        write_scenes(tmp_path, SMALL, 1)
    write_scenes(tmp_path, replace(SMALL, frames=2), 1, overwrite=True)
    assert [len(sequence) for sequence in find_sequences(tmp_path)] == [2]
    assert [path.name for path in second.iterdir()] == ["mine.txt"]

    (first / "scene.json").unlink()  # Now it looks like a real benchmark's folder.
    with pytest.raises(UserError, match="was not written by `sot generate`"):
        write_scenes(tmp_path, SMALL, 1, seed=1, overwrite=True)
    assert (tmp_path / "list.txt").read_text() == "test-0-001\n"
