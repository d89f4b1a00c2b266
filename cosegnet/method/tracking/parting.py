"""Parting people whom the network took for one, by where they were and what they look like."""

from collections.abc import Sequence

import cv2
import numpy as np

from cosegnet.core.people import Sighting
from cosegnet.method.people.boxes import centres, corners
from cosegnet.method.tracking.appearance import bins_of
from cosegnet.method.tracking.track import Trace

_CELLS = 48  # along a person, which is fine enough to tell whose a pixel is
_PLAY = 0.06  # of a person's length, by which they may be off


def parted(
    blob: Sighting, traces: Sequence[Trace], image: np.ndarray, time: float
) -> list[Sighting | None]:
    """Each one's part of `blob`, if they have any."""
    step = max(max(blob.box[2:]) // _CELLS, 1)
    pixels = image[blob.window][::step, ::step]
    bins, inside = bins_of(pixels, image.ndim == 3), np.float32(blob.in_box[::step, ::step])
    claims = []
    for trace in traces:
        shift = trace.expected_centre(time) - centres(corners(trace.seen.box))
        place = (shift + trace.seen.box[:2] - blob.box[:2]) / step
        placing = np.column_stack([np.eye(2) / step, place])
        there = cv2.warpAffine(np.float32(trace.seen.in_box), placing, bins.shape[::-1])
        there = cv2.GaussianBlur(there, (0, 0), _PLAY * trace.length / step)
        fit = np.log(trace.looks[bins] + 0.2 / len(trace.looks)).astype(np.float32) * inside
        claim = np.log(there + 0.003) + cv2.GaussianBlur(fit, (0, 0), 1.5)
        claims.append(cv2.resize(claim, blob.box[2:]))
    owner, best = np.zeros(blob.in_box.shape, np.int16), claims[0]
    for index, claim in enumerate(claims[1:], 1):  # argmax is slow along a short axis
        owner[claim > best] = index
        best = np.maximum(best, claim)
    return [blob.part(owner == index) for index in range(len(traces))]
