"""What the agreement statistics return."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from analysis.stats.draws import Draws

KAPPA, PEARSON, SPEARMAN, WITHIN = "error_consistency", "pearson", "spearman", "pearson_within_label"
METRICS = (KAPPA, WITHIN, PEARSON, SPEARMAN)
TITLES = {
    KAPPA: "Error consistency κ",
    WITHIN: "Per-video r within labels",
    PEARSON: "Per-video r overall",
    SPEARMAN: "Spearman ρ overall",
}


@dataclass(frozen=True)
class Measure:
    """One statistic of one observer in one condition. Without `draws` it is undefined; `note` says why."""

    draws: Draws | None
    videos: np.ndarray  # Those that it rests on, as in `Panel.videos`.
    note: str = ""
    extras: Mapping[str, float] = field(default_factory=dict)  # Further columns of the agreement table.

    @property
    def value(self) -> float:
        return self.draws.value if self.draws else math.nan
