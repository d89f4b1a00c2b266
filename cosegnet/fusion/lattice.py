"""Bilateral filtering on the permutohedral lattice.

Adams, Baek and Davis, "Fast High-Dimensional Filtering Using the Permutohedral Lattice", 2010.
A pixel is splatted onto the six corners of its simplex in (x, y, r, g, b), the corners are blurred,
and the pixel is sliced back out of them.

Points are written in a basis of the lattice itself. There the vertices are the integer points, and
sorting a point's fractional parts gives both its simplex and its barycentric weights.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

AXES = 5
CORNERS = AXES + 1

_TYPICAL_PIXELS_PER_VERTEX = 8
_KEY_BITS = 62
_FRACTION_SCALE = np.float32(1 << 24)
_SHIFT_BITS = 6
_SHIFT_MASK = (1 << _SHIFT_BITS) - 1
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_NO_KEY = np.iinfo(np.int64).min
_MISSING = 0  # Vertex 0 stands for every absent vertex, and its value is always zero.

# Fast maths and unchecked division let the loops vectorise. Callers refuse NaN and infinity.
kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
inlined = njit(inline="always")


@dataclass(frozen=True)
class Lattice:
    """The V vertices that an H x W image touches, and each pixel's place among them."""

    corners: np.ndarray  # uint32 (H, 6, W): the vertices of each pixel's simplex
    weights: np.ndarray  # float32 (H, 6, W): its barycentric weights
    neighbors: np.ndarray  # uint32 (6, V, 2): the previous and next vertex in each direction
    mass: np.ndarray  # float64 (V,): an image of ones, splatted


def build_lattice(guidance: np.ndarray, position_sigma: float, color_sigma: float) -> Lattice:
    """Place every pixel of a contiguous uint8 (H, W, 3) image in the lattice.

    >>> lattice = build_lattice(np.zeros((2, 4, 3), np.uint8), 50.0, 10.0)
    >>> lattice.corners.shape, round(lattice.mass.sum())
    ((2, 6, 4), 8)
    """
    height, width = guidance.shape[:2]
    projection = lattice_basis() / np.array([position_sigma] * 2 + [color_sigma] * 3)
    shifts = _key_shifts(np.abs(projection) @ np.array([width, height, 255, 255, 255]))
    # NumPy asks for huge pages and numba does not, so the big arrays are made here.
    corners = np.empty((height, CORNERS, width), np.uint32)
    weights = np.empty((height, CORNERS, width), np.float32)
    neighbors, mass = _place_pixels(
        guidance, projection.astype(np.float32), shifts, corners, weights
    )
    return Lattice(corners, weights, neighbors, mass)


def lattice_basis() -> np.ndarray:
    """Return the (5, 5) map from features, in sigmas, to lattice coordinates."""
    axis = np.arange(1, CORNERS)
    zero_sum_plane = np.triu(np.ones((CORNERS, AXES)))
    zero_sum_plane[axis, axis - 1] = -axis
    # At this scale splat, blur and slice add up to a variance of one.
    elevation = zero_sum_plane * np.sqrt(2 / 3 / (axis * (axis + 1)))
    return elevation[:-1] - elevation[-1]


def _key_shifts(extents: np.ndarray) -> np.ndarray:
    """Return the bit at which each coordinate starts in a vertex's 64-bit key."""
    # The margin covers rounding, a simplex's far corner and the neighbours on both sides.
    bits = np.ceil(np.log2(extents + 6))
    if bits.sum() > _KEY_BITS:
        raise ValueError("bilateral_sigma and color_sigma are too small for an image of this size")
    # Descending shifts also break ties in the sort as pydensecrf does: the first axis wins.
    return (bits.sum() - np.cumsum(bits)).astype(np.int32)


