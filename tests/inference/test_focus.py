"""The default's shortcuts against the plain pipeline, on a mosaic that is large enough for them."""

import pickle

import cv2
import numpy as np
import pytest

from cosegnet import CoSegmenter
from cosegnet.core.views import Views
from cosegnet.data.io.images import Frame
from cosegnet.data.synthetic import SyntheticScene, SyntheticSettings
from cosegnet.inference.memory import Memory
from cosegnet.inference.rigs import RigChooser
from cosegnet.method.matching import rig_choice
from cosegnet.method.matching.rig import Rig
from cosegnet.method.network.packing import Program
from cosegnet.method.ops.imaging import as_rgb
from tests.support import pooled_iou, texture


@pytest.fixture(scope="module")
def walk():
    """Somebody walks in one corner, and the same empty room fills the rest."""
    scene = SyntheticScene(1, SyntheticSettings(frames=400, width=160, height=120))

    def mosaic(corner, empty):
        image = np.tile(empty, (3, 4, 1)[: empty.ndim])
        image[:120, :160] = corner
        return image

    empty = scene.render(0)
    frames = map(scene.render, range(100, 106))
    return [(mosaic(f.color, empty.color), mosaic(f.thermal, empty.thermal)) for f in frames]


def test_focus_gives_the_same_masks_for_less_work(model, walk, monkeypatch):
    pixels, run = [], Program.__call__
    monkeypatch.setattr(Program, "__call__", lambda *a: pixels.append(a[1].size) or run(*a))
    fixed = ["size=640", "matcher.rig=resize", "thermal.polarity=white_hot"]

    def masks_and_work(focus, is_video):
        segmenter = CoSegmenter.load(model, [*fixed, f"people.focus={focus}"], "cpu")
        pixels.clear()
        results = segmenter.track(walk) if is_video else (segmenter.predict(*p) for p in walk[:2])
        return [mask for one in results for mask in (one.color_mask, one.thermal_mask)], sum(pixels)

    for is_video, most_work in ((False, 0.6), (True, 0.3)):
        (fast, work), (plain, all_work) = (masks_and_work(f, is_video) for f in (True, False))
        assert plain[-1].any() and plain[-2].any() and pooled_iou(fast, plain) > 90
        assert work <= most_work * all_work


def test_a_result_may_be_changed_without_harming_the_next(model, walk):
    segmenter = CoSegmenter.load(model, ["size=640", "matcher.rig=resize"], "cpu")
    for result in segmenter.track(walk[-1:] * 2):
        assert result.people and np.isfinite(result.flow_color_to_thermal).all()
        result.flow_color_to_thermal[:] = np.nan


def test_a_pickled_segmenter_holds_nothing_that_suits_only_this_processor(model, walk):
    segmenter, (_, thermal) = CoSegmenter.load(model, device="cpu"), walk[-1]
    expected = segmenter.predict(None, thermal).thermal_probability
    assert b"Program" not in (data := pickle.dumps(segmenter))
    assert np.array_equal(pickle.loads(data).predict(None, thermal).thermal_probability, expected)


def test_a_flow_is_kept_until_people_move_or_it_grows_old():
    memory, solved = Memory(), []

    def ask(left, key="rig"):
        people = cv2.rectangle(np.zeros((240, 320), np.float32), (left, 50, 30, 80), 1, -1)
        memory.flows(key, people, lambda: solved.append(left) or Views(people, people))

    for left in (50, 54, 58, 120, 121):
        ask(left)
    ask(122, "another rig")
    for _ in range(8):
        ask(123, "another rig")
    assert solved == [50, 120, 122, 123]


def test_a_moved_camera_is_searched_for_once(monkeypatch):
    searches, find = [], rig_choice.find_rig
    monkeypatch.setattr(rig_choice, "find_rig", lambda *given: searches.append(1) or find(*given))
    rigs, scene = RigChooser(is_used=True, rig=Rig()), texture(260, 340, 0)

    def rig_of(color, thermal):
        frames = Views(as_rgb(color), thermal).map(lambda image: Frame(image, image.shape[:2]))
        return rigs.link(Views(None, None), frames, None).rig

    first, second = (rig_of(one[:240, :320], one[20:, 20:]) for one in (scene, scene[::-1].copy()))
    assert first == second and first.x[0] == pytest.approx(20 / 320, abs=0.005)
    assert len(searches) == 1
    assert rig_of(scene[20:, 20:], scene[:240, :320]).x[0] == pytest.approx(-20 / 320, abs=0.005)
