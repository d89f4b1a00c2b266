"""Jointed people made of capsules. A body is built facing +z, with its hips at the origin."""

import colorsys
import math
from dataclasses import dataclass, replace

import numpy as np

from cosegnet.data.synthetic.shapes import Material, Shape, Triple, capsule, place, rotation

SKIN_COLORS = [(0.93, 0.74, 0.62), (0.82, 0.6, 0.45), (0.62, 0.42, 0.3), (0.4, 0.27, 0.2)]
HAIR_COLORS = [(0.08, 0.07, 0.07), (0.28, 0.17, 0.1), (0.68, 0.54, 0.3), (0.55, 0.55, 0.55)]
TROUSER_COLORS = [(0.15, 0.22, 0.4), (0.12, 0.12, 0.14), (0.3, 0.4, 0.56), (0.36, 0.27, 0.2)]
SHOE_COLORS = [(0.08, 0.08, 0.08), (0.3, 0.18, 0.1), (0.85, 0.85, 0.85)]
FEATURES = Material((0.16, 0.1, 0.09), 34.0)
LEG_SEGMENT = 0.42
ANKLE_HEIGHT = 0.08
SEATED_HIP_HEIGHT = 0.56


@dataclass(frozen=True)
class Person:
    """One person's size and clothes. `stature` and `girth` are relative to 1.75 m and average."""

    stature: float
    girth: float
    skin: Material
    hair: Material
    top: Material
    trousers: Material
    shoes: Material
    long_sleeves: bool
    long_hair: bool
    has_coat: bool = False

    def in_trousers(self, color: Triple) -> Person:
        return replace(self, trousers=replace(self.trousers, color=color, grain=0.04))

    def in_insulating_coat(self) -> Person:
        coat = Material(self.top.color, 21.8, 0.1, (2.0, 22.0, 2.0))
        return replace(self, top=coat, long_sleeves=True, has_coat=True)


@dataclass(frozen=True)
class Pose:
    """Where a person is. `stride`, `sitting` and `lying` blend from 0 to 1; angles are radians."""

    x: float
    z: float
    heading: float
    gait_phase: float
    stride: float
    sitting: float
    lying: float
    gesture: float


def random_person(rng: np.random.Generator) -> Person:
    def pick(colors: list[Triple]) -> Triple:
        return colors[rng.integers(len(colors))]

    top_color = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.25, 0.85), rng.uniform(0.35, 0.9))
    striped = rng.random() < 0.35
    pattern = (0.35, (0.0, 24.0, 0.0)) if striped else (0.16, (14.0, 7.0, 14.0))
    return Person(
        stature=rng.uniform(0.9, 1.06),
        girth=rng.uniform(0.92, 1.15),
        skin=Material(pick(SKIN_COLORS), rng.uniform(33.5, 35), 0.03),
        hair=Material(pick(HAIR_COLORS), rng.uniform(28, 31), 0.25, (40.0, 6.0, 40.0)),
        top=Material(top_color, rng.uniform(29, 32), *pattern),
        trousers=Material(pick(TROUSER_COLORS), rng.uniform(28, 30.5), 0.18, (16.0, 7.0, 16.0)),
        shoes=Material(pick(SHOE_COLORS), rng.uniform(25.5, 27.5)),
        long_sleeves=rng.random() < 0.55,
        long_hair=rng.random() < 0.4,
    )


def body(person: Person, pose: Pose, label: int) -> list[Shape]:
    """The person's shapes in the world, each marked with `label`."""
    upper_body = _torso(person) + _head(person)
    legs, leg_heights = [], []
    for side in (-1, 1):
        upper_body += _arm(person, pose, side)
        leg, leg_height = _leg(person, pose, side)
        legs += leg
        leg_heights.append(leg_height)
    lean = 0.06 * pose.stride + 0.5 * math.sin(math.pi * pose.sitting)
    shapes = place(upper_body, (0, 0, 0), rotation(pitch=lean)) + legs

    standing_height = person.stature * max(leg_heights)
    hip_height = standing_height + pose.sitting**2 * (SEATED_HIP_HEIGHT - standing_height)
    axes = rotation(pose.heading, roll=1.45 * pose.lying)
    axes = axes * person.stature * np.array([person.girth, 1, person.girth])
    position = (pose.x, hip_height + 0.05 * abs(pose.lying), pose.z)
    return [replace(shape, person=label) for shape in place(shapes, position, axes)]


