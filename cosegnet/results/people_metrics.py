"""Precision, recall and AP of people's masks or boxes, in percent, by COCO's own evaluation."""

import io
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

type Box = tuple[float, float, float, float]  # x, y, width, height


class TrueBox(NamedTuple):
    box: Box
    is_ignored: bool = False  # a crowd or a doubtful case: whoever is found there does not count


class _Person(NamedTuple):
    score: float
    runs: bytes = b""  # the mask, as COCO compresses it
    box: Box = (0, 0, 0, 0)  # in place of a mask
    is_ignored: bool = False


class _Image(NamedTuple):
    shape: tuple[int, ...]  # of its masks, and empty with boxes
    true: list[_Person]
    found: list[_Person]


@dataclass
class PeopleMatches:
    """The true and the found people of every image. AP ranks those of all images together.

    >>> matches = PeopleMatches()
    >>> matches.add(np.array([[1, 1, 2, 2]]), np.array([[1, 1, 0, 0]]), [0.9])
    >>> {key: round(value) for key, value in matches.scores().items()}
    {'precision': 100, 'recall': 50, 'ap': 50, 'ap50': 50, 'people': 2}
    """

    _images: list[_Image] = field(default_factory=list)

    def add(
        self, true_ids: np.ndarray, found_ids: np.ndarray, scores: Sequence[float] | np.ndarray
    ) -> None:
        """Two (H, W) id maps, with 0 for nobody, and a score for each found id, in rising order."""
        if true_ids.shape != found_ids.shape:
            raise ValueError(f"the id maps have the shapes {true_ids.shape} and {found_ids.shape}")
        true = [_Person(1.0, runs) for runs in _runs(true_ids)]
        found = list(map(_Person, map(float, scores), _runs(found_ids), strict=True))
        self._images.append(_Image(true_ids.shape, true, found))

    def add_boxes(
        self, true: Iterable[TrueBox], found: Iterable[Box], scores: Iterable[float]
    ) -> None:
        """In place of `add`, for every image. Each found box has a score."""
        truths = [_Person(1.0, b"", *one) for one in true]
        finds = [_Person(float(score), b"", box) for box, score in zip(found, scores, strict=True)]
        self._images.append(_Image((), truths, finds))

    def extend(self, other: PeopleMatches) -> None:
        self._images += other._images

    def scores(self) -> dict[str, float]:
        """Precision and recall are at an IoU of 0.5. With no true person, there are none."""
        if not (true := sum(not one.is_ignored for image in self._images for one in image.true)):
            return {}
        found = sum(len(image.found) for image in self._images)
        # Equal scores are ranked in the images' order, which must not depend on the processes.
        evaluation = _evaluated(sorted(self._images), max(found, 1))
        curves = evaluation.eval
        found -= sum(int(image["dtIgnore"][0].sum()) for image in evaluation.evalImgs if image)
        matched = round(curves["recall"][0].item() * true)
        return {
            "precision": 100 * matched / max(found, 1),
            "recall": 100 * matched / true,
            "ap": 100 * float(curves["precision"].mean()),
            "ap50": 100 * float(curves["precision"][0].mean()),
            "people": true,
        }


def _runs(ids: np.ndarray) -> list[bytes]:
    columns = np.asfortranarray(ids)
    masks = (columns == number for number in np.unique(ids[ids > 0]))
    return [rle.encode(mask.view(np.uint8))["counts"] for mask in masks]


def _evaluated(images: list[_Image], most_found: int) -> COCOeval:
    """The first axis of its arrays is the IoU from 0.5 to 0.95."""
    with redirect_stdout(io.StringIO()):  # it prints its progress
        true = _dataset([(image.shape, image.true) for image in images])
        found = _dataset([(image.shape, image.found) for image in images])
        evaluation = COCOeval(true, found, "segm" if images[0].shape else "bbox")
        # People of every size, and not only an image's first hundred.
        evaluation.params.areaRng, evaluation.params.maxDets = [[0, np.inf]], [most_found]
        evaluation.evaluate()
        evaluation.accumulate()
    return evaluation


def _dataset(images: list[tuple[tuple[int, ...], list[_Person]]]) -> COCO:
    sizes, annotations = [], list[dict[str, Any]]()
    for number, (shape, people) in enumerate(images):
        sizes.append({"id": number, **dict(zip(("height", "width"), shape, strict=False))})
        for score, runs, box, is_ignored in people:
            ids = {"id": len(annotations) + 1, "image_id": number, "category_id": 1}
            drawn = {"segmentation": {"size": list(shape), "counts": runs}, "bbox": list(box)}
            # The area only sorts people into ranges of sizes, of which there is one.
            annotations.append(ids | drawn | {"area": 1, "score": score, "iscrowd": is_ignored})
    dataset = COCO()
    dataset.dataset = {"images": sizes, "annotations": annotations, "categories": [{"id": 1}]}
    dataset.createIndex()
    return dataset
