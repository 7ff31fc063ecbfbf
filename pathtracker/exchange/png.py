"""Enlarged frames as RGB PNG files. Pillow spends most of its time on rows that are known here to repeat."""

import struct

import numpy as np
from isal import isal_zlib

from pathtracker.stimuli.render import Pixels

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_AS_THE_ROW_ABOVE = 2  # PNG's "Up" filter, with differences of zero.


def enlarged_pngs(frames: Pixels, scale: int) -> list[bytes]:
    """A file for each of (T, height, width, 3) frames, with every pixel as a square of `scale` pixels."""
    _, height, width, _ = frames.shape
    header = _chunk(b"IHDR", struct.pack(">IIBBBBB", width * scale, height * scale, 8, 2, 0, 0, 0))
    # Each row starts with its filter's number.
    rows = np.zeros((height, scale, 1 + 3 * width * scale), np.uint8)
    rows[:, 1:, 0] = _AS_THE_ROW_ABOVE
    files = []
    for frame in frames:
        rows[:, 0, 1:] = frame.repeat(scale, axis=1).reshape(height, -1)
        files.append(_SIGNATURE + header + _chunk(b"IDAT", isal_zlib.compress(rows.data)) + _chunk(b"IEND"))
    return files


def _chunk(kind: bytes, data: bytes = b"") -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", isal_zlib.crc32(kind + data))
