"""Sparing a process the cost of getting the same memory from the system again and again."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4  # From glibc's malloc.h.


def keep_freed_memory(however_large: bool = True) -> None:
    """By default glibc hands large arrays back to the system, and faults the next ones in page by page.

    Without `however_large`, arrays over 32 MB still go back, as a process that keeps them grows.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    set_option = ctypes.CDLL(None).mallopt
    set_option(_TRIM_THRESHOLD, 2**31 - 1)
    if however_large:
        set_option(_MMAP_MAX, 0)
    else:
        set_option(_MMAP_THRESHOLD, 2**25)
