"""Figures with a small panel for each model: the per-video scatter, and accuracy by crossings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from analysis.figures.style import (
    BAND,
    MUTED,
    WIDTH,
    Margins,
    caveats,
    colours,
    mark,
    sheet,
    shortened,
    styled,
)
from analysis.stats.accuracy import MOST_CROSSINGS
from analysis.stats.measure import PEARSON, WITHIN
from analysis.stats.results import Results
from analysis.trials.conditions import ALL
from analysis.trials.observers import Group
from analysis.wording import decimal
from pathtracker.support.wording import counted

MOST_PANELS = 60
MOST_POINTS = 1500
FEW_VIEWERS = 8  # Below this, shares fall on a few values and are jittered.


def _multiples(
    title: str, count: int, labels: tuple[str, str], notes: list[str], legend: Sequence[Artist], above: float
) -> tuple[Figure, list[Axes], int]:
    """Square panels that share their axis labels. Also gives how many letters a panel's title can hold."""
    if count > MOST_PANELS:
        count, notes = MOST_PANELS, [*notes, f"Only the first {MOST_PANELS} are shown."]
    columns = count if count <= 3 else 2 if count == 4 else 3 if count <= 6 else 4 if count <= 16 else 5
    side = min(2.6, (WIDTH - 0.75 - 0.2 * (columns - 1)) / columns)
    rows = -(-count // columns)
    margins = Margins(0.55, 0.2, above, 0.22)
    figure, axes = sheet(title, (count, columns), [side] * rows, margins, notes, legend, side, foot=0.2)
    first, last, width, height = axes[0].get_position(), axes[-1].get_position(), *figure.get_size_inches()
    middle = (first.x0 + axes[columns - 1].get_position().x1) / 2
    figure.text(middle, last.y0 - 0.25 / height, labels[0], ha="center", va="top")
    figure.text(0.1 / width, (first.y1 + last.y0) / 2, labels[1], rotation=90, ha="left", va="center")
    for i, panel in enumerate(axes):
        panel.tick_params(labelleft=i % columns == 0)
    return figure, axes, int((side + 0.15) * 18)


def per_video(results: Results, group: Group) -> np.ndarray:
    """(4, videos): the participants' share of "yes", the model's mean score, the label and the viewers."""
    parts = [np.empty((4, 0))]
    for panel in results.panels:
        rows = [i for i, name in enumerate(panel.models) if name in group.members]
        scores = np.ma.masked_invalid(panel.model_scores[rows]).mean(axis=0).filled(np.nan) if rows else None
        if scores is not None:
            parts.append(np.stack([panel.share_yes, scores, panel.labels, panel.viewers]))
    points = np.hstack(parts)
    return points[:, np.isfinite(points).all(axis=0)]


@styled()
def scatter_figure(results: Results) -> Figure | None:
    """The share of participants who said "yes" against each model's score. None without shared videos."""
    found = [(group, per_video(results, group)) for group in results.models]
    found = [(group, points) for group, points in found if points.size]
    if results.reference is None or not found:
        return None
    reference, viewers = results.reference, max(points[3].max() for _, points in found)
    notes = [*caveats(results, comparing=True), "Each point is a video."]
    if viewers < FEW_VIEWERS or any(_is_binary(points[1]) for _, points in found):
        notes.append("Values with few levels are jittered.")
    if any(points.shape[1] > MOST_POINTS for _, points in found):
        notes.append(f"A random {MOST_POINTS:,} are drawn; r uses them all.")
    if len(results.panels) > 1:
        notes.append("Points come from every condition; r is the mean over conditions.")
    if any(group.is_summary for group, _ in found):
        notes.append("For several seeds, points show the mean score and r is the mean over seeds.")
    one = len(reference.members) == 1
    x_label = (
        f"Answer of {shortened(next(iter(reference.members)))}" if one else "Answer of the video's viewer"
    )
    x_label = x_label if viewers == 1 else f"Share of {reference.noun} who said yes"
    legend = [mark("o", "Target ends in the goal", size=4), mark("^", "It does not", hollow=True, size=4)]
    figure, axes, letters = _multiples(
        f"Models against {reference.label}, video by video",
        len(found),
        (x_label, "Model's probability of yes"),
        notes,
        legend,
        above=0.44,
    )
    table = results.agreement[results.agreement["condition"] == ALL]
    r = table.set_index(["observer", "metric"])["value"].to_dict()
    palette = colours(results.groups)
    for panel, (group, points) in zip(axes, found, strict=False):
        _points(panel, points, viewers, palette[group.name], many=len(found) > 6)
        ticks = ([0, 1], ["no", "yes"]) if viewers == 1 else ([0, 0.5, 1], ["0", "0.5", "1"])
        panel.set_xticks(*ticks)
        panel.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
        panel.set(xlim=(-0.14, 1.14), ylim=(-0.08, 1.08))
        within, overall = (decimal(r[group.name, metric]) for metric in (WITHIN, PEARSON))
        lines = [f"r within labels {within}", f"overall {overall}, {counted(points.shape[1], 'video')}"]
        panel.set_title(shortened(group.name, letters), size=7, pad=19)
        panel.text(
            0.5,
            1.01,
            "\n".join(lines),
            transform=panel.transAxes,
            ha="center",
            va="bottom",
            size=6,
            color="#444444",
        )
    return figure


def _is_binary(scores: np.ndarray) -> bool:
    """Nearly all at 0 or 1, where points would hide each other."""
    return bool(np.mean(np.abs(scores - 0.5) > 0.495) > 0.8)


def _points(panel: Axes, points: np.ndarray, viewers: float, colour: str, many: bool) -> None:
    rng = np.random.default_rng(0)
    share, score, label, _ = points[:, rng.permutation(points.shape[1])[:MOST_POINTS]]
    if viewers < FEW_VIEWERS:
        share = share + rng.uniform(-1, 1, len(share)) * min(0.1, 0.25 / viewers)
    if _is_binary(score):
        score = score + rng.uniform(-0.04, 0.04, len(score))
    size = np.interp(len(share), [50, MOST_POINTS], [4.2, 1.8]) * (0.75 if many else 1)
    style: dict[str, Any] = {"ms": size, "color": colour, "alpha": 0.7 if len(share) < 300 else 0.45}
    panel.plot([0, 1], [0, 1], color=BAND, lw=0.6, zorder=0)
    panel.plot(share[label == 1], score[label == 1], "o", mew=0, **style)
    panel.plot(share[label == 0], score[label == 0], "^", mfc="none", mew=size / 6, **style)


@styled()
def crossings_figure(results: Results) -> Figure | None:
    """Accuracy by the number of crossings, over the participants' band. None where there are no crossings."""
    tables = dict(iter(results.crossings.groupby("observer")))
    groups = [group for group in results.groups if group.name in tables]
    if not groups:
        return None
    reference = results.reference if results.reference in groups else None
    legend = [Patch(color=BAND, lw=0, label=f"95% interval of {reference.label}")] if reference else []
    notes = [*caveats(results), "Bars are 95% intervals."]
    if len(results.conditions) > 1:
        notes.append("Each observer's conditions are pooled here; the test in tests.csv holds them fixed.")
    labels = "Crossings: times that a distractor shares the target's pixel", "Accuracy (%)"
    if len(groups) == 1:
        labels = "Crossings of the target by a distractor", labels[1]
    figure, axes, letters = _multiples("Accuracy by crossings", len(groups), labels, notes, legend, above=0.2)
    palette, counts = colours(results.groups), range(results.crossings["crossings"].max() + 1)
    for panel, group in zip(axes, groups, strict=False):
        if reference:
            band = tables[reference.name]
            # Repeating the ends widens the band, so that a single level shows too.
            x = np.concatenate(
                [band["crossings"][:1] - 0.25, band["crossings"], band["crossings"][-1:] + 0.25]
            )
            low, high = (np.pad(band[side], 1, mode="edge") for side in ("low", "high"))
            panel.fill_between(x, low, high, color=BAND, lw=0, zorder=0)
        own, colour = tables[group.name], palette[group.name]
        if results.chance is not None:
            panel.axhline(results.chance, color=MUTED, lw=0.6, ls=(0, (3, 2)), zorder=1)
        panel.vlines(own["crossings"], own["low"], own["high"], color=colour, lw=0.9)
        panel.plot(own["crossings"], own["accuracy"], "o-", ms=3, lw=1, color=colour)
        panel.set_xticks(counts, [f"{n}+" if n == MOST_CROSSINGS else str(n) for n in counts])
        panel.set_yticks([0, 0.5, 1], ["0", "50", "100"])
        panel.set(xlim=(-0.4, counts[-1] + 0.4), ylim=(min(0.4, results.crossings["low"].min()) - 0.02, 1.03))
        panel.set_title(shortened(group.label, letters), size=7, pad=3)
    return figure
