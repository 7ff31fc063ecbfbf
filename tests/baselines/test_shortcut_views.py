"""What each shortcut sees of a video."""

import numpy as np
import pytest
from scipy import ndimage

from baselines.shortcuts import dots, trails, trees
from baselines.shortcuts.following import follow_dots
from baselines.shortcuts.registry import FIRST_LAST, GLIMPSES, MARKERS, PACE, SHORTCUTS
from baselines.shortcuts.views import Views, reduce_videos
from baselines.trackers.packed import pack
from pathtracker import Settings, generate
from pathtracker.stimuli.generator import draw_scenes
from pathtracker.stimuli.reading import dot_mask, find_bars
from pathtracker.stimuli.render import render
from pathtracker.stimuli.scenes import Scenes


def test_nearest_dots_against_brute_force():
    rng = np.random.default_rng(0)
    masks, anchors = rng.random((50, 32, 32)) < 0.05, rng.random((50, 2)) * 32
    for mask, anchor, found in zip(masks, anchors, dots.nearest_dots(pack(masks), anchors, 3), strict=True):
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
        assert row[trails.PATCH_DWELL] * 32 == image[own].sum() and row[trails.PATCH_PIXELS] == own.sum()
        assert (row[trails.ROUTE_HOPS] >= 0) == own[*goal]


def test_blank_and_full_images_are_described():
    corners = np.array([[0, 0], [31, 31]])
    dwell = np.stack([np.zeros((32, 32), int), np.ones((32, 32), int)])
    assert np.isfinite(trails.trail_features(corners, corners[::-1], dwell, 8)).all()


def views_of(scenes):
    return Views.join([reduce_videos(render(scenes[row : row + 50])) for row in range(0, len(scenes), 50)])


def held_out_accuracy(name, views, labels):
    first = np.arange(len(labels)) < len(labels) // 2
    scores = trees.fit_trees(name, views[first], labels[first]).scores(views[~first])
    return np.mean((scores > 0.5) == labels[~first])


def features(name, videos):
    return trees._FEATURES[name](reduce_videos(videos), 0)


@pytest.mark.parametrize("design", ["balanced", "original"])
@pytest.mark.parametrize(("speed", "least"), [(1, 0.93), (2, 0.9), (4, 0.7)])
def test_a_followed_dot_is_the_true_one(design, speed, least):
    made = generate(Settings(14, 8, design, speed), 200)
    paths = follow_dots(pack(dot_mask(made.videos)), pack(find_bars(made.videos)), made.start[:, None])[:, 0]
    assert np.mean(paths == made.tracks[:, 0].astype(int)) > least


def test_a_dot_is_followed_under_a_bar():
    track = np.array([(10.5, 4.5 + 0.6 * frame) for frame in range(16)], np.float32)
    bystander = np.full((16, 2), (11.5, 8.5), np.float32)  # Beside the place where the dot goes under.
    crowd = [track + (row, 0) for row in (8, 12, 16)]
    bars = np.array([[[2, 9, 14, 3]]], np.int32)
    videos = render(Scenes(np.array([[track, bystander, *crowd]]), np.ones(1, np.uint8), bars=bars))
    path = follow_dots(pack(dot_mask(videos)), pack(find_bars(videos)), np.array([[[10, 4]]]))[0, 0]
    assert path[-1].tolist() == [10, 13]


def test_a_leak_at_any_start_marker_is_found():
    """Dots rest in four rows. With a yes, one of the three start markers is far to the right."""
    rng, labels = np.random.default_rng(0), np.arange(1000) % 2
    places = np.zeros((1000, 4, 1, 2), np.float32)
    places[:, :, 0, 0], places[:, :, 0, 1] = (4, 11, 18, 25), rng.integers(2, 8, (1000, 4))
    places[np.arange(1000), rng.choice([0, 2, 3], 1000), 0, 1] += 20 * labels
    scenes = Scenes(places.repeat(8, axis=2), np.zeros(1000, np.uint8), targets=3)
    assert held_out_accuracy(MARKERS, views_of(scenes), labels) > 0.97


def test_the_colour_of_any_start_marker_is_recognised():
    scenes = draw_scenes(Settings(6, 32, "reversible", targets=3, appearance="distinct"), 400)
    assert held_out_accuracy(FIRST_LAST, views_of(scenes), scenes.labels) > 0.97


