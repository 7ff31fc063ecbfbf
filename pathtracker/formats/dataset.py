"""Reading dataset files."""

import errno
import operator
import os
from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

import h5py
import numpy as np
import xxhash
from isal import isal_zlib
from numpy.typing import NDArray

from pathtracker.stimuli.generator import Videos
from pathtracker.stimuli.render import Pixels, video_id
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import FACTORS, SIZE, Settings, condition_name
from pathtracker.support.checks import refuse_newer_format
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.locks import CANNOT_LOCK

FORMAT_VERSION = 2
SPLITS = ("train", "val", "test")

HDF5_LOCK = h5py._objects.phil
"""Before 3.16, h5py does not take it for raw chunks, which then corrupts another thread's call."""

InflateError = cast(type[Exception], isal_zlib.error)  # isal's stubs declare this class as an instance.
Indices = slice | Sequence[int] | NDArray[np.integer]


def resolve(data: PathLike, split: str = "test") -> list[Path]:
    """The files that `data` names: itself, a study's test stimuli, or `split` in or under a folder."""
    path = Path(data)
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UserError(f"{path} does not exist. Give a .h5 file, a folder from `generate`, or a study.")
    if (path / "study.toml").is_file():
        if split == "test" and (stimuli := sorted((path / "stimuli").glob("test*.h5"))):
            return stimuli
        raise UserError(f"The study {path} has no {split} stimuli.")
    if (path / f"{split}.h5").is_file():
        return [path / f"{split}.h5"]
    if conditions := sorted(path.glob(f"[!.]*/{split}.h5")):
        return conditions
    nearby = sorted(path.glob("*.h5"))
    hint = f" Did you mean {nearby[0]}?" if nearby else ""
    raise UserError(f"{path} holds no {split}.h5.{hint}")


def open_dataset(data: PathLike, split: str = "test") -> "Dataset":
    """Open a .h5 file, or one split of a folder from `generate`."""
    paths = resolve(data, split)
    if len(paths) > 1:
        raise UserError(f"{data} holds several datasets; name one of: {', '.join(map(str, paths))}")
    return Dataset(paths[0])


