"""Matching the names in one folder of each camera: as they are, by time, or by what is left."""

import logging

import numpy as np

from cosegnet.core.settings import SyncSettings
from cosegnet.core.views import Views
from cosegnet.data.io.listing import without_camera_words
from cosegnet.data.io.video import frame_period
from cosegnet.data.pairing.affixes import match_by_affixes
from cosegnet.data.pairing.clocks import is_closest, nearest, timed

logger = logging.getLogger(__name__)

# Each colour name's partner, and whether that belongs more to another colour name.
Matches = dict[str, tuple[str, bool]]

# In seconds. Names that hold only whole seconds may differ by one for the same moment.
_WIDEST_TOLERANCE, _WIDEST_FOR_WHOLE_SECONDS = 0.5, 1.0
# Once this share of the names agree, the others have lost their partners.
_SETTLED = 0.6


def match_names(names: Views[list[str]], sync: SyncSettings, are_videos: bool) -> Matches:
    by_stem = names.map(lambda side: {name.rpartition("/")[2]: name for name in side})
    matches = _match_stems(by_stem.map(list), sync, are_videos)
    return {by_stem.color[c]: (by_stem.thermal[t], stale) for c, (t, stale) in matches.items()}


def _match_stems(stems: Views[list[str]], sync: SyncSettings, are_videos: bool) -> Matches:
    if (sync.offset or sync.drift) and not are_videos:
        if all(times := stems.map(timed)):
            return _by_time(times, sync, are_videos)
        logger.warning("sync.offset is not used: names such as %s hold no time", stems.color[0])
    matches: Matches = {
        stem: (stem, False) for stem in set(stems.color).intersection(stems.thermal)
    }
    most = max(map(len, stems))
    if len(matches) < _SETTLED * most:
        color, thermal = _left_over(stems, matches).map(_by_plain_name)
        matches |= {stem: (thermal[key], False) for key, stem in color.items() if key in thermal}
    if len(matches) >= _SETTLED * most:
        return matches
    if all(times := stems.map(timed)):
        return _by_time(times, sync, are_videos) | matches
    # A few names that agree may be strays, such as a preview in each folder.
    if sum(any(map(str.isdigit, stem)) for stem in matches) > 1:
        return matches
    return matches | {
        c: (t, False) for c, t in match_by_affixes(_left_over(stems, matches)).items()
    }


def _left_over(stems: Views[list[str]], matches: Matches) -> Views[list[str]]:
    taken = {partner for partner, _ in matches.values()}
    return Views(
        [stem for stem in stems.color if stem not in matches],
        [stem for stem in stems.thermal if stem not in taken],
    )


def _by_plain_name(stems: list[str]) -> dict[str, str]:
    """Empty if two names would become one."""
    plain = {without_camera_words(stem).strip("-_ "): stem for stem in stems}
    return plain if len(plain) == len(stems) else {}


def _by_time(stems: Views[dict[str, float]], sync: SyncSettings, are_videos: bool) -> Matches:
    start = next(iter(stems.color.values()))
    color, thermal = (np.array(list(times.values())) - start for times in stems)
    if are_videos:  # their names say when they began
        tolerance = sync.max_offset
    else:
        tolerance = _usual_tolerance(color, thermal) if sync.tolerance is None else sync.tolerance
        thermal = sync.on_color_clock(thermal)
    partners, thermal_stems = nearest(color, thermal, tolerance), list(stems.thermal)
    closest = is_closest(color, thermal, partners)
    return {
        stem: (thermal_stems[partner], not is_best)
        for stem, partner, is_best in zip(stems.color, partners, closest, strict=True)
        if partner >= 0 and (is_best or not are_videos)
    }


def _usual_tolerance(*clocks: np.ndarray) -> float:
    """Half the time between the slower camera's frames."""
    are_whole = not any((times % 1).any() for times in clocks)
    widest = _WIDEST_FOR_WHOLE_SECONDS if are_whole else _WIDEST_TOLERANCE
    return min(max(map(frame_period, clocks)) / 2, widest)
