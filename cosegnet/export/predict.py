"""`predict`: masks, and on request flows, for two images, two folders or one camera alone."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from cosegnet.checkpoint import Checkpoint
from cosegnet.config import STAGE_KEYS, refuse_other_keys, run_settings
from cosegnet.data.images import read_pixels, write_mask
from cosegnet.data.pairs import Pair, PairReader, index_images, pair_folders
from cosegnet.devices import pick_device
from cosegnet.errors import InputError, UnreadableFileError
from cosegnet.footage import segment_images, segment_pairs
from cosegnet.forecast import Forecast
from cosegnet.pipeline import CoSegmenter
from cosegnet.segmentation import Segmentation
from cosegnet.views import VIEWS, ModelForRecording, View, Views

_SEED_KEYS = ("seed", "network", "cache_dir", "experiment")


def predict(
    inputs: Views[Path | None],
    out: Path,
    checkpoint: Path | None,
    save_flow: bool,
    overrides: Sequence[str],
) -> list[str]:
    """Returns a message for each file that had to be skipped."""
    _check_paths(inputs, out)
    if inputs.color and inputs.thermal:
        pairs = _pairs(Views(inputs.color, inputs.thermal))
        _check_only_masks_are_replaced(out, VIEWS, [pair.name for pair in pairs])
        skipped = _predict_pairs(pairs, out, checkpoint, save_flow, overrides)
    elif save_flow or checkpoint is None:
        raise InputError("one camera alone needs --checkpoint, and has no flow to save")
    else:
        view, path = next((view, path) for view in VIEWS if (path := inputs[view]))
        images = index_images(path) if path.is_dir() else {path.stem: path}
        if not images:
            raise InputError(f"{path} holds no images")
        _check_only_masks_are_replaced(out, [view], list(images))
        skipped = _predict_alone(images, view, out, _trained(checkpoint, overrides))
    print(f"masks: {out}")
    return skipped


def _check_paths(inputs: Views[Path | None], out: Path) -> None:
    if not any(inputs):
        raise InputError("give --color, --thermal or both")
    written = [(out / name).resolve() for name in (*VIEWS, "flow")]
    for path in filter(None, inputs):
        if not path.exists():
            raise InputError(f"{path} does not exist")
        source = path.resolve()
        if any(source.is_relative_to(to) or to.is_relative_to(source) for to in written):
            raise InputError(f"--out {out} would mix masks with the images in {path}")


def _check_only_masks_are_replaced(out: Path, views: Sequence[View], names: list[str]) -> None:
    for path in (out / view / f"{name}.png" for view in views for name in names):
        with suppress(UnreadableFileError):  # absent, or left half written
            pixels = read_pixels(path)
            if pixels.ndim != 2 or ((pixels != 0) & (pixels != 255)).any():
                raise InputError(f"{path} is not a mask and would be replaced; change --out")


def _pairs(inputs: Views[Path]) -> list[Pair]:
    if inputs.color.is_dir() != inputs.thermal.is_dir():
        raise InputError(f"{inputs.color} and {inputs.thermal} must be two files or two folders")
    return pair_folders(inputs) if inputs.color.is_dir() else [Pair(inputs.color.stem, inputs)]


def _trained(checkpoint: Path, overrides: Sequence[str]) -> CoSegmenter:
    refuse_other_keys(overrides, ("device", *STAGE_KEYS), "predict with a checkpoint")
    device = run_settings(overrides).device if overrides else "auto"
    return CoSegmenter.from_checkpoint(Checkpoint.load(checkpoint), overrides, device)


def _predict_pairs(
    pairs: list[Pair], out: Path, checkpoint: Path | None, save_flow: bool, overrides: Sequence[str]
) -> list[str]:
    seed_for = None
    if checkpoint:
        segmenter = _trained(checkpoint, overrides)
        reader = _reader(pairs, segmenter.settings.size)
    else:
        segmenter, reader, seed_for = _seeded(pairs, overrides)
    out.mkdir(parents=True, exist_ok=True)
    forecast = Forecast(len(pairs), out)
    for pair, segmentation in segment_pairs(segmenter, reader, pairs, "predicting", seed_for):
        files = [out / view / f"{pair.name}.png" for view in VIEWS]
        for view, path in zip(VIEWS, files, strict=True):
            write_mask(path, segmentation.full_mask(view))
        if save_flow:
            files.append(out / "flow" / f"{pair.name}.npz")
            _write_flow(files[-1], segmentation)
        forecast.wrote(files)
    return reader.skipped


def _reader(pairs: list[Pair], size: int) -> PairReader:
    reader = PairReader(size)
    reader.require_readable(pairs)
    return reader


def _seeded(
    pairs: list[Pair], overrides: Sequence[str]
) -> tuple[CoSegmenter, PairReader, ModelForRecording]:
    from cosegnet.pretrained import starting_network
    from cosegnet.seeds.factory import Seeds

    refuse_other_keys(overrides, ("device", *_SEED_KEYS, *STAGE_KEYS), "predict")
    settings = run_settings(overrides)
    device = pick_device(settings.device)
    reader = _reader(pairs, settings.size)
    seed_for = Seeds(settings.seed, settings.cache_dir, device).for_footage(pairs, reader)
    if settings.descriptor.name != "trunk":  # the network goes unused, so download nothing for it
        settings.network = replace(settings.network, weights=None)
    network = starting_network(settings.network).to(device).eval()
    return CoSegmenter.assemble(settings, network), reader, seed_for


def _predict_alone(
    images: dict[str, Path], view: View, out: Path, segmenter: CoSegmenter
) -> list[str]:
    reader = PairReader(segmenter.settings.size)
    forecast = Forecast(len(images), out)
    for name, probability in segment_images(segmenter, reader, images, view):
        write_mask(path := out / view / f"{name}.png", probability > 0.5)
        forecast.wrote([path])
    if len(reader.skipped) == len(images):
        raise InputError(f"no readable image among {len(images)}")
    return reader.skipped


def _write_flow(path: Path, segmentation: Segmentation) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(
        path,
        flow_color_to_thermal=segmentation.full_flow("color"),
        flow_thermal_to_color=segmentation.full_flow("thermal"),
        color_valid=segmentation.full_valid("color"),
        thermal_valid=segmentation.full_valid("thermal"),
    )
