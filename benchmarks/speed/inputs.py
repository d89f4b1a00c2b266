"""Reading, pairing and timing recordings, each on a small and a large input."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import numpy as np

from benchmarks.speed.footage import THERMAL_FORMS, walking_videos, write_thermal
from benchmarks.speed.timing import Row, in_turn
from cosegnet.core.views import Views
from cosegnet.data.io.decoding import read_pixels
from cosegnet.data.io.images import load_frame
from cosegnet.data.pairing.pairer import Pairer
from cosegnet.data.pairs import Pair
from cosegnet.inference.teachers.user.grabcut import grabcut_outlines
from cosegnet.method.ops.imaging import as_grey, resize

SHAPES = ((120, 160), (1024, 1280))
NAMINGS = {
    "prefix": ("rgb_{0:07}", "ir_{0:07}"),
    "time": ("{1:.3f}", "ir_{2:.3f}"),
}


def reading_rows(pairs: Sequence[Pair], scratch: Path) -> Iterator[Row]:
    greys = [as_grey(read_pixels(pair.paths.thermal)) for pair in pairs]
    for name, form in THERMAL_FORMS.items():
        files = [
            [
                write_thermal(scratch / f"{i}_{shape[0]}", resize(grey, shape), *form)
                for shape in SHAPES
            ]
            for i, grey in enumerate(greys)
        ]
        calls = [lambda both, i=i: load_frame(both[i], "thermal", 640) for i in range(2)]
        small, large = in_turn(calls, files)
        yield Row(f"reading thermal, {name}, 160x120", "ms", small, "1280x1024", large)


def camera_file_rows(folder: Path | None) -> Iterator[Row]:
    for path in sorted(folder.iterdir()) if folder else ():
        yield Row(
            f"reading {path.name}",
            "ms",
            *in_turn([lambda p: load_frame(p, "thermal", 640)], [path] * 5),
        )


def pairing_rows(scratch: Path) -> Iterator[Row]:
    def files(count: int, patterns: Sequence[str]) -> Views[dict[str, Path]]:
        numbers = [(i, 1.7e9 + i / 30, 1.7e9 + i / 30 + 0.004) for i in range(count)]
        stems = Views(*([pattern.format(*n) for n in numbers] for pattern in patterns))
        return stems.map(lambda side: {stem: scratch / f"{stem}.png" for stem in side})

    for name, patterns in NAMINGS.items():
        both = [files(count, patterns) for count in (1000, 100_000)]
        calls = [lambda _, some=some: Pairer().pair_files(some, "") for some in both]
        few, many = in_turn(calls, range(1))
        yield Row(f"pairing by {name}, 1,000 names", "ms", few, "100,000", many)


def timing_rows(scratch: Path) -> Iterator[Row]:
    def decode(paths: Views[Path]) -> None:
        for path in paths:
            with av.open(str(path)) as container:
                sum(1 for _ in container.decode(video=0))

    for count, shape in ((100, (240, 320)), (2000, (240, 320)), (100, (1080, 1440))):
        paths = walking_videos(scratch / f"timed{count}_{shape[0]}", count, shape)
        ours, peer = in_turn([Pairer().pair_paths, decode], [paths])
        name = f"timing two videos, {count} frames of {shape[1]}x{shape[0]}"
        yield Row(name, "ms", ours, "decoding them", peer)


def box_rows(pairs: Sequence[Pair]) -> Iterator[Row]:
    images = [load_frame(pair.paths.color, "color", 640).image for pair in pairs]
    lefts = np.linspace(0.05, 0.85, 10)[:, None] * (1, 0, 1, 0) + (0, 0.3, 0.08, 0.7)
    one, ten = in_turn(
        [lambda image, n=n: grabcut_outlines(image, lefts[:n]) for n in (1, 10)], images
    )
    yield Row("outlining a box by GrabCut", "ms", one, "ten boxes", ten)
