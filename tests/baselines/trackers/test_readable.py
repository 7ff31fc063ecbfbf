"""Videos that would be misread are refused, and those that the generator makes never are."""

from dataclasses import replace

import numpy as np
import pytest

import baselines
from baselines.trackers import TRACKERS
from baselines.trackers.readable import read_markers
from pathtracker import Settings, UserError, generate, write_videos
from pathtracker.stimuli.reading import dot_mask, find_bars
from pathtracker.stimuli.render import video_id


def stored(folder, made):
    """A file of videos that were painted over, with no record of what generated them."""
    ids = np.array([video_id(video) for video in made.videos])
    return write_videos(folder / "painted.h5", [replace(made, ids=ids)], {})


def dim_dots(videos):
    videos[dot_mask(videos)] = (0, 100, 0)


def magenta_dots(videos):
    videos[dot_mask(videos)] = (255, 0, 255)


def magenta_midway(videos):
    magenta_dots(videos[:, 8:-8])


def no_markers(videos):
    videos[~dot_mask(videos)] = 0


def blue_green_red(videos):
    videos[:] = videos[..., ::-1].copy()


def black_bars(videos):
    videos[np.all(videos == 96, axis=-1)] = 0


def light_bars(videos):
    videos[np.all(videos == 96, axis=-1)] = 160


def blank_midway(videos):
    videos[:, 12:20, ..., 1] = 0


@pytest.mark.parametrize("observer", [*TRACKERS, "shortcut-collapsed"])
@pytest.mark.parametrize("paint", [dim_dots, magenta_dots, magenta_midway, no_markers, blue_green_red])
def test_videos_whose_dots_or_markers_cannot_be_seen_are_refused(tmp_path, observer, paint):
    made = generate(Settings(frames=32), 8)
    paint(made.videos)
    with pytest.raises(UserError, match="painted.h5: .* cannot read"):
        baselines.evaluate(observer, stored(tmp_path, made))


@pytest.mark.parametrize("name", TRACKERS)
def test_one_such_video_among_many_is_refused(name):
    videos = generate(Settings(frames=8), 40).videos
    dim_dots(videos[33:34])
    with pytest.raises(UserError, match="cannot read"):
        TRACKERS[name](videos)


@pytest.mark.parametrize(
    ("paint", "cause"), [(black_bars, "vanishes"), (blank_midway, "vanishes"), (light_bars, "patches")]
)
def test_trackers_refuse_occluders_that_they_do_not_know(tmp_path, paint, cause):
    made = generate(Settings(design="reversible", occluders=2), 16)
    paint(made.videos)
    with pytest.raises(UserError, match=cause):
        baselines.evaluate("kalman", stored(tmp_path, made))


@pytest.mark.parametrize(
    "settings",
    [
        Settings(100, 16, "original", speed=4),
        Settings(1, 64, "original", speed=4),
        Settings(100, 16, speed=0.5, occluders=4, appearance="distinct"),
        Settings(design="reversible", speed=4, targets=4, occluders=4, appearance="swapped"),
    ],
    ids=lambda settings: settings.condition,
)
def test_generated_videos_are_read_even_after_an_import(tmp_path, settings):
    made = generate(settings, 32)
    assert len(baselines.evaluate("sort", stored(tmp_path, made))) == 32
    starts, goal = read_markers(made.videos)
    assert np.array_equal(goal, made.goal) and {len(own) for own in starts} == {settings.targets}


def test_a_dim_noisy_background_changes_no_answer():
    videos = generate(Settings(frames=32), 16).videos
    noisy = np.maximum(videos, np.random.default_rng(0).integers(0, 90, videos.shape, np.uint8))
    assert not find_bars(noisy).any()
    np.testing.assert_array_equal(TRACKERS["kalman"](noisy), TRACKERS["kalman"](videos))
