"""Colours, type and page layout that all figures share. Lengths are in inches."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from analysis.stats.results import Results
from analysis.trials.observers import Group
from pathtracker.support.files import PathLike, written_aside
from pathtracker.support.wording import listed

WIDTH = 7.2  # Two journal columns.
ROW = 0.165
INK, MUTED, BAND, GRID = "#1a1a1a", "#666666", "#d9d9d9", "#ececec"
# Okabe and Ito's and Paul Tol's colour-blind-safe hues. Every mark is also named where it stands.
_HUES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#332288", "#56b4e9", "#882255", "#999933")
_RC: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": 7.5,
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
    "text.parse_math": False,  # An observer's name may hold dollar signs.
    "text.usetex": False,
}


class Margins(NamedTuple):
    """Room to the left of the first column, between columns, and above and below each panel."""

    left: float
    gap: float
    above: float
    below: float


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


def shortened(name: str, most: int = 38) -> str:
    """Cut in the middle, as runs tend to differ at the end."""
    name = " ".join(name.split())
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-(most // 2) :]}"


def text_width(texts: Sequence[str], size: float = 7.5) -> float:
    font = FontProperties(size=size)
    return max(text_to_path.get_text_width_height_descent(text, font, False)[0] for text in texts) / 72


def mark(marker: str, label: str, colour: str = INK, hollow: bool = False, size: float = 4.5) -> Line2D:
    """A legend entry."""
    face = "white" if hollow else colour
    return Line2D([], [], ls="", marker=marker, ms=size, mew=0.8, color=colour, mfc=face, label=label)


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


def sheet(
    title: str,
    shape: tuple[int, int],
    heights: Sequence[float],
    margins: Margins,
    notes: Sequence[str],
    legend: Sequence[Artist] = (),
    panel_width: float | None = None,
    foot: float = 0.0,
) -> tuple[Figure, list[Axes]]:
    """A titled page of `shape` = (panels, columns), with a height for each row, a legend and notes below.

    Laid out by hand: automatic layout takes longer than all the statistics.
    """
    panels, columns = shape
    fixed = margins.left + margins.gap * (columns - 1) + 0.2
    panel_width = panel_width or (WIDTH - fixed) / columns
    width = max(fixed + panel_width * columns, 4.6)
    heading = textwrap.wrap(title, int(width * 13))
    footer = textwrap.wrap(" ".join(notes), int(width * 19.5))
    labels = [str(handle.get_label()) for handle in legend]
    across = max(1, min(len(legend), int((width - 0.2) / (text_width(labels or [" "], 7) + 0.45))))
    footer_height = 0.08 + 0.115 * len(footer)
    top = 0.14 + 0.16 * len(heading)
    bottom = footer_height + 0.16 * -(-len(legend) // across) + 0.05 + foot
    height = top + sum(heights) + len(heights) * (margins.above + margins.below) + bottom

    figure = Figure(figsize=(width, height), dpi=200, facecolor="white")
    figure.text(0.1 / width, 1 - 0.1 / height, "\n".join(heading), size=9.5, va="top")
    figure.text(0.1 / width, 0.07 / height, "\n".join(footer), size=6.5, color="#444444", va="bottom")
    if legend:
        corner = (0.1, footer_height) / figure.get_size_inches()
        figure.legend(
            handles=list(legend),
            loc="lower left",
            bbox_to_anchor=tuple(corner),
            ncols=across,
            fontsize=7,
            borderaxespad=0,
            borderpad=0.2,
            columnspacing=1.2,
            handletextpad=0.5,
        )
    axes = []
    for panel in range(panels):
        row, column = divmod(panel, columns)
        x = margins.left + column * (panel_width + margins.gap)
        y = height - top - sum(heights[: row + 1]) - (row + 1) * margins.above - row * margins.below
        axes.append(figure.add_axes((x / width, y / height, panel_width / width, heights[row] / height)))
    return figure, axes


def name_rows(axes: Axes, names: Sequence[str], show: bool) -> None:
    """Rows 0, 1, ... from the top, each with a faint line, and named if `show`."""
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    place = axes.get_yaxis_transform()
    axes.hlines(range(len(names)), 0, 1, transform=place, color=GRID, lw=0.5, zorder=0.5)
    for row, name in enumerate(names if show else ()):
        axes.text(-0.03, row, name, transform=place, ha="right", va="center")


def dots_with_intervals(axes: Axes, rows: Any, values: np.ndarray, colour: Sequence[str]) -> None:
    """`values` is (n, 3): value, low, high."""
    axes.hlines(rows, values[:, 1], values[:, 2], color=list(colour), lw=1.1, zorder=3)
    axes.scatter(values[:, 0], rows, s=17, c=list(colour), linewidths=0, zorder=4, clip_on=False)


@styled()
def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a PNG, PDF or SVG, chosen by suffix. The same figure gives the same bytes."""
    kind = Path(path).suffix.lstrip(".").lower()
    options: dict[str, dict[str, Any]] = {
        "png": {"pil_kwargs": {"compress_level": 3}},
        "pdf": {"metadata": {"CreationDate": None}, "dpi": 300},
    }
    with written_aside(path) as partial:
        figure.savefig(partial, format=kind, **options.get(kind, {}))
