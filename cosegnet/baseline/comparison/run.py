"""`evaluate +experiment=compare`: scoring each method alike, beside the published figures."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from cosegnet.baseline.comparison import figures, table
from cosegnet.baseline.comparison.methods import Comparison, Masks
from cosegnet.baseline.comparison.rounds import other_rounds
from cosegnet.baseline.comparison.scoring import RoundRow, Scorer, headline
from cosegnet.baseline.figures import write_figure
from cosegnet.baseline.overlap import WIDTHS
from cosegnet.core.config import override_key
from cosegnet.core.errors import InputError
from cosegnet.core.files import write_json, write_text
from cosegnet.core.ledger import Ledger
from cosegnet.core.settings import RunSettings
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairing.layouts import scoring_set
from cosegnet.data.pairing.pairer import Pairer
from cosegnet.data.sources import data_root
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.inference.segmenter import CoSegmenter
from cosegnet.registration.storage import load_calibration
from cosegnet.results.scoring import check_masks

FORMAT, FORMAT_VERSION = "cosegnet-comparison", 1
_FILES = (
    *("metrics.json", "table.md", "table.csv", "table.tex"),
    *("figures/rounds.png", "figures/overlap.png", "figures/masks.png"),
)


def compare(settings: RunSettings, overrides: Sequence[str]) -> list[str]:
    """Returns a message for each file that had to be skipped."""
    if settings.seed.path:
        raise InputError("seed.path is a setting of train; give the comparison that checkpoint")
    folder = Path(settings.run_dir or "runs/compare")
    record, markdown, csv, latex, curve, overlap, sheet = files = [folder / n for n in _FILES]
    asked = [one for one in overrides if override_key(one) not in ("run_dir", "overwrite")]
    ledger = Ledger(folder, "compare", *sorted(asked))
    is_comparison = record.is_file() and FORMAT.encode() in record.read_bytes()
    if is_comparison and not (ledger.exists() or settings.overwrite):
        advice = "add overwrite=true to move it aside"
        raise InputError(f"run_dir: {folder} holds a comparison from another command; {advice}")
    ledger.check(files, settings.overwrite, "overwrite=true")

    def opened(checkpoint: Checkpoint) -> CoSegmenter:
        segmenter = CoSegmenter.from_checkpoint(checkpoint, overrides, settings.device)
        return segmenter.with_calibration(settings.calibration)

    path = Path(settings.checkpoint) if settings.checkpoint else None
    stored = Checkpoint.load(path) if path else None
    trained = opened(stored) if stored else None
    if settings.calibration:  # a bad file is an error, and not something that a method lacks
        load_calibration(Path(settings.calibration))
    root, data = data_root(settings), settings.data
    pairer = Pairer.for_run(settings, settings.thermal.palette)
    dataset = scoring_set(
        root, data.split, data.test_frames, stored.test_frames if stored else [], pairer
    )
    if dataset.only:
        raise InputError(f"the comparison needs pairs, and {dataset.split} of {root} has none")
    check_masks(scored := dataset.scored)
    reader = PairReader.for_run(settings, pairer.unreadable)
    others: dict[int, CoSegmenter] = {}
    for file in other_rounds(path) if path else ():
        try:
            checkpoint = Checkpoint.load(file)
            others[checkpoint.round] = opened(checkpoint)
        except InputError as error:  # it is only a point of the curve
            reader.skipped.add(error)
    scorer = Scorer(scored, reader)
    if not (pairs := list(scorer.truths)):
        raise InputError(f"nothing to score: no label in {root} can be used")
    comparison = Comparison(settings, root, pairs, dataset.scored_footage, reader, trained)
    rows = [scorer.row(method) for method in comparison.methods()]
    by_round: dict[int, Callable[[], Masks]] = {0: comparison.initial}
    by_round |= {number: partial(comparison.by_model, one) for number, one in others.items()}
    by_round |= {stored.round: comparison.final} if stored else {}
    rounds = [
        RoundRow(round=number, **scores)
        for number in sorted(by_round)
        if headline(scores := scorer.scores(by_round[number], f"round {number}"))
    ]
    contents = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "frames": [pair.name for pair in pairs],
        "methods": rows,
        "widths": WIDTHS,
        "rounds": rounds,
    }
    measures = table.OF_BOXES if scorer.has_boxes else table.OF_MASKS
    source = f"{root} ({dataset.public_set}, {dataset.split})" if dataset.public_set else root
    text = table.markdown(
        rows, measures, f"Measured on {len(pairs)} pairs of {source}, in percent."
    )
    with ledger.recording(files):
        write_json(record, contents)
        write_text(markdown, text)
        table.write_csv(rows, measures, csv)
        write_text(latex, table.latex(rows, measures))
        write_figure(figures.rounds_figure(rounds, rows, measures.titles[0]), curve)
        if scorer.has_boxes:
            ledger.clear(overlap)
        else:
            write_figure(figures.overlap_figure(rows), overlap)
        write_figure(figures.masks_figure(scorer, rows, reader), sheet)
    print(f"{text}table: {markdown}, also as .csv and .tex\nfigures: {sheet.parent}")
    return list(reader.skipped)
