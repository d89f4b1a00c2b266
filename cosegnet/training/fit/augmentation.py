"""Changes to a uint8 training crop that leave a person a person."""

import cv2
import numpy as np

_LEVELS = np.linspace(0, 1, 256)


def relit(image: np.ndarray, strength: float, random: np.random.Generator) -> np.ndarray:
    """Random gamma, contrast and brightness."""
    gamma, contrast, brightness = random.uniform(-strength, strength, 3)
    levels = _LEVELS ** np.exp(gamma) * np.exp(contrast) + brightness / 4
    return cv2.LUT(image, np.rint(levels.clip(0, 1) * 255).astype(np.uint8))


def recolored(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Turn every hue by one random angle, so that the few people seen wear all colours."""
    about_grey, _ = cv2.Rodrigues(np.full(3, random.uniform(-np.pi, np.pi) / np.sqrt(3)))
    return cv2.transform(image, about_grey)
