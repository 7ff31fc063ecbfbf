"""What the feed-forward networks share: preparing their input, and fetching the weights they start from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from pathtracker.support.errors import UserError


class Normalize(nn.Module):
    """The colour statistics that pretrained weights expect, on (batch, 3, frames, height, width)."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(3, 1, 1, 1))

    def forward(self, videos: Tensor) -> Tensor:
        return (videos - self.mean) / self.std


class ConvNet(nn.Module):
    """`prepare`, then a `body` of 3D convolutions with one output."""

    def __init__(self, body: nn.Module, prepare: nn.Module | None = None) -> None:
        super().__init__()
        self.prepare = nn.Identity() if prepare is None else prepare
        self.body = body

    def forward(self, videos: Tensor) -> Tensor:
        videos = self.prepare(videos)
        if videos.device.type in ("cpu", "cuda"):
            # cuDNN and oneDNN compute channels-last, and every layer keeps the layout that it is given.
            videos = videos.contiguous(memory_format=torch.channels_last_3d)
        return self.body(videos).flatten()


@contextmanager
def downloading(source: str, advice: str) -> Iterator[None]:
    """Turn a failed download into one message."""
    try:
        yield
    except Exception as error:  # The clients raise from urllib, httpx, zipfile and their own hierarchies.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(f"Could not get the pretrained weights from {source}: {reason}\n{advice}") from error


def hub_weights(repository: str) -> dict[str, Tensor]:
    """The tensors of a model on the Hugging Face Hub, which caches them."""
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise UserError("ImageNet weights need an extra: pip install 'pathtracker[pretrained]'") from None
    advice = (
        f"Without a network, run `hf download {repository}` elsewhere and set HF_HOME to a copy of its cache."
    )
    with downloading(repository, advice):
        return load_file(hf_hub_download(repository, "model.safetensors"))
