"""Sparing a process the cost of getting the same memory from the system again and again."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # From glibc's malloc.h.


def keep_freed_memory() -> None:
    """By default glibc hands large arrays back to the system, and faults the next ones in page by page."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 2**31 - 1)
        ctypes.CDLL(None).mallopt(_MMAP_MAX, 0)
