"""Deciding whether a rig beats chance, and so whether two views may be fused.

A search finds some rig for any two images. Chance is what the same search scores with the thermal
view turned or mirrored, which keeps its kind of detail and mismatches its place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cosegnet.core.views import Views
from cosegnet.method.matching import rig_estimation
from cosegnet.method.matching.orientation import ORIENTATIONS, turning_matrix, upright
from cosegnet.method.matching.rig import NEVER_REPLACED, Rig
from cosegnet.method.matching.rig_estimation import CONVINCING, Images, alignment
from cosegnet.method.ops.imaging import as_grey, resize

# Alignment scores. With no search, real pairs score over 4, and mismatched ones seldom do.
_FITS = 4.0
# After a search, one unrelated pair reaches 11, and a symmetric scene's mirror image 16.
_WORTH_CHECKING, _BEYOND_CHANCE = 12.0, 20.0
# Against the median of the other orientations, true rigs reach 1.5 and false ones 1.2.
_OVER_CHANCE, _OVER_THE_NEXT, _CLEARLY_BETTER = 1.35, 1.1, 1.5
_TRIAL_PAIRS = 4
_CELLS, _LEAST_STRUCTURE, _STANDS_OUT = (15, 20), 0.25, 8.0
_DARK = 32  # mean level


@dataclass(frozen=True)
class Link:
    """How one pair's views are joined. A view that is not fused stands alone, for this `reason`."""

    rig: Rig
    is_fused: Views[bool] = Views(True, True)
    reason: str = ""


def link_views(
    pair: Images,
    known: Rig | None,
    is_settled: bool = False,
    may_search: bool = True,
    recent: Sequence[Rig] = (),
) -> Link:
    """By the `known` rig if the pair bears it out, else by one of its own, and else not at all.

    If the pair's recording `is_settled`, no other orientation is sought. A `recent` rig that
    fits it convincingly spares the search.
    """
    alone, fallback = Views(False, False), known or Rig()
    if not is_alive(pair.thermal):
        return Link(fallback, alone, "thermal is blank or only noise, so each view stands alone")
    is_lit = is_alive(pair.color)
    if is_lit and known and (rig := _borne_out(known, [pair], is_settled)):
        return Link(rig)
    if known and (not is_lit or pair.color[::8, ::8].mean() < _DARK):
        # A dark view cannot vouch for the rig, but has nothing to lose by it.
        return Link(known, Views(True, False), "colour is dark or blank, so thermal stands alone")
    for rig in recent if is_lit else ():
        if alignment(rig, [pair]) >= CONVINCING:
            return Link(rig)
    if is_lit and may_search and (rig := find_rig([pair], fallback.orientation, is_settled)):
        return Link(rig)
    return Link(fallback, alone, "no rig beats chance, so each view stands alone")


def choose_rig(pairs: Sequence[Images], known: Rig | None = None) -> Rig | None:
    """`known`, unless a recording's pairs call for another rig. Dark or blank ones never do."""
    if not (pairs := [pair for pair in pairs if all(map(is_alive, pair))]):
        return known
    if known is None:
        return find_rig(pairs)
    kept = _borne_out(known, pairs, False)
    if kept and kept.score == NEVER_REPLACED:
        return kept
    score = alignment(kept or known, pairs)
    if kept and (len(pairs) == 1 or score >= min(CONVINCING, known.score / 2)):
        return kept
    found = find_rig(pairs, (kept or known).orientation)
    return found if found and found.score > _CLEARLY_BETTER * score else kept or known


def find_rig(pairs: Sequence[Images], usual: int = 0, keeps_usual: bool = False) -> Rig | None:
    """The rig in whichever orientation beats chance. The `usual` one is tried first."""

    def turned(some: Sequence[Images], code: int) -> list[Images]:
        return [Views(pair.color, upright(pair.thermal, code)) for pair in some]

    def estimate(code: int) -> Rig:
        rig = rig_estimation.estimate_rig(turned(pairs, code))
        return rig.with_thermal_turned(turning_matrix(code))

    first = estimate(usual)
    if first.score >= _BEYOND_CHANCE:
        return first
    if keeps_usual and first.score < _WORTH_CHECKING:
        return None
    few, scores = pairs[:: -(-len(pairs) // _TRIAL_PAIRS)], {}
    # Its mirror image and its half turn are the usual orientation's strongest rivals.
    for code in dict.fromkeys((usual, _mirrored(usual), usual ^ 2, *ORIENTATIONS)):
        scores[code] = rig_estimation.rough_rig(turned(few, code)).score
        if len(scores) == 3 and scores[usual] > _CLEARLY_BETTER * sorted(scores.values())[1]:
            return first
    best = max(scores, key=lambda code: scores[code] * (_OVER_THE_NEXT if code == usual else 1))
    if scores.pop(best) <= _OVER_CHANCE * np.median(list(scores.values())):
        return None
    return first if best == usual else None if keeps_usual else estimate(best)


def is_alive(image: np.ndarray) -> bool:
    """Whether a uint8 frame shows a scene: averaging wipes out noise, but not large shapes."""
    halves = tuple(-(-side // 2) for side in image.shape[1::-1])
    grey = as_grey(cv2.resize(image, halves, interpolation=cv2.INTER_NEAREST))
    cells = resize(grey.astype(np.float32), _CELLS)
    deviations = abs(cells - np.median(cells))
    stands_out = deviations.max() > _STANDS_OUT * np.median(deviations) + 1
    spread = cv2.meanStdDev(grey)[1].item()
    return bool(stands_out or cells.var() > _LEAST_STRUCTURE * spread**2 + 1)


def _borne_out(known: Rig, pairs: Sequence[Images], keeps_orientation: bool) -> Rig | None:
    """`known`, or the same for a thermal camera whose images have since been turned."""
    if known.score == NEVER_REPLACED:
        return known
    score = alignment(known, pairs)
    if score >= (_FITS if keeps_orientation else CONVINCING):
        return known
    for code in () if keeps_orientation else ORIENTATIONS[1:]:
        turned = known.with_thermal_turned(turning_matrix(code))
        if (rival := alignment(turned, pairs[:8])) > _CLEARLY_BETTER * max(score, _FITS):
            known, score = replace(turned, score=known.score), rival
    return known if score >= _FITS else None


def _mirrored(code: int) -> int:
    """The orientation whose upright image is the mirror image of this one's."""
    return -code % 4 + (0 if code >= 4 else 4)
