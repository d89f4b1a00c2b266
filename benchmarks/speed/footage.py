"""The files that the benchmark runs on."""

import shutil
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.views import VIEWS, Views
from cosegnet.data.io.decoding import read_pixels, write_image
from cosegnet.data.pairs import Pair
from cosegnet.data.synthetic import SyntheticScene, SyntheticSettings
from cosegnet.data.thermal.palettes import palette_colors
from cosegnet.method.ops.imaging import as_rgb, fit_shape, resize
from cosegnet.results.export.video import video_writer

SYNTHETIC = SyntheticSettings(frames=30, width=640, height=480, seed=7)
# Each form's suffix, and its pixels for an 8-bit grey frame.
THERMAL_FORMS = {
    "8-bit": (".png", lambda grey: grey),
    "16-bit": (".png", lambda grey: grey.astype(np.uint16) * 9 + 28000),
    "float TIFF": (".tiff", lambda grey: grey / np.float32(7) + 5),
    "float .npy": (".npy", lambda grey: grey / 7 + 278.15),
    "inferno": (".png", lambda grey: palette_colors("inferno")[grey]),
    "jet": (".png", lambda grey: palette_colors("jet")[grey]),
    "jet as JPEG": (".jpg", lambda grey: palette_colors("jet")[grey]),
    "black-hot": (".png", lambda grey: 255 - grey),
}


def synthetic_pairs(root: Path) -> Path:
    scene = SyntheticScene(2, SYNTHETIC)
    for index in range(SYNTHETIC.frames):
        frame = scene.render(index)
        for view, image in zip(VIEWS, (frame.color, frame.thermal), strict=True):
            write_image(root / view / f"{index:03}.jpg", image)
    return root


def repeated(pairs: Sequence[Pair], count: int, root: Path) -> Path:
    """A folder of `count` pairs, going through `pairs` again and again."""
    for view in VIEWS:
        (root / view).mkdir(parents=True)
        for index in range(count):
            source = pairs[index % len(pairs)].paths[view]
            shutil.copy(source, root / view / f"{index:06}{source.suffix}")
    return root


def write_4k_color(pair: Pair, folder: Path) -> Pair:
    """The same pair, with its colour view enlarged to 3840 px."""
    color, path = read_pixels(pair.paths.color), folder / f"{pair.name}.jpg"
    write_image(path, resize(color, fit_shape(color.shape, 3840)))
    return Pair(pair.name, Views(path, pair.paths.thermal))


def write_thermal(
    stem: Path, grey: np.ndarray, suffix: str, convert: Callable[[np.ndarray], np.ndarray]
) -> Path:
    path = stem.with_name(stem.name + suffix)
    path.parent.mkdir(parents=True, exist_ok=True)
    (np.save if suffix == ".npy" else write_image)(path, convert(grey))
    return path


def walking_videos(folder: Path, count: int, shape: Shape) -> Views[Path]:
    """A synthetic walk, to and fro, with the thermal camera five frames ahead."""
    paths, frames = Views(folder / "color.mp4", folder / "thermal.mp4"), _walk()
    for view, start in zip(VIEWS, (0, 5), strict=True):
        with video_writer(paths[view], 25, shape) as add:
            for index in range(start, start + count):
                add(as_rgb(frames[index % len(frames)][view]))
    return paths


@cache
def _walk() -> list[Views[np.ndarray]]:
    scene = SyntheticScene(1, SyntheticSettings(frames=500, seed=7))
    frames = [Views(one.color, one.thermal) for one in map(scene.render, range(70, 170))]
    return frames + frames[-2:0:-1]
