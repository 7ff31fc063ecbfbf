"""The still preview, after figure 2 of Linsley et al. (2021): a few frames, then the paths in time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from pathtracker.preview.clips import Clip, heat, heat_range
from pathtracker.stimuli.reading import dot_mask, find_bars
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import SIZE
from pathtracker.support.wording import counted

STILLS = 5
TILE, GAP, LEFT, TITLE, LEGEND, CUBE = 1.6, 0.1, 0.5, 0.6, 0.45, 2.7  # inches
DPI = 160  # makes each pixel of a video a whole 8 x 8 pixels of the figure
START, GOAL = "#e41a1c", "#2456e6"
PATHS: dict[str, dict[str, Any]] = {
    "target": {"color": "#009e4f", "linewidth": 2.0, "zorder": 4},
    "foil": {"color": "#e69f00", "linewidth": 1.6, "zorder": 3},
    "other distractors": {"color": "#b4b9c2", "linewidth": 0.7, "zorder": 2},
}
CROSSING: dict[str, Any] = {"color": "black", "marker": "x", "mew": 1.5, "linestyle": "", "zorder": 6}
MARKER: dict[str, Any] = {"marker": "s", "mfc": "none", "mew": 1.8, "ms": 8, "linestyle": "", "zorder": 5}


def draw_figure(clips: Sequence[Clip]) -> Figure:
    """One row for each clip, and one more for each of a model's maps."""
    heights = [TITLE + (TILE + GAP) * (1 + len(clip.insight.maps if clip.insight else ())) for clip in clips]
    width, height = LEFT + (STILLS + 1) * (TILE + GAP) + GAP + CUBE, sum(heights) + LEGEND
    figure = Figure((width, height), DPI)

    def box(
        left: float, top: float, wide: float = TILE, tall: float = TILE
    ) -> tuple[float, float, float, float]:
        return left / width, 1 - (top + tall) / height, wide / width, tall / height

    for clip, top in zip(clips, np.cumsum([0, *heights[:-1]]) + TITLE, strict=True):
        crossings = _crossings(clip)
        figure.text(*box(LEFT, top - 0.3, 0, 0)[:2], _heading(clip, crossings), size=10, parse_math=False)
        maps = clip.insight.maps if clip.insight else {}
        strips = {"video" if maps else "": clip.video} | {
            f"{name}\n{heat_range(values)}": heat(values) for name, values in maps.items()
        }
        times = np.linspace(0, len(clip.video) - 1, STILLS).round().astype(int)
        for row, (name, frames) in enumerate(strips.items()):
            for column, time in enumerate(times):
                axes = figure.add_axes(box(LEFT + column * (TILE + GAP), top + row * (TILE + GAP)))
                axes.imshow(frames[time], interpolation="none")
                _label(axes, "" if row else f"frame {time + 1}", "" if column else name)
        left = LEFT + STILLS * (TILE + GAP) + GAP
        _draw_from_above(figure.add_axes(box(left, top)), clip, crossings)
        cube = box(left + TILE, top - TITLE + GAP, CUBE, TILE + TITLE - GAP)
        _draw_in_time(figure.add_axes(cube, projection="3d", computed_zorder=False), clip, crossings)
    _draw_legend(figure, any(clip.tracks is not None for clip in clips))
    return figure


def _crossings(clip: Clip) -> np.ndarray:
    """The frames in which a crossing begins."""
    if clip.tracks is None:
        return np.zeros(0, int)
    scene = Scenes(clip.tracks[None], np.array([clip.label], np.uint8), targets=len(clip.starts))
    return np.sort(np.nonzero(scene.crossing_onsets)[2])


def _heading(clip: Clip, crossings: np.ndarray) -> str:
    parts = [f"{clip.condition}, video {clip.index}", f"answer: {clip.answer}"]
    if clip.tracks is not None:
        parts.append(counted(len(crossings), "crossing"))
    if clip.insight:
        parts.append(clip.insight.verdict)
    return "   ·   ".join(parts)


