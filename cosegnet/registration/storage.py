"""`calibVars.yml`: VAP's calibration file, which ours extends with a few keys."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cosegnet.core.errors import InputError
from cosegnet.core.files import replacing
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.registration.calibration import Calibration
from cosegnet.registration.camera import Camera

FILE_NAME = "calibVars.yml"
FORMAT_VERSION = 1
_CAMERA = Views("rgb", "t")
_HOMOGRAPHIES, _CENTRES = Views("planarHom", "planarHomInv"), Views("Rgb", "T")
_SIZE = Views(("HEIGHT", "WIDTH"), ("tHEIGHT", "tWIDTH"))
_THERMAL_DEPTH = 1500.0
# depthCoeffA applies to a tenth of VAP's raw value, which is eight times the millimetres.
_RAW_TENTHS = 0.8


def load_calibration(path: Path) -> Calibration:
    """Read a `calibVars.yml`, ours or VAP's.

    >>> calibration = load_calibration(Path("tests/formats/0.1.0/calibVars.yml"))
    >>> calibration.map_points("color", np.array([[40, 30]]), np.array([1500])).round().tolist()
    [[41.0, 39.0]]
    """
    if not path.is_file():
        raise InputError(f"the calibration {path} is not a file; `cosegnet calibrate` makes one")
    try:
        text = path.read_text("utf-8-sig")
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        root = storage.root()
        values = {key: _value(root.getNode(key)) for key in root.keys()}  # noqa: SIM118
        if values.get("cosegnetFormatVersion", 1) > FORMAT_VERSION:
            raise InputError(f"{path} is from a later cosegnet; upgrade cosegnet")
        return _calibration(values)
    except KeyError as error:
        raise InputError(f"the calibration {path} has no {error}") from None
    except cv2.error, SystemError, ValueError, TypeError, IndexError:
        raise InputError(f"{path} is damaged or not a calibration") from None


def save_calibration(calibration: Calibration, path: Path) -> None:
    values: dict[str, Any] = {
        "cosegnetFormatVersion": FORMAT_VERSION,
        "depthCoeffA": calibration.depth_gain / _RAW_TENTHS,
        "depthCoeffB": calibration.depth_offset,
        "defaultDepth": calibration.default_depths.color,
        "tDefaultDepth": calibration.default_depths.thermal,
    }
    for view in VIEWS:
        camera = calibration.cameras[view]
        values |= dict(zip(_SIZE[view], camera.shape, strict=True))
        values[f"{_CAMERA[view]}CamMat"] = camera.matrix
        values[f"{_CAMERA[view]}DistCoeff"] = camera.distortion[None]
        values[_HOMOGRAPHIES[view]] = list(calibration.homographies[view])
        values[f"homDepthCenters{_CENTRES[view]}"] = calibration.centres[view]
    if calibration.depth_lookup is not None:
        table = np.roll(calibration.depth_lookup.clip(min=0), (-1, -1), (0, 1))
        values["rgbToDCalX"], values["rgbToDCalY"] = cv2.split(table)
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for key, value in values.items():
        if isinstance(value, list):
            storage.startWriteStruct(key, cv2.FILE_NODE_SEQ)
            for matrix in value:
                storage.write("", matrix)
            storage.endWriteStruct()
        else:
            storage.write(key, value)
    with replacing(path) as unfinished:
        unfinished.write_text(storage.releaseAndGetString())


def _value(node: Any) -> Any:
    if node.isSeq():
        return [_value(node.at(index)) for index in range(node.size())]
    if node.isMap():
        return node.mat() if "dt" in node.keys() else None  # noqa: SIM118
    return node.string() if node.isString() else node.real()


def _calibration(values: dict[str, Any]) -> Calibration:
    def camera(view: View) -> Camera:
        keys = _SIZE[view] if _SIZE[view][0] in values else _SIZE.color
        shape, distortion = tuple(int(values[key]) for key in keys), np.zeros(5)
        given = np.trim_zeros(np.ravel(values[f"{_CAMERA[view]}DistCoeff"]), "b")
        distortion[: len(given)] = given
        return Camera(np.reshape(values[f"{_CAMERA[view]}CamMat"], (3, 3)), distortion, shape)

    def usable(view: View) -> tuple[np.ndarray, np.ndarray]:
        centres = np.array(values[f"homDepthCenters{_CENTRES[view]}"], float).reshape(-1, 3)
        discarded = np.ravel(values.get("discardedHomographies", [])).tolist()
        kept = [
            (np.reshape(matrix, (3, 3)), centre)
            for index, (matrix, centre) in enumerate(
                zip(values[_HOMOGRAPHIES[view]], centres, strict=True)
            )
            if centre[2] >= 0 and index not in discarded
        ]
        matrices, places = (np.array(column, float) for column in zip(*kept, strict=True))
        return matrices, places

    homographies, centres = map(Views, *each_view(usable), strict=True)
    depths = Views(values["defaultDepth"], values.get("tDefaultDepth", _THERMAL_DEPTH)).map(float)
    correction = _RAW_TENTHS * values["depthCoeffA"], float(values["depthCoeffB"])
    return Calibration(
        each_view(camera), homographies, centres, depths, *correction, _lookup(values)
    )


def _lookup(values: dict[str, Any]) -> np.ndarray | None:
    """The tables are read at [y - 1, x - 1], and say nothing of the first row and column."""
    if "rgbToDCalX" not in values:
        return None
    table = np.dstack([values["rgbToDCalX"], values["rgbToDCalY"]]).astype(np.int16)
    lookup = np.roll(table, (1, 1), (0, 1))
    lookup[0], lookup[:, 0] = -1, -1
    lookup[(lookup <= 0).any(axis=2)] = -1
    return lookup
