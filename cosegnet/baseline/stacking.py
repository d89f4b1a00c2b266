"""Deciding from the cells' confidences: by vote, or by a classifier stacked on them (4.4, 4.5)."""

import warnings
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC

Grid = dict[str, list[Any]]
Parameters = dict[str, Any]

_LEARNERS: dict[str, Callable[..., Any]] = {
    "random_forest": lambda trees, depth, share: RandomForestClassifier(
        int(trees), max_depth=int(depth), max_features=float(share)
    ),
    "adaboost": lambda stumps: AdaBoostClassifier(n_estimators=int(stumps)),
    "mlp": lambda neurons: MLPClassifier((int(neurons),), "logistic", solver="lbfgs", max_iter=100),
    "svm_linear": lambda c: LinearSVC(C=c),
    "svm_rbf": lambda c, gamma: SVC(C=c, gamma=gamma),
}
_COARSE_STEP = 3
# The search fits hundreds of classifiers, and a kernel machine's cost grows with the square.
_MOST_IN_SEARCH = 4000


def vote(confidences: np.ndarray) -> np.ndarray:
    """Equations 9 to 12 for (N, cells): the majority, and in a draw the surer side.

    >>> vote(np.array([[1, 1, 1, -9], [1, 1, -1, -2]])).tolist()
    [True, False]
    """
    margin = np.sign(confidences).sum(axis=1)
    # In a draw both means are over as many cells, so their sums decide alike.
    return np.where(margin == 0, confidences.sum(axis=1) > 0, margin > 0)


def naive_fusion(confidences: np.ndarray) -> np.ndarray:
    """The vote on each cell's mean over the descriptors, for (N, descriptors, cells)."""
    return vote(confidences.mean(axis=1))


def fit_learner(
    name: str, parameters: Parameters, stacked: np.ndarray, is_subject: np.ndarray, seed: int
) -> Any:
    """`stacked` is equation 13's (N, 16) confidences."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return _LEARNERS[name](**parameters).set_params(random_state=seed).fit(stacked, is_subject)


def choose_parameters(
    name: str,
    grid: Grid,
    stacked: np.ndarray,
    is_subject: np.ndarray,
    sequences: np.ndarray,
    seed: int,
) -> Parameters:
    """Those that are right most often on sequences left out, one at a time."""
    if len(stacked) > _MOST_IN_SEARCH:
        some = np.random.default_rng(seed).choice(len(stacked), _MOST_IN_SEARCH, replace=False)
        stacked, is_subject, sequences = stacked[some], is_subject[some], sequences[some]

    def right(parameters: Parameters) -> float:
        count = 0
        for out in (sequences == sequence for sequence in np.unique(sequences)):
            if np.ptp(is_subject[~out].astype(int)):
                learner = fit_learner(name, parameters, stacked[~out], is_subject[~out], seed)
                count += int((learner.predict(stacked[out]) == is_subject[out]).sum())
        return count

    return coarse_to_fine(grid, right)


def coarse_to_fine(grid: Grid, score: Callable[[Parameters], float]) -> Parameters:
    """Every third value of each parameter, and then the best one's neighbours along each."""

    def at(indices: tuple[int, ...]) -> Parameters:
        return {name: values[i] for (name, values), i in zip(grid.items(), indices, strict=True)}

    rated = cache(lambda indices: score(at(indices)))
    lengths = [len(values) for values in grid.values()]
    best = max(product(*(range(n - 1, -1, -_COARSE_STEP) for n in lengths)), key=rated)
    for axis, length in enumerate(lengths):
        around = range(
            max(best[axis] - _COARSE_STEP + 1, 0), min(best[axis] + _COARSE_STEP, length)
        )
        best = max([best, *((*best[:axis], i, *best[axis + 1 :]) for i in around)], key=rated)
    return at(best)