class Dataset:
    """A dataset file, read lazily. `dataset[i]` is (video, label), so a torch DataLoader takes it as is."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._location = self.path.absolute()
        self._handle: tuple[int, h5py.File] | None = None
        self._videos_of: tuple[h5py.File, h5py.Dataset] | None = None
        try:
            self.attrs: dict[str, Any] = {name: _plain(value) for name, value in self._file.attrs.items()}
            self._check_format()
        except (OSError, KeyError) as error:
            self.close()
            raise UserError(
                f"{self.path} is not a PathTracker dataset, or it is damaged: {error}. "
                "For the authors' files, use `pathtracker import`."
            ) from error
        self._count, self.frames = self._videos.shape[:2]
        self.split: str | None = self.attrs.get("split")
        self.design: str | None = self.attrs.get("design")
        self.distractors: int | None = self.attrs.get("distractors")
        self.speed: float | None = self.attrs.get("speed")
        self.factors: dict[str, Any] = {name: self.attrs[name] for name in FACTORS if name in self.attrs}
        self.targets: int = self.factors.get("targets", 1)
        self.occluders: int = self.factors.get("occluders", 0)
        self.appearance: str = self.factors.get("appearance", "same")
        self.condition: str = self.attrs.get("condition") or condition_name(
            self.design, self.distractors, self.frames, self.speed, **self.factors
        )

    def _check_format(self) -> None:
        version = self.attrs.get("format_version")
        if not isinstance(version, int):
            raise KeyError("it has no format_version")
        refuse_newer_format(self.path, version, FORMAT_VERSION)
        videos = self._videos
        if videos.dtype != np.uint8 or videos.shape[2:] != (SIZE, SIZE, 3):
            raise KeyError(f"its videos are {videos.dtype} {videos.shape}")
        for name in ("labels", "ids", "start", "goal"):
            if len(self._file[name]) != len(videos):
                raise KeyError(f"it has {len(self._file[name])} {name} for {len(videos)} videos")
        only_deflated = videos.id.get_create_plist().get_nfilters() == 1 and videos.compression == "gzip"
        self._inflates_itself = only_deflated and videos.chunks == (1, *videos.shape[1:])

    @property
    def _file(self) -> h5py.File:
        # An HDF5 handle does not survive a fork, so each process opens its own.
        if self._handle is None or self._handle[0] != os.getpid():
            self._handle = (os.getpid(), _open_to_read(self._location))
        return self._handle[1]

    @property
    def _videos(self) -> h5py.Dataset:
        file = self._file
        if self._videos_of is None or self._videos_of[0] is not file:  # A look-up costs as much as a read.
            self._videos_of = (file, file["videos"])
        return self._videos_of[1]

    def close(self) -> None:
        if self._handle:
            self._handle[1].close()
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_handle": None, "_videos_of": None}

    def __repr__(self) -> str:
        return f"Dataset({str(self.path)!r}: {len(self):,} videos, {self.condition})"

    def __len__(self) -> int:
        return int(self._count)

    def __getitem__(self, index: int) -> tuple[Pixels, int]:
        return self.read([operator.index(index)])[0], int(self.labels[index])

    def _rows(self, indices: Indices) -> Sequence[int]:
        rows = range(len(self))
        return rows[indices] if isinstance(indices, slice) else [rows[index] for index in indices]

    def read(self, indices: Indices = slice(None), out: Pixels | None = None) -> Pixels:
        """Videos (n, T, 32, 32, 3), in the order asked for."""
        rows = self._rows(indices)
        videos = np.empty((len(rows), self.frames, SIZE, SIZE, 3), np.uint8) if out is None else out
        stored = self._videos
        for video, row in zip(videos, rows, strict=True):
            try:
                video[:] = self._read_video(stored, row)
            except (OSError, RuntimeError, ValueError, InflateError) as error:
                raise UserError(f"{self.path} is damaged: video {row} cannot be read ({error}).") from error
        return videos

    def _read_video(self, stored: h5py.Dataset, row: int) -> Pixels:
        if self._inflates_itself:  # Several times faster than HDF5's own filter.
            with HDF5_LOCK:
                unfiltered, chunk = stored.id.read_direct_chunk((row, 0, 0, 0, 0))
            if not unfiltered:
                pixels = isal_zlib.decompress(chunk, bufsize=self.frames * SIZE * SIZE * 3)
                return np.frombuffer(pixels, np.uint8).reshape(self.frames, SIZE, SIZE, 3)
        return np.asarray(stored[row])

    def with_columns(self, rows: NDArray[np.integer]) -> Videos:
        """The videos in these rows, which must rise, with all that the file stores about each."""
        names = {field.name for field in fields(Videos)} - {"videos", "ids"}
        columns = {name: self._file[name][rows] for name in names if name in self._file}
        return Videos(self.read(rows), ids=self.ids[rows], **columns)

    def batches(self, size: int) -> Iterator[Pixels]:
        """All the videos in order, `size` at a time."""
        for first in range(0, len(self), size):
            yield self.read(slice(first, first + size))

    def tracks(self, indices: Indices = slice(None)) -> NDArray[np.float32] | None:
        """Sub-pixel positions (n, dots, T, 2), or None for imported videos."""
        if "tracks" not in self._file:
            return None
        rows, order = np.unique(np.array(self._rows(indices), np.intp), return_inverse=True)
        return np.asarray(self._file["tracks"][rows][order])

    @cached_property
    def labels(self) -> NDArray[np.uint8]:
        return np.asarray(self._file["labels"])

    @cached_property
    def ids(self) -> NDArray[np.str_]:
        return np.asarray(self._file["ids"][:]).astype(str)

    @cached_property
    def start(self) -> NDArray[np.int32]:
        return np.asarray(self._file["start"])

    @cached_property
    def starts(self) -> NDArray[np.int32]:
        """(N, targets, 2): every start marker, from the top left."""
        return np.asarray(self._file["starts"]) if "starts" in self._file else self.start[:, None]

    @cached_property
    def goal(self) -> NDArray[np.int32]:
        return np.asarray(self._file["goal"])

    @cached_property
    def crossings(self) -> NDArray[np.int32] | None:
        return np.asarray(self._file["crossings"]) if "crossings" in self._file else None

    @cached_property
    def encounters(self) -> NDArray[np.int32] | None:
        if "encounters" in self._file:
            return np.asarray(self._file["encounters"])
        if "tracks" not in self._file:
            return None
        # Version 0.1.0 did not store them.
        pieces = [slice(first, first + 256) for first in range(0, len(self), 256)]
        return np.concatenate(
            [Scenes(self._file["tracks"][rows], self.labels[rows]).encounters for rows in pieces]
        )

    @cached_property
    def settings(self) -> Settings | None:
        """What generated these videos, or None if they were imported or their design is unknown here."""
        return Settings.from_stored(self.attrs)

    @cached_property
    def source(self) -> str | None:
        """What tells these videos from others that their `condition` also fits, such as `file-3fa9c1b2`.

        None if the condition says all: they were generated, or the file carries a condition of its own.
        """
        # Version 0.1.0 let a copy keep the seed among its attributes. Only the generator counts crossings.
        if "condition" in self.attrs or ("seed" in self.attrs and self.crossings is not None):
            return None
        # Sorted, because exporting and importing may change the order.
        return f"file-{xxhash.xxh3_64_hexdigest(np.sort(self.ids).astype('S').tobytes())[:8]}"

    def condition_columns(self) -> dict[str, Any]:
        """What trial tables say about all of these videos; None where it is unknown."""
        names = ("condition", "source", "design", "distractors", "frames", "speed", "targets")
        columns = {name: getattr(self, name) for name in names}
        # Videos that were not drawn here may hold any bars and colours.
        drawn_here = "tracks" in self._file and self.source is None
        for name in ("occluders", "appearance"):
            columns[name] = getattr(self, name) if drawn_here or name in self.factors else None
        return columns

    def refuse_edited(self, videos: Pixels, first: int) -> None:
        """Stop unless these videos, read from row `first` on, still match their ids."""
        for row, video in enumerate(videos, first):
            if video_id(video) != self.ids[row]:
                raise UserError(
                    f"{self.path} is damaged or was edited: video {row} does not match its id. "
                    "Store edited videos again with pathtracker.write_videos, which gives them new ids."
                )

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two files exactly when they hold the same videos and labels in the same order."""
        return fingerprint(self.ids, self.labels)

    @property
    def suite(self) -> str | None:
        """The benchmark's suite that these videos are a track of. A copy keeps the attribute, but no seed."""
        return self.attrs.get("suite") if "seed" in self.attrs else None

    @cached_property
    def scenes(self) -> NDArray[np.str_] | None:
        """Where several videos show one scene, as in the benchmark: each video's scene."""
        each = self.attrs.get("videos_per_scene", 1) if self.suite else 1
        if each == 1:
            return None
        return np.array([f"s{first[1:]}" for first in self.ids[::each]]).repeat(each)


def fingerprint(ids: NDArray[np.str_], labels: NDArray[np.uint8]) -> str:
    return xxhash.xxh3_64_hexdigest(ids.astype("S").tobytes() + labels.tobytes())


def _open_to_read(path: Path) -> h5py.File:
    try:
        return h5py.File(path, "r")
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.EWOULDBLOCK):
            raise UserError(
                f"{path} is open for writing in another program. Close it there first."
            ) from error
        if error.errno not in CANNOT_LOCK:
            raise
    # Not by default, because h5py could then not open the file beside us with its own defaults.
    return h5py.File(path, "r", locking=False)


def is_dataset(path: Path) -> bool:
    """Whether a file is a dataset that this version reads."""
    try:
        Dataset(path).close()
    except UserError:
        return False
    return True


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
