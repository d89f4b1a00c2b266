"""The paper's colour-only comparison: Dalal and Triggs's detector, outlined by GrabCut."""

import cv2
import numpy as np

from cosegnet.inference.teachers.user.grabcut import grabcut

# The middle of each box, by area, starts as probably a person, and the rest as probably not.
_PERSON_SHARE = 0.7
_WINDOW = (128, 64)


def hog_svm_grabcut(color: np.ndarray) -> np.ndarray:
    """(H, W) uint8: 0, or the number of a detection."""
    labels = np.zeros(color.shape[:2], np.uint8)
    if (np.less(labels.shape, _WINDOW)).any():
        return labels
    detector = cv2.HOGDescriptor()
    detector.setSVMDetector(cv2.HOGDescriptor.getDefaultPeopleDetector())
    boxes, _ = detector.detectMultiScale(color, winStride=(8, 8), padding=(32, 32))
    # OpenCV's threads return the boxes in any order.
    for number, (x, y, width, height) in enumerate(sorted(map(tuple, boxes))[:255], 1):
        window = np.s_[max(y, 0) : y + height, max(x, 0) : x + width]
        marks = np.full(labels[window].shape, cv2.GC_PR_BGD, np.uint8)
        down, across = np.rint(np.multiply(marks.shape, 1 - _PERSON_SHARE**0.5) / 2).astype(int)
        marks[down : -down or None, across : -across or None] = cv2.GC_PR_FGD
        labels[window][grabcut(color[window], marks) > 0.5] = number
    return labels
