"""All the mixtures and stacked classifiers of one training set."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cosegnet.baseline.mixtures import CellModel, fit_cell
from cosegnet.baseline.samples import Samples
from cosegnet.baseline.stacking import (
    Parameters,
    choose_parameters,
    fit_learner,
    naive_fusion,
    vote,
)
from cosegnet.baseline.tags import OBJECT, SUBJECT, UNKNOWN
from cosegnet.core.errors import InputError
from cosegnet.core.settings import BaselineSettings


def check_trainable(samples: Samples, sequences: int) -> None:
    """Each level of leaving a sequence out must still leave both kinds of region."""
    for tag, kind in ((SUBJECT, "people"), (OBJECT, "objects")):
        if (count := len(np.unique(samples.sequences[samples.tags == tag]))) < sequences:
            raise InputError(
                f"the baseline needs regions that are {kind} in {sequences} sequences or more, and "
                f"depth shows them in {count}"
            )


@dataclass(frozen=True)
class Classifier:
    cells: dict[str, list[CellModel]]
    parameters: dict[str, Parameters]  # for each stacked classifier
    # What those are fitted to: the training regions' confidences, each from when it was left out.
    stacked: np.ndarray
    is_subject: np.ndarray
    seed: int

    @classmethod
    def fit(cls, training: Samples, settings: BaselineSettings, seed: int) -> Classifier:
        """On the subjects and objects and their mirror images. Unknown regions are left out."""
        check_trainable(training, sequences=2)
        known = training[training.tags != UNKNOWN]
        is_subject, sequences = (known.tags == SUBJECT).repeat(2), known.sequences.repeat(2)
        cells: dict[str, list[CellModel]] = {name: [] for name in known.descriptors}
        columns = []
        for name, values in known.descriptors.items():
            for vectors in values.reshape(-1, *values.shape[2:]).swapaxes(0, 1):
                model, unseen = fit_cell(vectors, is_subject, sequences, settings.mixtures, seed)
                cells[name].append(model)
                columns.append(unseen)
        stacked = np.column_stack(columns)
        parameters: dict[str, dict[str, Any]] = {
            name: choose_parameters(
                name, settings.grids[name], stacked, is_subject, sequences, seed
            )
            for name in settings.fusions
        }
        return cls(cells, parameters, stacked, is_subject, seed)

    def confidences(self, descriptors: dict[str, np.ndarray]) -> np.ndarray:
        """(N, descriptors, cells), for the regions as they are."""
        each = [
            [m.confidence(m.standardised(descriptors[name][:, 0, i])) for i, m in enumerate(models)]
            for name, models in self.cells.items()
        ]
        return np.transpose(each, (2, 0, 1))

    def decide(self, descriptors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Whether each region is a person, by each descriptor and each fusion."""
        confidences = self.confidences(descriptors)
        decisions = {name: vote(confidences[:, i]) for i, name in enumerate(self.cells)}
        decisions["naive"] = naive_fusion(confidences)
        count = len(confidences)
        for name, learner in self._learners.items():
            decisions[name] = (
                learner.predict(confidences.reshape(count, -1)) if count else np.zeros(0, bool)
            )
        return decisions

    @cached_property
    def _learners(self) -> dict[str, Any]:
        return {
            name: fit_learner(name, parameters, self.stacked, self.is_subject, self.seed)
            for name, parameters in self.parameters.items()
        }
