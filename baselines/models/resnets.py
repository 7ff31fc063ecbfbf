"""torchvision's 18-layer video ResNets (Tran et al. 2018) with one output, and the paper's variants."""

import torch
from torch import nn
from torchvision import models
from torchvision.models.video.resnet import BasicBlock, Conv3DSimple, VideoResNet

from baselines.models.feedforward import ConvNet, Normalize, downloading, hub_weights
from baselines.models.flow import FlowChannels
from baselines.models.inflation import inflate, widen_factorised

RESNET_18 = "timm/resnet18.a1_in1k"
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _video_resnet(family: str) -> VideoResNet:
    return models.get_model(f"{family}_18", num_classes=1)


def from_scratch(family: str) -> ConvNet:
    """`family` is "r3d", "mc3" or "r2plus1d"."""
    return ConvNet(_video_resnet(family))


def from_kinetics(family: str, pretrained: bool = True) -> ConvNet:
    """torchvision's Kinetics-400 weights under a new last layer."""
    body = _video_resnet(family)
    weights = models.get_model_weights(f"{family}_18").KINETICS400_V1
    if pretrained:
        advice = f"Without a network, put a copy of that file in {torch.hub.get_dir()}/checkpoints."
        with downloading(weights.url, advice):
            state = weights.get_state_dict(progress=False, check_hash=True, weights_only=True)
        body.load_state_dict(state | body.fc.state_dict(prefix="fc."))
    colours = weights.transforms()
    return ConvNet(body, Normalize(colours.mean, colours.std))


def from_imagenet(family: str, pretrained: bool = True) -> ConvNet:
    """ResNet-18's ImageNet kernels, inflated in time, under a new last layer."""
    body = _video_resnet(family)
    if family == "r2plus1d":
        widen_factorised(body)
    if pretrained:
        still = models.resnet18()
        still.load_state_dict(hub_weights(RESNET_18))
        inflate(still, body)
    return ConvNet(body, Normalize(IMAGENET_MEAN, IMAGENET_STD))


def on_flow() -> ConvNet:
    """R3D that sees optic flow in place of colour."""
    return ConvNet(_video_resnet("r3d"), FlowChannels())


def no_stride() -> ConvNet:
    """R3D at a quarter of the width, in which every layer keeps all frames and pixels."""
    width = 16
    layers: list[nn.Module] = [
        nn.Conv3d(3, width, (3, 7, 7), padding=(1, 3, 3), bias=False),
        nn.BatchNorm3d(width),
        nn.ReLU(inplace=True),
    ]
    for wider in (16, 16, 32, 32, 64, 64, 128, 128):
        shortcut = None
        if wider != width:
            shortcut = nn.Sequential(nn.Conv3d(width, wider, 1, bias=False), nn.BatchNorm3d(wider))
        layers.append(BasicBlock(width, wider, Conv3DSimple, downsample=shortcut))
        width = wider
    body = nn.Sequential(*layers, nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(width, 1))
    for layer in body.modules():
        if isinstance(layer, nn.Conv3d):
            nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    return ConvNet(body)
