import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosegnet.core.arrays import pixel_grid
from cosegnet.core.config import run_settings
from cosegnet.core.people import People
from cosegnet.core.views import Views
from cosegnet.method.matching.orientation import ORIENTATIONS, upright
from cosegnet.method.people.boxes import boxes_as_recorded, carried, extent
from cosegnet.method.people.grouping import OtherView, regions_as_people, voted_people
from cosegnet.method.people.id_maps import spread_ids, without_specks
from cosegnet.method.people.linking import linked

SHAPE, SETTINGS = (120, 160), run_settings().people


def drawn(*boxes):
    ids = np.zeros(SHAPE, np.int32)
    for id, (left, top, right, bottom) in enumerate(boxes, 1):
        ids[top:bottom, left:right] = id
    return ids


def votes_for(ids, boxes, scores):
    rows = np.column_stack([np.divide(boxes, extent(SHAPE)), scores])
    return np.vstack([[0, 0, 0.1, 0.1, 0.01], rows])[ids[1::4, 1::4]].astype(np.float32)


def shift(x):
    return np.full((*SHAPE, 2), (x, 0), np.float32)


def test_people_who_touch_are_two_and_one_behind_a_pole_is_one():
    boxes = [(20, 20, 40, 80), (40, 28, 60, 80), (100, 20, 132, 100)]
    ids = drawn(*boxes)
    ids[:, 112:120] = 0
    found = voted_people(
        np.float32(ids > 0), votes_for(ids, boxes, [0.9, 0.8, 0.7]), "color", SETTINGS
    )
    assert np.array_equal(found.ids["color"], ids)
    assert found.scores == pytest.approx([0.9, 0.8, 0.7])
    assert [p.color.box[0] for p in regions_as_people(np.float32(ids > 0), "color").listed()] == [
        20,
        100,
        120,
    ]


def test_a_doubtful_person_and_a_stray_vote_are_dropped():
    boxes = [(20, 20, 40, 80), (100, 20, 120, 80)]
    ids = drawn(*boxes)
    votes = votes_for(ids, boxes, [0.9, SETTINGS.min_score / 2])
    votes[10, 7] = [0, 0, 0.5, 1, 0.95]
    found = voted_people(np.float32(ids > 0), votes, "color", SETTINGS)
    assert np.array_equal(found.ids["color"], ids == 1)


def test_a_view_that_cannot_tell_people_apart_borrows_the_others_votes():
    own_boxes, their_boxes = (
        [(20, 20, 40, 80), (40, 20, 60, 80)],
        [(32, 20, 52, 80), (52, 20, 72, 80)],
    )
    ids = drawn(*own_boxes)
    own = votes_for(ids, [(20, 20, 60, 80)] * 2, [0.2, 0.2])
    theirs = votes_for(drawn(*their_boxes), their_boxes, [0.9, 0.8])
    for is_valid, expected in ((True, ids), (False, ids > 0)):
        other = OtherView(theirs, SHAPE, shift(12), np.full(SHAPE, is_valid).__getitem__)
        found = voted_people(np.float32(ids > 0), own, "color", SETTINGS, other)
        assert np.array_equal(found.ids["color"], expected)


def test_a_person_has_one_id_in_both_views_also_beyond_the_flow():
    color = drawn((10, 10, 20, 40), (60, 10, 80, 110), (140, 10, 150, 40))
    thermal = drawn((85, 10, 105, 110), (15, 10, 25, 40), (125, 80, 135, 110))
    own = {
        "color": People({"color": color}, np.array([0.9, 0.5, 0.6])),
        "thermal": People({"thermal": thermal}, np.array([0.8, 0.7, 0.55])),
    }
    found = [
        (one.id, one.score, *(one[view] and one[view].box[0] for view in own))
        for one in linked(own, shift(-5)).listed()
    ]
    assert found == [(1, 0.9, 10, 15), (2, 0.8, 60, 85), (3, 0.6, 140, None), (4, 0.55, None, 125)]
    assert len(linked(own, None).listed()) == 6


def test_specks_and_crumbs_go():
    ids = drawn((10, 10, 50, 90), (100, 100, 104, 104))
    ids[0:6, 150:156] = 1
    assert np.array_equal(without_specks(ids), drawn((10, 10, 50, 90)))


@given(st.integers(0, 10**6))
def test_spreading_keeps_the_seeds_and_stays_in_the_mask(seed):
    random = np.random.default_rng(seed)
    mask = random.random((20, 30)) < 0.5
    seeds = random.integers(1, 5, mask.shape) * (random.random(mask.shape) < 0.2)
    ids, is_seed = spread_ids(seeds, mask), mask & (seeds > 0)
    assert np.array_equal(ids[is_seed], seeds[is_seed]) and not ids[~mask].any()


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_boxes_follow_every_orientation(orientation):
    box = np.array([10.0, 20, 40, 100])
    turned = upright(drawn(box.astype(int)), orientation)
    x, y, width, height = People({"color": turned}, np.ones(1)).listed()[0].color.box
    seen = np.array([[x, y, x + width, y + height]], float)
    back = boxes_as_recorded(seen / extent(turned.shape), orientation) * extent(SHAPE)
    assert back[0] == pytest.approx(box, abs=1e-3)
    grids = Views(upright(pixel_grid(SHAPE), orientation), pixel_grid(turned.shape))
    assert carried(seen, grids.color - grids.thermal)[0] == pytest.approx(box, abs=1.1)


def test_a_head_and_a_foot_that_vote_for_one_box_are_one_person():
    ids = drawn((48, 12, 56, 20), (44, 100, 52, 108))
    votes = votes_for(ids, [(30, 12, 70, 108)] * 2, [0.5, 0.4])
    found = voted_people(np.float32(ids > 0), votes, "color", SETTINGS)
    assert np.array_equal(found.ids["color"], ids > 0)
