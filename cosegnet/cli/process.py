"""Settings that hold for the whole process, and that therefore only the command line makes."""

import ctypes
import platform
import warnings

import cv2
from PIL import Image

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_process() -> None:
    # Both libraries would print their own line beside ours, OpenCV for every camera's private tags.
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    # The kornia that installs on Python 3.15 warns on import, about a part that we do not use.
    warnings.filterwarnings("ignore", category=FutureWarning, module="kornia")
    # glibc hands large arrays back to the system, and faulting their pages in again is slow.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_ARENA_MAX, 1)  # other threads' arenas are unmapped whatever the threshold
