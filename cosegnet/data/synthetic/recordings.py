"""Write the synthetic scenes in the VAP Trimodal layout, oddities included."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from tqdm import tqdm

from cosegnet.core.settings import SyntheticSettings
from cosegnet.data.io.decoding import write_image
from cosegnet.data.synthetic.boards import render_boards, true_calibration
from cosegnet.data.synthetic.scene import SCENE_NUMBERS, SyntheticFrame, SyntheticScene
from cosegnet.registration.storage import FILE_NAME, save_calibration

IMAGE_FOLDERS = ("SyncRGB", "SyncT", "SyncD")
MASK_FOLDERS = ("rgbMasks", "thermalMasks", "depthMasks")
FLOW_FOLDER = "flow"
UNLABELLED_PERIOD, UNLABELLED_OFFSET = 10, 7
THUMBS_DB_SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")


def write_recordings(root: Path, settings: SyntheticSettings) -> None:
    """Write `root/TrimodalDataset/Scene N/` for every scene, with the true flow beside it, and
    `root/Calibration/`.
    """
    scenes = {number: SyntheticScene(number, settings) for number in SCENE_NUMBERS}
    calibration = true_calibration(settings)
    _write_boards(root / "Calibration", settings)
    with tqdm(total=len(scenes) * settings.frames, desc="Rendering", unit="frame") as progress:
        for number, scene in scenes.items():
            folder = root / "TrimodalDataset" / f"Scene {number}"
            _make_folders(folder)
            save_calibration(calibration, folder / FILE_NAME)
            for index in range(settings.frames):
                frame, stem = scene.render(index), f"{index + 1:05d}"
                _write_images(folder, stem, frame)
                _write_flow(folder, stem, frame)
                if index % UNLABELLED_PERIOD != UNLABELLED_OFFSET:
                    _write_masks(folder, stem, frame)
                progress.update()


def _write_boards(folder: Path, settings: SyntheticSettings) -> None:
    for number, frame in enumerate(render_boards(settings), 1):
        write_image(folder / f"color/{number:02}.jpg", frame.color)
        write_image(folder / f"thermal/{number:02}.jpg", frame.thermal)
        write_image(folder / f"depth/{number:02}.png", frame.raw_depth)


def _make_folders(folder: Path) -> None:
    for name in (*IMAGE_FOLDERS, *MASK_FOLDERS, FLOW_FOLDER):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name in (*IMAGE_FOLDERS, *MASK_FOLDERS):
        (folder / name / "Thumbs.db").write_bytes(THUMBS_DB_SIGNATURE)


def _write_images(folder: Path, stem: str, frame: SyntheticFrame) -> None:
    write_image(folder / "SyncRGB" / f"{stem}.jpg", frame.color)
    write_image(folder / "SyncT" / f"{stem}.jpg", np.dstack([frame.thermal] * 3))
    write_image(folder / "SyncD" / f"{stem}.png", frame.raw_depth)


def _write_masks(folder: Path, stem: str, frame: SyntheticFrame) -> None:
    # Depth is rendered from the colour camera, so the two share a mask.
    masks = (frame.color_mask, frame.thermal_mask, frame.color_mask)
    for name, mask in zip(MASK_FOLDERS, masks, strict=True):
        write_image(folder / name / f"{stem}.png", mask)


def _write_flow(folder: Path, stem: str, frame: SyntheticFrame) -> None:
    arrays = {
        "flow_color_to_thermal": frame.flow_color_to_thermal.astype(np.float16),
        "flow_thermal_to_color": frame.flow_thermal_to_color.astype(np.float16),
        "color_valid": frame.color_valid,
        "thermal_valid": frame.thermal_valid,
    }
    # np.savez_compressed has no fast setting, and takes longer than rendering the frame.
    with ZipFile(folder / FLOW_FOLDER / f"{stem}.npz", "w", ZIP_DEFLATED, compresslevel=1) as npz:
        for name, array in arrays.items():
            with npz.open(f"{name}.npy", "w") as file:
                np.save(file, array)
