"""The folder that a training run writes; `docs/files.md` describes it.

A round works only inside its own `rounds/N`. It counts once `metrics.json` lists it, and only then
do its results move to the top. So a run can be killed at any moment.
"""

import shutil
from dataclasses import asdict
from itertools import count, takewhile
from pathlib import Path

from cosegnet.core.errors import InputError
from cosegnet.core.files import (
    flush,
    read_json,
    remove_unfinished,
    replacing,
    write_json,
    write_text,
)
from cosegnet.core.folders import JobFolder
from cosegnet.core.ledger import RECORDS, Ledger, remove_empty
from cosegnet.results.counts import Timeline
from cosegnet.results.report import report_page
from cosegnet.results.rounds import RoundDetails, RoundRecord, is_finished, kept_round
from cosegnet.results.samples import Sample
from cosegnet.training.labels import IdStore, LabelStore

_METRICS_VERSION = 1
# W&B's own process writes these in a run's log folder, so they are known by name.
_WANDB_FILES = (
    *("run-*.wandb*", "logs/debug*.log", "files/media/**/*_*_*.*"),
    *("files/config.yaml", "files/wandb-*.json"),
)


class RoundFolder:
    def __init__(self, path: Path, ledger: Ledger) -> None:
        self.path, self._ledger = path, ledger
        self.checkpoint, self.snapshot = path / "model.ckpt", path / "snapshot.pt"
        self.labels = LabelStore(path / "labels")
        self.ids = IdStore(path / "ids")
        self.unfused = LabelStore(path / "unfused")  # each view's own probabilities
        self.masks, self.overlays = path / "masks", path / "overlays"
        self.preview = path / "preview"
        self.review, self._counts = path / "review.csv", path / "counts.json"

    def write_details(self, details: RoundDetails) -> None:
        write_json(self.path / "losses.json", details.losses)
        if details.counts:
            write_json(self._counts, list(map(asdict, details.counts)))
        for kind, samples in (("regular", details.regular), ("worst", details.worst)):
            for index, sample in enumerate(samples):
                sample.save(self._sample(kind, index))

    def losses(self) -> list[float]:
        path = self.path / "losses.json"
        return read_json(path) if path.exists() else []

    def details(self) -> RoundDetails:
        def samples(kind: str) -> list[Sample]:
            paths = (self._sample(kind, index) for index in count())
            return [Sample.load(path) for path in takewhile(Path.exists, paths)]

        stored = read_json(self._counts) if self._counts.exists() else []
        counts = [Timeline(**one) for one in stored]
        return RoundDetails(self.losses(), samples("regular"), samples("worst"), counts)

    def clear_results(self) -> None:
        """Remove what an attempt that was cut short had labelled, but not what it had learned."""
        remove_unfinished(self.path)
        for name in ("labels", "ids", "unfused", "masks", "overlays", "samples"):
            self._ledger.clear(self.path / name)

    def _sample(self, kind: str, index: int) -> Path:
        return self.path / "samples" / f"{kind}_{index}.npz"


class RunFolder(JobFolder):
    KIND, FORMAT_VERSION = "run", 2
    NAMES = (
        "metrics.json",
        "rounds",
        "model.ckpt",
        "labels",
        "review.csv",
        "report.html",
        "evaluation",
        "wandb",
        "split.json",
        "identity.json",
    )

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.checkpoint, self.report = path / "model.ckpt", path / "report.html"
        self.final_labels = path / "labels"
        self.frame_cache = path / RECORDS / "frames"  # decoded video, only while the run lasts

    def round(self, number: int) -> RoundFolder:
        return RoundFolder(self.path / "rounds" / str(number), self.ledger)

    def clear(self) -> None:
        self.remove_wandb_logs("*run-*")
        shutil.rmtree(self.frame_cache, ignore_errors=True)
        for index in (self.path / RECORDS).glob("frames-*.jsonl"):
            index.unlink()
        evaluation = Ledger(self.path / "evaluation", "evaluate")
        for name in ("metrics.json", "overlays"):
            evaluation.remove_earlier(evaluation.folder / name)
        evaluation.forget()
        super().clear()

    def remove_wandb_logs(self, pattern: str) -> None:
        logs = self.path / "wandb"
        for link in filter(Path.is_symlink, [logs / "latest-run", *logs.glob("debug*.log")]):
            link.unlink()
        for folder in logs.glob(pattern):
            for path in [path for files in _WANDB_FILES for path in folder.glob(files)]:
                path.unlink()
            remove_empty(folder)

    def results(self) -> tuple[list[RoundRecord], list[str]]:
        """The finished rounds, and the files that they skipped."""
        if not (path := self.path / "metrics.json").exists():
            return [], []
        metrics = read_json(path)
        try:
            return [RoundRecord(**record) for record in metrics["rounds"]], metrics["skipped"]
        except KeyError, TypeError:
            raise InputError(f"{path} is damaged") from None

    def is_cut_short(self) -> bool:
        records, _ = self.results()
        stored = self.stored_settings()
        is_short = not is_finished(
            records, stored.get("rounds", -1), stored.get("stop_early", False)
        )
        return is_short or not self._is_published(records)

    def commit(self, records: list[RoundRecord], skipped: list[str]) -> None:
        """Count the last of `records` as finished."""
        flush(self.round(records[-1].round).path)
        rounds = [asdict(record) for record in records]
        for record in (one for one in rounds if one["teacher_match"] is None):
            del record["teacher_match"]  # so that earlier releases' records stay as they are
        metrics = {"format_version": _METRICS_VERSION, "rounds": rounds, "skipped": skipped}
        write_json(self.path / "metrics.json", metrics)
        self.publish()

    def publish(self) -> None:
        """Bring the top of the folder up to the round that is kept, unless it is there."""
        remove_unfinished(self.path)
        records, skipped = self.results()
        if self._is_published(records):
            return
        self._write_report(records, skipped)
        self.ledger.clear(self.round(records[-1].round - 1).snapshot)
        if kept_round(records) is not records[-1]:
            return
        last, before = (
            self.round(records[-1].round),
            self.round(kept_round(records[:-1] or records).round),
        )
        if last.checkpoint.exists():
            with replacing(self.checkpoint, durable=True) as unfinished:
                shutil.copyfile(last.checkpoint, unfinished)
        # The earlier ones are put away, not removed: somebody may have corrected them.
        shelves = (before.review, before.masks) if len(records) > 1 else (None, None)
        _move_up(self.ledger, last.review, self.path / "review.csv", shelves[0])
        _move_up(self.ledger, last.masks, self.final_labels, shelves[1])
        for path in self.ledger.left_under(before.masks):  # older than the run, so of no round
            if not (place := self.final_labels / path.relative_to(before.masks)).exists():
                self.ledger.move(path, place)

    def _is_published(self, records: list[RoundRecord]) -> bool:
        if not records:
            return True
        if kept_round(records) is records[-1]:
            return not self.round(records[-1].round).masks.exists()
        return not self.round(records[-1].round - 1).snapshot.exists()

    def _write_report(self, records: list[RoundRecord], skipped: list[str]) -> None:
        losses = [loss for record in records for loss in self.round(record.round).losses()]
        name, config = self.path.resolve().name, self.config.read_text(encoding="utf-8")
        page = report_page(
            name, records, lambda number: self.round(number).details(), losses, skipped, config
        )
        write_text(self.report, page)


def _move_up(ledger: Ledger, new: Path, place: Path, shelf: Path | None) -> None:
    if new.exists():
        if shelf and place.exists():
            ledger.move(place, shelf)
        ledger.move(new, place)
