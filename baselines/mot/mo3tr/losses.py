"""The loss, and the matching cost of equations 6 and 7."""

import torch
from torch import Tensor
from torchvision.ops import sigmoid_focal_loss

from baselines.detection.boxes import box_loss

CLASS_WEIGHT = 2.0


def class_loss(logits: Tensor, targets: Tensor, alpha: float) -> Tensor:
    """The focal loss with γ = 2, for each logit."""
    return CLASS_WEIGHT * sigmoid_focal_loss(logits, targets, alpha, gamma=2)


def matching_cost(logits: Tensor, boxes: Tensor, truth: Tensor, alpha: float) -> Tensor:
    """Equation 6: how much the loss grows if a query is given an object instead of the background."""
    as_object, as_background = (class_loss(logits, torch.full_like(logits, y), alpha) for y in (1, 0))
    return as_object - as_background + box_loss(boxes, truth)


class Tally:
    """Collects predictions and their targets over frames, so that the loss takes few operations."""

    def __init__(self, alpha: float) -> None:
        self.alpha, self.objects = alpha, 0
        self.classes: list[tuple[Tensor, Tensor]] = []  # logits (n,) and 0 or 1
        self.boxes: list[tuple[Tensor, Tensor]] = []  # boxes (n, 4) and the true ones

    def losses(self) -> dict[str, Tensor]:
        """The sums over layers and frames, for each true object."""
        logits, targets = map(torch.cat, zip(*self.classes, strict=True))
        boxes, truth = map(torch.cat, zip(*self.boxes, strict=True))
        count = max(self.objects, 1)
        return {
            "class_loss": class_loss(logits, targets.float(), self.alpha).sum() / count,
            "box_loss": box_loss(boxes, truth).sum() / count,
        }
