import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosegnet.config import run_settings
from cosegnet.fusion.fuser import Fuser
from cosegnet.fusion.guidance import fill_holes, fused_guidance
from cosegnet.fusion.unary import log_odds_fusion, max_fusion
from cosegnet.views import Views

probabilities = st.floats(0, 1).map(np.array)


def fuser(*overrides):
    settings = run_settings(overrides)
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
    fused = fuser("fusion=max", "crf.iterations=0").fuse("color", images, own, one_right, valid)
    np.testing.assert_allclose(fused, [[0.6, 0.4, 0.4]], atol=1e-5)


@pytest.mark.parametrize("view", ["color", "thermal"])
def test_a_blind_colour_view_cannot_veto_a_sure_thermal_one(view):
    images = Views(np.zeros((1, 2, 3), np.uint8), np.zeros((1, 2), np.uint8))
    own = Views(np.float32([[0, 0]]), np.float32([[0.95, 0.6]]))
    still, valid = np.zeros((1, 2, 2), np.float32), np.ones((1, 2), bool)
    fused = fuser("crf.iterations=0").fuse(view, images, own, still, valid)
    assert (fused > 0.5).tolist() == [[True, False]]


@pytest.mark.parametrize("crf", ["compiled", "pydensecrf"])
def test_an_edge_that_only_thermal_sees_shapes_the_colour_mask(crf):
    thermal = np.zeros((48, 48), np.uint8)
    thermal[:, :24] = 200
    images = Views(np.zeros((48, 48, 3), np.uint8), thermal)
    guess = np.full((48, 48), 0.3, np.float32)
    guess[:, :28] = 0.7
    pair = (images, Views(guess, guess), np.zeros((48, 48, 2), "f4"), np.ones((48, 48), bool))
    fused = fuser("+experiment=vap_iter4", f"crf={crf}").fuse("color", *pair)
    assert ((fused > 0.5) == (thermal > 0)).all()
