"""The method's masks for the pairs of a folder in VAP's layout."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cosegnet.baseline.buys.clustering import people_mask
from cosegnet.baseline.buys.features import DepthImage, Tree
from cosegnet.baseline.buys.forest import Budget, person_probability, train
from cosegnet.baseline.scenes import Recording
from cosegnet.core.errors import InputError, UnreadableFileError, attempt
from cosegnet.core.settings import RunSettings
from cosegnet.core.threads import in_order, worker_count
from cosegnet.core.views import Views
from cosegnet.data import vap
from cosegnet.data.io.depth import depth_of
from cosegnet.data.io.images import load_image
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairing.layouts import Root
from cosegnet.data.pairs import Pair
from cosegnet.registration.calibration import Calibration

logger = logging.getLogger(__name__)

_LONG_SIDE = 320  # at which pixels are classified
_KINECT_FOCAL = 525 / 640  # as a share of the long side


def buys_masks(
    settings: RunSettings, root: Root, pairs: Sequence[Pair], reader: PairReader
) -> Iterator[tuple[Pair, Views[np.ndarray | None]]]:
    """Full-size bool masks, in order. A pair with no readable depth goes to `reader.skipped`."""
    rigs = _rigs(root, pairs, settings.calibration)
    forest = train(Budget.of(settings.size, len(pairs)), settings.random_seed)

    def masks(pair: Pair) -> Views[np.ndarray | None]:
        recording, calibration = rigs[pair]
        if calibration is None:
            depth = depth_of(pair, recording.depths)
            mask = find_people(forest, depth, _KINECT_FOCAL * max(depth.shape))
            color, _ = load_image(pair.paths.color, "color", reader.profile)
            return Views(_resized(mask, color.shape), None)
        depth = recording.depth_in_color(pair, calibration)
        mask = find_people(forest, depth, calibration.cameras.color.matrix[0, 0])
        return Views(mask, calibration.map_mask("color", mask, depth))

    results = in_order(
        lambda pair: attempt(partial(masks, pair), UnreadableFileError), pairs, worker_count()
    )
    for pair, result in zip(pairs, results, strict=True):
        if isinstance(result, UnreadableFileError):
            reader.skipped.add(result)
        else:
            yield pair, result


def find_people(forest: Sequence[Tree], depth: np.ndarray, focal: float) -> np.ndarray:
    """(H, W) bool, from (H, W) uint16 millimetres and the focal length in pixels."""
    scale = min(_LONG_SIDE / max(depth.shape), 1)
    small = cv2.resize(depth, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST_EXACT)
    image = DepthImage.of(small, focal * scale)
    return _resized(people_mask(person_probability(forest, image), image), depth.shape)


def _resized(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(mask.astype(np.float32), (shape[1], shape[0])) > 0.5


def _rigs(
    root: Root, pairs: Sequence[Pair], calibration: str | None
) -> dict[Pair, tuple[Recording, Calibration | None]]:
    rigs: dict[Pair, tuple[Recording, Calibration | None]] = {}
    for folder in vap.find_scenes(root) if isinstance(root, Path) else ():
        own = [frame.pair for frame in vap.scene_frames(folder)]
        if set(own).isdisjoint(pairs):
            continue
        recording = Recording.of_scene(folder, own, calibration, background_frames=0)
        if calibration or recording.calibration.exists():
            rigs |= dict.fromkeys(own, (recording, recording.load_calibration()))
        else:
            logger.warning("Buys et al.: no thermal masks without %s", recording.calibration)
            rigs |= dict.fromkeys(own, (recording, None))
    if not rigs.keys() >= set(pairs):
        raise InputError("it needs depth, in VAP's layout (Scene N/SyncRGB, SyncT and SyncD)")
    return rigs
