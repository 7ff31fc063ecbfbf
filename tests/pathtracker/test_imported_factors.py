"""Bars and colours are in the pixels, so they survive an export and an import."""

import numpy as np
import pytest

import webexp
from pathtracker import Settings, Videos, generate, open_dataset, write_dataset, write_videos
from pathtracker.exchange import export_videos, import_videos
from pathtracker.info import describe


def imported(settings, folder):
    export_videos(write_dataset(folder / "made.h5", settings, 40), "tfrecord", folder / "records")
    return import_videos(folder / "records", folder / "back.h5", design=settings.design)


@pytest.mark.parametrize(
    "settings",
    [
        Settings(14, 32, "reversible", occluders=2),
        Settings(14, 32, "reversible", appearance="distinct"),
        Settings(14, 32, "reversible", speed=4, targets=4, occluders=4, appearance="swapped"),
        Settings(1, 16, appearance="swapped"),
        Settings(30, 16, "original", speed=4, occluders=4, appearance="distinct"),
        Settings(14, 16),
    ],
    ids=lambda settings: settings.condition,
)
def test_an_import_finds_the_factors_again(tmp_path, settings):
    with open_dataset(imported(settings, tmp_path)) as back:
        assert back.factors == settings.factors
        # Behind four wide bars, the dots never all show at once.
        assert back.distractors == (None if settings.occluders == 4 else settings.distractors)
        assert describe(back)["occluders"] == (settings.occluders or None)


def test_a_study_of_imported_videos_explains_and_practises_what_they_show(tmp_path):
    path = imported(Settings(5, 16, occluders=1, appearance="swapped"), tmp_path)
    study = webexp.init_study(tmp_path / "s", "pilot", data=[path]).folder
    instructions = (study / "texts/instructions.md").read_text()
    assert "grey bars" in instructions and "not its colour" in instructions
    with open_dataset(study / "stimuli/practice-16f.h5") as practice:
        assert practice.condition == "balanced-5d-16f-1o-swapped"


def test_generated_videos_that_are_stored_under_a_name_keep_their_factors(tmp_path):
    made = generate(Settings(5, 16, occluders=3, appearance="distinct"), 10)
    with open_dataset(write_videos(tmp_path / "d.h5", [made], {"condition": "mine"})) as dataset:
        columns = dataset.condition_columns()
    assert (columns["occluders"], columns["appearance"]) == (3, "distinct")


def test_a_mixture_or_other_paint_is_given_no_factor(tmp_path):
    plain, rich = (
        generate(Settings(5, 16, **factors), 10)
        for factors in ({}, {"occluders": 1, "appearance": "distinct"})
    )
    white = np.where(plain.videos[..., 1:2] == 255, np.uint8(255), plain.videos)
    for number, pixels in enumerate([[rich.videos, plain.videos], [white], [plain.videos.clip(min=96)]]):
        batches = [Videos.from_pixels(videos, plain.labels) for videos in pixels]
        with open_dataset(write_videos(tmp_path / f"{number}.h5", batches, {})) as dataset:
            assert dataset.factors == {}
