"""Segmenting the pairs that have true masks as `predict` would, with the frames around them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairs import Pair
from cosegnet.data.sequences import sequences
from cosegnet.inference.recordings import segment_pairs
from cosegnet.inference.segmentation import Segmentation
from cosegnet.inference.segmenter import CoSegmenter
from cosegnet.inference.tracking import tracked_pairs

logger = logging.getLogger(__name__)

# Frames before a sequence's first mask and after its last. The tracker remembers no more.
_MARGIN = 120
_MOST_UNSCORED = 20_000


@dataclass(frozen=True)
class ScoredFootage:
    scored: frozenset[Pair]
    singles: Sequence[Pair]  # segmented by themselves
    followed: Sequence[Sequence[Pair]]  # sequences, with their frames that are not scored

    @classmethod
    def of(
        cls,
        scored: Sequence[Pair],
        footage: Sequence[Pair],
        reader: PairReader,
        most_unscored: int = _MOST_UNSCORED,
    ) -> ScoredFootage:
        """Follows sequences, the cheapest first, until that has cost `most_unscored` frames."""
        wanted, recordings = frozenset(scored), {pair.recording for pair in scored}
        footage = [pair for pair in footage if pair.recording in recordings]
        runs = []
        for run in sequences(footage, reader):
            if places := [place for place, pair in enumerate(run) if pair in wanted]:
                part = run[max(places[0] - _MARGIN, 0) : places[-1] + _MARGIN + 1]
                runs.append((len(part) - len(places), part))
        kept: set[Pair] = set()
        for unscored, part in sorted(runs, key=lambda run: run[0]):
            if (most_unscored := most_unscored - unscored) >= 0:
                kept.update(part)
        followed = [part for _, part in runs if part[0] in kept]
        if dear := len(runs) - len(followed):
            logger.info("%d sequence(s) have too few masks to be scored with tracking", dear)
        return cls(wanted, [pair for pair in scored if pair not in kept], followed)

    def shared(self, share: Callable[[Sequence[Any]], Sequence[Any]]) -> ScoredFootage:
        """One process's part, in which every sequence is whole."""
        return replace(self, singles=share(self.singles), followed=share(self.followed))

    @property
    def sequence_names(self) -> dict[Pair, str]:
        return {pair: run[0].name for run in self.followed for pair in run}

    def segment(
        self, segmenter: CoSegmenter, reader: PairReader, description: str | None
    ) -> Iterator[tuple[Pair, Segmentation]]:
        """Only the scored pairs come back."""
        if self.singles:
            yield from segment_pairs(segmenter, reader, self.singles, description)
        if frames := [pair for run in self.followed for pair in run]:
            found = segment_pairs(segmenter, reader, frames, description)
            followed = tracked_pairs(found, frames, reader, runs=self.followed)
            yield from ((pair, one) for pair, one in followed if pair in self.scored)
