"""Files that hold both cameras' views, which alone may be paired with themselves."""

from pathlib import Path

import numpy as np

from cosegnet.core.errors import UnreadableFileError
from cosegnet.core.settings import CropSettings
from cosegnet.data.thermal.flir import holds_photo
from cosegnet.data.thermal.heat import holds_heat_in_alpha, read_thermal_file

CROP_ADVICE = "If each frame holds both views side by side, set crop.color=left crop.thermal=right"
_PNG_COLOR_TYPE, _RGBA = 25, b"\x06"


def cuts_in_two(crop: CropSettings) -> bool:
    return crop.color is not None and crop.thermal is not None and crop.color != crop.thermal


def holds_both_views(path: Path) -> bool:
    return holds_four_channels(path) or holds_photo(path)


def holds_four_channels(path: Path) -> bool:
    """As MFNet's PNG files do."""
    if not is_rgba_png(path):  # the header spares decoding all other files
        return False
    try:
        pixels = read_thermal_file(path)
    except OSError, UnreadableFileError:
        return False
    return isinstance(pixels, np.ndarray) and holds_heat_in_alpha(pixels)


def is_rgba_png(path: Path) -> bool:
    if path.suffix.lower() != ".png":
        return False
    try:
        with path.open("rb") as file:
            return file.read(_PNG_COLOR_TYPE + 1)[_PNG_COLOR_TYPE:] == _RGBA
    except OSError:
        return False
