import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosegnet.method.network.search import Search
from cosegnet.method.ops.imaging import resize
from cosegnet.method.ops.windows import cell_grid, covering_windows, highest_in_cells

SHAPE = 470, 630  # no multiple of a cell


@given(st.integers(0, 1000), st.floats(0, 0.5), st.integers(0, 2))
def test_windows_cover_each_marked_cell_once(seed, density, margin):
    cells = np.random.default_rng(seed).random((13, 17)) < density
    covered = np.zeros(cells.shape, int)
    for window in covering_windows(cells, margin, cell=1):
        covered[window] += 1
        assert cells[window].any()
    assert covered.max() <= 1 and covered[cells].all()


@given(st.integers(0, 1000), st.integers(1, 9))
def test_the_highest_in_each_cell(seed, cell):
    values = np.random.default_rng(seed).normal(size=(11, 14)).astype(np.float32)
    expected = values
    for axis, side in enumerate(values.shape):
        expected = np.maximum.reduceat(expected, range(0, side, cell), axis)
    assert np.array_equal(highest_in_cells(values, cell), expected)


class BrightIsPerson:
    """Stands in for a network, and counts the pixels that it is shown."""

    pixels = 0

    def __call__(self, image):
        self.pixels += image.size
        scores = np.float32(image[::2, ::2]) / 16 - 8
        return [scores[None], np.stack([scores[::2, ::2]] * 5)]


def frame(*corners):
    image = np.zeros(SHAPE, np.uint8)
    for top, left in corners:
        image[top : top + 50, left : left + 20] = 255
    return image


def searched(search, look, image):
    half = resize(image, cell_grid(image.shape, 2))
    return search.looks(look, [image, half, resize(half, cell_grid(half.shape, 2))])


@pytest.mark.parametrize("corners", [[], [(0, 0)], [(440, 620), (101, 333)]])
def test_the_full_size_is_looked_at_only_around_hints(corners):
    look, image = BrightIsPerson(), frame(*corners)
    (scores, boxes), *_ = searched(Search(), look, image)
    assert look.pixels < 0.4 * image.size
    assert np.array_equal(scores > 0, look(image)[0] > 0)
    assert np.array_equal(boxes[4] > 0, look(image)[1][4] > 0)


def test_a_video_is_looked_at_again_only_where_it_changed():
    search, look = Search(), BrightIsPerson()
    searched(search, look, frame((100, 100)))
    for corners in ([(100, 106)], [(100, 112), (300, 500)], [], [], [(10, 10)]):
        look.pixels, image = 0, frame(*corners)
        found = searched(search, look, image)
        assert look.pixels < 0.2 * image.size
        for own, fresh in zip(found, searched(Search(), look, image), strict=True):
            assert np.array_equal(own[0] > 0, fresh[0] > 0)


def test_a_slow_change_adds_up_until_it_is_seen():
    search, look = Search(), BrightIsPerson()
    for level in range(100, 150, 3):
        (scores, _), *_ = searched(search, look, frame((100, 100)) // 255 * level)
    assert (scores > 0).sum() == 25 * 10


def test_a_frame_of_another_size_starts_afresh():
    search, look = Search(), BrightIsPerson()
    searched(search, look, frame((100, 100)))
    smaller = frame((200, 200))[:400, :500]
    assert np.array_equal(searched(search, look, smaller)[0][0] > 0, look(smaller)[0] > 0)
