"""I3D (Carreira and Zisserman 2017): Inception-v1 with every kernel and pooling window extended in time."""

import torch
from torch import Tensor, nn

from baselines.models.feedforward import ConvNet


def _unit(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False),
        nn.BatchNorm3d(outputs, eps=1e-3),
        nn.ReLU(inplace=True),
    )


class Inception(nn.Module):
    """Four branches side by side. `first` and `second` are each the widths of a 1x1x1, then a 3x3x3 layer."""

    def __init__(
        self, inputs: int, direct: int, first: tuple[int, int], second: tuple[int, int], pooled: int
    ) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            [
                _unit(inputs, direct, 1),
                nn.Sequential(_unit(inputs, first[0], 1), _unit(*first, 3)),
                nn.Sequential(_unit(inputs, second[0], 1), _unit(*second, 3)),
                nn.Sequential(nn.MaxPool3d(3, 1, padding=1), _unit(inputs, pooled, 1)),
            ]
        )

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([branch(features) for branch in self.branches], dim=1)


class I3D(ConvNet):
    def __init__(self) -> None:
        super().__init__(
            nn.Sequential(
                _unit(3, 64, 7, stride=2),
                nn.MaxPool3d((1, 3, 3), (1, 2, 2), padding=(0, 1, 1)),
                _unit(64, 64, 1),
                _unit(64, 192, 3),
                nn.MaxPool3d((1, 3, 3), (1, 2, 2), padding=(0, 1, 1)),
                Inception(192, 64, (96, 128), (16, 32), 32),
                Inception(256, 128, (128, 192), (32, 96), 64),
                nn.MaxPool3d(3, 2, padding=1),
                Inception(480, 192, (96, 208), (16, 48), 64),
                Inception(512, 160, (112, 224), (24, 64), 64),
                Inception(512, 128, (128, 256), (24, 64), 64),
                Inception(512, 112, (144, 288), (32, 64), 64),
                Inception(528, 256, (160, 320), (32, 128), 128),
                nn.MaxPool3d(2, 2, ceil_mode=True),
                Inception(832, 256, (160, 320), (32, 128), 128),
                Inception(832, 384, (192, 384), (48, 128), 128),
                nn.AdaptiveAvgPool3d(1),
                nn.Flatten(),
                nn.Dropout(0.5),
                nn.Linear(1024, 1),
            )
        )
