"""Writing scenes as MOTChallenge folders."""

import math
import re
from dataclasses import asdict, dataclass
from pathlib import Path

import imageio.v3 as iio
import numpy as np

from baselines.mot.rows import Rows, write_rows
from baselines.mot.scenes import Scene, SceneSettings, draw_scenes
from baselines.mot.sequences import DETECTIONS, FORMAT_VERSION, FRAME_RATE, IMAGES, INFO, TRUTH, Sequence
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, refuse_overwrite
from pathtracker.support.progress import Advance, no_progress
from pathtracker.support.staging import staged
from pathtracker.support.threads import map_ahead, usable_cores
from pathtracker.version import __version__

STAMP = "PathTracker"  # the section of seqinfo.ini that holds our settings
PIXELS_AT_ONCE = 1 << 20
_SIMULATED_DETECTION = re.compile(rb"\d+,-1(,-?\d+\.\d\d){4},1,-1,-1,-1")


@dataclass(frozen=True)
class Detector:
    """A simulated detector. By default it gives the true, whole box of every object that shows at all."""

    miss_rate: float = 0.0
    noise: float = 0.0  # the deviation of each box's centre and sides, in pixels
    false_alarms: float = 0.0  # in a frame, on average
    min_visibility: float = 0.01

    def __post_init__(self) -> None:
        for name, most in {"miss_rate": 1, "noise": 1000, "false_alarms": 100, "min_visibility": 1}.items():
            if not 0 <= (value := getattr(self, name)) <= most:
                raise UserError(f"--{name.replace('_', '-')} must be from 0 to {most}, not {value}.")

    def detect(self, scene: Scene, rng: np.random.Generator) -> Rows:
        truth, settings = scene.truth(), scene.settings
        seen = truth[
            (truth.visibility >= self.min_visibility - 1e-6) & (rng.random(len(truth)) >= self.miss_rate)
        ]
        false = np.repeat(np.arange(1, settings.frames + 1), rng.poisson(self.false_alarms, settings.frames))
        frames = np.concatenate([seen.frames, false])
        anywhere = rng.random((len(false), 2)) * (settings.width, settings.height)
        centres = np.concatenate([seen.boxes[:, :2] + seen.boxes[:, 2:] / 2, anywhere])
        centres += rng.normal(0, self.noise, centres.shape)
        sides = np.maximum(rng.normal(settings.object_size, self.noise, centres.shape), 1)
        # Shuffled, or the order of a frame's rows would give the identities away.
        order = rng.permutation(len(frames))
        return Rows.of(frames[order], -1, np.hstack([centres - sides / 2, sides])[order])


def draw_sequence(settings: SceneSettings, detector: Detector, seed: int, number: int) -> tuple[Scene, Rows]:
    """Sequence `number` of a seed, and its detections. The detector does not change the scene."""
    rng = np.random.default_rng([*b"sequence", number, seed])
    (scene,) = draw_scenes(settings, rng, 1)
    return scene, detector.detect(scene, rng)


def write_sequences(
    out: PathLike,
    settings: SceneSettings | None = None,
    count: int = 20,
    *,
    detector: Detector | None = None,
    seed: int = 0,
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> list[Path]:
    """Write `count` sequence folders into `out`. `overwrite` removes only sequences written here."""
    out, settings, detector = Path(out), settings or SceneSettings(), detector or Detector()
    whole_number("--sequences", count, 1, 100_000)
    whole_number("--seed", seed, 0, 2**63 - 1)
    names = [f"scene-{seed}-{number:03d}" for number in range(1, count + 1)]
    with staged(out) as stage:
        refuse_overwrite(out, overwrite)
        ours = [
            info.parent for info in out.glob(f"scene-*/{INFO}") if f"[{STAMP}]".encode() in info.read_bytes()
        ]
        taken = {out / name for name in names if Sequence(out / name).exists()}
        if others := taken - set(ours):
            raise UserError(f"{min(others)} was not written by `mot generate`, so it will not be replaced.")
        for folder in ours:
            _refuse_own_detections(folder / DETECTIONS)
        stage.outdated += [path for folder in ours for path in _own_files(folder)]

        def write(number: int) -> None:
            stamp = {**asdict(settings), **asdict(detector), "seed": seed}
            _write(stage.path / names[number - 1], *draw_sequence(settings, detector, seed, number), stamp)

        for _ in map_ahead(write, range(1, count + 1), usable_cores()):
            advance(1 / count)
    return [out / name for name in names]


def _refuse_own_detections(path: Path) -> None:
    """A user may have put a real detector's boxes in place of the simulated ones."""
    if path.is_file() and not all(map(_SIMULATED_DETECTION.fullmatch, path.read_bytes().splitlines())):
        raise UserError(
            f"{path} was not written by `mot generate`, so it will not be replaced. Move it away."
        )


def _own_files(folder: Path) -> list[Path]:
    """What `_write` put in a sequence's folder. The user may have added more."""
    return [folder / INFO, folder / TRUTH, folder / DETECTIONS, *folder.glob(f"{IMAGES}/{'[0-9]' * 6}.png")]


def _write(folder: Path, scene: Scene, detections: Rows, stamp: dict[str, object]) -> None:
    settings = scene.settings
    (folder / IMAGES).mkdir(parents=True)
    step = math.ceil(PIXELS_AT_ONCE / (settings.width * settings.height))
    for first in range(0, settings.frames, step):
        for frame, pixels in enumerate(scene.render(slice(first, first + step)), first + 1):
            picture = iio.imwrite("<bytes>", pixels, plugin="pillow", extension=".png", compress_level=1)
            (folder / IMAGES / f"{frame:06d}.png").write_bytes(picture)
    write_rows(scene.truth(), folder / TRUTH, "truth")
    write_rows(detections, folder / DETECTIONS, "detections")
    sections = {
        "Sequence": {
            "name": folder.name,
            "imDir": IMAGES,
            "frameRate": FRAME_RATE,
            "seqLength": settings.frames,
            "imWidth": settings.width,
            "imHeight": settings.height,
            "imExt": ".png",
        },
        STAMP: {"format_version": FORMAT_VERSION, "version": __version__, **stamp},
    }
    lines = (
        f"[{name}]\n" + "".join(f"{key}={value}\n" for key, value in entries.items())
        for name, entries in sections.items()
    )
    (folder / INFO).write_text("\n".join(lines), encoding="ascii")
