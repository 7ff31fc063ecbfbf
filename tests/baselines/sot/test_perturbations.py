import numpy as np
import pytest

from baselines.sot import Tracker
from baselines.sot.perturbations import PERTURBATIONS, Perturbation, Perturbed
from pathtracker.support.errors import UserError

IMAGE = np.random.default_rng(0).uniform(0.1, 0.9, (256, 256, 3)).astype(np.float32)
FRAME = (IMAGE[:16, :24] * 255).astype(np.uint8)


def series(name, first=FRAME, seed=0, image=IMAGE[:16, :16], count=20):
    perturbation = Perturbation(name, seed)
    perturbation(image)  # as if another video had gone before
    perturbation.start(first)
    return np.array([perturbation(image) for _ in range(count)])


@pytest.mark.parametrize("name", PERTURBATIONS)
def test_draws_depend_on_the_video_and_the_seed_alone(name):
    before = IMAGE.copy()
    images = series(name)
    assert images.dtype == np.float32 and images.min() >= 0 and images.max() <= 1
    np.testing.assert_array_equal(IMAGE, before)
    np.testing.assert_array_equal(images, series(name))
    for other in (series(name, seed=1), series(name, first=FRAME[::-1])):
        assert np.array_equal(images, other) == (name == "invert")


def test_inversion_always_and_on_the_same_half_of_the_frames_at_any_size():
    np.testing.assert_allclose(series("invert") + IMAGE[:16, :16], 1)
    coins = [series("invert-random", image=IMAGE[:side, :side], count=400)[:, 0, 0, 0] for side in (2, 5)]
    np.testing.assert_array_equal(*coins)
    assert np.mean(coins[0] == IMAGE[0, 0, 0]) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(("name", "share_within_a_deviation"), [("uniform", 3**-0.5), ("gaussian", 0.683)])
def test_noise(name, share_within_a_deviation):
    grey = np.full_like(IMAGE, 0.5)
    grey[0, 0] = (0.05, 0.5, 0.95)
    (noisy,) = series(name, image=grey, count=1)
    assert noisy.min() >= grey.min() and noisy.max() <= grey.max()
    assert noisy.mean() == pytest.approx(0.5, abs=0.003)
    assert np.mean(np.abs(noisy - 0.5) < 0.2) == pytest.approx(share_within_a_deviation, abs=0.005)


def test_a_stripe_keeps_its_values_and_the_papers_bounds():
    directions = set()
    for image in series("stripe", image=IMAGE, count=25):
        np.testing.assert_array_equal(np.sort(image, None), np.sort(IMAGE, None))
        changed = (image != IMAGE).any(2)
        across = int(changed.any(1).sum() == 256)
        lines = np.flatnonzero(changed.any(1 - across))
        assert lines[0] <= 245 and 1 <= len(lines) == np.ptp(lines) + 1 <= (255 - lines[0]) // 2
        directions.add(across)
    assert directions == {0, 1}


def test_other_trackers_get_every_frame_but_the_first_perturbed():
    seen = []

    class Watcher(Tracker):
        def start(self, frame, box):
            seen.append(frame)

        def update(self, frame):
            seen.append(frame)

    tracker = Perturbed(Watcher(), Perturbation("Invert"))
    tracker.start(FRAME, np.ones(4))
    tracker.update(FRAME)
    np.testing.assert_array_equal(seen, [FRAME, 255 - FRAME], strict=False)
    assert seen[1].dtype == np.uint8 and tracker.identity() != Watcher().identity()


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(UserError, match="invert, invert-random, uniform"):
        Perturbation("noise")
