"""Changes to a uint8 training crop that leave a person a person."""

import cv2
import numpy as np


def relit(image: np.ndarray, strength: float, random: np.random.Generator) -> np.ndarray:
    """Random gamma, contrast and brightness."""
    gamma, contrast, brightness = random.uniform(-strength, strength, 3)
    levels = np.linspace(0, 1, 256) ** np.exp(gamma) * np.exp(contrast) + brightness / 4
    return cv2.LUT(image, np.rint(levels.clip(0, 1) * 255).astype(np.uint8))


def recolored(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Turn every hue by one random angle, so that the few people seen wear all colours."""
    about_grey, _ = cv2.Rodrigues(np.full(3, random.uniform(-np.pi, np.pi) / np.sqrt(3)))
    return cv2.transform(image, about_grey)


def pasted(
    image: np.ndarray, label: np.ndarray, donor: np.ndarray, donor_label: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Stand the donor's people in front (Ghiasi et al., CVPR 2021).

    Labels are (H, W, 2): the person probability and its weight.
    """
    cover = np.clip(2 * donor_label[..., 0] - 1, 0, 1)
    return cv2.blendLinear(donor, image, cover, 1 - cover), label + (1 - label) * cover[..., None]
