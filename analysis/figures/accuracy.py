"""Accuracy by condition, in the manner of the paper's figure 3."""

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from analysis.figures.labels import short_labels, shortening_note, text_height, text_width, wrapped
from analysis.figures.layout import Captions, Margins, RowNames, panel_width, sheet
from analysis.figures.style import (
    BAND,
    DASHED,
    SMALL,
    caveats,
    colours,
    dots_with_intervals,
    interval_entry,
    line,
    mark,
    styled,
)
from analysis.stats.results import Results
from analysis.trials.conditions import ALL, Condition
from analysis.trials.observers import Group
from pathtracker.published import HUMAN, SOURCE

MOST_CONDITIONS = 36
_GAP = 0.28
# Dotted, so that in grey it is not taken for the participants' interval. Translucent, as it lies over that.
_FLOOR: dict[str, Any] = {"facecolor": "#f5b43c33", "edgecolor": "#d4ab5e", "hatch": "....", "linewidth": 0.0}
_PUBLISHED: dict[str, Any] = {"facecolor": "none", "edgecolor": "#8c8c8c", "hatch": "/////", "linewidth": 0.0}
_PUBLISHED_MEAN: dict[str, Any] = {"color": "#555555", "lw": 1.0, "ls": "-"}


@styled()
def accuracy_figure(results: Results, narrow: bool = False) -> Figure:
    """A panel per condition and a row per model, over the participants' interval and the shortcut floor."""
    conditions = results.conditions[:MOST_CONDITIONS]
    lines = _lines(conditions, 1 if narrow else _columns(conditions))
    columns = max(map(len, lines))
    tables = {name: rows.set_index("observer") for name, rows in results.accuracy.groupby("condition")}
    # A line of panels lists the observers that it has data for.
    present = [{name for condition in panels for name in tables[condition.name].index} for panels in lines]
    shown = [[group for group in results.groups if group.name in names] for names in present]
    # Participants are counted in each panel's title, as the conditions may have different ones.
    labels = short_labels(group.name for group in results.models)
    rows = RowNames(labels | {g.name: g.who for g in results.groups if g.kind != "model"}, narrow)

    width = panel_width(narrow, columns, rows.room, _GAP, most=3.6)
    condition_labels = short_labels(condition.name for condition in conditions)
    titles = {c.name: _title(results, c, condition_labels[c.name], width + 0.2) for c in conditions}
    notes = [*_notes(results, conditions), *shortening_note(labels), *shortening_note(condition_labels)]
    figure, axes = sheet(
        Captions("Accuracy by condition", _legend(results, conditions), notes),
        narrow,
        [len(panels) for panels in lines],
        width,
        [rows.panel_height(len(groups)) for groups in shown],
        Margins(rows.room, _GAP, max(text_height(title, SMALL) for title in titles.values()) + 0.12, 0.42),
    )
    left, ticks = _scale(results, width)
    palette, unused = colours(results.groups), iter(axes)
    for panels, groups in zip(lines, shown, strict=True):
        for condition in panels:
            panel, table = next(unused), tables[condition.name]
            _backdrop(panel, results, condition, table)
            _observers(panel, groups, condition, table, palette)
            rows.draw(panel, [group.name for group in groups], named=condition is panels[0])
            panel.set_xticks(np.array(ticks) / 100, map(str, ticks))
            panel.set(xlim=(left, 1.0), xlabel="Accuracy (%)", title=titles[condition.name])
    return figure


def _columns(conditions: list[Condition]) -> int:
    return 2 if len(conditions) == 4 else min(len(conditions), 3)


def _lines(conditions: list[Condition], columns: int) -> list[list[Condition]]:
    """Conditions of one design and length stay on one line where they fit, as in the paper."""
    families = [list(family) for _, family in groupby(conditions, lambda c: (c.design, c.speed, c.frames))]
    lines: list[list[Condition]] = [[]]
    for family in families:
        for part in (family[i : i + columns] for i in range(0, len(family), columns)):
            if len(lines[-1]) + len(part) > columns:
                lines.append([])
            lines[-1] += part
    return lines


def _scale(results: Results, width: float) -> tuple[float, list[int]]:
    """Where the axis starts, as a share, and its ticks in percent."""
    table = results.accuracy
    bars = table.loc[table["observer"].isin([group.name for group in results.groups]), "low"]
    lowest = np.nanmin([0.4, table["accuracy"].min(), bars.min(), results.chance or 1])
    start = int(lowest * 10) * 10
    step = 10 if width > 2 and start >= 30 else 25
    return start / 100, list(range(100, start - 1, -step))


