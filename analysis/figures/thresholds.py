"""Psychometric functions, with each observer's threshold in a row below them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from analysis.figures.labels import short_labels, shortening_note, text_height, wrapped
from analysis.figures.layout import Captions, Margins, RowNames, panel_width, sheet
from analysis.figures.style import (
    DASHED,
    INK,
    MUTED,
    SMALL,
    caveats,
    colours,
    dots_with_intervals,
    featured_note,
    interval_entry,
    line,
    mark,
    styled,
)
from analysis.stats.curves import criterion
from analysis.stats.results import Results
from analysis.stats.thresholds import fitted_accuracy
from analysis.stats.verdicts import ABOVE, BELOW, MEASURED, UNCLEAR
from analysis.trials.conditions import ALL
from analysis.trials.observers import Group
from analysis.trials.series import Axis
from analysis.wording import sentence

MOST_SERIES = 8
MOST_MEMBERS = 30  # Of a group, whose own curves are drawn.
_CURVES, _BETWEEN, _GAP = 1.6, 0.12, 0.35  # Inches.
_END = 0.07  # Room beyond the levels, for the marks of thresholds that lie outside them.
_CRITERION: dict[str, Any] = {"color": MUTED, "lw": 0.6, "ls": "-"}
_NO_CURVE = ":"
_OUTSIDE = {ABOVE: (">", 1 + _END * 0.6), BELOW: ("<", -_END * 0.6)}


@styled()
def thresholds_figure(results: Results, narrow: bool = False) -> Figure | None:
    """A panel for each series of levels. None where there is none."""
    if results.thresholds.empty or results.chance is None:
        return None
    every = list(results.thresholds.groupby(["factor", "scope"], sort=False))
    tables = {key: table.set_index("observer", drop=False) for key, table in every[:MOST_SERIES]}
    points = dict(iter(results.psychometric.groupby(["factor", "scope"])))
    groups = [group for group in results.featured if any(group.name in own.index for own in tables.values())]
    labels = short_labels(group.name for group in groups if group.kind == "model")
    rows = RowNames({group.name: labels.get(group.name, group.label) for group in groups}, narrow)
    columns = 1 if narrow else min(len(tables), 2)
    lines = [min(columns, len(tables) - first) for first in range(0, len(tables), columns)]
    left = max(rows.room, 0.55)
    width, below = panel_width(narrow, columns, left, _GAP, most=4), rows.panel_height(len(groups))
    titles = [wrapped("" if scope == ALL else str(scope), width, SMALL) for _, scope in tables]
    notes = [
        *caveats(results),
        *_notes(results, len(every)),
        *featured_note(results),
        *shortening_note(labels),
    ]
    figure, axes = sheet(
        Captions("Thresholds", _legend(pd.concat(tables.values()), groups, results.chance), notes),
        narrow,
        lines,
        width,
        [_CURVES + _BETWEEN + below] * len(lines),
        Margins(left, _GAP, max(text_height(title, SMALL) for title in titles) + 0.1, 0.45),
    )
    palette = colours(results.groups)
    drawn = results.psychometric.loc[results.psychometric["observer"].isin(list(rows.texts)), "accuracy"]
    lowest = np.nanmin([results.chance - 0.06, drawn.min() - 0.03])
    for number, (upper, title, (key, table)) in enumerate(zip(axes, titles, tables.items(), strict=True)):
        lower = _split(figure, upper, below)
        axis = Axis(str(key[0]), table["lowest"].min(), table["highest"].max())
        own = points.get(key, results.psychometric[:0])
        here = [group for group in groups if group.name in table.index]
        _curves(upper, axis, table, own, here, palette, results.chance)
        _thresholds(lower, axis, table, groups, palette)
        rows.draw(lower, [group.name for group in groups], named=number % columns == 0)
        ticks = _ticks(axis, np.unique([*own["value"], axis.lowest, axis.highest]), width)
        upper.set(xticks=[], ylim=(lowest, 1.02))
        lower.set_xticks(axis.position(ticks), [f"{tick:.3g}" for tick in ticks])
        upper.set(title=title, xlim=(-_END, 1 + _END), ylabel="" if number % columns else "Accuracy (%)")
        lower.set(xlabel=sentence(str(key[0])), xlim=(-_END, 1 + _END))
    return figure


def _split(figure: Figure, panel: Axes, lower_inches: float) -> Axes:
    """Leave `panel` the top of its place, and return a new one in the rest."""
    x, y, width, height = panel.get_position().bounds
    down = figure.get_size_inches()[1]
    panel.set_position((x, y + height - _CURVES / down, width, _CURVES / down))
    return figure.add_axes((x, y, width, lower_inches / down))


def _curves(
    panel: Axes,
    axis: Axis,
    table: pd.DataFrame,
    points: pd.DataFrame,
    groups: list[Group],
    palette: dict[str, str],
    chance: float,
) -> None:
    def fitted(row: Any) -> np.ndarray:
        first, last = axis.position(np.array([row.lowest, row.highest]))
        levels = axis.level(np.linspace(first, last, 50))
        return np.column_stack([axis.position(levels), fitted_accuracy(row, levels, chance)])

    points = points[points["observer"].isin([group.name for group in groups])]
    points = points.assign(x=axis.position(points["value"].to_numpy()))
    for group in reversed(groups):  # So that participants lie on top.
        colour, thick = palette[group.name], 1.0 if group.kind == "model" else 1.8
        row, own = table.loc[group.name], points[points["observer"] == group.name]
        if own.empty:
            members = table[table.index.isin(list(group.members)) & (table["status"] == MEASURED)]
            curves = [fitted(member) for member in members[:MOST_MEMBERS].itertuples()]
            panel.add_collection(LineCollection(curves, color=colour, lw=0.4, alpha=0.3, zorder=1.5))
        if row["status"] == MEASURED:
            lines = LineCollection([fitted(row)], color=colour, lw=thick)
        else:
            lines = LineCollection(
                [own[["x", "accuracy"]].to_numpy(float)], color=colour, lw=thick, ls=_NO_CURVE
            )
        panel.add_collection(lines)
    points = points[::-1]
    hues = [palette[name] for name in points["observer"]]
    panel.vlines(points["x"], points["low"], points["high"], color=hues, lw=0.6, alpha=0.6, zorder=2.5)
    panel.scatter(points["x"], points["accuracy"], s=9, c=hues, linewidths=0, zorder=3)
    panel.axhline(chance, zorder=1, **DASHED)
    panel.axhline(criterion(chance), zorder=1, **_CRITERION)
    ticks = np.linspace(1, 2 * chance - 1, 5)  # Those below chance show only where an accuracy is that low.
    panel.set_yticks(ticks, [f"{100 * tick:.0f}" for tick in ticks])


def _thresholds(
    panel: Axes, axis: Axis, table: pd.DataFrame, groups: list[Group], palette: dict[str, str]
) -> None:
    def placed(levels: Any) -> np.ndarray:
        """The open end of an interval runs to the edge."""
        levels = np.asarray(levels, dtype=float)
        inside = axis.position(np.clip(levels, axis.lowest, axis.highest))
        return np.select([levels == 0, np.isinf(levels)], [-_END, 1 + _END], inside)

    rows = table.reindex([group.name for group in groups]).assign(row=range(len(groups)))
    rows["colour"] = [palette[group.name] for group in groups]
    measured = rows[rows["status"] == MEASURED]
    dots_with_intervals(
        panel, measured["row"], placed(measured[["threshold", "low", "high"]]), list(measured["colour"])
    )
    for status, (marker, x) in _OUTSIDE.items():
        own = rows[rows["status"] == status]
        panel.scatter(
            [x] * len(own), own["row"], s=20, marker=marker, c=list(own["colour"]), linewidths=0, zorder=4
        )
    for row in rows.loc[rows["status"] == UNCLEAR, "row"]:
        panel.text(0.5, row, "unclear", size=SMALL, color=MUTED, ha="center", va="center")
    for row, group in enumerate(groups):
        if len(group.members) > 1:
            each = table["threshold"].reindex(list(group.members)).dropna()
            offsets = np.resize([-0.27, 0.27, -0.36, 0.36], len(each))
            panel.plot(placed(each), row + offsets, ".", ms=2.8, mew=0, color=palette[group.name], alpha=0.7)


def _ticks(axis: Axis, levels: np.ndarray, width: float) -> np.ndarray:
    """The levels, less those whose numbers would touch."""
    kept = [levels[0]]
    for level in levels[1:]:
        if np.diff(axis.position(np.array([kept[-1], level])))[0] * width > 0.1 + 0.06 * len(f"{level:.3g}"):
            kept.append(level)
    return np.array(kept)


def _legend(table: pd.DataFrame, groups: list[Group], chance: float) -> list[Artist]:
    statuses = set(table.loc[table["observer"].isin([group.name for group in groups]), "status"])
    legend: list[Artist] = []
    if MEASURED in statuses:
        legend += [line("Fitted curve", {"color": INK, "lw": 1.1}), interval_entry("Accuracy or threshold")]
    if statuses - {MEASURED}:
        legend.append(line("Accuracy, with no threshold to fit", {"color": INK, "lw": 1, "ls": _NO_CURVE}))
    for status, words in ((ABOVE, "Beyond the hardest level"), (BELOW, "Short of the easiest level")):
        if status in statuses:
            legend.append(mark(_OUTSIDE[status][0], words))
    members = table[~table["observer"].isin([group.name for group in groups])].dropna(subset="threshold")
    if len(members) and any(len(group.members) > 1 for group in groups):
        nouns = sorted({"seed" if kind == "model" else "participant" for kind in members["kind"]})
        legend.append(mark(".", f"One {' or '.join(nouns)}", size=2))
    return [*legend, line(f"{criterion(chance):.0%}, the threshold", _CRITERION), line("Chance", DASHED)]


def _notes(results: Results, series: int) -> list[str]:
    notes = []
    table = results.thresholds
    several = [group.name for group in results.groups if len(group.members) > 1]
    if table.loc[table["observer"].isin(several), "staircase"].any():
        notes.append(
            "On staircases, thin curves are single participants and the thick one is the typical one. "
            "They have no joint accuracy by level, as only the strong reach the hard levels."
        )
    if series > MOST_SERIES:
        notes.append(f"Only the first {MOST_SERIES} series are shown; thresholds.csv has them all.")
    return notes
