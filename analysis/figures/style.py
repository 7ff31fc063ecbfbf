"""Colours, type, marks and the notes that all figures share."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.stats.results import Results
from analysis.trials.observers import Group
from pathtracker.support.files import PathLike, written_aside
from pathtracker.support.wording import listed

TEXT, SMALL = 7.5, 7.0  # Points. No text is smaller, so that it can be read in print and on a phone.
INK, MUTED, BAND, GRID = "#1a1a1a", "#666666", "#d9d9d9", "#ececec"
DASHED: dict[str, Any] = {"color": MUTED, "lw": 0.6, "ls": "--"}  # Chance, or no agreement.
# Okabe and Ito's and Paul Tol's colour-blind-safe hues. Every mark is also named where it stands.
_HUES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#332288", "#56b4e9", "#882255", "#999933")
_QUICK_PNG: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}}
_RC: dict[Any, Any] = {
    "font.size": TEXT,
    "axes.titlesize": SMALL,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    "text.hinting": "no_hinting",  # It only helps at a low resolution, and takes a sixth of the drawing time.
    "text.parse_math": False,  # An observer's name may hold dollar signs.
    "text.usetex": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """Our settings for the time of a call, leaving the user's own as they were."""
    with mpl.rc_context(_RC), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def colours(groups: Sequence[Group]) -> dict[str, str]:
    """A colour for each group and its members. Past nine models the hues return darker, then lighter."""
    palette: dict[str, str] = {}
    models = count()
    for group in groups:
        colour = INK if group.kind == "human" else MUTED
        if group.kind == "model":
            lap, hue = divmod(next(models), len(_HUES))
            toward, amount = ((0, 0), (0, 0.4), (1, 0.3), (0, 0.2))[lap % 4]
            colour = to_hex(tuple(np.array(to_rgb(_HUES[hue])) * (1 - amount) + toward * amount))
        palette |= dict.fromkeys([group.name, *group.members], colour)
    return palette


def mark(marker: str, label: str, colour: str = INK, hollow: bool = False, size: float = 4.5) -> Line2D:
    """A legend entry."""
    face = "white" if hollow else colour
    return Line2D([], [], ls="", marker=marker, ms=size, mew=0.8, color=colour, mfc=face, label=label)


def line(label: str, style: dict[str, Any]) -> Line2D:
    """A legend entry."""
    return Line2D([], [], label=label, **style)


def interval_entry(value: str) -> Line2D:
    """The legend entry for `dots_with_intervals`."""
    return line(f"{value}, with its 95% interval", {"color": INK, "lw": 1.1, "marker": "o", "ms": 3.5})


def caveats(results: Results, comparing: bool = False) -> list[str]:
    """What a figure must say even when it is shown without the report."""
    notes = []
    kinds = {group.kind for group in results.groups}
    if "simulated" in kinds and "human" not in kinds:
        notes.append("Simulated participants stand in for people: these are not human data.")
    elif "simulated" in kinds:
        notes.append(
            f"Simulated participants are {'not used here' if comparing else 'kept apart from people'}."
        )
    for column in ("design", "recipe"):
        values = results.trials[column].cat.categories
        if len(values) > 1:
            notes.append(f"Mixes {column}s: {listed(sorted(values))}.")
    for recipe in sorted({group.recipe for group in results.groups if group.recipe}):
        names = [group.label for group in results.groups if group.recipe == recipe]
        trained = listed(names) if len(names) <= 8 else f"{len(names)} models, which the tables name"
        notes.append(f"The {recipe} recipe trained {trained}.")
    return notes


def dots_with_intervals(axes: Axes, rows: Any, values: np.ndarray, colour: Sequence[str]) -> None:
    """`values` is (n, 3): value, low, high."""
    axes.hlines(rows, values[:, 1], values[:, 2], color=list(colour), lw=1.1, zorder=3)
    axes.scatter(values[:, 0], rows, s=17, c=list(colour), linewidths=0, zorder=4, clip_on=False)


@styled()
def png_of(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", **_QUICK_PNG)
    return buffer.getvalue()


@styled()
def save_figure(figure: Figure, path: PathLike, creator: str | None = None) -> None:
    """Write a PNG, PDF or SVG, chosen by suffix. A PNG or PDF can name its `creator` in its metadata."""
    kind = Path(path).suffix.lstrip(".").lower()
    named = {"Creator": creator} if creator else {}
    options: dict[str, dict[str, Any]] = {
        "png": {"metadata": named, **_QUICK_PNG},
        # Without a date, the same figure gives the same bytes.
        "pdf": {"metadata": {"CreationDate": None, **named}, "dpi": 300},
    }
    with written_aside(path) as partial:
        figure.savefig(partial, format=kind, **options.get(kind, {}))


def featured_note(results: Results) -> list[str]:
    if len(results.featured) == len(results.groups):
        return []
    return ["Of the shortcuts, only the most accurate is shown."]
