"""Error consistency between every two observers."""

from collections import Counter

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from analysis.figures.style import INK, Margins, caveats, colours, sheet, shortened, styled, text_width
from analysis.stats.results import Results
from pathtracker.support.wording import counted

MOST_NAMED = 20  # Participants of one kind; more than this share a block with one label.
_BLOCK = 12  # The width of such a block, in cells.


@styled()
def matrix_figure(results: Results) -> Figure | None:
    """None where no two observers have a defined κ."""
    kappa = results.consistency.to_numpy()
    if np.isnan(kappa).all():
        return None
    owner = {name: group for group in results.groups for name in group.members}
    names = list(results.consistency.index)
    sizes = Counter(owner[name].kind for name in names)
    blocks = {kind for kind, size in sizes.items() if kind != "model" and size > MOST_NAMED}
    widths = np.array([_BLOCK / sizes[owner[n].kind] if owner[n].kind in blocks else 1 for n in names])
    edges = np.concatenate([[0], np.cumsum(widths)])
    centres = (edges[:-1] + edges[1:]) / 2

    ticks = {}
    for i, name in enumerate(names):
        kind = owner[name].kind
        if kind not in blocks:
            ticks[centres[i]] = shortened(name, 30)
            if kind == "simulated" and "sim" not in name.lower():
                ticks[centres[i]] += " (simulated)"
        elif i == 0 or owner[names[i - 1]].kind != kind:
            ticks[edges[i] + _BLOCK / 2] = f"{sizes[kind]} {owner[name].noun}"
    side = float(np.clip(edges[-1] * 0.3, 2.0, 4.7))
    size = min(7.5, side / edges[-1] * 72 * 0.85)
    room = text_width(list(ticks.values()), size) + 0.3

    notes = [*caveats(results), "κ on the videos that both observers answered"]
    notes[-1] += (
        f", as the mean over {counted(len(results.conditions), 'condition')}."
        if len(results.conditions) > 1
        else "."
    )
    notes.append("Grey is undefined: the same observer, no shared videos, or no errors on either side.")
    figure, (panel,) = sheet(
        "Error consistency between observers",
        (1, 1),
        [side],
        Margins(room, 0, 0.2, room - 0.1),
        notes,
        panel_width=side + 0.65,
    )
    box, width = panel.get_position(), figure.get_figwidth()
    panel.set_position((box.x0, box.y0, side / width, box.height))
    limit = max(0.2, float(np.ceil(np.nanquantile(np.abs(kappa), 0.99) * 10) / 10))
    shades = mpl.colormaps["PuOr"].with_extremes(bad="#bdbdbd")
    mesh = panel.pcolormesh(
        edges, edges, kappa, cmap=shades, vmin=-limit, vmax=limit, rasterized=len(names) > 40
    )
    bar = figure.add_axes((box.x0 + (side + 0.12) / width, box.y0, 0.1 / width, box.height))
    figure.colorbar(mesh, bar, extend="both" if np.nanmax(np.abs(kappa)) > limit else "neither")

    bar.set_title("κ", y=1.04)

    if len(names) <= 12:
        for i, j in zip(*np.nonzero(np.isfinite(kappa)), strict=True):
            ink = "white" if abs(kappa[i, j]) > 0.6 * limit else INK
            panel.text(
                centres[j], centres[i], f"{kappa[i, j]:z.2f}", ha="center", va="center", size=6, color=ink
            )
    for edge in edges[np.cumsum(list(sizes.values()))[:-1]]:
        panel.axhline(edge, color=INK, lw=0.6)
        panel.axvline(edge, color=INK, lw=0.6)
    palette, offset = colours(results.groups), 0.06 * edges[-1] / side
    strip = [palette[name] for name in names]
    panel.hlines([edges[-1] + offset] * len(names), edges[:-1], edges[1:], colors=strip, lw=3, clip_on=False)
    panel.vlines([-offset] * len(names), edges[:-1], edges[1:], colors=strip, lw=3, clip_on=False)
    for place, label in ticks.items():
        panel.text(-2 * offset, place, label, ha="right", va="center", size=size)
        panel.text(place, edges[-1] + 2 * offset, label, ha="center", va="top", size=size, rotation=90)
    panel.set(xlim=(0, edges[-1]), ylim=(edges[-1], 0))
    panel.set_axis_off()
    return figure