def _title(results: Results, condition: Condition, label: str, width: float) -> str:
    here = [results.group_in(group, condition.name) for group in results.groups if group.kind != "model"]
    settings = [condition.description]
    if text_width(condition.description, SMALL) > width:
        settings = condition.description.split(", ")
    parts = [
        "" if condition.name == ALL else label,
        *settings,
        ", ".join(group.label for group in here if group.members),
    ]
    return "\n".join(wrapped(part, width, SMALL) for part in parts if part)


def _notes(results: Results, conditions: list[Condition]) -> list[str]:
    notes = caveats(results)
    if len(conditions) < len(results.conditions):
        notes.append(f"Only the first {MOST_CONDITIONS} conditions are shown; accuracy.csv has them all.")
    if results.reference and not results.answered_the_same([results.reference, *results.models]):
        note = "Observers answered different videos; accuracy.csv also compares models on the shared ones."
        notes.append(results.reword(note))
    if any(condition.published for condition in conditions):
        notes.append(
            f"Published values ({SOURCE}) are the authors' own, on their videos of the original design. "
            "Their models were trained on their 14 distractors, and are read off the figure to ±1."
        )
    return notes


def _backdrop(panel: Axes, results: Results, condition: Condition, table: pd.DataFrame) -> None:
    shortcuts = table["accuracy"].reindex([group.name for group in results.shortcuts])
    if shortcuts.notna().any():
        panel.axvspan(0, shortcuts.max(), zorder=0.15, **_FLOOR)
    if results.reference and results.reference.name in table.index:
        low, high = table.loc[[results.reference.name], ["low", "high"]].to_numpy()[0]
        panel.axvspan(low, high, color=BAND, lw=0, alpha=0.85, zorder=0.1)
    if people := condition.published.get(HUMAN):
        panel.axvspan(people.low99 or 0, people.high99 or 0, zorder=0.2, **_PUBLISHED)
        panel.axvline(people.accuracy, zorder=1, **_PUBLISHED_MEAN)
    if results.chance is not None:
        panel.axvline(results.chance, zorder=1, **DASHED)


def _observers(
    panel: Axes, groups: list[Group], condition: Condition, table: pd.DataFrame, palette: dict[str, str]
) -> None:
    here = {row: group for row, group in enumerate(groups) if group.name in table.index}
    names = [group.name for group in here.values()]
    values = table.loc[names, ["accuracy", "low", "high"]].to_numpy(dtype=float)
    dots_with_intervals(panel, list(here), values, [palette[name] for name in names])
    for row, group in here.items():
        colour = palette[group.name]
        if len(group.members) > 1:
            own = table["accuracy"].reindex(list(group.members)).dropna().to_numpy()
            offsets = np.resize([-0.27, 0.27, -0.36, 0.36], len(own))
            panel.plot(
                own, row + offsets, ".", ms=2.8, mew=0, color=colour, alpha=0.7, zorder=2, clip_on=False
            )
        if group.kind == "model" and (paper := condition.published.get(group.model or group.name)):
            panel.plot(paper.accuracy, row, "D", ms=4, mew=0.8, mfc="white", color=colour, zorder=3.5)


def _legend(results: Results, conditions: list[Condition]) -> list[Artist]:
    legend: list[Artist] = [interval_entry("Accuracy")]
    several = [group for group in results.groups if len(group.members) > 1]
    if members := sorted({"seed" if group.kind == "model" else "participant" for group in several}):
        legend.append(mark(".", f"One {' or '.join(members)}", size=2))
    if results.reference:
        legend.append(Patch(color=BAND, lw=0, label=f"95% interval of {results.participants}"))
    if results.shortcuts:
        legend.append(Patch(label="Floor: the best shortcut", **_FLOOR))
    if results.chance is not None:
        legend.append(line("Chance", DASHED))
    published = {name for condition in conditions for name in condition.published}
    if published:
        legend.append(line("Published people, mean", _PUBLISHED_MEAN))
        legend.append(Patch(label="Published people, 99% band", **_PUBLISHED))
    if any((group.model or group.name) in published for group in results.models):
        legend.append(mark("D", "Published model", hollow=True, size=4))
    return legend
