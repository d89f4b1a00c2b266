"""Turning the teacher's verdicts on a pair into each view's seed."""

import numpy as np

from cosegnet.core.arrays import from_log_odds
from cosegnet.core.people import People
from cosegnet.core.views import View
from cosegnet.inference.teachers.detection.judging import Verdict
from cosegnet.inference.teachers.detection.looks import cut_out
from cosegnet.inference.teachers.detection.outlines import Outline, Segment, outline_boxes, painted
from cosegnet.inference.teachers.detection.scene import Scene
from cosegnet.inference.teachers.teacher import Seed
from cosegnet.method.matching.warping import warp
from cosegnet.method.people.id_maps import warp_ids

_UNSURE = -2.0  # log-odds; from here to 0, somebody may be there
# An outline of which surer people hold this share is one of them, or a box around two.
_REPEATED = 0.9
_SEEN = 0.5
# Fusion adds up both views' log-odds, so neither may be sure enough to silence the other.
_SHARPNESS, _LIMIT = 2.0, 3.5


def as_seeds(
    scene: Scene, verdicts: list[Verdict], segment: Segment, segment_turned: Segment | None
) -> dict[View, Seed]:
    sure = sorted((one for one in verdicts if one.evidence > 0), key=lambda one: -one.evidence)
    outlines = {
        view: _outlines(scene, view, sure, segment, segment_turned) for view in scene.images
    }
    repeats = _repeats(scene, sure, outlines)
    own = {
        view: painted(
            {id: o for id, o in found.items() if id not in repeats}, scene.images[view].shape
        )
        for view, found in outlines.items()
    }
    scores = from_log_odds(np.array([one.evidence for one in sure]))
    seeds = {}
    for view, (log_odds, ids) in own.items():
        if view == "color" and scene.flows:
            # Where it is too dark for an outline of its own, colour takes thermal's.
            flow, (theirs, their_ids) = scene.flows.color, own["thermal"]
            carried_ids = warp_ids(their_ids, flow)
            is_taken = (carried_ids > 0) & ~np.isin(carried_ids, list(outlines["color"]))
            is_taken &= (carried := warp(theirs, flow)) > log_odds
            log_odds = np.where(is_taken, carried, log_odds)
            ids = np.where(is_taken, carried_ids, ids)
        unsure = np.zeros(ids.shape, bool)
        for verdict in (one for one in verdicts if _UNSURE < one.evidence <= 0):
            if (box := scene.box(verdict.candidate, view)) is not None:
                cut_out(unsure, box.round().astype(int))[0][:] = True
        probability = from_log_odds((_SHARPNESS * log_odds).clip(-_LIMIT, _LIMIT))
        seeds[view] = Seed(probability, People({view: ids * (log_odds > -2)}, scores), unsure)
    return seeds


def _outlines(
    scene: Scene, view: View, sure: list[Verdict], segment: Segment, segment_turned: Segment | None
) -> dict[int, Outline]:
    """By id, without those whom it is too dark to see."""
    boxes = {}
    for id, verdict in enumerate(sure, 1):
        is_hidden = (
            (view, True) in verdict.conditions
            and verdict.candidate.score_in(view) < _SEEN
            and scene.box(verdict.candidate, "thermal") is not None
        )
        if not is_hidden and (box := scene.box(verdict.candidate, view)) is not None:
            boxes[id] = box
    image = scene.image("color" if view == "color" else "inverted")
    turns = np.array([sure[id - 1].candidate.surest.turns for id in boxes])
    found = outline_boxes(
        segment, image, np.reshape(list(boxes.values()), (-1, 4)), turns, segment_turned
    )
    return dict(zip(boxes, found, strict=True))


def _repeats(
    scene: Scene, sure: list[Verdict], outlines: dict[View, dict[int, Outline]]
) -> set[int]:
    taken = {view: np.zeros(image.shape[:2], bool) for view, image in scene.images.items()}
    repeats = set()
    for id, verdict in enumerate(sure, 1):
        if not (views := [view for view in outlines if id in outlines[view]]):
            continue
        outline = outlines[view := max(views, key=verdict.candidate.score_in)][id]
        mask = outline.log_odds > 0
        if taken[view][outline.window][mask].sum() >= _REPEATED * mask.sum():
            repeats.add(id)
            continue
        for view in views:
            taken[view][outlines[view][id].window] |= outlines[view][id].log_odds > 0
    return repeats
