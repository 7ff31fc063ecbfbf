"""Each model's agreement with the participants, against what participants reach among themselves."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from analysis.figures.style import (
    BAND,
    INK,
    MUTED,
    ROW,
    Margins,
    caveats,
    colours,
    dots_with_intervals,
    mark,
    name_rows,
    sheet,
    shortened,
    styled,
    text_width,
)
from analysis.stats.measure import KAPPA, PEARSON, TITLES, WITHIN
from analysis.stats.results import Results
from analysis.trials.conditions import ALL
from analysis.wording import UNDEFINED


@styled()
def agreement_figure(results: Results) -> Figure | None:
    """None where no agreement is defined."""
    reference = results.reference
    table = results.agreement[results.agreement["condition"] == ALL]
    metrics = [m for m in (KAPPA, WITHIN, PEARSON) if table.loc[table["metric"] == m, "value"].notna().any()]
    if reference is None or not metrics:
        return None
    groups = [reference, *results.models]
    names, labels = [group.name for group in groups], [shortened(group.label) for group in groups]
    tables = [table[table["metric"] == metric].set_index("observer").loc[names] for metric in metrics]

    notes = [*caveats(results, comparing=True), "Bars are 95% intervals."]
    if len(results.panels) > 1:
        notes.append(f"Values are means over {len(results.panels)} conditions.")
    notes.append(f"The first row is κ between {reference.noun}, and for r the ceiling that their noise sets.")
    undefined = [rows["note"].iloc[0] for rows in tables if np.isnan(rows["value"].iloc[0])]
    notes += [f"It is undefined where {undefined[0]}."] if undefined else []
    legend: list[Artist] = []
    if len(undefined) < len(tables):
        legend.append(Patch(color=BAND, lw=0, label="Interval of the first row"))
    legend.append(mark("|", "Largest κ the accuracies allow", size=6))
    if PEARSON in metrics:
        legend.append(mark("x", "r from the label alone", size=4))
    figure, axes = sheet(
        f"Agreement with {reference.label}",
        (len(metrics), len(metrics)),
        [ROW * max(len(groups), 2) + 0.1],
        Margins(text_width(labels) + 0.25, 0.3, 0.1, 0.45),
        notes,
        legend,
        panel_width=3.6 if len(metrics) == 1 else None,
    )
    palette, place = colours(results.groups), np.arange(len(groups))
    for i, (panel, metric, rows) in enumerate(zip(axes, metrics, tables, strict=True)):
        values = rows[["value", "low", "high"]].to_numpy(dtype=float)
        if np.isfinite(values[0]).all():
            panel.axvspan(values[0, 1], values[0, 2], color=BAND, lw=0, zorder=0)
            panel.axvline(values[0, 0], color=MUTED, lw=0.6, zorder=1)
        panel.axvline(0, color=MUTED, lw=0.6, ls=(0, (3, 2)), zorder=1)
        dots_with_intervals(panel, place, values, [palette[name] for name in names])
        panel.plot(rows["maximum"], place, "|", ms=6, mew=0.8, color=INK, zorder=5, clip_on=False)
        panel.plot(rows["label_alone"], place, "x", ms=4, mew=0.8, color=INK, zorder=5)
        for row in np.flatnonzero(np.isnan(values[:, 0])).tolist():
            panel.text(0.5, row, UNDEFINED, color=MUTED, size=6.5, ha="center", va="center")
        name_rows(panel, labels, i == 0)
        lowest = np.nanmin([0, *values.ravel(), *rows["label_alone"]])
        panel.set(xlim=(lowest - 0.04, 1.03), xlabel=TITLES[metric])
        panel.xaxis.set_major_locator(MaxNLocator(4, steps=[2.5, 5, 10] if len(metrics) < 3 else [5, 10]))
    return figure
