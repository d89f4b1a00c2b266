"""A person's movement, interpolated between waypoints."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosegnet.data.synthetic.people import Pose

GAIT_CYCLE_METRES = 1.3
TURN_TIME = 0.01
FULL_STRIDE_SPEED = 10.0


class Waypoint(NamedTuple):
    time: float
    x: float
    z: float
    sitting: float = 0.0
    lying: float = 0.0


class Track:
    """People face the way they walk, and turn towards the rig when they stop."""

    def __init__(self, waypoints: Sequence[Waypoint], rng: np.random.Generator) -> None:
        table = np.array(waypoints)
        steps = np.linalg.norm(np.diff(table[:, 1:3], axis=0), axis=1)
        walked = np.concatenate([[0], np.cumsum(steps)])
        self._times = table[:, 0]
        self._columns = [*table[:, 1:].T, walked]
        self._phase = rng.uniform(0, math.tau)

    def pose(self, time: float) -> Pose | None:
        """The pose at `time`, or None while the person is out of the room."""
        if not self._times[0] <= time <= self._times[-1]:
            return None
        x, z, sitting, lying, walked = self._values(time)
        change = self._values(time + TURN_TIME) - self._values(time - TURN_TIME)
        upright = (1 - sitting) ** 4
        velocity_x, velocity_z = upright * change[:2] / (2 * TURN_TIME * FULL_STRIDE_SPEED)
        stride = min(1.0, math.hypot(velocity_x, velocity_z))
        return Pose(
            x=x,
            z=z,
            heading=math.atan2(velocity_x, velocity_z - (1 - stride) - 0.3),
            gait_phase=self._phase + math.tau * walked / GAIT_CYCLE_METRES,
            stride=stride,
            sitting=sitting,
            lying=lying,
            gesture=math.sin(self._phase + 35 * time) * (1 - 0.7 * stride) * (1 - abs(lying)),
        )

    def _values(self, time: float) -> np.ndarray:
        return np.array([np.interp(time, self._times, column) for column in self._columns])
