"""The reversible design and the factors, checked from the tracks and pixels by code of their own."""

import itertools
import tracemalloc

import numpy as np
import pytest
import xxhash
from design_statistics import steps_and_turns
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from pathtracker import Settings, UserError, draw_scenes, generate, open_dataset, write_dataset
from pathtracker.stimuli.cycles import draw_cycles, untangle, within_encounters
from pathtracker.stimuli.looks import bar_mask, with_looks
from pathtracker.stimuli.reading import dot_mask, find_bars, find_markers, find_starts, shows_the_task
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.suites import SUITES

RED, BLUE, GREY = (255, 0, 0), (0, 0, 255), (96, 96, 96)
CORE = {"distractors": 14, "frames": 64, "design": "reversible"}


@st.composite
def legal_settings(draw):
    options = {
        "distractors": draw(st.sampled_from([2, 3, 8, 14, 20, 40])),
        "frames": draw(st.sampled_from([32, 45, 64, 128])),
        "speed": draw(st.sampled_from([0.5, 1, 2, 2.7, 4])),
        "encounters": draw(st.none() | st.integers(0, 8)),
        "targets": draw(st.sampled_from([1, 1, 2, 3, 4])),
        "seed": draw(st.integers(0, 99)),
    }
    try:
        return Settings(design="reversible", **options)
    except UserError:
        assume(False)


def judge(tracks, starts, goal):
    """The label, and the encounters of the dot whose cycle holds the goal, from one video's tracks."""
    first, last = np.floor(tracks[:, 0]), np.floor(tracks[:, -1])

    def only_dot_within(marker, positions):
        (dot,) = np.flatnonzero(np.abs(positions - marker).max(axis=1) <= 1)
        assert (positions[dot] == marker).all()
        return dot

    for marker in (*starts, goal):
        only_dot_within(marker, first), only_dot_within(marker, last)
    targets, probed = [only_dot_within(marker, first) for marker in starts], []
    for target in targets:
        cycle = [target]
        for _ in range(3):
            (following,) = np.flatnonzero((tracks[:, 0] == tracks[cycle[-1], -1]).all(axis=1))
            cycle.append(following)
        assert cycle[3] == target and len(set(cycle)) == 3
        sides = [np.linalg.norm(tracks[dot, 0] - tracks[dot, -1]) for dot in cycle]
        assert min(sides) > 4.99 and max(sides) < 8.01
        if only_dot_within(goal, last) in cycle:
            probed.append(target)
    (target,) = probed
    near = np.linalg.norm(np.delete(tracks, targets, axis=0) - tracks[target].astype(float), axis=-1) < 1.5
    encounters = sum(is_near for dot in near for is_near, _ in itertools.groupby(dot))
    return int(only_dot_within(goal, last) in targets), encounters


@settings(derandomize=True, max_examples=12, deadline=None, database=None)
@given(legal_settings())
@example(Settings(8, 512, "reversible", speed=4, targets=4))
@example(Settings(8, 32, "reversible", speed=4, targets=4))
@example(Settings(2, 64, "reversible", speed=4, encounters=0))
@example(Settings(14, 32, "reversible", encounters=8))
@example(Settings(14, 127, "reversible", speed=2.01, encounters=8))
@example(Settings(40, 64, "reversible", speed=4, encounters=3, targets=4))
def test_played_backwards_every_video_is_valid_with_the_opposite_label(wanted):
    scenes = draw_scenes(wanted, 64)
    assert scenes.tracks.shape == (64, wanted.distractors + wanted.targets, wanted.frames, 2)
    steps, turns = steps_and_turns(scenes.tracks)
    assert np.abs(steps - 0.3 * wanted.speed).max() < 0.005 and np.abs(turns).max() < 20
    assert scenes.tracks.min() >= 1 and scenes.tracks.max() < 31
    for tracks, starts, goal, label, counted in zip(
        scenes.tracks, scenes.starts, scenes.goal, scenes.labels, scenes.encounters, strict=True
    ):
        forwards, backwards = judge(tracks, starts, goal), judge(tracks[:, ::-1], starts, goal)
        assert forwards == (label, counted) and backwards[0] == 1 - label
        assert wanted.encounters is None or forwards[1] == backwards[1] == wanted.encounters


