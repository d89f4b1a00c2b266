"""People as COCO, YOLO and CVAT annotations, with one instance for each person."""

import json
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.files import replacing
from cosegnet.core.people import Person, Sighting
from cosegnet.inference.teachers.user.renaming import OWN_EXPORT
from cosegnet.results.export.label_images import label_png
from cosegnet.results.export.polygons import polygons, whole_outline
from cosegnet.results.export.splits import SPLITS

_PERSON_COLOR = (192, 128, 128)  # PASCAL VOC's, which CVAT falls back on
_YOLO_INDEX, _CVAT_ARCHIVE = "data.yaml", "cvat.zip"


@dataclass(frozen=True)
class Annotated:
    """One camera's frame."""

    name: str  # with no folders
    suffix: str  # of the image that was saved with it
    split: str
    shape: Shape
    people: list[tuple[Person, Sighting]]
    earlier_tracks: int | None = None  # the ids that earlier recordings took; None for a still


Add = Callable[[Annotated], None]


@contextmanager
def coco(folder: Path) -> Iterator[Add]:
    """The annotations wait on disk, so that memory does not grow with the footage."""
    kinds, counts = ("images", "annotations"), Counter[str]()
    with ExitStack() as stack:
        waiting = {
            (split, kind): stack.enter_context(tempfile.TemporaryFile())
            for split in SPLITS
            for kind in kinds
        }

        def append(split: str, kind: str, **record: object) -> None:
            counts[kind] += 1
            line, records = json.dumps({"id": counts[kind], **record}), waiting[split, kind]
            records.write(f"{',' if records.tell() else ''}\n{line}".encode())

        def add(item: Annotated) -> None:
            height, width = item.shape
            file_name = item.name + item.suffix
            append(item.split, "images", file_name=file_name, width=width, height=height)
            for person, seen in item.people:
                before = item.earlier_tracks
                append(
                    item.split,
                    "annotations",
                    image_id=counts["images"],
                    category_id=1,
                    iscrowd=0,
                    score=round(person.score, 3),
                    person_id=person.id,
                    checked=person.checked,
                    **({} if before is None else {"track_id": before + person.id}),
                    bbox=seen.box,
                    area=seen.area,
                    segmentation=[part.ravel().tolist() for part in polygons(seen)],
                )

        yield add
        head = {
            "info": {"description": OWN_EXPORT},
            "licenses": [],
            "categories": [{"id": 1, "name": "person", "supercategory": "person"}],
        }
        for split in [split for split in SPLITS if waiting[split, "images"].tell()]:
            with replacing(_coco_file(folder, split)) as unfinished, unfinished.open("wb") as file:
                file.write(json.dumps(head).removesuffix("}").encode())
                for kind in kinds:
                    waiting[split, kind].seek(0)
                    file.write(f',\n"{kind}": ['.encode())
                    file.writelines(waiting[split, kind])
                    file.write(b"]")
                file.write(b"}\n")


@contextmanager
def yolo(folder: Path) -> Iterator[Add]:
    """Ultralytics' segmentation format, in which a row is one polygon."""
    used = set()

    def add(item: Annotated) -> None:
        used.add(item.split)
        outlines = (whole_outline(seen) / item.shape[::-1] for _, seen in item.people)
        rows = (" %.6f" * outline.size % tuple(outline.ravel().tolist()) for outline in outlines)
        with replacing(yolo_label(folder, item.split, item.name)) as unfinished:
            unfinished.write_text("".join(f"0{row}\n" for row in rows))

    yield add
    # Ultralytics refuses an empty split, so a single image stands in both.
    train, val = min(used, default="train"), max(used, default="train")
    with replacing(folder / _YOLO_INDEX) as unfinished:
        places = f"train: images/{train}\nval: images/{val}\n"
        unfinished.write_text(f"description: {OWN_EXPORT}\n{places}names:\n  0: person\n")


@contextmanager
def cvat(folder: Path) -> Iterator[Add]:
    """CVAT's "Segmentation mask 1.1"."""
    names = []
    with (
        replacing(folder / _CVAT_ARCHIVE) as unfinished,
        zipfile.ZipFile(unfinished, "w") as archive,
    ):

        def add(item: Annotated) -> None:
            names.append(item.name)
            people = [seen for _, seen in item.people]
            objects = _voc_colors(len(people) + 1)[1:]
            classes = np.full_like(objects, _PERSON_COLOR)
            for kind, colors in (("Class", classes), ("Object", objects)):
                picture = label_png((*item.shape, 3), np.uint8, zip(people, colors, strict=True))
                archive.writestr(f"Segmentation{kind}/{item.name}.png", picture)

        yield add
        color = ",".join(map(str, _PERSON_COLOR))
        labelmap = f"# label:color_rgb:parts:actions\nbackground:0,0,0::\nperson:{color}::\n"
        archive.writestr("labelmap.txt", labelmap)
        archive.writestr("ImageSets/Segmentation/default.txt", "".join(f"{n}\n" for n in names))


WRITERS = {"coco": coco, "yolo": yolo, "cvat": cvat}


def files_of(formats: list[str], folder: Path, splits: Mapping[str, str]) -> Iterator[Path]:
    """What these writers will write for frames of these names, each in its split."""
    if "coco" in formats:
        yield from (_coco_file(folder, split) for split in set(splits.values()))
    if "yolo" in formats:
        yield folder / _YOLO_INDEX
        yield from (yolo_label(folder, split, name) for name, split in splits.items())
    if "cvat" in formats:
        yield folder / _CVAT_ARCHIVE


def yolo_label(folder: Path, split: str, name: str) -> Path:
    return folder / f"labels/{split}/{name}.txt"


def _coco_file(folder: Path, split: str) -> Path:
    return folder / f"annotations/instances_{split}.json"


def _voc_colors(count: int) -> np.ndarray:
    """PASCAL VOC deals each number's bits to red, green and blue in turn, from the top down."""
    bits = np.arange(count)[:, None, None] >> np.arange(24).reshape(8, 3) & 1
    return (bits << np.arange(7, -1, -1)[:, None]).sum(axis=1).astype(np.uint8)
