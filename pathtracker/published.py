"""The accuracies of the PathTracker paper's figure 3, quoted for comparison with original-design data.

Linsley, Malik, Kim, Govindarajan, Mingolla and Serre, "Tracking Without Re-recognition in Humans and
Machines", NeurIPS 2021 (arXiv 2105.13351). People's values and 99% bands are from the authors' data. Models'
values are read off the figure, to about one point; each network was trained on the paper's "14 distractors".
"""

from itertools import product
from typing import NamedTuple

SOURCE = "Linsley et al. 2021, figure 3"
HUMAN = "human"
# The paper's videos with "14" and "25" distractors hold one dot more than their name says.
DISTRACTORS_AS_PRINTED = {1: 1, 15: 14, 26: 25}
CONDITIONS = tuple(product((32, 64), DISTRACTORS_AS_PRINTED))  # (frames, distractors)

# Percent, in the order of CONDITIONS.
_PEOPLE = (
    (91.33, 79.92, 97.73),
    (90.15, 78.79, 97.73),
    (89.55, 85.41, 94.17),
    (96.17, 92.86, 98.81),
    (87.51, 79.76, 94.35),
    (86.41, 79.17, 91.67),
)
# Keyed by our model's name. The paper's "ImageNet" ResNets are torchvision's Kinetics-400 weights.
_MODELS = {
    "int": ("InT", (93, 92, 90, 94, 92, 90)),
    "r3d-kinetics": ("ImageNet R3D", (89, 87, 85, 64, 63, 62)),
    "r2plus1d-kinetics": ("ImageNet R(2+1)D", (90, 87, 85, 70, 64, 64)),
    "r3d-no-stride": ("No Stride R3D", (88, 86, 84, 50, 50, 51)),
    "mc3-kinetics": ("ImageNet MC3", (87, 83, 81, 64, 61, 61)),
    "mc3": ("MC3", (83, 83, 82, 61, 60, 60)),
    "r3d": ("R3D", (88, 82, 80, 63, 62, 62)),
    "timesformer-imagenet": ("ImageNet TimeSformer", (79, 79, 79, 62, 61, 60)),
    "r2plus1d": ("R(2+1)D", (83, 78, 78, 65, 64, 64)),
    "sort": ("SORT Kalman", (97, 64, 54, 96, 62, 52)),
    "r3d-flow": ("R3D Optic Flow", (71, 62, 59, 50, 50, 50)),
    "timesformer": ("TimeSformer", (54, 60, 52, 50, 50, 50)),
    "convgru": ("Conv-GRU", (50, 50, 50, 50, 50, 50)),
}
# The paper's recurrent networks with its own read-out have the same published values.
_MODELS |= {f"{model}-paper-readout": _MODELS[model] for model in ("int", "convgru")}


class Published(NamedTuple):
    """One value of the figure, as a share of 1. Only people have a band."""

    name: str
    accuracy: float
    low99: float | None = None
    high99: float | None = None


FIGURE_3: dict[tuple[int, int], dict[str, Published]] = {
    condition: {HUMAN: Published("Human", *(round(percent / 100, 4) for percent in _PEOPLE[i]))}
    | {model: Published(name, percents[i] / 100) for model, (name, percents) in _MODELS.items()}
    for i, condition in enumerate(CONDITIONS)
}


def published_accuracy(
    design: str | None, distractors: int | None, frames: int | None, speed: float | None = None
) -> dict[str, Published]:
    """The paper's values for a condition, by our model's name or HUMAN; empty where it has none."""
    if design != "original" or speed not in (None, 1) or frames is None or distractors is None:
        return {}
    return FIGURE_3.get((frames, distractors), {})
