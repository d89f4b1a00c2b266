"""Kernels that count votes. Each vote is a box and its expected IoU, as five float64."""

import numpy as np
from numba import njit

from cosegnet.method.people.boxes import edges_area, edges_iou, edges_shared

AGREES, BELONGS = 0.6, 0.15  # IoU of a vote with a person's box
WITHIN, SURER = 0.7, 0.1
SLACK = 0.1  # of a box's side


@njit(cache=True, nogil=True, error_model="numpy")
def agreed_boxes(
    votes: np.ndarray, areas: np.ndarray, least: float, overlap: float, support: float
) -> np.ndarray:
    """Non-maximum suppression in which each box is the mean of the votes that agree with it.

    Gives (N, 5): each box, and the score of its surest vote, which is at least `least`.
    """
    found, count = np.zeros(votes.shape), 0
    is_open = np.ones(len(votes), np.bool_)
    while True:
        best = -1
        for i in range(len(votes)):
            if is_open[i] and (best < 0 or votes[i, 4] > votes[best, 4]):
                best = i
        if best < 0 or not votes[best, 4] >= least:
            return found[:count]
        box, total, backing = found[count], 0.0, 0.0
        box[:] = 0
        for i in range(len(votes)):
            if is_open[i] and (i == best or edges_iou(votes[i], votes[best]) > AGREES):
                weight = votes[i, 4] + 1e-6
                for edge in range(4):
                    box[edge] += votes[i, edge] * weight
                total, backing, is_open[i] = total + weight, backing + areas[i], False
        for edge in range(4):
            box[edge] /= total
        box[4], area = votes[best, 4], edges_area(box)
        for i in range(len(votes)):
            if is_open[i] and edges_iou(votes[i], box) > overlap:
                backing, is_open[i] = backing + areas[i], False
        is_kept = backing >= support * area
        # A near person's arm or leg may pass for a small person, but a less sure one.
        for i in range(count):
            if edges_shared(found[i], box) > WITHIN * area and found[i, 4] > box[4] + SURER:
                is_kept = False
        count += is_kept


@njit(cache=True, nogil=True, error_model="numpy")
def chosen_boxes(
    votes: np.ndarray, places: np.ndarray, boxes: np.ndarray, cell: np.ndarray
) -> np.ndarray:
    """For each vote, the box around its place that it fits best, counting from 1, or else 0."""
    chosen = np.zeros(len(votes), np.int32)
    for i in range(len(votes)):
        best = BELONGS
        for j in range(len(boxes)):
            is_around = True
            for axis in range(2):
                low, high, place = boxes[j, axis], boxes[j, axis + 2], places[i, axis]
                is_around &= max(low - place, place - high) <= SLACK * (high - low) + cell[axis]
            fit = edges_iou(votes[i], boxes[j]) if is_around else 0.0
            if fit > best:
                best, chosen[i] = fit, j + 1
    return chosen
