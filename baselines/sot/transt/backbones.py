"""From normalised crops (B, 3, H, W) to a map of features, one for each 8 x 8 pixels."""

from collections import OrderedDict
from functools import cache

import torch
import xxhash
from torch import Tensor, nn
from torch.nn import functional

from baselines.models.feedforward import hub_weights
from pathtracker.support.errors import UserError

RESNET50, RESNET18 = "timm/resnet50.a1_in1k", "timm/resnet18.a1_in1k"
RESNET18_CHECKSUM = "fe94ab10088b11e5"
"""Of the tensors that are used. Runs do not store them, so other values would silently spoil every run."""


class ResNet50(nn.Module):
    """Through its third stage, which keeps the second's resolution."""

    channels = 1024

    def __init__(self) -> None:
        from torchvision.models import resnet50

        super().__init__()
        whole = resnet50()
        first = whole.layer3[0]
        first.conv2.stride = first.downsample[0].stride = (1, 1)
        first.conv2.dilation = first.conv2.padding = (2, 2)  # The authors dilate no later block.
        *stages, _layer4, _pool, _classifier = whole.named_children()
        self.body = nn.Sequential(OrderedDict(stages))

    def load_imagenet(self) -> None:
        weights = hub_weights(RESNET50)
        self.body.load_state_dict({name: weights[name] for name in self.body.state_dict()})

    def forward(self, pixels: Tensor) -> Tensor:
        return self.body(pixels).permute(0, 2, 3, 1)


class _Folded(nn.Module):
    """A fixed convolution and its batch norm as one. Its weights are in no state dict."""

    weight: Tensor
    bias: Tensor

    def __init__(self, conv: str, norm: str, stride: int = 1) -> None:
        super().__init__()
        self.stride, weights = stride, _resnet18_weights()
        gain = weights[f"{norm}.weight"] * torch.rsqrt(weights[f"{norm}.running_var"] + 1e-5)
        kernel = weights[f"{conv}.weight"] * gain[:, None, None, None]
        bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
        # Dead channels leave denormal numbers, which are very slow on a CPU.
        kernel, bias = (functional.hardshrink(values, 1e-12) for values in (kernel, bias))
        self.register_buffer("weight", kernel.to(memory_format=torch.channels_last), persistent=False)
        self.register_buffer("bias", bias, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return functional.conv2d(x, self.weight, self.bias, self.stride, self.weight.shape[-1] // 2)


class _Block(nn.Module):
    def __init__(self, name: str, stride: int = 1) -> None:
        super().__init__()
        self.first = _Folded(f"{name}.conv1", f"{name}.bn1", stride)
        self.second = _Folded(f"{name}.conv2", f"{name}.bn2")
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1:
            self.shortcut = _Folded(f"{name}.downsample.0", f"{name}.downsample.1", stride)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(self.shortcut(x)).relu_()


class FrozenResNet18(nn.Module):
    """ImageNet's first three blocks of eight, followed by each token's 2 x 2 mean colours."""

    features, colours = 128, 12
    channels = features + colours

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_Folded("conv1", "bn1", 2), nn.MaxPool2d(3, 2, 1), nn.ReLU(inplace=True))
        self.blocks = nn.Sequential(_Block("layer1.0"), _Block("layer1.1"), _Block("layer2.0", 2))

    @torch.no_grad()
    def forward(self, pixels: Tensor) -> Tensor:
        features = self.blocks(self.stem(pixels)).permute(0, 2, 3, 1)
        # The root keeps a few strong channels from deciding every comparison.
        features = functional.layer_norm(features.sqrt(), [self.features])
        colours = functional.pixel_unshuffle(functional.avg_pool2d(pixels, 4), 2)
        return torch.cat([features, colours.permute(0, 2, 3, 1)], -1)


@cache
def _resnet18_weights() -> dict[str, Tensor]:
    used = ("conv1", "bn1", "layer1", "layer2.0")
    weights = {name: value for name, value in sorted(hub_weights(RESNET18).items()) if name.startswith(used)}
    found = xxhash.xxh3_64_hexdigest(b"".join(value.numpy().tobytes() for value in weights.values()))
    if found != RESNET18_CHECKSUM:
        raise UserError(
            f"The copy of {RESNET18} holds other weights than the small trackers are built on ({found}). "
            f"Fetch it again with `hf download {RESNET18} --force-download`."
        )
    return weights
