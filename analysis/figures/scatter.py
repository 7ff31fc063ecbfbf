"""Each model's score on each video, against the share of participants who said "yes"."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.figures.labels import short_labels, shortening_note
from analysis.figures.layout import Captions
from analysis.figures.multiples import multiples
from analysis.figures.style import caveats, colours, featured_note, line, mark, styled
from analysis.stats.measure import PEARSON, WITHIN
from analysis.stats.results import Results
from analysis.trials.conditions import ALL
from analysis.trials.observers import Group
from analysis.wording import with_interval
from pathtracker.support.wording import counted

MOST_POINTS = 1500
FEW_VIEWERS = 8  # Below this, shares fall on a few values and are jittered.
_DIAGONAL: dict[str, Any] = {"color": "#bdbdbd", "lw": 0.6, "ls": "-"}


def per_video(results: Results, group: Group) -> np.ndarray:
    """(5, points): the participants' share of "yes", the model's mean score, label, viewers and video."""
    parts = [np.empty((5, 0))]
    for panel in results.panels:
        if rows := [i for i, name in enumerate(panel.models) if name in group.members]:
            scores = np.ma.masked_invalid(panel.model_scores[rows]).mean(axis=0).filled(np.nan)
            parts.append(np.stack([panel.share_yes, scores, panel.labels, panel.viewers, panel.videos]))
    points = np.hstack(parts)
    return points[:, np.isfinite(points).all(axis=0)]


@styled()
def scatter_figure(results: Results, narrow: bool = False) -> Figure | None:
    """None without shared videos."""
    found = {group.name: per_video(results, group) for group in results.featured if group.kind == "model"}
    found = {name: points for name, points in found.items() if points.size}
    if results.reference is None or not found:
        return None
    viewers = max(points[3].max() for points in found.values())
    labels = short_labels(group.name for group in results.models)
    legend = [
        mark("o", "The right answer is yes", size=4),
        mark("^", "The right answer is no", hollow=True, size=4),
        line("Model and participants alike", _DIAGONAL),
    ]
    title = f"Models against {results.participants}, " + results.reword("video by video")
    notes = [*caveats(results, comparing=True), *_notes(results, found, viewers), *shortening_note(labels)]
    notes += featured_note(results)
    table = results.agreement[results.agreement["condition"] == ALL]
    rows = {(row.observer, row.metric): row for row in table.itertuples()}
    titles = [
        [
            labels[name],
            results.reword(counted(len(np.unique(points[4])), "video")),
            f"within {_r(rows[name, WITHIN])}",
            f"overall {_r(rows[name, PEARSON])}",
        ]
        for name, points in found.items()
    ]
    axis_labels = _x_label(results, results.reference, viewers), "Model's probability of yes"
    figure, axes = multiples(Captions(title, legend, notes), narrow, titles, axis_labels)

    palette, shares = colours(results.groups), ([0, 0.5, 1], ["0", "0.5", "1"])
    for panel, (name, points) in zip(axes, found.items(), strict=False):
        _points(panel, points, viewers, palette[name], small=narrow or len(found) > 6)
        panel.set_xticks(*(([0, 1], ["no", "yes"]) if viewers == 1 else shares))
        panel.set_yticks(*shares)
        panel.set(xlim=(-0.14, 1.14), ylim=(-0.08, 1.08))
    return figure


def _r(row: Any) -> str:
    """No line breaks within the interval."""
    value, bracket, interval = with_interval(row.value, row.low, row.high).partition("(")
    return value + bracket + interval.replace(" ", "\N{NO-BREAK SPACE}")


def _x_label(results: Results, reference: Group, viewers: float) -> str:
    if viewers > 1:
        return f"Share of {reference.noun} who said yes"
    if len(reference.members) > 1:
        return results.reword("Answer of the video's viewer")
    (label,) = short_labels(reference.members).values()
    return f"Answer of {label}"


def _notes(results: Results, found: dict[str, np.ndarray], viewers: float) -> list[str]:
    notes = ["Each point is a video. Above each panel is r within labels and overall, with its 95% interval."]
    if viewers < FEW_VIEWERS or any(_is_binary(points[1]) for points in found.values()):
        notes.append("Values with few levels are jittered.")
    if any(points.shape[1] > MOST_POINTS for points in found.values()):
        notes.append(f"A random {MOST_POINTS:,} are drawn; r uses them all.")
    if len(results.panels) > 1:
        notes.append("Points come from every condition; r is the mean over conditions.")
    if any(group.is_summary and group.name in found for group in results.models):
        notes.append("For several seeds, points show the mean score and r is the mean over seeds.")
    return [results.reword(note) for note in notes]


def _is_binary(scores: np.ndarray) -> bool:
    """Nearly all at 0 or 1, where points would hide each other."""
    return bool(np.mean(np.abs(scores - 0.5) > 0.495) > 0.8)


def _points(panel: Axes, points: np.ndarray, viewers: float, colour: str, small: bool) -> None:
    rng = np.random.default_rng(0)
    share, score, label = points[:3, rng.permutation(points.shape[1])[:MOST_POINTS]]
    if viewers < FEW_VIEWERS:
        share = share + rng.uniform(-1, 1, len(share)) * min(0.1, 0.25 / viewers)
    if _is_binary(score):
        score = score + rng.uniform(-0.04, 0.04, len(score))
    size = np.interp(len(share), [50, MOST_POINTS], [4.2, 1.8]) * (0.75 if small else 1)
    style: dict[str, Any] = {"ms": size, "color": colour, "alpha": 0.7 if len(share) < 300 else 0.45}
    panel.plot([0, 1], [0, 1], zorder=0, **_DIAGONAL)
    panel.plot(share[label == 1], score[label == 1], "o", mew=0, **style)
    panel.plot(share[label == 0], score[label == 0], "^", mfc="none", mew=size / 6, **style)
