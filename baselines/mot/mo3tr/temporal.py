"""The temporal transformer: from a track's history to the embedding expected in the next frame."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from baselines.detection.boxes import moved
from baselines.detection.layers import Layer, mlp
from baselines.detection.positions import sinusoids
from baselines.mot.mo3tr.architecture import HISTORY, Architecture

STRIDE = 8  # frames in which an object moves about its own size; keeps velocities near 1


class History(NamedTuple):
    """Right-aligned: the last slot is the previous frame, for every track. A blank slot is all zeros."""

    embeddings: Tensor  # (tracks, HISTORY, width)
    boxes: Tensor  # (tracks, HISTORY, 4)
    filled: Tensor  # (tracks, HISTORY) bool


class TemporalLayer(Layer):
    """Equation 2: the one query of each track attends over that track's slots."""

    def __init__(self, width: int, heads: int, feedforward: int, dropout: float) -> None:
        super().__init__(width, feedforward, dropout)
        self.heads = heads
        self.q_proj, self.out_proj = nn.Linear(width, width), nn.Linear(width, width)
        self.k_proj, self.v_proj = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.norm = nn.LayerNorm(width)

    def forward(self, query: Tensor, slots: Tensor, prior: Tensor | float) -> Tensor:
        # With one query, it is 30 times cheaper to project the query and the result than every slot.
        k, v = (linear.weight.unflatten(0, (self.heads, -1)) for linear in (self.k_proj, self.v_proj))
        q = self.q_proj(query).unflatten(-1, (self.heads, -1)) / math.sqrt(k.shape[1])
        weights = (torch.einsum("mhc,hcw->mhw", q, k).contiguous() @ slots.mT + prior).softmax(-1)
        recalled = torch.einsum("mhw,hcw->mhc", weights @ slots, v).flatten(1)
        return self.feed_forward(self.norm(query + self.dropout(self.out_proj(recalled))))


class TemporalTransformer(nn.Module):
    times: Tensor
    recency: Tensor

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.anchored = size.anchored
        self.layers = nn.ModuleList(
            TemporalLayer(size.width, size.heads, size.temporal_feedforward, size.dropout)
            for _ in range(size.temporal_layers)
        )
        # Frames before now: HISTORY ... 1 for the slots, then 0 for the query.
        self.register_buffer(
            "times", sinusoids(torch.arange(HISTORY, -1.0, -1), size.width), persistent=False
        )
        if size.anchored:
            self.register_buffer("recency", torch.logspace(0, -1.3, size.heads)[:, None], persistent=False)
            self.motion = nn.Linear(7, size.width, bias=False)
            self.gap = nn.Linear(2, size.width, bias=False)
            self.velocity = mlp(size.width, size.width, 2)
            nn.init.normal_(self.motion.weight, std=0.7)
            for parameter in self.velocity[-1].parameters():
                nn.init.zeros_(parameter)

    def forward(self, history: History) -> tuple[Tensor, Tensor | None]:
        """The expected embeddings (tracks, width) and, in an anchored network, boxes (tracks, 4)."""
        slots = history.embeddings + self.times[:-1]
        query = self.times[-1].expand(len(slots), -1)
        if not self.anchored:
            return self._attend(query, slots, 0.0), None
        index = torch.arange(HISTORY, device=slots.device)
        newest = (history.filled * index).amax(1, keepdim=True)
        last = history.boxes.take_along_dim(newest[..., None], 1)
        lag, gap = newest - index, (HISTORY - newest) / STRIDE
        slots = slots + self.motion(_motion(history, last, lag))
        prior = -(self.recency * lag.abs()[:, None] + 2 * ~history.filled[:, None]).clamp(max=20)
        expected = self._attend(query + self.gap(torch.cat([gap, gap.log()], -1)), slots, prior)
        shift = self.velocity(expected) * gap
        return expected, moved(last[:, 0], nn.functional.pad(shift, (0, 2)))

    def _attend(self, query: Tensor, slots: Tensor, prior: Tensor | float) -> Tensor:
        for layer in self.layers:
            query = layer(query, slots, prior)
        return query


def _motion(history: History, last: Tensor, lag: Tensor) -> Tensor:
    """(tracks, HISTORY, 7): each slot's offset from the newest box, mean velocity since, step, and a 1."""
    filled = history.filled[..., None]
    offset = (last[..., :2] - history.boxes[..., :2]) / last[..., 2:]
    step = nn.functional.pad(-offset.diff(dim=1) * filled[:, :-1], (0, 0, 1, 0))
    velocity = offset / lag.clamp(min=1)[..., None]
    features = torch.cat([offset / 4, STRIDE * velocity, STRIDE * step, filled], -1)
    return features.clamp(-4, 4) * filled
