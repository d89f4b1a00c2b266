"""The recordings that the baseline works on, and the sequences that they are cut into."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cosegnet.core.errors import InputError
from cosegnet.core.views import View, Views
from cosegnet.data import vap
from cosegnet.data.io.depth import depth_files, depth_of
from cosegnet.data.pairs import Pair
from cosegnet.registration.calibration import Calibration
from cosegnet.registration.storage import FILE_NAME, load_calibration

logger = logging.getLogger(__name__)

# The paper's table 3, as each sequence's first frame, and the frames that its background is from.
_VAP_SCENES = {
    "Scene 1": ((1, 135, 1639), 35),
    "Scene 2": ((1, 248, 1064, 1527), 200),
    "Scene 3": ((1, 143, 1450), 80),
}
_FRAMES_OF_A_VAP_SCENE = 2000
_MOST_BACKGROUND_FRAMES = 35


@dataclass(frozen=True)
class Recording:
    """Consecutive frames from a static rig, of which the first show nobody."""

    pairs: list[Pair]
    depth_folder: Path
    depths: dict[Pair, Path]  # a pair may lack one
    calibration: Path
    background_frames: int

    @classmethod
    def of_scene(
        cls, folder: Path, pairs: list[Pair], calibration: str | None, background_frames: int
    ) -> Recording:
        depths = depth_files(pairs, folder / "SyncD", f"{folder.resolve().name}/")
        file = Path(calibration) if calibration else folder / FILE_NAME
        return cls(pairs, folder / "SyncD", depths, file, background_frames)

    def load_calibration(self) -> Calibration:
        """With the recording's own depth-to-colour tables, if the given file has none."""
        calibration, own = load_calibration(self.calibration), self.depth_folder.parent / FILE_NAME
        if calibration.depth_lookup is None and own.is_file():
            return replace(calibration, depth_lookup=load_calibration(own).depth_lookup)
        return calibration

    def depth_in_color(self, pair: Pair, calibration: Calibration) -> np.ndarray:
        depth = depth_of(pair, self.depths)
        self.check_size(depth, calibration, "color", self.depths[pair])
        return calibration.depth_in_color(depth)

    def check_size(
        self, image: np.ndarray, calibration: Calibration, view: View, source: object
    ) -> None:
        height, width = calibration.cameras[view].shape
        if image.shape[:2] != (height, width):
            raise InputError(
                f"{source} is {image.shape[1]}x{image.shape[0]}, and "
                f"{self.calibration} is for {width}x{height}"
            )


@dataclass(frozen=True)
class Scene:
    recording: Recording
    masks: dict[Pair, Views[Path | None]]  # for the frames with a colour mask
    sequences: dict[Pair, int]  # counted from 1, over all scenes


def usual_background_frames(count: int) -> int:
    return min(max(count // 12, 1), _MOST_BACKGROUND_FRAMES)


def load_scenes(root: Path, calibration: str | None, background_frames: int | None) -> list[Scene]:
    """A scene that is not one of VAP's own is cut in half."""
    if not (folders := vap.find_scenes(root)):
        raise InputError(
            f"the baseline needs depth, a calibration and masks in VAP's layout (Scene N/SyncRGB, "
            f"SyncT, SyncD, rgbMasks and {FILE_NAME}), and {root} has no such scene"
        )
    scenes, first = [], 1
    for folder in folders:
        frames, name = vap.scene_frames(folder), folder.resolve().name
        pairs = [frame.pair for frame in frames]
        masks = {frame.pair: frame.masks for frame in frames if frame.masks.color}
        if not masks:
            raise InputError(f"the baseline learns from masks, and {folder / 'rgbMasks'} has none")
        if name in _VAP_SCENES and len(pairs) >= _FRAMES_OF_A_VAP_SCENE:
            starts, empty = _VAP_SCENES[name]
            numbers = [int(pair.name.rpartition("/")[2]) for pair in masks]
            parts = np.searchsorted(starts, numbers, "right").clip(min=1) - 1
        else:
            empty = usual_background_frames(len(pairs))
            parts = np.arange(len(masks)) * 2 // len(masks)
        recording = Recording.of_scene(folder, pairs, calibration, background_frames or empty)
        facts = name, parts.max() + 1, recording.background_frames, recording.calibration
        logger.info("%s: %d sequences, a background from %d frames, and %s", *facts)
        scenes.append(
            Scene(recording, masks, dict(zip(masks, (first + parts).tolist(), strict=True)))
        )
        first += int(parts.max()) + 1
    return scenes
