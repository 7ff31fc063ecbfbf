"""Cutting textures from photographs. Backgrounds and objects are cut and recoloured alike."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from baselines.sot.opencv import cv2
from baselines.sot.scenes.chance import Floats, log_uniform, rotations
from baselines.sot.scenes.photographs import Pixels, read_photograph

GREY = np.full((3, 3), 1 / 3, np.float32)
_QUARTER_TURN = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], np.float32) / math.sqrt(3)


def hue_turns(angles: Floats) -> Floats:
    """(..., 3, 3) matrices that turn colours about the grey axis."""
    angles = np.asarray(angles)[..., None, None]
    return GREY + np.cos(angles) * (np.eye(3, dtype=np.float32) - GREY) + np.sin(angles) * _QUARTER_TURN


def cut(rng: np.random.Generator, photograph: Pixels, size: tuple[int, int], zoom: float) -> Pixels:
    """A piece of (width, height) from anywhere in a photograph, at any angle, perhaps mirrored."""
    angle = rng.normal(0, 0.1) if rng.random() < 0.5 else rng.uniform(0, math.tau)
    matrix = rotations(np.array(angle)) * (rng.choice([-1, 1]), 1) / zoom
    centre = rng.uniform(0.15, 0.85, 2) * photograph.shape[1::-1]
    return warped(photograph, np.column_stack([matrix, centre - matrix @ size / 2]), size)


def warped(pixels: Pixels, to_source: Floats, size: tuple[int, int]) -> Pixels:
    """`to_source` (2, 3) says where each new pixel comes from. The source is mirrored without end."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(pixels, to_source, size, flags=flags, borderMode=cv2.BORDER_REFLECT))


def recoloured(rng: np.random.Generator, pixels: Pixels, contrast: float, keep_colours: bool) -> Pixels:
    """A few photographs must stand for many, so most pieces get other colours."""
    mean = np.array(cv2.mean(pixels)[:3])
    if keep_colours:
        matrix, new_mean = np.eye(3), np.clip(mean + rng.normal(0, 15), 30, 225)
    else:
        # The tint gives grey photographs colour too. Most real things are dull, so strong colours are rare.
        vivid = rng.random() ** 2
        tint = rng.normal(0, 0.1 + 0.4 * vivid, (3, 1))
        hues = hue_turns(np.array(rng.uniform(0, math.tau))) - GREY
        matrix = GREY * (1 + tint) + rng.uniform(0.2, 1.2) * hues
        new_mean = np.clip(rng.uniform(30, 225) + rng.normal(0, 6 + 60 * vivid, 3), 15, 240)
    matrix = matrix * contrast
    return np.asarray(cv2.transform(pixels, np.column_stack([matrix, new_mean - matrix @ mean])))


def joined(rng: np.random.Generator, first: Pixels, second: Pixels) -> Pixels:
    """One piece on each side of a crooked line, as a shirt meets trousers or a wall the ground."""
    height, width = first.shape[:2]
    line = np.column_stack([np.linspace(0, 1, 6), rng.uniform(0.35, 0.65) + rng.normal(0, 0.05, 6)])
    corners = np.vstack([line, [(1, 1), (0, 1)]])
    if rng.random() < 0.3:
        corners = corners[:, ::-1]
    below = np.zeros((height, width), np.uint8)
    cv2.fillPoly(below, [(corners * (width, height)).astype(np.int32)], 1)
    return np.asarray(cv2.copyTo(second, below, first.copy()))


def folded(rng: np.random.Generator, pixels: Pixels) -> Pixels:
    """With the soft lights and shadows of a surface that is not flat."""
    coarse = np.exp(rng.uniform(0.05, 0.25) * rng.standard_normal(rng.integers(3, 12, 2), np.float32))
    return lit(pixels, np.asarray(cv2.resize(coarse, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)))


def lit(pixels: Pixels, light: Floats) -> Pixels:
    """Each pixel times its `light`."""
    return np.asarray(cv2.multiply(pixels, cv2.merge([light] * 3), dtype=cv2.CV_8U))


@dataclass(frozen=True)
class Album:
    """The photographs of a split."""

    files: tuple[Path, ...]

    def piece(self, rng: np.random.Generator, size: tuple[int, int], zoom: float, plain: float) -> Pixels:
        """Of any photograph. With the chance `plain` it has little texture left."""
        photograph = read_photograph(self.files[rng.integers(len(self.files))])
        contrast = rng.uniform(0.1, 0.45) if rng.random() < plain else rng.uniform(0.6, 1.3)
        return recoloured(rng, cut(rng, photograph, size, zoom), contrast, keep_colours=rng.random() < 0.35)

    def background(self, rng: np.random.Generator, size: tuple[int, int]) -> Pixels:
        zoom = log_uniform(rng, 0.7, 1.8) * max(size) / 400
        pixels = self.piece(rng, size, zoom, plain=0.12)
        if rng.random() < 0.4:
            return joined(rng, pixels, self.piece(rng, size, zoom, plain=0.3))
        return pixels

    def skin(self, rng: np.random.Generator, side: int, background: Pixels) -> Pixels:
        """An object's square texture."""
        size = (side, side)
        if rng.random() < 0.15:  # camouflage: the background itself, a little lighter or darker
            pixels = cut(rng, background, size, log_uniform(rng, 0.6, 1.5))
            shift = rng.uniform(15, 45) * (1 if pixels.mean() < rng.uniform(70, 185) else -1)
            return np.asarray(cv2.addWeighted(pixels, 1, pixels, 0, shift))
        zoom = log_uniform(rng, 0.4, 1.5)
        pixels = self.piece(rng, size, zoom, plain=0.25)
        if rng.random() < 0.35:
            pixels = joined(rng, pixels, self.piece(rng, size, zoom, plain=0.4))
        return folded(rng, pixels) if rng.random() < 0.6 else pixels
