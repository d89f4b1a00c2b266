"""The files that the benchmark runs on."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from cosegnet.data.decoding import read_pixels, write_image
from cosegnet.data.pairs import Pair
from cosegnet.data.synthetic import SyntheticScene, SyntheticSettings
from cosegnet.imaging import fit_shape, resize
from cosegnet.views import VIEWS, Views

SYNTHETIC = SyntheticSettings(frames=30, width=640, height=480, seed=7)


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
