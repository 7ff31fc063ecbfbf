import subprocess
import sys

import h5py
import numpy as np
import pytest
from scipy import ndimage
from statsmodels.stats.proportion import proportion_confint

from baselines.shortcuts import SHORTCUTS, audit, dots, summarize, trails
from baselines.shortcuts import auditing as heldout
from pathtracker import (
    Settings,
    UserError,
    Videos,
    generate,
    open_dataset,
    read_trials,
    write_dataset,
    write_splits,
    write_videos,
)
from pathtracker.stimuli.render import dot_mask

SHORT = Settings(distractors=3, frames=8)


def accuracies(trials):
    return trials.groupby("observer")["correct"].mean().rename(lambda name: name.removeprefix("shortcut-"))


def store(path, videos, labels):
    return write_videos(path, [Videos.from_pixels(videos, labels)], {})


def test_the_original_leak_is_found_and_reported(cli, tmp_path):
    write_splits(tmp_path, Settings(15, 32, "original"), train=3000, val=0, test=1500)
    result = cli("audit", tmp_path, "--out", tmp_path / "audit.csv")
    trials = read_trials(tmp_path / "audit.csv")
    found = accuracies(trials)
    assert found["markers"] == pytest.approx(0.8, abs=0.035)
    assert found["collapsed"] > found["best-frame"] > found["markers"] + 0.03
    assert trials["stimulus"].tolist() == open_dataset(tmp_path).ids.tolist() * 4
    assert (trials["model"] == trials["observer"]).all() and set(trials["kind"]) == {"model"}
    low, high = proportion_confint(round(found["markers"] * 1500), 1500, method="wilson")
    assert f"{found['markers']:.1%}     {100 * low:.1f}–{high:.1%}" in result.out
    assert "fitted on 3,000 training videos" in result.out
    assert "--overwrite" in cli("audit", tmp_path, "--out", tmp_path / "audit.csv").err


def test_balanced_videos_yield_only_to_the_middle_frames(tmp_path):
    found = accuracies(audit(write_dataset(tmp_path / "a.h5", Settings(1, 32), 1500)))
    assert max(found["markers"], found["first-last"]) < 0.545
    assert found["best-frame"] > 0.72 and found["collapsed"] > 0.9


def test_a_leak_in_one_frame_is_found_there(tmp_path):
    made = generate(Settings(1, 12), 400)
    labels = np.random.default_rng(0).permutation(made.labels)
    made.videos[labels == 1, 8, 0, 0] = (0, 255, 0)
    trials = audit(store(tmp_path / "a.h5", made.videos, labels))
    assert accuracies(trials)["best-frame"] > 0.95
    assert set(trials["frame_chosen"].dropna()) == {9}


def test_copies_of_a_video_do_not_teach_its_label(tmp_path):
    videos = np.tile(generate(SHORT, 60).videos, (10, 1, 1, 1, 1))
    labels = np.tile(np.random.default_rng(0).permutation(60) % 2, 10)
    trials = audit(store(tmp_path / "a.h5", videos, labels))
    assert set(trials["fitted_on"]) == {48}
    assert (trials.groupby(["observer", "stimulus"])["score"].nunique() == 1).all()
    assert accuracies(trials).max() < 0.7


def test_only_pixels_and_training_labels_count(tmp_path):
    write_splits(tmp_path, SHORT, train=200, val=0, test=50)
    before = audit(tmp_path)
    with h5py.File(tmp_path / "test.h5", "r+") as file:
        file["labels"][:] = 1 - file["labels"][:]
        file["start"][:] = file["goal"][:] = 0
        del file["tracks"]
    after = audit(tmp_path)
    assert before[["score", "frame_chosen"]].equals(after[["score", "frame_chosen"]])


def test_audited_videos_are_dropped_from_the_training_file(tmp_path):
    data, more = (write_dataset(tmp_path / f"{count}.h5", SHORT, count) for count in (20, 50))
    assert set(audit(data, train=more)["fitted_on"]) == {30}
    with pytest.raises(UserError, match="Besides the videos to be audited"):
        audit(data, train=data)


def test_a_file_larger_than_the_limit_is_answered_in_full(tmp_path, monkeypatch):
    monkeypatch.setattr(heldout, "MAX_FITTED", 100)
    monkeypatch.setattr(heldout, "_ANSWERED_AT_ONCE", 64)
    made = generate(Settings(1, 8, "original"), 300)
    by_label = made.labels.argsort()
    trials = audit(store(tmp_path / "a.h5", made.videos[by_label], made.labels[by_label]))
    assert len(trials) == 4 * 300 and trials["fitted_on"].max() <= 81
    assert accuracies(trials)["markers"] > 0.9


def test_a_study_is_audited_by_condition(cli, tmp_path):
    (tmp_path / "study.toml").touch()
    for frames in (8, 70):
        write_dataset(tmp_path / "stimuli" / f"test-{frames}.h5", Settings(1, frames), 12, "study-test")
    assert "--fresh" in cli("audit", tmp_path, "--out", tmp_path / "a.csv").out
    assert set(read_trials(tmp_path / "a.csv")["fitting"]) == {"cross-fitted"}
    summary = summarize(audit(tmp_path, fresh=100))
    assert summary["observer"].tolist() == [*SHORTCUTS] * 2
    assert set(summary["condition"]) == {"balanced-1d-8f", "balanced-1d-70f"}
    assert (summary["n"] == 12).all() and (summary["fitted_on"] == 100).all()


def test_mistakes(tmp_path):
    made = generate(SHORT, 8)
    few = store(tmp_path / "few.h5", made.videos, made.labels)
    longer = write_dataset(tmp_path / "longer.h5", Settings(3, 9), 20)
    for options, cause in [
        ({}, "at least 5 of each"),
        ({"fresh": 100}, "imported"),
        ({"fresh": 10**6}, "20,000"),
        ({"train": longer}, "same length"),
        ({"train": longer, "fresh": 100}, "not both"),
    ]:
        with pytest.raises(UserError, match=cause):
            audit(few, **options)


def test_nearest_dots_against_brute_force():
    rng = np.random.default_rng(0)
    masks, anchors = rng.random((50, 32, 32)) < 0.05, rng.random((50, 2)) * 32
    for mask, anchor, found in zip(masks, anchors, dots._nearest(dots.pack(masks), anchors, 3), strict=True):
        lit = np.argwhere(mask)
        np.testing.assert_array_equal(found, lit[np.linalg.norm(lit - anchor, axis=1).argsort()[:3]])


def test_connectivity_against_scipy():
    made = generate(Settings(5, 32), 100)
    dwell = dot_mask(made.videos).sum(axis=1)
    features = trails.trail_features(made.start, made.goal, dwell, 32)
    from_start = features[:, -2 * trails.PER_MARKER :]
    for image, start, goal, row in zip(dwell, made.start, made.goal, from_start, strict=True):
        parts, _ = ndimage.label(image, np.ones((3, 3)))
        own = parts == parts[*start]
        assert (row[0] * 32, row[1], row[3] >= 0) == (image[own].sum(), own.sum(), own[*goal])


def test_blank_and_full_images_are_described():
    corners = np.array([[0, 0], [31, 31]])
    dwell = np.stack([np.zeros((32, 32), int), np.ones((32, 32), int)])
    assert np.isfinite(trails.trail_features(corners, corners[::-1], dwell, 8)).all()


def test_torch_is_not_imported():
    script = "import sys, baselines.shortcuts; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
