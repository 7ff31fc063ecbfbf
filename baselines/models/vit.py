"""Starting a TimeSformer from ViT-B/16, so that at first it sees each frame as the image network would."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from baselines.models.feedforward import Normalize, hub_weights
from baselines.models.timesformer import DividedBlock, TimeSformer

VIT_B_16 = "google/vit-base-patch16-224"
BLOCK_NAMES = {
    "attention.norm": ["layernorm_before"],
    "attention.qkv": [f"attention.attention.{part}" for part in ("query", "key", "value")],
    "attention.out": ["attention.output.dense"],
    "mlp.0": ["layernorm_after"],
    "mlp.1": ["intermediate.dense"],
    "mlp.3": ["output.dense"],
}


def from_vit(frames: int, divided: bool = True, pretrained: bool = True) -> TimeSformer:
    """Frames are not enlarged: each is 2x2 patches of 16 pixels."""
    colours = Normalize((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))
    model = TimeSformer(frames, divided, patch=16, width=768, depth=12, heads=12, prepare=colours)
    if pretrained:
        load_vit(model, hub_weights(VIT_B_16))
    return model


@torch.no_grad()
def load_vit(model: TimeSformer, vit: dict[str, Tensor]) -> None:
    """Fill every layer but the last from a ViT's tensors, named as on the Hugging Face Hub."""
    places = vit["vit.embeddings.position_embeddings"][0]
    model.summary.copy_(vit["vit.embeddings.cls_token"] + places[0])
    grid = places[1:].T.unflatten(1, (math.isqrt(len(places) - 1), -1))[None]
    grid = functional.interpolate(grid, size=math.isqrt(len(model.space)), mode="bicubic")
    model.space.copy_(grid[0].flatten(1).T)
    model.time.zero_()
    for kind in ("weight", "bias"):
        embed = model.embed.get_parameter(kind)
        embed.copy_(vit[f"vit.embeddings.patch_embeddings.projection.{kind}"].view_as(embed))
        model.norm.get_parameter(kind).copy_(vit[f"vit.layernorm.{kind}"])
        for depth, block in enumerate(model.blocks):
            for ours, theirs in BLOCK_NAMES.items():
                parts = [vit[f"vit.encoder.layer.{depth}.{name}.{kind}"] for name in theirs]
                block.get_parameter(f"{ours}.{kind}").copy_(torch.cat(parts))
    for block in model.blocks:
        if isinstance(block, DividedBlock):
            # Attention over time starts as a copy of attention over space, with its output at zero.
            block.time_attention.load_state_dict(block.attention.state_dict())
            block.time_out.weight.zero_()
