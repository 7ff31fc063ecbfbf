"""One video per NumPy file, named as the authors name them: `1_sample_2800.npy` has label 1."""

import re
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from pathtracker.stimuli.settings import SIZE
from pathtracker.support.errors import UserError

MAGIC = npy.MAGIC_PREFIX
MAX_BYTES = 1 << 24


def npy_name(label: int, index: int) -> str:
    return f"{label}_sample_{index}.npy"


def label_of(path: Path) -> int:
    """The digit that begins a file's name."""
    if not (match := re.match(r"[01](?=[_-])", path.name)):
        raise UserError(f"{path} has no label: its name must begin with 0_ or 1_, like {npy_name(1, 7)}.")
    return int(match[0])


def write_npy(path: Path, video: np.ndarray) -> None:
    """The bytes that `np.save` writes, in half of its time."""
    with path.open("wb") as file:
        file.writelines((_header(video.shape), np.ascontiguousarray(video).data))


@lru_cache(maxsize=8)
def _header(shape: tuple[int, ...]) -> bytes:
    stream = BytesIO()
    npy.write_array_header_1_0(stream, {"descr": "|u1", "fortran_order": False, "shape": shape})
    return stream.getvalue()


def read_npy(path: Path) -> np.ndarray:
    """A video as uint8 (T, 32, 32, 3). Only the header is parsed, so a file is never unpickled."""
    with path.open("rb") as file:
        prefix = file.read(len(MAGIC) + 4)
        header = prefix + file.read(int.from_bytes(prefix[-2:], "little"))
        if not prefix or not MAGIC.startswith(prefix[: len(MAGIC)]):
            raise UserError(f"{path} is {'not a NumPy .npy file' if prefix else 'empty'}.")
        try:
            shape, fortran, dtype = _parse_header(header)
        except (ValueError, TokenError) as error:
            raise UserError(f"{path} is cut short or damaged: its header cannot be read.") from error
        if (
            dtype != np.uint8
            or shape[1:] != (SIZE, SIZE, 3)
            or not 0 < shape[0] * SIZE * SIZE * 3 <= MAX_BYTES
        ):
            raise UserError(
                f"{path} is not a PathTracker video: it holds {dtype} of shape {shape}, "
                f"not uint8 of shape (frames, {SIZE}, {SIZE}, 3)."
            )
        video = np.empty(shape[::-1] if fortran else shape, np.uint8)
        if file.readinto(video.data) < video.nbytes:
            raise UserError(f"{path} is cut short. Copy or download it again.")
    return video.T if fortran else video


# A folder's files share one header, and parsing it takes longer than reading the pixels.
@lru_cache(maxsize=8)
def _parse_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    stream = BytesIO(header)
    # np.save uses a later version only for records with very many or non-Latin field names.
    if npy.read_magic(stream) != (1, 0):
        raise ValueError("not version 1.0")
    return npy.read_array_header_1_0(stream)
