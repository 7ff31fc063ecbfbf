"""The network: a template and a search crop in, a score and a box for each search token out."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from baselines.detection.layers import mlp
from baselines.sot.transt.architecture import Architecture
from baselines.sot.transt.backbones import FrozenResNet18, ResNet50
from baselines.sot.transt.circuit import Circuit, Memory
from baselines.sot.transt.fusion import Fusion
from baselines.sot.transt.priors import Clues, Priors

TARGET, BACKGROUND = 0, 1  # the classes


class Template(NamedTuple):
    """The target as it first looked."""

    tokens: Tensor  # (B, tokens, width)
    clues: Clues | None  # in an anchored network


class Guess(NamedTuple):
    """For each search token, row by row."""

    logits: Tensor  # (B, tokens, 2)
    boxes: Tensor  # (B, tokens, 4)

    def scores(self) -> Tensor:
        """(B, tokens): the softmax probability of the target."""
        return (self.logits[..., TARGET] - self.logits[..., BACKGROUND]).sigmoid()


class TransT(nn.Module):
    """It keeps no state: the circuit's `Memory` goes in and comes out."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.size = size
        self.backbone = ResNet50() if size.backbone == "resnet50" else FrozenResNet18()
        self.input_projection = nn.Linear(self.backbone.channels, size.width)
        self.fusion = Fusion(size)
        self.classes, self.box = (mlp(size.width, size.width, size.width, outputs) for outputs in (2, 4))
        self.priors = Priors(size) if size.anchored else None
        self.circuit = Circuit(size, self.backbone.channels) if size.circuit else None
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]), persistent=False)
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225]), persistent=False)

    def see(self, crops: Tensor) -> Tensor:
        """The backbone's map of RGB crops (B, H, W, 3) in 0-1."""
        # Row by row, which is several times faster than three channels at a time.
        mean, deviation = (values.repeat(crops.shape[2], 1) for values in (self.mean, self.deviation))
        return self.backbone(((crops - mean) / deviation).permute(0, 3, 1, 2))

    def template(self, crops: Tensor, box: Tensor) -> Template:
        """`box` (B, 4) is the target's in each crop. Only an anchored network reads it."""
        seen = self.see(crops).flatten(1, 2)
        tokens, clues = self.input_projection(seen), None
        if self.priors:
            tokens, clues = self.priors.of_template(tokens, seen, box)
        return Template(self.fusion.prepared(tokens), clues)

    def forward(
        self, template: Template, search: Tensor, memory: Memory | None = None
    ) -> tuple[Guess, Memory | None]:
        """`search` is a map from `see`. With no `memory`, from `circuit.start`, it is the plain TransT."""
        seen, clues = search.flatten(1, 2), template.clues
        tokens = self.input_projection(seen)
        if self.priors and clues:
            tokens = self.priors.of_search(tokens, seen, clues)
        if self.circuit and memory:
            memory = self.circuit.bottom_up(memory, search)
            fused = self.fusion(template.tokens, tokens, self.circuit.modulation(memory))
            memory = self.circuit.top_down(memory, fused.query)
        else:
            fused = self.fusion(template.tokens, tokens)
        box = self.box(fused.tokens)
        boxes = self.priors.boxes(box, clues) if self.priors and clues else box.sigmoid()
        return Guess(self.classes(fused.tokens), boxes), memory