@pytest.mark.parametrize(
    ("wanted", "checksum"),
    [
        (Settings(**CORE), "0ea585c764647474"),
        (Settings(**CORE, encounters=4, targets=2), "e0cdc7a0165d3376"),
        (Settings(**CORE, encounters=8), "1b01362abc5f5583"),
        (Settings(**CORE, encounters=1), "b738b114ebf01695"),
        (Settings(2, 32, "reversible", seed=7), "83d309f17483a512"),
        (Settings(5, 160, "reversible", speed=3.5), "f1bc6055e1ba3cc7"),
        (Settings(6, 65, "reversible", speed=3, encounters=1, targets=2), "56c69500ec015964"),
        (Settings(**CORE, occluders=2, appearance="swapped"), "537eb9f17ab27b3b"),
        (Settings(5, 16, occluders=4, appearance="distinct"), "0620bb02667f565a"),
    ],
)
def test_pinned_videos_and_tracks(wanted, checksum):
    """Published results name their videos by settings and seed, so these may never change."""
    batch = generate(wanted, 64)
    contents = "".join(batch.ids).encode() + batch.labels.tobytes() + batch.tracks.tobytes()
    assert xxhash.xxh3_64_hexdigest(contents) == checksum


@pytest.mark.parametrize("count", range(9))
def test_every_number_of_encounters_is_exact_at_the_usual_settings(count):
    assert set(draw_scenes(Settings(**CORE, encounters=count), 256).encounters) == {count}


def test_arranged_encounters_do_not_crowd_the_goal_at_one_end():
    scenes = draw_scenes(Settings(**CORE, encounters=8), 3000)
    near_goal = np.linalg.norm(scenes.tracks[:, :, [0, -1]] - scenes.goal[:, None, None] - 0.5, axis=-1) < 6
    at_first, at_last = near_goal.sum(axis=1).T
    assert abs(np.corrcoef(at_last - at_first, scenes.labels)[0, 1]) < 0.06  # Three standard errors.


def test_dots_that_meet_nobody_favour_no_side_of_the_frame_and_no_direction_of_time():
    tracks = draw_scenes(Settings(40, 64, "reversible", encounters=0), 512).tracks[:, 3:] - 16
    assert np.abs(tracks.mean(axis=(0, 1))).max() < 0.25  # Four standard errors.
    first, last = np.linalg.norm(tracks[:, :, [0, -1]], axis=-1).mean(axis=(0, 1))
    assert first == pytest.approx(last, abs=0.15)
    # A path and its mirror image keep the same distances from the centre.
    distances = np.linalg.norm(tracks[:, :, ::21], axis=-1).reshape(-1, 4).round(3)
    assert len(np.unique(distances, axis=0)) == len(distances)


def test_the_goal_is_as_near_to_every_start_marker():
    scenes = draw_scenes(Settings(**CORE, targets=3), 1024)
    distances = np.linalg.norm(scenes.starts - scenes.goal[:, None], axis=-1)
    nearest = scenes.starts[np.arange(1024), distances.argmin(axis=1)]
    assert distances.max() < 9.5 and np.all(nearest == scenes.start, axis=1).mean() < 0.45


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (CORE | {"distractors": 1}, "2 distractors or more"),
        (CORE | {"distractors": 7, "targets": 4}, "8 distractors or more for 4 targets"),
        (CORE | {"frames": 31, "speed": 4}, "32 frames or more"),
        (CORE | {"speed": 0.5}, "at least 64"),
        (CORE | {"encounters": 9}, "from 0 to 8"),
        (CORE | {"encounters": 8, "distractors": 13}, "need 14 distractors"),
        (CORE | {"encounters": 1, "frames": 129}, "at most 256"),
        (CORE | {"encounters": 0, "targets": 2}, "1 encounters or more"),
        ({"encounters": 0}, "Use the reversible design"),
        ({"design": "original", "targets": 2}, "Use the reversible design"),
        ({"occluders": 5}, "from 0 to 4"),
        ({"appearance": "striped"}, "same, distinct or swapped"),
        ({"speed": float("nan")}, "speed must be"),
    ],
)
def test_what_cannot_be_made_is_refused_at_once(options, message):
    with pytest.raises(UserError, match=message):
        Settings(**options)


