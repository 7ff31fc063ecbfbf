"""Which true object each query answers for. Only training uses this; it all runs on the host."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from baselines.detection.boxes import overlap
from baselines.mot.mo3tr.losses import matching_cost
from baselines.mot.mo3tr.network import Guess
from baselines.mot.mo3tr.tracks import Flags, Indices

BACKGROUND = -1
CLEAR_IOU = 0.5


class Truth(NamedTuple):
    """One frame of each clip. Object n is the same object in every frame of its clip."""

    boxes: NDArray[np.float32]  # (B, objects, 4)
    present: Flags  # (B, objects)
    visibility: NDArray[np.float32]  # (B, objects)


def iou(a: NDArray[np.float32], b: NDArray[np.float32]) -> NDArray[np.float32]:
    return overlap(torch.from_numpy(a), torch.from_numpy(b))[0].numpy()


def claimed(identity: Indices, objects: int) -> Flags:
    """(B, objects): whether any query of `identity` (B, queries) has the object."""
    taken = np.zeros((len(identity), objects + 1), bool)
    np.put_along_axis(taken, identity, True, 1)  # the background lands in the spare column
    return taken[:, :-1]


def match_initiations(guess: Guess, truth: Truth, free: Flags, alpha: float) -> Indices:
    """Equation 5, on each layer: give the `free` objects to initiation queries. (layers, B, queries)."""
    identity = np.full(guess.logits.shape, BACKGROUND)
    scene, objects = np.nonzero(free)
    if len(scene):
        wanted = torch.from_numpy(truth.boxes[scene, objects, None])
        # A diverged network must reach the loop as a non-finite loss, not as an error here.
        costs = matching_cost(guess.logits[:, scene], guess.boxes[:, scene], wanted, alpha).nan_to_num(
            0, 0, 0
        )
        for layer, cost in enumerate(costs.numpy()):
            for b, part in _by_scene(scene):
                rows, queries = linear_sum_assignment(cost[part])
                identity[layer, b, queries] = objects[part][rows]
    return identity


def rebind(
    identity: Indices, boxes: NDArray[np.float32], found: Flags, on_target: Flags, truth: Truth
) -> Indices:
    """CLEAR's rule: a pair that still overlaps stays; other reported boxes are matched afresh.

    So a track that has gone over to another object is from then on taught to follow that one.
    """
    identity = identity.copy()
    kept = found & on_target
    covered = claimed(np.where(kept, identity, BACKGROUND), truth.present.shape[1])
    scene, queries = np.nonzero(found & ~kept)
    overlaps = iou(boxes[scene, queries, None], truth.boxes[scene])
    possible = (overlaps >= CLEAR_IOU) & (truth.present & (truth.visibility > 0) & ~covered)[scene]
    some = possible.any(1)
    scene, queries, overlaps = scene[some], queries[some], np.where(possible, overlaps, 0)[some]
    for b, part in _by_scene(scene):
        for row, n in zip(*linear_sum_assignment(overlaps[part], maximize=True), strict=True):
            if overlaps[part][row, n]:
                identity[b, identity[b] == n] = BACKGROUND
                identity[b, queries[part][row]] = n
    return identity


def _by_scene(scene: Indices) -> Iterator[tuple[int, slice]]:
    """Each value of a sorted array, and where it lies."""
    values, starts, counts = np.unique(scene, return_index=True, return_counts=True)
    return zip(values.tolist(), map(slice, starts.tolist(), (starts + counts).tolist()), strict=True)
