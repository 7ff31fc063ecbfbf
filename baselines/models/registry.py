"""Every built-in network by name. Importing this module does not import torch; building a network does.

A network maps float32 (batch, 3, frames, 32, 32) in 0-1 to one logit per video, (batch,). One set of
weights takes videos of every length.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError

if TYPE_CHECKING:
    from torch import nn

Builder = Callable[..., "nn.Module"]
Size = tuple[int, int]

_SIZE_ENDING = re.compile(r"(?:-([0-9]{1,9})ch)?(?:-([0-9]{1,9})x\2)?\Z")


@dataclass(frozen=True)
class ModelSpec:
    """What the commands need to know about a network before building it."""

    description: str
    build: Builder
    """Called with the number of frames, and whether to download the weights that it starts from."""
    size: Size | None = None
    """The channels and kernel width of a recurrent network, which a name can change: `int-24ch-5x5`."""
    learning_rate: float = 3e-4
    """Adam's rate under the paper's recipe: one of the five that the paper searches."""
    fast_rate: float | None = None
    """The fast recipe's peak, if another. In a cell it goes with 1 / √(inputs to a unit)."""
    pretraining: str | None = None
    """The data behind the weights that it starts from."""

    @property
    def recurrent(self) -> bool:
        return self.size is not None


def _builder(target: str, *passed: str, **options: object) -> Builder:
    """Defer the import of "module:callable". It gets `options`, and frames or pretrained if `passed`."""

    def build(frames: int, pretrained: bool, **changes: object) -> nn.Module:
        module, name = target.split(":")
        known = {"frames": frames, "pretrained": pretrained}
        factory = getattr(import_module(f"{__package__}.{module}"), name)
        return factory(**{key: known[key] for key in passed}, **options | changes)

    return build


def _int(
    description: str, fast_rate: float = 3e-3, channels: int = 32, kernel: int = 7, **options: object
) -> ModelSpec:
    build = _builder("int_circuit:InT", channels=channels, kernel=kernel, **options)
    return ModelSpec(description, build, (channels, kernel), fast_rate=fast_rate)


def _convgru(
    description: str, fast_rate: float = 1.5e-3, channels: int = 64, kernel: int = 7, **options: object
) -> ModelSpec:
    build = _builder("convgru:ConvGRU", channels=channels, kernel=kernel, **options)
    return ModelSpec(description, build, (channels, kernel), fast_rate=fast_rate)


def _video_resnets(name: str, title: str, description: str) -> dict[str, ModelSpec]:
    return {
        name: ModelSpec(f"{title}: {description}", _builder("resnets:from_scratch", family=name)),
        f"{name}-kinetics": ModelSpec(
            f'{title} from Kinetics-400 weights (the paper\'s "ImageNet {title}")',
            _builder("resnets:from_kinetics", "pretrained", family=name),
            pretraining="Kinetics-400",
        ),
        f"{name}-imagenet": ModelSpec(
            f"{title} from ResNet-18's kernels, inflated in time",
            _builder("resnets:from_imagenet", "pretrained", family=name),
            pretraining="ImageNet",
        ),
    }


def _timesformers(name: str, attention: str) -> dict[str, ModelSpec]:
    title = f"TimeSformer with {attention} space-time attention"
    divided = attention == "divided"
    return {
        name: ModelSpec(title, _builder("timesformer:TimeSformer", "frames", divided=divided)),
        f"{name}-imagenet": ModelSpec(
            f"{title}, from ViT-B/16",
            _builder("vit:from_vit", "frames", "pretrained", divided=divided),
            learning_rate=1e-4,
            pretraining="ImageNet",
        ),
    }


