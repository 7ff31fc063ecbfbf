"""TFRecord shards of `tf.train.Example` messages, read and written without TensorFlow.

A record is its length (8 bytes), that length's checksum (4), the message, and the message's checksum (4).
"""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import google_crc32c
import numpy as np
from isal import igzip, isal_zlib

from pathtracker.formats.dataset import InflateError
from pathtracker.stimuli.settings import SIZE
from pathtracker.support.errors import UserError

FRAME_BYTES = SIZE * SIZE * 3
MAX_RECORD = 1 << 24
GZIP_MAGIC = b"\x1f\x8b\x08"
# Field numbers in `Feature`, and protobuf's wire types.
BYTES_LIST, INT64_LIST = 1, 3
VARINT, DELIMITED = 0, 2


def read_shard(path: Path) -> Iterator[tuple[np.ndarray, int]]:
    """Each video of a shard, gzipped or plain, as uint8 (T, 32, 32, 3), with its label."""
    for number, record in enumerate(_records(path), 1):
        try:
            yield _decode(record)
        except ValueError as error:
            raise UserError(f"{path} is not a PathTracker shard: in record {number}, {error}.") from error


def write_shard(path: Path, examples: Iterable[tuple[np.ndarray, int]]) -> None:
    """Write videos and labels as one gzip stream, with the features that the authors' loader asks for."""
    deflate = isal_zlib.compressobj(1, wbits=31)
    with path.open("wb") as file:
        for video, label in examples:
            record = _encode(video, label)
            length = struct.pack("<Q", len(record))
            file.writelines(map(deflate.compress, (length + _checksum(length), record, _checksum(record))))
        file.write(deflate.flush())


def _checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _records(path: Path) -> Iterator[bytes]:
    with path.open("rb") as raw:
        file = igzip.open(raw) if raw.peek(3).startswith(GZIP_MAGIC) else raw
        count = 0
        try:
            while header := file.read(12):
                if header[8:] != _checksum(header[:8]):
                    if count == 0:
                        raise UserError(f"{path} is neither a TFRecord shard nor a .npy video.")
                    raise EOFError if len(header) < 12 else igzip.BadGzipFile("a length fails its checksum")
                (length,) = struct.unpack("<Q", header[:8])
                if length > MAX_RECORD:
                    raise UserError(
                        f"{path} is not a PathTracker shard: it has a record of {length:,} bytes."
                    )
                record, checksum = file.read(length), file.read(4)
                if len(checksum) < 4:
                    raise EOFError
                if checksum != _checksum(record):
                    raise igzip.BadGzipFile("a record fails its checksum")
                count += 1
                yield record
        except EOFError as error:
            raise UserError(f"{path} is cut short. Copy or download it again.") from error
        except (InflateError, igzip.BadGzipFile) as error:
            raise UserError(f"{path} is damaged ({error}). Copy or download it again.") from error
    if count == 0:
        raise UserError(f"{path} holds no videos.")


def _decode(record: bytes) -> tuple[np.ndarray, int]:
    features = {}
    for entry in _values(_only(memoryview(record), 1), 1):
        features[bytes(_only(entry, 1)).decode(errors="replace")] = _only(entry, 2)
    if missing := sorted({"image", "label"} - features.keys()):
        raise ValueError(f"the feature '{missing[0]}' is missing")
    for side in ("height", "width"):
        if side in features and (size := _number(features[side])) != SIZE:
            raise ValueError(f"the {side} is {size} pixels, not {SIZE}")
    pixels = _only(_only(features["image"], BYTES_LIST), 1)
    if not pixels or len(pixels) % FRAME_BYTES:
        raise ValueError(f"the image's {len(pixels):,} bytes are not whole {SIZE}x{SIZE} RGB frames")
    if (label := _number(features["label"])) not in (0, 1):
        raise ValueError(f"the label is {label}, not 0 or 1")
    return np.frombuffer(pixels, np.uint8).reshape(-1, SIZE, SIZE, 3), label


def _encode(video: np.ndarray, label: int) -> bytes:
    features = [
        (b"label", BYTES_LIST, bytes([label])),
        (b"height", INT64_LIST, _varint(SIZE)),
        (b"image", BYTES_LIST, video.tobytes()),
        (b"width", INT64_LIST, _varint(SIZE)),
    ]
    # Lists of parts, joined once, spare the pixels a copy at each level of nesting.
    entries = [
        part
        for name, kind, value in features
        for part in _field(1, _field(1, [name]) + _field(2, _field(kind, _field(1, [value]))))
    ]
    return b"".join(_field(1, entries))


def _field(number: int, parts: list[bytes]) -> list[bytes]:
    return [bytes([number << 3 | DELIMITED]) + _varint(sum(map(len, parts))), *parts]


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _read_varint(message: memoryview, at: int) -> tuple[int, int]:
    """The number that starts at `at`, and where it ends."""
    if at < len(message) and message[at] < 0x80:
        return message[at], at + 1
    value = 0
    for place, byte in enumerate(message[at : at + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, at + place + 1
    raise ValueError("the data is not a tf.train.Example")


def _values(message: memoryview, number: int) -> list[memoryview]:
    """The bytes of each occurrence of one field."""
    found, at = [], 0
    while at < len(message):
        tag, begin = _read_varint(message, at)
        size, at = _read_varint(message, begin)
        if tag & 7 == DELIMITED:
            begin, at = at, at + size
        if tag & 7 not in (VARINT, DELIMITED) or at > len(message):
            raise ValueError("the data is not a tf.train.Example")
        if tag >> 3 == number:
            found.append(message[begin:at])
    return found


def _only(message: memoryview, number: int) -> memoryview:
    values = _values(message, number)
    if len(values) != 1:
        raise ValueError("the features are not single values of the expected types")
    return values[0]


def _number(feature: memoryview) -> int:
    """One whole number, stored as an integer or, as the authors' labels are, as a byte."""
    if _values(feature, INT64_LIST):
        return _read_varint(_only(_only(feature, INT64_LIST), 1), 0)[0]
    if len(value := _only(_only(feature, BYTES_LIST), 1)) != 1:
        raise ValueError(f"a label or size is {len(value)} bytes long, not one")
    return value[0]
