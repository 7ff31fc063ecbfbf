"""Accuracy by condition, in the manner of the paper's figure 3."""

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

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
from analysis.stats.results import Results
from analysis.trials.conditions import ALL, Condition
from analysis.trials.observers import Group
from analysis.trials.published import HUMAN, SOURCE

MOST_CONDITIONS = 36
_FLOOR: dict[str, Any] = {"facecolor": "#fdf0d8", "edgecolor": "none"}
_PUBLISHED: dict[str, Any] = {"facecolor": "none", "edgecolor": "#8c8c8c", "hatch": "/////", "linewidth": 0.0}


@styled()
def accuracy_figure(results: Results) -> Figure:
    """A panel per condition and a row per model, over the participants' interval and the shortcut floor."""
    conditions = results.conditions[:MOST_CONDITIONS]
    columns = _columns(conditions)
    lines = _lines(conditions, columns)
    tables = dict(iter(results.accuracy.groupby("condition")))
    # A line of panels lists the observers that it has data for.
    present = [{name for c in line for name in tables[c.name]["observer"]} for line in lines]
    shown = [[group for group in results.groups if group.name in names] for names in present]
    labels = {group.name: shortened(group.label) for group in results.groups}

    notes = [*caveats(results), "Bars are 95% intervals."]
    if len(conditions) < len(results.conditions):
        notes.append(f"Only the first {MOST_CONDITIONS} conditions are shown; accuracy.csv has them all.")
    if any(condition.published for condition in conditions):
        notes.append(
            f"Published values ({SOURCE}) are the authors' own, on their videos of the original design. "
            "Their models were trained on their 14 distractors, and are read off the figure to ±1."
        )
    margins = Margins(text_width(list(labels.values())) + 0.25, 0.28, 0.36, 0.42)
    heights = [ROW * max(len(groups), 2) + 0.1 for groups in shown]
    figure, axes = sheet(
        "Accuracy by condition",
        (len(lines) * columns, columns),
        heights,
        margins,
        notes,
        _legend(results, conditions),
        panel_width=3.6 if columns == 1 else None,
    )
    lowest = results.accuracy.loc[results.accuracy["observer"].isin(list(labels)), "low"].min()
    left = min(np.floor(results.accuracy["accuracy"].min() * 10), np.floor(lowest * 10), 4) / 10
    palette = colours(results.groups)
    for i, panel in enumerate(axes):
        row, column = divmod(i, columns)
        if column >= len(lines[row]):
            panel.remove()
            continue
        condition = lines[row][column]
        table = tables[condition.name].set_index("observer")
        _backdrop(panel, results, condition, table)
        _observers(panel, shown[row], condition, table, palette)
        name_rows(panel, [labels[group.name] for group in shown[row]], column == 0)
        ticks = [t for t in range(100, -1, -10 if columns < 3 and left >= 0.3 else -25) if t >= 100 * left]
        panel.set_xticks(np.array(ticks) / 100, map(str, ticks))
        panel.set(xlim=(left, 1.0), xlabel="Accuracy (%)")
        panel.set_title(_title(condition, columns), size=7.5 if columns < 3 else 7)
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


def _title(condition: Condition, columns: int) -> str:
    if condition.name == ALL:
        return condition.description
    width = (60, 38, 28)[columns - 1]
    detail = (
        condition.description
        if columns < 3 or not condition.published
        else condition.description.split(",")[0]
    )
    return "\n".join(filter(None, [shortened(condition.name, width), detail]))


def _backdrop(panel: Axes, results: Results, condition: Condition, table: pd.DataFrame) -> None:
    shortcuts = table["accuracy"].reindex([g.name for g in results.groups if g.is_shortcut])
    if shortcuts.notna().any():
        panel.axvspan(0, shortcuts.max(), zorder=0, **_FLOOR)
    if results.reference and results.reference.name in table.index:
        low, high = table.loc[[results.reference.name], ["low", "high"]].to_numpy()[0]
        panel.axvspan(low, high, color=BAND, lw=0, alpha=0.85, zorder=0.1)
    if people := condition.published.get(HUMAN):
        panel.axvspan(people.low99 or 0, people.high99 or 0, zorder=0.2, **_PUBLISHED)
    if results.chance is not None:
        panel.axvline(results.chance, color=MUTED, lw=0.6, ls=(0, (3, 2)), zorder=1)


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
    legend: list[Artist] = []
    if results.reference:
        legend.append(Patch(color=BAND, lw=0, label=f"95% interval of {results.reference.label}"))
    if any(group.is_shortcut for group in results.groups):
        legend.append(Patch(label="Floor: the best shortcut", **_FLOOR))
    published = {name for condition in conditions for name in condition.published}
    if published:
        legend.append(Patch(label="Published people, 99% band", **_PUBLISHED))
    if any((group.model or group.name) in published for group in results.models):
        legend.append(mark("D", "Published model", hollow=True, size=4))
    several = {group.kind == "model" for group in results.groups if len(group.members) > 1}
    if several:
        who = " or ".join(("participant", "seed")[is_model] for is_model in sorted(several))
        legend.append(mark(".", f"One {who}", INK, size=2))
    return legend
