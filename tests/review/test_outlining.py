import threading

import cv2
import numpy as np
import pytest

from cosegnet.core.config import run_settings
from cosegnet.core.errors import InputError
from cosegnet.core.people import Sighting, sightings
from cosegnet.core.views import Views
from cosegnet.data.io.images import Frame
from cosegnet.data.synthetic import SyntheticScene, SyntheticSettings
from cosegnet.method.matching.orientation import ORIENTATIONS, as_recorded, turning_matrix
from cosegnet.method.matching.rig import Rig
from cosegnet.method.ops.imaging import as_grey, resize
from cosegnet.method.people.id_maps import region_ids
from cosegnet.review.closeups import iou
from cosegnet.review.sam_outliner import SamOutliner, sam_loader
from cosegnet.review.scene import Scene
from cosegnet.review.worker import Worker

SHAPE = 240, 320
CELLS = 64


class BrightSam:
    """Its objects are bright regions, on as few cells as SAM has. It is surest of a part."""

    keeps_aspect = False

    def __init__(self):
        self.shown = []

    def take_images_as_parts(self):
        pass

    def embed(self, image):
        self.shown.append(image)
        return region_ids(resize(as_grey(image), (CELLS, CELLS)) > 100)

    def decode(self, ids, points, boxes, hint, several, zoom):
        spots = [] if points is None else [point[:2] for point in points[0] if point[2]]
        spots += [] if boxes is None else [boxes[0].reshape(2, 2).mean(axis=0)]
        named = [ids[int(y * CELLS), int(x * CELLS)] for x, y in spots]
        whole = np.isin(ids, named) & (ids > 0)
        part = whole & (np.cumsum(whole).reshape(whole.shape) < whole.sum() * 0.6)
        masks = np.where([whole, part], np.float32(4), np.float32(-4))
        return masks[None], np.array([[0.8, 0.85]])


def block(left, top, right, bottom, shape=SHAPE):
    mask = np.zeros(shape, bool)
    mask[top:bottom, max(left, 0) : right] = True
    return mask


def scene_of(color, thermal=None, shift=None, rig=None):
    """Masks are shown bright. `shift` is the flow to the right, from colour to thermal."""
    images = {"color": color} | ({} if thermal is None else {"thermal": thermal})
    images = {
        view: one * np.uint8(180) + np.uint8(20) if one.dtype == bool else one
        for view, one in images.items()
    }
    scene = Scene({view: Frame(one, one.shape[:2], one) for view, one in images.items()}, rig)
    if shift is not None:
        flow = np.full((*SHAPE, 2), (shift, 0), np.float32)
        vars(scene)["flows"] = Views(flow, -flow)
    return scene


PERSON = block(100, 60, 140, 180)


@pytest.fixture
def sam():
    return BrightSam()


@pytest.fixture
def outliner(sam):
    return SamOutliner(lambda: sam, {})


def test_a_click_gives_the_whole_person_and_the_next_needs_no_new_look(outliner, sam):
    scene, clicks = scene_of(PERSON), [(120, 80, True)]
    seen = outliner.outline(scene, "color", clicks, None, None)
    assert iou(seen.mask, PERSON) > 0.85
    looks = len(sam.shown)
    assert outliner.outline(scene, "color", [*clicks, (120, 170, True)], None, seen)
    assert len(sam.shown) == looks


def test_a_box_gives_the_person_in_it(outliner):
    scene = scene_of(PERSON | block(200, 60, 240, 180))
    assert iou(outliner.outline(scene, "color", [], (95, 55, 145, 185), None).mask, PERSON) > 0.85


def test_a_tiny_person_in_a_large_image_is_seen_from_close_up(outliner):
    tiny = block(900, 500, 910, 525, (1080, 1920))
    seen = outliner.outline(scene_of(tiny), "color", [(905, 510, True)], None, None)
    assert iou(seen.mask, tiny) > 0.85


def test_the_window_grows_when_the_outline_reaches_its_edge(outliner):
    head = Sighting.of(block(100, 60, 140, 90))
    seen = outliner.outline(scene_of(PERSON), "color", [(120, 95, True)], None, head)
    assert iou(seen.mask, PERSON) > 0.85


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_sam_sees_a_turned_thermal_view_upright(outliner, sam, orientation):
    matrix = Rig().matrix
    matrix[1:3] = turning_matrix(orientation)
    turned = as_recorded(PERSON.view(np.uint8), orientation) > 0
    scene = scene_of(PERSON, turned, rig=Rig.from_matrix(matrix))
    y, x = np.argwhere(turned).mean(axis=0)
    assert iou(outliner.outline(scene, "thermal", [(x, y, True)], None, None).mask, turned) > 0.85
    assert np.array_equal(sam.shown[0] > 100, PERSON)


def test_clicks_are_obeyed_against_sams_judgement(outliner):
    scene, clicks, seen = scene_of(PERSON), [], None
    for click in [(120, 80, True), (120, 150, False), (160, 100, True), (121, 150, True)]:
        clicks.append(click)
        seen = outliner.outline(scene, "color", clicks, None, seen)
        assert [seen.mask[y, x] for x, y, _ in clicks] == [is_on for *_, is_on in clicks]


