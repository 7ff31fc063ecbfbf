"""Each model's agreement with the participants, against what participants reach among themselves."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from analysis.figures.labels import short_labels, shortening_note
from analysis.figures.layout import Captions, Margins, RowNames, panel_width, sheet
from analysis.figures.style import (
    BAND,
    DASHED,
    INK,
    MUTED,
    SMALL,
    caveats,
    colours,
    dots_with_intervals,
    interval_entry,
    line,
    mark,
    styled,
)
from analysis.stats.measure import KAPPA, PEARSON, TITLES, WITHIN
from analysis.stats.results import Results
from analysis.trials.conditions import ALL
from analysis.trials.observers import Group
from analysis.wording import UNDEFINED

_GAP = 0.3
_FIRST_ROW: dict[str, Any] = {"color": MUTED, "lw": 0.6, "ls": "-"}


@styled()
def agreement_figure(results: Results, narrow: bool = False) -> Figure | None:
    """None where no agreement is defined."""
    reference = results.reference
    table = results.agreement[results.agreement["condition"] == ALL]
    metrics = [m for m in (KAPPA, WITHIN, PEARSON) if table.loc[table["metric"] == m, "value"].notna().any()]
    if reference is None or not metrics:
        return None
    labels = {reference.name: reference.label} | short_labels(group.name for group in results.models)
    names, rows = list(labels), RowNames(labels, narrow)
    tables = [table[table["metric"] == metric].set_index("observer").loc[names] for metric in metrics]

    lines = [1] * len(metrics) if narrow else [len(metrics)]
    width = panel_width(narrow, lines[0], rows.room, _GAP, most=3.6)
    notes = [*_notes(results, reference, tables), *shortening_note(labels)]
    figure, axes = sheet(
        Captions(f"Agreement with {results.participants}", _legend(pd.concat(tables)), notes),
        narrow,
        lines,
        width,
        [rows.panel_height(len(names))] * len(lines),
        Margins(rows.room, _GAP, 0.1, 0.45),
    )
    palette = colours(results.groups)
    for panel, metric, values in zip(axes, metrics, tables, strict=True):
        _measure(panel, values, [palette[name] for name in names])
        rows.draw(panel, names, named=narrow or panel is axes[0])
        panel.set_xlabel(results.reword(TITLES[metric]), size=SMALL)
        panel.xaxis.set_major_locator(MaxNLocator(4, steps=[2.5, 5, 10] if width > 2 else [5, 10]))
    return figure


def _measure(panel: Axes, table: pd.DataFrame, colour: list[str]) -> None:
    values, place = table[["value", "low", "high"]].to_numpy(dtype=float), np.arange(len(table))
    first, low, high = values[0]
    if np.isfinite(low):
        panel.axvspan(low, high, color=BAND, lw=0, zorder=0)
    if np.isfinite(first):
        panel.axvline(first, zorder=1, **_FIRST_ROW)
    panel.axvline(0, zorder=1, **DASHED)
    dots_with_intervals(panel, place, values, colour)
    panel.plot(table["maximum"], place, "|", ms=6, mew=0.8, color=INK, zorder=5, clip_on=False)
    panel.plot(table["label_alone"], place, "x", ms=4, mew=0.8, color=INK, zorder=5)
    for row in np.flatnonzero(np.isnan(values[:, 0])).tolist():
        panel.text(0.5, row, UNDEFINED, color=MUTED, size=SMALL, ha="center", va="center")
    lowest = np.nanmin([0, *values.ravel(), *table["label_alone"]])
    panel.set_xlim(lowest - 0.04, 1.03)


def _notes(results: Results, reference: Group, tables: list[pd.DataFrame]) -> list[str]:
    notes = caveats(results, comparing=True)
    if len(results.panels) > 1:
        notes.append("Values are means over the conditions that each observer answered.")
    notes.append(f"The first row is κ between {reference.noun}, and for r the ceiling that their noise sets.")
    reasons = [table["note"].iloc[0] for table in tables if np.isnan(table["value"].iloc[0])]
    if reasons:
        notes.append(f"It is undefined where {results.reword(reasons[0])}.")
    return notes


def _legend(drawn: pd.DataFrame) -> list[Artist]:
    first_row = drawn[drawn.index == drawn.index[0]]
    legend: list[Artist] = [interval_entry("Agreement"), line("No agreement", DASHED)]
    if first_row["value"].notna().any():
        legend.append(line("Value of the first row", _FIRST_ROW))
    if first_row["low"].notna().any():
        legend.append(Patch(color=BAND, lw=0, label="95% interval of the first row"))
    if drawn["maximum"].notna().any():
        legend.append(mark("|", "Largest κ the accuracies allow", size=6))
    if drawn["label_alone"].notna().any():
        legend.append(mark("x", "r from the label alone", size=4))
    return legend
