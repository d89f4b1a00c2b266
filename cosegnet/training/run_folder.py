"""The folder that a training run writes; `docs/files.md` describes it."""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import yaml

from cosegnet.data.pairs import Dataset
from cosegnet.errors import InputError
from cosegnet.evaluation.report import report_page
from cosegnet.files import replacing
from cosegnet.settings import RunSettings
from cosegnet.training.labels import LabelStore

FORMAT_VERSION = 1
_HEADER = "# cosegnet run folder, format version"
_ENTRIES = (
    "model.ckpt",
    "metrics.json",
    "split.json",
    "report.html",
    "review.csv",
    "labels",
    "rounds",
    "evaluation",
    "wandb",
    "config.yaml",  # last, so that a folder that is half cleared is still known as a run
)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def checkpoint(self) -> Path:
        return self.path / "model.ckpt"

    @property
    def final_labels(self) -> Path:
        return self.path / "labels"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def review(self) -> Path:
        return self.path / "review.csv"

    @property
    def spool(self) -> Path:
        """Decoded video frames, only while the run lasts."""
        return self.path / "rounds" / "frames"

    @property
    def entries(self) -> list[Path]:
        """All that a run writes, and that overwriting it removes."""
        return [self.path / name for name in _ENTRIES]

    def round_checkpoint(self, number: int) -> Path:
        return self._round(number) / "model.ckpt"

    def round_labels(self, number: int) -> LabelStore:
        return LabelStore(self._round(number) / "labels")

    def round_guesses(self, number: int) -> LabelStore:
        """Each view's own probabilities, before fusion."""
        return LabelStore(self._round(number) / "unfused")

    def round_overlays(self, number: int) -> Path:
        return self._round(number) / "overlays"

    def check_free(self, overwrite: bool) -> None:
        """Refuse to lose anything that the user has not given up."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"run_dir: {self.path} is not a folder")
        if not (taken := self._existing()):
            return
        config = self.path / "config.yaml"
        if not (config.is_file() and config.read_bytes().startswith(_HEADER.encode())):
            raise InputError(f"run_dir: {taken[0]} is in the way, and is not from a cosegnet run")
        if not overwrite:
            raise InputError(f"run_dir: {self.path} holds a run; add overwrite=true to replace it")

    def start(self, settings: RunSettings, dataset: Dataset) -> None:
        for entry in self._existing():
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()
        self.path.mkdir(parents=True, exist_ok=True)
        config = yaml.safe_dump(asdict(settings), sort_keys=False, allow_unicode=True)
        self._write("config.yaml", f"{_HEADER} {FORMAT_VERSION}\n{config}")
        train, scored = dataset.train, [item.pair for item in dataset.scored]
        self._write_json("split.json", train=[p.name for p in train], test=[p.name for p in scored])

    def write_results(self, rounds: list[dict[str, Any]], skipped: list[str]) -> None:
        self._write_json("metrics.json", rounds=rounds, skipped=skipped)
        overlays = [self.round_overlays(record["round"]) for record in rounds]
        config = (self.path / "config.yaml").read_text(encoding="utf-8")
        self._write(self.report.name, report_page(rounds, overlays, config))

    def _round(self, number: int) -> Path:
        return self.path / "rounds" / str(number)

    def _existing(self) -> list[Path]:
        return [entry for entry in self.entries if entry.exists()]

    def _write_json(self, name: str, **values: Any) -> None:
        self._write(name, json.dumps({"format_version": FORMAT_VERSION, **values}, indent=2) + "\n")

    def _write(self, name: str, text: str) -> None:
        with replacing(self.path / name) as unfinished:
            unfinished.write_text(text, encoding="utf-8", errors="backslashreplace")
