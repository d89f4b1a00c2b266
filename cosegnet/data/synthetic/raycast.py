"""Compiled ray casting over packed shapes."""

import math

import numpy as np
from numba import njit

from cosegnet.data.synthetic.shapes import Triple

MISS = 1e9
LATTICE_SIZE = 32
GRAIN_LATTICE = np.random.default_rng(0).uniform(-1, 1, (LATTICE_SIZE,) * 3)


@njit(cache=True)
def _transform(matrix: np.ndarray, x: float, y: float, z: float) -> Triple:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z,
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z,
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z,
    )


@njit(cache=True, error_model="numpy")
def _hit_box(origin: Triple, ray: Triple, half_size: np.ndarray) -> float:
    enter, leave = -MISS, MISS
    for axis in range(3):
        first = (-half_size[axis] - origin[axis]) / ray[axis]
        second = (half_size[axis] - origin[axis]) / ray[axis]
        enter = max(enter, min(first, second))
        leave = min(leave, max(first, second))
    return enter if 0 < enter <= leave else MISS


@njit(cache=True, error_model="numpy")
def _hit_capsule(origin: Triple, ray: Triple, half_size: np.ndarray) -> float:
    """Intersect the endless cylinder, then the end sphere if that hit lies past an end."""
    x, y, z = origin
    radius, reach = half_size[0], half_size[1] - half_size[0]
    a = ray[0] * ray[0] + ray[2] * ray[2]
    b = x * ray[0] + z * ray[2]
    c = x * x + z * z - radius * radius
    if b * b < a * c:
        return MISS
    depth = (-b - math.sqrt(b * b - a * c)) / a
    height = y + depth * ray[1]
    if abs(height) > reach:
        y -= math.copysign(reach, height)
        a, b, c = a + ray[1] * ray[1], b + y * ray[1], c + y * y
        if b * b < a * c:
            return MISS
        depth = (-b - math.sqrt(b * b - a * c)) / a
    return depth if depth > 0 else MISS


@njit(cache=True)
def draw(
    shapes: np.ndarray,
    first_index: int,
    bounds: np.ndarray,
    eye: np.ndarray,
    rays: np.ndarray,
    depth: np.ndarray,
    index: np.ndarray,
) -> None:
    """Write each shape into the `depth` and `index` buffers wherever it is the nearest."""
    for number in range(len(shapes)):
        shape = shapes[number]
        center, to_local, half_size = shape["center"], shape["to_local"], shape["half_size"]
        origin = _transform(to_local, eye[0] - center[0], eye[1] - center[1], eye[2] - center[2])
        for row in range(bounds[number, 2], bounds[number, 3]):
            for col in range(bounds[number, 0], bounds[number, 1]):
                ray = _transform(to_local, rays[row, col, 0], rays[row, col, 1], rays[row, col, 2])
                if shape["is_capsule"]:
                    hit = _hit_capsule(origin, ray, half_size)
                else:
                    hit = _hit_box(origin, ray, half_size)
                if hit < depth[row, col]:
                    depth[row, col] = hit
                    index[row, col] = first_index + number


@njit(cache=True)
def _grain(x: float, y: float, z: float) -> float:
    """Smooth value noise in [-1, 1]."""
    i, j, k = math.floor(x), math.floor(y), math.floor(z)
    value = 0.0
    for corner in range(8):
        a, b, c = i + (corner & 1), j + (corner >> 1 & 1), k + (corner >> 2)
        weight = (1 - abs(x - a)) * (1 - abs(y - b)) * (1 - abs(z - c))
        value += weight * GRAIN_LATTICE[a % LATTICE_SIZE, b % LATTICE_SIZE, c % LATTICE_SIZE]
    return value


@njit(cache=True)
def _local_normal(point: Triple, half_size: np.ndarray, is_capsule: bool) -> Triple:
    x, y, z = point
    if is_capsule:
        reach = half_size[1] - half_size[0]
        return x, y - min(max(y, -reach), reach), z
    gap_x, gap_y, gap_z = half_size[0] - abs(x), half_size[1] - abs(y), half_size[2] - abs(z)
    if gap_x < min(gap_y, gap_z):
        return x, 0.0, 0.0
    return (0.0, y, 0.0) if gap_y < gap_z else (0.0, 0.0, z)


@njit(cache=True, error_model="numpy")
def describe_surfaces(
    shapes: np.ndarray,
    first_index: int,
    index: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    grain: np.ndarray,
) -> None:
    """Write unit normals and grain at the pixels that `draw` gave to these shapes."""
    for row in range(index.shape[0]):
        for col in range(index.shape[1]):
            if index[row, col] < first_index:
                continue
            shape = shapes[index[row, col] - first_index]
            center, point, frequency = shape["center"], points[row, col], shape["grain_frequency"]
            x, y, z = _transform(
                shape["to_local"], point[0] - center[0], point[1] - center[1], point[2] - center[2]
            )
            pattern = _grain(x * frequency[0], y * frequency[1], z * frequency[2])
            grain[row, col] = shape["grain"] * pattern
            x, y, z = _local_normal((x, y, z), shape["half_size"], shape["is_capsule"])
            normal = _transform(shape["to_local"].T, x, y, z)
            length = math.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2)
            for axis in range(3):
                normals[row, col, axis] = normal[axis] / length
