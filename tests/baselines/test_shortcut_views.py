"""What each shortcut sees of a video."""

import numpy as np
from scipy import ndimage

from baselines.shortcuts import dots, trails
from pathtracker import Settings, generate
from pathtracker.stimuli.render import dot_mask


def test_nearest_dots_against_brute_force():
    rng = np.random.default_rng(0)
    masks, anchors = rng.random((50, 32, 32)) < 0.05, rng.random((50, 2)) * 32
    for mask, anchor, found in zip(masks, anchors, dots._nearest(dots.pack(masks), anchors, 3), strict=True):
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
