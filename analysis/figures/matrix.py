"""Error consistency between every two observers."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from analysis.figures.labels import short_labels, shortening_note, text_width
from analysis.figures.layout import Captions, Margins, RowNames, panel_width, sheet
from analysis.figures.style import INK, SMALL, caveats, line, styled
from analysis.stats.measure import KAPPA
from analysis.stats.results import Results
from analysis.trials.conditions import ALL
from analysis.trials.observers import Group

MOST_NAMED = 20  # Participants of one kind; more than this share a block with one label.
_BLOCK = 12  # The width of such a block, in cells.
_CELL = 0.36  # Inches. Where a cell can be this wide, its value is written in it.
# One scale from light to dark, and a pattern for no value, so that the matrix can be read in grey.
_SHADES = "YlGnBu"
_UNDEFINED: dict[str, Any] = {"facecolor": "white", "edgecolor": "#8c8c8c", "hatch": "xxxxx", "linewidth": 0}
_DIVIDER: dict[str, Any] = {"color": INK, "lw": 0.6, "ls": "-"}


@styled()
def matrix_figure(results: Results, narrow: bool = False) -> Figure | None:
    """None where no two observers have a defined κ."""
    table, pooled = _pooled_if_sparse(results)
    kappa = table.to_numpy()
    if np.isnan(kappa).all():
        return None
    owner = {name: group for group in results.groups for name in group.members}
    groups = {name: pooled if pooled and name == pooled.name else owner[name] for name in table.index}
    sizes = Counter(group.kind for group in groups.values())
    edges, places, labels = _rows(groups, sizes)
    if pooled:
        labels[pooled.name] = pooled.label
    # Columns carry the numbers of their rows: upright names would fit neither a phone nor many observers.
    numbered = {name: f"{number}. {label}" for number, (name, label) in enumerate(labels.items(), start=1)}
    rows = RowNames(numbered, narrow)
    width = panel_width(narrow, 1, rows.room, 0, most=max(2.0, _CELL * edges[-1]))
    tall_enough = (rows.row_height - 0.04) * edges[-1]
    legend: list[Artist] = [Patch(label="Undefined", **_UNDEFINED)]
    if len(sizes) > 1:
        legend.append(line("Between kinds of observer", _DIVIDER))
    captions = Captions("Error consistency between observers", legend, _notes(results, labels, pooled))
    margins = Margins(rows.room, 0, 0.25, 0.55)
    figure, (panel,) = sheet(captions, narrow, [1], width, [max(width, tall_enough)], margins)

    panel.set(xlim=(0, edges[-1]), ylim=(edges[-1], 0))
    panel.set_axis_off()
    panel.add_patch(Rectangle((0, 0), edges[-1], edges[-1], zorder=0, **_UNDEFINED))
    low, high = _limits(kappa)
    mesh = panel.pcolormesh(
        edges, edges, kappa, cmap=_SHADES, vmin=low, vmax=high, rasterized=len(kappa) > 40
    )
    _scale(figure, panel, mesh, kappa)
    for edge in edges[np.cumsum(list(sizes.values()))[:-1]]:
        panel.axhline(edge, **_DIVIDER)
        panel.axvline(edge, **_DIVIDER)
    cell = width / edges[-1]
    _name(panel, places, list(rows.texts.values()), cell)
    if len(labels) == len(kappa) and cell >= 0.95 * _CELL:
        for i, j in zip(*np.nonzero(np.isfinite(kappa)), strict=True):
            ink = "white" if kappa[i, j] > low + 0.6 * (high - low) else INK
            panel.text(
                j + 0.5, i + 0.5, f"{kappa[i, j]:z.2f}", ha="center", va="center", size=SMALL, color=ink
            )
    return figure


def _pooled_if_sparse(results: Results) -> tuple[pd.DataFrame, Group | None]:
    """Many participants who mostly saw different videos become one row: their own would show only noise."""
    table, people = results.consistency, results.reference
    members = [name for name in table.index if people and name in people.members]
    defined = np.isfinite(table.loc[members, members].to_numpy())
    if not people or len(members) <= MOST_NAMED or defined.mean() > 0.25:
        return table, None
    agreement = results.agreement
    overall = agreement[(agreement["condition"] == ALL) & (agreement["metric"] == KAPPA)]
    if overall.empty:  # As when everyone was on a staircase.
        return table, None
    names = [people.name, *table.index.drop(members)]
    table = table.reindex(index=names, columns=names)
    table.loc[people.name] = table[people.name] = overall.set_index("observer")["value"].reindex(names)
    return table, people


def _rows(groups: dict[str, Group], sizes: Counter[str]) -> tuple[np.ndarray, list[float], dict[str, str]]:
    """The edges of the cells, and the place and text of each label."""
    blocks = {kind for kind, size in sizes.items() if kind != "model" and size > MOST_NAMED}
    short = short_labels(name for name, group in groups.items() if group.kind not in blocks)
    edges, places, labels = [0.0], [], {}
    for name, group in groups.items():
        if group.kind in blocks:
            if group.name not in labels:
                places.append(edges[-1] + _BLOCK / 2)
                labels[group.name] = f"{sizes[group.kind]} {group.noun}"
            edges.append(edges[-1] + _BLOCK / sizes[group.kind])
        else:
            places.append(edges[-1] + 0.5)
            unmarked = group.kind == "simulated" and "sim" not in name.lower()
            labels[name] = f"{short[name]} (simulated)" if unmarked else short[name]
            edges.append(edges[-1] + 1)
    return np.array(edges), places, labels


def _notes(results: Results, labels: dict[str, str], pooled: Group | None) -> list[str]:
    mean = ", as the mean over their conditions" if len(results.conditions) > 1 else ""
    method = (
        f"Columns are numbered like the rows. κ is estimated from the videos that both answered{mean}. It is "
        "undefined for the same observer, with too few shared videos, or where neither makes errors."
    )
    if pooled:
        method += " The first row is the mean over participants, and its first cell κ between them."
    return [*caveats(results), results.reword(method), *shortening_note(labels)]


def _limits(kappa: np.ndarray) -> tuple[float, float]:
    """In tenths, and with 0 between them. A few extreme pairs do not stretch the scale."""
    low, high = np.nanquantile(kappa, [0.01, 0.99])
    return min(0.0, np.floor(low * 10) / 10), max(0.2, np.ceil(high * 10) / 10)


def _scale(figure: Figure, panel: Axes, mesh: QuadMesh, kappa: np.ndarray) -> None:
    """The colour bar, below the matrix. A pointed end stands for the values beyond it."""
    box, down = panel.get_position(), figure.get_figheight()
    bar = figure.add_axes((box.x0, box.y0 - 0.2 / down, box.width, 0.1 / down))
    low, high = mesh.get_clim()
    ends = {(False, False): "neither", (True, False): "min", (False, True): "max", (True, True): "both"}
    extend = ends[bool(np.nanmin(kappa) < low), bool(np.nanmax(kappa) > high)]
    figure.colorbar(mesh, bar, orientation="horizontal", extend=extend, ticks=MaxNLocator(3, steps=[1, 2, 5]))
    bar.set_xlabel("κ", labelpad=0)


def _name(panel: Axes, places: list[float], texts: list[str], cell: float) -> None:
    """Every row's name, and as many of the columns' numbers as fit side by side."""
    needed = (text_width(str(len(places)), SMALL) + 0.03) / cell
    beside, above = panel.get_yaxis_transform(), panel.get_xaxis_transform()
    last = -np.inf
    for number, (place, text) in enumerate(zip(places, texts, strict=True), start=1):
        panel.text(-0.015, place, text, transform=beside, ha="right", va="center", size=SMALL)
        if place - last >= needed:
            panel.annotate(
                str(number), (place, 1), (0, 2), above, "offset points", ha="center", va="bottom", size=SMALL
            )
            last = place
