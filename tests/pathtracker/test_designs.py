"""The statistical promises of the designs, measured from the tracks alone."""

import design_statistics as designs
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from pathtracker.stimuli.generator import draw_scenes
from pathtracker.stimuli.settings import Settings


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.mark.parametrize("frames", designs.LENGTHS)
def test_original_matches_the_authors_generator(frames):
    ours = designs.design_statistics(Settings(15, frames, "original"), designs.VIDEOS)
    theirs = {name: values[designs.LENGTHS.index(frames)] for name, values in designs.AUTHORS.items()}
    assert {
        name: (ours[name], theirs[name])
        for name in ours
        if not designs.agrees(name, ours[name], theirs[name])
    } == {}


def test_original_has_the_authors_sharp_turns_and_near_misses():
    scenes = draw_scenes(Settings(1, 64, "original"), 12_000)
    assert np.abs(designs.steps_and_turns(scenes.tracks)[1]).max() == pytest.approx(147, rel=0.1)
    negatives = np.floor(scenes.tracks[scenes.labels == 0, :, -1])
    near_misses = np.abs(negatives[:, 0] - negatives[:, 1]).max(axis=1) <= 1
    assert 0.005 < near_misses.mean() < 0.02


@pytest.mark.parametrize(
    "settings",
    [*designs.LEAK_SETTINGS, Settings(100, 8), Settings(1, 16, speed=0.5), Settings(1, 8, speed=4)],
    ids=lambda settings: settings.condition,
)
def test_balanced_does_not_leak(settings):
    accuracies = designs.leaks(settings, fitted=10_000, held_out=20_000)
    assert len(accuracies) == 3
    assert max(accuracies.values()) <= 52, accuracies


def test_reversible_gives_little_away_to_two_dots_known_without_error():
    found = designs.leaks(Settings(design="reversible"), 8000, 12_000, designs.two_dot_features)
    assert all(found[name] <= limit for name, limit in designs.TWO_DOT_LIMITS.items()), found


def test_the_same_two_dots_give_the_balanced_design_away():
    found = designs.leaks(Settings(speed=2), 3000, 2000, designs.two_dot_features)
    assert found["glimpses"] > 70 and found["pace"] > 67


def test_the_end_frames_classifier_finds_the_original_leak():
    accuracies = designs.leaks(Settings(1, 32, "original"), fitted=4000, held_out=2000)
    # The markers alone give 80%, so this classifier does use the two frames.
    assert accuracies["markers, first and last frames"] > 87


def test_the_path_classifiers_find_a_slight_bend():
    def bent(tracks, labels):
        tracks = tracks.copy()
        tracks[labels == 0] += 0.05 * np.arange(tracks.shape[2], dtype=np.float32)[:, None]
        return designs.leak_features(tracks % 32, labels)

    train, test = (designs.collect(bent, Settings(1, 32), 4000, split) for split in ("train", "test"))
    assert designs.boosted_accuracy(train, test, "last 8 positions into the goal") > 54
    assert designs.boosted_accuracy(train, test, "first 8 positions of the target") > 54


@pytest.mark.parametrize("frames", designs.LENGTHS)
def test_balanced_moves_as_fast_and_as_far_as_the_original(frames):
    measured = designs.collect(designs.motion, Settings(15, frames), 1000, "test")
    travelled = designs.AUTHORS["first to last position, px"][designs.LENGTHS.index(frames)]
    assert measured["speed"].mean() == pytest.approx(0.3, rel=0.05)
    assert measured["travelled"].mean() == pytest.approx(travelled, rel=0.1)
    assert measured["steps"].max() <= 2
    assert not measured["sharp"].any()
