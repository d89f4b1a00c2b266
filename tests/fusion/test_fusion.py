from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosegnet.core.config import run_settings
from cosegnet.core.views import VIEWS, Views
from cosegnet.data.io.images import Frame
from cosegnet.data.pairs import Pair
from cosegnet.fusion.fuser import Fuser
from cosegnet.fusion.guidance import fill_holes, fused_guidance
from cosegnet.fusion.unary import log_odds_fusion, max_fusion
from cosegnet.inference.segmentation import Segmentation
from cosegnet.training.fit.trust import fit_trust
from cosegnet.training.labels import LabelStore
from tests.support import pooled_iou

probabilities = st.floats(0, 1).map(np.array)


def fuser(*overrides):
    settings = run_settings(["fusion.lone_reach=0", *overrides])  # so that `alone` runs the CRF
    return Fuser(settings.fusion, settings.crf)


def test_max_fusion_is_not_a_union():
    assert max_fusion(np.array(0.6), np.array(0.1)) == pytest.approx(0.6 / (0.6 + 0.9))


@given(probabilities, probabilities)
def test_both_rules_treat_the_views_and_the_labels_alike(a, b):
    for rule in (max_fusion, lambda p, q: log_odds_fusion(p, q, 1, 1)):
        assert rule(a, b) == pytest.approx(rule(b, a))
        assert rule(1 - a, 1 - b) == pytest.approx(1 - rule(a, b), abs=1e-6)


def test_guidance_is_red_green_and_thermal():
    assert fused_guidance(np.uint8([[[1, 2, 3]]]), np.uint8([[9]])).tolist() == [[[1, 2, 9]]]


@pytest.mark.parametrize("channels", [(), (3,)])
def test_holes_make_no_edges(channels):
    ramp = np.broadcast_to(np.arange(100, 180, dtype=np.uint8), (*channels, 61, 80)).T.copy()
    valid = np.ones(ramp.shape[:2], bool)
    valid[20:50, 15:45] = False
    holed = ramp.copy()
    holed[~valid] = 0
    filled = fill_holes(holed, valid).astype(int)
    assert (filled[valid] == ramp[valid]).all()
    assert max(np.abs(np.diff(filled, axis=axis)).max() for axis in (0, 1)) <= 4


def test_the_other_view_counts_only_where_the_flow_is_valid():
    images = Views(np.zeros((1, 3, 3), np.uint8), np.zeros((1, 3), np.uint8))
    own = Views(np.float32([[0.4, 0.4, 0.4]]), np.float32([[0.1, 0.9, 0.9]]))
    one_right, valid = np.float32([[[1, 0]] * 3]), np.array([[True, False, False]])
    fused = fuser("fusion=max", "crf.iterations=0").fuse(
        "color", images, own, one_right, valid.__getitem__
    )
    np.testing.assert_allclose(fused, [[0.6, 0.4, 0.4]], atol=1e-5)


@pytest.mark.parametrize("view", ["color", "thermal"])
def test_a_blind_colour_view_cannot_veto_a_sure_thermal_one(view):
    images = Views(np.zeros((1, 2, 3), np.uint8), np.zeros((1, 2), np.uint8))
    own = Views(np.float32([[0, 0]]), np.float32([[0.95, 0.6]]))
    still, valid = np.zeros((1, 2, 2), np.float32), np.ones((1, 2), bool)
    fused = fuser("crf.iterations=0").fuse(view, images, own, still, valid.__getitem__)
    assert (fused > 0.5).tolist() == [[True, False]]


@pytest.mark.parametrize("crf", ["compiled", "pydensecrf"])
def test_an_edge_that_only_thermal_sees_shapes_the_colour_mask(crf):
    thermal = np.zeros((48, 48), np.uint8)
    thermal[:, :24] = 200
    images = Views(np.zeros((48, 48, 3), np.uint8), thermal)
    guess = np.full((48, 48), 0.3, np.float32)
    guess[:, :28] = 0.7
    pair = (images, Views(guess, guess), np.zeros((48, 48, 2), "f4"))
    valid = np.ones((48, 48), bool)
    fused = fuser("+experiment=vap_iter4", f"crf={crf}").fuse("color", *pair, valid.__getitem__)
    assert ((fused > 0.5) == (thermal > 0)).all()


def ellipse(centre, axes):
    return cv2.ellipse(np.zeros((480, 640), np.uint8), centre, axes, 0, 0, 360, 1, -1) > 0


