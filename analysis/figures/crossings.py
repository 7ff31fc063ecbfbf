"""Each observer's accuracy by the number of crossings, or of encounters."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from analysis.figures.labels import short_labels, shortening_note
from analysis.figures.layout import Captions
from analysis.figures.multiples import multiples
from analysis.figures.style import BAND, DASHED, caveats, colours, featured_note, interval_entry, line, styled
from analysis.stats.accuracy import LAST_BIN
from analysis.stats.results import Results
from pathtracker.stimuli.encounters import NEAR

_MEANING = {
    "crossings": "In a crossing, a distractor shares the target's pixel.",
    "encounters": f"In an encounter, a distractor comes within {NEAR} pixels of the target.",
}


def crossings_figure(results: Results, narrow: bool = False) -> Figure | None:
    """A panel for each group, over the participants' band. None where the tables hold no crossings."""
    return _by_count(results, results.crossings, "crossings", narrow)


def encounters_figure(results: Results, narrow: bool = False) -> Figure | None:
    """Like `crossings_figure`, for encounters."""
    return _by_count(results, results.encounters, "encounters", narrow)


@styled()
def _by_count(results: Results, table: pd.DataFrame, column: str, narrow: bool) -> Figure | None:
    tables = dict(iter(table.groupby("observer")))
    groups = [group for group in results.featured if group.name in tables]
    if not groups:
        return None
    band = tables.get(results.reference.name) if results.reference else None
    legend: list[Artist] = [interval_entry("Accuracy")]
    if band is not None:
        legend.append(Patch(color=BAND, lw=0, label=f"95% interval of {results.participants}"))
    if results.chance is not None:
        legend.append(line("Chance", DASHED))
    labels = short_labels(group.name for group in results.models)
    notes = [*caveats(results), _MEANING[column], *featured_note(results)]
    if len(results.conditions) > 1:
        notes.append("Each observer's conditions are pooled here; the test in tests.csv holds them fixed.")
    captions = Captions(f"Accuracy by {column}", legend, [*notes, *shortening_note(labels)])
    titles = [[labels.get(group.name, group.label)] for group in groups]
    figure, axes = multiples(captions, narrow, titles, (f"Number of {column}", "Accuracy (%)"))

    palette, counts = colours(results.groups), range(table[column].max() + 1)
    lowest = min(0.4, table["low"].min(), results.chance or 1)
    for panel, group in zip(axes, groups, strict=False):
        if band is not None:
            _draw_band(panel, band, column)
        if results.chance is not None:
            panel.axhline(results.chance, zorder=1, **DASHED)
        own, colour = tables[group.name], palette[group.name]
        panel.vlines(own[column], own["low"], own["high"], color=colour, lw=0.9)
        panel.plot(own[column], own["accuracy"], "o-", ms=3, lw=1.1, color=colour)
        ticks = counts[::2] if len(counts) > 6 else counts
        panel.set_xticks(ticks, [f"{n}+" if n == LAST_BIN[column] else str(n) for n in ticks])
        panel.set_yticks([0, 0.5, 1], ["0", "50", "100"])
        panel.set(xlim=(-0.4, counts[-1] + 0.4), ylim=(lowest - 0.02, 1.03))
    return figure


def _draw_band(panel: Axes, band: pd.DataFrame, column: str) -> None:
    # Repeating the ends widens the band, so that a single level shows too.
    levels = band[column].to_numpy()
    x = [levels[0] - 0.25, *levels, levels[-1] + 0.25]
    low, high = (np.pad(band[side], 1, mode="edge") for side in ("low", "high"))
    panel.fill_between(x, low, high, color=BAND, lw=0, zorder=0)
