"""Furniture, each piece built around its own origin with its front towards -z."""

import colorsys
from dataclasses import replace

import numpy as np

from cosegnet.data.synthetic.shapes import Material, Shape, Triple, box, capsule

DESK_HEIGHT = 0.8
WOOD = Material((0.55, 0.37, 0.22), 22.8, 0.2, (3.0, 30.0, 30.0))
DARK_METAL = Material((0.18, 0.18, 0.2), 18.5)
WHITE_PAINT = Material((0.92, 0.92, 0.9), 19.5, 0.03)
HOT_METAL = Material((0.86, 0.85, 0.8), 33.0, 0.12)


def random_paint(rng: np.random.Generator) -> Material:
    color = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.2, 0.75), rng.uniform(0.35, 0.95))
    return Material(color, rng.uniform(18.5, 24.5), 0.25, (14.0, 14.0, 14.0))


def chair(fabric: Material) -> list[Shape]:
    shapes = [
        box((-0.22, 0.22), (0.41, 0.47), (-0.22, 0.22), fabric),
        box((-0.21, 0.21), (0.56, 0.92), (0.17, 0.22), fabric),
    ]
    for x in (-0.2, 0.2):
        shapes.append(capsule((x, 0, -0.2), (x, 0.42, -0.19), 0.016, DARK_METAL))
        shapes.append(capsule((x, 0, 0.23), (x, 0.8, 0.22), 0.016, DARK_METAL))
    return shapes


def couch(seat: Material, back: Material) -> list[Shape]:
    shapes = [box((-0.98, 0.98), (0.06, 0.3), (-0.27, 0.3), WOOD)]
    for left in (-0.96, -0.31, 0.34):
        shapes.append(box((left, left + 0.62), (0.3, 0.45), (-0.29, 0.2), seat))
        shapes.append(box((left, left + 0.62), (0.45, 0.84), (0.18, 0.3), back))
    return shapes


def desk(front: Material) -> list[Shape]:
    """A desk with a closed front, which hides the legs of anyone behind it."""
    shapes = [
        box((-0.55, 0.55), (DESK_HEIGHT - 0.04, DESK_HEIGHT), (-0.22, 0.22), WOOD),
        box((-0.52, 0.52), (0.04, DESK_HEIGHT - 0.04), (-0.18, 0.2), front),
    ]
    for x in (-0.26, 0.26):
        for y in (0.1, 0.43):
            drawer = replace(front, celsius=front.celsius + 1.2 + 2 * y)
            shapes.append(box((x - 0.22, x + 0.22), (y, y + 0.28), (-0.2, -0.18), drawer))
            shapes.append(
                box((x - 0.07, x + 0.07), (y + 0.19, y + 0.22), (-0.22, -0.2), DARK_METAL)
            )
    return shapes


def mug(color: Triple, celsius: float) -> list[Shape]:
    china = Material(color, celsius, 0.02)
    return [
        box((-0.04, 0.04), (0, 0.115), (-0.04, 0.04), china),
        capsule((0.06, 0.04, 0), (0.06, 0.08, 0), 0.014, china),
    ]


def door(rng: np.random.Generator) -> list[Shape]:
    stain = tuple(np.multiply(WOOD.color, rng.uniform(0.7, 1.4)))
    leaf = Material(stain, 23.0, 0.12, (25.0, 2.0, 2.0))
    return [
        box((-0.48, 0.48), (0, 2.06), (-0.03, 0), WHITE_PAINT),
        box((-0.41, 0.41), (0.01, 1.99), (-0.04, 0), leaf),
        box((-0.22, 0.22), (1.25, 1.8), (-0.045, 0), Material((0.6, 0.72, 0.78), 18.5)),
        box((-0.38, 0.38), (0.04, 0.24), (-0.045, 0), DARK_METAL),
        box((0.22, 0.36), (1.0, 1.04), (-0.09, 0), DARK_METAL),
    ]


def window(rng: np.random.Generator) -> list[Shape]:
    glass = Material((0.68, 0.84, 0.98), rng.uniform(16, 17.5), 0.2, (4.0, 6.0, 4.0))
    frame = replace(WHITE_PAINT, celsius=22.5)
    shapes = [
        box((-0.5, 0.5), (1.08, 2.1), (-0.03, 0), frame),
        box((-0.54, 0.54), (1.04, 1.08), (-0.1, 0), frame),
    ]
    for x in (-0.45, 0.025):
        shapes += [box((x, x + 0.425), (y, y + 0.43), (-0.035, 0), glass) for y in (1.13, 1.61)]
    return shapes


def radiator(rng: np.random.Generator) -> list[Shape]:
    """Ribs about as warm as a person, fed by a hotter pipe from the ceiling."""
    ribs = replace(HOT_METAL, celsius=rng.uniform(31, 35))
    shapes = [
        capsule((x, 0.3, -0.07), (x, 0.92, -0.07), 0.032, ribs) for x in np.linspace(-0.3, 0.3, 9)
    ]
    pipe = replace(HOT_METAL, celsius=38.0)
    shapes.append(box((-0.3, 0.58), (0.3, 0.34), (-0.08, -0.04), pipe))
    shapes.append(capsule((0.58, 0, -0.06), (0.58, 3, -0.06), 0.026, pipe))
    return shapes


def noticeboard(rng: np.random.Generator) -> list[Shape]:
    cork = Material((0.66, 0.5, 0.32), 23.0, 0.15, (25.0, 25.0, 25.0))
    shapes = [
        box((-0.48, 0.48), (1.1, 1.9), (-0.02, 0), DARK_METAL),
        box((-0.45, 0.45), (1.13, 1.87), (-0.025, 0), cork),
    ]
    for left in (-0.41, -0.13, 0.15):
        for bottom in (1.16, 1.52):
            x, y = left + rng.uniform(0, 0.06), bottom + rng.uniform(0, 0.08)
            sheet = replace(random_paint(rng), celsius=rng.uniform(18.5, 21))
            shapes.append(box((x, x + 0.19), (y, y + 0.25), (-0.03, 0), sheet))
    return shapes


def poster(rng: np.random.Generator) -> list[Shape]:
    bottom, half_width = rng.uniform(1.1, 1.3), rng.uniform(0.25, 0.38)
    shapes = [box((-half_width, half_width), (bottom, bottom + 0.72), (-0.02, 0), DARK_METAL)]
    for y in bottom + np.array([0.03, 0.25, 0.47]):
        split = rng.uniform(-0.15, 0.15)
        for x in ((0.03 - half_width, split), (split, half_width - 0.03)):
            shapes.append(box(x, (y, y + 0.22), (-0.025, 0), random_paint(rng)))
    return shapes


def bookshelves(rng: np.random.Generator) -> list[Shape]:
    shapes = []
    for y in (1.12, 1.47, 1.82):
        shapes.append(box((-0.45, 0.45), (y - 0.035, y), (-0.18, 0), WOOD))
        for x in np.arange(-0.42, 0.38, 0.08):
            if rng.random() < 0.75:
                top = y + rng.uniform(0.16, 0.27)
                shapes.append(box((x, x + 0.07), (y, top), (-0.15, 0), random_paint(rng)))
    return shapes
