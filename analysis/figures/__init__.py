"""The figures. Each takes `Results` and gives a matplotlib figure, or None where it has nothing to show.

With `narrow`, it is laid out for a phone.
"""

from collections.abc import Callable

from matplotlib.figure import Figure

from analysis.figures.accuracy import accuracy_figure
from analysis.figures.agreement import agreement_figure
from analysis.figures.confidence import confidence_figure
from analysis.figures.crossings import crossings_figure, encounters_figure
from analysis.figures.matrix import matrix_figure
from analysis.figures.scatter import scatter_figure
from analysis.figures.style import save_figure
from analysis.figures.thresholds import thresholds_figure
from analysis.stats.results import Results

# By the name of their files.
FIGURES: dict[str, Callable[[Results, bool], Figure | None]] = {
    "accuracy": accuracy_figure,
    "thresholds": thresholds_figure,
    "confidence": confidence_figure,
    "correlation": scatter_figure,
    "agreement": agreement_figure,
    "consistency": matrix_figure,
    "crossings": crossings_figure,
    "encounters": encounters_figure,
}
__all__ = [
    "FIGURES",
    "accuracy_figure",
    "agreement_figure",
    "confidence_figure",
    "thresholds_figure",
    "crossings_figure",
    "encounters_figure",
    "matrix_figure",
    "save_figure",
    "scatter_figure",
]
