"""Finding which colour file goes with which thermal file. The order of files never decides."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import compress, repeat
from pathlib import Path

from cosegnet.core.caching import cache_folder
from cosegnet.core.errors import InputError, UnreadableFileError
from cosegnet.core.settings import CropSettings, PersonValues, RunSettings, SyncSettings
from cosegnet.core.threads import in_order, worker_count
from cosegnet.core.views import VIEWS, View, Views, each_view
from cosegnet.data.io.decoding import IMAGE_SUFFIXES
from cosegnet.data.io.listing import ignored_kinds, index_files, without_camera_words
from cosegnet.data.io.video import Source, VideoFrame, file_of, frame_times, is_video
from cosegnet.data.pairing.both_views import CROP_ADVICE, cuts_in_two, holds_both_views
from cosegnet.data.pairing.cameras import by_camera, footage_in
from cosegnet.data.pairing.listed import named_pairs
from cosegnet.data.pairing.matches import WAY_OUT, Matches
from cosegnet.data.pairing.names import match_names
from cosegnet.data.pairing.pair_list import read_pair_list
from cosegnet.data.pairing.swaps import check_not_swapped
from cosegnet.data.pairs import Pair, ScoredPair, by_recording, spread

logger = logging.getLogger(__name__)

Files = dict[str, Path]

_LISTED, _CHECKED = 5, 1000


@dataclass
class Pairer:
    """Pairs files, and keeps those that it had to leave out."""

    sync: SyncSettings = field(default_factory=SyncSettings)
    palette: str = "auto"
    cache: Path | None = None
    crop: CropSettings = field(default_factory=CropSettings)
    person: PersonValues = None  # for the masks that lie beside the pairs
    unpaired: Views[list[Path]] = field(default_factory=lambda: Views([], []))
    unreadable: list[UnreadableFileError] = field(default_factory=list)

    @classmethod
    def for_run(cls, settings: RunSettings, palette: str) -> Pairer:
        return cls(
            settings.sync,
            palette,
            cache_folder(settings.cache_dir),
            settings.crop,
            settings.data.person,
        )

    def pair_paths(self, paths: Views[Path]) -> list[Pair]:
        """The pairs of two folders, two videos or two images. Both may be the same one."""
        for path in paths:
            if not path.exists():
                raise InputError(f"{path} does not exist")
        if all(path.is_dir() for path in paths):
            if paths.color.samefile(paths.thermal):
                return self.pair_shared(paths.color)
            return self.pair_cameras({"": paths}, " and ".join(map(str, paths)))
        if any(path.is_dir() for path in paths) or is_video(paths.color) != is_video(paths.thermal):
            raise InputError(
                f"{paths.color} and {paths.thermal} must be two images, two videos or two "
                f"folders; for anything else, {WAY_OUT}"
            )
        pair = Pair(paths.color.stem, Views(*paths), False, paths.thermal.stem)
        self._check_two_views(pair)
        return self._expanded([pair])

    def pair_list(self, path: Path) -> list[Pair]:
        return [item.pair for item in self.read_list(path)]

    def read_list(self, path: Path) -> list[ScoredPair]:
        """Every pair in a pair list, with the masks that its row names."""
        rows = read_pair_list(path)
        for view in VIEWS:
            alone = (row.sources[view] for row in rows if not all(row.sources))
            self.leave_out(view, [file_of(source) for source in alone if source])
        if not (rows := [row for row in rows if all(row.sources)]):
            raise InputError(f"{path} has no row with both a color and a thermal file")
        usable, masks = [], {}
        for row, pair in zip(rows, named_pairs(rows, path.parent), strict=True):
            try:
                self._check_listed(pair)
            except InputError as error:
                self.unreadable.append(UnreadableFileError(f"{row.where}: {error}"))
            else:
                usable.append(pair)
                masks[pair.name] = row.masks
        if not usable:
            raise InputError(str(self.unreadable[-len(rows)]))
        recordings = by_recording(self._expanded(usable)).values()
        return [
            ScoredPair(pair, masks.get(pair.name, Views(None, None)), self.person)
            for recording in recordings
            for pair in recording
        ]

    def pair_shared(self, folder: Path, lacks: str = "") -> list[Pair]:
        """The pairs in a folder that holds both cameras' files, or files with both views."""
        with _naming_the_way_out(str(folder)):
            files = footage_in(folder)
        if not files:
            raise InputError(f"{folder} holds {_no_footage([folder])}")
        cameras = by_camera(files)
        pairs = self._matched(cameras, str(folder))
        paired = {name for pair in pairs for name in pair.names}
        alone = {name: path for name, path in files.items() if name not in paired}
        # Beside files of two cameras, crops only trim each camera's own picture.
        whole = self._with_themselves(alone, cuts_in_two(self.crop) and not all(cameras))
        if not pairs and not whole:
            if all(cameras):
                raise _no_pairs(cameras, str(folder))
            raise InputError(
                f"no pairs in {folder}{lacks}: names such as {next(iter(files))} do not show "
                f"two cameras, and the files do not hold both views; {WAY_OUT}. {CROP_ADVICE}"
            )
        expanded = self._expanded(pairs + whole)
        others = {name: path for name, path in files.items() if name not in cameras.thermal}
        self._report_unpaired(Views(others, cameras.thermal), pairs + whole)
        return expanded

    def pair_cameras(self, folders: dict[str, Views[Path]], where: str) -> list[Pair]:
        """The pairs of each camera's folders, which go by the prefix of their files' names."""
        with _naming_the_way_out(where):
            files = each_view(
                lambda view: {
                    prefix + name: path
                    for prefix, both in folders.items()
                    for name, path in index_files(both[view]).items()
                }
            )
        for view in VIEWS:
            if not files[view]:
                empty = [both[view] for both in folders.values()]
                raise InputError(f"the {view} folder {empty[0]} holds {_no_footage(empty)}")
        return self.pair_files(files, where)

    def pair_files(self, files: Views[Files], where: str) -> list[Pair]:
        """`files` has each camera's paths by name."""
        pairs = self._matched(files, where)
        same = {
            pair.name: file_of(pair.paths.color)
            for recording in by_recording(pairs).values()
            # Hours of footage are millions of files, and a file's status is slow to get.
            if any(map(_is_one_file, spread(recording, _CHECKED)))
            for pair in filter(_is_one_file, recording)
        }
        whole = {pair.name for pair in self._with_themselves(same, cuts_in_two(self.crop))}
        pairs = [pair for pair in pairs if pair.name not in same or pair.name in whole]
        if not pairs:
            raise _holds_one_view(next(iter(same.values()))) if same else _no_pairs(files, where)
        expanded = self._expanded(pairs)
        self._report_unpaired(files, pairs)
        return expanded

    def _matched(self, files: Views[Files], where: str) -> list[Pair]:
        matches: Matches = {}
        groups = files.map(_by_folder_and_kind)
        for key, color in groups.color.items():
            if thermal := groups.thermal.get(key):
                with _naming_the_way_out(f"{where} ({key[0]})" if key[0] else where):
                    matches |= match_names(Views(color, thermal), self.sync, are_videos=key[1])
        pairs = []
        for name, path in files.color.items():
            if name in matches:
                partner, is_stale = matches[name]
                paths = Views[Source](path, files.thermal[partner])
                pairs.append(Pair(name, paths, is_stale, None if partner == name else partner))
        return pairs

    def _with_themselves(self, files: Files, are_cut: bool) -> list[Pair]:
        """Those of the files that hold both views."""
        holds = (
            repeat(True) if are_cut else in_order(holds_both_views, files.values(), worker_count())
        )
        return [Pair(name, Views(path, path)) for name, path in compress(files.items(), holds)]

    def _check_two_views(self, pair: Pair) -> None:
        color = file_of(pair.paths.color)
        if _is_one_file(pair) and not (cuts_in_two(self.crop) or holds_both_views(color)):
            raise _holds_one_view(color)

    def _check_listed(self, pair: Pair) -> None:
        for source in pair.paths:
            if not (file := file_of(source)).is_file():
                raise InputError(f"there is no file {file}; paths start from the list's folder")
            if isinstance(source, VideoFrame) and source.index >= (count := len(frame_times(file))):
                raise InputError(f"{file} has only {count} frames, which are counted from 0")
        self._check_two_views(pair)

    def _expanded(self, files: Sequence[Pair]) -> list[Pair]:
        """With each pair of whole videos replaced by its frames."""
        if self.palette == "auto":
            check_not_swapped(files, self.crop)
        pairs = []
        for pair in files:
            if isinstance(pair.paths.color, VideoFrame) or not is_video(pair.paths.color):
                pairs.append(pair)
                continue
            from cosegnet.data.pairing.sync.videos import video_pairs

            paths = pair.paths.map(file_of)
            try:
                pairs += video_pairs(
                    pair.names, paths, self.sync, self.palette, self.cache, crop=self.crop
                )
            except UnreadableFileError as error:
                self.unreadable.append(error)
        if not pairs:
            raise InputError(str(self.unreadable[-1]))
        check_names_differ((pair.name, pair.paths.color) for pair in pairs)
        return pairs

    def _report_unpaired(self, files: Views[Files], pairs: Sequence[Pair]) -> None:
        for view in VIEWS:
            paired = {pair.names[view] for pair in pairs}
            self.leave_out(view, [path for name, path in files[view].items() if name not in paired])

    def leave_out(self, view: View, alone: list[Path]) -> None:
        if alone:
            self.unpaired[view].extend(alone)
            listed = ", ".join(map(str, alone[:_LISTED]))
            more = ", ...; `cosegnet inspect` lists them all" if len(alone) > _LISTED else ""
            logger.warning(
                "left out %d %s files with no partner: %s%s", len(alone), view, listed, more
            )


