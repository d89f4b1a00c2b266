"""What annotation tools and our own exports do to the names of frames, and undoing it."""

import hashlib
import os
import re
from collections.abc import Collection
from urllib.parse import unquote

OWN_EXPORT = "Model-labelled by cosegnet"  # how it describes itself
ROBOFLOW_ENDING = re.compile(r"(_(jpe?g|png|bmp|webp|tiff?))?\.rf\.\w+$", re.IGNORECASE)
# Label Studio adds one on upload, and another when it exports the images.
_HASHES = re.compile(r"^([0-9a-f]{8}__)?([0-9a-f]{8}-)?")
_TOOL_FOLDERS = re.compile(r"^((obj_\w+_data|data|images|labels|train|val|valid|test|default)/)+")
_PUNCTUATION = re.compile(r"(?<![\d\W_])[\W_]+|[\W_]+(?![\d\W_])|^[\W_]+")
_SLASH, _LONGEST_NAME = "__", 200  # in bytes


def flat_name(name: str) -> str:
    """With no folders, in which some tools do not look. No two names get the same.

    >>> flat_name("walk/000012"), flat_name("walk__000012")
    ('walk__000012', 'walk__000012-50cbeebcc206')
    """
    # A zip file cannot hold a name whose bytes are no UTF-8.
    flat = re.sub("[\ud800-\udfff]", "_", name).replace("/", _SLASH)
    if with_folders(flat) == name and len(os.fsencode(flat)) <= _LONGEST_NAME:
        return flat
    while len(os.fsencode(flat)) > _LONGEST_NAME:
        flat = flat[1:]
    return f"{flat.lstrip('.')}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}"


def with_folders(flat: str) -> str:
    return flat.replace(_SLASH, "/")


def without_tool_folders(name: str) -> str:
    return _TOOL_FOLDERS.sub("", name)


def original_names(names: Collection[str]) -> dict[str, list[str]]:
    """For each name that a tool rewrote, what the file may have been called, as `loosely` spelt."""
    stems = {name: name.rpartition("/")[2] for name in names}
    # Eight digits with no letter among them, in every name, are dates or counters.
    has_hashes = any(_hash_ends(stem) and not stem[:8].isdigit() for stem in stems.values())
    originals = {}
    for name, stem in stems.items():
        plain = ROBOFLOW_ENDING.sub("", unquote(stem))
        guesses = [plain] * (plain != stem)
        if has_hashes:  # the frame's own name may start with a date
            guesses += [plain[end:] for end in _hash_ends(plain)]
        if guesses:
            originals[name] = [loosely(guess.rpartition("/")[2]) for guess in guesses]
    return originals


def loosely(stem: str) -> str:
    """Each tool replaces or drops spaces and punctuation in its own way.

    >>> [loosely(stem) for stem in ("walk 1.5 (2)", "walk-1-5-2-", "walk_15_2")]
    ['walk1-5-2', 'walk1-5-2', 'walk15-2']
    """
    return re.sub(r"[\W_]+", "-", _PUNCTUATION.sub("", stem))


def _hash_ends(stem: str) -> list[int]:
    match = _HASHES.match(stem)
    return [end for end in (match.end(1), match.end(2)) if end > 0] if match else []
