"""Attention, and the parts that transformer layers are built from."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers with a ReLU between each two."""
    layers: list[nn.Module] = []
    for inputs, outputs in zip(widths, widths[1:], strict=False):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class Places(NamedTuple):
    """Where the queries and keys of one attention lie in the frame."""

    boxes: Tensor  # (B, queries, 4)
    centres: Tensor  # (B or 1, keys, 2)
    prior: Tensor | None = None  # `Attention.prior` of these places, where they never change


class Attention(nn.Module):
    """Multi-head attention.

    When `anchored`, each head prefers keys near the query's box, at its own range, and also reports the
    direction in which it found them. In training, `dropout` of the attention weights are left out.
    """

    closeness: Tensor

    def __init__(self, width: int, heads: int, anchored: bool = False, dropout: float = 0.0) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (nn.Linear(width, width) for _ in range(4))
        if anchored:
            self.register_buffer(
                "closeness", torch.logspace(0.6, -1.3, heads)[:, None, None], persistent=False
            )
            self.direction = nn.Linear(2 * heads, width, bias=False)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        mask: Tensor | None = None,
        places: Places | None = None,
    ) -> Tensor:
        """`mask` (B, 1, 1, keys) is added to the logits."""
        q, k, v = (
            x.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for x in (self.q_proj(query), self.k_proj(key), self.v_proj(value))
        )
        dropout = self.dropout if self.training else 0.0
        if places is None:
            return self._merge(functional.scaled_dot_product_attention(q, k, v, mask, dropout))
        prior = self.prior(places) if places.prior is None else places.prior
        logits = (q / math.sqrt(q.shape[-1])) @ k.mT + (prior if mask is None else prior + mask)
        weights = functional.dropout(logits.softmax(-1), dropout)
        centre, size = places.boxes[:, None].chunk(2, -1)
        offsets = ((weights.flatten(1, 2) @ places.centres).unflatten(1, (self.heads, -1)) - centre) / size
        return self._merge(weights @ v) + self.direction(offsets.transpose(1, 2).flatten(2))

    def prior(self, places: Places) -> Tensor:
        """(B, heads, queries, keys): what each head adds to its logits for a key's distance."""
        centre, size = places.boxes[:, None].chunk(2, -1)
        keys = places.centres[:, None]
        x, y = ((keys[..., None, :, i] - centre[..., i, None]) / size[..., i, None] for i in range(2))
        # The floor keeps far keys from underflowing into denormal numbers, which are very slow on a CPU.
        return (-self.closeness * (x * x + y * y)).clamp_(min=-20)

    def _merge(self, heads: Tensor) -> Tensor:
        return self.out_proj(heads.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """What every layer ends with: a residual feed-forward block and a norm."""

    def __init__(self, width: int, feedforward: int, dropout: float) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(width, feedforward), nn.Linear(feedforward, width)
        self.final_layer_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def feed_forward(self, x: Tensor) -> Tensor:
        return self.final_layer_norm(x + self.dropout(self.fc2(self.dropout(self.fc1(x).relu()))))
