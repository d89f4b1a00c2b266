"""The default teacher, with stand-ins for the detector and SAM."""

from dataclasses import replace

import numpy as np
import pytest

from cosegnet.core.config import run_settings
from cosegnet.core.people import People, sightings
from cosegnet.core.views import VIEWS, Views
from cosegnet.inference.teachers.detection.evidence import Weights
from cosegnet.inference.teachers.detection.outlines import outline_boxes, sized_to_fit
from cosegnet.inference.teachers.detection.teacher import DetectionTeacher
from cosegnet.method.matching.orientation import as_recorded, turning_matrix
from cosegnet.method.matching.rig import Rig
from cosegnet.method.matching.rig_choice import Link
from cosegnet.method.people.boxes import extent
from cosegnet.method.people.id_maps import region_ids

SHAPE, PARALLAX, GROUND = (480, 640), 10, 128


def dark_things(image):
    """As real detectors do, it finds dark and upright people, and small ones only from close up."""
    grey = image if image.ndim == 2 else image[..., 0]
    rows = []
    for x, y, width, height in (one.box for one in sightings(region_ids(grey < 40)).values()):
        score = 0.995 if height > len(grey) / 10 else 0.6 if height > len(grey) / 20 else 0
        if height > 1.5 * width and score:
            rows.append([*np.divide([x, y, x + width, y + height], extent(grey.shape)), score])
    return np.reshape(rows, (-1, 5))


def unlike_the_ground(image, boxes):
    grey = image if image.ndim == 2 else image[..., 0]
    return np.stack([np.where(abs(grey - np.float32(GROUND)) > 50, 8, -8)] * len(boxes))


def fixed_parallax(pair):
    return [np.full((*SHAPE, 2), (x, 0), np.float32) for x in (PARALLAX, -PARALLAX)]


TEACHER = DetectionTeacher(run_settings().seed, dark_things, unlike_the_ground, fixed_parallax)
LINK = Link(Rig())


def pair(width, height, in_color=0, in_thermal=255):
    color, thermal = np.full((2, *SHAPE), GROUND, np.uint8)
    color[200 : 200 + height, 300 : 300 + width] = in_color
    thermal[200 : 200 + height, 300 + PARALLAX : 300 + PARALLAX + width] = in_thermal
    return Views(np.dstack([color] * 3), thermal)


def boxes(seeds):
    return [
        {
            id: one.box
            for id, one in sightings(seed.people.ids[view] * (seed.probability > 0.5)).items()
        }
        for view, seed in zip(VIEWS, seeds, strict=True)
    ]


@pytest.mark.parametrize(
    ("size", "in_color"),
    [((30, 100), 0), ((30, 100), 220), ((10, 30), 0), ((150, 40), 0)],
    ids=["in both", "found in thermal only", "small", "lying"],
)
def test_a_person_is_outlined_once_in_each_view(size, in_color):
    found = boxes(TEACHER.seeds(pair(*size, in_color), LINK))
    assert found == [{1: (300, 200, *size)}, {1: (300 + PARALLAX, 200, *size)}]


def test_a_turned_thermal_camera_gets_its_own_pixels():
    images = pair(30, 100)
    rig = Rig().with_thermal_turned(turning_matrix(1))
    seed = TEACHER.seeds(Views(images.color, as_recorded(images.thermal, 1)), Link(rig)).thermal
    assert np.array_equal(seed.probability > 0.5, as_recorded(images.thermal == 255, 1))


def test_a_look_counts_as_far_as_it_sees_people_in_this_footage():
    def recall(in_color):
        findings = TEACHER.findings(pair(30, 100, in_color), LINK)
        return Weights.learn(findings * 10).recalls["color", False]

    assert recall(0) > 0.85 and recall(220) < 0.3


def test_a_models_new_find_gets_in_only_if_a_closer_look_confirms_it():
    images, ids = pair(8, 22), np.zeros(SHAPE, np.int32)
    assert boxes(TEACHER.seeds(images, LINK)) == [{}, {}]
    ids[200:222, 310:318], ids[50:100, 50:70] = 1, 2
    seeds = TEACHER.seeds(images, LINK, People({"color": 0 * ids, "thermal": ids}, np.ones(2)))
    assert boxes(seeds) == [{1: (300, 200, 8, 22)}, {1: (310, 200, 8, 22)}]
    assert not seeds.thermal.unsure[50:100, 50:70].any()


def test_a_half_sure_find_is_neither_a_person_nor_background():
    def hesitant(image):
        return dark_things(image) * [1, 1, 1, 1, 0.83]

    seeds = replace(TEACHER, detect=hesitant).seeds(pair(30, 100), LINK)
    assert boxes(seeds) == [{}, {}] and seeds.thermal.unsure[205:295, 312:338].all()


def test_a_find_that_the_model_doubts_goes_out_if_a_closer_look_denies_it():
    def only_from_afar(image):
        return dark_things(image)[: len(image) > 400] * [1, 1, 1, 1, 0.96]

    teacher, images = replace(TEACHER, detect=only_from_afar), pair(30, 100)
    nobody = People({view: np.zeros(SHAPE, np.int32) for view in VIEWS}, np.ones(0))
    assert all(boxes(teacher.seeds(images, LINK)))
    assert boxes(teacher.seeds(images, LINK, nobody)) == [{}, {}]


@pytest.mark.parametrize(("size", "sizes"), [(256, [512, 256]), (1024, [1024, 1024])])
def test_only_a_near_person_is_outlined_at_twice_the_size(size, sizes):
    asked = []

    def segment_at(size):
        return lambda _, boxes: asked.append(size) or np.ones((len(boxes), 8, 8))

    boxes = np.array([[20.0, 20, 40, 80], [400, 100, 600, 470]])
    outline_boxes(sized_to_fit(segment_at, size), np.zeros((480, 640, 3), np.uint8), boxes)
    assert asked == sizes
