"""Depth images to learn from: the synthetic rig's people and furniture, arranged at random."""

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from cosegnet.baseline.buys.features import DepthImage
from cosegnet.data.synthetic import furniture
from cosegnet.data.synthetic.cameras import FLIP_Y, Camera
from cosegnet.data.synthetic.people import Pose, body, random_person
from cosegnet.data.synthetic.shapes import Shape, box, capsule, pack, place, rotation
from cosegnet.data.synthetic.views import View

_WIDTH, _HEIGHT = 160, 120  # twice this takes longer, and teaches little more
_VIEWS_OF_A_ROOM = 4
_PAINT = furniture.WHITE_PAINT  # depth shows no material
_FIXTURES = furniture.door, furniture.window, furniture.radiator, furniture.bookshelves


def rendered_frames(
    count: int, rng: np.random.Generator
) -> Iterator[tuple[DepthImage, np.ndarray]]:
    """Each with the (H, W) bool mask of its people."""
    for index in range(count):
        if index % _VIEWS_OF_A_ROOM == 0:
            shapes = pack(_room(rng))
        camera = _camera(rng)
        view = View.empty(camera).with_shapes(shapes)
        people = (view.per_pixel("person") > 0) & (view.index >= 0)
        yield DepthImage.of(_reading(view.depth, people, camera.focal, rng), camera.focal), people


def _camera(rng: np.random.Generator) -> Camera:
    """Between a table's height and the ceiling, aimed at about the middle of the room."""
    position = rng.uniform((-1.2, 0.8, -0.6), (1.2, 2.4, 0.6))
    x, y, z = rng.uniform((-0.6, 0.6, 2.2), (0.6, 1.3, 3.0)) - position
    aim = rotation(math.atan2(x, z), math.atan2(-y, math.hypot(x, z)), rng.normal(0, 0.04))
    return Camera(_WIDTH, _HEIGHT, _WIDTH * rng.uniform(0.7, 1.0), position, aim @ FLIP_Y)


def _room(rng: np.random.Generator) -> list[Shape]:
    left, right, back = rng.uniform((-4, 1.8, 3.2), (-1.8, 4, 6))
    shapes = [box((-6, 6), (-0.1, 0), (-1, 7), _PAINT)]
    for middle, turns in (((0, 0, back), 0), ((left, 0, 3), -1), ((right, 0, 3), 1)):
        wall = [box((-4.5, 4.5), (0, 4), (0, 0.1), _PAINT)]
        for index in rng.integers(len(_FIXTURES), size=2):
            wall += place(_FIXTURES[index](rng), (rng.uniform(-2.5, 2.5), 0, 0), np.eye(3))
        shapes += place(wall, middle, rotation(turns * math.pi / 2))

    groups = [_occupied(rng) for _ in range(rng.integers(2, 5))]
    groups += [_furniture(rng) for _ in range(rng.integers(3, 9))]
    taken: list[tuple[np.ndarray, float]] = []
    for group, radius in groups:
        at_wall = rng.random() < 0.6 * radius  # large things tend to stand there
        nearest = back - 0.45 if at_wall else 1.1
        for spot in rng.uniform((-1.6, nearest), (1.6, back - 0.3), (8, 2)):
            if all(math.dist(spot, other) > radius + reach for other, reach in taken):
                taken.append((spot, radius))
                yaw = rng.normal(0, 0.03 if at_wall else rng.choice([0.3, 2]))
                shapes += place(group, (spot[0], 0, spot[1]), rotation(yaw))
                break
    return shapes


def _occupied(rng: np.random.Generator) -> tuple[list[Shape], float]:
    """Somebody with what they rest on, if anything, and the radius that they take up."""
    person = replace(random_person(rng), girth=rng.uniform(0.9, 1.35))
    if rng.random() < 0.3:
        person = person.in_insulating_coat()
    phase, stride, gesture, heading = rng.uniform((0, 0, -1, 0), (math.tau, 1, 1, math.tau))
    kind = rng.random()
    if kind < 0.55:
        bending = rng.random() * (rng.random() < 0.15)
        pose = Pose(0, 0, heading, phase, stride * (1 - bending), bending, 0, gesture)
        return body(person, pose, 1), 0.25
    lying = rng.choice([-1, 1]) * min(rng.uniform(0.3, 2), 1) * (kind > 0.76)
    pose = Pose(0, rng.uniform(-0.1, 0), math.pi + rng.normal(0, 0.1), 0, 0, 1, lying, gesture)
    if kind < 0.7:
        return body(person, pose, 1) + _stretched(furniture.chair(_PAINT), 0.08, rng), 0.35
    return body(person, pose, 1) + _stretched(furniture.couch(_PAINT, _PAINT), 0.08, rng), 0.7


