"""What a pair is timed against."""

import json
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
import torchvision

from benchmarks.speed.timing import Spread, in_turn
from cosegnet import CoSegmenter
from cosegnet.core.views import Views
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairs import Pair, spread
from cosegnet.fusion.reference_crf import reference_crf
from cosegnet.method.ops.imaging import as_rgb

STOCK_PAIRS = 5


def peer_times(
    segmenter: CoSegmenter, pairs: Sequence[Pair], yolo_python: Path | None
) -> dict[str, Spread]:
    """Milliseconds for a pair, by each peer's name."""
    convolutions = torchvision.models.vgg16().features.eval().requires_grad_(False)
    reader = PairReader(segmenter.settings.size, segmenter.profile)

    def stock(frames: Views) -> None:
        for image in (as_rgb(frame.image) for frame in frames):
            convolutions(torch.tensor(image).permute(2, 0, 1)[None].contiguous() / 255)
            reference_crf(0.1 + image[..., 0] / np.float32(320), image)

    frames = [reader.load(pair) for pair in spread(pairs, STOCK_PAIRS)]
    times = {"the stock pipeline": in_turn([stock], frames)[0]}
    if yolo_python:
        with _yolo(yolo_python) as milliseconds:
            times["a nano YOLO"] = Spread.of([*map(milliseconds, (pairs[0], *pairs))][1:])
    return times


@contextmanager
def _yolo(python: Path) -> Iterator[Callable[[Pair], float]]:
    command = [python, "-P", Path(__file__).with_name("yolo.py")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:

        def milliseconds(pair: Pair) -> float:
            print(json.dumps([str(path) for path in pair.paths]), file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        yield milliseconds
