"""Matching file names that differ only by each camera's own prefix and suffix."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from cosegnet.data.pairs import spread
from cosegnet.views import Views, each_view

Tokens = tuple[str, ...]

_TOKEN = re.compile(r"[0-9]+|[^\W\d_]+")
_LOOKED_AT = 500


def match_by_affixes(stems: Views[Sequence[str]]) -> dict[str, str]:
    """Each colour stem's thermal stem. Case, separators and leading zeros do not count.

    >>> match_by_affixes(Views(["cam1_07_rgb", "cam1_08_rgb"], ["IR8", "IR9"]))
    {'cam1_08_rgb': 'IR8'}
    """
    names = stems.map(lambda side: [_tokens(stem) for stem in side])
    prefixes = _own_starts(names)
    rests = each_view(lambda view: [_after(prefixes[view], name)[::-1] for name in names[view]])
    suffixes = _own_starts(rests)
    keys = each_view(lambda view: [_after(suffixes[view], rest) for rest in rests[view]])
    color, thermal = each_view(lambda view: _by_unique_key(keys[view], stems[view]))
    return {stem: thermal[key] for key, stem in color.items() if key in thermal}


def _tokens(stem: str) -> Tokens:
    return tuple(token.lstrip("0") or "0" for token in _TOKEN.findall(stem.casefold()))


def _after(start: Tokens, name: Tokens) -> Tokens:
    return name[len(start) :] if name[: len(start)] == start else ()


def _by_unique_key(keys: list[Tokens], stems: Sequence[str]) -> dict[Tokens, str]:
    counts = Counter(keys)
    return {key: stem for key, stem in zip(keys, stems, strict=True) if key and counts[key] == 1}


def _own_starts(names: Views[list[Tokens]]) -> Views[Tokens]:
    """Of rgb_day_ and ir_day_, only rgb and ir are the cameras' own: rgb_night_ may follow."""
    starts = names.map(_usual_start)
    from_the_end = zip(*(start[::-1] for start in starts), strict=False)
    shared = len(list(takewhile(lambda both: both[0] == both[1], from_the_end)))
    return starts.map(lambda start: start[: len(start) - shared])


def _usual_start(names: list[Tokens]) -> Tokens:
    """What most names begin with, so that a stray file does not hide it. It is never a whole name,
    and holds a number only if several names do.
    """
    names = spread([name for name in names if name], _LOOKED_AT)
    start: Tokens = ()
    while True:
        following = Counter(rest[0] for name in names if len(rest := _after(start, name)) > 1)
        token, count = max(following.items(), key=lambda item: item[1], default=("", 0))
        if count <= len(names) / 2 or (count == 1 and token.isdigit()):
            return start
        start += (token,)
