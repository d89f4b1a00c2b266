"""`inspect`: what would be paired and how it is read, before any long run. It loads no model."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from cosegnet.cli.rig_report import report_rigs
from cosegnet.core.config import run_settings
from cosegnet.core.errors import UnreadableFileError
from cosegnet.core.files import check_apart
from cosegnet.core.ledger import Ledger
from cosegnet.core.tables import write_table
from cosegnet.core.views import VIEWS, View
from cosegnet.data.io.decoding import write_image
from cosegnet.data.io.images import load_image
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairing.layouts import training_set
from cosegnet.data.pairing.pair_list import write_pair_list
from cosegnet.data.pairing.pairer import Pairer
from cosegnet.data.pairs import Pair, by_recording, spread
from cosegnet.data.public.finding import warn_of_held_out
from cosegnet.data.sources import data_root
from cosegnet.inference.teachers.user.labels import UserLabels
from cosegnet.results.scoring import check_masks

_UNPAIRED = ("camera", "file")
_FORM_SAMPLES = 24


def inspect(overrides: Sequence[str], out: Path | None, overwrite: bool = False) -> list[str]:
    """Takes `train`'s settings. Returns a message for each file that could not be read."""
    settings = run_settings(overrides)
    root = data_root(settings)
    out = out or Path(settings.run_dir or ".") / "inspect"
    paired, unpaired, picture = out / "pairs.csv", out / "unpaired.csv", out / "rig.png"
    outputs, ledger = [paired, unpaired, picture], Ledger(out, "inspect")
    if settings.data.pairs and Path(settings.data.pairs).resolve() == paired.resolve():
        outputs.remove(paired)  # the user is checking their edits to it
    ledger.check(outputs, overwrite or settings.overwrite)
    pairer = Pairer.for_run(settings, settings.thermal.palette)
    dataset = training_set(root, settings.data.train_frames, settings.data.test_frames, pairer)
    pairs, reader = dataset.train, PairReader.for_run(settings, pairer.unreadable, dataset.only)
    recordings = by_recording(pairs)
    check_apart(dataset.places, outputs)
    reader.require_readable(pairs)
    check_masks(dataset.scored)
    UserLabels.find(settings.seed, pairs, reader)

    if dataset.public_set:
        print(f"public set: {dataset.public_set}", *dataset.split_sizes, sep="\n")
    else:
        warn_of_held_out(pairs)
    kind = f"{dataset.only} frames" if dataset.only else "pairs"
    use = " to train on" if dataset.public_set else f"; {len(dataset.scored)} to score"
    print(f"{len(pairs)} {kind} in {len(recordings)} recording(s){use}")
    if stale := sum(pair.is_stale for pair in pairs):
        print(f"{stale} have a frozen or repeated thermal frame, and are not trained on")
    for view in reader.profile.views:
        print(f"{view}: {_forms(pairs, view, reader)}; {len(pairer.unpaired[view])} unpaired")
    drawn = None if dataset.only else report_rigs(pairs, reader, settings)
    with ledger.recording(outputs):
        if drawn is not None:
            write_image(picture, drawn)
        if paired in outputs:
            write_pair_list(paired, [] if dataset.only else pairs)
        write_table(unpaired, _UNPAIRED, ((v, str(p)) for v in VIEWS for p in pairer.unpaired[v]))
    ledger.remove_earlier(picture)
    if drawn is not None:
        print(f"picture: {picture}")
    print(f"lists: {paired}, {unpaired}")
    return list(reader.skipped)


def _forms(pairs: Sequence[Pair], view: View, reader: PairReader) -> str:
    forms: Counter[str] = Counter()
    for pair in spread(pairs, _FORM_SAMPLES):
        try:
            image, form = load_image(pair.paths[view], view, reader.profile)
        except UnreadableFileError as error:
            reader.skipped.add(error)
        else:
            forms[f"{image.shape[1]}x{image.shape[0]}, {form}"] += 1
    return "; ".join(f"{form} ({n} of {forms.total()} sampled)" for form, n in forms.most_common())
