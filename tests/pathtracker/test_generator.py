import itertools

import numpy as np
import pytest
import xxhash
from hypothesis import given, settings
from hypothesis import strategies as st

from pathtracker import (
    Settings,
    UserError,
    condition_name,
    draw_scenes,
    generate,
    open_dataset,
    stream,
    write_dataset,
)
from pathtracker.formats.writer import write_videos
from pathtracker.stimuli.generator import BLOCK
from pathtracker.stimuli.motion import direction, heading_of, walk
from pathtracker.stimuli.reading import find_markers


def steps_and_turns(tracks):
    steps = np.diff(tracks.astype(np.float64) @ [1, 1j], axis=-1)
    return np.abs(steps), np.degrees(np.abs(np.angle(steps[..., 1:] / steps[..., :-1])))


def check_balanced(wanted, count=BLOCK):
    scenes = draw_scenes(wanted, count)
    assert scenes.tracks.shape == (count, wanted.distractors + 1, wanted.frames, 2)
    steps, turns = steps_and_turns(scenes.tracks)
    assert steps.max() <= 2
    assert turns.max() < 20
    assert steps.mean() == pytest.approx(0.3 * wanted.speed, rel=0.08)
    lit = np.floor(scenes.tracks)
    assert lit.min() >= 1 and lit.max() <= 30

    in_start = np.abs(lit[:, :, 0] - scenes.start[:, None]).max(axis=-1) <= 1
    in_goal = np.abs(lit[:, :, -1] - scenes.goal[:, None]).max(axis=-1) <= 1
    assert (in_start.sum(axis=1) == 1).all() and in_start[:, 0].all()
    assert (in_goal.sum(axis=1) == 1).all() and (in_goal[:, 0] == scenes.labels).all()
    miss = np.linalg.norm(lit[:, 0, -1] - scenes.goal, axis=-1)
    assert miss[scenes.labels == 0].min() >= 3
    assert (scenes.labels[::2] + scenes.labels[1::2] == 1).all()


@pytest.mark.parametrize(
    ("distractors", "frames", "speed"),
    [(14, 64, 1), (1, 8, 1), (100, 8, 1), (100, 16, 0.5), (100, 8, 4), (1, 512, 4), (2, 512, 0.5)],
)
def test_balanced_videos_keep_their_promises_at_the_limits(distractors, frames, speed):
    check_balanced(Settings(distractors, frames, speed=speed))


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(1, 30), st.integers(16, 150), st.floats(0.5, 4), st.integers(0, 2**40))
def test_balanced_videos_keep_their_promises_anywhere(distractors, frames, speed, seed):
    check_balanced(Settings(distractors, frames, speed=speed, seed=seed))


@pytest.mark.parametrize(("canvas", "speed"), [((30, 30), 4), ((12, 90), 1), ((200, 64), 6)])
def test_paths_stay_on_any_canvas_even_from_its_corners(canvas, speed):
    corners = np.array(list(itertools.product((0.01, canvas[0] - 0.01), (0.01, canvas[1] - 0.01))))
    paths = walk(np.random.default_rng(0), np.repeat(corners, 100, axis=0), 400, canvas, speed)
    assert (paths >= 0).all() and (paths < canvas).all()
    assert steps_and_turns(paths)[1].max() < 15.1


def paint(tracks, label, design):
    """One video, pixel by pixel, straight from the description."""
    lit = np.floor(tracks).astype(int)
    under, over = (lit[2:], lit[:2]) if design == "original" else (lit[:0], lit)
    video = np.zeros((lit.shape[1], 32, 32, 3), np.uint8)
    for t, frame in enumerate(video):
        for row, column in under[:, t]:
            frame[row, column] = (0, 255, 0)
        for (row, column), colour in ((lit[0, 0], (255, 0, 0)), (lit[0 if label else 1, -1], (0, 0, 255))):
            for down, across in set(itertools.product((-1, 0, 1), repeat=2)) - {(0, 0)}:
                frame[row + down, column + across] = colour
        for row, column in over[:, t]:
            frame[row, column] = (0, 255, 0)
    return video


def count_crossings(tracks):
    lit = np.floor(tracks)
    episodes = (itertools.groupby((dot == lit[0]).all(axis=-1)) for dot in lit[1:])
    return sum(int(shared) for groups in episodes for shared, _ in groups)


@pytest.mark.parametrize("design", ["balanced", "original"])
def test_pixels_ids_and_crossings_follow_from_the_tracks(design):
    batch = generate(Settings(40, 24, design, speed=2), 40)
    for i, video in enumerate(batch.videos):
        assert np.array_equal(video, paint(batch.tracks[i], batch.labels[i], design))
        assert batch.ids[i] == f"v{xxhash.xxh3_64_intdigest(video.tobytes()):016x}"
        assert batch.crossings[i] == count_crossings(batch.tracks[i])
    assert batch.crossings.sum() > 10


@pytest.mark.parametrize(
    "wanted", [Settings(25, 8), Settings(26, 8, "original"), Settings(15, 64, "original")]
)
def test_markers_are_found_in_the_pixels_even_where_they_overlap(wanted):
    batch = generate(wanted, BLOCK)
    start, goal = find_markers(batch.videos)
    assert np.array_equal(start, batch.start) and np.array_equal(goal, batch.goal)


