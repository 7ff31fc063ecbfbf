"""How each size is trained: first the tracker on pairs, then the circuit on clips."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    """An example is one template and `frames` search crops of its video. The defaults are the paper's."""

    steps: int = 1_000_000
    optimizer: str = "adamw"  # or "soap"
    lr: float = 1e-4
    backbone_share: float = 0.1  # of the rate
    schedule: str = "halfway"  # a tenth of the rate from there on; or "linear"
    clip_norm: float | None = None
    batch_size: int = 38  # examples
    frames: int = 1
    in_order: bool = False  # the search crops are a clip, whose jitter drifts from one draw to another
    first_scored: int = 0  # of the search crops
    gap: int = 100  # the most frames between the template and a search crop
    span: int | None = None  # a clip is drawn from this many visible frames in a row
    shift: float = 1.5  # of a search crop's centre, in the target's mean sides
    rescale: float = 0.25  # the deviation of the logarithm of each side
    stretch: float = 0.0  # the same, for a search crop's own shape
    brightness: float = 0.2
    grey: float = 0.05
    stills: float = 0.0  # the share of examples that follow any box in one frame
    validate_every: int = 5_000
    validation_examples: int = 1_000


_PAPER = Recipe()
_PAPER_CLIPS = replace(
    _PAPER, batch_size=24, frames=8, in_order=True, first_scored=7, gap=48, validation_examples=500
)
_SMALL = Recipe(
    steps=10_000,
    optimizer="soap",
    lr=3e-3,
    schedule="linear",
    clip_norm=10.0,
    batch_size=8,
    frames=3,
    shift=1.0,
    stretch=0.1,
    brightness=0.1,
    stills=0.1,
    validate_every=1_000,
    validation_examples=200,
)
_SMALL_CLIPS = replace(
    _SMALL,
    steps=8_000,
    lr=6e-3,
    batch_size=6,
    frames=6,
    in_order=True,
    first_scored=1,
    span=12,
    stretch=0.0,
    stills=0.0,
    validation_examples=150,
)
RECIPES = {
    "transt": _PAPER,
    "transt-int": _PAPER_CLIPS,
    "transt-small": _SMALL,
    "transt-int-small": _SMALL_CLIPS,
}
CONTROLS = {
    "transt": _PAPER_CLIPS,
    # The rate that suits a new circuit would undo a trained tracker, and so flatter the circuit.
    "transt-small": replace(_SMALL_CLIPS, lr=1e-3),
}
"""The plain tracker, trained on for the circuit's steps on the circuit's clips."""
