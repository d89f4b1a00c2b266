"""`evaluate`: score one checkpoint on a folder that has masks or boxes."""

from collections.abc import Sequence
from pathlib import Path

from cosegnet.core.config import STAGE_KEYS, override_key, refuse_other_keys
from cosegnet.core.errors import InputError
from cosegnet.core.files import check_apart, write_json
from cosegnet.core.ledger import Ledger
from cosegnet.core.settings import RunSettings
from cosegnet.data.io.video import file_of
from cosegnet.data.pairing.layouts import scoring_set
from cosegnet.data.pairing.pairer import Pairer
from cosegnet.data.sources import data_root
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.inference.recordings import reader_for
from cosegnet.inference.scored import ScoredFootage
from cosegnet.inference.segmenter import CoSegmenter
from cosegnet.results.gallery import Gallery
from cosegnet.results.scoring import check_masks, score, score_table
from cosegnet.training.distributed import World

FORMAT = "cosegnet-evaluation"
FORMAT_VERSION = 1
_KEYS = (
    "checkpoint",
    "data",
    "sync",
    "calibration",
    "run_dir",
    "overwrite",
    "device",
    "cache_dir",
    "experiment",
    *STAGE_KEYS,
)
_MAX_OVERLAYS = 100


def evaluate(settings: RunSettings, overrides: Sequence[str], world: World) -> list[str]:
    """Print and save the scores. Returns a message for each file that had to be skipped."""
    refuse_other_keys(overrides, _KEYS, "evaluate")
    if settings.checkpoint is None:
        raise InputError("set checkpoint=RUN/model.ckpt")
    path = Path(settings.checkpoint)
    checkpoint = Checkpoint.load(path)
    segmenter = CoSegmenter.from_checkpoint(checkpoint, overrides, str(world.device))
    segmenter = segmenter.with_calibration(settings.calibration)
    root = world.one_first(lambda: data_root(settings))
    pairer = Pairer.for_run(settings, segmenter.settings.thermal.palette)
    dataset = scoring_set(
        root, settings.data.split, settings.data.test_frames, checkpoint.test_frames, pairer
    )
    check_masks(scored := dataset.scored)
    pairs = [item.pair for item in scored]
    # A preset's run_dir is where that preset trains.
    chosen = settings.run_dir if "run_dir" in map(override_key, overrides) else None
    out = Path(chosen) if chosen else path.parent / "evaluation"
    if (out / "config.yaml").exists():  # a training run, whose own metrics.json must survive
        out /= "evaluation"
    metrics, overlays, ledger = out / "metrics.json", out / "overlays", Ledger(out, "evaluate")
    gallery = Gallery(pairs, overlays, _MAX_OVERLAYS)
    check_apart({file_of(source) for pair in pairs for source in pair.paths}, [overlays])
    outputs = [metrics, *gallery.files.values()]
    world.on_leader(lambda: ledger.check(outputs, settings.overwrite, "overwrite=true"))
    # FLIR ADAS v2 gives a model only thermal frames to train on.
    is_lone = dataset.public_set and len(segmenter.views) == 1
    reader = reader_for(segmenter, pairs, dataset.only or (segmenter.views[0] if is_lone else None))
    reader.skipped.add(*pairer.unreadable)
    out.mkdir(parents=True, exist_ok=True)
    world.on_leader(lambda: ledger.remove_earlier(overlays))

    footage = ScoredFootage.of(pairs, dataset.scored_footage, reader).shared(world.share)
    found, names = footage.segment(segmenter, reader, "scoring"), footage.sequence_names
    with ledger.recording([overlays]):
        scores = world.merged(lambda: score(found, scored, reader, gallery, names)).scores()
    world.pool(reader.skipped)
    if not scores:
        labels = "mask" if any(scored[0].masks) else "box of a person"
        raise InputError(f"nothing to score: no {labels} in {root} can be used")
    if not world.leads:
        return []
    record = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "checkpoint": str(path),
        "round": checkpoint.round,
        "data": str(root),
        "scores": scores,
    }
    if dataset.public_set:
        record |= {"set": dataset.public_set, "split": dataset.split}
        print(f"{dataset.public_set}, {dataset.split}: {len(pairs)} pairs")
    with ledger.recording([metrics]):
        write_json(metrics, record)
    print(f"{score_table(scores)}\nscores: {metrics}\npictures: {overlays}")
    return list(reader.skipped)
