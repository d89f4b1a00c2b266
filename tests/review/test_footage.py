"""Footage that is not one folder of plainly named pairs."""

import shlex
import shutil
from dataclasses import replace

import pytest

from cosegnet.core.config import run_settings
from cosegnet.core.errors import InputError
from cosegnet.core.files import read_json
from cosegnet.inference.checkpoint import Checkpoint
from cosegnet.review.commands import retrain_command
from cosegnet.review.exporting import export
from cosegnet.review.footage import Footage
from cosegnet.review.session import Session
from tests.review.test_editing import add, boxes, do
from tests.review.test_using import rows
from tests.support import predict


def with_entries(folder, change):
    """A session of the first three frames, each as `change` makes it."""
    footage = Footage.open(folder)
    return Session(replace(footage, entries=list(map(change, footage.entries[:3]))))


def exported(session, out):
    assert not export(session, out, False, lambda: None)
    files = (out / "annotations/thermal/annotations").glob("*.json")
    return [one for file in files for one in read_json(file)["annotations"]]


def few_frames(pairs_root, folder):
    folder.mkdir(parents=True)
    for path in sorted((pairs_root / "thermal").iterdir())[:2]:
        shutil.copy(path, folder)
    return folder


def test_a_correction_whose_name_starts_with_a_dot_is_found_again(folder):
    def hidden(entry):
        return replace(entry, pair=replace(entry.pair, name=f".{entry.pair.name}"))

    id = add(with_entries(folder, hidden), (2, 2, 12, 22))
    assert id in boxes(with_entries(folder, hidden))


def test_a_name_that_is_no_utf_8_is_exported(folder, tmp_path):
    def latin(entry):
        return replace(entry, pair=replace(entry.pair, name=f"caf\udce9{entry.pair.name}"))

    add(session := with_entries(folder, latin), (2, 2, 12, 22))
    assert any(one["checked"] for one in exported(session, tmp_path / "out"))


def test_a_thermal_frame_of_several_pairs_has_its_most_checked_correction(folder, tmp_path):
    session = with_entries(
        folder, lambda one: replace(one, pair=replace(one.pair, thermal_name="t"))
    )
    add(session, (2, 2, 12, 22), 1)
    do(session, "accept", 1)
    add(session, (40, 2, 50, 22), 2)
    assert [2, 2, 10, 20] in [one["bbox"] for one in exported(session, tmp_path / "out")]
    pairs = [entry.pair for entry in session.footage.entries]
    (labels,) = session.store.labels(pairs, "thermal").values()
    assert labels.thermal.mask((120, 160))[2:22, 2:12].all()


def test_the_people_of_a_still_are_exported_with_the_pages_ids(folder, tmp_path):
    session = with_entries(folder, lambda entry: replace(entry, is_tracked=False))
    first, second = add(session, (2, 2, 12, 22)), add(session, (40, 2, 50, 22))
    do(session, "remove", id=first)
    exported(session, tmp_path / "out")
    assert [row["id"] for row in rows(tmp_path / "out/checked.csv")] == [str(second)]


def test_one_camera_with_several_recordings_is_exported(model, pairs_root, tmp_path):
    for name in ("day", "night"):
        few_frames(pairs_root, tmp_path / "thermal" / name)
    assert predict(None, tmp_path / "thermal", tmp_path / "masks", model) == 0
    session = Session(Footage.open(tmp_path / "masks"))
    add(session, (2, 2, 12, 22))
    assert any(one["checked"] for one in exported(session, tmp_path / "out"))


def test_corrections_of_other_footage_are_refused(session, folder, model, pairs_root, tmp_path):
    add(session, (2, 2, 12, 22))
    assert predict(None, few_frames(pairs_root, tmp_path / "thermal"), folder, model) == 0
    with pytest.raises(InputError, match="other cameras"):
        Session(Footage.open(folder))


def test_retraining_reads_moved_footage_as_the_model_did(model, pairs_root, tmp_path):
    frames, stored = few_frames(pairs_root, tmp_path / "old/thermal"), Checkpoint.load(model)
    thermal = replace(stored.settings.thermal, palette="brightness", polarity="white_hot")
    own = frames.with_name("model.ckpt")
    replace(stored, settings=replace(stored.settings, thermal=thermal)).save(own)
    assert predict(None, frames, tmp_path / "old/masks", own) == 0
    new = (tmp_path / "old").rename(tmp_path / "Ana's, né ${1}")
    settings = run_settings(shlex.split(retrain_command(Footage.open(new / "masks")))[2:])
    assert settings.data.thermal == str(new / "thermal") and settings.thermal == thermal
    assert settings.checkpoint == str(new / "model.ckpt")
