"""Recognising a false-colour palette, and undoing it."""

from functools import cache, lru_cache

import cv2
import numpy as np

from cosegnet.core.settings import PALETTES
from cosegnet.data.thermal.drawn import erased
from cosegnet.data.thermal.marks import Mark, above, square
from cosegnet.data.thermal.text import text_lines
from cosegnet.method.ops.imaging import as_grey

GREY = "grey saved as RGB"
BRIGHTNESS = "brightness"
_OPENCV = ("inferno", "magma", "plasma", "viridis", "cividis", "hot", "jet", "turbo", "parula")
# Each is a straight line from one colour to the next, at these shares of the range.
_CORNERS = {
    "jet_matplotlib": (
        "000080-0000ff-0000ff-00dbff-00e5f7-15ffe2-efff08-f7f600-ff1300-e80000-800000",
        (0, 0.11, 0.125, 0.34, 0.35, 0.375, 0.64, 0.65, 0.89, 0.91, 1),
    ),
    "rainbow": ("0000ff-00ffff-00ff00-ffff00-ff0000", None),
    "rainbow_flir": (
        "01034a-005abe-0582d7-96c328-e1d40f-fdb919-ff6e26-f5234b-ffe9d0",
        (0, 0.2, 0.3, 0.45, 0.53, 0.63, 0.72, 0.8, 1),
    ),
    "rainbow_hc": (
        "000000-dc00dc-000096-00dce1-005000-e1e100-800000-d23232-ffffff",
        (0, 0.12, 0.24, 0.36, 0.485, 0.62, 0.745, 0.865, 1),
    ),
}
_TABLES = tuple(name for name in PALETTES if name != "iron")

# To brightness and two chromas. Compression blurs chroma, so it counts half.
_TO_YCC = np.array(
    [[0.299, 0.587, 0.114], [-0.0844, -0.1656, 0.25], [0.25, -0.2093, -0.0407]], np.float32
).T
_SAMPLES, _FIRST_SAMPLES = 2000, 150
# Distances in that space, for all but the worst fifth of the pixels, which may be text and edges.
_GREY_WITHIN, _WORST_IGNORED = 2.5, 80
# As shares of the chroma. Photographs miss by more than the last.
_CLOSE, _ROUGH = 0.12, 0.28
# Colours this far apart at one brightness, in more than a few pixels, are a rainbow's.
_OTHER_HUE, _FEW = 60, 0.002
_BRIGHTNESS_STEP = 16
# A colour this far from the palette was drawn over it, unless it covers more than a stroke.
_DRAWN, _WIDEST_STROKE, _IS_OFF = 55, 9, 512
_LEAST_DRAWN, _MOST_DRAWN = 16, 0.1  # in pixels, and as a share of the frame
_AROUND = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)])
_FAINT_GREEN, _GREEN = 20, 60  # levels of green over red
_RED_HOT = 20  # levels of red over the brightness


def without_palette(pixels: np.ndarray, palette: str) -> tuple[np.ndarray, str]:
    """Float32 heat for (H, W, 3) pixels, and a name for how they were read."""
    found = recognised(pixels, palette)
    if found is None:
        raise ValueError(
            "its colours are neither grey nor a known palette; if it is thermal, set "
            f"thermal.palette to its colours from cold to hot (0000ff-ff0000) or to {BRIGHTNESS}"
            ", or crop.thermal to the part that is"
        )
    if found == BRIGHTNESS:
        heat = _without_green(as_grey(pixels.astype(np.float32)), pixels)
        return heat, "palette that brightens with heat"
    if found == GREY:
        return _grey_values(pixels), GREY
    return _positions(_as_bytes(pixels), found), f"{found} palette"


