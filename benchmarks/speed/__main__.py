"""Every speed figure in one run, with the peers beside us: `make bench`."""

import argparse
import json
import os
import platform
import tempfile
from dataclasses import asdict
from functools import cache
from pathlib import Path

from benchmarks.speed import baseline, commands, exports, inputs, library
from benchmarks.speed.footage import synthetic_pairs, walking_videos, write_4k_color
from benchmarks.speed.peers import peer_times
from benchmarks.speed.timing import table
from cosegnet import CoSegmenter, InputError
from cosegnet.core.views import Views, each_view
from cosegnet.data.pairing.pairer import pair_folders
from cosegnet.data.pairs import spread

FRAMES = 20
PARTS = ("library", "stream", "commands", "inputs", "exports", "baseline")


def measure(options: argparse.Namespace, scratch: Path) -> None:
    root = options.pairs or synthetic_pairs(scratch / "synthetic")
    pairs = pair_folders(each_view(lambda view: root.resolve() / view))
    seed = "detector_sam" if options.pairs else "background"
    checkpoint = options.checkpoint or commands.quick_model(root, scratch / "model", seed)
    segmenter, some = CoSegmenter.load(checkpoint, device="cpu"), spread(pairs, FRAMES)
    large = [write_4k_color(pair, scratch / "4k") for pair in some[:5]]
    peers = cache(lambda: peer_times(segmenter, some, options.yolo))
    parts = {
        "library": lambda: [
            *library.pair_rows(segmenter, some, large, peers()),
            *library.crowd_rows(segmenter, some),
            *library.stage_rows(segmenter, some),
            *library.gpu_rows(checkpoint, pairs),
        ],
        "stream": lambda: commands.stream_rows(
            checkpoint, _videos(options.videos, scratch), scratch, peers()
        ),
        "commands": lambda: [
            *commands.start_rows(checkpoint, some[0], large[0], scratch),
            *commands.folder_rows(segmenter, checkpoint, pairs, options.count, scratch),
            *commands.training_rows(pairs, options.count, scratch),
        ],
        "inputs": lambda: [
            *inputs.reading_rows(some[:8], scratch),
            *inputs.camera_file_rows(options.files),
            *inputs.pairing_rows(scratch),
            *inputs.timing_rows(scratch),
            *inputs.box_rows(some[:5]),
        ],
        "baseline": lambda: baseline.baseline_rows(scratch),
        "exports": lambda: [
            *exports.output_rows(checkpoint, pairs, large, scratch),
            *exports.video_rows(checkpoint, options.count, scratch),
            *exports.inspect_rows(pairs, options.count, scratch),
            *exports.onnx_rows(checkpoint, some, scratch),
        ],
    }
    rows = [row for part in options.part or PARTS for row in parts[part]()]
    machine = f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(f"\n{machine}. Medians, with quartiles.\n\n{table(rows)}")
    options.json.parent.mkdir(parents=True, exist_ok=True)
    record = {"machine": machine, "rows": [asdict(row) | {"ratio": row.ratio} for row in rows]}
    options.json.write_text(json.dumps(record, indent=2) + "\n")


def _videos(root: Path | None, scratch: Path) -> list[Views[Path]]:
    if not root:
        return [walking_videos(scratch / "walk", 300, (480, 640))]
    return [each_view(lambda v, name=p.name: root / v / name) for p in sorted(root.glob("color/*"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=Path, help="holds color/ and thermal/; else synthetic")
    parser.add_argument("--checkpoint", type=Path, help="else one is trained briefly on the pairs")
    parser.add_argument("--files", type=Path, help="a folder of thermal cameras' own files")
    parser.add_argument("--videos", type=Path, help="the same, with videos; else a synthetic one")
    parser.add_argument("--yolo", type=Path, help="a Python that has ultralytics, to compare with")
    parser.add_argument("--part", choices=PARTS, action="append", help="only this; may be repeated")
    parser.add_argument("--count", type=int, default=500, help="pairs in the long runs")
    parser.add_argument("--json", type=Path, default=Path("runs/bench.json"))
    options = parser.parse_args()
    if options.count < 50:
        parser.error("--count must be 50 or more")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            measure(options, Path(scratch))
        except InputError as error:
            parser.error(str(error))


if __name__ == "__main__":
    main()
