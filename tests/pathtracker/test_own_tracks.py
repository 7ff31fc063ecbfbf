import numpy as np
import pytest

import webexp
from pathtracker import Settings, UserError, from_tracks, generate, open_dataset

MADE = generate(Settings(3, 10), 70)


def test_a_generated_datasets_tracks_give_its_videos_and_serve_in_a_study(tmp_path):
    path = from_tracks(MADE.tracks.tolist(), MADE.labels == 1, tmp_path / "mine.h5", condition="spirals")
    with open_dataset(path) as dataset:
        assert np.array_equal(dataset.read(), MADE.videos) and np.array_equal(dataset.tracks(), MADE.tracks)
        assert (dataset.condition, dataset.distractors, dataset.settings) == ("spirals", 3, None)
    webexp.simulate(webexp.init_study(tmp_path / "s", "pilot", data=[path]).folder, 1)
    assert set(webexp.trial_table(tmp_path / "s").query("phase == 'test'")["condition"]) == {"spirals"}


def test_a_dot_just_short_of_the_next_pixel_stays_in_its_own(tmp_path):
    tracks = MADE.tracks.astype(float)
    tracks[0, 3, 4] = 5, 32 - 1e-9
    with open_dataset(from_tracks(tracks, MADE.labels, tmp_path / "d.h5", condition="edge")) as dataset:
        assert dataset[0][0][4, 5, 31].tolist() == [0, 255, 0]


def changed(where, value):
    tracks = MADE.tracks.copy()
    tracks[where] = value
    return tracks


NO = int(MADE.labels.argmin())
MANY = generate(Settings(14, 32), 4)
# Two dots cross at (16, 16). In the second video they bounce there, which lights the same pixels.
DOWN = np.stack([np.arange(11, 22), np.arange(11, 22)], axis=1)
UP = np.stack([np.arange(21, 10, -1), np.arange(11, 22)], axis=1)
ALIKE = [[DOWN, UP], [np.vstack([DOWN[:5], UP[5:]]), np.vstack([UP[:5], DOWN[5:]])]]


@pytest.mark.parametrize(
    ("tracks", "labels", "message"),
    [
        (changed((2, 3, 4, 1), 33), MADE.labels, r"video 2, dot 3 is at \(.*, 33.0\) in frame 4"),
        (changed((2, 3, 4, 0), -0.2), MADE.labels, "from 0 to under 32"),
        (changed((2, 3, 4), np.nan), MADE.labels, "nan"),
        (changed((5, 0, 0), (0.5, 9)), MADE.labels, "video 5 .* over the edge"),
        (changed((5, 2, 0), MADE.tracks[5, 0, 0]), MADE.labels, "either could be the target"),
        (changed((NO, 0, -1), MADE.tracks[NO, 1, -1]), MADE.labels, "label is 0, but the target ends"),
        (MADE.tracks / 32, MADE.labels, "over the edge"),
        (MADE.tracks[0], MADE.labels, "expected"),
        (MADE.tracks.swapaxes(1, 2), MADE.labels, "number of frames"),
        (MANY.tracks.swapaxes(1, 2), MANY.labels, r"seem to be \(videos, frames, dots"),
        (ALIKE, [1, 0], "Videos 0 and 1 have the same pixels and opposite labels"),
        ([[[[1, 2]], [[1, 2], [3, 4]]]], [1], "one array"),
        (MADE.tracks, MADE.labels[1:], "one label"),
        (MADE.tracks, MADE.labels + 1, "0 or 1"),
    ],
)
def test_a_mistake_is_named(tmp_path, tracks, labels, message):
    with pytest.raises(UserError, match=message):
        from_tracks(tracks, labels, tmp_path / "d.h5", condition="mine")
    assert not list(tmp_path.iterdir())
