"""Outlining boxed people with no weights (Rother, Kolmogorov and Blake, SIGGRAPH 2004)."""

import cv2
import numpy as np

from cosegnet.inference.teachers.user.label import box_windows
from cosegnet.method.ops.imaging import as_rgb, fit_shape, resize

_SIZE, _STEPS = 128, 3


def grabcut_outlines(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(H, W) from 0 to 1, for (N, 4) boxes as shares of the image."""
    cover = np.zeros(image.shape[:2], np.float32)
    for rows, columns in box_windows(boxes, image.shape):
        if not cover[rows, columns].size:
            continue
        margin = max(cover[rows, columns].shape) // 4 + 2
        window = tuple(slice(max(s.start - margin, 0), s.stop + margin) for s in (rows, columns))
        marks = np.full(cover.shape, cv2.GC_BGD, np.uint8)
        marks[rows, columns] = cv2.GC_PR_FGD
        cover[window] = np.maximum(cover[window], grabcut(image[window], marks[window]))
    return cover


def grabcut(image: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """From 0 to 1, for OpenCV's `marks` of what is probably a person and what is not."""
    shape = fit_shape(marks.shape, _SIZE)
    small = cv2.resize(marks, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    if 0 < (small == cv2.GC_PR_FGD).mean() < 1:
        cv2.setRNGSeed(0)
        cv2.grabCut(
            as_rgb(resize(image, shape)), small, None, None, None, _STEPS, cv2.GC_INIT_WITH_MASK
        )
    found = resize((small == cv2.GC_PR_FGD).astype(np.float32), marks.shape)
    # The box says that somebody is there, so if nothing stands out, the box has to do.
    return found if found.any() else (marks == cv2.GC_PR_FGD).astype(np.float32)