def recognised(pixels: np.ndarray, palette: str = "auto") -> str | None:
    """`GREY`, the palette that fits RGB `pixels`, `BRIGHTNESS` or None."""
    rows, columns = _sampled_places(pixels.shape[:2])
    colors = _as_bytes(pixels[rows, columns]) @ _TO_YCC
    chromas = np.hypot(*colors[:, 1:].T)
    if palette != "auto":
        is_grey = (chromas > 2 * _GREY_WITHIN).mean() < _FEW
        return GREY if is_grey else BRIGHTNESS if palette == "iron" else palette
    if (chroma := _typical(chromas)) <= _GREY_WITHIN:
        return GREY
    best, miss = _best_table(colors, chroma)
    if miss <= _CLOSE * chroma:
        return best
    strays = _strays(colors[_is_broad(pixels, rows, columns)])
    # Iron has many variants. In all, and in tinted grey, a pixel's brightness decides its hue.
    if _typical(strays) <= _ROUGH * chroma and (strays > _OTHER_HUE).mean() < _FEW:
        return BRIGHTNESS
    return best if miss <= _ROUGH * chroma else None


@lru_cache(maxsize=8)
def _sampled_places(shape: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(0).integers(shape, size=(_SAMPLES, 2)).T.copy()


def palette_colors(palette: str) -> np.ndarray:
    """(256, 3) uint8 RGB, from cold to hot."""
    shares = np.linspace(0, 1, 256)
    if palette in _OPENCV or palette == "rainbow_opencv":
        code = getattr(cv2, f"COLORMAP_{palette.removesuffix('_opencv').upper()}")
        return cv2.applyColorMap(np.arange(256, dtype=np.uint8), code).reshape(256, 3)[:, ::-1]
    if palette == "rainbow_matplotlib":
        curves = abs(2 * shares - 0.5), np.sin(np.pi * shares), np.cos(np.pi * shares / 2)
        return (255 * np.column_stack(curves).clip(0, 1)).astype(np.uint8)
    text, places = _CORNERS.get(palette, (palette, None))
    corners = np.frombuffer(bytes.fromhex(text.replace("-", "")), np.uint8).reshape(-1, 3)
    stops = places or np.linspace(0, 1, len(corners))
    return np.column_stack([np.interp(shares, stops, c) for c in corners.T]).round().astype("u1")


def _best_table(colors: np.ndarray, chroma: float) -> tuple[str, float]:
    """The known palette that is nearest, and its typical miss."""
    # A few of the samples rule most palettes out.
    rough = {name: _typical(_nearest(colors[:_FIRST_SAMPLES], name)[0]) for name in _TABLES}
    least = min(rough.values())
    most = max(min(2 * least + _CLOSE * chroma, 1.5 * _ROUGH * chroma), least)
    misses = {name: _nearest(colors, name)[0] for name in _TABLES if rough[name] <= most}
    # Palettes that share their cold colours differ only in the few hot pixels, so all count here.
    best = min(misses, key=lambda name: np.square(misses[name].clip(max=_DRAWN)).mean())
    return best, _typical(misses[best])


def _grey_values(pixels: np.ndarray) -> np.ndarray:
    """A "red hot" palette is grey but for its hottest parts, which are not to come out dark."""
    if pixels.dtype != np.uint8:
        return as_grey(pixels.astype(np.float32))
    red, green, blue = cv2.split(np.ascontiguousarray(pixels))
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return red.astype(np.float32)
    values = as_grey(pixels.astype(np.float32))
    if cv2.subtract(red, cv2.min(green, blue)).max() > _RED_HOT:
        np.copyto(values, red, where=red > values + _RED_HOT)
    has_green = cv2.subtract(green, red).max() > _GREEN
    return _without_green(values, pixels) if has_green else values


def _without_green(heat: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Grey and iron have no green or cyan. A palette that has them fades into them."""
    if pixels.dtype != np.uint8:
        return heat
    reds, greens = (pixels[::3, ::3, channel].astype(np.int16) for channel in (0, 1))
    faint, clear = (np.count_nonzero(greens - reds > least) for least in (_FAINT_GREEN, _GREEN))
    if faint >= 5 * clear or reds.mean() < 0.9 * greens.mean():
        return heat
    red, green, _ = cv2.split(pixels)
    return _without_strokes(heat, pixels, above(cv2.subtract(green, red), _GREEN))


def _without_strokes(heat: np.ndarray, pixels: np.ndarray, is_off: np.ndarray) -> np.ndarray:
    if not _LEAST_DRAWN <= cv2.countNonZero(is_off) <= _MOST_DRAWN * is_off.size:
        return heat
    strokes = cv2.morphologyEx(is_off, cv2.MORPH_TOPHAT, square(_WIDEST_STROKE))
    # Compression smears a colour over the pixels beside it, but keeps its brightness sharp.
    marks = [Mark(0, 0, cv2.dilate(strokes, square(5)) > 0), *text_lines(as_grey(pixels))]
    return erased(heat, marks)


def _as_bytes(pixels: np.ndarray) -> np.ndarray:
    """Deeper pixels get their largest value at 255."""
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    return cv2.convertScaleAbs(values, alpha=255 / (float(abs(values).max()) or 1))


def _typical(distances: np.ndarray) -> float:
    return float(np.sort(distances)[len(distances) * _WORST_IGNORED // 100])


@cache
def _table(palette: str) -> np.ndarray:
    return palette_colors(palette) @ _TO_YCC


def _nearest(colors: np.ndarray, palette: str) -> tuple[np.ndarray, np.ndarray]:
    """How far each colour is from the palette, and the position that it is nearest to."""
    table = _table(palette)
    scores = colors @ table.T
    scores -= np.square(table).sum(axis=1) / 2
    positions = scores.argmax(axis=1)
    return np.linalg.norm(colors - table[positions], axis=1), positions


def _is_broad(pixels: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Which samples resemble most of what is around them, as text and markers do not."""
    reach = max(max(pixels.shape[:2]) // 100, 4)
    places = np.column_stack([rows, columns])[:, None] + reach * _AROUND
    places = places.clip(0, np.subtract(pixels.shape[:2], 1))
    colors = _as_bytes(pixels[places[..., 0], places[..., 1]]) @ _TO_YCC
    alike = (np.square(colors - colors[:, 4:5]).sum(axis=2) < _DRAWN**2 / 2).sum(axis=1)
    return alike >= min(7, np.median(alike))


def _strays(colors: np.ndarray) -> np.ndarray:
    """How far each chroma lies from that of another pixel of about the same brightness."""
    chroma = colors[np.argsort(colors[:, 0], kind="stable"), 1:]
    return np.hypot(*(chroma[_BRIGHTNESS_STEP:] - chroma[:-_BRIGHTNESS_STEP]).T)


@lru_cache(maxsize=2)
def _known_positions(palette: str) -> np.ndarray:
    """For each 24-bit colour met so far, one more than its nearest position in the palette,
    plus `_IS_OFF` if it is far from there.
    """
    return np.zeros(1 << 24, np.uint16)


def _positions(levels: np.ndarray, palette: str) -> np.ndarray:
    padded = cv2.cvtColor(levels, cv2.COLOR_RGB2RGBA)
    codes, known = padded.view("<u4")[..., 0] & 0xFFFFFF, _known_positions(palette)
    positions = known.take(codes)
    if not positions.all():
        new = np.unique(codes[positions == 0]).astype("<u4")
        for part in np.array_split(new, len(new) // 2048 + 1):
            colors = part.view(np.uint8).reshape(-1, 4)[:, :3] @ _TO_YCC
            misses, nearest = _nearest(colors, palette)
            known[part] = nearest + 1 + _IS_OFF * (misses > _DRAWN)
        positions = known.take(codes)
    heat = (positions & (_IS_OFF - 1)).astype(np.float32) - 1
    if positions.max() < _IS_OFF:
        return heat
    return _without_strokes(heat, levels, (positions >= _IS_OFF).view(np.uint8))
