"""Leaving one sequence out at a time, in parallel. Each fold is kept, so a run can be resumed."""

import logging
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from cosegnet.baseline.classifier import Classifier
from cosegnet.baseline.samples import Samples
from cosegnet.core.files import replacing
from cosegnet.core.settings import BaselineSettings

logger = logging.getLogger(__name__)

Decisions = dict[str, np.ndarray]  # by each method, whether each region is a person


def run_fold(samples: Samples, sequence: int, settings: BaselineSettings, seed: int) -> Decisions:
    """The test sequence's regions are split off here, before anything is fitted or chosen."""
    is_test = samples.sequences == sequence
    return Classifier.fit(samples[~is_test], settings, seed).decide(samples[is_test].descriptors)


def out_of_fold(
    samples: Samples, settings: BaselineSettings, seed: int, folder: Path, workers: int
) -> Decisions:
    """Every region's decisions, by classifiers that never saw its sequence."""
    files = {int(number): folder / f"{number}.npz" for number in np.unique(samples.sequences)}
    missing = [number for number, file in files.items() if not file.exists()]
    if len(missing) < len(files):
        logger.info("%d of %d folds are done already", len(files) - len(missing), len(files))
    jobs = (
        delayed(_save_fold)(samples, number, settings, seed, files[number]) for number in missing
    )
    done = Parallel(min(workers, len(missing)) or 1, return_as="generator_unordered")(jobs)
    list(tqdm(done, "folds", len(missing), unit="fold", disable=not missing))
    decisions: Decisions = {}
    for number, file in files.items():
        with np.load(file) as kept:
            for method in kept:
                everywhere = decisions.setdefault(method, np.zeros(len(samples), bool))
                everywhere[samples.sequences == number] = kept[method]
    return decisions


def _save_fold(
    samples: Samples, sequence: int, settings: BaselineSettings, seed: int, file: Path
) -> None:
    decisions = run_fold(samples, sequence, settings, seed)
    with replacing(file) as unfinished:
        np.savez(unfinished, allow_pickle=False, **decisions)
