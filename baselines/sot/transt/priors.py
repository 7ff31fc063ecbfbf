"""What the small size is told, and the paper's size has to learn over a million steps."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from baselines.detection.boxes import moved
from baselines.detection.positions import grid_centres
from baselines.sot.transt.architecture import STRIDE, Architecture
from baselines.sot.transt.backbones import FrozenResNet18

FEATURE_SHARPNESS, COLOUR_SHARPNESS = 4.0, 5.0


class Density:
    """Gaussian kernel densities of a template's vectors (B, T, C): of the target's, and of the others.

    `inside` (B, T) is each vector's share in the target.
    """

    def __init__(self, vectors: Tensor, inside: Tensor, sharpness: float) -> None:
        # With two more channels, -sharpness * |x - vector|² is a single product.
        lengths = vectors.square().sum(-1, keepdim=True)
        self._keys = sharpness * torch.cat([2 * vectors, -torch.ones_like(lengths), -lengths], -1)
        self._shares = functional.normalize(torch.stack([inside, 1 - inside], 1), p=1, dim=-1)

    def __call__(self, x: Tensor) -> Tensor:
        """(B, S, C) -> (B, S, 2): logarithms, scaled to a few units around 0."""
        lengths = x.square().sum(-1, keepdim=True)
        exponents = self._keys @ torch.cat([x, lengths, torch.ones_like(lengths)], -1).mT
        # The floor keeps distant pairs from underflowing into denormal numbers.
        return (self._shares @ exponents.clamp_(min=-20).exp_() + 1e-4).log().mT / 2 + 3


class DirectionDensity(Density):
    """Of unit vectors from the template's mean, so that what all tokens have in common counts for nothing."""

    def __init__(self, vectors: Tensor, inside: Tensor) -> None:
        self._mean = vectors.mean(1, keepdim=True)
        super().__init__(functional.normalize(vectors - self._mean, dim=-1), inside, FEATURE_SHARPNESS)

    def __call__(self, x: Tensor) -> Tensor:
        return super().__call__(functional.normalize(x - self._mean, dim=-1))


class Clues(NamedTuple):
    """What the priors keep of a template."""

    tokens: Density
    features: Density
    colours: Density
    anchors: Tensor  # (B, search tokens, 4): a box of the target's size at each token


def _inside(offsets: Tensor, boxes: Tensor, cells: int) -> Tensor:
    """(B, n): the share of each cell that is in the box, from the cells' offsets (B, n, 2) to its centre."""
    return ((boxes[:, None, 2:] / 2 - offsets.abs()) * cells + 0.5).clamp(0, 1).prod(-1)


def _parted(seen: Tensor) -> tuple[Tensor, Tensor]:
    """The backbone's features, and the colours of each token's quarters, (B, tokens * 4, 3)."""
    features, colours = seen.split([FrozenResNet18.features, FrozenResNet18.colours], -1)
    return features, colours.unflatten(-1, (3, 4)).mT.flatten(1, 2)


class Priors(nn.Module):
    """Marks the target in the template and its look-alikes in the search crop, and anchors the boxes."""

    template_points: Tensor
    quarters: Tensor
    search_points: Tensor
    reach: Tensor

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.cells, self.scale = size.template_pixels // STRIDE, size.template_pixels / size.search_pixels
        self.box_embedding, self.likeness_embedding = nn.Linear(5, size.width), nn.Linear(12, size.width)
        # A ResNet's feature is centred on the first pixel of its cell.
        for name, n in (("template_points", self.cells), ("search_points", size.grid)):
            self.register_buffer(name, grid_centres(n, n) - 0.5 / n, persistent=False)
        quarters = self.template_points[:, None] + grid_centres(2, 2) / self.cells
        self.register_buffer("quarters", quarters.flatten(0, 1), persistent=False)
        self.register_buffer("reach", torch.tensor([0.5, 0.5, 2, 2]), persistent=False)

    def of_template(self, tokens: Tensor, seen: Tensor, box: Tensor) -> tuple[Tensor, Clues]:
        """The tokens, told where they lie in the target's `box`. `seen` is the backbone's output."""
        offsets = self.template_points - box[:, None, :2]
        inside = _inside(offsets, box, self.cells)
        features, colours = _parted(seen)
        clues = Clues(
            DirectionDensity(tokens, inside),
            DirectionDensity(features, inside),
            Density(
                colours, _inside(self.quarters - box[:, None, :2], box, 2 * self.cells), COLOUR_SHARPNESS
            ),
            torch.cat(torch.broadcast_tensors(self.search_points, self.scale * box[:, None, 2:]), -1),
        )
        sides = (2 * box[:, None, 2:]).log().expand_as(offsets)
        marks = torch.cat([4 * inside[..., None] - 1, 4 * offsets, 2 * sides], -1)
        return tokens + self.box_embedding(marks), clues

    def of_search(self, tokens: Tensor, seen: Tensor, clues: Clues) -> Tensor:
        """The tokens, told how much they look like the target and like its surroundings."""
        features, colours = _parted(seen)
        by_colour = clues.colours(colours).reshape(len(tokens), -1, 8)
        likeness = torch.cat([clues.tokens(tokens), clues.features(features), by_colour], -1)
        return tokens + self.likeness_embedding(likeness)

    def boxes(self, change: Tensor, clues: Clues) -> Tensor:
        """Each token's anchor, moved by the box head's output."""
        return moved(clues.anchors, change * self.reach)
