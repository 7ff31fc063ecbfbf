"""The photographs that scenes are cut from, parted into those for training and those held out."""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baselines.mot.pictures import SUFFIXES
from baselines.sot.opencv import INSTALL, cv2
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

Pixels = NDArray[np.uint8]

# Only those whose packages state terms that allow it. docs/sot-scenes.md credits each.
FOLDERS = {"skimage": "data", "sklearn": "datasets/images"}
BUNDLED: dict[str, dict[str, tuple[str, ...]]] = {
    "train": {
        "skimage": (
            "astronaut.png",
            "brick.png",
            "camera.png",
            "cell.png",
            "clock_motion.png",
            "coffee.png",
            "grass.png",
            "hubble_deep_field.jpg",
            "ihc.png",
            "retina.jpg",
            "text.png",
        ),
        "sklearn": ("china.jpg", "flower.jpg"),
    },
    "test": {"skimage": ("chelsea.png", "coins.png", "gravel.png", "rocket.jpg")},
}
HELD_OUT = 5  # one in so many of a user's photographs
LONGEST_SIDE = 640


def find_photographs(folder: PathLike | None, split: str, *, anew: bool = False) -> tuple[Path, ...]:
    """A split's files, in a fixed order. Of a user's folder, every fifth by name is for testing.

    Every scene asks, so a folder is read only once, unless `anew` is set.
    """
    if anew:
        _find.cache_clear()
        read_photograph.cache_clear()
    return _find(None if folder is None else Path(folder).absolute(), split)


@lru_cache(maxsize=8)
def _find(root: Path | None, split: str) -> tuple[Path, ...]:
    if root is None:
        return tuple(_bundled(package, name) for package, names in BUNDLED[split].items() for name in names)
    if not root.is_dir():
        raise UserError(f"--photographs must be a folder, and {root} is not one.")
    names = sorted(
        path.relative_to(root).parts for path in root.rglob("*") if path.suffix.lower() in SUFFIXES
    )
    # macOS leaves a hidden "._name.jpg" beside each picture on other people's disks.
    files = [root.joinpath(*parts) for parts in names if not any(part.startswith(".") for part in parts)]
    if len(files) < 2:
        raise UserError(
            f"{root} must hold at least two photographs ({', '.join(SUFFIXES)}), "
            "so that one can be held out for testing."
        )
    return tuple(path for i, path in enumerate(files) if (i % HELD_OUT == 0) == (split == "test"))


def _bundled(package: str, name: str) -> Path:
    # Found without importing the package, whose own loaders may download.
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise UserError(f"The scenes' photographs come with scikit-image. Give --photographs, or: {INSTALL}")
    path = Path(spec.origin).parent / FOLDERS[package] / name
    if not path.is_file():
        raise UserError(f"This version of {package} lacks {name}. Give --photographs, or: {INSTALL}")
    return path


@lru_cache(maxsize=256)  # at most 300 MB
def read_photograph(path: Path) -> Pixels:
    """Upright RGB, made smaller where it is large."""
    data = np.fromfile(path, np.uint8)
    pixels = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
    if pixels is None:
        raise UserError(f"{path} is not a picture that can be read. Move it out of the folder.")
    if (shrink := LONGEST_SIDE / max(pixels.shape)) < 1:
        size = [max(1, round(side * shrink)) for side in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(pixels[..., ::-1], np.uint8)
