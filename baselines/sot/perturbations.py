"""The paper's changes of appearance: inverted colours, noise, and a shuffled stripe."""

from collections.abc import Callable

import numpy as np
import xxhash
from numpy.typing import NDArray

from baselines.sot.protocol import Box, Frame, Tracker
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError

Image = NDArray[np.float32]  # (height, width, 3), from 0 to 1

PAPER_SIDE = 256  # of the search crop, in whose pixels the paper draws its stripes
AT_RANDOM = "-random"  # After a name, it leaves each frame clean with probability 0.5.
NOISE = 0.2  # The deviation of both kinds. It is our choice: objects stay plain to the eye.


def _invert(image: Image, rng: np.random.Generator) -> Image:
    return 1 - image


def _uniform(image: Image, rng: np.random.Generator) -> Image:
    return _noisy(image, (rng.random(image.shape, np.float32) - 0.5) * 12**0.5)


def _gaussian(image: Image, rng: np.random.Generator) -> Image:
    return _noisy(image, rng.standard_normal(image.shape, np.float32))


def _noisy(image: Image, unit_noise: Image) -> Image:
    return (image + NOISE * unit_noise).clip(image.min(), image.max())


def _stripe(image: Image, rng: np.random.Generator) -> Image:
    """The values of some rows, or of some columns, change places at random, across the channels too."""
    image = image.copy()
    lines = image if rng.random() < 0.5 else image.swapaxes(0, 1)
    start = int(rng.integers(0, PAPER_SIDE - 11, endpoint=True))
    width = int(rng.integers(2, PAPER_SIDE - 1 - start, endpoint=True)) // 2
    first = start * len(lines) // PAPER_SIDE
    stripe = lines[first : first + max(1, round(width * len(lines) / PAPER_SIDE))]
    stripe[:] = rng.permutation(stripe.ravel()).reshape(stripe.shape)
    return image


_CHANGES: dict[str, Callable[[Image, np.random.Generator], Image]] = {
    "invert": _invert,
    "uniform": _uniform,
    "gaussian": _gaussian,
    "stripe": _stripe,
}
PERTURBATIONS = (
    *(name + when for name in ("invert", "uniform", "gaussian") for when in ("", AT_RANDOM)),
    "stripe",
)


class Perturbation:
    """One of `PERTURBATIONS`. Call `start` for each video, and then this on each later image."""

    def __init__(self, name: str, seed: int = 0) -> None:
        self.name = name.strip().lower()
        if self.name not in PERTURBATIONS:
            raise UserError(f"There is no perturbation {name!r}. Choose from {', '.join(PERTURBATIONS)}.")
        self.seed = whole_number("--seed", seed, 0, 2**63 - 1)
        self._change = _CHANGES[self.name.removesuffix(AT_RANDOM)]
        self.start(np.zeros(0, np.uint8))

    def __repr__(self) -> str:
        return f"Perturbation({self.name!r}, seed={self.seed})"

    def start(self, first_frame: Frame) -> None:
        """Seed it by the video itself: videos get different draws, and all trackers get the same ones."""
        self._video, self._images = xxhash.xxh3_64_intdigest(np.ascontiguousarray(first_frame).data), 0

    def __call__(self, image: Image) -> Image:
        """The changed image. `image` itself is left as it is."""
        self._images += 1
        # A generator for each image, so that crops of any size get the same coins and stripes.
        rng = np.random.default_rng([self._images, self._video, self.seed])
        if self.name.endswith(AT_RANDOM) and rng.random() < 0.5:
            return image
        return self._change(image, rng)


class Perturbed(Tracker):
    """A tracker that makes no search crop of ours, shown whole perturbed frames after the first."""

    def __init__(self, tracker: Tracker, perturbation: Perturbation) -> None:
        self.tracker, self.perturbation, self.name = tracker, perturbation, tracker.name

    def start(self, frame: Frame, box: Box) -> None:
        self.perturbation.start(frame)
        self.tracker.start(frame, box)

    def update(self, frame: Frame) -> Box | None:
        changed = self.perturbation(np.divide(frame, 255, dtype=np.float32))
        return self.tracker.update(np.rint(changed * 255).astype(np.uint8))

    def identity(self) -> str:
        return f"{self.tracker.identity()} {self.perturbation}"
