"""Pictures of a pair's people and flow, for a person to look at."""

import colorsys
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from cosegnet.core.arrays import Shape, as_bytes, pixel_grid
from cosegnet.core.people import People, Sighting, sightings
from cosegnet.core.views import VIEWS, View, Views
from cosegnet.method.matching.rig import to_pixels, to_unit
from cosegnet.method.matching.warping import warp
from cosegnet.method.ops.imaging import as_grey, as_rgb, resize
from cosegnet.method.people.id_maps import resize_ids
from cosegnet.results.samples import Sample

_PREDICTED = np.array([255, 60, 60], np.uint8)
_LEVELS = np.arange(256).reshape(256, 1, 1)
_TRUE = (60, 255, 60)
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def overlay(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The image with the mask tinted red."""
    picture = as_rgb(image).copy()
    picture[mask] = picture[mask] // 2 + _PREDICTED // 2
    return picture


def person_color(id: int) -> tuple[int, ...]:
    """Neighbouring ids get hues that lie far apart. None is the green of true masks."""
    hue = 0.5 + 0.67 * (id * _GOLDEN_RATIO % 1)
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue % 1, 0.8, 1))


def people_panels(images: Mapping[View, np.ndarray], people: People) -> list[np.ndarray]:
    """Each image at the first one's height, with each person's outline, id and score."""
    panels = dict(zip(images, _at_one_height(list(images.values())), strict=True))
    for view, panel in panels.items():
        if not people.ids[view].max():
            continue
        seen = sightings(ids := resize_ids(people.ids[view], panel.shape[:2]))
        for id, person in seen.items():
            color, part = person_color(people.shown_id(id)), panel[person.window]
            tinted = cv2.LUT(part, ((3 * _LEVELS + color) // 4).astype(np.uint8))
            cv2.copyTo(tinted, person.in_box.view(np.uint8), part)
            _outline(panel, person.in_box, color, person.box[:2])
        is_taken = ids > 0
        for id, person in seen.items():
            if not np.isnan(score := people.scores[id - 1]):
                shown = people.shown_id(id)
                _caption(panel, f"{shown}: {score:.2f}", person, person_color(shown), is_taken)
    return list(panels.values())


def alignment_picture(images: Views[np.ndarray], flow: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Colour in cyan under the warped thermal view in red, dimmed where the flow is not valid."""
    grey = as_grey(images.color)
    picture = np.dstack([warp(images.thermal, flow), grey, grey])
    picture[~valid] //= 3
    return picture


def flow_picture(flow: np.ndarray, target_shape: Shape) -> np.ndarray:
    """Hue is direction and saturation is length, of what a plain resize and shift leave over."""
    grid = pixel_grid(flow.shape[:2])
    rest = grid + flow - to_pixels(to_unit(grid, flow.shape[:2]), target_shape)
    rest = (rest - np.median(rest, axis=(0, 1))).astype(np.float32)
    length, degrees = cv2.cartToPolar(*cv2.split(rest), angleInDegrees=True)
    saturation = np.minimum(length / max(np.percentile(length, 99), 1), 1)
    hsv = np.dstack([degrees, saturation, np.ones_like(length)])
    return as_bytes(255 * cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB))


def pair_picture(sample: Sample) -> np.ndarray:
    """Side by side: the people in colour, the people in thermal and the alignment."""
    panels = people_panels({view: sample.images[view] for view in VIEWS}, sample.people)
    for panel, truth in zip(panels, sample.truths, strict=True):
        if truth is not None:
            _outline(panel, resize(truth * np.uint8(255), panel.shape[:2]) > 127, _TRUE)
    return side_by_side([*panels, alignment_picture(sample.images, sample.flow, sample.valid)])


def matching_pictures(sample: Sample) -> dict[str, np.ndarray]:
    """On the colour grid: the flow, the thermal view warped by it, and that over colour."""
    return {
        "flow": flow_picture(sample.flow, sample.images.thermal.shape),
        "warp": warp(sample.images.thermal, sample.flow),
        "alignment": alignment_picture(sample.images, sample.flow, sample.valid),
    }


def side_by_side(panels: Sequence[np.ndarray]) -> np.ndarray:
    """In RGB, at the first one's height."""
    return np.hstack(_at_one_height(panels))


def _at_one_height(panels: Sequence[np.ndarray]) -> list[np.ndarray]:
    height = len(panels[0])
    resized = (resize(p, (height, round(p.shape[1] * height / len(p)))) for p in panels)
    return [as_rgb(panel).copy() for panel in resized]


def _outline(
    picture: np.ndarray, mask: np.ndarray, color: Sequence[int], corner: Sequence[int] = (0, 0)
) -> None:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, outlines, -1, color, offset=corner)


def _caption(
    picture: np.ndarray, text: str, person: Sighting, color: Sequence[int], is_taken: np.ndarray
) -> None:
    """Above the person, or else below or further off, wherever it hides least."""
    font = cv2.FONT_HERSHEY_SIMPLEX, max(0.32, len(picture) / 1100)
    (width, height), _ = cv2.getTextSize(text, *font, 1)
    width, height = width + 4, height + 4
    x, y, across, down = person.box
    left = max(min(x + (across - width) // 2, picture.shape[1] - width), 0)
    tops = [top for n in range(3) for top in (y - (n + 1) * height, y + down + n * height)]
    top = min(
        (max(min(top, len(picture) - height), 0) for top in tops),
        key=lambda top: np.count_nonzero(is_taken[top : top + height, left : left + width]),
    )
    window = np.s_[top : top + height, left : left + width]
    picture[window], is_taken[window] = color, True
    is_dark = np.dot(color, (0.3, 0.59, 0.11)) < 110
    ink = (255 * int(is_dark),) * 3
    cv2.putText(picture, text, (left + 2, top + height - 4), *font, ink, 1, cv2.LINE_AA)
