"""What `cosegnet review` needs to know of a job: its frames, how it read them, and whom it found.

It is one hidden file, with a header and then a JSON line for each frame.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cosegnet.core.files import replacing
from cosegnet.core.folders import dotted
from cosegnet.core.ledger import RECORDS
from cosegnet.core.people import People
from cosegnet.core.settings import RunSettings
from cosegnet.core.views import View, Views
from cosegnet.data.io.people_json import person_record, sizes_record
from cosegnet.data.io.reader import PairReader
from cosegnet.data.io.video import VideoFrame, file_of
from cosegnet.data.pairs import Pair
from cosegnet.data.sequences import seconds_of
from cosegnet.inference.segmentation import LoneSegmentation, Segmentation
from cosegnet.method.ops.imaging import as_grey, resize

FORMAT_VERSION = 1
THUMBNAIL = 12, 16
_HINTED = 0.3  # a probability


def index_path(folder: Path, round: int | None = None) -> Path:
    return folder / RECORDS / ("frames.jsonl" if round is None else f"frames-{round}.jsonl")


def index_header(folder: Path, settings: Mapping[str, Any], reader: PairReader) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "folder": str(folder.resolve()),
        "working_folder": str(Path.cwd()),
        "settings": settings,
        "size": reader.size,
        "profile": asdict(reader.profile),
        "profiles": {name: asdict(profile) for name, profile in reader.profiles.items()},
    }


@contextmanager
def index_writer(
    path: Path, settings: RunSettings, reader: PairReader
) -> Iterator[Callable[[str], object]]:
    """Takes each `frame_line` as it comes."""
    header = index_header(path.parents[1], dotted(asdict(settings)), reader)
    with replacing(path) as unfinished, unfinished.open("w", encoding="ascii") as file:
        file.write(json.dumps(header) + "\n")
        yield file.write


def frame_line(
    pair: Pair,
    found: Segmentation | LoneSegmentation,
    views: Iterable[View],
    taught: Views[np.ndarray] | None = None,
) -> str:
    """`taught` are the teacher's labels, where it has had its say."""
    people, doubt = found.full_people, 0.0
    if isinstance(found, LoneSegmentation):
        guesses, image = {found.view: found.probability}, found.frame.image
    else:
        guesses = {view: found.unfused[view] for view in views}
        image = found.frames[[*guesses][-1]].image
    for view, guess in guesses.items():
        mask = found.people.mask(view)
        doubt += _share_differing(guess, mask) + (
            _share_differing(taught[view], mask) if taught else 0
        )
    record = frame_record(
        pair, people if len(guesses) > 1 else people.seen_by(*guesses), image, doubt
    )
    return json.dumps(record | {"labelled": found.given is not None}) + "\n"


def frame_record(pair: Pair, people: People, image: np.ndarray, doubt: float) -> dict[str, Any]:
    def place(view: View) -> list[Any]:
        source = pair.paths[view]
        return [str(file_of(source)), source.index if isinstance(source, VideoFrame) else None]

    return {
        "names": list(pair.names),
        "sources": {view: place(view) for view in people.shapes},
        "stale": pair.is_stale,
        "seconds": seconds_of(pair),
        "sizes": sizes_record(people.shapes),
        "tracked": people.tracks is not None,
        "labelled": False,
        "doubt": round(doubt, 3),
        "thumbnail": _thumbnail(image).tobytes().hex(),
        "people": [person_record(one) for one in people.listed()],
    }


def _share_differing(probability: np.ndarray, mask: np.ndarray) -> float:
    """In percent: what is hinted at and yet not marked, or marked with hardly a hint."""
    return 100 * np.count_nonzero((probability > _HINTED) != mask) / mask.size


def _thumbnail(image: np.ndarray) -> np.ndarray:
    sampled = cv2.resize(
        image, (8 * THUMBNAIL[1], 8 * THUMBNAIL[0]), interpolation=cv2.INTER_LINEAR
    )
    return resize(as_grey(sampled), THUMBNAIL)
