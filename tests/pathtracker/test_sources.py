"""Videos that differ are never reported as one, and files that are not PathTracker's are not imported."""

from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import baselines
import pathtracker
import webexp
from pathtracker import Settings, UserError, Videos, generate, open_dataset, write_dataset, write_videos
from pathtracker.exchange.tfrecord import write_shard
from pathtracker.info import verify
from pathtracker.stimuli.reading import find_markers, shows_the_task

SETTINGS, PLAIN = Settings(2, 8), "balanced-2d-8f"


@pytest.fixture(autouse=True)
def native(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_dataset(write_dataset("native.h5", SETTINGS, 12)) as dataset:
        yield dataset


def painted(path, attrs, grey=40):
    """As a researcher would make it: the native videos on grey, with their ids and attributes copied."""
    batch = generate(SETTINGS, 12)
    return write_videos(path, [replace(batch, videos=np.maximum(batch.videos, grey))], attrs)


def copied(path, rows, **attrs):
    batch = generate(SETTINGS, 20)
    videos = Videos.from_pixels(batch.videos[rows], batch.labels[rows])
    return write_videos(path, [videos], {"design": "balanced", "distractors": 2} | attrs)


def sizes(*files):
    return baselines.evaluate("sort", files)["condition"].value_counts().to_dict()


def test_edited_videos_get_ids_of_their_own_and_do_not_pass_as_generated(native):
    with open_dataset(painted("grey.h5", native.attrs)) as grey:
        verify(grey)
        assert not set(grey.ids) & set(native.ids) and grey.settings is None
        assert sizes("grey.h5", "native.h5") == {PLAIN: 12, f"{PLAIN}-{grey.source}": 12}


def test_videos_edited_in_place_are_not_answered_under_their_old_ids(native):
    native.close()
    with h5py.File("native.h5", "r+") as file:
        file["videos"][5, 3] = 0
    for use in (
        lambda: sizes("native.h5"),
        lambda: webexp.init_study("s", trials=4, people=2, data=["native.h5"]),
        lambda: pathtracker.export_videos("native.h5", "gif", "movies"),
        lambda: pathtracker.export_videos("native.h5", "mp4", "movies"),
    ):
        with pytest.raises(UserError, match="was edited: video 5.*write_videos"):
            use()


def test_a_copy_that_kept_its_seed_in_the_first_release_does_not_pass_as_generated(native):
    made = generate(SETTINGS, 12)
    write_videos("grey.h5", [Videos.from_pixels(made.videos.clip(min=40), made.labels)], native.attrs)
    with h5py.File("grey.h5", "r+") as file:
        file.attrs["seed"] = 0
    assert list(sizes("grey.h5", "native.h5").values()) == [12, 12]
    with pytest.raises(UserError, match="not a generated dataset"):
        write_dataset("grey.h5", SETTINGS, 2, overwrite=True)


def test_a_file_with_other_labels_is_not_taken_for_a_copy(native):
    made = generate(SETTINGS, 4)
    write_videos("flipped.h5", [replace(made, labels=1 - made.labels)], native.attrs)
    with pytest.raises(UserError, match="different labels to 4 of the videos"):
        sizes("native.h5", "flipped.h5")


def test_files_are_pooled_only_if_generated_alike_or_given_one_name(native):
    assert sizes("native.h5", write_dataset("seed1.h5", replace(SETTINGS, seed=1), 4)) == {PLAIN: 16}
    assert len(sizes(painted("a.h5", native.attrs), painted("b.h5", native.attrs, 50))) == 2
    named = {"condition": "on-grey"}
    assert sizes(painted("c.h5", named), painted("d.h5", named, 50), "native.h5") == {
        "on-grey": 24,
        PLAIN: 12,
    }


def test_a_copy_counts_once_and_a_different_set_that_overlaps_is_refused():
    assert sizes(copied("all.h5", slice(11, None, -1)), copied("some.h5", slice(4)), "native.h5") == {
        PLAIN: 12
    }
    for other in (copied("later.h5", slice(10, 16)), copied("hard.h5", slice(2), condition="hard")):
        with pytest.raises(UserError, match="share 2 videos"):
            sizes("native.h5", other)


def test_a_study_keeps_sources_apart_under_the_names_that_evaluate_gives(native):
    data = ["native.h5", painted("grey.h5", native.attrs)]
    webexp.simulate(webexp.init_study("s", "pilot", trials=8, data=data).folder, 1)
    people = webexp.trial_table("s").query("phase == 'test'").set_index("stimulus")["condition"]
    model = baselines.evaluate("sort", "s").set_index("stimulus")["condition"]
    assert people.value_counts().tolist() == [4, 4] and people.tolist() == model[people.index].tolist()
    pathtracker.export_videos("s", "gif", "movies", count=1)
    movies = pd.concat(map(pd.read_csv, Path("movies").glob("*/index.csv"))).set_index("stimulus")[
        "condition"
    ]
    assert movies.nunique() == 2 and movies.tolist() == model[movies.index].tolist()


@pytest.mark.parametrize("name", ["", "a/b", "=1+1", "all", "x" * 65, 7])
def test_a_conditions_name_is_plain(name):
    with pytest.raises(UserError, match="condition's name"):
        painted("named.h5", {"condition": name})


def test_repeated_settings_give_every_combination_and_other_commands_take_that_folder(cli):
    sizes_ = ["--train", 0, "--val", 0, "--test", 2]
    assert cli("generate", "--speed", 1, "--speed", 2, "--frames", 8, "--frames", 9, *sizes_).code == 0
    conditions = [f"balanced-14d-{frames}f{speed}" for frames in (8, 9) for speed in ("", "-x2")]
    assert sizes("data") == dict.fromkeys(conditions, 2)
    assert pathtracker.export_videos("data", "tfrecord", "out", split="all") == 8
    assert sorted(path.parts[1] for path in Path("out").rglob("test-*")) == conditions


def test_evaluate_takes_the_paper_presets_folder(cli):
    assert cli("generate", "--preset", "paper", "--train", 0, "--val", 0, "--test", 2).code == 0
    assert sizes("data") == {f"original-{d}d-{f}f": 2 for d in (1, 15, 26) for f in (32, 64)}


@pytest.mark.parametrize(
    "line",
    [
        "train int --data d --seed 1 --seed=2",
        "experiment init s --people 4 --people 5",
        "mot generate --seed 1 --seed 2",
    ],
)
def test_no_command_drops_the_first_of_two_values(cli, line):
    assert "is given twice" in cli(*line.split()).err


def with_a_mask(video):
    mask = np.zeros_like(video)
    mask[:, 10:13, 10:13, 2] = 255
    return np.concatenate([video, mask])


SPOILED = {
    "no rings": lambda video: video * np.array([0, 1, 0], np.uint8),
    "no dots": lambda video: video * np.array([1, 0, 1], np.uint8),
    "a mask after the frames": with_a_mask,
    "BGR": lambda video: video[..., ::-1],
    "values of 0 and 1": lambda video: video // 255,
    "channels first": lambda video: video.transpose(0, 3, 1, 2).reshape(video.shape),
    "noise": lambda video: np.random.default_rng(0).integers(256, size=video.shape, dtype=np.uint8),
}


@pytest.mark.parametrize("name", SPOILED)
def test_videos_that_are_not_pathtrackers_are_not_imported(name):
    batch = generate(Settings(3, 32), 6)
    write_shard(
        Path("test-0-of-1"), zip(map(SPOILED[name], batch.videos), batch.labels.tolist(), strict=True)
    )
    with pytest.raises(UserError, match="No markers were found in a video of test-0-of-1"):
        pathtracker.import_videos("test-0-of-1", "x.h5")
    assert not Path("x.h5").exists()


@pytest.mark.parametrize(
    "settings",
    [
        Settings(100, 8, "original"),
        Settings(1, 8, "original"),
        Settings(100, 8),
        Settings(26, 64, "original", 4),
    ],
    ids=str,
)
def test_every_generated_video_passes_as_one(settings):
    videos = generate(settings, 1024).videos
    assert shows_the_task(videos, *find_markers(videos)).all()
