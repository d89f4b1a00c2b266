"""From image files, video frames or arrays to the 8-bit frames that the method works on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosegnet.core.arrays import Shape, as_bytes
from cosegnet.core.errors import InputError, UnreadableFileError
from cosegnet.core.views import View
from cosegnet.data.io.color_depth import color_bits
from cosegnet.data.io.crops import check_one_picture, cropped
from cosegnet.data.io.decoding import MAX_PIXELS
from cosegnet.data.io.video import VideoFrame, is_video, read_frame
from cosegnet.data.thermal.drawn import without_drawings
from cosegnet.data.thermal.flir import read_color_file
from cosegnet.data.thermal.heat import FourChannelFile, Heat, as_heat, read_thermal_file
from cosegnet.data.thermal.profile import CameraProfile
from cosegnet.method.ops.contrast import stretch
from cosegnet.method.ops.imaging import as_rgb, fit_shape, resize

ImageSource = str | os.PathLike[str] | VideoFrame | np.ndarray

MIN_SIDE = 16
MAX_ASPECT_RATIO = 8


@dataclass(frozen=True)
class Frame:
    """One camera's image at the working size, and the shape that the camera gave it."""

    image: np.ndarray  # uint8: (H, W, 3) RGB for colour, (H, W) for thermal
    full_shape: Shape
    full_image: np.ndarray | None = None  # only where it was asked for


def working_size(view: View, size: int, profile: CameraProfile) -> int:
    """The long side that a view's frames are scaled to."""
    return size if view == "color" else max(round(size * profile.scale), 2 * MIN_SIDE)


def load_frame(
    source: ImageSource,
    view: View,
    size: int,
    profile: CameraProfile | None = None,
    keep_full_size: bool = False,
) -> Frame:
    """Read a file, or take an array, and scale it so that its long side is the working size."""
    profile = profile or CameraProfile()
    image, _ = load_image(source, view, profile)
    shape = fit_shape(image.shape, working_size(view, size, profile))
    return Frame(resize(image, shape), image.shape[:2], image if keep_full_size else None)


def load_image(source: ImageSource, view: View, profile: CameraProfile) -> tuple[np.ndarray, str]:
    """The 8-bit image at full size, and the form that it came in."""
    with _errors_naming(source, view):
        content = _picture(source, view, profile)
        scene = content if view == "color" else _scene(content, profile)
        return as_image(scene, view, profile, source)


def _picture(source: ImageSource, view: View, profile: CameraProfile) -> np.ndarray | Heat:
    """The part of the source that this camera took."""
    content, crop = read_source(source, view), getattr(profile.crop, view)
    if isinstance(content, Heat):
        return Heat(_checked(cropped(content.values, crop)), content.form)
    pixels = _checked(cropped(content, crop) if content.ndim > 1 else content)
    if crop is None:
        check_one_picture(pixels, view)
    return pixels


def _scene(content: np.ndarray | Heat, profile: CameraProfile) -> Heat:
    heat = content if isinstance(content, Heat) else as_heat(content, profile.palette)
    return Heat(without_drawings(heat.values), heat.form)


@contextmanager
def _errors_naming(source: ImageSource, view: View) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if isinstance(source, np.ndarray):
            raise InputError(f"cannot use the {view} array: {error}") from error
        raise UnreadableFileError(f"cannot use {source}: {error}") from error


def load_levels(source: ImageSource, profile: CameraProfile) -> np.ndarray:
    """An 8-bit thermal image's own levels, which keep their meaning from frame to frame if the
    camera's gain is fixed. Deeper forms have no such scale, and are stretched.

    What the camera drew stays: the baseline's regions come from depth, and its stored folds and
    models were fitted on these levels.
    """
    with _errors_naming(source, "thermal"):
        content = _picture(source, "thermal", profile)
        heat = content if isinstance(content, Heat) else as_heat(content, profile.palette)
        if isinstance(content, Heat) or content.dtype != np.uint8:
            return as_image(heat, "thermal", profile)[0]
        levels = as_bytes(heat.values)
    return 255 - levels if profile.black_hot else levels


def read_source(source: ImageSource, view: View) -> np.ndarray | Heat:
    if isinstance(source, np.ndarray):
        return source
    if isinstance(source, VideoFrame):
        return read_frame(source)
    if isinstance(source, FourChannelFile) and view == "thermal":
        return source.heat()
    if is_video(path := Path(source)):
        raise ValueError("it is a video, which only the commands take")
    return read_color_file(path) if view == "color" else read_thermal_file(path)


def as_image(
    content: np.ndarray | Heat, view: View, profile: CameraProfile, source: object = None
) -> tuple[np.ndarray, str]:
    if not isinstance(content, Heat):
        pixels = _checked(content)
        if view == "color":
            form = f"{8 * pixels.itemsize}-bit {'grey' if pixels.ndim == 2 else 'colour'}"
            return _color_to_bytes(pixels, source), form
        content = as_heat(pixels, profile.palette)
    return stretch(-content.values if profile.black_hot else content.values), content.form


def _checked(pixels: np.ndarray) -> np.ndarray:
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if pixels.ndim not in (2, 3) or channels not in (1, 3, 4) or pixels.dtype.kind not in "uif":
        raise ValueError(f"expected (H, W) or (H, W, 3) numbers, not {pixels.dtype} {pixels.shape}")
    short, long = sorted(pixels.shape[:2])
    if short < MIN_SIDE or long > short * MAX_ASPECT_RATIO:
        raise ValueError(
            f"it is {pixels.shape[1]}x{pixels.shape[0]}; each side must be at least {MIN_SIDE} "
            f"pixels and at most {MAX_ASPECT_RATIO} times the other"
        )
    if short * long > MAX_PIXELS:
        raise ValueError(f"it has over {MAX_PIXELS // 10**6} megapixels")
    return np.ascontiguousarray(pixels.reshape(pixels.shape[:2]) if channels == 1 else pixels)


def _color_to_bytes(pixels: np.ndarray, source: object) -> np.ndarray:
    pixels = pixels if pixels.ndim == 2 else np.ascontiguousarray(pixels[..., :3])
    if pixels.dtype == np.uint16:
        pixels = (pixels >> (color_bits(pixels, source) - 8)).astype(np.uint8)
    if pixels.dtype != np.uint8:
        raise ValueError(f"colour must be uint8 or uint16, not {pixels.dtype}")
    return as_rgb(pixels)
