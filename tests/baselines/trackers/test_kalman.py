import numpy as np
import pytest
from scipy.stats import norm, truncnorm

from baselines.trackers import TRACKERS, calibration, kalman, pixel_filter
from baselines.trackers.assumptions import assumptions_for
from baselines.trackers.packed import estimate_speed, pack
from baselines.trackers.pixels import sightings
from pathtracker.stimuli.generator import generate
from pathtracker.stimuli.render import render
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import Settings


@pytest.mark.parametrize("pixel", [8, 9, 10, 11, 12])
def test_seeing_a_pixel_gives_the_truncated_normal(pixel):
    mean, deviation, slope = 10.3, 0.4, 0.25
    beliefs = np.array([[[mean, 0.2, deviation**2, slope * deviation**2, 0.05]] * 2])
    out = np.empty_like(beliefs)
    chance = pixel_filter.observe(beliefs, 0, 1, pixel, out, 0)
    low, high = (np.array([pixel, pixel + 1]) - mean) / deviation
    cut = truncnorm(low, high, mean, deviation)
    assert chance == pytest.approx(norm.cdf(high) - norm.cdf(low), rel=1e-3)
    # The velocity is linear in the position, plus noise that the pixel says nothing about.
    velocity, spread = 0.2 + slope * (cut.mean() - mean), 0.05 + slope**2 * (cut.var() - deviation**2)
    expected = [cut.mean(), velocity, cut.var(), slope * cut.var(), spread]
    np.testing.assert_allclose(out[0, 1], expected, atol=1e-3)


def crossing(design, angle):
    """Two videos of the same two straight paths through one pixel; the goal marks one end, then the other."""
    along = 0.3 * np.arange(-24, 25)[:, None]
    paths = [14.4 + along * [np.sin(turn), np.cos(turn)] for turn in (0.3, 0.3 + np.radians(angle))]
    return render(Scenes(np.array([paths, paths], np.float32), np.array([1, 0], np.uint8), design))


@pytest.mark.parametrize("design", ["original", "balanced"])
@pytest.mark.parametrize("angle", [60, 90, 150])
def test_dots_keep_their_headings_through_a_crossing(design, angle):
    yes, no = TRACKERS["kalman"](crossing(design, angle))
    assert yes > 0.8 and no < 0.2


@pytest.mark.parametrize(
    "settings",
    [
        Settings(14, 32, speed=0.5),
        Settings(100, 16, speed=4),
        Settings(26, 32, "original", speed=2),
        Settings(2, design="reversible"),
        Settings(design="reversible", targets=4, appearance="swapped"),
        Settings(design="reversible", occluders=4),
    ],
    ids=str,
)
def test_speed_and_design_are_read_from_the_pixels(settings):
    seen = sightings(generate(settings, 16).videos)
    assert {assumptions_for(one).name for one in seen} == {settings.design}
    speeds = [estimate_speed(pack(one.lit), pack(one.bars)) for one in seen]
    assert np.mean(speeds) == pytest.approx(settings.speed, rel=0.12)


@pytest.mark.parametrize(
    ("settings", "count", "least"),
    [
        (Settings(40, 48), 768, 0.96),
        (Settings(26, 32, speed=3), 768, 0.95),
        (Settings(26, 48, "original", speed=3), 768, 0.9),
        (Settings(design="reversible"), 256, 0.97),
        (Settings(design="reversible", encounters=8), 512, 0.95),
        (Settings(design="reversible", targets=4), 256, 0.95),
        (Settings(design="reversible", appearance="swapped"), 128, 0.95),
        (Settings(design="reversible", occluders=2), 128, 0.93),
        (Settings(occluders=2), 128, 0.93),
        (Settings(15, design="original", occluders=2), 128, 0.93),
    ],
    ids=str,
)
def test_it_is_accurate_and_errs_as_often_as_it_expects(settings, count, least):
    made = generate(settings, count)
    scores = TRACKERS["kalman"](made.videos)
    errors, doubt = np.sum((scores > 0.5) != made.labels), np.minimum(scores, 1 - scores)
    assert 1 - errors / len(made) > least
    assert abs(errors - doubt.sum()) < 1 + 3 * np.sqrt(np.sum(doubt * (1 - doubt)))


def test_a_reversible_video_played_backwards_gets_the_other_answer():
    videos = generate(Settings(design="reversible"), 64).videos
    forwards, backwards = TRACKERS["kalman"](videos), TRACKERS["kalman"](videos[:, ::-1])
    assert np.mean((forwards > 0.5) != (backwards > 0.5)) > 0.95


@pytest.mark.parametrize("design", ["original", "balanced"])
def test_a_crowd_is_not_taken_for_a_cycle(design):
    kinds = {
        assumptions_for(seen).name for seen in sightings(generate(Settings(100, 32, design), 256).videos)
    }
    assert kinds == {design}


def test_refitting_gives_weights_that_answer_like_the_built_in_ones(monkeypatch):
    grid = [(Settings(n, 32, design, 3), 192) for n in (20, 40) for design in ("original", "balanced")]
    monkeypatch.setattr(calibration, "conditions", lambda: grid)
    weights = calibration.fit_weights()
    readings = [
        kalman.evidence_in(seen) for settings, _ in grid for seen in sightings(generate(settings, 32).videos)
    ]
    agree = [
        np.dot(weights[kind], terms) * np.dot(kalman.WEIGHTS[kind], terms) > 0 for kind, terms in readings
    ]
    assert np.mean(agree) > 0.95
