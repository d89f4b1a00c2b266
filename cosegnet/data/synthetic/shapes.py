"""Boxes and capsules, placed in a world of metres: x right, y up, z away from the rig."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

Triple = tuple[float, float, float]
Span = tuple[float, float]

SHAPE_RECORD = np.dtype(
    [
        ("center", np.float64, 3),
        ("to_local", np.float64, (3, 3)),
        ("half_size", np.float64, 3),
        ("is_capsule", np.bool_),
        ("color", np.float32, 3),
        ("celsius", np.float32),
        ("grain", np.float32),
        ("grain_frequency", np.float64, 3),
        ("person", np.uint8),
    ],
    align=True,
)


@dataclass(frozen=True)
class Material:
    """How a surface looks in both views. Its grain is a pattern that moves with the shape."""

    color: Triple
    celsius: float
    grain: float = 0.08
    grain_frequency: Triple = (9.0, 9.0, 9.0)


@dataclass(frozen=True)
class Shape:
    """A box, or a capsule along its own y axis. `axes` may stretch it as well as turn it."""

    center: np.ndarray
    axes: np.ndarray
    half_size: Triple
    is_capsule: bool
    material: Material
    person: int = 0


def rotation(yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0) -> np.ndarray:
    """Roll about z, then pitch z downwards, then yaw z towards x. Angles are in radians."""
    cos, sin = math.cos, math.sin
    about_y = np.array([[cos(yaw), 0, sin(yaw)], [0, 1, 0], [-sin(yaw), 0, cos(yaw)]])
    about_x = np.array([[1, 0, 0], [0, cos(pitch), -sin(pitch)], [0, sin(pitch), cos(pitch)]])
    about_z = np.array([[cos(roll), -sin(roll), 0], [sin(roll), cos(roll), 0], [0, 0, 1]])
    return about_y @ about_x @ about_z


def box(x: Span, y: Span, z: Span, material: Material) -> Shape:
    spans = np.array([x, y, z])
    half_size = tuple(np.abs(spans[:, 1] - spans[:, 0]) / 2)
    return Shape(spans.mean(axis=1), np.eye(3), half_size, False, material)


def capsule(
    start: ArrayLike, end: ArrayLike, radius: float, material: Material, widen: float = 1.0
) -> Shape:
    """A rounded rod, made `widen` times as wide along x. It must not itself run along x."""
    along = np.subtract(end, start)
    length = float(np.linalg.norm(along))
    along = along / length
    across = np.array([1.0, 0.0, 0.0]) - along[0] * along
    across /= np.linalg.norm(across)
    through = np.array([0.0, -along[2], along[1]]) / math.hypot(along[1], along[2])
    axes = np.array([across * widen, along, through]).T
    return Shape(
        np.add(start, end) / 2, axes, (radius, length / 2 + radius, radius), True, material
    )


def place(shapes: Sequence[Shape], position: ArrayLike, axes: np.ndarray) -> list[Shape]:
    """Transform a group of shapes by `axes`, then move its origin to `position`."""
    return [
        replace(shape, center=axes @ shape.center + np.asarray(position), axes=axes @ shape.axes)
        for shape in shapes
    ]


def pack(shapes: Sequence[Shape]) -> np.ndarray:
    """Turn shapes into the records that the ray caster reads."""
    records = np.zeros(len(shapes), SHAPE_RECORD)
    records["to_local"] = np.linalg.inv([shape.axes for shape in shapes])
    for name in ("center", "half_size", "is_capsule", "person"):
        records[name] = [getattr(shape, name) for shape in shapes]
    for name in ("color", "celsius", "grain", "grain_frequency"):
        records[name] = [getattr(shape.material, name) for shape in shapes]
    return records
