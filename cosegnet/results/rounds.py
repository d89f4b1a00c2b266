"""What a finished round of training leaves to look at."""

from collections.abc import Sequence
from dataclasses import dataclass

from cosegnet.results.counts import Timeline
from cosegnet.results.samples import Sample
from cosegnet.results.scoring import Scores

# Points of `teacher_match`. A later round has trained for longer, so within this it is preferred.
_NOISE = 3.0
_FAILED = 25.0
_LEAST_GAIN = 0.5


@dataclass(frozen=True)
class RoundRecord:
    """One entry of `metrics.json`; `docs/files.md` defines the fields."""

    round: int
    seconds: float
    agreement: float
    valid_flow: float
    scores: Scores
    data_wait: float | None = None
    teacher_match: float | None = None


def kept_round(records: Sequence[RoundRecord]) -> RoundRecord:
    """The last round that matches the teacher about as well as any before it."""
    kept, best = records[0], 0.0
    for record in records[1:]:
        if record.teacher_match is None or record.teacher_match >= best - _NOISE:
            kept, best = record, max(best, record.teacher_match or 0)
    return kept


def is_finished(records: Sequence[RoundRecord], rounds: int, stop_early: bool) -> bool:
    """Whether all `rounds` are done, or with `stop_early`, whether the last one added nothing."""
    if len(records) > rounds:
        return True
    signs = [(one.teacher_match or 0, one.agreement) for one in records[1:]]
    # Either sign alone is too noisy: the match rests on a few pairs.
    return (
        stop_early
        and len(signs) > 1
        and all(last < max(before) + _LEAST_GAIN for *before, last in zip(*signs, strict=True))
    )


def failure_note(records: Sequence[RoundRecord]) -> str:
    """A sentence for the user if even the kept round is poor, and else nothing."""
    match = kept_round(records).teacher_match
    if match is None or match >= _FAILED:
        return ""
    return (
        f"This run has probably failed: the model matches its teacher at an IoU of {match:.0f}. "
        "If round 0's pictures miss people, correct some frames (seed.path) or try another seed. "
        "If they are right, raise train.steps."
    )


@dataclass(frozen=True)
class RoundDetails:
    losses: list[float]  # of each pass
    regular: list[Sample]  # the same pairs in every round
    worst: list[Sample]
    counts: Sequence[Timeline] = ()
