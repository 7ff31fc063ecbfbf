"""Reversible scenes in both directions: the same frames in the opposite order, with the opposite label."""

from dataclasses import replace

import numpy as np

from pathtracker.stimuli.scenes import Scenes


def both_ways(scenes: Scenes) -> Scenes:
    """Each scene, followed at once by itself played backwards."""
    neighbours = np.arange(2 * len(scenes)).reshape(2, -1).T.ravel()
    return Scenes.join([scenes, _backwards(scenes)])[neighbours]


def _backwards(scenes: Scenes) -> Scenes:
    # In each cycle, the dot that arrived at the start marker now leaves it, and so becomes the target.
    targets = scenes.targets
    leaving, arriving = [0, *range(2, targets + 1)], list(range(2 * targets, 3 * targets))
    dots = np.arange(scenes.tracks.shape[1])
    dots[leaving], dots[arriving] = arriving, leaving
    return replace(
        scenes,
        tracks=scenes.tracks[:, dots, ::-1],
        labels=1 - scenes.labels,
        colours=None if scenes.colours is None else scenes.colours[:, dots, ::-1],
    )