@kernel
def blur(splatted: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """Blur (V,) vertex values with [1/2, 1, 1/2] in each direction, giving float32 (V,)."""
    source = splatted.astype(np.float32)
    target = np.empty_like(source)
    for direction in range(CORNERS):
        pairs = neighbors[direction]
        for vertex in range(len(source)):
            around = source[pairs[vertex, 0]] + source[pairs[vertex, 1]]
            target[vertex] = source[vertex] + np.float32(0.5) * around
        source, target = target, source
    return source


@kernel
def _place_pixels(
    guidance: np.ndarray,
    projection: np.ndarray,
    shifts: np.ndarray,
    corners: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fill `corners` and `weights`, and return the vertices' neighbours and mass."""
    height, _, width = corners.shape
    row_keys = np.empty((CORNERS, width), np.int64)
    fractions = np.empty((AXES, width), np.int32)
    colors = np.empty((3, width), np.float32)
    keys, mass, table = np.zeros(1, np.int64), np.zeros(1), np.zeros(1, np.uint32)
    count = np.int64(1)
    for y in range(height):
        needed = max(count + CORNERS * width, height * width // _TYPICAL_PIXELS_PER_VERTEX)
        if needed > len(keys):
            keys, mass, table = _grow(keys, mass, count, needed)
        for x in range(width):
            for channel in range(3):
                colors[channel, x] = guidance[y, x, channel]
        _split_coordinates(colors, y, projection, shifts, row_keys[0], fractions)
        _walk_simplices(fractions, row_keys, weights[y])
        count = _add_vertices(row_keys, weights[y], corners[y], keys, mass, table, count)
    return _find_neighbors(keys, table, count, shifts), mass[:count]


@kernel
def _split_coordinates(
    colors: np.ndarray,
    y: int,
    projection: np.ndarray,
    shifts: np.ndarray,
    origins: np.ndarray,
    fractions: np.ndarray,
) -> None:
    """Split a row's coordinates into the key of their floor and fixed-point fractions."""
    for x in range(len(origins)):
        origins[x] = 0
    for axis in range(AXES):
        per_x, offset = projection[axis, 0], projection[axis, 1] * np.float32(y)
        red, green, blue = projection[axis, 2], projection[axis, 3], projection[axis, 4]
        shift = shifts[axis]
        for x in range(len(origins)):
            coordinate = (
                offset
                + per_x * np.float32(np.int32(x))
                + red * colors[0, x]
                + green * colors[1, x]
                + blue * colors[2, x]
            )
            whole = np.floor(coordinate)
            origins[x] += np.int64(np.int32(whole)) << shift
            # The low bits name the axis, so that it follows its fraction through the sort.
            fraction = np.int32((coordinate - whole) * _FRACTION_SCALE)
            fractions[axis, x] = (fraction << _SHIFT_BITS) | shift


@kernel
def _walk_simplices(fractions: np.ndarray, row_keys: np.ndarray, weights: np.ndarray) -> None:
    """Step from corner 0 along the axes, largest fraction first, to reach the other corners."""
    width = fractions.shape[1]
    # A sorting network has no branches, so it sorts many pixels at once.
    for first, second in ((0, 1), (3, 4), (2, 4), (2, 3), (1, 4), (0, 3), (0, 2), (1, 3), (1, 2)):
        larger, smaller = fractions[first], fractions[second]
        for x in range(width):
            larger[x], smaller[x] = max(larger[x], smaller[x]), min(larger[x], smaller[x])
    for x in range(width):
        weights[0, x] = 1
    for step in range(AXES):
        key, next_key = row_keys[step], row_keys[step + 1]
        weight, next_weight = weights[step], weights[step + 1]
        for x in range(width):
            next_key[x] = key[x] + (1 << (fractions[step, x] & _SHIFT_MASK))
        for x in range(width):
            fraction = np.float32(np.int32(fractions[step, x] >> _SHIFT_BITS)) / _FRACTION_SCALE
            weight[x] -= fraction
            next_weight[x] = fraction


@inlined
def _home_slot(key: int, table_size: int) -> np.uint64:
    """Hash a key by multiplication, keeping the top bits, which depend on all of the key."""
    top_bits = (np.uint64(key) * _HASH_MULTIPLIER) >> np.uint64(32)
    return (top_bits * np.uint64(table_size)) >> np.uint64(32)


@inlined
def _find_slot(key: int, keys: np.ndarray, table: np.ndarray) -> np.uint64:
    """Return the hash table's slot that holds `key`, or the free slot where it belongs."""
    slot = _home_slot(key, len(table))
    while table[slot] != _MISSING and keys[table[slot]] != key:
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot


@kernel
def _add_vertices(
    row_keys: np.ndarray,
    weights: np.ndarray,
    corners: np.ndarray,
    keys: np.ndarray,
    mass: np.ndarray,
    table: np.ndarray,
    count: int,
) -> int:
    """Number a row's corners, add their weights to `mass`, and return the new vertex count."""
    for corner in range(CORNERS):
        for x in range(corners.shape[1]):
            key = row_keys[corner, x]
            vertex = table[_home_slot(key, len(table))]
            if keys[vertex] != key:  # Rare: a new vertex, or a collision.
                slot = _find_slot(key, keys, table)
                if table[slot] == _MISSING:
                    table[slot], keys[count] = count, key
                    count += 1
                vertex = table[slot]
            corners[corner, x] = vertex
    for x in range(corners.shape[1]):
        for corner in range(CORNERS):
            mass[corners[corner, x]] += weights[corner, x]
    return count


@kernel
def _grow(
    keys: np.ndarray, mass: np.ndarray, count: int, needed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return keys, mass and a hash table with room for `needed` vertices."""
    capacity = 1
    while capacity < needed:
        capacity *= 2
    new_keys, new_mass = np.zeros(capacity, np.int64), np.zeros(capacity)
    new_keys[_MISSING] = _NO_KEY
    # Collisions cost mispredicted branches, so the table stays mostly empty.
    table = np.zeros(4 * capacity, np.uint32)
    for vertex in range(1, count):
        new_keys[vertex], new_mass[vertex] = keys[vertex], mass[vertex]
        table[_find_slot(keys[vertex], new_keys, table)] = vertex
    return new_keys, new_mass, table


@kernel
def _find_neighbors(
    keys: np.ndarray, table: np.ndarray, count: int, shifts: np.ndarray
) -> np.ndarray:
    """Link the vertices along the five axes and along the diagonal."""
    neighbors = np.zeros((CORNERS, count, 2), np.uint32)
    diagonal = 0
    for direction in range(CORNERS):
        step = 1 << shifts[direction] if direction < AXES else diagonal
        diagonal += step
        for vertex in range(1, count):
            following = table[_find_slot(keys[vertex] + step, keys, table)]
            neighbors[direction, vertex, 1] = following
            neighbors[direction, following, 0] = vertex
        neighbors[direction, _MISSING, 0] = _MISSING
    return neighbors
