"""From a recurrent network's last state to one logit per video."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pathtracker.stimuli.render import BLUE


class PaperReadout(nn.Module):
    """logit = D(mean over pixels of K ∗ [R e, the first frame's blue channel]), where e is the last map."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.R = nn.Linear(channels, 1)
        self.K = nn.Conv2d(2, 1, 5, padding=2)
        self.D = nn.Linear(1, 1)

    def forward(self, state: tuple[Tensor, ...], videos: Tensor) -> Tensor:
        maps = torch.stack([self.R(state[-1])[..., 0], videos[:, BLUE, 0]], dim=1)
        return self.D(self.K(maps).mean((2, 3)))[:, 0]


class GoalReadout(nn.Module):
    """Pools every state map at the goal marker, found in the video's own blue channel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(channels)
        self.linear = nn.Linear(channels, 1)

    def forward(self, state: tuple[Tensor, ...], videos: Tensor) -> Tensor:
        ring = torch.maximum(videos[:, BLUE, :1], videos[:, BLUE, -1:])  # A dot may hide a part in one frame.
        neighbours = F.avg_pool2d(ring, 3, stride=1, padding=1, divisor_override=1)
        centre = (4 * neighbours).flatten(1).softmax(dim=1)[..., None]
        pooled = torch.cat([(centre * maps.flatten(1, 2)).sum(dim=1) for maps in state], dim=1)
        return self.linear(self.norm(pooled))[:, 0]
