"""Helpers that several test files use."""

import json

import cv2
import numpy as np

from cosegnet.evaluation.metrics import Overlap

# Nothing to download, and a few seconds to run.
QUICK_RUN = [
    "seed=background",
    "network.weights=null",
    "size=160",
    "rounds=1",
    "train.steps=2",
    "train.batch_size=2",
    "train.crop=96",
    "wandb.mode=disabled",
]


def read_json(path):
    return json.loads(path.read_text())


def pooled_iou(masks, truths):
    overlap = Overlap()
    for mask, truth in zip(masks, truths, strict=True):
        overlap.add(mask > 0, truth > 0)
    return overlap.pooled()


def texture(height, width, seed=0):
    """Random blobs with edges in every direction."""
    noise = np.random.default_rng(seed).normal(size=(height, width)).astype(np.float32)
    return np.where(cv2.GaussianBlur(noise, (0, 0), 5) > 0, 190, 60).astype(np.uint8)


def error_line(capsys):
    """The only thing that a refused command may print."""
    printed = capsys.readouterr()
    assert printed.out == ""
    (line,) = printed.err.splitlines()
    assert line.startswith("error: ")
    return line


class ConstantFlow:
    """An outside matcher that checks what it is given and answers with a fixed shift."""

    def __init__(self, shift=3.0):
        self.shift = shift

    def __call__(self, pair):
        for image, descriptors in zip(pair.images, pair.descriptors, strict=True):
            assert descriptors.shape[:2] == (len(image) // 4, image.shape[1] // 4)
        color, thermal = (np.full((*image.shape[:2], 2), self.shift) for image in pair.images)
        return color, -thermal


class WrongShape:
    def __call__(self, pair):
        return np.zeros((4, 4, 2)), np.zeros((4, 4, 2))
