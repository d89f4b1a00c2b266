"""Turn a view into what a colour, thermal or depth sensor would record."""

import cv2
import numpy as np

from cosegnet.data.synthetic.views import View, sample

AMBIENT_LIGHT = 0.68
LAMP_LIGHT = 0.4
COLOR_NOISE = 2.5

BLACK_CELSIUS, WHITE_CELSIUS = 15.0, 37.0
ROOM_CELSIUS = 21.0
CELSIUS_PER_GRAIN = 6.0
THERMAL_NOISE = 2.0
TIMESTAMP_BAR_FRACTION = 0.05
FRAMES_PER_SECOND = 15

TOO_NEAR, TOO_FAR, UNKNOWN = 0, 4095, 8191
DEPTH_SHIFT = 3


def color_image(view: View, lamp: View, rng: np.random.Generator) -> np.ndarray:
    to_lamp = lamp.camera.position.astype(np.float32) - view.points
    light = AMBIENT_LIGHT + LAMP_LIGHT * _facing(view.normals, to_lamp) * _unshadowed(view, lamp)
    exposure = 255 * rng.normal(1, 0.01)
    image = view.per_pixel("color") * (exposure * light * (1 + view.grain))[..., None]
    return _digitise(cv2.GaussianBlur(image, (3, 3), 0.5), COLOR_NOISE, rng)


def thermal_image(view: View, rng: np.random.Generator) -> np.ndarray:
    # Seen edge-on, a surface emits less and reflects more of the room.
    emissivity = 0.75 + 0.25 * _facing(view.normals, -view.camera.rays)
    celsius = view.per_pixel("celsius") + CELSIUS_PER_GRAIN * view.grain
    apparent = ROOM_CELSIUS + emissivity * (celsius - ROOM_CELSIUS) + rng.normal(0, 0.08)
    image = 255 * (apparent - BLACK_CELSIUS) / (WHITE_CELSIUS - BLACK_CELSIUS)
    image = cv2.GaussianBlur(image, (0, 0), view.camera.width / 400)
    image += 0.6 * rng.standard_normal(view.camera.width, np.float32)  # column read-out stripes
    return _digitise(image, THERMAL_NOISE, rng)


def timestamp_bar_rows(height: int) -> int:
    return round(TIMESTAMP_BAR_FRACTION * height)


def with_timestamp(thermal: np.ndarray, frame: int) -> np.ndarray:
    rows = timestamp_bar_rows(len(thermal))
    bar = np.zeros_like(thermal[:rows])
    minutes, seconds = divmod(frame / FRAMES_PER_SECOND, 60)
    text = f"12:{minutes:02.0f}:{seconds:05.2f}"
    cv2.putText(bar, text, (2, rows * 4 // 5), cv2.FONT_HERSHEY_SIMPLEX, rows / 40, 255)
    return np.vstack([bar, thermal[rows:]])


def raw_depth_image(depth_mm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A Kinect's reading: noise that grows with range, holes at edges, and shifted bits."""
    noise = 0.4e-6 * depth_mm**2 * rng.standard_normal(depth_mm.shape, np.float32)
    reading = np.minimum(depth_mm + noise, TOO_FAR).astype(np.uint16)
    behind_an_edge = depth_mm - cv2.erode(depth_mm, np.ones((1, 3), np.uint8)) > 200
    reading[behind_an_edge] = UNKNOWN
    reading[rng.random(depth_mm.shape, np.float32) < 0.001] = TOO_NEAR
    return reading << DEPTH_SHIFT


def _facing(normals: np.ndarray, directions: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("yxc,yxc->yx", directions, directions))
    return np.maximum(np.einsum("yxc,yxc->yx", normals, directions) / lengths, 0)


def _unshadowed(view: View, lamp: View) -> np.ndarray:
    # Lifting points off their surface stops it from shadowing itself.
    lift = 12 / lamp.camera.width
    positions, depth = lamp.camera.project(view.points + lift * view.normals)
    blocker_depth = sample(lamp.depth, positions)
    lit = (blocker_depth > depth - lift) | (blocker_depth == 0)
    return cv2.GaussianBlur(lit.astype(np.float32), (0, 0), view.camera.width / 220)


def _digitise(image: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    noisy = image + noise * rng.standard_normal(image.shape, np.float32)
    return np.clip(noisy + 0.5, 0, 255).astype(np.uint8)
