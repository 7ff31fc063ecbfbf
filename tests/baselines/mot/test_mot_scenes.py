from itertools import groupby

import numpy as np
import pytest

from baselines.mot import Detector, SceneSettings, find_sequences
from baselines.mot.generate import draw_sequence
from baselines.mot.scenes import draw_scenes


def drawn(count=1, **settings):
    return draw_scenes(SceneSettings(**settings), np.random.default_rng(0), count)


def test_visibility_is_the_share_of_the_object_that_is_painted():
    (scene,) = drawn(objects=1, frames=600, width=80, height=48)
    video = scene.render().astype(float)
    painted = (video[..., 1] - video[..., 0]).sum((1, 2)) / 255 / 64
    np.testing.assert_allclose(scene.visibility[:, 0], painted, atol=0.007)
    assert painted.min() == 0 and ((painted > 0.2) & (painted < 0.8)).any()


def test_boxes_lie_where_the_object_is_painted():
    (scene,) = drawn(objects=1, occluders=0, width=96, object_size=6)
    truth = scene.truth()
    whole = truth[truth.visibility == 1]
    green = scene.render()[whole.frames - 1, ..., 1].astype(float)
    x, y = ((green.sum(axis) @ np.arange(0.5, n)) / green.sum((1, 2)) for axis, n in ((1, 96), (2, 64)))
    assert len(whole) > 50
    np.testing.assert_allclose(whole.boxes, np.column_stack([x - 3, y - 3, 0 * x + 6, 0 * x + 6]), atol=0.05)


@pytest.mark.parametrize("limit", [0, 8, 30])
def test_no_object_hides_for_longer_than_asked(limit):
    runs = [0]
    for truth in (scene.truth() for scene in drawn(30, max_hidden=limit)):
        for number in np.unique(truth.ids):
            hidden = truth.visibility[truth.ids == number] == 0
            runs += [len(list(run)) for is_hidden, run in groupby(hidden) if is_hidden]
    assert 0.8 * limit <= max(runs) <= limit


@pytest.mark.parametrize("speed", [0.5, 1, 5])
def test_objects_move_smoothly_and_come_and_go_only_at_the_edges(speed):
    for truth in (scene.truth() for scene in drawn(5, speed=speed)):
        assert truth.ids.max() > 5 and set(truth.ids) == set(range(1, truth.ids.max() + 1))
        for number in np.unique(truth.ids):
            path = truth[truth.ids == number]
            centres = path.boxes[:, :2] + 4
            steps = np.hypot(*np.diff(centres, axis=0).T) / np.diff(path.frames)
            assert (steps <= 1.61 * speed).all()
            for end in (0, -1):
                to_edge = min(*centres[end], *(64 - centres[end]))
                assert path.frames[end] in (1, 150) or to_edge <= 1.61 * speed


def test_the_detector_misses_and_errs_as_asked_and_leaves_the_scene_alone():
    settings = SceneSettings(frames=1000)
    scene, exact = draw_sequence(settings, Detector(), 0, 1)
    truth = scene.truth()
    assert sorted(exact.boxes.round(3).tolist()) == sorted(
        truth.boxes[truth.visibility > 0].round(3).tolist()
    )
    same, noisy = draw_sequence(settings, Detector(miss_rate=0.25, noise=0.5), 0, 1)
    assert np.array_equal(same.centres, scene.centres)
    assert len(noisy) / len(exact) == pytest.approx(0.75, abs=0.03)
    assert noisy.boxes[:, 2:].std() == pytest.approx(0.5, abs=0.03)
    _, alarms = draw_sequence(settings, Detector(miss_rate=1, false_alarms=2), 0, 1)
    assert len(alarms) == pytest.approx(2000, rel=0.1)


def test_a_sequence_depends_on_its_seed_and_number_only(cli, scenes, tmp_path):
    assert cli("mot", "generate", "--out", tmp_path, "--sequences", 1, "--frames", 24, "--seed", 7).code == 0
    (alone,), (first, second, _) = find_sequences(tmp_path), find_sequences(scenes)
    assert np.array_equal(alone.image(24), first.image(24))
    assert not np.array_equal(alone.image(24), second.image(24))
    scene, _ = draw_sequence(SceneSettings(frames=24), Detector(), 7, 1)
    assert np.array_equal(alone.image(3), scene.render()[2])
    np.testing.assert_allclose(alone.truth().boxes, scene.truth().boxes, atol=0.006)


def test_overwriting_removes_old_scenes_and_nothing_else(cli, tmp_path):
    command = ("mot", "generate", "--out", tmp_path, "--frames", 2, "--sequences")
    cli(*command, 3)
    (tmp_path / "notes.txt").write_text("mine")
    assert "--overwrite" in cli(*command, 1).err
    assert cli(*command, 1, "--overwrite").code == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.txt", "scene-0-001"]
    (tmp_path / "scene-0-002" / "img1").mkdir(parents=True)
    assert "will not be replaced" in cli(*command, 2, "--overwrite").err
    (tmp_path / "scene-0-001/det/det.txt").write_text("1,-1,3.25,4.50,8.00,8.00,0.93,-1,-1,-1\n")
    assert "det.txt was not written by" in cli(*command, 1, "--overwrite").err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--object-size", 20), "canvas of 100"),
        (("--max-hidden", 31), "--max-hidden"),
        (("--miss-rate", "nan"), "--miss-rate"),
        (("--seed", -1), "--seed"),
        (("--width", 4000, "--height", 4000, "--frames", 20000, "--sequences", 0), "--sequences"),
    ],
)
def test_impossible_settings_are_refused(cli, tmp_path, options, words):
    result = cli("mot", "generate", "--out", tmp_path / "out", *options)
    assert result.code == 1 and words in result.err and not (tmp_path / "out").exists()
