"""A Gaussian mixture of the subjects for one cell and one descriptor (section 4.4)."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from cosegnet.core.settings import MixtureSettings

_REDUCED_FROM, _KEPT_VARIANCE = 100, 0.95  # only HOG is that long
# Histograms have bins that are always empty, in which any stray count would be impossible.
_VARIANCE_FLOOR = 1e-3
# Mixtures of a dozen components need no more, and the search fits thousands.
_MOST_SUBJECTS = 4000


@dataclass(frozen=True)
class CellModel:
    centre: np.ndarray  # (D,) and (d, D): the projection
    axes: np.ndarray
    weights: np.ndarray  # (k,), (k, d) and (k, d): the mixture
    means: np.ndarray
    variances: np.ndarray
    mean: float = 0.0  # of the training regions' log-likelihoods
    deviation: float = 1.0
    threshold: float = 0.0

    @property
    def spread(self) -> float:
        """The root mean square distance from the threshold, of standardised values."""
        return float(np.hypot(1, self.threshold))

    def log_likelihood(self, vectors: np.ndarray) -> np.ndarray:
        """(N,) for (N, D) vectors: in the most probable component, not in the whole mixture."""
        points, precisions = (vectors - self.centre) @ self.axes.T, 1 / self.variances
        squares = (
            np.square(points) @ precisions.T
            - 2 * points @ (self.means * precisions).T
            + (np.square(self.means) * precisions).sum(axis=1)
        )
        each = -(squares + np.log(2 * np.pi * self.variances).sum(axis=1)) / 2
        return each[np.arange(len(each)), (each + np.log(self.weights)).argmax(axis=1)]

    def standardised(self, vectors: np.ndarray) -> np.ndarray:
        return (self.log_likelihood(vectors) - self.mean) / self.deviation

    def confidence(self, standardised: np.ndarray) -> np.ndarray:
        """Above 0 for a subject."""
        return (standardised - self.threshold) / self.spread

    def standardised_on(self, vectors: np.ndarray) -> CellModel:
        values = self.log_likelihood(vectors)
        return replace(self, mean=float(values.mean()), deviation=float(values.std()) or 1.0)


def fit_cell(
    vectors: np.ndarray,
    is_subject: np.ndarray,
    sequences: np.ndarray,
    settings: MixtureSettings,
    seed: int,
) -> tuple[CellModel, np.ndarray]:
    """The model whose size, tolerance and threshold do best on sequences left out, one at a time,
    and each region's confidence from when it was left out.
    """
    tolerances = sorted(settings.tolerances, reverse=True)
    grid = list(product(settings.components, tolerances))
    unseen = np.empty((len(grid), len(vectors)))
    for sequence in np.unique(sequences):
        out = sequences == sequence
        models = _models(vectors[~out], is_subject[~out], settings.components, tolerances, seed)
        unseen[:, out] = [model.standardised(vectors[out]) for model in models]
    # A threshold needs no refit. Subjects and objects count equally, however many there are.
    worth = np.where(is_subject, 1 / is_subject.sum(), -1 / (~is_subject).sum())
    scores = np.array([(unseen > threshold) @ worth for threshold in settings.thresholds])
    best_threshold, best = np.unravel_index(scores.argmax(), scores.shape)
    size, tolerance = grid[best]
    *_, model = _models(
        vectors, is_subject, [size], [t for t in tolerances if t >= tolerance], seed
    )
    model = replace(model, threshold=settings.thresholds[best_threshold])
    return model, model.confidence(unseen[best])


def _models(
    vectors: np.ndarray,
    is_subject: np.ndarray,
    sizes: Sequence[int],
    tolerances: Sequence[float],
    seed: int,
) -> Iterator[CellModel]:
    """For each size, and within it each tolerance: a tighter one only carries the fit on."""
    subjects = vectors[is_subject]
    subjects = subjects[:: -(-len(subjects) // _MOST_SUBJECTS)].astype(np.float64)
    centre, axes = np.zeros(subjects.shape[1]), np.eye(subjects.shape[1])
    if subjects.shape[1] > _REDUCED_FROM:
        reduction = PCA(_KEPT_VARIANCE, svd_solver="covariance_eigh").fit(subjects)
        centre, axes = reduction.mean_, reduction.components_
    points = (subjects - centre) @ axes.T
    for size in sizes:
        mixture = GaussianMixture(
            min(size, len(points)),
            covariance_type="diag",
            reg_covar=_VARIANCE_FLOOR,
            init_params="k-means++",
            warm_start=True,
            random_state=seed,
        )
        for tolerance in tolerances:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                mixture.set_params(tol=tolerance).fit(points)
            fitted = mixture.weights_, mixture.means_, mixture.covariances_
            yield CellModel(centre, axes, *fitted).standardised_on(vectors)
