"""Telling the user in one line what their environment lacks, and how to mend it."""

import sys
from importlib import import_module, metadata
from importlib.util import find_spec

from cosegnet.core.errors import InputError, first_line

_ONNX_PACKAGES = ("onnx", "onnxruntime", "onnxscript")
_OLDEST_OPENCV = (4, 13)
# All four unpack into the one folder `cv2`, so the last to come or go decides what is there.
_OPENCV_WHEELS = (
    "opencv-python",
    "opencv-python-headless",
    "opencv-contrib-python",
    "opencv-contrib-python-headless",
)


def require_onnx(job: str) -> None:
    if all(map(find_spec, _ONNX_PACKAGES)):
        return
    repair = f"run `pip install {' '.join(_ONNX_PACKAGES)}`"
    if sys.version_info >= (3, 15):
        repair += ", under Python 3.14 if pip finds no onnxruntime"
    raise InputError(f"{job} needs the extra cosegnet[onnx]: {repair}")


def require_opencv(hog_for: str | None = None) -> None:
    """`hog_for` names a job that needs HOG, which OpenCV 5 has only in its contrib wheels."""
    try:
        cv2 = import_module("cv2")
        version = cv2.__version__
    except (ImportError, AttributeError) as error:
        raise _broken_opencv(f"OpenCV does not load ({first_line(error)})", False) from None
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_OPENCV:
        raise _broken_opencv(f"OpenCV {version} is too old", True)
    if hog_for and not hasattr(cv2, "HOGDescriptor"):
        raise _broken_opencv(f"{hog_for} needs OpenCV's contrib modules", True)


def _broken_opencv(fault: str, loads: bool) -> InputError:
    wheels = [name for name in _OPENCV_WHEELS if any(metadata.distributions(name=name))]
    cause = f", since {' and '.join(wheels)} overwrite each other" if len(wheels) > 1 else ""
    # Whatever brought a wheel with windows may need them still.
    has_windows = loads and not all(name.endswith("headless") for name in wheels)
    wheel = "opencv-contrib-python" if has_windows else "opencv-contrib-python-headless"
    return InputError(f"{fault}{cause}: run `pip install --force-reinstall --no-deps {wheel}`")
