"""A session as the page reads it."""

from typing import Any

import cv2
import numpy as np

from cosegnet.core.people import Sighting
from cosegnet.core.views import View
from cosegnet.data.io.decoding import encode
from cosegnet.data.io.people_json import sizes_record
from cosegnet.method.matching.rig import Rig
from cosegnet.method.ops.imaging import fit_shape, resize
from cosegnet.results.pictures import person_color
from cosegnet.review import commands
from cosegnet.review.session import Session, revision

_LONGEST_SIDE = 1920  # pixels of a picture on the page


def run_answer(session: Session, order: list[int]) -> dict[str, Any]:
    footage = session.footage
    return {
        "title": footage.folder.resolve().name,
        "views": footage.views,
        "frames": [
            {
                "name": one.pair.name,
                "recording": one.pair.recording,
                "tracked": one.is_tracked,
                "seconds": one.seconds,
            }
            for one in footage.entries
        ],
        "order": order,
        "exportCommand": commands.export_command(footage),
        "exportFolder": str(commands.export_folder(footage)),
        "retrainCommand": commands.retrain_command(footage),
    }


def frame_answer(session: Session, index: int) -> dict[str, Any]:
    frame, pair = session.frame(index), session.footage.entries[index].pair
    rig = session.footage.reader.profile_of(pair.recording).rig or Rig()
    people = [
        {
            "id": person.id,
            "hue": "#{:02x}{:02x}{:02x}".format(*person_color(person.id)),
            "score": person.score,
            "checked": person.checked,
            "views": {view: _drawn(seen) for view in frame.shapes if (seen := person[view])},
        }
        for person in frame.people
    ]
    return {
        "index": index,
        "revision": revision(frame),
        "state": session.states[index],
        "canUndo": session.can_undo(index),
        "sizes": sizes_record(frame.shapes),
        # Thermal's (x, y), from -0.5 to 0.5, are at rig[0] + x * rig[1] + y * rig[2] in colour.
        "rig": rig.matrix[:3].tolist(),
        "people": people,
    }


def picture(session: Session, index: int, view: View) -> bytes:
    image = session.scene(index).image(view)
    return encode(
        resize(image, fit_shape(image.shape, min(max(image.shape), _LONGEST_SIDE))), ".jpg"
    )


def _drawn(seen: Sighting) -> dict[str, Any]:
    """An SVG path along the pixels' edges, to be filled by the even-odd rule."""
    doubled = seen.in_box.view(np.uint8).repeat(2, 0).repeat(2, 1)
    contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = ((one[:, 0] + 1) // 2 + seen.box[:2] for one in contours)
    path = "".join(f"M{' '.join(map(str, ring.ravel().tolist()))}Z" for ring in rings)
    return {"box": list(map(int, seen.box)), "path": path}