@pytest.mark.parametrize("speed", [0.5, 1, 2, 4])
def test_the_paces_are_the_true_ones(speed):
    scenes = draw_scenes(Settings(14, 64, speed=speed), 200)
    leaving, arriving = scenes.tracks[:, 0, :17], scenes.tracks[np.arange(200), 1 - scenes.labels, -17:]
    true = np.linalg.norm(np.diff(np.stack([leaving, arriving], axis=1), axis=2), axis=3).mean(axis=2)
    error = np.median(np.abs(views_of(scenes).paces[:, 0] - true))
    assert error < 0.03 + 0.01 * speed  # In pixels per frame, where the paces spread over 0.2 × speed.


@pytest.mark.parametrize("frames", [8, 36, 64])
def test_glimpses_see_the_first_and_last_eighth_and_no_other_frame(frames):
    videos, eighth = generate(Settings(14, frames, speed=2), 30).videos, {8: 1, 36: 5, 64: 8}[frames]
    before = features(GLIMPSES, videos)

    def with_noise(first, end):
        noisy = videos.copy()
        noisy[:, first:end][np.random.default_rng(0).random((30, end - first, 32, 32)) < 0.1] = (0, 255, 0)
        return features(GLIMPSES, noisy)

    np.testing.assert_array_equal(with_noise(eighth, frames - eighth), before)
    assert not np.array_equal(with_noise(eighth - 1, frames - eighth), before)
    assert not np.array_equal(with_noise(eighth, frames - eighth + 1), before)


def straight(first, headings, paces):
    """Tracks (N, 64, 2) that go straight for 20 frames, and then rest."""
    steps = np.stack([np.cos(headings), np.sin(headings)], axis=1) * np.reshape(paces, (-1, 1))
    return np.add(first, np.minimum(np.arange(64), 20)[:, None] * steps[:, None]).astype(np.float32)


def two_dots(leaving, arriving, labels):
    """The goal is where the second dot ends, whatever the labels."""
    tracks = np.stack([leaving, arriving[:, ::-1]], axis=1)
    return views_of(Scenes(tracks, np.zeros(len(labels), np.uint8))), labels


def test_pace_is_the_same_wherever_each_dot_is_and_whichever_way_it_goes():
    rng = np.random.default_rng(0)
    leaving, arriving = (np.floor(straight((0.5, 0.5), 7 * rng.random(50), rng.random(50) / 4)) for _ in "ab")
    labels = np.zeros(50)
    before, _ = two_dots(leaving + (7, 7), arriving + (24, 24), labels)
    after, _ = two_dots(leaving[..., ::-1] + (23, 8), (7, 22) - arriving, labels)
    np.testing.assert_array_equal(trees._FEATURES[PACE](before, 0), trees._FEATURES[PACE](after, 0))


def test_pace_learns_from_speeds_and_not_from_headings_or_places():
    rng = np.random.default_rng(0)
    labels = np.arange(1000) % 2
    anywhere, fixed = 2 * np.pi * rng.random(1000), np.full(1000, 0.3)
    arriving = straight((23.5, 23.5), anywhere[::-1], fixed)

    by_speed = two_dots(straight((8.5, 8.5), anywhere, np.where(labels, 0.3, 0.12)), arriving, labels)
    assert held_out_accuracy(PACE, *by_speed) > 0.95

    # With a yes, the first dot starts elsewhere and heads the opposite way.
    places = 7 + rng.random((1000, 1, 2)) + 2 * labels[:, None, None]
    by_course = two_dots(straight(places, rng.random(1000) + np.pi * labels, fixed), arriving, labels)
    assert held_out_accuracy(PACE, *by_course) < 0.56
    assert held_out_accuracy(GLIMPSES, *by_course) > 0.95


def test_glimpses_and_pace_find_what_the_balanced_design_leaves_at_speed_2():
    scenes = draw_scenes(Settings(speed=2), 4000)
    views = views_of(scenes)
    assert held_out_accuracy(GLIMPSES, views, scenes.labels) > 0.7
    assert held_out_accuracy(PACE, views, scenes.labels) > 0.67


@pytest.mark.parametrize("frames", [2, 5, 12])
def test_odd_videos_get_a_probability(frames):
    videos = generate(Settings(5, 12), 12).videos[:, np.linspace(0, 11, frames).astype(int)]
    videos[0, 1:-1], videos[1, 1:-1] = 0, 255
    views = reduce_videos(videos)
    for name in SHORTCUTS:
        scores = trees.fit_trees(name, views, np.arange(12) % 2).scores(views)
        assert ((scores >= 0) & (scores <= 1)).all()
