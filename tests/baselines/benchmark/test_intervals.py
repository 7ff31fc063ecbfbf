"""The intervals, against SciPy's bootstrap and against observers whose accuracy is known."""

import numpy as np
import pytest
from scipy import stats

from baselines.benchmark.intervals import accuracy, difference
from baselines.benchmark.wording import percent, points


def scenes(rng, shape, right, together):
    """Credit for scenes whose second direction shares the first one's fate this often."""
    first, second = rng.random((2, *shape)) < right
    return (first + np.where(rng.random(shape) < together, first, second).astype(float)) / 2


@pytest.mark.parametrize("together", [0, 0.5, 1])
def test_they_are_those_of_resampling_scenes(together):
    rng = np.random.default_rng(0)
    one, other = scenes(rng, (3, 500), 0.8, together), scenes(rng, (3, 500), 0.7, together)
    other[:, :300] = one[:, :300]

    def resampled(tracks):
        def mean(*tracks, axis):
            return np.mean([track.mean(axis) for track in tracks], axis=0)

        return stats.bootstrap(list(tracks), mean, n_resamples=4000, rng=rng).confidence_interval

    assert accuracy(one[:1])[1:] == pytest.approx(resampled(one[:1]), abs=0.003)
    assert accuracy(one)[1:] == pytest.approx(resampled(one), abs=0.002)
    assert difference(one, other)[1:] == pytest.approx(resampled(one - other), abs=0.002)


@pytest.mark.parametrize("count", [10, 500])
@pytest.mark.parametrize("right", [0.5, 0.8, 0.97, 0.997])
@pytest.mark.parametrize("together", [0, 1])
def test_they_cover_the_truth(count, right, together):
    rng = np.random.default_rng(1)
    runs, rivals = scenes(rng, (500, 9, count), right, together), scenes(rng, (500, 9, count), 0.95, together)

    def covered(estimates, truth):
        return np.mean([low <= truth <= high for _, low, high in estimates])

    assert covered(map(accuracy, runs[:, :2].reshape(-1, 1, count)), right) >= 0.92
    assert covered(map(accuracy, runs), right) >= 0.92
    assert covered(map(difference, runs, rivals), right - 0.95) >= 0.92


def test_no_error_still_leaves_doubt_and_an_error_never_raises_the_interval():
    credits = [np.r_[np.full(errors, 0.5), np.ones(500 - errors)] for errors in range(8)]
    lows = [accuracy(credit[None]).low for credit in credits]
    assert lows[0] == pytest.approx(stats.binomtest(500, 500).proportion_ci(method="wilson").low, abs=1e-4)
    assert lows == sorted(lows, reverse=True)


def test_only_a_perfect_score_reads_100_and_no_zero_is_negative():
    assert [percent(share) for share in (1, 0.9999, 0.5, 0)] == ["100.0", "99.9", "50.0", "0.0"]
    assert [points(share) for share in (0.0123, -0.0123, -0.0001)] == ["+1.2", "−1.2", "+0.0"]