def painted_plainly(scenes, video):
    """One video, pixel by pixel: which pixels show a dot, and the picture without any."""
    background = np.zeros((32, 32, 3), np.uint8)
    for centres, colour in ((scenes.starts[video], RED), ([scenes.goal[video]], BLUE)):
        for (row, column), down, right in itertools.product(centres, (-1, 0, 1), (-1, 0, 1)):
            if down or right:
                background[row + down, column + right] = colour
    marked = background.any(axis=2)
    for top, left, height, width in [] if scenes.bars is None else scenes.bars[video]:
        assert not marked[top : top + height, left : left + width].any()
        background[top : top + height, left : left + width] = GREY
    lit = np.zeros((scenes.tracks.shape[2], 32, 32), bool)
    for dot, track in enumerate(scenes.tracks[video].astype(int)):
        for frame, (row, column) in enumerate(track):
            under_marker = scenes.others_pass_under_markers and dot > 1 and marked[row, column]
            if not under_marker and tuple(background[row, column]) != GREY:
                lit[frame, row, column] = True
    return lit, background


LOOKS = [
    Settings(**CORE, targets=4, occluders=4, appearance="swapped", speed=4),
    Settings(**CORE, occluders=2),
    Settings(26, 32, "original", occluders=3, appearance="distinct"),
    Settings(100, 16, appearance="swapped"),
    Settings(1, 32, appearance="distinct"),
]


@pytest.mark.parametrize("wanted", LOOKS, ids=lambda wanted: wanted.condition)
def test_the_pixels_follow_from_the_scene_and_can_be_read_back(wanted):
    scenes, videos = draw_scenes(wanted, 64), generate(wanted, 64).videos
    for video in range(8):
        lit, background = painted_plainly(scenes, video)
        assert np.array_equal(dot_mask(videos[video]), lit)
        assert np.all((videos[video] == background) | lit[..., None])
        assert np.array_equal(find_bars(videos[video, None])[0], np.all(background == GREY, axis=2))
    start, goal = find_markers(videos)
    assert np.array_equal(goal, scenes.goal) and np.array_equal(find_starts(videos), scenes.starts)
    assert shows_the_task(videos, start, goal).all()


@pytest.mark.parametrize("speed", [0.5, 1, 2, 4])
def test_a_bar_hides_a_dot_for_about_4_to_10_frames(speed):
    scenes = draw_scenes(Settings(14, 128, speed=speed, occluders=2), 64)
    spells = []
    for tracks, bars in zip(scenes.tracks, scenes.bars, strict=True):
        inside = (tracks[:, :, None] >= bars[:, :2]) & (tracks[:, :, None] < bars[:, :2] + bars[:, 2:])
        for dot in inside.all(axis=3).any(axis=2):
            spells += [len(list(frames)) for hidden, frames in itertools.groupby(dot) if hidden]
    low, high = np.percentile(spells, [25, 75])
    assert low >= 4 and high <= 12 and 5 <= np.median(spells) <= 9


def test_no_bar_covers_a_marker_even_where_every_place_is_beside_one():
    starts, goal = [(8, 15), (15, 8), (15, 23), (23, 15)], (15, 15)
    tracks = np.array([[(start, goal) for start in (starts[0], (2, 2), *starts[1:])]] * 50, np.float32)
    scenes = Scenes(tracks, np.ones(50, np.uint8), targets=4)
    bars = with_looks(np.random.default_rng(0), Settings(speed=4, occluders=4), scenes).bars
    covered = bar_mask(bars).any(axis=0)
    for row, column in (*starts, goal):
        assert not covered[row - 1 : row + 2, column - 1 : column + 2].any()
    assert all(len(np.unique(own, axis=0)) == 4 for own in bars)


def colours_match(wanted):
    """For each video, whether the goal's last colour is the start marker's first; and the labels."""
    batch, each = generate(wanted, 1024), np.arange(1024)
    first, last = batch.videos[each, 0, *batch.start.T], batch.videos[each, -1, *batch.goal.T]
    return np.all(first == last, axis=1), batch.labels == 1


def test_distinct_colours_give_the_answer_and_swapped_ones_say_nothing():
    assert np.array_equal(*colours_match(Settings(2, 32, "reversible", appearance="distinct")))
    match, yes = colours_match(Settings(2, 32, "reversible", appearance="swapped"))
    assert match[yes].mean() == pytest.approx(1 / 3, abs=0.06) == match[~yes].mean()


