"""Keeping freed memory for the next frame."""

import ctypes
import platform
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


@cache
def reuse_freed_memory() -> None:
    """glibc hands every large array back to the system, and faulting its pages in again takes a
    third of the network's time. This holds for the whole process; see mallopt(3).
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_ARENA_MAX, 1)  # other threads' arenas are unmapped whatever the threshold
