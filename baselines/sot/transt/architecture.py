"""The two sizes of TransT, as plain numbers that a run can store."""

from dataclasses import dataclass, replace

KIND = "transt"  # of its runs
STRIDE = 8  # pixels of a crop for each token


@dataclass(frozen=True)
class Architecture:
    """Everything needed to rebuild a network. The defaults are the paper's."""

    backbone: str = "resnet50"  # or "resnet18", which is frozen
    template_pixels: int = 128
    template_reach: float = 2.0  # a crop's side, in sides of a square target
    search_pixels: int = 256
    search_reach: float = 4.0
    exact_crops: bool = False  # shrink without aliasing, and place boxes by the pixel where a crop began
    width: int = 256
    heads: int = 8
    feedforward: int = 2048
    fusion_layers: int = 4
    dropout: float = 0.1
    anchored: bool = False  # work relative to each token, with the priors of priors.py
    circuit: bool = False
    circuit_channels: int = 32
    circuit_kernel: int = 5

    @property
    def grid(self) -> int:
        """Tokens along a side of the search crop."""
        return self.search_pixels // STRIDE


_PAPER = Architecture()
_SMALL = Architecture(
    backbone="resnet18",
    template_pixels=64,
    search_pixels=96,
    search_reach=3.0,
    exact_crops=True,
    width=64,
    heads=4,
    feedforward=128,
    fusion_layers=2,
    dropout=0.0,
    anchored=True,
    circuit_channels=8,
)
MODELS = {
    "transt": _PAPER,
    "transt-int": replace(_PAPER, circuit=True),
    "transt-small": _SMALL,
    "transt-int-small": replace(_SMALL, circuit=True),
}


def without_circuit(model: str) -> str:
    """The name of the plain tracker of a model's size."""
    return model.replace("-int", "")
