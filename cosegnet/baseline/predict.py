"""`predict` with a fitted baseline."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from cosegnet.baseline.classifier import Classifier
from cosegnet.baseline.extraction import Described, Extractor
from cosegnet.baseline.polarity import settled_by_regions
from cosegnet.baseline.scenes import Recording, usual_background_frames
from cosegnet.baseline.storage import Baseline
from cosegnet.core.config import override_key, refuse_other_keys, run_settings
from cosegnet.core.errors import InputError
from cosegnet.core.people import People
from cosegnet.core.settings import BaselineSettings
from cosegnet.core.views import VIEWS, Views
from cosegnet.data.io.depth import depth_files
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairing.pairer import Pairer
from cosegnet.data.pairs import Pair, by_recording
from cosegnet.method.people.id_maps import without_specks
from cosegnet.registration.storage import FILE_NAME
from cosegnet.results.export.outputs import CameraFrame, Destination, writing
from cosegnet.results.frame_index import index_path

logger = logging.getLogger(__name__)

_KEYS, _BACKGROUND = ("calibration", "thermal", "crop", "sync"), "baseline.background_frames"
_FEWEST_FRAMES = 2


def predict_baseline(
    inputs: Views[Path | None],
    depth: Path | None,
    to: Destination,
    model: Path,
    overrides: Sequence[str],
) -> list[str]:
    """Returns a message for each file that had to be skipped."""
    others = [override for override in overrides if override_key(override) != _BACKGROUND]
    refuse_other_keys(others, (*_KEYS, _BACKGROUND), "predict with the baseline")
    if not (inputs.color and inputs.thermal and depth) or "flow" in to.extras:
        raise InputError(
            "the baseline needs --color, --thermal and --depth folders, and has no flow"
        )
    settings, baseline = run_settings(overrides), Baseline.load(model)
    calibration = Path(settings.calibration or depth.parent / FILE_NAME)
    if not calibration.is_file():
        raise InputError(
            f"the baseline needs calibration=FILE, from `cosegnet calibrate`; not {calibration}"
        )
    to.check_apart_from([*inputs, depth, calibration])
    pairer = Pairer.for_run(settings, settings.thermal.palette)
    pairs = pairer.pair_paths(Views(inputs.color, inputs.thermal))
    depths = depth_files(pairs, depth)
    plan = to.check_free_for(pairs)
    reader = replace(
        PairReader.for_run(settings, pairer.unreadable), keeps_full_size=bool(to.formats)
    )
    recordings = [
        Recording(part, depth, depths, calibration, _background_frames(part, settings.baseline))
        for part in by_recording(pairs).values()
    ]
    reader = settled_by_regions(recordings, baseline.regions, reader)
    index_path(to.folder).unlink(missing_ok=True)  # it describes the results that are now replaced
    with writing(to, plan) as outputs:
        for recording in recordings:
            part, name = recording.pairs, recording.pairs[0].recording
            extractor = Extractor(recording, baseline.regions, reader.profile_of(name))
            for pair, found in zip(
                part, tqdm(extractor.describe(part), name, len(part)), strict=True
            ):
                if not isinstance(found, Described):
                    reader.skipped.add(found)
                    continue
                # Only the extras show the images, which the extractor has not kept.
                images = reader.load(pair) if to.extras else ()
                frames = list(map(CameraFrame, VIEWS, pair.names, pair.paths, images, strict=False))
                outputs.write(pair.name, _people(found, baseline.classifier), frames)
    print(f"masks: {to.folder}")
    return list(reader.skipped)


def _people(found: Described, classifier: Classifier) -> People:
    """Each accepted region. Its score is the share of its mixtures that vote for a person."""
    (fusion,) = classifier.parameters
    accepted = np.flatnonzero(classifier.decide(found.descriptors)[fusion])
    scores = (classifier.confidences(found.descriptors) > 0).mean(axis=(1, 2))
    surest_first = accepted[np.argsort(-scores[accepted], stable=True)]
    ids = np.zeros(len(scores) + 1, np.int32)
    ids[surest_first + 1] = np.arange(len(accepted)) + 1
    maps = {view: without_specks(ids.take(found.labels[view])) for view in VIEWS}
    return People(maps, scores[surest_first])


def _background_frames(pairs: Sequence[Pair], settings: BaselineSettings) -> int:
    first = pairs[0].name
    if len(pairs) < _FEWEST_FRAMES:
        raise InputError(f"the baseline needs a recording that starts empty, not only {first}")
    count = settings.background_frames or usual_background_frames(len(pairs))
    logger.info("%s: the first %d frames are taken to be empty (%s)", first, count, _BACKGROUND)
    return count
