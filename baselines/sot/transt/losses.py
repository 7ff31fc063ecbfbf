"""TransT's loss: every token inside the true box is the target, and answers for the whole box."""

import torch
from torch import Tensor
from torch.nn import functional

from baselines.detection.boxes import box_loss, overlap
from baselines.sot.transt.network import BACKGROUND, TARGET, Guess

CLASS_WEIGHT, BACKGROUND_WEIGHT, CIRCUIT_WEIGHT = 8.334, 0.0625, 0.5


def cells_inside(boxes: Tensor, cells: int) -> Tensor:
    """(B, cells, cells): the cells whose top left corners are in the box, and always at least one."""
    centre, size = boxes[..., None].chunk(2, 1)
    first = (cells * (centre - size / 2)).ceil().clamp(0, cells - 1)
    stop = torch.maximum((cells * (centre + size / 2)).ceil(), first + 1)
    index = torch.arange(cells, device=boxes.device)
    columns, rows = ((first <= index) & (index < stop)).unbind(1)
    return rows[:, :, None] & columns[:, None]


def tracker_losses(guess: Guess, truth: Tensor, grid: int) -> dict[str, Tensor]:
    """The weighted terms, for true boxes (B, 4)."""
    positive = cells_inside(truth, grid).flatten(1)
    classes = torch.where(positive, TARGET, BACKGROUND)
    weights = torch.where(positive, 1, BACKGROUND_WEIGHT)
    entropy = functional.cross_entropy(guess.logits.mT, classes, reduction="none")
    return {
        "class_loss": CLASS_WEIGHT * (weights * entropy).sum() / weights.sum(),
        "box_loss": (box_loss(guess.boxes, truth[:, None]) * positive).sum() / positive.sum(),
    }


def circuit_loss(boxes: Tensor, truth: Tensor) -> Tensor:
    """The weighted term for the circuit's own boxes."""
    return CIRCUIT_WEIGHT * (1 - overlap(boxes, truth)[1]).mean()
