"""The baseline's whole experiment: describe, cross-validate, score, plot, and fit on everything."""

import json
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import yaml

from cosegnet.baseline.classifier import Classifier
from cosegnet.baseline.figures import overlap_table, regions_picture, write_figures
from cosegnet.baseline.protocol import Decisions, out_of_fold
from cosegnet.baseline.scenes import load_scenes
from cosegnet.baseline.scoring import score
from cosegnet.baseline.storage import Baseline
from cosegnet.baseline.store import Store
from cosegnet.baseline.tags import OBJECT, SUBJECT, UNKNOWN
from cosegnet.caching import cache_folder, digest
from cosegnet.data.decoding import write_image
from cosegnet.data.layouts import Root
from cosegnet.data.pairs import spread
from cosegnet.data.reader import PairReader
from cosegnet.data.sources import data_root
from cosegnet.errors import InputError
from cosegnet.files import check_apart, replacing
from cosegnet.polarity import reading_for
from cosegnet.registration.storage import load_calibration
from cosegnet.settings import RunSettings
from cosegnet.threads import worker_count

FORMAT_VERSION = 1
_HEADER = "# cosegnet baseline folder, format version"
_ENTRIES = ("folds", "figures", "overlays", "baseline.npz", "metrics.json", "config.yaml")
_OVERLAYS = 24


@dataclass(frozen=True)
class CrossValidation:
    store: Store
    decisions: Decisions


def run_baseline(settings: RunSettings) -> list[str]:
    """Returns a message for each file that had to be skipped."""
    folder, fusions = Path(settings.run_dir or "runs/baseline"), settings.baseline.fusions
    root = data_root(settings.data, cache_folder(settings.cache_dir))
    reader = PairReader(settings.size, reading_for(settings.thermal))
    found = cross_validate(settings, root, folder, reader)
    samples = found.store.samples
    decisions = found.decisions | {"all_regions": np.ones(len(samples), bool)}
    metrics = score(found.store, decisions, settings.baseline.hog_svm, reader)
    kinds = {"subject": SUBJECT, "object": OBJECT, "unknown": UNKNOWN}
    counts = {name: int((samples.tags == kind).sum()) for name, kind in kinds.items()}
    record = {
        "format_version": FORMAT_VERSION,
        **metrics,
        "regions": counts,
        "skipped": reader.skipped,
    }
    (folder / "metrics.json").write_text(json.dumps(record, indent=2) + "\n")
    write_figures(metrics, fusions, folder / "figures")
    for frame in spread(found.store.frames, _OVERLAYS):
        picture = regions_picture(frame, decisions[fusions[0]][frame.regions], reader.thermal)
        write_image(folder / "overlays" / f"{frame.pair.name}.jpg", picture)
    print(overlap_table(metrics), flush=True)
    if not (model := folder / "baseline.npz").exists():
        only_main = replace(settings.baseline, fusions=fusions[:1])
        classifier = Classifier.fit(samples, only_main, settings.random_seed)
        Baseline(classifier, settings.baseline.regions).save(model)
    print(f"model: {model}\nplots: {folder / 'figures'}\npictures: {folder / 'overlays'}")
    return reader.skipped


def cross_validate(
    settings: RunSettings, root: Root, folder: Path, reader: PairReader
) -> CrossValidation:
    """Goes on from the folds that `folder` holds, if they are of the same data and settings."""
    if not isinstance(root, Path):
        raise InputError("the baseline needs data.root, with depth and masks beside the images")
    scenes = load_scenes(root, settings.calibration, settings.baseline.background_frames)
    recordings = [scene.recording for scene in scenes]
    for recording in recordings:
        load_calibration(recording.calibration)
    entries = [folder / name for name in _ENTRIES]
    inputs = [r.calibration for r in recordings] + [r.depths[r.pairs[0]].parent for r in recordings]
    check_apart(inputs, entries)
    earlier = _first_line(folder / "config.yaml")
    if not earlier.startswith(_HEADER) and (taken := [path for path in entries if path.exists()]):
        raise InputError(f"run_dir: {taken[0]} is in the way, and is not from a baseline run")
    store = Store.build(scenes, settings.baseline, reader, cache_folder(settings.cache_dir))
    inputs_digest = digest([store.fingerprint, f"{settings.baseline} {settings.random_seed}"])
    header = f"{_HEADER} {FORMAT_VERSION}; inputs {inputs_digest[:16]}\n"
    if earlier and earlier != header and not settings.overwrite:
        raise InputError(
            f"run_dir: {folder} holds a run of other settings or data; add overwrite=true"
        )
    for path in filter(Path.exists, entries if settings.overwrite else ()):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    with replacing(folder / "config.yaml") as unfinished:
        text = yaml.safe_dump(asdict(settings), sort_keys=False, allow_unicode=True)
        unfinished.write_text(header + text, encoding="utf-8")
    arguments = settings.baseline, settings.random_seed, folder / "folds", worker_count()
    return CrossValidation(store, out_of_fold(store.samples, *arguments))


def _first_line(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.readline(200)
