"""Scoring segmentations against true masks. No other module opens a mask."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cosegnet.data.decoding import read_instances, write_image
from cosegnet.data.images import Frame
from cosegnet.data.pairs import Pair, ScoredPair, spread
from cosegnet.data.reader import PairReader
from cosegnet.errors import UnreadableFileError
from cosegnet.evaluation.metrics import Overlap
from cosegnet.evaluation.pictures import pair_picture
from cosegnet.matching.warping import warp
from cosegnet.segmentation import Segmentation, full_size
from cosegnet.views import VIEWS, Views

Scores = dict[str, Any]

_COLUMNS = {
    "iou": "IoU, pooled",
    "iou_per_image": "per image",
    "iou_unfused": "unfused",
    "iou_carried": "carried by flow",
}


def score(
    segmentations: Iterable[tuple[Pair, Segmentation]],
    scored: Sequence[ScoredPair],
    reader: PairReader,
    overlay_folder: Path,
    overlay_count: int,
) -> Scores:
    """Person IoU in percent, as `docs/files.md` lays out. Some pairs also get a picture."""
    mask_paths = {item.pair: item.masks for item in scored}
    pictured = {item.pair for item in spread(scored, overlay_count)}
    overlaps: dict[tuple[str, str], Overlap] = defaultdict(Overlap)
    for pair, segmentation in segmentations:
        truths = Views(
            *(_truth(mask_paths[pair][view], segmentation.frames[view], reader) for view in VIEWS)
        )
        for view in VIEWS:
            truth, other_truth = truths[view], truths.opposite(view)
            if truth is None:
                continue
            overlaps[view, "iou"].add(segmentation.full_mask(view), truth)
            unfused = full_size(segmentation.unfused[view], truth.shape) > 0.5
            overlaps[view, "iou_unfused"].add(unfused, truth)
            if other_truth is not None:
                carried = warp(other_truth.astype(np.float32), segmentation.full_flow(view)) > 0.5
                overlaps[view, "iou_carried"].add(carried, truth)
        if pair in pictured:
            write_image(overlay_folder / f"{pair.name}.jpg", pair_picture(segmentation, truths))
    return _reduced(overlaps)


def score_table(scores: Scores) -> str:
    rows = [["", *_COLUMNS.values()]]
    for name, values in scores.items():
        rows.append([name, *(f"{values[key]:.2f}" if key in values else "-" for key in _COLUMNS)])
    return "\n".join(f"{row[0]:<8}" + "".join(f"{cell:>17}" for cell in row[1:]) for row in rows)


def _truth(path: Path | None, frame: Frame, reader: PairReader) -> np.ndarray | None:
    if path is None:
        return None
    try:
        return read_instances(path, frame.full_shape) > 0
    except UnreadableFileError as error:
        reader.skip(error)
        return None


def _reduced(overlaps: dict[tuple[str, str], Overlap]) -> Scores:
    scores: Scores = {}
    for (view, key), overlap in sorted(overlaps.items()):
        scores.setdefault(view, {})[key] = overlap.pooled()
        if key == "iou":
            scores[view] |= {"iou_per_image": overlap.per_image(), "images": len(overlap.unions)}
    if len(scores) == len(VIEWS):
        shared = [key for key in _COLUMNS if key in scores["color"]]
        scores["mean"] = {
            key: (scores["color"][key] + scores["thermal"][key]) / 2 for key in shared
        }
    return scores
