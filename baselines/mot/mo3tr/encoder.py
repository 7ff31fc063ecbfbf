"""The backbone and the encoder: from frames to the feature map x_t."""

from collections import OrderedDict
from typing import NamedTuple

import torch
from torch import Tensor, nn

from baselines.detection.positions import grid_centres, grid_codes
from baselines.mot.mo3tr.architecture import Architecture
from baselines.mot.mo3tr.layers import EncoderLayer


class Encoded(NamedTuple):
    """A batch of frames, as the spatial transformer reads them."""

    pixels: Tensor  # (B, 3, H, W), normalised
    tokens: Tensor  # (B, rows * columns, width)
    position: Tensor  # (1, rows * columns, width)
    centres: Tensor  # (1, rows * columns, 2)
    grid: tuple[int, int]  # rows, columns


def _resnet50() -> nn.Module:
    from torchvision.models import resnet50
    from torchvision.ops import FrozenBatchNorm2d

    *stages, _pool, _classifier = resnet50(norm_layer=FrozenBatchNorm2d).named_children()
    return nn.Sequential(OrderedDict(stages))


def _patches(width: int) -> nn.Module:
    """One token for each 8 x 8 pixels, which sees the 16 x 16 around it."""
    return nn.Sequential(nn.Conv2d(3, 24, 4, 4), nn.ReLU(), nn.Conv2d(24, width, 4, 2, 1), nn.ReLU())


class Encoder(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        resnet = size.backbone == "resnet50"
        self.backbone = _resnet50() if resnet else _patches(size.width)
        self.input_projection = nn.Conv2d(2048 if resnet else size.width, size.width, 1)
        self.layers = nn.ModuleList(
            EncoderLayer(size.width, size.heads, size.feedforward, size.dropout)
            for _ in range(size.encoder_layers)
        )
        # DETR's weights expect ImageNet's statistics.
        mean, deviation = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]) if resnet else ([0.0] * 3, [0.4] * 3)
        self.register_buffer("mean", 255 * torch.tensor(mean)[:, None, None], persistent=False)
        self.register_buffer("deviation", 255 * torch.tensor(deviation)[:, None, None], persistent=False)

    def forward(self, frames: Tensor) -> Encoded:
        """`frames` is uint8 (B, H, W, 3)."""
        pixels = frames.permute(0, 3, 1, 2).float().sub_(self.mean).div_(self.deviation)
        features = self.input_projection(self.backbone(pixels))
        width, rows, columns = features.shape[1:]
        centres = grid_centres(rows, columns, frames.device)[None]
        position = grid_codes(rows, columns, width, frames.device)
        tokens = features.flatten(2).mT
        for layer in self.layers:
            tokens = layer(tokens, position)
        return Encoded(pixels, tokens, position, centres, (rows, columns))
