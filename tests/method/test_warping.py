import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cosegnet.core.arrays import pixel_grid
from cosegnet.method.matching.warping import consistent, rescale_flow, warp


def along_x(*values):
    return np.float32([[[value, 0] for value in values]])


def test_warp_reads_where_the_flow_lands():
    image = np.float32([[0, 10, 20], [100, 110, 120]])
    flow = np.float32([[[1, 0], [0.5, 0.5]], [[2, -1], [9, 9]]])
    np.testing.assert_allclose(warp(image, flow), [[10, 65], [20, 120]])


def test_the_return_flow_is_read_where_the_first_one_lands():
    # Pixel 0 lands on 2 and returns. Pixel 1 lands on 3 and misses by 2. Pixel 2 stays and is
    # sent to 0. Pixel 3 leaves the image. Read at the same pixel, only pixel 1 would pass.
    there, back = along_x(2, 2, 0, 2), along_x(5, -2, -2, 0)
    assert consistent(there, back, 1).tolist() == [[True, False, False, False]]
    assert consistent(there, back, 2).tolist() == [[True, True, True, False]]


def test_the_miss_is_measured_in_l1():
    there, back = np.zeros((2, 2, 2), "f4"), np.full((2, 2, 2), 0.6, "f4")
    assert not consistent(there, back, 1.0).any()
    assert consistent(there, back, 1.25).all()


def test_consistency_between_images_of_different_sizes():
    wide_to_narrow, narrow_to_wide = along_x(0, -0.5, -1, -1), along_x(0, 1)
    assert consistent(wide_to_narrow, narrow_to_wide, 0.01).tolist() == [[True] * 3 + [False]]


shapes = st.tuples(st.integers(4, 40), st.integers(4, 40))


@given(shapes, shapes, st.floats(-5, 5))
def test_a_rescaled_flow_lands_on_the_same_points(new_a, new_b, shift):
    flow = np.full((10, 20, 2), shift, np.float32)
    landing = pixel_grid(new_a) + rescale_flow(flow, (10, 20), new_a, new_b)
    share = (pixel_grid(new_a) + 0.5) / new_a[::-1] + shift / np.array([20, 10])
    np.testing.assert_allclose(landing, share * new_b[::-1] - 0.5, atol=1e-3)
