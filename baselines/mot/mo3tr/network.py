"""The network: one frame and the tracks' histories in, an embedding, score and box per query out."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from baselines.detection.boxes import moved
from baselines.detection.layers import Places, mlp
from baselines.detection.positions import grid_centres
from baselines.mot.mo3tr.architecture import Architecture
from baselines.mot.mo3tr.encoder import Encoded, Encoder
from baselines.mot.mo3tr.layers import SpatialLayer
from baselines.mot.mo3tr.temporal import History, TemporalTransformer

OBJECT = 1  # the class that is tracked


class Guess(NamedTuple):
    """A logit (...) and a box (..., 4) for each query or token."""

    logits: Tensor
    boxes: Tensor


class Output(NamedTuple):
    """Along the query axis, `slots` track queries come first, then the initiation queries."""

    layers: Guess  # (decoder layers, B, queries)
    embeddings: Tensor  # (B, queries, width), from the last layer
    slots: int
    expected: Tensor | None  # (tracks, 4): the temporal transformer's boxes, when anchored
    proposals: Guess | None  # (B, tokens): the dense head's, with predicted initiation queries
    grid: tuple[int, int]  # the tokens' rows and columns


class Heads(nn.Module):
    """The one-layer class head and the three-layer box head."""

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.classes = nn.Linear(size.width, size.classes)
        self.box = mlp(size.width, size.width, size.width, 4)
        with torch.no_grad():
            self.classes.bias[OBJECT] -= 2  # most queries are background
            for parameter in self.box[-1].parameters():
                parameter.zero_()

    def forward(self, z: Tensor, reference: Tensor | None) -> Guess:
        scores, box = self.classes(z).float(), self.box(z).float()
        # The sigmoid of this logit is DETR's softmax probability of the class.
        others = torch.cat([scores[..., :OBJECT], scores[..., OBJECT + 1 :]], -1).logsumexp(-1)
        return Guess(
            scores[..., OBJECT] - others, box.sigmoid() if reference is None else moved(reference, box)
        )


class Glimpse(nn.Module):
    """Embeds the pixels around each reference box, and how near that box is to each edge of the frame."""

    POINTS, REACH = 10, 2.5  # samples along a side, which is this many box sizes long
    offsets: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        offsets = (grid_centres(self.POINTS, self.POINTS) - 0.5) * self.REACH
        self.register_buffer("offsets", offsets, persistent=False)
        self.embed = mlp(3 * self.POINTS**2 + 6, 2 * width, width)

    def forward(self, pixels: Tensor, boxes: Tensor) -> Tensor:
        centre, size = boxes.chunk(2, -1)
        points = torch.addcmul(2 * centre[:, :, None] - 1, 2 * size[:, :, None], self.offsets)
        patch = functional.grid_sample(pixels, points, align_corners=False).transpose(1, 2).flatten(2)
        edges = (torch.cat([centre / size, (1 - centre) / size], -1).clamp(-1, 2) - 2) * 2
        return 2 * self.embed(torch.cat([patch, edges, (8 * size).log()], -1))


class MO3TR(nn.Module):
    """Equation 1: z_t = f(track history, initiation queries, x_t). `Tracks` carries the state."""

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.size = size
        self.encoder = Encoder(size)
        self.temporal = TemporalTransformer(size)
        self.spatial = nn.ModuleList(
            SpatialLayer(size.width, size.heads, size.feedforward, size.dropout, size.anchored)
            for _ in range(size.decoder_layers)
        )
        self.norm = nn.LayerNorm(size.width)
        self.heads = Heads(size)
        if size.piq:
            self.proposal_heads = Heads(size)
            self.proposal_embedding = nn.Linear(size.width, size.width)
        else:
            self.initiation = nn.Embedding(size.queries, size.width)
        if size.anchored:
            self.glimpse = Glimpse(size.width)

    def forward(self, frames: Tensor, history: History, scene: Tensor, slot: Tensor, slots: int) -> Output:
        """Track m belongs to frame `scene[m]` of the uint8 (B, H, W, 3) batch, and is its query `slot[m]`."""
        image: Encoded = self.encoder(frames)
        z, position, reference, proposals = self._initiation_queries(image)
        embeddings, expected = self.temporal(history)

        def after_tracks(tracks: Tensor, others: Tensor, padding: float) -> Tensor:
            padded = others.new_full((len(others), slots, others.shape[-1]), padding)
            return torch.cat([padded.index_put((scene, slot), tracks.to(others.dtype)), others], 1)

        z = after_tracks(embeddings, z, 0)
        position = functional.pad(position, (0, 0, slots, 0))  # track queries have no positional part
        if reference is not None and expected is not None:
            reference = after_tracks(expected.detach(), reference, 0.5)
        mask = z.new_zeros(z.shape[:2])
        mask[:, :slots] = -math.inf
        mask[scene, slot] = z.new_zeros(())
        layers, z = self._decode(z, position, reference, mask[:, None, None], image)
        return Output(layers, z, slots, expected, proposals, image.grid)

    def _initiation_queries(self, image: Encoded) -> tuple[Tensor, Tensor, Tensor | None, Guess | None]:
        """Their content, positional part and reference boxes, and the proposals that they came from."""
        size, batch = self.size, len(image.tokens)
        if not size.piq:
            position = self.initiation.weight.expand(batch, -1, -1)
            if not size.anchored:
                return torch.zeros_like(position), position, None, None
            side = math.ceil(math.sqrt(size.queries))
            centres = grid_centres(side, side, position.device)[None, : size.queries]
            return position, torch.zeros_like(position), self._anchors(centres, image), None
        proposals = self.proposal_heads(image.tokens, self._anchors(image.centres, image))
        best = proposals.logits.topk(min(size.queries, image.tokens.shape[1])).indices[..., None]
        z = self.proposal_embedding(image.tokens.take_along_dim(best, 1))
        if size.anchored:
            return z, torch.zeros_like(z), proposals.boxes.detach().take_along_dim(best, 1), proposals
        return z, image.position.take_along_dim(best, 1), None, proposals

    def _anchors(self, centres: Tensor, image: Encoded) -> Tensor:
        batch, _, height, width = image.pixels.shape
        sides = [torch.full_like(centres[..., :1], self.size.object_size / n) for n in (width, height)]
        return torch.cat([centres, *sides], -1).expand(batch, -1, -1)

    def _decode(
        self, z: Tensor, position: Tensor, reference: Tensor | None, mask: Tensor, image: Encoded
    ) -> tuple[Guess, Tensor]:
        keys = image.tokens + image.position
        among_objects = on_input = None
        if reference is not None:
            # Averaging to the glimpse's spacing keeps sub-pixel positions, which skipping pixels would lose.
            spacing = max(1, round(self.size.object_size * Glimpse.REACH / Glimpse.POINTS))
            blurred = functional.avg_pool2d(image.pixels, spacing).contiguous()
        guesses = []
        for layer in self.spatial:
            assert isinstance(layer, SpatialLayer)
            if reference is not None:
                z = z + self.glimpse(blurred, reference)
                among_objects, on_input = (
                    Places(reference, reference[..., :2]),
                    Places(reference, image.centres),
                )
            z = layer.object_to_object(z, position, mask, among_objects)
            z = layer.object_to_input(z, position, keys, image.tokens, on_input)
            embeddings = self.norm(z)
            guesses.append(self.heads(embeddings, reference))
            if reference is not None:
                reference = guesses[-1].boxes.detach()
        return Guess(*map(torch.stack, zip(*guesses, strict=True))), embeddings
