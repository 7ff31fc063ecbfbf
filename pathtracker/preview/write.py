"""From a dataset to a preview file."""

from collections.abc import Sequence
from pathlib import Path

from pathtracker.formats.dataset import Dataset, open_dataset, resolve
from pathtracker.preview.board import arrange
from pathtracker.preview.clips import MAX_CLIPS, Clip, Inspector, first_of_each_label, read_clips
from pathtracker.preview.movie import FPS, check_playback
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, reserved, written_aside

_SIGNATURES = {"gif": b"GIF8", "mp4": b"Lavf", "png": b"Matplotlib", "pdf": b"Matplotlib"}
"""What a preview of each kind holds, and a user's photograph or manuscript does not."""


def write_preview(
    data: Dataset | PathLike,
    path: PathLike,
    *,
    count: int | None = None,
    indices: Sequence[int] | None = None,
    scale: int = 6,
    fps: float = FPS,
    inspect: Inspector | None = None,
    overwrite: bool = False,
) -> list[int]:
    """Show some videos of `data` in a .gif, .mp4, .png or .pdf file, and return their indices.

    These are the videos at `indices`, or else the first `count`, yes and no in turn, of each file that `data`
    names. `inspect` maps a video to an `Insight`, whose maps are shown beside it.
    """
    path = Path(path)
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _SIGNATURES:
        raise UserError(f"Cannot tell what to write to {path}: end its name in .gif, .mp4, .png or .pdf.")
    check_playback(scale, fps)
    datasets = [data] if isinstance(data, Dataset) else [open_dataset(file) for file in resolve(data)]
    if count is None:
        usual = 2 if inspect or (kind in ("png", "pdf") and len(datasets) > 1) else 4
        count = max(1, min(usual, MAX_CLIPS // len(datasets)))
    asked = (len(indices) if indices else count) * len(datasets)
    if not 1 <= asked <= MAX_CLIPS:
        raise UserError(f"A preview shows 1 to {MAX_CLIPS} videos, not {asked}. `export` writes any number.")
    with reserved(path, overwrite, "a preview", lambda earlier: _SIGNATURES[kind] in earlier.read_bytes()):
        clips: list[Clip] = []
        for dataset in datasets:
            clips += read_clips(dataset, indices or first_of_each_label(dataset.labels, count), inspect)
        with written_aside(path) as partial:
            if kind == "gif":
                arrange(clips, scale).save_gif(partial, fps)
            elif kind == "mp4":
                arrange(clips, scale).save_mp4(partial, fps)
            else:
                from pathtracker.preview.figure import draw_figure

                draw_figure(clips).savefig(partial, format=kind)
    return [clip.index for clip in clips]
