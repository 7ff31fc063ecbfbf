"""Writing scenes as a GOT-10k folder."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baselines.sot.box_files import box_line
from baselines.sot.finding import LIST
from baselines.sot.opencv import cv2
from baselines.sot.scenes.photographs import find_photographs
from baselines.sot.scenes.scene import Scene, scene_name
from baselines.sot.scenes.settings import SceneSettings
from baselines.sot.sequences import ABSENCE, COVER, META, SCENE_RECORD
from pathtracker.formats.records import write_record
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, refuse_overwrite
from pathtracker.support.progress import Advance, no_progress
from pathtracker.support.staging import staged
from pathtracker.support.threads import map_ahead, usable_cores
from pathtracker.version import __version__

TRUTH, CUT = "groundtruth.txt", "cut_by_image.label"
FORMAT_VERSION = 1
JPEG_QUALITY = 95
# Some of the field's readers take meta_info.ini's entries by their line, so all of GOT-10k's are written.
UNUSED_ENTRIES = (
    *("url", "begin", "end", "anno_fps"),
    *("object_class", "motion_class", "major_class", "root_class", "motion_adverb"),
)
COVER_STEPS = (0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 1 - 1e-9)  # The label is how many the visibility exceeds.


def write_scenes(
    out: PathLike,
    settings: SceneSettings,
    count: int = 20,
    *,
    seed: int = 0,
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> list[Path]:
    """Write scenes 1 to `count` of a seed into `out`. `overwrite` removes only scenes written here."""
    out = Path(out)
    whole_number("--sequences", count, 1, 100_000)
    whole_number("--seed", seed, 0, 2**63 - 1)
    find_photographs(settings.photographs, settings.split, anew=True)
    if settings.photographs is not None and out.resolve().is_relative_to(
        Path(settings.photographs).resolve()
    ):
        raise UserError(f"{out} is among the photographs, so its frames would pass for more of them.")
    names = [scene_name(settings, seed, number) for number in range(1, count + 1)]
    with staged(out) as stage:
        refuse_overwrite(out, overwrite)
        ours = [record.parent for record in out.glob(f"*/{SCENE_RECORD}") if _is_ours(record)]
        _refuse_others(out, names, {folder.name for folder in ours})
        stage.outdated += [path for folder in ours for path in _own_files(folder)]

        def write(number: int) -> None:
            scene = Scene(settings, seed, number)
            _write(scene, stage.path / scene.name)

        for _ in map_ahead(write, range(1, count + 1), usable_cores()):
            advance(1 / count)
        (stage.path / LIST).write_text("".join(f"{name}\n" for name in names), encoding="ascii")
    return [out / name for name in names]


def cover_labels(visibility: NDArray[np.float64]) -> NDArray[np.intp]:
    """GOT-10k's: 0 where nothing shows, 8 where all does, and steps of 15% between."""
    return np.searchsorted(COVER_STEPS, visibility)


def _is_ours(record: Path) -> bool:
    return b'"pathtracker_version"' in record.read_bytes()


def _refuse_others(out: Path, names: list[str], ours: set[str]) -> None:
    """The folder may be a real benchmark's, whose list must not be lost."""
    listed = (out / LIST).read_text("utf-8", "replace").split() if (out / LIST).is_file() else []
    for name in (*listed, *names):
        if name not in ours and (out / name).exists():
            raise UserError(f"{out / name} was not written by `sot generate`. Choose another --out.")


def _own_files(folder: Path) -> list[Path]:
    """What `_write` put in a scene's folder. The user may have added more."""
    texts = (folder / name for name in (TRUTH, ABSENCE, COVER, CUT, META, SCENE_RECORD))
    return [*texts, *folder.glob(f"{'[0-9]' * 8}.jpg")]


def _write(scene: Scene, folder: Path) -> None:
    settings = scene.settings
    folder.mkdir()
    for index in range(len(scene)):
        pixels = cv2.cvtColor(scene.frame(index), cv2.COLOR_RGB2BGR)
        _, picture = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))
        (folder / f"{index + 1:08d}.jpg").write_bytes(picture.data)

    first, last = scene.boxes[:, :2], scene.boxes[:, :2] + scene.boxes[:, 2:]
    at_edge = (np.isclose(first, 0) | np.isclose(last, (settings.width, settings.height))).any(1)
    labels: dict[str, Any] = {ABSENCE: ~scene.visible, COVER: cover_labels(scene.visibility), CUT: at_edge}
    texts = {name: "".join(f"{int(value)}\n" for value in values) for name, values in labels.items()}
    texts[TRUTH] = "".join(map(box_line, scene.boxes))
    entries = dict.fromkeys(UNUSED_ENTRIES, "generated") | {"resolution": (settings.width, settings.height)}
    texts[META] = "[METAINFO]\n" + "".join(f"{key}: {value}\n" for key, value in entries.items())
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="ascii")

    versions = {"pathtracker_version": __version__, "opencv_version": cv2.__version__}
    drawn = {"distractors": scene.distractors, "occluders": scene.occluders, "likeness": scene.likeness}
    made_by = {"settings": asdict(settings), "seed": scene.seed, "number": scene.number, "drawn": drawn}
    write_record(folder / SCENE_RECORD, {"format_version": FORMAT_VERSION, **versions, **made_by})
