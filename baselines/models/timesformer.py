"""TimeSformer (Bertasius, Wang and Torresani 2021), with divided or joint space-time attention.

Patch tokens are laid out (batch, frames, patches, width); the class token is (batch, 1, width).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pathtracker.stimuli.settings import SIZE

NORM_EPSILON = 1e-6
SHORT_SEQUENCE = 128  # Up to this many tokens, plain products train faster on a CPU than fused attention.
MOST_SEQUENCES = 65_535  # The most that one launch of CUDA's fused attention takes.


class Attention(nn.Module):
    """Layer norm, then multi-head self-attention within each sequence of (sequences, tokens, width)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width, eps=NORM_EPSILON)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        if len(tokens) > MOST_SEQUENCES:
            return torch.cat([self(part) for part in tokens.split(MOST_SEQUENCES)])
        parts = self.qkv(self.norm(tokens)).unflatten(2, (3, self.heads, -1)).unbind(2)
        query, key, value = (part.transpose(1, 2) for part in parts)
        if tokens.is_cpu and tokens.shape[1] <= SHORT_SEQUENCE:
            heard = (query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1) @ value
        else:
            heard = functional.scaled_dot_product_attention(query, key, value)
        return self.out(heard.transpose(1, 2).flatten(2))


class JointBlock(nn.Module):
    """Every token attends to every other."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention = Attention(width, heads)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width, eps=NORM_EPSILON),
            nn.Linear(width, 4 * width),
            nn.GELU(),
            nn.Linear(4 * width, width),
        )

    def attend(self, summary: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        heard = self.attention(torch.cat([summary, tokens.flatten(1, 2)], dim=1))
        return summary + heard[:, :1], tokens + heard[:, 1:].view_as(tokens)

    def forward(self, summary: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        summary, tokens = self.attend(summary, tokens)
        return summary + self.mlp(summary), tokens + self.mlp(tokens)


class DividedBlock(JointBlock):
    """A token attends to its own place in every frame, then to the rest of its own frame."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__(width, heads)
        self.time_attention = Attention(width, heads)
        self.time_out = nn.Linear(width, width)

    def attend(self, summary: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        batch, frames, patches, _ = tokens.shape
        heard = self.time_out(self.time_attention(tokens.transpose(1, 2).flatten(0, 1)))
        tokens = tokens + heard.unflatten(0, (batch, patches)).transpose(1, 2)
        # Each frame gets a copy of the class token, and the copies are averaged afterwards.
        by_frame = torch.cat([summary[:, None].expand(-1, frames, -1, -1), tokens], dim=2)
        heard = self.attention(by_frame.flatten(0, 1)).view_as(by_frame)
        return summary + heard[:, :, :1].mean(1), tokens + heard[:, :, 1:]


class TimeSformer(nn.Module):
    """The defaults are the PathTracker paper's. For other lengths the time embedding is stretched."""

    def __init__(
        self,
        frames: int,
        divided: bool = True,
        patch: int = 8,
        width: int = 64,
        depth: int = 4,
        heads: int = 4,
        prepare: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.patch = patch
        self.prepare = nn.Identity() if prepare is None else prepare
        self.embed = nn.Linear(3 * patch * patch, width)
        self.summary = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.space = nn.Parameter(0.02 * torch.randn((SIZE // patch) ** 2, width))
        self.time = nn.Parameter(0.02 * torch.randn(frames, width))
        block = DividedBlock if divided else JointBlock
        self.blocks = nn.ModuleList(block(width, heads) for _ in range(depth))
        self.norm = nn.LayerNorm(width, eps=NORM_EPSILON)
        self.head = nn.Linear(width, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=0.02)
                nn.init.zeros_(layer.bias)

    def forward(self, videos: Tensor) -> Tensor:
        batch, _, frames = videos.shape[:3]
        grid = self.prepare(videos).unflatten(4, (-1, self.patch)).unflatten(3, (-1, self.patch))
        patches = grid.permute(0, 2, 3, 5, 1, 4, 6).flatten(4).flatten(2, 3)
        time: Tensor = self.time
        if frames != len(time):
            time = functional.interpolate(time.T[None], size=frames, mode="linear", align_corners=True)[0].T
        tokens = self.embed(patches) + self.space + time[:, None]
        summary = self.summary.expand(batch, -1, -1)
        for block in self.blocks:
            summary, tokens = block(summary, tokens)
        return self.head(self.norm(summary)).flatten()
