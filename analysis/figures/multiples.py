"""A page with a small panel for each observer."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.figures.labels import text_height, wrapped
from analysis.figures.layout import EDGE, Captions, Margins, panel_width, sheet
from analysis.figures.style import SMALL

MOST_PANELS = 60
_GAP = 0.2


def multiples(
    captions: Captions, narrow: bool, titles: Sequence[Sequence[str]], axis_labels: tuple[str, str]
) -> tuple[Figure, list[Axes]]:
    """A panel for each of `titles`, which are lists of lines. The panels share their axis labels."""
    if len(titles) > MOST_PANELS:
        titles = titles[:MOST_PANELS]
        captions = captions._replace(notes=[*captions.notes, f"Only the first {MOST_PANELS} are shown."])
    count, columns = len(titles), _columns(len(titles), narrow)
    lines = [min(columns, count - first) for first in range(0, count, columns)]
    left = 0.35 if narrow else 0.55
    width = panel_width(narrow, columns, left, _GAP, most=2.6)
    texts = ["\n".join(wrapped(text, width + 0.15, SMALL) for text in title) for title in titles]
    margins = Margins(left, _GAP, max(text_height(text, SMALL) for text in texts) + 0.1, 0.25)
    # Many panels are flatter, so that twenty of them fit on a sheet of A4.
    heights = [width if count <= 12 else 0.9] * len(lines)
    if narrow:  # A phone shows one part of a long figure at a time, so the axes are named first.
        captions = captions._replace(subtitle=f"Across: {axis_labels[0]}. Up: {axis_labels[1]}.")
    figure, axes = sheet(captions, narrow, lines, width, heights, margins, foot=0.05 if narrow else 0.22)
    if not narrow:
        _name_axes(figure, axes[0], axes[columns - 1], axes[-1], axis_labels)
    for i, (panel, text) in enumerate(zip(axes, texts, strict=True)):
        panel.tick_params(labelleft=i % columns == 0)
        panel.set_title(text, pad=3)
    return figure, axes


def _columns(count: int, narrow: bool) -> int:
    if narrow:
        return min(count, 2)
    if count == 4:
        return 2
    return min(count, 3) if count <= 6 else 4


def _name_axes(figure: Figure, first: Axes, rightmost: Axes, last: Axes, labels: tuple[str, str]) -> None:
    across, down = figure.get_size_inches()
    left, right = first.get_position().x0, rightmost.get_position().x1
    top, bottom = first.get_position().y1, last.get_position().y0
    figure.text((left + right) / 2, bottom - 0.25 / down, labels[0], ha="center", va="top")
    figure.text(EDGE / across, (top + bottom) / 2, labels[1], rotation=90, ha="left", va="center")
