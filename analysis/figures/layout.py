"""The page of a figure: its title, panels, legend and notes. Lengths are in inches.

It is laid out by hand, because automatic layout takes longer than all the statistics.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.figures.labels import text_height, text_width, wrapped
from analysis.figures.style import GRID, SMALL

WIDE = 7.2  # Two journal columns.
NARROW = 3.1  # Across a phone, its smallest text is 11 pixels high.
LEAST_WIDE = 4.6  # For the title and the notes of a wide figure with few panels.
EDGE = 0.1
_TITLE = 9.5  # Points.
_LEGEND_MARK = 0.42  # The room beside a legend's text.


class Margins(NamedTuple):
    """Room to the left of the first column, between columns, and above and below each panel."""

    left: float
    gap: float
    above: float
    below: float


class Captions(NamedTuple):
    title: str
    legend: Sequence[Artist]
    notes: Sequence[str]
    subtitle: str = ""


def page_width(narrow: bool) -> float:
    return NARROW if narrow else WIDE


def panel_width(narrow: bool, columns: int, left: float, gap: float, most: float = math.inf) -> float:
    """The width at which `columns` panels fill the page, or `most` if that is less."""
    return min(most, (page_width(narrow) - left - gap * (columns - 1) - 1.5 * EDGE) / columns)


def sheet(
    captions: Captions,
    narrow: bool,
    panels: Sequence[int],
    width: float,
    heights: Sequence[float],
    margins: Margins,
    foot: float = 0.0,
) -> tuple[Figure, list[Axes]]:
    """A page with `panels[i]` panels in line i, each `width` by `heights[i]`, and `foot` free below them."""
    needed = margins.left + max(panels) * (width + margins.gap) - margins.gap + 1.5 * EDGE
    across = NARROW if narrow else max(needed, LEAST_WIDE)
    room = across - 2 * EDGE
    title = wrapped(captions.title, room, _TITLE)
    subtitle, notes = (wrapped(text, room, SMALL) for text in (captions.subtitle, " ".join(captions.notes)))
    entries = [wrapped(str(entry.get_label()), room - _LEGEND_MARK, SMALL) for entry in captions.legend]
    legend_columns, legend_height = _legend_shape(entries, room)

    below_title = EDGE + text_height(title, _TITLE) + 0.03
    top = below_title + text_height(subtitle, SMALL)
    above_notes = EDGE + text_height(notes, SMALL)
    down = top + sum(heights) + len(heights) * (margins.above + margins.below)
    down += foot + legend_height + above_notes

    figure = Figure(figsize=(across, down), dpi=230 if narrow else 200, facecolor="white")
    figure.text(EDGE / across, 1 - EDGE / down, title, size=_TITLE, va="top")
    figure.text(EDGE / across, 1 - below_title / down, subtitle, size=SMALL, va="top")
    figure.text(EDGE / across, 0.07 / down, notes, size=SMALL, color="#444444", va="bottom")
    if entries:
        figure.legend(
            captions.legend,
            entries,
            loc="lower left",
            bbox_to_anchor=(EDGE / across, above_notes / down),
            ncols=legend_columns,
            fontsize=SMALL,
            borderaxespad=0,
            borderpad=0.2,
            columnspacing=1.2,
            handletextpad=0.5,
            labelspacing=0.35,
        )
    axes, y = [], down - top
    for count, height in zip(panels, heights, strict=True):
        y -= margins.above + height
        for column in range(count):
            x = margins.left + column * (width + margins.gap)
            axes.append(figure.add_axes((x / across, y / down, width / across, height / down)))
        y -= margins.below
    return figure, axes


def _legend_shape(entries: list[str], room: float) -> tuple[int, float]:
    """Its number of columns, and its height."""
    if not entries:
        return 1, 0.0
    widest = max(text_width(entry, SMALL) for entry in entries) + _LEGEND_MARK
    columns = max(1, min(len(entries), int(room / widest)))
    tallest = sorted((text_height(entry, SMALL) + 0.03 for entry in entries), reverse=True)
    return columns, sum(tallest[: math.ceil(len(entries) / columns)]) + 0.06


class RowNames:
    """The names to the left of a panel's rows, wrapped so that the panel keeps most of the page."""

    def __init__(self, labels: dict[str, str], narrow: bool) -> None:
        self.texts = {name: wrapped(label, 1.3 if narrow else 2.1, SMALL) for name, label in labels.items()}
        self.room = max(text_width(text, SMALL) for text in self.texts.values()) + 2 * EDGE
        self.row_height = max(text_height(text, SMALL) for text in self.texts.values()) + 0.045

    def panel_height(self, rows: int) -> float:
        return self.row_height * max(rows, 2) + 0.1

    def draw(self, panel: Axes, names: Sequence[str], named: bool) -> None:
        """Rows 0, 1, ... from the top, each with a faint line, and with its name if `named`."""
        panel.set_ylim(len(names) - 0.4, -0.6)
        panel.yaxis.set_visible(False)
        panel.spines["left"].set_visible(False)
        place = panel.get_yaxis_transform()
        panel.hlines(range(len(names)), 0, 1, transform=place, color=GRID, lw=0.5, zorder=0.5)
        if named:
            for row, name in enumerate(names):
                panel.text(-0.03, row, self.texts[name], transform=place, size=SMALL, ha="right", va="center")
