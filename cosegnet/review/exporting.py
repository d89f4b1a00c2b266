"""Writing the corrected set: every frame as the page shows it, in each format of `predict`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cosegnet.core.errors import InputError, UnreadableFileError
from cosegnet.core.people import People, Person
from cosegnet.core.views import VIEWS
from cosegnet.data.io.video import file_of
from cosegnet.inference.teachers.user.reviewed import Correction
from cosegnet.results.export.annotations import WRITERS
from cosegnet.results.export.outputs import CameraFrame, Destination, writing
from cosegnet.results.frame_index import index_path
from cosegnet.review.scene import Scene
from cosegnet.review.session import Session


def export(
    session: Session, folder: Path, overwrite: bool, on_frame: Callable[[], object]
) -> list[str]:
    """Returns a message for each file that had to be skipped."""
    footage, to = session.footage, Destination(folder, frozenset({"ids", *WRITERS}), overwrite)
    pairs, skipped = [entry.pair for entry in footage.entries], []
    if folder.resolve() == footage.folder.resolve():
        raise InputError(f"the export would replace the model's own masks in {folder}")
    to.check_apart_from([session.store.folder, *{file_of(s) for pair in pairs for s in pair.paths}])
    if footage.views == VIEWS:
        plan = to.check_free_for(pairs)
    else:
        plan = to.check_free(footage.views[0], {pair.name: pair.paths.color for pair in pairs})
    index_path(folder).unlink(missing_ok=True)  # it describes the results that are now replaced
    speakers = _thermal_speakers(session)
    with writing(to, plan) as outputs:
        for index, entry in enumerate(footage.entries):
            on_frame()
            try:
                frames = Scene.load(pair := entry.pair, footage.reader).frames
            except UnreadableFileError as error:
                skipped.append(str(error))
                continue
            seen = [
                CameraFrame(view, pair.names[view], pair.paths[view], one)
                for view, one in frames.items()
                if view == "color" or index in speakers
            ]
            frame = session.frame(index)
            outputs.write(pair.name, frame.as_people() if entry.is_tracked else _still(frame), seen)
    return skipped


def _thermal_speakers(session: Session) -> set[int]:
    """A slow camera's frame is in several pairs. It is annotated once, from the most checked."""
    entries, states = session.footage.entries, session.states
    ranked = sorted(range(len(states)), key=lambda i: ("checked", "edited", "new").index(states[i]))
    return set({entries[index].pair.names.thermal: index for index in reversed(ranked)}.values())


def _still(frame: Correction) -> People:
    """With no tracks. Gaps are left where people were removed, so that ids are as on the page."""
    by_id = {person.id: person for person in frame.people}
    people = [by_id.get(id) or Person(id, 0.0) for id in range(1, max(by_id, default=0) + 1)]
    return replace(People.of(people, frame.shapes), tracks=None)