MODELS: dict[str, ModelSpec] = {
    "int": _int("InT circuit at the paper's size (32 channels, 7x7), read out at the goal"),
    "int-small": _int(
        "InT with 16 channels and 3x3 kernels; learns on a CPU", fast_rate=1e-2, channels=16, kernel=3
    ),
    "int-paper-readout": _int("InT with the paper's read-out", readout="paper"),
    "int-no-attention": _int("InT without attention", lesion="attention"),
    "int-no-inhibition": _int("InT without inhibition", lesion="inhibition"),
    "int-tanh": _int("InT with tanh for softplus", lesion="softplus"),
    "int-no-alpha": _int("InT without divisive inhibition (alpha = 0)", lesion="alpha"),
    "int-no-mu": _int("InT without subtractive inhibition (mu = 0)", lesion="mu"),
    "int-no-kappa": _int("InT without multiplicative excitation (kappa = 0)", lesion="kappa"),
    "int-no-gamma": _int("InT without additive excitation (gamma = 0)", lesion="gamma"),
    "convgru": _convgru("Convolutional GRU (64 channels, 7x7)"),
    "convgru-small": _convgru(
        "Convolutional GRU with 32 channels and 3x3 kernels; learns on a CPU", 4e-3, channels=32, kernel=3
    ),
    "convgru-paper-readout": _convgru("Convolutional GRU with the paper's read-out", readout="paper"),
    **_video_resnets("r3d", "R3D", "18-layer ResNet of 3D convolutions"),
    "r3d-no-stride": ModelSpec(
        "R3D at a quarter of the width that never downsamples", _builder("resnets:no_stride")
    ),
    "r3d-flow": ModelSpec("R3D on TV-L1 optic flow and one raw channel", _builder("resnets:on_flow")),
    **_video_resnets("mc3", "MC3", "3D convolutions first, then 2D"),
    **_video_resnets("r2plus1d", "R(2+1)D", "convolutions split into space, then time"),
    "i3d": ModelSpec("I3D: Inception-v1 with 3D convolutions", _builder("i3d:I3D")),
    **_timesformers("timesformer", "divided"),
    **_timesformers("timesformer-joint", "joint"),
}


def _base(name: str) -> str:
    """`name` without an ending that gives a size."""
    return _SIZE_ENDING.sub("", name, count=1)


def is_built_in(name: str) -> bool:
    """Whether `name` is that of a network in the registry, at any size."""
    return _base(name) in MODELS


def _entry(name: str) -> ModelSpec:
    if not is_built_in(name):
        near = get_close_matches(name.lower(), MODELS)
        hint = f" Did you mean {' or '.join(near)}?" if near else ""
        raise UserError(f"There is no network called {name!r}.{hint} `pathtracker models` lists them all.")
    return MODELS[_base(name)]


def _own_size(name: str) -> Size:
    if size := _entry(name).size:
        return size
    raise UserError(f"Only the recurrent networks take channels and a kernel, and {_base(name)} is not one.")


def _size(name: str, channels: int | None = None, kernel: int | None = None) -> Size:
    """What the arguments say, or else the name's ending, or else the registry."""
    own, ending = _own_size(name), _SIZE_ENDING.findall(name)[0]
    channels = whole_number("channels", int(ending[0] or own[0]) if channels is None else channels, 2, 512)
    kernel = whole_number("kernel", int(ending[1] or own[1]) if kernel is None else kernel, 1, 15)
    if kernel % 2 == 0:
        raise UserError(f"kernel must be odd, so that it has a centre, not {kernel}.")
    return channels, kernel


def sized_name(name: str, channels: int | None = None, kernel: int | None = None) -> str:
    """The one name of a network at this size, such as `int-small-24ch-5x5`. Its own size adds nothing."""
    if channels is None and kernel is None and (name in MODELS or not is_built_in(name)):
        return name
    if ":" in name:
        raise UserError(f"{name} takes no channels or kernel. Write a factory for each size.")
    (channels, kernel), own = _size(name, channels, kernel), _own_size(name)
    return _base(name) + f"-{channels}ch" * (channels != own[0]) + f"-{kernel}x{kernel}" * (kernel != own[1])


def model_spec(name: str) -> ModelSpec:
    """The registry's entry, at the size that the name gives, or a message that offers the nearest names."""
    spec = _entry(name)
    if name in MODELS:
        return spec
    (channels, kernel), (own_channels, own_kernel) = _size(name), _own_size(name)
    rate = (spec.fast_rate or spec.learning_rate) * (own_channels / channels) ** 0.5 * own_kernel / kernel
    build = partial(spec.build, channels=channels, kernel=kernel)
    return replace(spec, build=build, size=(channels, kernel), fast_rate=float(f"{rate:.2g}"))


def build_model(name: str, frames: int, pretrained: bool = True) -> nn.Module:
    """A new network for videos of `frames` frames.

    With `pretrained=False` nothing is downloaded: the architecture is the same, ready for saved weights.
    """
    return model_spec(name).build(frames, pretrained)
