"""The frame index of a folder that has none, as release 0.1.0 left them, made from its masks."""

import csv
import json
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from tqdm import tqdm

from cosegnet.core.arrays import grid_of
from cosegnet.core.config import run_settings
from cosegnet.core.errors import InputError
from cosegnet.core.people import People
from cosegnet.core.views import VIEWS, Views, each_view
from cosegnet.data.io.masks import read_mask
from cosegnet.data.io.reader import PairReader
from cosegnet.data.io.video import Source, VideoFrame
from cosegnet.data.pairing.pair_list import as_written
from cosegnet.data.pairs import Pair
from cosegnet.inference.rigs import RigChooser
from cosegnet.method.matching.rig import Rig, rig_landings
from cosegnet.method.people.grouping import regions_as_people
from cosegnet.method.people.linking import linked
from cosegnet.results.frame_index import frame_record, index_header


def rebuilt_index(folder: Path, stored: Mapping[str, Any]) -> IO[bytes]:
    """A temporary file. `stored` are the settings of a training run, and else empty."""
    if not (listed := folder / "review.csv").is_file():
        raise InputError(
            f"{folder} holds no finished results of `cosegnet train` or `cosegnet predict`"
        )
    doubts = _listed_pairs(listed)
    keys = [key for key in ("size", "thermal.palette", "thermal.polarity") if key in stored]
    settings = run_settings([f"{key}={stored[key]}" for key in keys])
    pairs, reader = sorted(doubts, key=lambda pair: pair.name), PairReader.for_run(settings)
    try:
        reader.require_readable(pairs)
    except InputError as error:
        raise InputError(f"{error}; start this from the folder where {folder} was made") from None
    reader = RigChooser(is_used=True).settled(reader, pairs)
    file = tempfile.TemporaryFile()  # noqa: SIM115
    header = index_header(folder, stored, reader)
    file.write(json.dumps(header).encode() + b"\n")
    for pair, frames in tqdm(reader.readable(pairs), "reading", len(pairs), delay=2, leave=False):
        masks = folder / "labels" if stored else folder
        paths = each_view(lambda view: masks / view / f"{pair.name}.png")  # noqa: B023
        people = _people(paths.map(read_mask), reader.profile_of(pair.recording).rig)
        record = frame_record(pair, people, frames.thermal.image, doubts[pair])
        file.write(json.dumps(record).encode() + b"\n")
    file.seek(0)
    return file


def _listed_pairs(path: Path) -> dict[Pair, float]:
    def source(cell: str) -> Source:
        frame = re.fullmatch(r"(.+), frame (\d+)", cell)
        return VideoFrame(Path(frame[1]), int(frame[2])) if frame else Path(cell)

    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            rows = [
                {key: as_written(cell) for key, cell in r.items()} for r in csv.DictReader(file)
            ]
            return {
                Pair(row["name"], Views(row["color"], row["thermal"]).map(source)): float(
                    row["disagreement"]
                )
                for row in rows
            }
        except KeyError, TypeError, ValueError, csv.Error:
            raise InputError(f"{path} is no longer as cosegnet wrote it") from None


def _people(masks: Views[np.ndarray], rig: Rig | None) -> People:
    """Each connected region is a person, and the rig alone links the views."""
    own = {view: regions_as_people(masks[view].astype(np.float32), view) for view in VIEWS}
    landings = rig and rig_landings(rig, masks.color.shape, masks.thermal.shape).thermal
    return linked(own, None if rig is None else landings - grid_of(landings))
