"""Heat from every form in which thermal cameras save it. Larger is hotter, in any unit."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, JpegImagePlugin
from PIL.ExifTags import Base

from cosegnet.data.io.decoding import ARRAY_SUFFIX, decode, read_checked, read_pixels
from cosegnet.data.thermal.flir import read_flir
from cosegnet.data.thermal.palettes import without_palette

_JPEG_MARK, _PNG_MARK = b"\xff\xd8", b"\x89PNG"


@dataclass(frozen=True)
class Heat:
    values: np.ndarray  # float32 (H, W)
    form: str  # for people to read


class FourChannelFile(Path):
    """Its set says that its fourth channel is heat, however much that looks like real alpha."""

    def heat(self) -> Heat:
        pixels = decode(read_checked(self), self, with_alpha=True)
        if pixels.shape[2:] != (4,):
            raise ValueError("it has no fourth channel, where its set keeps the thermal view")
        return _fourth_channel(pixels)


def read_thermal_file(path: Path) -> np.ndarray | Heat:
    """The sensor's own data where the file holds them beside a picture, and else its pixels."""
    if path.suffix.lower() == ARRAY_SUFFIX:
        return read_pixels(path)
    if shot := read_flir(path):
        return Heat(shot.celsius, "FLIR radiometric JPEG")
    encoded = read_checked(path)
    if encoded.startswith(_JPEG_MARK) and b"DJI" in encoded:
        picture = JpegImagePlugin.JpegImageFile(io.BytesIO(encoded))
        if heat := _dji(picture):
            sensor = Image.fromarray(heat.values)
            sensor.getexif()[Base.Orientation] = picture.getexif().get(Base.Orientation, 1)
            return Heat(np.array(ImageOps.exif_transpose(sensor)), heat.form)
    has_alpha = encoded.startswith(_PNG_MARK) and Image.open(io.BytesIO(encoded)).mode == "RGBA"
    if has_alpha and holds_heat_in_alpha(pixels := decode(encoded, path, with_alpha=True)):
        return pixels
    return decode(encoded, path)


def as_heat(pixels: np.ndarray, palette: str) -> Heat:
    """From (H, W), (H, W, 3) or (H, W, 4) pixels. Raises ValueError if they show no heat."""
    depth = _depth(pixels)
    if holds_heat_in_alpha(pixels):
        heat = _fourth_channel(pixels)
    elif pixels.ndim == 2:
        heat = Heat(pixels.astype(np.float32), f"{depth} grey")
    else:
        values, name = without_palette(pixels[..., :3], palette)
        heat = Heat(values, f"{depth} {name}")
    if pixels.dtype.kind == "f" and not np.isfinite(heat.values).any():
        raise ValueError("it holds no finite value")
    return heat


def holds_heat_in_alpha(pixels: np.ndarray) -> bool:
    """MFNet's files are colour with a fourth channel of heat. Real alpha is mostly all or none."""
    if pixels.ndim != 3 or pixels.shape[2] != 4:
        return False
    alpha = pixels[::4, ::4, 3]
    return bool(((alpha > alpha.min()) & (alpha < alpha.max())).mean() > 0.25)


def _depth(pixels: np.ndarray) -> str:
    return "float" if pixels.dtype.kind == "f" else f"{8 * pixels.itemsize}-bit"


def _fourth_channel(pixels: np.ndarray) -> Heat:
    return Heat(pixels[..., 3].astype(np.float32), f"{_depth(pixels)} fourth channel")


def _dji(picture: JpegImagePlugin.JpegImageFile) -> Heat | None:
    if not str(picture.getexif().get(Base.Make)).startswith("DJI"):
        return None
    # DJI splits the sensor's 16-bit counts over segments of one kind, and may double the picture.
    for kind in ("APP3", "APP4"):
        counts = b"".join(data for name, data in picture.applist if name == kind)
        for zoom in (1, 2):
            shape = picture.height // zoom, picture.width // zoom
            if len(counts) == 2 * shape[0] * shape[1]:
                values = np.frombuffer(counts, "<u2").reshape(shape)
                return Heat(values.astype(np.float32), "DJI radiometric JPEG")
    return None
