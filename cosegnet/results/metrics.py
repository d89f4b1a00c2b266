"""Person IoU in percent: counted first, then reduced by a named rule."""

from dataclasses import dataclass, field

import numpy as np

# As a share of the image. Without it, a stray speck would be the worst mismatch there can be.
_SMALL_AREA = 0.002


def mismatch(a: np.ndarray, b: np.ndarray) -> float:
    """How far two masks differ, in percent: about 100 less their IoU, and 0 if both are empty."""
    return float(100 * np.count_nonzero(a ^ b) / (np.count_nonzero(a | b) + _SMALL_AREA * a.size))


@dataclass
class Overlap:
    """Intersection and union counts, one of each for every image.

    >>> overlap = Overlap()
    >>> overlap.add(np.array([True, False, False]), np.array([True, True, True]))
    >>> overlap.add(np.array([True]), np.array([True]))
    >>> overlap.pooled(), round(overlap.per_image(), 1)
    (50.0, 66.7)
    """

    intersections: list[int] = field(default_factory=list)
    unions: list[int] = field(default_factory=list)

    def add(self, predicted: np.ndarray, truth: np.ndarray) -> None:
        self.intersections.append(int(np.count_nonzero(predicted & truth)))
        self.unions.append(int(np.count_nonzero(predicted | truth)))

    def extend(self, other: Overlap) -> None:
        self.intersections += other.intersections
        self.unions += other.unions

    def pooled(self) -> float:
        """Over all pixels at once. With nobody there and nobody found, it is 100."""
        return 100 * sum(self.intersections) / sum(self.unions) if any(self.unions) else 100.0

    def per_image(self) -> float:
        """The mean over images, leaving out those with nobody there and nobody found."""
        counts = zip(self.intersections, self.unions, strict=True)
        ratios = [shared / either for shared, either in counts if either]
        return 100 * sum(ratios) / len(ratios) if ratios else 100.0
