"""Giving the user the last word: whom they drew, split or removed stays so in both views."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.people import People, sightings
from cosegnet.core.views import VIEWS, View, Views, each_view, opposite
from cosegnet.data.io.images import Frame
from cosegnet.inference.segmentation import Segmentation
from cosegnet.inference.teachers.user.grabcut import grabcut_outlines
from cosegnet.inference.teachers.user.label import Label
from cosegnet.method.matching.warping import inside, landing_points
from cosegnet.method.ops.imaging import resize
from cosegnet.method.people.id_maps import resize_ids, spread_ids, warp_ids, without_specks
from cosegnet.method.people.linking import same_people

# Under this share of a box or of a carried outline, the person in it counts as not found.
_FILLS_A_BOX, _FILLS_AN_OUTLINE = 0.1, 0.5
_IS_THEIRS = 0.2  # the share of a found person that a drawn one must cover
_SLACK = 0.15  # of a person's length, by which the flow may be off


def corrected(found: Segmentation, labels: Views[Label | None]) -> Segmentation:
    """The user's people score 1, and come first."""
    if labels.color and labels.color.read_people and labels.thermal:
        shapes = {view: found.frames[view].full_shape for view in VIEWS}
        # Tracking gives them their ids.
        given = _resized(replace(labels.color.read_people(), tracks=None), shapes)
        return _with_given(
            found, _resized(given, {v: found.unfused[v].shape for v in VIEWS}), given
        )
    full = {
        view: drawn_ids(label, found.frames[view], found.full_mask(view))
        for view in VIEWS
        if (label := labels[view])
    }
    count = max(ids.max() for ids in full.values())
    working = {view: resize_ids(ids, found.fused[view].shape) for view, ids in full.items()}
    if len(full) == len(VIEWS):
        renamed = np.arange(count + 1, dtype=np.int32) + count
        renamed[0] = 0
        if any(found.link.is_fused):
            for color, thermal in same_people(Views(**working), found.flows.thermal):
                renamed[thermal] = color
        for ids in (full, working):
            ids["thermal"] = renamed[ids["thermal"]]
        scores, checked = np.ones(2 * count), np.ones(2 * count, bool)
    else:
        ((view, drawn),) = working.items()
        other = opposite(view)
        working[other] = _carried(found, other, drawn, count)
        full[other] = without_specks(resize_ids(working[other], found.frames[other].full_shape))
        scores = np.hstack([np.ones(count), found.people.scores])
        checked = np.hstack(
            [checked_in(labels[view], view, count), np.zeros(len(found.people.scores), bool)]
        )
    present = np.unique(np.hstack([[0], *(ids[ids > 0] for ids in full.values())]))
    numbers = np.zeros(len(scores) + 1, np.int32)
    numbers[present], kept = range(len(present)), present[1:] - 1
    people, given = (
        People({view: numbers[ids[view]] for view in VIEWS}, scores[kept], checked=checked[kept])
        for ids in (working, full)
    )
    return _with_given(found, people, given)


def checked_in(label: Label | None, view: View, count: int) -> np.ndarray:
    """Which of its people the user has checked. A correction may also hold the model's."""
    if not (label and label.read_people):
        return np.ones(count, bool)
    seen = [person.checked for person in label.read_people().listed() if person[view]]
    return np.resize(np.array(seen, bool), count)


def _resized(people: People, shapes: Mapping[View, Shape]) -> People:
    return replace(people, ids={v: resize_ids(people.ids[v], shape) for v, shape in shapes.items()})


def _with_given(found: Segmentation, people: People, given: People) -> Segmentation:
    fused = each_view(lambda view: people.mask(view).astype(np.float32))
    return replace(found, fused=fused, people=people, given=given, unsure=Views(None, None))


def drawn_ids(label: Label, frame: Frame, found: np.ndarray) -> np.ndarray:
    """At full size. A person who has only a box gets what was `found` in it, or else GrabCut's."""
    ids = label.ids(frame.full_shape).copy()
    first = ids.max()
    for id, box in sightings(label.box_ids(frame.full_shape)).items():
        mask = found[box.window] & box.in_box
        if mask.sum() < _FILLS_A_BOX * box.area:
            cover = grabcut_outlines(frame.image, label.boxes[id - 1][None])
            mask = (resize(cover, frame.full_shape)[box.window] > 0.5) & box.in_box
        ids[box.window][mask & (ids[box.window] == 0)] = first + id
    return ids


def _carried(found: Segmentation, view: View, drawn: np.ndarray, count: int) -> np.ndarray:
    """The ids of the view that the user did not label, from those `drawn` in the other.

    It keeps its own outlines of the user's people, and whoever the other camera cannot see.
    """
    own = found.people.ids[view]
    if not any(found.link.is_fused):
        return (own + count) * (own > 0)
    carried = warp_ids(drawn, found.flows[view])
    is_shared = inside(landing_points(found.flows[view]), drawn.shape)
    mask = np.zeros(own.shape, bool)
    for person in sightings(carried).values():
        is_found = (own[person.window] > 0)[person.in_box].mean() >= _FILLS_AN_OUTLINE
        body = person.mask
        distance = cv2.distanceTransform((~body).view(np.uint8), cv2.DIST_L2, 3)
        is_near = (distance <= _SLACK * max(person.box[2:])) | ~is_shared
        # Somebody whom the user removed may stand right beside them.
        overlapping = [
            id
            for id in np.unique(own[body])
            if id and (carried[(own == id) & is_shared] > 0).mean() >= _IS_THEIRS
        ]
        mask |= np.isin(own, overlapping) & is_near if is_found else body
    ids = spread_ids(carried, mask)
    for id, person in sightings(own).items():
        if is_shared[person.window][person.in_box].mean() < 0.5:
            ids[person.window][person.in_box & (ids[person.window] == 0)] = id + count
    return ids