def _furniture(rng: np.random.Generator) -> tuple[list[Shape], float]:
    match rng.integers(6):
        case 0:
            return _stretched(furniture.chair(_PAINT), 0.15, rng), 0.25
        case 1:
            return _stretched(furniture.couch(_PAINT, _PAINT), 0.2, rng), 0.6
        case 2:
            top = (0, furniture.DESK_HEIGHT, 0)
            things = place(_clutter(0.4, rng), top, np.eye(3))
            return _stretched(furniture.desk(_PAINT) + things, 0.2, rng), 0.35
        case 3:  # a table
            x, y, z = rng.uniform((0.3, 0.4, 0.25), (0.9, 1.0, 0.5))
            legs = [capsule((a, 0, b), (a, y, b), 0.025, _PAINT) for a in (-x, x) for b in (-z, z)]
            things = place(_clutter(0.4, rng), (0, y, 0), np.eye(3))
            return [box((-x, x), (y - 0.04, y), (-z, z), _PAINT), *legs, *things], 0.45
        case 4:  # a crate, a cupboard or a pillar
            x, y, z = rng.uniform((0.1, 0.3, 0.05), (0.5, 2.4, 0.3))
            return [box((-x, x), (0, y), (-z, z), _PAINT)], 0.35
    return _clutter(0.9, rng), 0.25


def _clutter(tallest: float, rng: np.random.Generator) -> list[Shape]:
    """Boxes and round things, so that not all that is round is taken for a limb."""
    shapes = []
    for _ in range(rng.integers(4)):
        x, z, radius, y = rng.uniform((-0.35, -0.15, 0.03, 0.05), (0.35, 0.15, 0.2, tallest))
        shapes.append(
            box((x - radius, x + radius), (0, y), (z - radius, z + radius), _PAINT)
            if rng.random() < 0.6
            else capsule((x, 0, z), (x, y, z), 0.7 * radius, _PAINT)
        )
    return shapes


def _stretched(shapes: list[Shape], by: float, rng: np.random.Generator) -> list[Shape]:
    return place(shapes, (0, 0, 0), np.diag(rng.uniform(1 - by, 1 + by, 3)))


def _reading(
    metres: np.ndarray, people: np.ndarray, focal: float, rng: np.random.Generator
) -> np.ndarray:
    """uint16 millimetres, with the faults of a real depth camera, each to a random degree."""
    height, width = metres.shape

    def smooth_noise(cell: int) -> np.ndarray:
        coarse = rng.standard_normal((height // cell + 1, width // cell + 1), np.float32)
        return cv2.resize(coarse, (width, height))

    # Outlines are ragged, and clothes have folds.
    rows, columns = np.indices(metres.shape, np.float32)
    ragged = rng.uniform(0, 0.4)
    x, y = columns + ragged * smooth_noise(2), rows + ragged * smooth_noise(2)
    metres = cv2.remap(metres, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    noise = rng.uniform(0, 0.0015) * metres**2 * smooth_noise(1)
    reading = metres + noise + rng.uniform(0, 0.012) * smooth_noise(5)
    # The projector, beside the camera, leaves a shadow on one side of whatever is nearer.
    side = rng.choice([-1, 1])
    lit = (side * columns + rng.uniform(0, 0.075) * focal / metres)[:, ::side]
    shadow = (lit < np.maximum.accumulate(lit, axis=1))[:, ::side]
    # Dark and shiny things give no reading, and nor do far ones.
    patches = smooth_noise(int(rng.integers(4, 16))) + 0.4 * smooth_noise(2)
    dark = patches > rng.uniform(-0.2, 2) + 1.2 * people
    reading[shadow | dark | (metres + 0.2 * patches > rng.uniform(4, 8))] = 0
    return (1000 * reading).astype(np.uint16)
