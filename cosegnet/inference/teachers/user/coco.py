"""Reading COCO's boxes, polygons and runs."""

import json
import re
from collections.abc import Callable, Container
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from cosegnet.core.errors import InputError
from cosegnet.core.settings import PersonValues
from cosegnet.data.io.decoding import check_size
from cosegnet.inference.teachers.user.files import errors_naming
from cosegnet.inference.teachers.user.label import Label, Labels, person_classes
from cosegnet.inference.teachers.user.renaming import OWN_EXPORT
from cosegnet.method.people.id_maps import value_ids


def is_coco(path: Path) -> bool:
    """Unlike other JSON files. It may still be damaged."""
    return bool(re.search(rb'"(images|annotations)"\s*:\s*\[', path.read_bytes()))


def people_by_image(
    contents: Any, choose: Callable[[dict[int | str, str]], Container[int | str]]
) -> list[tuple[Any, list[Any]]]:
    """Each image's record, with its annotations of the categories that are chosen by name."""
    if not (isinstance(contents, dict) and {"images", "annotations"} <= contents.keys()):
        raise ValueError("it is not COCO; export the labels as COCO, YOLO or masks")
    names = {_id(one["id"]): one["name"] for one in contents["categories"]}
    people = choose(names)
    by_image: dict[int | str, list[Any]] = {_id(image["id"]): [] for image in contents["images"]}
    if len(by_image) < len(contents["images"]):
        raise ValueError("two images have the same id")
    for annotation in contents["annotations"]:
        category, image_id = _id(annotation["category_id"]), _id(annotation["image_id"])
        if category not in names:
            raise ValueError(f"an annotation has the category_id {category}, which is not listed")
        if category in people and image_id in by_image:
            by_image[image_id].append(annotation)
    if contents["annotations"] and by_image.keys().isdisjoint(
        _id(annotation["image_id"]) for annotation in contents["annotations"]
    ):
        raise ValueError("no annotation has the id of an image")
    return [(image, by_image[_id(image["id"])]) for image in contents["images"]]


def read_coco(path: Path, person: PersonValues) -> Labels:
    contents = json.loads(path.read_bytes())
    labels: Labels = {}
    for image, own in people_by_image(contents, lambda names: person_classes(names, path, person)):
        file = image["file_name"].replace("\\", "/")
        check_size(shape := (int(image["height"]), int(image["width"])), path)
        drawn = [one["segmentation"] for one in own if _is_drawn(one)]
        boxes = [map(float, one["bbox"]) for one in own if not _is_drawn(one)]
        corners = np.reshape([(x, y, x + w, y + h) for x, y, w, h in boxes], (-1, 4))
        origin, name = f"{file} in {path}", str(PurePosixPath(file).with_suffix(""))
        if name in labels:
            raise InputError(f"seed.path: {labels[name].origin} and {file} have the same name")
        labels[name] = Label(
            origin,
            partial(_coco_ids, drawn, shape, origin) if drawn else None,
            boxes=list((corners / np.tile(shape[::-1], 2)).clip(0, 1)),
            shape=shape,
            is_own_export=contents.get("info") == {"description": OWN_EXPORT},
        )
    return labels


def _id(written: Any) -> int | str:
    """One file may write the same id as 7, 7.0 and "7"."""
    text = str(written).removesuffix(".0")
    return int(text) if re.fullmatch(r"0|[1-9][0-9]*", text) else text


def _is_drawn(annotation: dict[str, Any]) -> bool:
    """Some tools give a mere box a list of empty polygons."""
    drawing = annotation.get("segmentation") or []
    return isinstance(drawing, dict) or any(len(polygon) >= 6 for polygon in drawing)


def _coco_ids(segmentations: list[Any], shape: tuple[int, int], origin: str) -> np.ndarray:
    """Each annotation is one person, in however many parts. The smaller are in front."""
    from pycocotools import mask as rle

    def runs_of(drawing: Any) -> Any:
        if isinstance(drawing, list):
            return rle.merge(rle.frPyObjects([part for part in drawing if len(part) >= 6], *shape))
        if tuple(drawing["size"]) != shape:
            raise ValueError("a mask's size is not its image's")
        return rle.frPyObjects(drawing, *shape) if isinstance(drawing["counts"], list) else drawing

    ids = np.zeros(shape, np.int32)
    with errors_naming(origin):
        people = enumerate(map(runs_of, segmentations), 1)
        for number, runs in sorted(people, key=lambda one: rle.area(one[1]), reverse=True):
            ids[rle.decode(runs) > 0] = number
    return value_ids(ids)
