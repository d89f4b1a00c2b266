"""The baseline's regions and descriptors from files, and calibration, on small and large input."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.speed.commands import run_python
from benchmarks.speed.footage import SYNTHETIC
from benchmarks.speed.timing import Row, Spread, milliseconds
from cosegnet.baseline.extraction import Extractor
from cosegnet.baseline.scenes import load_scenes
from cosegnet.core.config import run_settings
from cosegnet.data.synthetic import write_recordings
from cosegnet.data.thermal.profile import CameraProfile


def baseline_rows(scratch: Path) -> Iterator[Row]:
    settings = run_settings().baseline.regions
    for width, height in ((320, 240), (640, 480)):
        root = scratch / f"trimodal{width}"
        write_recordings(root, replace(SYNTHETIC, frames=48, width=width, height=height))
        times = []
        for scene in load_scenes(root, None, None):
            extractor = Extractor(scene.recording, settings, CameraProfile())
            pairs = scene.recording.pairs
            found = zip(pairs, extractor.describe(pairs), strict=True)
            occupied = [pair for pair, one in found if one.labels.color.any()]
            times.append(milliseconds(list, extractor.describe(occupied)) / len(occupied))
        yield Row(
            f"regions and descriptors, an occupied {width}x{height} frame", "ms", Spread.of(times)
        )
        flags = [
            f"--{name}={root / 'Calibration' / name}" for name in ("color", "thermal", "depth")
        ]
        seconds, _ = run_python(
            "-m", "cosegnet", "calibrate", *flags, "--board=6x5", f"--out={root / 'out'}"
        )
        yield Row(f"`cosegnet calibrate`, 24 views of {width}x{height}", "s", seconds)
