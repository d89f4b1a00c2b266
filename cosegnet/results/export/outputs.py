"""The files that `predict` writes for each frame, and the checks that they harm nothing."""

import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from cosegnet.core.errors import InputError
from cosegnet.core.files import check_apart, replacing, write_bytes
from cosegnet.core.ledger import Ledger, files_under
from cosegnet.core.people import People, Person
from cosegnet.core.tables import table_writer
from cosegnet.core.views import VIEWS, View
from cosegnet.data.io.decoding import write_image
from cosegnet.data.io.images import Frame
from cosegnet.data.io.video import Source, VideoFrame, file_of, frame_period, frame_times
from cosegnet.data.pairing.lone import as_pairs
from cosegnet.data.pairs import Pair, by_recording, recording_of
from cosegnet.data.thermal.flir import holds_photo
from cosegnet.inference.teachers.user.renaming import flat_name
from cosegnet.results.export.annotations import WRITERS, Add, Annotated, files_of, yolo_label
from cosegnet.results.export.label_images import label_png
from cosegnet.results.export.splits import SPLITS, split_frames
from cosegnet.results.export.tracks import AddRows, TrackFiles
from cosegnet.results.export.video import video_writer
from cosegnet.results.pictures import people_panels, side_by_side

PEOPLE_HEADER = ("name", "view", "id", "score", "x", "y", "width", "height", "area")
_FOLDERS = {"ids": "ids", "mot": "mot", "overlays": "overlays", "video": "videos"}
_FOLDERS |= dict.fromkeys(WRITERS, "annotations")
_STILLS_A_SECOND = 5
_MOST_ID = 2**16 - 1  # in a PNG, where later ids start again from 1


@dataclass(frozen=True)
class Plan:
    pairs: Collection[Pair]
    # For each camera that is in use, the split of each frame to annotate, by the frame's own name.
    splits: Mapping[View, Mapping[str, str]]


@dataclass(frozen=True)
class CameraFrame:
    view: View
    own_name: str
    source: Source
    frame: Frame


