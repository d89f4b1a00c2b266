"""Image files, read at their own bit depth and written. Oversized ones are refused unopened."""

import io
import math
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from cosegnet.core.errors import UnreadableFileError
from cosegnet.core.files import write_bytes
from cosegnet.data.io.orientation import turned_by_tag
from cosegnet.data.io.temperatures import CSV_SUFFIX, parse_temperatures
from cosegnet.data.io.tiff import TIFF_MARKS, decode_tiff, tiff_size
from cosegnet.data.io.unsupported import UNSUPPORTED

RARE_IMAGE_SUFFIXES = (".ppm", ".pnm", ".pbm", ".pfm", ".jp2", ".avif", ".jfif")
IMAGE_SUFFIXES = frozenset(
    {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".tif", ".tiff", ".webp", *RARE_IMAGE_SUFFIXES}
)
ARRAY_SUFFIX = ".npy"
MAX_PIXELS = 80_000_000
_PNG_MARK, _PNG_COLOR_TYPE, _PNG_GREY_WITH_ALPHA = b"\x89PNG", slice(25, 26), b"\x04"
_PROBABILITY_LEVELS = 65535


def read_pixels(path: Path) -> np.ndarray:
    """(H, W) or RGB (H, W, 3), turned as its EXIF tag says. An array file is as it was saved."""
    if path.suffix.lower() == ARRAY_SUFFIX:
        return _read_array(path)
    return decode(read_checked(path), path)


def read_checked(path: Path) -> bytes:
    """An image file's bytes, once its header has shown that it is within the limit."""
    try:
        with path.open("rb") as file:
            check_size(_size_in_header(file, path), path)
        return path.read_bytes()
    except OSError as error:
        raise UnreadableFileError(f"cannot read {path}: {error.strerror}") from None


def decode_checked(encoded: bytes, path: Path) -> np.ndarray:
    check_size(_size_in_header(io.BufferedReader(io.BytesIO(encoded)), path), path)
    return decode(encoded, path)


def decode(encoded: bytes, path: Path, with_alpha: bool = False) -> np.ndarray:
    """Upright (H, W) or RGB (H, W, 3); `with_alpha`, RGBA (H, W, 4) if the file has alpha."""
    if path.suffix.lower() == CSV_SUFFIX:
        return _decode_csv(encoded, path)
    try:
        decoder = decode_tiff if encoded.startswith(TIFF_MARKS) else _decode_picture
        return decoder(encoded, with_alpha)
    except Exception:  # damaged data fail in many ways
        raise _damaged(path) from None


def _decode_csv(encoded: bytes, path: Path) -> np.ndarray:
    try:
        return parse_temperatures(encoded)
    except ValueError:
        raise UnreadableFileError(
            f"cannot use {path}: a CSV image must be one full grid of numbers, with no column names"
        ) from None


def _decode_picture(encoded: bytes, with_alpha: bool) -> np.ndarray:
    is_grey = encoded.startswith(_PNG_MARK) and encoded[_PNG_COLOR_TYPE] == _PNG_GREY_WITH_ALPHA
    flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if is_grey else cv2.IMREAD_ANYCOLOR)
    # OpenCV turns no image whose alpha it keeps, and does not know AVIF's way of saying so.
    if is_avif := encoded[4:8] == b"ftyp":
        flags |= cv2.IMREAD_IGNORE_ORIENTATION
    buffer = np.frombuffer(encoded, np.uint8)
    pixels = cv2.imdecode(buffer, cv2.IMREAD_UNCHANGED if with_alpha else flags)
    if pixels is None:
        raise ValueError("OpenCV cannot decode it")
    if with_alpha or is_avif:
        pixels = turned_by_tag(pixels, _orientation(encoded))
    if pixels.ndim == 2:
        return pixels
    keeps_alpha = with_alpha and pixels.shape[2] == 4
    return cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA if keeps_alpha else cv2.COLOR_BGR2RGB)


def _orientation(encoded: bytes) -> int:
    image = Image.open(io.BytesIO(encoded))
    # A PNG's own `getexif` would decode the pixels, in case the tags come after them.
    tags = Image.Image.getexif(image) if image.format == "PNG" else image.getexif()
    return tags.get(Base.Orientation, 1)


def check_size(sides: tuple[int, ...], path: Path) -> None:
    if math.prod(sides) > MAX_PIXELS:
        raise _too_large(path)


def is_written_mask(path: Path) -> bool:
    """Whether `write_mask` could have made the file, or there is none. It may be half written."""
    try:
        pixels = read_pixels(path)
    except UnreadableFileError:
        return True
    return pixels.ndim == 2 and not ((pixels != 0) & (pixels != 255)).any()


def read_probability(path: Path) -> np.ndarray:
    return read_pixels(path) / np.float32(_PROBABILITY_LEVELS)


def encode(pixels: np.ndarray, suffix: str) -> bytes:
    """A grey or RGB image, in the format that the suffix names."""
    stored = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, stored)[1].tobytes()


def write_image(path: Path, pixels: np.ndarray) -> None:
    write_bytes(path, encode(pixels, path.suffix))


def write_mask(path: Path, mask: np.ndarray) -> None:
    write_image(path, mask.astype(np.uint8) * 255)


def write_probability(path: Path, probability: np.ndarray) -> None:
    write_image(path, np.rint(probability * _PROBABILITY_LEVELS).astype(np.uint16))


def _size_in_header(file: io.BufferedReader, path: Path) -> tuple[int, int]:
    if path.suffix.lower() == CSV_SUFFIX:  # it has no header, but a cell takes two bytes or more
        return file.seek(0, io.SEEK_END) // 2, 1
    try:
        size = tiff_size(file) if file.peek()[:2] in TIFF_MARKS else Image.open(file).size
    except Image.DecompressionBombError:
        raise _too_large(path) from None
    except Exception:  # a damaged header fails in many ways
        raise _damaged(path) from None
    if size is None:
        raise UnreadableFileError(f"cannot use {path}: it is a stack; save each frame as a file")
    return size


def _read_array(path: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except Exception:  # as above
        raise _damaged(path) from None
    check_size(tuple(side for side in array.shape if side > 4), path)
    return np.array(array, array.dtype.newbyteorder("="))


def _damaged(path: Path) -> UnreadableFileError:
    suffix = path.suffix.lower()
    if suffix and suffix not in IMAGE_SUFFIXES | {ARRAY_SUFFIX}:
        advice = UNSUPPORTED.get(suffix, "convert to PNG, TIFF or MP4")
        return UnreadableFileError(f"cannot read {path}: {suffix} is not supported ({advice})")
    return UnreadableFileError(
        f"cannot read {path}: it is damaged or not an image of a supported kind"
    )


def _too_large(path: Path) -> UnreadableFileError:
    return UnreadableFileError(f"cannot use {path}: it has over {MAX_PIXELS // 10**6} megapixels")