def _label(axes: Axes, title: str, side: str = "") -> None:
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, fontsize=8, color="#555555", pad=3, y=1)
    axes.set_ylabel(side, fontsize=9)


def _path_style(dot: int, clip: Clip) -> dict[str, Any]:
    if dot == 1:
        return PATHS["foil"]
    return PATHS["target" if dot <= len(clip.starts) else "other distractors"]


def _draw_from_above(axes: Axes, clip: Clip, crossings: np.ndarray) -> None:
    if clip.tracks is None:
        lit = dot_mask(clip.video)
        last_lit = np.ma.masked_equal((lit * np.arange(1, len(lit) + 1)[:, None, None]).max(axis=0), 0)
        axes.imshow(
            last_lit, "viridis_r", vmin=1, vmax=len(lit), extent=(0, SIZE, SIZE, 0), interpolation="none"
        )
    else:
        for dot, track in enumerate(clip.tracks):
            axes.plot(track[:, 1], track[:, 0], **_path_style(dot, clip))
        axes.plot(clip.tracks[0, crossings, 1], clip.tracks[0, crossings, 0], **CROSSING)
    if (bars := find_bars(clip.video[None])[0]).any():
        shade = np.ma.masked_equal(bars * 0.15, 0)
        axes.imshow(
            shade, "Greys", vmin=0, vmax=0.6, extent=(0, SIZE, SIZE, 0), interpolation="none", zorder=0
        )
    for (row, column), colour in (*((start, START) for start in clip.starts), (clip.goal, GOAL)):
        axes.add_patch(Rectangle((column - 0.5, row - 0.5), 2, 2, fill=False, color=colour, lw=1.8, zorder=5))
    axes.set(xlim=(0, SIZE), ylim=(SIZE, 0))
    _label(axes, "all frames")


def _draw_in_time(axes: Any, clip: Clip, crossings: np.ndarray) -> None:
    frames = len(clip.video)
    if clip.tracks is None:
        time, row, column = np.nonzero(dot_mask(clip.video))
        axes.scatter(time + 1, column + 0.5, row + 0.5, c=time, cmap="viridis_r", s=2, lw=0, depthshade=False)
    else:
        for dot, track in enumerate(clip.tracks):
            axes.plot(np.arange(1, frames + 1), track[:, 1], track[:, 0], **_path_style(dot, clip))
        axes.plot(crossings + 1, clip.tracks[0, crossings, 1], clip.tracks[0, crossings, 0], **CROSSING)
    for frame, (row, column), colour in (
        *((1, start, START) for start in clip.starts),
        (frames, clip.goal, GOAL),
    ):
        axes.plot([frame], [column + 0.5], [row + 0.5], color=colour, **MARKER)
    for artist in (*axes.lines, *axes.collections):
        artist.set_clip_on(False)  # The zoomed box is wider than its axes.
    axes.set(xlim=(1, frames), ylim=(0, SIZE), zlim=(SIZE, 0), facecolor="none")
    axes.set(xticks=[1, frames // 2, frames], yticks=[], zticks=[])
    axes.tick_params(labelsize=7, pad=-3)
    axes.set_xlabel("frame", fontsize=8, labelpad=-7)
    axes.set_box_aspect((1.7, 1, 1), zoom=1.12)
    axes.view_init(elev=16, azim=-62)


def _draw_legend(figure: Figure, has_tracks: bool) -> None:
    entries = {"start": {"color": START, **MARKER}, "goal": {"color": GOAL, **MARKER}}
    if has_tracks:
        entries |= PATHS | {"crossing: a distractor on the target's pixel": CROSSING}
    else:
        entries |= {
            f"dots {when} in the video": {"color": colour, "marker": "s", "linestyle": ""}
            for when, colour in (("early", "#fde725"), ("late", "#440154"))
        }
    handles = [Line2D([], [], label=name, **style) for name, style in entries.items()]
    figure.legend(handles=handles, loc="lower center", ncols=len(handles), frameon=False, fontsize=9)
