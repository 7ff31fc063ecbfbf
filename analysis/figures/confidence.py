"""Accuracy at each rating of confidence."""

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from analysis.figures.labels import short_labels, shortening_note
from analysis.figures.layout import Captions
from analysis.figures.multiples import multiples
from analysis.figures.style import BAND, DASHED, caveats, colours, interval_entry, line, styled
from analysis.stats.confidence import MOST_RATINGS
from analysis.stats.results import Results
from analysis.wording import with_interval


@styled()
def confidence_figure(results: Results, narrow: bool = False) -> Figure | None:
    """A panel for each group that rated, and each scale that it used. None without ratings."""
    if results.confidence.empty:
        return None
    groups = {group.name: group for group in results.groups}
    parts: list[pd.DataFrame] = [
        own for _, own in results.confidence.groupby(["observer", "confidence_levels"], sort=False)
    ]
    names = [own["observer"].iloc[0] for own in parts]
    labels = short_labels(name for name in names if groups[name].kind == "model")
    areas = results.metacognition.set_index("observer")[["auroc", "low", "high"]]
    titles = [
        [labels.get(name, groups[name].label), f"AUROC {with_interval(*areas.loc[name])}"] for name in names
    ]
    legend: list[Artist] = [interval_entry("Accuracy"), Patch(color=BAND, lw=0, label="Share of the answers")]
    if results.chance is not None:
        legend.append(line("Chance", DASHED))
    meaning = "AUROC is how often a right answer was rated above a wrong one; 0.5 is no insight."
    captions = Captions(
        "Accuracy by confidence", legend, [*caveats(results), meaning, *shortening_note(labels)]
    )
    figure, axes = multiples(captions, narrow, titles, ("Confidence (1 is least)", "Percent"))

    palette = colours(results.groups)
    for panel, name, own in zip(axes, names, parts, strict=False):
        levels, rating = int(own["confidence_levels"].iloc[0]), own["confidence"]
        step = 1 if levels <= MOST_RATINGS else levels / 10
        panel.bar(rating, own["share"], width=0.6 * step, color=BAND, lw=0)
        if results.chance is not None:
            panel.axhline(results.chance, zorder=1, **DASHED)
        panel.vlines(rating, own["low"], own["high"], color=palette[name], lw=0.9)
        panel.plot(rating, own["accuracy"], "o-", ms=3, lw=1.1, color=palette[name])
        panel.set_xticks(range(1, levels + 1) if levels <= 7 else [1, (levels + 1) // 2, levels])
        panel.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0", "25", "50", "75", "100"])
        panel.set(xlim=(1 - step / 2, levels + step / 2), ylim=(0, 1.03))
    return figure
