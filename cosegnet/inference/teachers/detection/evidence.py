"""How much each look's word counts, learned from the footage with no labels.

A look that finds somebody speaks for them by its score. One that does not speaks against them
only as far as it usually sees people here, so that colour has no say by night.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from cosegnet.core.arrays import log_odds
from cosegnet.inference.teachers.detection.candidates import LOOKS, Candidate, Look

# A look, and whether it is too dark around the person for it.
type Condition = tuple[Look, bool]
type Finding = tuple[Candidate, list[Condition]]

_USUAL_RECALL: dict[Condition, float] = {
    ("inverted", False): 0.85,
    ("thermal", False): 0.5,
    ("color", False): 0.7,
    ("color", True): 0.3,
}
_PEOPLE_BEHIND_USUAL, _MOST_RECALL = 5, 0.9
_SURE, _SEEN = 0.97, 0.7
# The log-odds of a score that says nothing either way. A detector scores clutter higher from close
# up, or turned, than it does in the whole upright image.
_NEUTRAL, _NEUTRAL_CLOSER, _NEUTRAL_TURNED = 1.0, 2.0, 3.0
_MOST_AGAINST, _MOST_FOR = -2.0, 5.0


@dataclass(frozen=True)
class Weights:
    recalls: Mapping[Condition, float] = field(default_factory=_USUAL_RECALL.copy)

    @classmethod
    def learn(cls, candidates: Iterable[Finding]) -> Weights:
        """Each look's recall is its share of the people of whom another look is sure."""
        seen: dict[Condition, list[bool]] = {condition: [] for condition in _USUAL_RECALL}
        for candidate, conditions in candidates:
            for look, is_dark in () if candidate.surest.turns else conditions:
                if max(candidate.score(other) for other in LOOKS if other != look) > _SURE:
                    seen[look, is_dark].append(candidate.score(look) > _SEEN)

        def recall(condition: Condition) -> float:
            hits = sum(seen[condition]) + _PEOPLE_BEHIND_USUAL * _USUAL_RECALL[condition]
            return min(hits / (len(seen[condition]) + _PEOPLE_BEHIND_USUAL), _MOST_RECALL)

        return cls({condition: recall(condition) for condition in seen})

    def evidence(self, candidate: Candidate, conditions: list[Condition]) -> float:
        """The log-odds of a person, from the looks that have the place in view."""
        total = 0.0
        for condition in conditions:
            found = candidate.detections.get(condition[0])
            neutral = _NEUTRAL_TURNED if found and found.turns else _NEUTRAL
            least = np.log(1 - self.recalls[condition])
            total += max(_log_odds(found.score if found else 0) - neutral, least)
        return total

    def keenest(self, conditions: list[Condition]) -> Look:
        return max(conditions, key=self.recalls.__getitem__)[0]


def closer_evidence(score: float) -> float:
    return max(_log_odds(score) - _NEUTRAL_CLOSER, _MOST_AGAINST)


def _log_odds(score: float) -> float:
    return min(float(log_odds(np.float64(score))), _MOST_FOR + _NEUTRAL_CLOSER)