def pair_folders(folders: Views[Path]) -> list[Pair]:
    """With the default settings."""
    return Pairer().pair_paths(folders)


def check_names_differ(frames: Iterable[tuple[str, Source]]) -> None:
    """A video's frames are named as if they were files in a folder, and such files may exist."""
    seen: dict[str, Source] = {}
    for name, source in frames:
        if seen.setdefault(name, source) is not source:
            raise InputError(f"{seen[name]} and {source} would both be written as {name}")


def attach_masks(
    pairs: Iterable[Pair], folders: dict[str, Views[Path]], person: PersonValues = "all"
) -> list[ScoredPair]:
    """The pairs that have a mask for either view. `folders` go by the prefix of their pairs."""
    masks = each_view(
        lambda view: {
            prefix + name: path
            for prefix, both in folders.items()
            if both[view].is_dir()
            for name, path in index_files(both[view], (IMAGE_SUFFIXES,)).items()
        }
    )
    scored = (ScoredPair(pair, pair.look_up(masks), person) for pair in pairs)
    return [item for item in scored if any(item.masks)]


def _by_folder_and_kind(files: Files) -> dict[tuple[str, bool], list[str]]:
    """rgb_day/ and ir_day/ count as the same folder."""
    folders = defaultdict(list)
    for name, path in files.items():
        folders[name.rpartition("/")[0], is_video(path)].append(name)
    plain = {(folder, kind): (without_camera_words(folder), kind) for folder, kind in folders}
    counts = Counter(plain.values())
    return {plain[key] if counts[plain[key]] == 1 else key: names for key, names in folders.items()}


def _is_one_file(pair: Pair) -> bool:
    try:
        return file_of(pair.paths.color).samefile(file_of(pair.paths.thermal))
    except OSError:  # named when it is read
        return False


@contextmanager
def _naming_the_way_out(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"cannot pair the files in {where}: {error}; {WAY_OUT}") from None


def _no_pairs(files: Views[Files], where: str) -> InputError:
    examples = " and ".join(next(iter(names)) for names in files)
    return InputError(
        f"no pairs among the {len(files.color)} colour and {len(files.thermal)} thermal files in "
        f"{where}: names such as {examples} agree neither in text nor, within sync.tolerance of "
        f"sync.offset, in time; {WAY_OUT}"
    )


def _holds_one_view(path: Path) -> InputError:
    return InputError(
        f"{path} holds one view, and is not paired with itself; {WAY_OUT}. {CROP_ADVICE}"
    )


def _no_footage(folders: Iterable[Path]) -> str:
    kinds = next(filter(None, map(ignored_kinds, folders)), "")
    return "no images or videos" + (f" that can be read, only {kinds}" if kinds else "")
