"""Writing GIF and MP4 files in which every pixel of a video stays a sharp square."""

import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from pathtracker.support.errors import UserError

FPS = 15.0
MAX_SCALE = 32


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

    Frames are encoded one by one: `Image.save` would hold them all, merge equal ones and take twice as long.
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


def write_mp4(path: Path, frames: Iterable[np.ndarray], size: tuple[int, int], fps: float) -> None:
    """Write uint8 RGB frames of an even (height, width) as one MP4."""
    _encode(frames, size, 1, fps, ["-movflags", "+faststart", "-f", "mp4", f"./{path.name}"], path.parent)


def write_mp4s(
    folder: Path, videos: Iterable[np.ndarray], shape: Sequence[int], scale: int, fps: float
) -> None:
    """Write videos of one (frames, height, width) as 0.mp4, 1.mp4, ... One encoder serves them all."""
    frames, height, width = shape
    cut_at_each_video = [
        *("-g", str(frames), "-keyint_min", str(frames), "-sc_threshold", "0", "-bf", "0"),
        *("-f", "segment", "-segment_time", "0.001", "-reset_timestamps", "1"),
        *("-segment_format_options", "movflags=+faststart", "%d.mp4"),
    ]
    _encode(videos, (height, width), scale, fps, cut_at_each_video, folder)


def _encode(
    pixels: Iterable[np.ndarray],
    size: tuple[int, int],
    scale: int,
    fps: float,
    output: list[str],
    folder: Path,
) -> None:
    from imageio_ffmpeg import get_ffmpeg_exe

    height, width = size
    # Converting the colours before enlarging is cheaper, and neither step may blend neighbours.
    filters = (
        "scale=out_color_matrix=bt709:flags=neighbor+accurate_rnd+full_chroma_inp,format=yuv444p,"
        f"scale=iw*{scale}:ih*{scale}:flags=neighbor,format=yuv420p"
    )
    command = [
        *(get_ffmpeg_exe(), "-loglevel", "error", "-y"),
        *("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", str(fps), "-i", "-"),
        *("-vf", filters, "-c:v", "libx264", "-preset", "ultrafast", "-qp", "4"),
        *("-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709", "-color_range", "tv"),
        *output,
    ]
    with tempfile.TemporaryFile() as log:
        # A broken pipe means that the encoder stopped; its own message, below, says why.
        with (
            suppress(BrokenPipeError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log, cwd=folder) as encoder,
        ):
            assert encoder.stdin is not None
            for block in pixels:
                encoder.stdin.write(np.ascontiguousarray(block).data)
        if encoder.wait():
            log.seek(0)
            raise UserError(
                f"ffmpeg could not write to {folder}: {log.read().decode(errors='replace').strip()}"
            )
