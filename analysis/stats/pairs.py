"""Cohen's κ between two observers' errors, however few of a study's videos they share.

κ is twice the covariance of the errors, over the disagreement that chance would give. Only the covariance
needs shared videos; each error rate comes from all of that observer's videos. A ratio of few errors runs low,
so the jackknife's estimate of that bias is taken off, in proportion to the videos that are not shared.
The result estimates the κ that the pair would have on all the videos, and is that κ if both saw them all.
"""

from typing import NamedTuple

import numpy as np

from analysis.trials.panel import Matrix, as_array


class Counts(NamedTuple):
    """What κ needs to know of pairs of observers. The arrays broadcast against each other."""

    n: np.ndarray  # Shared videos.
    first: np.ndarray  # The first observer's errors on them.
    second: np.ndarray
    both: np.ndarray
    first_seen: np.ndarray  # All of the first observer's videos.
    first_wrong: np.ndarray
    second_seen: np.ndarray
    second_wrong: np.ndarray

    @property
    def weight(self) -> np.ndarray:
        """In a mean over pairs: the degrees of freedom of the covariance."""
        return self.n - 1

    def select(self, index: tuple[np.ndarray, ...] | np.ndarray) -> "Counts":
        return Counts(*(count[index] for count in np.broadcast_arrays(*self)))

    def error_rates(self) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.first_wrong / self.first_seen, self.second_wrong / self.second_seen

    def chance_disagreement(self) -> np.ndarray:
        first, second = self.error_rates()
        return first + second * (1 - 2 * first)  # The chance that exactly one errs.

    def uncorrected_kappa(self) -> np.ndarray:
        """Cohen's κ itself where both saw the same videos; NaN for 0/0."""
        with np.errstate(invalid="ignore", divide="ignore"):
            twice_covariance = (self.n * self.both - self.first * self.second) * (2 / self.n**2)
            return twice_covariance / self.chance_disagreement()

    def defined(self) -> np.ndarray:
        return (self.n > 1) & (self.chance_disagreement() > 0)

    def kappa(self, videos: float | np.ndarray) -> np.ndarray:
        """For pairs that are `defined`, in a study of this many videos.

        A pair that shares few videos can come out beyond ±1. Clipping it would bias a mean over pairs.
        """
        if np.all(self.n == videos):
            return self.uncorrected_kappa()
        return self._rescaled_kappa(videos) - (1 - self.n / videos) * self._jackknife_bias()

    def remaining_bias(self, videos: float) -> np.ndarray:
        """By how much `kappa` is expected to miss the pair's κ on endless videos."""
        return self.n / videos * self._jackknife_bias() - self._rescaled_kappa(np.inf) / videos

    def largest_kappa(self) -> np.ndarray:
        """If the more accurate observer erred only where the other did."""
        first, second = self.error_rates()
        return 2 * (np.minimum(first, second) - first * second) / self.chance_disagreement()

    def _rescaled_kappa(self, videos: float | np.ndarray) -> np.ndarray:
        """A covariance on n videos is (n - 1) / n of the true one; this puts `videos` in the place of n."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.uncorrected_kappa() * self.n / (self.n - 1) * (1 - 1 / videos)

    def _jackknife_bias(self) -> np.ndarray:
        """Quenouille's, from leaving out each video. A pair has only eight kinds of video to leave out."""
        whole, change = self._rescaled_kappa(np.inf), np.zeros(np.shape(self.both))
        for count, video in self._kinds_of_video():
            if count.any():
                rest = Counts(*(total - part for total, part in zip(self, video, strict=True)))
                change += count * np.where(rest.defined(), rest._rescaled_kappa(np.inf) - whole, 0)
        return change * (1 - 1 / (self.first_seen + self.second_seen - self.n))

    def _kinds_of_video(self) -> list[tuple[np.ndarray, tuple[int, ...]]]:
        """How many videos there are of each kind, and what one of them adds to each field."""
        first_alone, second_alone = self.first_wrong - self.first, self.second_wrong - self.second
        return [
            # Shared: both wrong, only the first, only the second, neither.
            (self.both, (1, 1, 1, 1, 1, 1, 1, 1)),
            (self.first - self.both, (1, 1, 0, 0, 1, 1, 1, 0)),
            (self.second - self.both, (1, 0, 1, 0, 1, 0, 1, 1)),
            (self.n - self.first - self.second + self.both, (1, 0, 0, 0, 1, 0, 1, 0)),
            # Seen by the first alone: wrong, right. Then by the second alone.
            (first_alone, (0, 0, 0, 0, 1, 1, 0, 0)),
            (self.first_seen - self.n - first_alone, (0, 0, 0, 0, 1, 0, 0, 0)),
            (second_alone, (0, 0, 0, 0, 0, 0, 1, 1)),
            (self.second_seen - self.n - second_alone, (0, 0, 0, 0, 0, 0, 1, 0)),
        ]


def pair_counts(seen: Matrix, wrong: Matrix, other_seen: Matrix, other_wrong: Matrix) -> Counts:
    """Counts for each row of the first two matrices with each row of the others."""
    factors = (seen, other_seen), (wrong, other_seen), (seen, other_wrong), (wrong, other_wrong)
    shared = [as_array(left @ right.T) for left, right in factors]
    firsts = [matrix.sum(axis=1)[:, None] for matrix in (seen, wrong)]
    seconds = [matrix.sum(axis=1)[None, :] for matrix in (other_seen, other_wrong)]
    return Counts(*(count.astype(float) for count in (*shared, *firsts, *seconds)))
