"""Writing GIF and MP4 files in which every pixel of a video stays a sharp square."""

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from pathtracker.support.errors import UserError

FPS = 15.0
MAX_SCALE = 32
NEAR_LOSSLESS = ("-preset", "ultrafast", "-qp", "4")
PHOTOGRAPHIC = ("-preset", "veryfast", "-crf", "20")  # Near-lossless camera footage would fill a disk.


def check_playback(scale: int, fps: float) -> None:
    """Refuse an enlargement or a frame rate that players cannot show."""
    if not 1 <= scale <= MAX_SCALE:
        raise UserError(f"--scale must be from 1 to {MAX_SCALE}, not {scale}.")
    # Browsers slow down a GIF whose frames last under 20 ms.
    if not 1 <= fps <= 50:
        raise UserError(f"--fps must be from 1 to 50, not {fps:g}.")


def enlarge(image: np.ndarray, scale: int) -> np.ndarray:
    """Repeat each pixel of a (rows, columns) image as a square."""
    return image.repeat(scale, axis=1).repeat(scale, axis=0)


def index_colours(pixels: np.ndarray, most: int = 256) -> tuple[np.ndarray, np.ndarray]:
    """Turn uint8 (..., 3) into indices and their palette. Exact unless there are over `most` colours."""
    red, green, blue = (pixels[..., channel].astype(np.uint32) for channel in range(3))
    packed = red << 16 | green << 8 | blue
    lit = packed > 0
    for lost_bits in range(8):
        mask = (0xFF << lost_bits & 0xFF) * 0x010101
        colours, which = np.unique(packed[lit] & mask, return_inverse=True)
        if len(colours) < most:
            break
    indices = np.zeros(packed.shape, np.uint8)
    indices[lit] = which + 1
    return indices, (np.append(0, colours)[:, None] >> [16, 8, 0] & 0xFF).astype(np.uint8)


def write_gif(
    path: Path, frames: Iterable[np.ndarray], palette: np.ndarray, seconds: Sequence[float]
) -> None:
    """Write a looping GIF from frames of palette indices, each shown for its number of `seconds`.

    Frames are encoded one by one. imageio would merge equal frames, which changes a video's length in
    frames, and takes nine times as long.
    """
    # A GIF counts in hundredths of a second; rounding the running total keeps the mean rate right.
    delays = 10 * np.diff(np.round(100 * np.cumsum([0, *seconds]))).astype(int)
    previous = None
    with path.open("wb") as file:
        for frame, delay in zip(frames, delays.tolist(), strict=True):
            if previous is None:
                first = Image.fromarray(frame)
                first.putpalette(palette.tobytes())
                file.writelines(GifImagePlugin.getheader(first, info={"loop": 0})[0])
                changed = np.arange(len(frame))
            else:
                changed = np.flatnonzero((frame != previous).any(axis=1))
            top, bottom = (int(changed[0]), int(changed[-1])) if len(changed) else (0, 0)
            band = Image.fromarray(frame[top : bottom + 1])
            file.writelines(GifImagePlugin.getdata(band, (0, top), duration=delay, disposal=1))
            previous = frame
        file.write(b";")


def write_mp4(
    path: Path,
    frames: Iterable[np.ndarray],
    size: tuple[int, int],
    fps: float,
    quality: Sequence[str] = NEAR_LOSSLESS,
) -> None:
    """Write uint8 RGB frames of an even (height, width) as one MP4."""
    _encode(frames, size, 1, fps, [*quality, "-movflags", "+faststart", "-f", "mp4"], str(path.absolute()))
    _require_complete(path)


def write_mp4s(
    folder: Path, videos: Iterable[np.ndarray], shape: Sequence[int], scale: int, fps: float
) -> None:
    """Write videos of one (count, frames, height, width) as 0.mp4, 1.mp4, ... One encoder serves them all."""
    count, frames, height, width = shape
    cut_at_each_video = [
        *("-g", str(frames), "-keyint_min", str(frames), "-sc_threshold", "0", "-bf", "0"),
        *("-f", "segment", "-segment_time", "0.001", "-reset_timestamps", "1"),
        *("-segment_format_options", "movflags=+faststart"),
    ]
    pattern = Path(str(folder.absolute()).replace("%", "%%"), "%d.mp4")
    _encode(videos, (height, width), scale, fps, [*NEAR_LOSSLESS, *cut_at_each_video], str(pattern))
    for number in range(count):
        _require_complete(folder / f"{number}.mp4")


def _encode(
    pixels: Iterable[np.ndarray],
    size: tuple[int, int],
    scale: int,
    fps: float,
    options: list[str],
    target: str,
) -> None:
    from imageio_ffmpeg import write_frames

    height, width = size
    # Converting the colours before enlarging is cheaper, and neither step may blend neighbours.
    filters = (
        "scale=out_color_matrix=bt709:flags=neighbor+accurate_rnd+full_chroma_inp,format=yuv444p,"
        f"scale=iw*{scale}:ih*{scale}:flags=neighbor,format=yuv420p"
    )
    options = [
        *("-vf", filters),
        *("-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709", "-color_range", "tv"),
        *options,
    ]
    encoder = write_frames(
        target,
        (width, height),
        fps=fps,
        quality=None,
        codec="libx264",
        macro_block_size=1,
        ffmpeg_log_level="error",
        output_params=options,
    )
    # If ffmpeg stops, it prints why, and `_require_complete` names the file.
    with closing(encoder):
        next(encoder)
        for block in pixels:
            try:
                encoder.send(np.ascontiguousarray(block))
            except OSError:
                break


def _require_complete(path: Path) -> None:
    """imageio does not report ffmpeg's failures. ffmpeg's last act is to put the index, moov, in front."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        if b"moov" in file.read(64):
            return
    raise UserError(f"ffmpeg could not write {path.name} in {path.parent}. Is the disk full?")
