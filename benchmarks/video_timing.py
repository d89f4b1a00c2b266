"""Cut and drop frames from videos that are in step, and see whether the pairing finds that."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from cosegnet.core.views import VIEWS, Views
from cosegnet.data.io.listing import index_files
from cosegnet.data.io.video import VideoFrame, frame_period, frame_times, read_frame
from cosegnet.data.pairing.pairer import Pairer
from cosegnet.method.ops.imaging import as_rgb
from cosegnet.results.export.video import video_writer

TRIALS, LONGEST_CUT, GAPS, LONGEST_GAP = 8, 25, 3, 3


def kept_frames(count: int, moving: int, random: np.random.Generator, drops: bool) -> Views:
    """One camera starts late. The thermal one also loses a few runs of frames."""
    cut = random.integers(-LONGEST_CUT, LONGEST_CUT + 1)
    starts = random.integers(abs(cut) + 5, moving - 5, GAPS if drops else 0)
    lost = [start + i for start in starts for i in range(random.integers(LONGEST_GAP) + 1)]
    return Views(np.arange(max(cut, 0), count), np.setdiff1d(np.arange(max(-cut, 0), count), lost))


def errors(paths: Views[Path], kept: Views[np.ndarray], scratch: Path) -> np.ndarray:
    copies = Views(scratch / "color.mp4", scratch / "thermal.mp4")
    for view in VIEWS:
        frames = [as_rgb(read_frame(VideoFrame(paths[view], index))) for index in kept[view]]
        rate = 1 / frame_period(frame_times(paths[view]))
        with video_writer(copies[view], rate, frames[0].shape) as add:
            for frame in frames:
                add(frame)
    found = [pair.paths for pair in Pairer().pair_paths(copies) if not pair.is_stale]
    return np.array([kept.thermal[f.thermal.index] - kept.color[f.color.index] for f in found])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="holds color/ and thermal/")
    parser.add_argument("--within", type=int, help="drop frames only among this many at the start")
    options = parser.parse_args()
    for name, color in index_files(options.root / "color").items():
        paths, random = (
            Views(color, options.root / "thermal" / color.name),
            np.random.default_rng(0),
        )
        count = len(frame_times(color))
        for drops in (False, True):
            with tempfile.TemporaryDirectory() as scratch:
                trials = [
                    kept_frames(count, options.within or count, random, drops)
                    for _ in range(TRIALS)
                ]
                shares = [np.mean(abs(errors(paths, kept, Path(scratch))) <= 1) for kept in trials]
            what = "an offset and dropped frames" if drops else "an offset"
            print(f"{name}, {what}: {np.mean(shares):.1%} within a frame; worst {min(shares):.1%}")


if __name__ == "__main__":
    main()
