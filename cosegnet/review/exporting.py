"""Writing the corrected set: every frame as the page shows it, in each format of `predict`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cosegnet.core.errors import InputError, UnreadableFileError
from cosegnet.core.views import VIEWS
from cosegnet.data.io.video import file_of
from cosegnet.results.export.annotations import WRITERS
from cosegnet.results.export.outputs import CameraFrame, Destination, writing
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
    with writing(to, plan) as outputs:
        for index, entry in enumerate(footage.entries):
            on_frame()
            try:
                frames = Scene.load(pair := entry.pair, footage.reader).frames
            except UnreadableFileError as error:
                skipped.append(str(error))
                continue
            people = session.frame(index).as_people()
            seen = [CameraFrame(v, pair.names[v], pair.paths[v], one) for v, one in frames.items()]
            outputs.write(
                pair.name, people if entry.is_tracked else replace(people, tracks=None), seen
            )
    return skipped
