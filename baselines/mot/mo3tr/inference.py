"""Tracking with a trained network. A threshold on its scores is the only decision made outside it."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from baselines.detection.boxes import from_pixels, overlap, to_pixels
from baselines.mot.mo3tr.architecture import HISTORY, THRESHOLD
from baselines.mot.mo3tr.network import MO3TR
from baselines.mot.mo3tr.tracks import Flags, Tracks
from baselines.mot.rows import Rows

LONGEST_SIDE = 1333 / 800  # DETR's limit, as a multiple of the shorter side's
PUBLIC_IOU = 0.5


def input_size(size: tuple[int, int], image_size: int) -> tuple[int, int]:
    """The width and height at which the network sees frames of `size`."""
    scale = image_size * min(1 / min(size), LONGEST_SIDE / max(size))
    width, height = (max(8, round(side * scale / 8) * 8) for side in size)
    return width, height


@torch.inference_mode()
def track(
    network: MO3TR,
    frames: Iterable[NDArray[np.uint8]],
    sizes: Sequence[tuple[int, int]],
    *,
    history: int = HISTORY,
    public: Sequence[Rows] = (),
    by_iou: bool = False,
) -> list[Rows]:
    """Track several videos at once, online. Each item of `frames` is the next frame of all, (B, H, W, 3).

    Boxes come back in the pixels of `sizes`, each video's width and height. With `public` detections
    for each video, a track may start only on one of those.
    """
    tracks = Tracks(network, np.full(len(sizes), history))
    reports = [np.zeros((0, 8))]
    for frame, images in enumerate(frames, 1):
        # In TF32 a video's tracks would vary with its batch.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            output = tracks.run_network(tracks.tensor(images))
        scores, boxes = output.layers.logits[-1].sigmoid().cpu().numpy(), output.layers.boxes[-1].cpu()
        found = scores > THRESHOLD
        for b, rows in enumerate(public):
            given = from_pixels(torch.tensor(rows.between(frame, frame).boxes), *sizes[b])
            new = output.slots + np.flatnonzero(found[b, output.slots :])
            found[b, new] = publicly_detected(boxes[b, new], given.float(), sizes[b], by_iou)
        scene, query, ids = tracks.append(output, found)
        rows_now = [scene, np.full(len(scene), frame), ids, scores[scene, query], boxes.numpy()[scene, query]]
        reports.append(np.column_stack(rows_now)[found[scene, query]])
    table = np.concatenate(reports)
    parts = (table[table[:, 0] == b] for b in range(len(sizes)))
    return [
        Rows.of(part[:, 1], part[:, 2], to_pixels(torch.from_numpy(part[:, 4:]), *size).numpy(), part[:, 3])
        for part, size in zip(parts, sizes, strict=True)
    ]


def publicly_detected(new: Tensor, detections: Tensor, size: tuple[int, int], by_iou: bool) -> Flags:
    """Which `new` boxes may start a track. Each detection vouches for at most one.

    By centre distance, as in CenterTrack, the squared distance in pixels must be below the new box's area.
    """
    if by_iou:
        margin = overlap(new[:, None], detections)[0] - PUBLIC_IOU
    else:
        pixels = torch.tensor(size)
        distance = (((new[:, None, :2] - detections[:, :2]) * pixels) ** 2).sum(-1)
        margin = 1 - distance / (new[:, None, 2:] * pixels).prod(-1).clamp(min=1e-9)
    rows, columns = linear_sum_assignment(margin.clamp(min=0).numpy(), maximize=True)
    allowed = np.zeros(len(new), bool)
    allowed[rows] = margin.numpy()[rows, columns] > 0
    return allowed
