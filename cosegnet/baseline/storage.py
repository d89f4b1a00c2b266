"""A fitted baseline as plain arrays and JSON, so that opening one runs no code.

scikit-learn has no format that lasts across versions, so the stacked classifier is stored as its
parameters and its training vectors, and fitted again when it is used.
"""

import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np

from cosegnet.baseline.classifier import Classifier
from cosegnet.baseline.descriptors import CELLS, LENGTHS
from cosegnet.baseline.mixtures import CellModel
from cosegnet.core.errors import InputError
from cosegnet.core.files import check_version, replacing
from cosegnet.core.settings import RegionSettings

FORMAT, FORMAT_VERSION = "cosegnet-baseline", 1


@dataclass(frozen=True)
class Baseline:
    classifier: Classifier
    regions: RegionSettings

    def save(self, path: Path) -> None:
        fitted = self.classifier
        header = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "regions": asdict(self.regions),
            "parameters": fitted.parameters,
            "seed": fitted.seed,
        }
        arrays = {"stacked": fitted.stacked, "is_subject": fitted.is_subject}
        for name, models in fitted.cells.items():
            for cell, model in enumerate(models):
                arrays |= {f"{name}.{cell}.{key}": value for key, value in vars(model).items()}
                arrays[f"{name}.{cell}.spread"] = np.array(model.spread)  # unread, but in format 1
        with replacing(path) as unfinished:
            np.savez_compressed(unfinished, allow_pickle=False, header=json.dumps(header), **arrays)

    @classmethod
    def load(cls, path: Path) -> Baseline:
        try:
            with np.load(path, allow_pickle=False) as file:
                header = json.loads(str(file["header"]))
                check_version(path, header["format_version"], FORMAT_VERSION)
                cells = {
                    name: [
                        CellModel(*(file[f"{name}.{cell}.{key.name}"] for key in fields(CellModel)))
                        for cell in range(CELLS)
                    ]
                    for name in LENGTHS
                }
                training = file["stacked"], file["is_subject"]
            classifier = Classifier(cells, header["parameters"], *training, header["seed"])
            return cls(classifier, RegionSettings(**header["regions"]))
        except zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError:
            raise InputError(f"{path} is damaged or not a fitted baseline") from None