@dataclass(frozen=True)
class Destination:
    folder: Path
    extras: frozenset[str] = frozenset()
    overwrite: bool = False

    @property
    def formats(self) -> list[str]:
        return [name for name in WRITERS if name in self.extras]

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.folder, "predict")

    @property
    def places(self) -> list[Path]:
        """The files and folders that results go to."""
        names = {*VIEWS, "flow", *(_FOLDERS[extra] for extra in self.extras & _FOLDERS.keys())}
        video = [self.video(".")] if "video" in self.extras else []
        tables = self.people, self.tracks, self.counts, self.review, self.checked
        return [*(self.folder / name for name in sorted(names)), *video, *tables]

    @property
    def people(self) -> Path:
        return self.folder / "people.csv"

    @property
    def checked(self) -> Path:
        return self.folder / "checked.csv"

    @property
    def tracks(self) -> Path:
        return self.folder / "tracks.csv"

    @property
    def counts(self) -> Path:
        return self.folder / "counts.csv"

    @property
    def review(self) -> Path:
        return self.folder / "review.csv"

    def flow(self, name: str) -> Path:
        return self.folder / "flow" / f"{name}.npz"

    def mask(self, view: View, name: str) -> Path:
        return self.folder / view / f"{name}.png"

    def ids(self, view: View, name: str) -> Path:
        return self.folder / "ids" / view / f"{name}.png"

    def overlay(self, name: str) -> Path:
        return self.folder / "overlays" / f"{name}.jpg"

    def video(self, recording: str) -> Path:
        """The frames that are in no sub-folder have no name to go by."""
        return self.folder / ("video.mp4" if recording == "." else f"videos/{recording}.mp4")

    def mot(self, view: View, recording: str) -> Path:
        return (
            self.folder / "mot" / (f"{view}.txt" if recording == "." else f"{view}/{recording}.txt")
        )

    def track_files(self, plan: Plan) -> list[Path]:
        """Whether these are written is known only once the frames have been seen."""
        recordings = by_recording(plan.pairs) if "mot" in self.extras else ()
        texts = (self.mot(view, recording) for view in plan.splits for recording in recordings)
        return [self.tracks, self.counts, *texts]

    def annotations(self, view: View) -> Path:
        return self.folder / "annotations" / view

    def images(self, view: View) -> Path:
        return self.annotations(view) / "images"

    def check_apart_from(self, inputs: Iterable[Path | str | None]) -> None:
        check_apart(inputs, self.places)

    def check_free_for(self, pairs: Collection[Pair], *others: Path) -> Plan:
        splits = split_frames(pair.name for pair in pairs) if self.formats else {}
        frames = {view: {pair.names[view]: pair.paths[view] for pair in pairs} for view in VIEWS}
        # A slow thermal camera's frame is in several pairs, which must stay together.
        thermal: dict[str, str] = {}
        color = {
            pair.name: thermal.setdefault(pair.names.thermal, splits[pair.name])
            for pair in (pairs if splits else ())
        }
        plan = Plan(pairs, {"color": color, "thermal": thermal})
        self._check(frames, plan, others)
        return plan

    def check_free(self, view: View, frames: Mapping[str, Source]) -> Plan:
        """For one camera alone."""
        plan = Plan(as_pairs(frames), {view: split_frames(frames) if self.formats else {}})
        self._check({view: frames}, plan, ())
        return plan

    def outdated(self, view: View, name: str, source: Source, split: str) -> Iterator[Path]:
        """The files that an earlier export had for this frame, and this one puts elsewhere."""
        folder, flat = self.annotations(view), flat_name(name)
        places = [(other, flat) for other in SPLITS if other != split]
        if "/" in name:  # release 0.1.0 had no splits, and kept the sub-folders
            places.append(("train", name))
        for old_split, stem in places:
            images = self._image_files(view, old_split, stem, source)
            yield from filter(Path.is_file, [*images, yolo_label(folder, old_split, stem)])
        if (single := folder / "coco.json").is_file() and "coco" in self.formats:
            yield single

    def _check(
        self, frames: Mapping[View, Mapping[str, Source]], plan: Plan, others: Iterable[Path]
    ) -> None:
        """`frames` has each camera's frames by their own names, which annotations go by."""
        names = [pair.name for pair in plan.pairs]
        files = chain(
            others,
            (self.mask(view, name) for view in frames for name in names),
            (self.ids(view, name) for view in frames if "ids" in self.extras for name in names),
            map(self.flow, names if "flow" in self.extras else ()),
            map(self.overlay, names if "overlays" in self.extras else ()),
            map(self.video, set(map(recording_of, names)) if "video" in self.extras else ()),
            *(self._annotation_files(view, frames[view], plan.splits[view]) for view in frames),
            [self.people, self.checked, *self.track_files(plan)],
        )
        self.ledger.check(files, self.overwrite)
        for view in frames if self.formats and not self.overwrite else ():
            stems = set(map(flat_name, frames[view]))
            for image in files_under(self.images(view)):
                if image.stem not in stems and self.ledger.is_ours(image):
                    raise InputError(
                        f"{self.annotations(view)} holds annotations of other frames, such as "
                        f"{image.stem}. Choose another folder, or add --overwrite to replace them"
                    )

    def _annotation_files(
        self, view: View, frames: Mapping[str, Source], splits: Mapping[str, str]
    ) -> Iterator[Path]:
        flat = {flat_name(name): split for name, split in splits.items()}
        yield from files_of(self.formats, self.annotations(view), flat)
        for name, split in splits.items():
            yield from self._image_files(view, split, flat_name(name), frames[name])
            yield from self.outdated(view, name, frames[name], split)

    def _image_files(self, view: View, split: str, stem: str, source: Source) -> list[Path]:
        """Which of these a frame gets is known only once it is read."""
        suffixes = {".png", ".jpg", file_of(source).suffix}
        return [self.images(view) / split / f"{stem}{suffix}" for suffix in suffixes]


