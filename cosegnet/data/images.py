"""From image files or arrays to the 8-bit frames that the method works on, and back."""

import os
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cosegnet.arrays import Shape
from cosegnet.errors import InputError, UnreadableFileError
from cosegnet.imaging import as_grey, as_rgb, fit_shape, resize
from cosegnet.views import View

ImageSource = str | os.PathLike[str] | np.ndarray

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".tif", ".tiff", ".webp"})
MIN_SIDE = 16
MAX_ASPECT_RATIO = 8
_STRETCH_PERCENTILES = (1.0, 30.0, 99.9)
_MIN_RANGE_OVER_NOISE = 25.0
_PROBABILITY_LEVELS = 65535


@dataclass(frozen=True)
class Frame:
    """One camera's image at the working size, and the shape that the camera gave it."""

    image: np.ndarray  # uint8: (H, W, 3) RGB for colour, (H, W) for thermal
    full_shape: Shape


def load_frame(source: ImageSource, view: View, size: int) -> Frame:
    """Read a file, or take an array, and scale it so that its long side is `size`."""
    pixels = source if isinstance(source, np.ndarray) else read_pixels(Path(source))
    try:
        pixels = _without_alpha(pixels)
        image = _color_to_bytes(pixels) if view == "color" else _stretch_thermal(pixels)
    except ValueError as error:
        if isinstance(source, np.ndarray):
            raise InputError(f"cannot use the {view} array: {error}") from None
        raise UnreadableFileError(f"cannot use {source}: {error}") from None
    return Frame(resize(image, fit_shape(image.shape, size)), image.shape[:2])


def read_pixels(path: Path) -> np.ndarray:
    """Decode a file at its own bit depth, as (H, W) or RGB (H, W, 3)."""
    try:
        encoded = np.frombuffer(path.read_bytes(), np.uint8)
        pixels = cv2.imdecode(encoded, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except OSError as error:
        raise UnreadableFileError(f"cannot read {path}: {error.strerror}") from None
    except cv2.error:
        pixels = None
    if pixels is None:
        raise UnreadableFileError(f"cannot read {path}: it is damaged or not an image")
    if pixels.ndim == 2:
        return pixels
    if pixels.dtype in (np.uint8, np.uint16):  # much faster than the general way
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    return np.ascontiguousarray(pixels[..., 2::-1])


def read_mask(path: Path) -> np.ndarray:
    """(H, W) bool: anything but black is a person."""
    pixels = np.atleast_3d(read_pixels(path)).max(axis=2)
    # JPEG rings around every edge, so there only bright pixels count.
    return pixels > (127 if path.suffix.lower() in (".jpg", ".jpeg") else 0)


def write_image(path: Path, pixels: np.ndarray) -> None:
    """Save a grey or RGB image in the format that the suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _, encoded = cv2.imencode(path.suffix, pixels if pixels.ndim == 2 else pixels[..., ::-1])
    path.write_bytes(encoded.tobytes())


def write_mask(path: Path, mask: np.ndarray) -> None:
    write_image(path, mask.astype(np.uint8) * 255)


def write_probability(path: Path, probability: np.ndarray) -> None:
    write_image(path, np.rint(probability * _PROBABILITY_LEVELS).astype(np.uint16))


def read_probability(path: Path) -> np.ndarray:
    return read_pixels(path) / np.float32(_PROBABILITY_LEVELS)


def _without_alpha(pixels: np.ndarray) -> np.ndarray:
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if pixels.ndim not in (2, 3) or channels not in (1, 3, 4) or pixels.dtype.kind not in "uif":
        raise ValueError(f"expected (H, W) or (H, W, 3) numbers, not {pixels.dtype} {pixels.shape}")
    short, long = sorted(pixels.shape[:2])
    if short < MIN_SIDE or long > short * MAX_ASPECT_RATIO:
        raise ValueError(
            f"it is {pixels.shape[1]}x{pixels.shape[0]}; each side must be at least {MIN_SIDE} "
            f"pixels and at most {MAX_ASPECT_RATIO} times the other"
        )
    kept = pixels.reshape(pixels.shape[:2]) if channels == 1 else pixels[..., :3]
    return np.ascontiguousarray(kept)


def _color_to_bytes(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint16:
        # 10- and 12-bit cameras fill only the low bits of a 16-bit file.
        bits = max(int(pixels.max()).bit_length(), 8)
        pixels = (pixels >> (bits - 8)).astype(np.uint8)
    if pixels.dtype != np.uint8:
        raise ValueError(f"colour must be uint8 or uint16, not {pixels.dtype}")
    return as_rgb(pixels)


def _stretch_thermal(pixels: np.ndarray) -> np.ndarray:
    """Spread the scene's own range over 0-255, so that bit depth and units do not matter."""
    heat = as_grey(pixels.astype(np.float32))
    finite = np.isfinite(heat)
    if not finite.any():
        raise ValueError("it holds no finite value")
    ordered = np.sort(heat[finite])  # vectorised, unlike the partition that `percentile` uses
    ranks = np.multiply(_STRETCH_PERCENTILES, (len(ordered) - 1) / 100)
    below, above = ordered[ranks.astype(int)], ordered[np.ceil(ranks).astype(int)]
    low, ambient, high = below + (above - below) * np.float32(ranks % 1)
    # A cold sky or a black timestamp bar gets at most a third of the range.
    if high > ambient:
        low = max(low, ambient - (high - ambient) / 2)
    heat = (heat if finite.all() else np.nan_to_num(heat, nan=low)).clip(low, high)
    # A blank wall has no range but its noise, which must not be blown up into shapes.
    noise = np.abs(np.diff(heat, axis=1)).mean()
    span = max(high - low, _MIN_RANGE_OVER_NOISE * noise) or 1.0
    return np.rint((heat - low) * (255 / span)).astype(np.uint8)
