"""`export`: one or both heads as an ONNX model that takes raw frames and gives people."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

from cosegnet.core.arrays import Shape
from cosegnet.core.config import refuse_other_keys, run_settings
from cosegnet.core.errors import InputError
from cosegnet.core.files import check_apart, replacing
from cosegnet.core.ledger import Ledger
from cosegnet.core.views import View, Views
from cosegnet.data.io.images import MIN_SIDE, load_frame
from cosegnet.data.synthetic import SyntheticScene, SyntheticSettings
from cosegnet.data.thermal.drawn import without_drawings
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.inference.segmenter import CoSegmenter
from cosegnet.method.network.bands import BandPredictor
from cosegnet.method.ops.imaging import resize
from cosegnet.results.export.onnx_graph import KINDS, write

logger = logging.getLogger(__name__)

# The share of pixels whose probability may differ from torch's by more than 0.1.
_MOST_DIFFERENT = 0.005


def export(
    checkpoint: Path,
    out: Path,
    view: View | None,
    shape: Shape | None,
    overwrite: bool,
    overrides: Sequence[str],
) -> None:
    refuse_other_keys(overrides, ("size", "thermal", "fusion", "people"), "export")
    check_apart([checkpoint], [out])
    if out.is_dir():
        raise InputError(f"{out} is a folder; --out names the .onnx file")
    ledger = Ledger(out.parent, "export", checkpoint.resolve(), view, shape, *overrides)
    ledger.check([out], overwrite)
    stored = Checkpoint.load(checkpoint)
    shapes = _input_shapes(stored, view, shape)
    segmenter = CoSegmenter.from_checkpoint(stored, overrides, "cpu")
    segmenter.check_knows(shapes)
    if not segmenter.settings.fusion.lone_reach:
        reach = f"fusion.lone_reach={run_settings().fusion.lone_reach}"
        logger.warning("ONNX cannot carry this model's CRF; predict with %s for equal masks", reach)
        segmenter = CoSegmenter.from_checkpoint(stored, [*overrides, reach], "cpu")
    trials = _trial_frames(shapes)
    with ledger.recording([out]), replacing(out) as unfinished:
        try:
            different = _write_checked(unfinished, segmenter, trials, focus=True)
        except Fail, InvalidArgument:  # the graphs of some backbones suit only one size of image
            different = _write_checked(unfinished, segmenter, trials, focus=False)
    for name, frame in trials[0].items():
        outputs = ", ".join(f"{name}_{kind}" for kind in KINDS)
        print(f"input {name}: {frame.dtype} {frame.shape}; outputs {outputs}")
    print(f"under onnxruntime, {different:.3%} of pixels differ from torch\nmodel: {out}")


def _input_shapes(stored: Checkpoint, view: View | None, shape: Shape | None) -> dict[View, Shape]:
    if shape and min(shape) < MIN_SIDE:
        raise InputError(f"--size must be at least {MIN_SIDE} pixels each way")
    if view and shape:
        return {view: shape}
    if shape or stored.cameras is None:
        reason = "is for one camera" if shape else "is not in this checkpoint"
        raise InputError(f"the frame size {reason}; give both --view and --size")
    trained = Views(stored.cameras.color_shape, stored.cameras.thermal_shape)
    return {one: trained[one] for one in ([view] if view else stored.cameras.views)}


def _trial_frames(shapes: dict[View, Shape]) -> list[dict[View, np.ndarray]]:
    """Synthetic rooms with people, one of them with a very hot object and a NaN."""
    scene, trials = SyntheticScene(1, SyntheticSettings(frames=24)), []
    for frame in map(scene.render, (6, 10, 18)):
        images = Views(frame.color, frame.thermal * np.float32(20) + 7000)
        trials.append({view: resize(images[view], shape) for view, shape in shapes.items()})
        if "thermal" in shapes:  # `load_frame` would remove these, and the model does not
            trials[-1]["thermal"] = without_drawings(trials[-1]["thermal"])
    if (heat := trials[-1].get("thermal")) is not None:
        heat[: len(heat) // 8, : len(heat) // 8], heat[-1, -1] = 65535, np.nan
    return trials


def _write_checked(
    path: Path, segmenter: CoSegmenter, trials: list[dict[View, np.ndarray]], focus: bool
) -> float:
    model = BandPredictor.like(segmenter.pipeline.model, focus)
    segmenter = replace(segmenter, pipeline=replace(segmenter.pipeline, model=model))
    write(segmenter, trials[0], path)
    return _check(path, segmenter, trials)


def _check(path: Path, segmenter: CoSegmenter, trials: list[dict[View, np.ndarray]]) -> float:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    size, profile = segmenter.settings.size, segmenter.profile
    worst = 0.0
    for frames in trials:
        found = session.run([f"{view}_probability" for view in frames], frames)
        for (view, frame), probability in zip(frames.items(), found, strict=True):
            image = load_frame(frame, view, size, profile).image
            expected = resize(
                segmenter.pipeline.alone(image, view, profile.orientation)[0], frame.shape
            )
            worst = max(worst, float(np.mean(~(abs(probability - expected) <= 0.1))))
    if worst > _MOST_DIFFERENT:
        raise InputError(f"the ONNX model differs from torch at {worst:.1%} of pixels; not written")
    return worst