@pytest.mark.parametrize(
    ("wanted", "checksum"),
    [
        (Settings(), "9822d7c885e84349"),
        (Settings(1, 8, seed=7), "ba242f916dbd4039"),
        (Settings(25, 40, speed=2.5), "c8b1ec9a31f558ec"),
        (Settings(15, 64, "original"), "c9659a8986c97b90"),
        (Settings(26, 32, "original", speed=3), "9b1bec524269c1b2"),
    ],
)
def test_pinned_videos(wanted, checksum):
    """Published results name their videos by settings and seed, so these may never change."""
    batch = generate(wanted, BLOCK + 4)
    assert xxhash.xxh3_64_hexdigest("".join(batch.ids).encode() + batch.labels.tobytes()) == checksum


@pytest.mark.parametrize(
    ("wanted", "checksum"),
    [(Settings(30, 100), "561bbff555178808"), (Settings(30, 100, "original", speed=2), "2a101e2200bb2986")],
)
def test_pinned_tracks_reach_the_file_in_pieces(tmp_path, wanted, checksum):
    with open_dataset(write_dataset(tmp_path / "d.h5", wanted, BLOCK + 4)) as dataset:
        assert xxhash.xxh3_64_hexdigest(dataset.tracks().tobytes()) == checksum
        assert list(dataset.ids) == list(generate(wanted, BLOCK + 4).ids)


def test_one_file_refuses_tracks_of_different_numbers_of_dots(tmp_path):
    with pytest.raises(UserError, match="different numbers of dots"):
        write_videos(tmp_path / "d.h5", [generate(Settings(dots, 8), 2) for dots in (3, 4)], {})
    assert not list(tmp_path.iterdir())


def test_a_video_depends_on_its_number_and_not_on_the_count():
    wanted = Settings(3, 8)
    many = generate(wanted, BLOCK + 20).ids
    assert list(generate(wanted, 3).ids) == list(many[:3])
    assert list(generate(wanted, 10, first=BLOCK - 5).ids) == list(many[BLOCK - 5 : BLOCK + 5])
    assert list(generate(Settings(np.int64(3), 8, "Balanced", 1), 3).ids) == list(many[:3])


def test_splits_seeds_and_settings_share_no_path():
    draws = [(Settings(3, 8), split) for split in ("train", "val", "test", "fresh")]
    draws += [(other, "test") for other in (Settings(3, 8, seed=1), Settings(4, 8), Settings(3, 9))]
    firsts = np.concatenate([draw_scenes(wanted, 100, split).tracks[:, 0, 0] for wanted, split in draws])
    assert len(np.unique(firsts, axis=0)) == len(firsts)


@pytest.mark.parametrize("size", [100, BLOCK + 44])
def test_a_stream_runs_through_its_split_and_shards_do_not_overlap(size):
    wanted = Settings(5, 8)
    streamed = np.concatenate([batch.ids for batch in itertools.islice(stream(wanted, size), 3)])
    assert list(streamed) == list(generate(wanted, 3 * size, "fresh").ids)
    first, second = (next(stream(wanted, size, shard=shard, shards=2)).ids for shard in (0, 1))
    assert not set(first) & set(second)


@pytest.mark.parametrize(
    ("given_", "cause"),
    [
        ({"distractors": 0}, "distractors"),
        ({"distractors": 101}, "distractors"),
        ({"distractors": 2.5}, "whole number"),
        ({"frames": 7}, "frames"),
        ({"frames": 513}, "frames"),
        ({"speed": 0.4}, "speed"),
        ({"speed": float("nan")}, "speed"),
        ({"seed": -1}, "seed"),
        ({"design": "other"}, "balanced or original"),
        ({"frames": 15, "speed": 0.5}, "at least 8"),
        ({"design": "original", "speed": 1.5}, "whole speed"),
        ({"design": "original", "frames": 327}, "at most 326"),
        ({"design": "original", "frames": 83, "speed": 4}, "at most 82"),
    ],
)
def test_impossible_settings_are_refused(given_, cause):
    with pytest.raises(UserError, match=cause):
        Settings(**given_)


def test_the_longest_original_window_is_the_whole_path():
    others = draw_scenes(Settings(3, 326, "original"), 20).tracks[:, 2:]
    assert np.allclose(others.min(axis=2), 0) and np.allclose(others.max(axis=2), 27)


def test_condition_names():
    assert Settings(speed=1.5, seed=3).name == "balanced-14d-64f-x1.5-seed3"
    assert condition_name(None, None, 64, None) == "64f"


def test_a_heading_is_the_nearest_of_all_even_on_a_tie():
    turns = np.arange(512) / 512
    ahead = direction(turns)
    between = ahead + np.roll(ahead, 1, axis=0)
    vectors = np.vstack([ahead, between, np.random.default_rng(0).standard_normal((4000, 2), np.float32)])
    alignment = vectors[:, :1] * ahead[:, 0] + vectors[:, 1:] * ahead[:, 1]
    assert np.array_equal(heading_of(vectors), turns[alignment.argmax(axis=1)])