def test_the_dots_colours_differ_from_each_other_and_clearly_from_the_markers():
    video = generate(Settings(100, 16, appearance="distinct"), 1).videos[0]
    colours = np.unique(video[dot_mask(video)], axis=0).astype(float)
    assert len(colours) == 101
    assert min(np.linalg.norm(colours - marker, axis=1).min() for marker in (RED, BLUE)) >= 170


def test_a_file_keeps_its_factors_under_a_format_that_earlier_releases_refuse(tmp_path):
    wanted = Settings(**CORE, encounters=3, targets=2, occluders=1, appearance="swapped")
    with open_dataset(write_dataset(tmp_path / "d.h5", wanted, 5)) as dataset:
        batch = generate(wanted, 5)
        assert (dataset.settings, dataset.condition) == (wanted, "reversible-14d-64f-x2-3e-2t-1o-swapped")
        assert np.array_equal(dataset.read(), batch.videos) and np.array_equal(dataset.starts, batch.starts)
        assert dataset.encounters.tolist() == [3] * 5 and dataset.attrs["format_version"] == 2
    with open_dataset(write_dataset(tmp_path / "plain.h5", Settings(), 1)) as dataset:
        assert dataset.attrs["format_version"] == 1


@pytest.mark.parametrize(("speed", "frames"), [(4, 64), (3, 64), (4, 101)])
def test_a_fast_dot_is_not_recognised_by_its_way_round_the_field_or_its_heading(speed, frames):
    scenes = draw_scenes(Settings(2, frames, "reversible", speed), 1024)
    paths = scenes.tracks[..., 0] + 1j * scenes.tracks[..., 1] - (16 + 16j)
    leaving, arriving = paths[:, 0, :8], paths[np.arange(1024), 1 - scenes.labels, -8:]
    spins = [(path[:, :-1].conj() * np.diff(path)).imag.sum(axis=1) for path in (leaving, arriving)]
    headings = [path[:, -1] - path[:, 0] for path in (leaving, arriving)]
    # Simply walked at speed 4, each of these gives two labels in three.
    for alike in (spins[0] * spins[1] > 0, (headings[0] * headings[1].conj()).real > 0):
        assert np.mean(alike == scenes.labels) < 0.57


def test_untangling_saves_most_scenes_and_treats_the_three_dots_alike():
    wanted, rng = Settings(2, 64, "reversible", speed=4, encounters=0), np.random.default_rng(0)
    cycles, _ = draw_cycles(rng, wanted, 1024)
    before = cycles.copy()
    untangle(rng, wanted, cycles, 0)
    clear_before = within_encounters(before, 0)
    assert clear_before.mean() < 0.3 and within_encounters(cycles, 0).mean() > 0.6
    assert (cycles[clear_before] == before[clear_before]).all()
    assert (cycles[:, :, :, [0, -1]] == before[:, :, :, [0, -1]]).all()
    walked_anew = (cycles != before).any(axis=(1, 3, 4)).mean(axis=0)
    assert np.ptp(walked_anew) < 0.07  # Three standard errors.


def test_long_videos_with_many_encounters_fit_in_a_worker():
    tracemalloc.start()
    try:
        draw_scenes(Settings(14, 512, "reversible", speed=0.5, encounters=8), 1)
        assert tracemalloc.get_traced_memory()[1] < 200e6  # Three may run at once, within 1 GB.
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ("--design reversible --frames 32", "at speed 2, use 64 frames or more"),
        ("--design reversible --frames 63 --speed 4", "at speed 4, use 64 frames or more"),
        ("--design reversible --frames 85 --speed 1.5", "at speed 1.5, use 86 frames or more"),
        ("--design reversible --appearance distinct", "by the dots' colours"),
        ("--design reversible --frames 86 --speed 1.5", None),
        ("--design reversible", None),
        ("--design balanced --frames 32", None),
    ],
)
def test_generate_says_when_reversible_videos_may_not_take_tracking(cli, tmp_path, options, note):
    said = cli("generate", *options.split(), "--train", 0, "--val", 0, "--test", 1, "--out", tmp_path)
    assert said.code == 0 and (tmp_path / "test.h5").exists()
    assert note in said.out if note else "Note" not in said.out


def test_every_track_of_the_benchmark_takes_tracking():
    assert not any(track.leak for track in SUITES["tracking-1"].tracks.values())
