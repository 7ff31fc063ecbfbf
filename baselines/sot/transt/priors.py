"""What the small size is told, and the paper's size has to learn over a million steps."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from baselines.detection.boxes import moved
from baselines.detection.positions import grid_centres
from baselines.sot.transt.architecture import STRIDE, Architecture
from baselines.sot.transt.backbones import FrozenResNet18

FEATURE_SHARPNESS, COLOUR_SHARPNESS = 4.0, 5.0


def likeness(search: Tensor, template: Tensor, inside: Tensor, sharpness: float) -> Tensor:
    """(B, S, 2): how common each of `search` (B, S, C) is in the target, and in its surroundings.

    They are logarithms of kernel densities over `template` (B, T, C), of which `inside` (B, T) is the target.
    """
    lengths = search.square().sum(-1)[:, :, None] + template.square().sum(-1)[:, None]
    # The floor keeps distant pairs from underflowing into denormal numbers.
    kernel = torch.baddbmm(lengths, search, template.mT, beta=-sharpness, alpha=2 * sharpness).clamp_(min=-20)
    shares = functional.normalize(torch.stack([inside, 1 - inside], -1), p=1, dim=1)
    return (kernel.exp_() @ shares + 1e-4).log() / 2 + 3


def _inside(offsets: Tensor, boxes: Tensor, cells: int) -> Tensor:
    """(B, n): the share of each cell that is in the box, from the cells' offsets (B, n, 2) to its centre."""
    return ((boxes[:, None, 2:] / 2 - offsets.abs()) * cells + 0.5).clamp(0, 1).prod(-1)


def _directions(search: Tensor, template: Tensor) -> tuple[Tensor, Tensor]:
    """Unit vectors from the template's mean, so that what all tokens have in common counts for nothing."""
    mean = template.mean(1, keepdim=True)
    return functional.normalize(search - mean, dim=-1), functional.normalize(template - mean, dim=-1)


def _colours(features: Tensor) -> Tensor:
    """(B, tokens * 4, 3): the colours of each token's quarters."""
    return features[..., FrozenResNet18.features :].unflatten(-1, (3, 4)).mT.flatten(1, 2)


class Priors(nn.Module):
    """Marks the target in the template and its look-alikes in the search crop, and anchors the boxes."""

    template_points: Tensor
    quarters: Tensor
    search_points: Tensor

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.cells, self.scale = size.template_pixels // STRIDE, size.template_pixels / size.search_pixels
        self.box_embedding, self.likeness_embedding = nn.Linear(5, size.width), nn.Linear(12, size.width)
        # A ResNet's feature is centred on the first pixel of its cell.
        for name, n in (("template_points", self.cells), ("search_points", size.grid)):
            self.register_buffer(name, grid_centres(n, n) - 0.5 / n, persistent=False)
        quarters = self.template_points[:, None] + grid_centres(2, 2) / self.cells
        self.register_buffer("quarters", quarters.flatten(0, 1), persistent=False)

    def forward(self, tokens: Sequence[Tensor], features: Sequence[Tensor], box: Tensor) -> list[Tensor]:
        """Add to the (template, search) tokens. `features` are the backbone's, and `box` the template's."""
        offsets = self.template_points - box[:, None, :2]
        inside = _inside(offsets, box, self.cells)
        sides = (2 * box[:, None, 2:]).log().expand_as(offsets)
        marks = torch.cat([4 * inside[..., None] - 1, 4 * offsets, 2 * sides], -1)

        fixed_template, fixed_search = (each[..., : FrozenResNet18.features] for each in features)
        quarters_inside = _inside(self.quarters - box[:, None, :2], box, 2 * self.cells)
        by_colour = likeness(_colours(features[1]), _colours(features[0]), quarters_inside, COLOUR_SHARPNESS)
        hints = [
            likeness(*_directions(tokens[1], tokens[0]), inside, FEATURE_SHARPNESS),
            likeness(*_directions(fixed_search, fixed_template), inside, FEATURE_SHARPNESS),
            by_colour.view(len(box), -1, 8),
        ]
        return [
            tokens[0] + self.box_embedding(marks),
            tokens[1] + self.likeness_embedding(torch.cat(hints, -1)),
        ]

    def boxes(self, change: Tensor, template_box: Tensor) -> Tensor:
        """Each token's box: one of the template's size at that token, moved by the box head's output."""
        points, sides = torch.broadcast_tensors(self.search_points, self.scale * template_box[:, None, 2:])
        return moved(torch.cat([points, sides], -1), change * change.new_tensor([0.5, 0.5, 2, 2]))
