"""Telling black-hot footage from white-hot by what depth shows in front of the empty room."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from cosegnet.baseline.extraction import Extractor
from cosegnet.baseline.scenes import Recording
from cosegnet.core.settings import RegionSettings
from cosegnet.core.views import PersonModel, View
from cosegnet.data.io.images import ThermalReading, load_image
from cosegnet.data.io.reader import PairReader
from cosegnet.data.pairs import Pair
from cosegnet.data.thermal.polarity import checked_reading

_STANDS_OUT = 64  # levels of the stretched image


@dataclass(frozen=True)
class _Regions:
    """A person is what stands out in a region, either way. A chair is as warm as the room."""

    mask: np.ndarray

    def person_probability(self, image: np.ndarray, view: View) -> np.ndarray:
        return (self.mask & (abs(image - np.median(image)) > _STANDS_OUT)).astype(np.float32)


def settle_polarity(
    recordings: Sequence[Recording], settings: RegionSettings, reader: PairReader
) -> None:
    """Have `reader` turn the footage over if the regions are dark. No mask has a say."""
    places = {pair: index for index, one in enumerate(recordings) for pair in one.pairs}

    @lru_cache(maxsize=1)
    def extractor(index: int) -> Extractor:
        return Extractor(recordings[index], settings, reader.thermal)

    @cache
    def regions(pair: Pair) -> PersonModel:
        return _Regions(extractor(places[pair]).in_thermal(pair))

    def look(pair: Pair, way: ThermalReading) -> tuple[np.ndarray, PersonModel]:
        return load_image(pair.paths.thermal, "thermal", way)[0], regions(pair)

    if reader.thermal.may_turn:
        reader.thermal = checked_reading(reader.thermal, list(places), look)
