"""The forest that gives each pixel's probability of being on a person."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.tree import ExtraTreeClassifier
from tqdm import tqdm

from cosegnet.baseline.buys.features import DepthImage, Tree, features, random_offsets, walk
from cosegnet.baseline.buys.rendering import rendered_frames

_FEATURES, _CANDIDATES, _SMALLEST_LEAF = 256, 64, 4
_PIXELS, _POOL = 100, 800  # of each frame: those that are learned, and those they are drawn from
_PERSON_WEIGHT, _EASY_WEIGHT, _JUDGES = 3, 0.15, 3


class Budget(NamedTuple):
    trees: int
    frames: int  # to render

    @classmethod
    def of(cls, size: int, pairs: int) -> Budget:
        """
        >>> Budget.of(size=160, pairs=27)
        Budget(trees=6, frames=540)
        """
        return cls(min(max(math.isqrt(size) // 2, 1), 12), min(max(20 * pairs, 200), 1000))


def train(budget: Budget, seed: int) -> list[Tree]:
    """Each tree has its own features, and its own pixels of the same frames."""
    # A spawned stream is never that of a synthetic scene, whatever the two seeds are.
    (rng,) = np.random.default_rng(seed).spawn(1)
    rendering = rendered_frames(budget.frames, rng)
    frames = list(tqdm(rendering, "Buys et al.: rendering", budget.frames, unit="frame"))
    forest: list[Tree] = []
    for _ in tqdm(range(budget.trees), "Buys et al.: training", unit="tree"):
        offsets = random_offsets(_FEATURES, rng)
        values, labels = [], []
        for image, people in frames:
            pixels = _drawn_pixels(image, people, forest[-_JUDGES:], rng)
            values.append(features(image, pixels, offsets))
            labels.append(people[*pixels.T])
        forest.append(fit_tree(np.vstack(values), np.hstack(labels), offsets, rng))
    return forest


def fit_tree(
    values: np.ndarray, labels: np.ndarray, offsets: np.ndarray, rng: np.random.Generator
) -> Tree:
    """From the (N, F) features at `offsets`. Each split is the best of some random ones."""
    fitted = ExtraTreeClassifier(
        criterion="entropy",
        max_features=_CANDIDATES,
        min_samples_leaf=_SMALLEST_LEAF,
        random_state=int(rng.integers(2**32)),
    ).fit(np.asfortranarray(values), labels)
    nodes = fitted.tree_
    children = np.column_stack([nodes.children_left, nodes.children_right]).astype(np.int32)
    shares = nodes.value[:, 0] @ fitted.classes_
    return Tree(offsets[nodes.feature], nodes.threshold.copy(), children, shares)


def person_probability(forest: Sequence[Tree], image: DepthImage) -> np.ndarray:
    """(H, W) float32, with 0 where there is no reading."""
    pixels, probability = np.argwhere(image.metres), np.zeros_like(image.metres)
    probability[*pixels.T] = _mean_vote(forest, image, pixels)
    return probability


def _mean_vote(forest: Sequence[Tree], image: DepthImage, pixels: np.ndarray) -> np.ndarray:
    return np.mean([walk(tree, image, pixels) for tree in forest], axis=0)


def _drawn_pixels(
    image: DepthImage, people: np.ndarray, judges: Sequence[Tree], rng: np.random.Generator
) -> np.ndarray:
    """Mostly those that earlier trees get wrong, since walls and floors are soon learned."""
    pool = rng.integers(people.size, size=_POOL)
    pool = pool[image.metres.take(pool) > 0]
    pixels, truth = np.column_stack(np.unravel_index(pool, people.shape)), people.take(pool)
    weights = np.where(truth, _PERSON_WEIGHT, 1.0)
    if judges:
        weights *= _EASY_WEIGHT + abs(_mean_vote(judges, image, pixels) - truth)
    # The first to arrive in an exponential race are a weighted draw without replacement.
    return pixels[np.argsort(rng.exponential(1 / weights))[:_PIXELS]]
