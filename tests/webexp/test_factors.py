"""A study of the factors: its practice, instructions and export match its videos."""

import h5py
import numpy as np
import pytest

import baselines
import webexp
from pathtracker import open_dataset

COLUMNS = ["condition", "targets", "occluders", "appearance", "encounters", "arranged_encounters", "speed"]


def test_factors_vary_within_people_and_reach_the_export_as_they_do_a_models_table(cli, tmp_path):
    study = tmp_path / "s"
    options = (
        "--preset pilot --design reversible --trials 16 --targets 1 --targets 2 --occluders 0 --occluders 1"
    )
    assert (
        cli("experiment", "init", study, *options.split(), "--encounters", 3, "--appearance", "swapped").code
        == 0
    )
    for name, dots in (("practice", "14d-64f-x2-3e-2t"), ("catch", "2d-64f-x2")):
        with open_dataset(study / f"stimuli/{name}-64f.h5") as dataset:
            assert dataset.condition == f"reversible-{dots}-1o-swapped"
    webexp.simulate(study, 1)
    people = webexp.trial_table(study).query("phase == 'test'").set_index("stimulus")[COLUMNS]
    assert people.groupby(["targets", "occluders"]).size().tolist() == [4] * 4
    assert set(people["encounters"]) == {3} and set(people["appearance"]) == {"swapped"}
    model = baselines.evaluate("int-small", study).set_index("stimulus").loc[people.index, COLUMNS]
    assert people.to_numpy().tolist() == model.to_numpy().tolist()


def test_chance_encounters_are_not_arranged_and_shared_scenes_are_named(make_study):
    study = make_study(design="reversible", frames=[32], trials=8)
    with h5py.File(next(study.glob("stimuli/test*.h5")), "r+") as file:
        file.attrs.update(suite="tracking-1", videos_per_scene=2)
    webexp.simulate(study, 1)
    people = webexp.trial_table(study).query("phase == 'test'").set_index("stimulus")
    assert people["arranged_encounters"].isna().all() and people["encounters"].notna().all()
    with open_dataset(study) as dataset:
        scenes = people.loc[dataset.ids, "scene"].tolist()
    assert scenes[::2] == scenes[1::2] and len(set(scenes)) == 4


def test_a_short_preset_does_not_shorten_reversible_videos(make_study):
    for frames, expected in ((None, 64), ([32], 32)):
        study = make_study(name=f"study-{expected}", design="reversible", frames=frames)
        with open_dataset(study) as dataset:
            assert dataset.frames == expected


def test_catch_videos_stay_easy_whatever_the_factors(make_study):
    study = make_study(design="reversible", frames=[64], targets=[4], occluders=[2])
    with open_dataset(study / "stimuli/catch-64f.h5") as catch:
        videos, tracks = catch.read(), catch.tracks()
        assert catch.targets == 1 and catch.labels.mean() == 0.5
    assert np.linalg.norm(tracks[:, 1:] - tracks[:, :1], axis=-1).min() > 3
    rows, columns = tracks[:, 0].astype(int).transpose(2, 0, 1)
    assert np.all(videos[np.arange(len(videos))[:, None], np.arange(64), rows, columns, 1] == 255)
    assert webexp.Study.load(study).config.playback.first_frame_ms == 2500


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"targets": [1, 3]}, "any of your dots"),
        ({"occluders": [1]}, "behind grey bars"),
        ({"appearance": ["distinct"]}, "each keeps its own"),
        ({"appearance": ["same", "swapped"]}, "not its colour"),
    ],
)
def test_the_instructions_follow_the_factors_until_they_are_edited(make_study, options, words):
    path = make_study() / "texts/instructions.md"
    plain = path.read_text()
    assert words not in plain and plain.startswith(
        "Each video shows green dots and two small squares.\n\n1. "
    )
    make_study(design="reversible", frames=[32], overwrite=True, **options)
    assert words in path.read_text()
    path.write_text("Our own words.")
    make_study(overwrite=True)
    assert path.read_text() == "Our own words."