@pytest.mark.parametrize("from_seed", [True, False])
def test_the_crf_keeps_a_far_pedestrian_and_mends_a_person_who_fills_the_frame(from_seed):
    far, near = ellipse((560, 200), (4, 12)), ellipse((220, 240), (170, 260))
    noise = np.random.default_rng(0).normal(0, 3, far.shape)
    image = (100 + 22 * far + 60 * near + noise).astype(np.uint8)
    holed_and_spilt = ellipse((220, 240), (178, 268)) & ~ellipse((200, 200), (20, 20))
    levels = (
        (0.85, 0.05) if from_seed else (0.35, 0.05)
    )  # small people are read from a lower threshold
    guess = np.where(far, *levels).astype(np.float32)
    guess[holed_and_spilt] = 0.85  # a large person is read from `crf.large_threshold`
    guess[200, 560] = guess[300, 220] = guess[400:402, 600:602] = 0.99
    mask = (fuser().for_seed() if from_seed else fuser()).alone(guess, image) > 0.5
    assert pooled_iou([mask[:, 500:]], [far[:, 500:]]) > 85
    assert pooled_iou([mask[:, :500]], [near[:, :500]]) > 99
    assert not mask[400:402, 600:602].any()


def test_a_faint_limb_joins_a_sure_body_but_is_nobody_by_itself():
    body, limb = ellipse((100, 200), (20, 50)), ellipse((140, 200), (30, 8))
    stray = ellipse((400, 200), (30, 8))
    guess = np.select([body, limb, stray], [0.99, 0.3, 0.6], 0.01).astype(np.float32)
    image = np.where(body | limb | stray, 200, 50).astype(np.uint8)
    assert pooled_iou([fuser().alone(guess, image) > 0.5], [body | limb]) > 97


def day_or_night(seed, lit):
    """By day only colour is right, and by night only thermal. The other view makes people up."""
    truth, made_up = np.random.default_rng(seed).random((2, 64, 64)) < 0.3
    right, wrong = (np.where(mask, 0.9, 0.1).astype(np.float32) for mask in (truth, made_up))
    color = np.full((64, 64, 3), 150 if lit else 8, np.uint8)
    return (
        Views(color, color[..., 0] * 0),
        Views(right, wrong) if lit else Views(wrong, right),
        truth,
    )


def test_trust_learns_to_follow_colour_by_day_and_thermal_by_night(tmp_path):
    still, valid = np.zeros((64, 64, 2), np.float32), np.ones((64, 64), bool)
    labels, segmentations = LabelStore(tmp_path), []
    for index in range(12):
        images, unfused, truth = day_or_night(index, lit=index % 2)
        labels.write(str(index), Views(truth, truth))
        frames = images.map(lambda image: Frame(image, (64, 64)))
        flows, valids = Views(still, still), Views(valid, valid)
        stages = Segmentation(frames, unfused, unfused, flows, valids, None, None)
        segmentations.append((Pair(str(index), None), stages))
    fixed = fuser("crf.iterations=0", "fusion.trust=learned")
    learned = Fuser(fixed.settings, fixed.crf_settings, fit_trust(segmentations, labels, fixed))
    for lit in (False, True):
        images, unfused, truth = day_or_night(99, lit)
        assert np.array_equal(
            learned.fuse("color", images, unfused, still, valid.__getitem__) > 0.5, truth
        )
    assert (
        pooled_iou([fixed.fuse("color", images, unfused, still, valid.__getitem__) > 0.5], [truth])
        < 50
    )
    assert fit_trust([], labels, fixed) is None


@pytest.mark.parametrize("overrides", [[], ["fusion.unary=max"], ["fusion.lone_weight=1"]])
def test_nobody_is_ruled_out_only_where_no_flow_would_find_them(overrides):
    subject, verdicts = fuser(*overrides), set()
    images = Views(np.zeros((24, 24, 3), np.uint8), np.zeros((24, 24), np.uint8))
    flow = np.zeros((24, 24, 2), np.float32)
    for peaks in product((0.01, 0.5, 0.8, 0.9, 0.995), repeat=2):
        guesses = Views(*(np.full((24, 24), peak, np.float32) for peak in peaks))
        is_found = any(
            subject.fuse(view, images, guesses, flow, np.full((24, 24), is_valid).__getitem__).max()
            > 0.5
            for view, is_valid in product(VIEWS, (False, True))
        )
        assert subject.finds_nobody(guesses) != is_found
        verdicts.add(is_found)
    assert verdicts == {False, True}
