"""Calls from Python, beside the stock parts that they stand in for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.speed.timing import Row, Spread, in_turn, milliseconds
from cosegnet import CoSegmenter
from cosegnet.core.people import Sighting
from cosegnet.core.views import VIEWS, Views, each_view_at_once
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairs import Pair, spread
from cosegnet.fusion import dense_crf
from cosegnet.fusion.guidance import fused_guidance
from cosegnet.fusion.reference_crf import reference_crf
from cosegnet.inference.recordings import segment_pairs
from cosegnet.inference.rigs import RigChooser
from cosegnet.inference.segmentation import Segmentation
from cosegnet.method.matching.matcher import MatchInput
from cosegnet.method.matching.warping import consistent, warp
from cosegnet.results.metrics import Overlap

GPU_PAIRS = 1000
CROWDS, CROWD_CELL = (0, 1, 10, 50), (96, 64)


def pair_rows(
    segmenter: CoSegmenter, pairs: Sequence[Pair], large: Sequence[Pair], peers: dict[str, Spread]
) -> list[Row]:
    def predict(pair: Pair) -> None:
        segmenter.predict(*pair.paths)

    both, alone = in_turn(
        [predict, lambda pair: segmenter.predict(None, pair.paths.thermal)], pairs
    )
    (four_k,) = in_turn([predict], large)
    return [
        *(Row("`predict`, one pair from files", "ms", both, *peer) for peer in peers.items()),
        Row("thermal alone", "ms", alone, "a pair", both),
        Row("a 4K colour view", "ms", four_k, "a pair", both),
    ]


def crowd_rows(segmenter: CoSegmenter, pairs: Sequence[Pair]) -> Iterator[Row]:
    """Blurred frames that are paved with copies of one person and their surroundings."""
    reader = PairReader(segmenter.settings.size, segmenter.profile)
    seen = [
        (one, person.thermal)
        for _, one in segment_pairs(segmenter, reader, pairs, None)
        for person in one.people.listed()
        if person.color and person.thermal
    ]
    if not seen:
        return
    found, person = min(seen, key=lambda both: abs(both[1].box[3] - CROWD_CELL[0] * 0.8))
    color, thermal = (frame.image for frame in found.frames)
    images = Views(warp(color, found.flows.thermal), thermal)
    registered = replace(segmenter, rigs=RigChooser(is_used=False))
    for count in CROWDS:
        crowd = images.map(partial(_paved, person=person, count=count))
        (time,) = in_turn([lambda _, crowd=crowd: registered.predict(*crowd)], range(9))
        people = len(registered.predict(*crowd).people)
        yield Row(
            f"`predict`, a frame paved with {count} tiles",
            "ms",
            time,
            note=f"{people} people found",
        )


def _paved(image: np.ndarray, person: Sighting, count: int) -> np.ndarray:
    (height, width), (x, y, box_width, box_height) = CROWD_CELL, person.box
    tile = cv2.getRectSubPix(image, (width, height), (x + box_width / 2, y + box_height / 2))
    paved, columns = cv2.GaussianBlur(image, (0, 0), 25), image.shape[1] // width
    for row, column in (divmod(index, columns) for index in range(count)):
        place = paved[row * height :, column * width :][:height, :width]
        place[:] = tile[: len(place)]
    return paved


def stage_rows(segmenter: CoSegmenter, pairs: Sequence[Pair]) -> Iterator[Row]:
    reader = PairReader(segmenter.settings.size, segmenter.profile)
    found = [segmentation for _, segmentation in segment_pairs(segmenter, reader, pairs, None)]
    found = spread([one for one in found if (one.fused.color > 0.5).any()] or found, 10)
    for name, probability in (("people as found", _grown_and_noisy), ("a large blob", _large_blob)):
        inputs = [(probability(one.fused.color), _guidance(one)) for one in found]
        masks: tuple[list[np.ndarray], ...] = [], []
        calls = [
            lambda both, crf=crf, kept=kept: kept.append(crf(*both) > 0.5)
            for crf, kept in zip((dense_crf, reference_crf), masks, strict=True)
        ]
        ours, peer = in_turn(calls, inputs)
        yield Row(f"`dense_crf`, {name}", "ms", ours, "pydensecrf", peer, _agreement(*masks))

    def match(one: Segmentation) -> None:
        images = one.frames.map(lambda frame: frame.image)
        flows = Views(*pipeline.matcher(MatchInput(images, one.unfused, rig, pipeline.describe)))
        tolerance = segmenter.settings.fusion.tolerance
        each_view_at_once(lambda view: consistent(flows[view], flows.opposite(view), tolerance))

    pipeline, rig = segmenter.pipeline, found[0].link.rig
    yield Row("flow both ways, checked", "ms", *in_turn([match], found), "pydensecrf", peer)


def gpu_rows(checkpoint: Path, pairs: Sequence[Pair]) -> list[Row]:
    if not torch.cuda.is_available():
        return []
    segmenters = [CoSegmenter.load(checkpoint, device=device) for device in ("cuda", "cpu")]
    reader, some = PairReader(segmenters[0].settings.size, segmenters[0].profile), spread(pairs, 50)
    masks = [
        [one.full_mask(v) for _, one in segment_pairs(s, reader, some, None) for v in VIEWS]
        for s in segmenters
    ]
    many = [some[index % len(some)] for index in range(GPU_PAIRS)]
    times = [
        milliseconds(lambda: sum(1 for _ in segment_pairs(segmenters[0], reader, many, None)))
        for _ in range(3)
    ]
    name, note = torch.cuda.get_device_name(), f"{_agreement(*masks)} with the CPU"
    return [
        Row(f"a pair among many, {name}", "ms", Spread.of(np.divide(times, len(many))), note=note)
    ]


def _guidance(found: Segmentation) -> np.ndarray:
    color, thermal = (frame.image for frame in found.frames)
    return fused_guidance(color, warp(thermal, found.flows.color))


def _grown_and_noisy(probability: np.ndarray) -> np.ndarray:
    grown = cv2.GaussianBlur(cv2.dilate(probability, np.ones((7, 7), np.uint8)), (0, 0), 2)
    noise = np.random.default_rng(0).normal(0, 0.15, probability.shape)
    return (0.2 + 0.7 * grown + noise).clip(0, 1).astype(np.float32)


def _large_blob(probability: np.ndarray) -> np.ndarray:
    """Stands in for a person who fills a quarter of the frame."""
    height, width = probability.shape
    center, axes = (width // 2, height // 2), (width // 5, 2 * height // 5)
    blob = cv2.ellipse(np.zeros_like(probability), center, axes, 0, 0, 360, 1, -1)
    return 0.1 + 0.8 * cv2.GaussianBlur(blob, (0, 0), 15)


def _agreement(masks: Sequence[np.ndarray], others: Sequence[np.ndarray]) -> str:
    overlap = Overlap()
    for mask, other in zip(masks, others, strict=True):
        overlap.add(mask, other)
    return f"IoU {overlap.pooled() / 100:.3f}"
