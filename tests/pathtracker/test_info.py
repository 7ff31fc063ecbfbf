import json

import h5py
import numpy as np
import pytest

from pathtracker import Settings, Videos, generate, write_dataset, write_splits, write_videos

SETTINGS = Settings(distractors=25, frames=16, seed=3)


def test_a_folder_is_described_split_by_split(cli, tmp_path):
    write_splits(tmp_path, SETTINGS, train=4, val=0, test=40)
    train, test = json.loads(cli("info", tmp_path, "--json").out)
    made = generate(SETTINGS, 40)
    assert (train["split"], train["videos"], test["yes"], test["seed"]) == ("train", 4, 20, 3)
    assert test["mean_crossings"] == made.crossings.mean()
    assert test["mean_step"] == pytest.approx(0.3, abs=0.02)
    apart = np.linalg.norm(made.goal - made.start, axis=1)
    assert test["marker_distance_no"] == pytest.approx(apart[made.labels == 0].mean())
    printed = cli("info", tmp_path).out
    assert "balanced-25d-16f" in printed and "40 (20 yes, 20 no)" in printed and "duplicates" not in printed


def test_what_is_unknown_is_left_out(cli, tmp_path):
    twice = generate(SETTINGS, 1).videos[[0, 0]]
    printed = cli("info", write_videos(tmp_path / "a.h5", [Videos.from_pixels(twice, [1, 1])], {})).out
    assert "2 (2 yes, 0 no)" in printed and "1 (copies of" in printed
    assert not any(word in printed.split("\n", 1)[1] for word in ("None", "nan", "crossings", "seed"))


def test_verify_finds_one_changed_pixel(cli, tmp_path):
    path = write_dataset(tmp_path / "a.h5", SETTINGS, 40)
    assert "Every video matches" in cli("info", path, "--verify").out
    with h5py.File(path, "r+") as file:
        file["videos"][37, 5, 0, 0, 0] = 1
    result = cli("info", path, "--verify")
    assert result.code == 1 and "video 37" in result.err
