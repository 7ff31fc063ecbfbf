import numpy as np
import pytest

from baselines.trackers import TRACKERS
from pathtracker.stimuli.generator import generate
from pathtracker.stimuli.render import render
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError


def accuracy(name, settings, count=512):
    made = generate(settings, count)
    return np.mean((TRACKERS[name](made.videos) > 0.5) == made.labels)


@pytest.mark.parametrize(
    ("distractors", "frames", "original_sort", "ceiling"),
    [(15, 32, 0.90, 0.96), (15, 64, 0.83, 0.94), (26, 64, 0.77, 0.90)],
)
def test_accuracy_in_the_papers_conditions(distractors, frames, original_sort, ceiling):
    """`original_sort` is the authors' SORT read by id, on 300 videos."""
    settings = Settings(distractors, frames, "original")
    assert accuracy("sort", settings) == pytest.approx(original_sort, abs=0.06)
    assert accuracy("kalman", settings) > ceiling


@pytest.mark.parametrize(
    "factor",
    [{"targets": 3}, {"occluders": 2}, {"appearance": "distinct"}, {"appearance": "swapped"}],
    ids=str,
)
def test_sort_reads_every_factor(factor):
    assert accuracy("sort", Settings(6, design="reversible", **factor), 256) > 0.6


@pytest.mark.parametrize("name", TRACKERS)
@pytest.mark.parametrize("rows", [(5, 12, 19, 26), (26, 12, 5, 19), (19, 5, 26, 12)])
def test_any_start_marker_counts(name, rows):
    """Four dots go along their rows. All but the second have a start marker."""
    tracks = np.array([[(row + 0.5, 4.5 + 0.3 * frame) for frame in range(32)] for row in rows], np.float32)
    scenes = Scenes(np.stack([tracks, tracks]), np.array([1, 0], np.uint8), targets=3)
    assert (TRACKERS[name](render(scenes)) > 0.5).tolist() == [True, False]


@pytest.mark.parametrize(("name", "least"), [("sort", 16), ("kalman", 20)])
def test_the_authors_videos(name, least, reference_data):
    files = sorted(reference_data.glob("authors-videos/*/*.npy"))
    answers = TRACKERS[name](np.stack([np.load(file) for file in files])) > 0.5
    assert sum(answers == [file.name[0] == "1" for file in files]) >= least


@pytest.mark.parametrize("name", TRACKERS)
def test_a_score_depends_on_its_video_alone(name):
    kinds = [Settings(20, 16, "original", speed=3), Settings(3, 16)]
    videos = np.concatenate([generate(settings, 20).videos for settings in kinds])
    scores = TRACKERS[name](videos)
    assert scores.shape == (40,) and scores.dtype == float
    np.testing.assert_array_equal(TRACKERS[name](videos[::-1])[::-1], scores)
    np.testing.assert_array_equal([TRACKERS[name](video[None])[0] for video in videos], scores)
    assert TRACKERS[name](videos[:0]).shape == (0,)


@pytest.mark.parametrize("name", TRACKERS)
def test_odd_videos_get_a_probability(name):
    rng = np.random.default_rng(0)
    whole = generate(Settings(5, 12, "original"), 1).videos
    odd = np.repeat(whole, 6, axis=0)
    odd[0] = 0
    odd[1, 4:7] = 0
    odd[2] = odd[2, rng.permutation(12)]
    odd[3, ..., 1] = 255 * (rng.random((12, 32, 32)) < 0.18)
    odd[4, :, :16, :16] = (0, 255, 0)
    odd[4, :, 16:] = odd[4, :, :, 16:] = 0
    odd[5] = odd[5, 0]
    odd[:, [0, -1]] = whole[:, [0, -1]]
    for videos in (odd, odd[:, [0, -1]]):
        scores = TRACKERS[name](videos)
        assert ((scores >= 0) & (scores <= 1)).all()


@pytest.mark.parametrize("name", TRACKERS)
@pytest.mark.parametrize(
    ("videos", "message"),
    [
        (np.zeros((1, 8, 32, 32, 3)), "uint8"),
        (np.zeros((8, 32, 32, 3), np.uint8), "shape"),
        (np.full((1, 8, 32, 32, 3), 255, np.uint8), "at most 256"),
    ],
)
def test_what_is_no_pathtracker_video_is_refused(name, videos, message):
    with pytest.raises(UserError, match=message):
        TRACKERS[name](videos)
