import shutil

import cv2
import numpy as np
import pytest

from cosegnet.core.people import Sighting
from cosegnet.core.views import opposite
from cosegnet.review.footage import Footage
from cosegnet.review.session import Session
from tests.support import predict


class DiscOutliner:
    """Stands in for SAM: a click gives a disc, a box is filled, and outlines move unchanged."""

    def prepare(self, scene):
        pass

    def outline(self, scene, view, clicks, box, current):
        mask = np.zeros(scene.image(view).shape[:2], np.uint8)
        if box:
            left, top, right, bottom = (max(round(side), 0) for side in box)
            mask[top:bottom, left:right] = 1
        for x, y, is_on in clicks:
            cv2.circle(mask, (int(x), int(y)), len(mask) // 12, int(is_on), -1)
        return Sighting.of(mask > 0)

    def mirror(self, scene, view, seen, current):
        size = scene.image(opposite(view)).shape[1::-1]
        return Sighting.of(cv2.resize(seen.mask.view(np.uint8), size) > 0)

    def follow(self, before, scene, view, seen):
        return seen


@pytest.fixture(scope="session")
def predicted(model, pairs_root, made_once):
    """A `predict` folder of the first synthetic scene. Do not change it."""

    def make(folder):
        assert predict(pairs_root / "color", pairs_root / "thermal", folder, model) == 0

    return made_once("predicted", make)


@pytest.fixture
def folder(predicted, tmp_path):
    return shutil.copytree(predicted, tmp_path / "masks")


@pytest.fixture
def session(folder):
    return Session(Footage.open(folder))
