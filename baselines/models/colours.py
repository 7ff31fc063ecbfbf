"""Whether videos have pure colours only, with every channel 0 or 1, as PathTracker's do.

A recurrent network has a quicker path for those. Looking at videos on a GPU would make the host wait for
it, so whoever sends them there looks first, and marks them.
"""

from torch import Tensor

_MARK = "has_pure_colours"


def pixels_are_pure(pixels: Tensor) -> bool:
    """Whether uint8 videos on the CPU hold only 0 and 255."""
    return bool((pixels + 1).max() <= 1)  # 255 wraps round to 0.


def mark_pure(videos: Tensor) -> None:
    """Vouch for this very tensor. Anything that is computed from it is unmarked."""
    setattr(videos, _MARK, True)


def known_pure(videos: Tensor) -> bool:
    """Whether float videos are known to be pure, without waiting for a device."""
    if getattr(videos, _MARK, False):
        return True
    return videos.is_cpu and bool((videos == 1).count_nonzero() == videos.count_nonzero())
