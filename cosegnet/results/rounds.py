"""What a finished round of training leaves to look at."""

from dataclasses import dataclass

from cosegnet.results.samples import Sample
from cosegnet.results.scoring import Scores


@dataclass(frozen=True)
class RoundRecord:
    """One entry of `metrics.json`; `docs/files.md` defines the fields."""

    round: int
    seconds: float
    agreement: float
    valid_flow: float
    scores: Scores
    data_wait: float | None = None


@dataclass(frozen=True)
class RoundDetails:
    losses: list[float]  # of each pass
    regular: list[Sample]  # the same pairs in every round
    worst: list[Sample]
