"""Work within each person's box gives what the same work on whole maps does."""

import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from cosegnet.core.people import IdMaps, People, id_map, sightings
from cosegnet.data.io.images import Frame
from cosegnet.inference.segmentation import LoneSegmentation, full_size
from cosegnet.method.people.id_maps import resize_ids, resize_people

MAPS = arrays(np.int32, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 4))


def crowd():
    """Two who touch, and one in each of two corners."""
    ids = np.zeros((120, 160), np.int32)
    for id, centre in enumerate([(50, 60), (66, 64), (2, 3), (157, 115)], 1):
        cv2.ellipse(ids, centre, (11, 23), 10, 0, 360, id, -1)
    return ids, np.where(ids > 0, np.float32(0.937), np.float32(0.0213))


@given(MAPS)
def test_sightings_are_tight_and_draw_the_map_again(ids):
    seen = sightings(ids)
    assert list(seen) == sorted(set(ids[ids > 0].tolist()))
    assert all(one.box == cv2.boundingRect(np.uint8(ids == id)) for id, one in seen.items())
    assert np.array_equal(id_map(seen, ids.shape), ids)
    if seen:
        first, *others = seen.values()
        assert np.array_equal(first.joined(*others).mask, ids > 0)


def test_people_made_of_sightings_are_those_of_the_map():
    ids, _ = crowd()
    seen = dict(reversed(sightings(ids).items()))
    people = People(IdMaps({"color": seen}, {"color": ids.shape}), np.ones(4))
    for person in people.listed():
        person.color.in_box[:] = False  # the caller's own
    people = pickle.loads(pickle.dumps(people))
    assert list(people.sightings("color")) == [1, 2, 3, 4] and "thermal" not in people.ids
    assert np.array_equal(people.ids["color"], ids)
    assert np.array_equal(people.mask("color"), ids > 0)


@pytest.mark.parametrize("shape", [(720, 960), (192, 256), (271, 359), (96, 128), (30, 40)])
def test_people_resized_in_windows_are_those_of_the_resized_map(shape):
    ids, probability = crowd()
    resized = id_map(resize_people(sightings(ids), probability, shape), shape)
    assert np.array_equal(resized > 0, full_size(probability, shape) > 0.5)
    whole = resize_ids(ids, shape)
    both = (whole > 0) & (resized > 0)
    assert np.array_equal(resized[both], whole[both]) and resized.max() == 4


@pytest.mark.parametrize("shape", [(720, 960), (180, 240), (200, 300)])
def test_the_full_mask_is_where_the_probability_is_over_a_half(shape):
    ids, _ = crowd()
    people, frame = People({"thermal": ids}, np.ones(4)), Frame(np.uint8(ids), shape)
    result = LoneSegmentation("thermal", frame, np.float32(ids > 0), people).result()
    assert np.array_equal(result.thermal_probability > 0.5, result.thermal_mask)