class Outputs:
    def __init__(self, to: Destination, stack: ExitStack, plan: Plan) -> None:
        self._to, self._video_stack = to, stack.enter_context(ExitStack())
        self._to_annotate = {view: dict(splits) for view, splits in plan.splits.items()}
        mot_paths = {view: partial(to.mot, view) for view in plan.splits if "mot" in to.extras}
        self.tracks = TrackFiles(stack, plan.pairs, to.tracks, to.counts, mot_paths)
        self._annotators: dict[View, list[Add]] = {}
        self._video: tuple[str, Callable[[np.ndarray], None]] | None = None
        self.rearranged: set[View] = set()  # where an earlier export's frames have moved
        # Programs read this table, and a byte order mark would spoil its first column's name.
        self._add_rows = stack.enter_context(table_writer(to.people, PEOPLE_HEADER, "utf-8"))
        self._stack = stack
        self.add_checked: AddRows | None = None  # no file is begun until it has a row
        for view in plan.splits:
            folder = to.annotations(view)
            self._annotators[view] = [stack.enter_context(WRITERS[f](folder)) for f in to.formats]

    def write(self, name: str, people: People, frames: Sequence[CameraFrame]) -> list[Path]:
        """Returns the files that are this frame's alone.

        `people` is at full size. Only pictures and annotations need the `frames`.
        """
        files, listed = [], people.listed()
        self._add_rows(
            (name, view, person.id, round(person.score, 3), *seen.box, seen.area)
            for person in listed
            for view in VIEWS
            if (seen := person[view])
        )
        if checked := [(name, person.id) for person in listed if person.checked]:
            self.add_checked = self.add_checked or self._stack.enter_context(
                table_writer(self._to.checked, ("name", "id"), "utf-8")
            )
            self.add_checked(checked)
        is_tracked = people.tracks is not None
        self.tracks.add(name, listed if is_tracked else None)
        for view, ids in people.ids.items():
            in_view = [(seen, person.id) for person in listed if (seen := person[view])]
            files.append(self._to.mask(view, name))
            white = ((seen, 255) for seen, _ in in_view)
            write_bytes(files[-1], label_png(ids.shape, np.uint8, white))
            if "ids" in self._to.extras:
                files.append(self._to.ids(view, name))
                shown = ((seen, (id - 1) % _MOST_ID + 1) for seen, id in in_view)
                write_bytes(files[-1], label_png(ids.shape, np.uint16, shown))
        for one in frames:
            if split := self._to_annotate[one.view].pop(one.own_name, None):
                files.append(self._annotate(one, split, listed, is_tracked))
        if self._to.extras & {"overlays", "video"}:
            images = {one.view: one.frame.image for one in frames}
            picture = side_by_side(people_panels(images, people))
            if "overlays" in self._to.extras:
                files.append(self._to.overlay(name))
                write_image(files[-1], picture)
            if "video" in self._to.extras:
                self._add_to_video(recording_of(name), frames[0].source, picture)
        return files

    def _annotate(
        self, one: CameraFrame, split: str, people: list[Person], is_tracked: bool
    ) -> Path:
        """Annotation tools need the images too, in a form that they show as we saw it."""
        for path in self._to.outdated(one.view, one.own_name, one.source, split):
            self._to.ledger.clear(path)
            self.rearranged.add(one.view)
        image, shape, name = one.frame.full_image, one.frame.full_shape, flat_name(one.own_name)
        stem = self._to.images(one.view) / split / name
        if isinstance(one.source, Path) and _shows_as_read(one.source, shape):
            with replacing(path := Path(f"{stem}{one.source.suffix}")) as unfinished:
                shutil.copyfile(one.source, unfinished)
        else:
            assert image is not None
            write_image(path := Path(f"{stem}{'.png' if image.ndim == 2 else '.jpg'}"), image)
        in_view = [(person, seen) for person in people if (seen := person[one.view])]
        earlier_tracks = self.tracks.earlier if is_tracked else None
        for add in self._annotators[one.view]:
            add(Annotated(name, path.suffix, split, shape, in_view, earlier_tracks))
        return path

    def _add_to_video(self, recording: str, source: Source, picture: np.ndarray) -> None:
        if self._video is None or self._video[0] != recording:
            self._video_stack.close()
            is_video = isinstance(source, VideoFrame)
            rate = 1 / frame_period(frame_times(file_of(source))) if is_video else _STILLS_A_SECOND
            writer = video_writer(self._to.video(recording), rate, picture.shape)
            self._video = recording, self._video_stack.enter_context(writer)
        self._video[1](picture)


@contextmanager
def writing(to: Destination, plan: Plan) -> Iterator[Outputs]:
    to.folder.mkdir(parents=True, exist_ok=True)
    with to.ledger.recording(to.places), ExitStack() as stack:
        yield (outputs := Outputs(to, stack, plan))
    written = outputs.tracks.written | ({to.checked} if outputs.add_checked else set())
    for stale in filter(Path.exists, {to.checked, *to.track_files(plan)} - written):
        to.ledger.clear(stale)
    # Formats that were not written again would not fit the images any more.
    for view in plan.splits if to.formats and to.overwrite else outputs.rearranged:
        to.ledger.remove_earlier(to.annotations(view))


def _shows_as_read(path: Path, shape: tuple[int, ...]) -> bool:
    if path.suffix.lower() not in (".jpg", ".jpeg", ".png") or holds_photo(path):
        return False
    with Image.open(path) as image:
        is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        return is_upright and image.mode in ("L", "RGB") and image.size == shape[::-1]
