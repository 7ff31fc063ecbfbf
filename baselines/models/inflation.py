"""Starting a video ResNet from an image ResNet (Carreira and Zisserman 2017).

Each kernel is repeated in time and divided by its length, so that on a still video every layer computes what
the image network's layer computes on the picture.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models import ResNet
from torchvision.models.video.resnet import Conv2Plus1D, VideoResNet


def widen_factorised(video: VideoResNet) -> None:
    """Give each of R(2+1)D's space-then-time pairs room for every kernel and its negative.

    A ReLU stands between the two halves; x = relu(x) - relu(-x) carries a kernel's output through it.
    """
    for pair in [video.stem, *(layer for layer in video.modules() if isinstance(layer, Conv2Plus1D))]:
        space, time = pair[0], pair[3]
        middle = max(space.out_channels, 2 * time.out_channels)
        pair[0] = _resized(space, space.in_channels, middle)
        pair[1] = nn.BatchNorm3d(middle)
        pair[3] = _resized(time, middle, time.out_channels)


def _resized(conv: Any, inputs: int, outputs: int) -> nn.Conv3d:
    return nn.Conv3d(inputs, outputs, conv.kernel_size, conv.stride, conv.padding, bias=False)


@torch.no_grad()
def inflate(still: ResNet, video: VideoResNet) -> None:
    """Fill every layer of `video` but the last from `still`."""
    *stem, stem_norm, _relu = video.stem
    _inflate_layer(still.conv1, still.bn1, stem, stem_norm)
    for stage in ("layer1", "layer2", "layer3", "layer4"):
        for source, block in zip(getattr(still, stage), getattr(video, stage), strict=True):
            layers = [(source.conv1, source.bn1, block.conv1), (source.conv2, source.bn2, block.conv2)]
            if block.downsample is not None:
                layers.append((source.downsample[0], source.downsample[1], block.downsample))
            for conv, norm, (target, target_norm, *_) in layers:
                parts = list(target) if isinstance(target, Conv2Plus1D) else [target]
                _inflate_layer(conv, norm, parts, target_norm)


def _inflate_layer(conv: nn.Conv2d, norm: nn.Module, parts: list[Any], target_norm: nn.Module) -> None:
    """`parts` is one convolution, or R(2+1)D's convolution in space, norm, ReLU and convolution in time."""
    target_norm.load_state_dict(norm.state_dict())
    if len(parts) == 1:
        _repeat_in_time(conv.weight, parts[0].weight)
        return
    space, _norm, _relu, time = parts
    count = conv.out_channels
    _repeat_in_time(torch.cat([conv.weight, -conv.weight]), space.weight[: 2 * count])
    # Spare middle channels keep their random kernels, but their weights in time start at zero.
    difference = torch.zeros(count, time.in_channels, 1, 1)
    difference[:, : 2 * count, 0, 0] = torch.cat([torch.eye(count), -torch.eye(count)], dim=1)
    _repeat_in_time(difference, time.weight)


def _repeat_in_time(kernel: Tensor, target: Tensor) -> None:
    target.copy_(kernel.unsqueeze(2) / target.shape[2])