def _hanging(length: float, forward: float, outward: float = 0.0) -> np.ndarray:
    """A limb segment, swung forward and outward from straight down."""
    return length * np.array([outward, -math.cos(forward), math.sin(forward)])


def _torso(person: Person) -> list[Shape]:
    shapes = [
        capsule((0, 0.0, -0.005), (0, 0.06, 0), 0.108, person.trousers, widen=1.5),
        capsule((0, 0.13, 0), (0, 0.3, 0.005), 0.112, person.top, widen=1.42),
        capsule((0, 0.33, 0.005), (0, 0.43, 0), 0.116, person.top, widen=1.52),
        capsule((0, 0.47, -0.01), (0, 0.48, -0.01), 0.066, person.top, widen=3.0),
    ]
    if person.has_coat:
        shapes.append(capsule((0, -0.04, 0), (0, 0.41, 0), 0.14, person.top, widen=1.42))
    return shapes


def _head(person: Person) -> list[Shape]:
    shapes = [
        capsule((0, 0.53, -0.005), (0, 0.64, 0.005), 0.047, person.skin),
        capsule((0, 0.675, 0.022), (0, 0.735, 0.012), 0.088, person.skin, widen=0.86),
        capsule((0, 0.715, -0.02), (0, 0.757, 0.0), 0.093, person.hair, widen=0.9),
        capsule((0, 0.68, 0.113), (0, 0.705, 0.102), 0.013, person.skin),
        capsule((0, 0.644, 0.1), (0, 0.646, 0.1), 0.006, FEATURES, widen=4.0),
    ]
    for x in (-0.031, 0.031):
        shapes.append(capsule((x, 0.719, 0.092), (x, 0.721, 0.092), 0.009, FEATURES, widen=1.6))
    if person.long_hair:
        shapes.append(capsule((0, 0.58, -0.06), (0, 0.72, -0.035), 0.075, person.hair, widen=1.25))
    return shapes


def _arm(person: Person, pose: Pose, side: int) -> list[Shape]:
    swing = -0.45 * pose.stride * side * math.sin(pose.gait_phase) + 0.2 * pose.sitting
    raised = max(0.0, side * pose.gesture)
    bend = 0.25 + 0.15 * pose.stride + 0.6 * pose.sitting + 1.3 * raised
    shoulder = np.array([0.185 * side, 0.465, -0.005])
    elbow = shoulder + _hanging(0.28, swing + 0.3 * raised, side * (0.14 + 0.2 * raised))
    forearm = _hanging(0.24, swing + bend, side * (0.05 - 0.3 * pose.sitting))
    padding = 0.014 * person.has_coat
    sleeve = person.top if person.long_sleeves else person.skin
    return [
        capsule(shoulder, elbow, 0.048 + padding, person.top),
        capsule(elbow, elbow + 0.9 * forearm, 0.038 + padding, sleeve),
        capsule(elbow + 1.1 * forearm, elbow + 1.35 * forearm, 0.036, person.skin, widen=0.75),
    ]


def _leg(person: Person, pose: Pose, side: int) -> tuple[list[Shape], float]:
    """The leg's shapes, and how far below the hip its sole lies."""
    folded = pose.sitting * (1 - 0.8 * abs(pose.lying))
    swing = pose.stride * (0.08 + 0.38 * side * math.sin(pose.gait_phase)) + 1.45 * folded
    lift = pose.stride * (0.12 + 0.8 * max(0.0, side * math.cos(pose.gait_phase + 0.5)))
    hip = np.array([0.082 * side, -0.02, 0.0])
    knee = hip + _hanging(LEG_SEGMENT, swing, side * (0.03 + 0.12 * folded))
    ankle = knee + _hanging(LEG_SEGMENT, swing - lift - 1.35 * folded, 0.02 * side)
    heel = ankle + np.array([0, -0.04, -0.02])
    toe = heel + _hanging(0.16, math.pi / 2 - 0.6 * lift, 0.15 * side)
    shapes = [
        capsule(hip, knee, 0.074, person.trousers),
        capsule(knee, knee + 0.95 * (ankle - knee), 0.057, person.trousers),
        capsule(heel, toe, 0.042, person.shoes, widen=1.1),
    ]
    return shapes, ANKLE_HEIGHT - ankle[1]
