"""Reading a video file through ffmpeg: every frame once, upright as a player shows it."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from baselines.sot.protocol import Frame
from pathtracker.support.errors import UserError


def read_header(path: Path) -> dict[str, Any]:
    """With `fps` and `duration`, which are 0 where the file does not give them."""
    from imageio_ffmpeg import read_frames

    # Unturned, or imageio warns of every phone's video that its size has changed.
    reader = read_frames(
        str(path.absolute()), input_params=["-noautorotate"], output_params=["-vframes", "1"]
    )
    try:
        with closing(reader):
            return next(reader)
    except (OSError, IndexError):  # The second is how a file with only sound shows.
        raise UserError(f"{path} is cut short, or is not a video.") from None


def read_video(path: Path) -> Iterator[Frame]:
    """imageio's reader ends in silence where a file is damaged, so ffmpeg is run here."""
    from imageio_ffmpeg import get_ffmpeg_exe

    command = [
        *(get_ffmpeg_exe(), "-nostdin", "-v", "error", "-xerror"),
        # Ignore the frames' times. Where they are uneven, ffmpeg would repeat or drop frames, or complain.
        *("-r", "1", "-i", str(path.absolute()), "-fps_mode", "passthrough"),
        *("-pix_fmt", "rgb24", "-c:v", "ppm", "-f", "image2pipe", "-"),
    ]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as ffmpeg,
    ):
        count = 0
        while (frame := _next_frame(ffmpeg.stdout)) is not None:
            count += 1
            yield frame
        code = ffmpeg.wait()
        log.seek(0)
        complaint = log.readline().decode(errors="replace").strip()
        if code or complaint or not count:
            raise UserError(f"{path} is cut short or damaged after {count:,} frames. {complaint}")


def _next_frame(pipe: Any) -> Frame | None:
    """A PPM picture is three lines, of which the second gives its size, and then its pixels."""
    _, size, last = (pipe.readline() for _ in range(3))
    if not last:
        return None
    width, height = map(int, size.split())
    frame = np.empty((height, width, 3), np.uint8)
    return frame if pipe.readinto(frame) == frame.size else None