def test_a_click_changes_a_models_outline_only_where_it_is(outliner):
    bag = block(60, 100, 100, 130)
    current = Sighting.of(block(100, 60, 140, 130) | bag)
    seen = outliner.outline(scene_of(PERSON), "color", [(120, 160, True)], None, current)
    assert iou(seen.mask, PERSON | bag) > 0.9
    clicks = [(120, 160, True), (120, 70, True)]
    assert outliner.outline(scene_of(PERSON), "color", clicks, None, seen).mask[bag].all()


@pytest.mark.parametrize(
    ("clicks", "box"),
    [([(-5, 20, True)], None), ([(120, 80, False)], None), ([], (400, 0, 500, 90))],
)
def test_a_prompt_that_points_at_nothing_gives_nobody(outliner, clicks, box):
    assert outliner.outline(scene_of(PERSON), "color", clicks, box, None) is None


def test_the_mirror_makes_up_for_parallax_that_the_flow_missed(outliner):
    there = np.roll(PERSON, 30, axis=1)
    seen = outliner.mirror(scene_of(PERSON, there, 20), "color", Sighting.of(PERSON), None)
    assert iou(seen.mask, there) > 0.85


def test_the_mirror_keeps_the_carried_outline_on_a_blank_image(outliner):
    seen = outliner.mirror(scene_of(PERSON, PERSON & False, 20), "color", Sighting.of(PERSON), None)
    assert np.array_equal(seen.mask, np.roll(PERSON, 20, axis=1))


def test_the_mirror_keeps_an_outline_that_agrees(outliner):
    current = Sighting.of(block(121, 60, 160, 178))
    scene = scene_of(PERSON, current.mask, 20)
    assert outliner.mirror(scene, "color", Sighting.of(PERSON), current) is current


def test_there_is_no_mirror_out_of_sight_or_without_a_rig(outliner):
    for scene in (scene_of(PERSON, PERSON, 230), scene_of(PERSON, PERSON), scene_of(PERSON)):
        assert outliner.mirror(scene, "color", Sighting.of(PERSON), None) is None


@pytest.mark.parametrize("step", [2, 25])
def test_a_person_is_followed_until_they_are_gone(outliner, step):
    seen, before = Sighting.of(PERSON), scene_of(PERSON)
    for number in range(1, 5):
        scene = scene_of(there := np.roll(PERSON, number * step, axis=1))
        seen, before = outliner.follow(before, scene, "color", seen), scene
        assert iou(seen.mask, there) > 0.85
    assert outliner.follow(before, scene_of(PERSON & False), "color", seen) is None


def test_somebody_else_in_their_place_is_not_followed(outliner):
    other = scene_of(PERSON * np.uint8(110) + np.uint8(20))
    assert outliner.follow(scene_of(PERSON), other, "color", Sighting.of(PERSON)) is None


def test_without_weights_a_click_says_why_and_the_mirror_goes_by_the_flow(tmp_path):
    outliner = SamOutliner(sam_loader(run_settings([f"seed.segmenter={tmp_path}"])), {})
    scene = scene_of(PERSON, PERSON, 20)
    outliner.prepare(scene)
    with pytest.raises(InputError, match=f"{tmp_path}.*brush still works"):
        outliner.outline(scene, "color", [(120, 80, True)], None, None)
    seen = outliner.mirror(scene, "color", Sighting.of(PERSON), None)
    assert np.array_equal(seen.mask, np.roll(PERSON, 20, axis=1))


def test_the_page_need_not_wait_for_the_model(sam):
    is_loaded = threading.Event()
    outliner = SamOutliner(lambda: is_loaded.wait(30) and sam, {})
    outliner.prepare(scene := scene_of(PERSON))
    assert not sam.shown
    is_loaded.set()
    assert outliner.outline(scene, "color", [(120, 80, True)], None, None)


def test_a_click_goes_before_work_ahead_and_a_new_frame_replaces_the_old():
    worker, done, is_free, is_over = Worker(), [], threading.Event(), threading.Event()
    worker.submit(is_free.wait)
    worker.when_idle([lambda: done.append("old")])
    worker.when_idle([lambda: 1 / 0, lambda: done.append("new"), is_over.set])
    worker.submit(lambda: done.append("click"))
    is_free.set()
    assert is_over.wait(30)
    assert done == ["click", "new"]


@pytest.mark.slow
def test_the_real_sam_outlines_whole_people_from_one_click():
    load = sam_loader(run_settings(["device=cpu"]))
    try:
        sam = load()
    except InputError as error:
        pytest.skip(str(error))
    outliner, room = SamOutliner(lambda: sam, {}), SyntheticScene(2, SyntheticSettings(frames=9))
    ious = []
    for frame in map(room.render, (1, 2)):
        scene = scene_of(frame.color, frame.thermal)
        for view, ids in (("color", frame.color_mask), ("thermal", frame.thermal_mask)):
            for truth in (one.mask for one in sightings(ids).values()):
                depth = cv2.distanceTransform(np.pad(truth, 1).view(np.uint8), cv2.DIST_L2, 5)
                y, x = np.unravel_index(depth[1:-1, 1:-1].argmax(), truth.shape)
                seen = outliner.outline(scene, view, [(x, y, True)], None, None)
                ious.append(iou(seen.mask, truth))
    assert np.median(ious) > 0.7
