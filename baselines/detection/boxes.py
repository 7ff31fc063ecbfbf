"""Box arithmetic. Every function broadcasts over leading axes."""

import torch
from torch import Tensor

L1_WEIGHT, GIOU_WEIGHT = 5.0, 2.0


def overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU."""
    (a_centre, a_size), (b_centre, b_size) = a.chunk(2, -1), b.chunk(2, -1)
    # Along each axis, the span that covers both boxes; what they share is their sizes less that.
    span = torch.maximum((a_centre - b_centre).abs() + (a_size + b_size) / 2, torch.maximum(a_size, b_size))
    shared = _area((a_size + b_size - span).clamp(min=0))
    union = (_area(a_size) + _area(b_size) - shared).clamp(min=1e-12)
    iou = shared / union
    return iou, iou - 1 + union / _area(span).clamp(min=1e-12)


def box_loss(boxes: Tensor, truth: Tensor) -> Tensor:
    """DETR's loss for each pair, which is also MO3TR's equation 7."""
    return L1_WEIGHT * (boxes - truth).abs().sum(-1) + GIOU_WEIGHT * (1 - overlap(boxes, truth)[1])


def moved(reference: Tensor, change: Tensor) -> Tensor:
    """A box shifted by `change[..., :2]` of its own size, and rescaled by `change[..., 2:]`."""
    (centre, size), (shift, growth) = reference.chunk(2, -1), change.chunk(2, -1)
    # The limits only keep a box that is rescaled frame after frame finite.
    return torch.cat([centre + shift * size, (size * (growth / 4).tanh().exp()).clamp(1e-3, 2)], -1)


def from_pixels(boxes: Tensor, width: int, height: int) -> Tensor:
    """From left, top, width and height in pixels."""
    corner, size = boxes.chunk(2, -1)
    return torch.cat([corner + size / 2, size], -1) / boxes.new_tensor([width, height] * 2)


def to_pixels(boxes: Tensor, width: int, height: int) -> Tensor:
    """To left, top, width and height in pixels."""
    centre, size = (boxes * boxes.new_tensor([width, height] * 2)).chunk(2, -1)
    return torch.cat([centre - size / 2, size], -1)


def _area(size: Tensor) -> Tensor:
    return size[..., 0] * size[..., 1]
