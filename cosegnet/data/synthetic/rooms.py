"""The three rooms, and the parts of them that never change."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cosegnet.data.synthetic import furniture
from cosegnet.data.synthetic.shapes import Material, Shape, Triple, box, place

WALL_Z = 3.9
HALF_WIDTH = 4.0
DESK_Z = 2.56

WallFixture = Callable[[np.random.Generator], list[Shape]]


@dataclass(frozen=True)
class Room:
    """A room's look and plan. `desk_side` is 1 for right or -1 for left; the couch is opposite."""

    wall_color: Triple
    floor_color: Triple
    couch_color: Triple
    chair_color: Triple
    tile_size: tuple[float, float]
    desk_side: int
    desk_x: float
    couch_x: float
    lamp_x: float
    rig_yaw: float
    fixtures: tuple[tuple[WallFixture, float], ...]


ROOMS = (
    Room(
        wall_color=(0.86, 0.84, 0.76),
        floor_color=(0.46, 0.48, 0.52),
        couch_color=(0.56, 0.23, 0.2),
        chair_color=(0.18, 0.3, 0.5),
        tile_size=(0.5, 0.5),
        desk_side=1,
        desk_x=1.1,
        couch_x=-1.05,
        lamp_x=-1.5,
        rig_yaw=0.0,
        fixtures=(
            (furniture.poster, -1.9),
            (furniture.noticeboard, -0.8),
            (furniture.window, 0.5),
            (furniture.radiator, 0.5),
            (furniture.door, 1.8),
        ),
    ),
    Room(
        wall_color=(0.72, 0.8, 0.78),
        floor_color=(0.6, 0.46, 0.32),
        couch_color=(0.24, 0.34, 0.5),
        chair_color=(0.3, 0.55, 0.3),
        tile_size=(1.3, 0.24),
        desk_side=-1,
        desk_x=-1.0,
        couch_x=1.15,
        lamp_x=1.6,
        rig_yaw=math.radians(4),
        fixtures=(
            (furniture.bookshelves, -1.7),
            (furniture.radiator, -1.7),
            (furniture.door, -0.45),
            (furniture.poster, 0.6),
            (furniture.window, 1.7),
            (furniture.poster, 2.7),
        ),
    ),
    Room(
        wall_color=(0.8, 0.76, 0.82),
        floor_color=(0.3, 0.38, 0.33),
        couch_color=(0.7, 0.6, 0.34),
        chair_color=(0.6, 0.2, 0.2),
        tile_size=(0.34, 0.7),
        desk_side=1,
        desk_x=0.95,
        couch_x=-0.85,
        lamp_x=1.2,
        rig_yaw=math.radians(-4),
        fixtures=(
            (furniture.door, -2.4),
            (furniture.window, -1.25),
            (furniture.bookshelves, -0.05),
            (furniture.poster, 0.85),
            (furniture.radiator, 0.7),
            (furniture.noticeboard, 1.9),
        ),
    ),
)


def fixed_shapes(room: Room, rng: np.random.Generator) -> list[Shape]:
    shapes = _floor(room, rng) + _wall(room, rng)
    for build, x in room.fixtures:
        shapes += place(build(rng), (x, 0, WALL_Z - 0.02), np.eye(3))
    desk_front = Material((0.7, 0.7, 0.68), 20.0)
    return shapes + place(furniture.desk(desk_front), (room.desk_x, 0, DESK_Z), np.eye(3))


def _varied(color: Triple, celsius: float, rng: np.random.Generator) -> Material:
    """One tile or panel. The lighter ones are the warmer, so both views show the same edges."""
    shift = rng.uniform(-1, 1)
    return Material(tuple(np.multiply(color, 1 + 0.07 * shift)), celsius + 0.7 * shift)


def _floor(room: Room, rng: np.random.Generator) -> list[Shape]:
    grout = Material(tuple(np.multiply(room.floor_color, 0.7)), 18.5)
    shapes = [box((-HALF_WIDTH, HALF_WIDTH), (-0.1, -0.002), (0, WALL_Z), grout)]
    width, depth = room.tile_size
    for z in np.arange(1.2, WALL_Z, depth):
        for x in np.arange(-HALF_WIDTH + rng.uniform(0, width), HALF_WIDTH, width):
            tile = _varied(room.floor_color, 20.2, rng)
            shapes.append(box((x, x + width - 0.015), (-0.1, 0), (z, z + depth - 0.02), tile))
    return shapes


def _wall(room: Room, rng: np.random.Generator) -> list[Shape]:
    span = (-HALF_WIDTH, HALF_WIDTH)
    plaster = Material(room.wall_color, 21.3, 0.06, (4.0, 4.0, 4.0))
    trim = replace(furniture.WHITE_PAINT, celsius=18.5)
    shapes = [
        box(span, (-0.1, 4), (WALL_Z, WALL_Z + 0.1), plaster),
        box(span, (0, 0.09), (WALL_Z - 0.03, WALL_Z), trim),
        box(span, (0.95, 0.99), (WALL_Z - 0.03, WALL_Z), trim),
    ]
    # Panelling in the floor's colour lets one pair of trousers blend into both.
    for x in np.arange(-HALF_WIDTH, HALF_WIDTH, 0.5):
        panel = _varied(room.floor_color, 21.0, rng)
        shapes.append(box((x, x + 0.485), (0, 0.95), (WALL_Z - 0.01, WALL_Z), panel))
    return shapes
