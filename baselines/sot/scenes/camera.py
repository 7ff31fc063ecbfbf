"""The camera: it pans, zooms, rolls and shakes, and its pictures vary in exposure, blur and noise."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from baselines.sot.opencv import cv2
from baselines.sot.scenes.chance import Floats, log_uniform, rotations, sometimes, waves
from baselines.sot.scenes.photographs import Pixels
from baselines.sot.scenes.settings import SceneSettings

GRAIN_DEVIATION = 32
GRAIN_MARGIN = 64


@dataclass(frozen=True)
class Camera:
    """It follows the things as a group, so only its shake moves them in the frame."""

    to_background: Floats  # (frames, 2, 3)
    shake: Floats  # (frames, 2), in pixels
    exposure: Floats  # (frames,)
    blur: Floats  # (frames,), a deviation in pixels
    shutter: float  # the share of a frame's time over which motion is smeared
    noise: float  # a deviation in grey levels
    grain_corners: NDArray[np.int64]  # (frames, 2)

    def develop(self, pixels: Pixels, frame: int) -> Pixels:
        """The picture that the camera makes of a painted frame."""
        if (blur := float(self.blur[frame])) > 0.4:
            pixels = np.asarray(cv2.GaussianBlur(pixels, (5, 5), blur))
        (height, width), (top, left) = pixels.shape[:2], self.grain_corners[frame]
        grain = _grain(height, width)[top : top + height, left : left + width]
        weight = self.noise / GRAIN_DEVIATION
        return np.asarray(cv2.addWeighted(pixels, float(self.exposure[frame]), grain, weight, -128 * weight))


def draw_camera(rng: np.random.Generator, settings: SceneSettings, background: Pixels) -> Camera:
    frames, frame = settings.frames, np.array([settings.width, settings.height])
    slow = waves(rng, frames, 6, log_uniform(rng, 80, 240))
    unsteadiness = rng.uniform(0.2, 1) * (rng.random() < 0.75)  # A quarter stand on a tripod.
    shake = waves(rng, frames, 2, log_uniform(rng, 6, 25)) * unsteadiness * rng.uniform(0, 0.03) * frame.min()
    pan = slow[:, :2] * unsteadiness * (0.45, 0.25) * frame
    zoom = np.exp(slow[:, 2] * unsteadiness * 0.2)
    matrices = rotations(slow[:, 3] * unsteadiness * 0.12) / zoom[:, None, None]
    offsets = (
        np.divide(background.shape[1::-1], 2) + pan - (matrices @ (frame / 2 + shake)[..., None])[..., 0]
    )
    return Camera(
        to_background=np.concatenate([matrices, offsets[..., None]], -1).astype(np.float32),
        shake=shake.astype(np.float32),
        exposure=np.exp(slow[:, 4] * rng.uniform(0, 0.25)),
        blur=sometimes(rng, 0.7, 1.3) * (1 + 0.4 * slow[:, 5]),
        shutter=sometimes(rng, 0.5, 1.0),
        noise=sometimes(rng, 0.8, 7),
        grain_corners=rng.integers(GRAIN_MARGIN, size=(frames, 2)),
    )


@lru_cache(maxsize=4)
def _grain(height: int, width: int) -> Pixels:
    """One sheet of noise about 128, of which each frame shows another part: drawing it anew is slow."""
    shape = (height + GRAIN_MARGIN, width + GRAIN_MARGIN, 3)
    noise = np.random.default_rng(0).normal(128, GRAIN_DEVIATION, shape)
    return noise.round().clip(0, 255).astype(np.uint8)
