"""From corrections to exports and to training, and which folders can be reviewed."""

import csv
import json
import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from itertools import count
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest

from cosegnet.cli import main
from cosegnet.core.files import read_json
from cosegnet.core.views import VIEWS, Views
from cosegnet.data.io.masks import read_mask
from cosegnet.data.pairs import Pair
from cosegnet.review.commands import export_command, retrain_command
from cosegnet.review.footage import Entry, Footage
from cosegnet.review.ordering import helpful_order
from cosegnet.review.session import Session
from tests.formats.test_formats import RELEASE
from tests.review.test_editing import add, boxes, do
from tests.support import error_line, predict

BUSY = 7  # a frame with people in it


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def correct(session):
    """Returns the names of an accepted frame and of an edited one, and whom the user added."""
    do(session, "accept", BUSY - 1)
    id = add(session, (2, 2, 12, 22), BUSY)
    return *(session.footage.entries[i].pair.name for i in (BUSY - 1, BUSY)), id


def test_the_page_starts_from_the_jobs_own_people(session, folder):
    found = [
        (entry.pair.name, view, str(person.id), str(person[view].area))
        for index, entry in enumerate(session.footage.entries)
        for person in session.frame(index).people
        for view in VIEWS
        if person[view]
    ]
    listed = [(r["name"], r["view"], r["id"], r["area"]) for r in rows(folder / "people.csv")]
    assert found and found == listed


def test_the_export_has_the_corrections_and_says_who_is_checked(session, folder):
    masks = {path: path.read_bytes() for path in folder.rglob("*.png")}
    accepted, edited, id = correct(session)
    assert main(shlex.split(export_command(session.footage))[1:]) == 0
    out = folder / "corrected"
    assert read_mask(out / f"thermal/{edited}.png")[2:22, 2:12].all()
    expected = [(accepted, str(one.id)) for one in session.frame(BUSY - 1).people]
    checked = [tuple(row.values()) for row in rows(out / "checked.csv")]
    assert expected and checked == [*expected, (edited, str(id))]
    files = (out / "annotations/thermal/annotations").glob("*.json")
    flags = [one["checked"] for file in files for one in read_json(file)["annotations"]]
    assert sum(flags) == len(checked) < len(flags)
    assert all(path.read_bytes() == old for path, old in masks.items())


def test_the_models_own_masks_are_not_exported_over(folder, capsys):
    assert main(["review", str(folder), "--export", str(folder)]) == 2
    assert "own masks" in error_line(capsys)


@pytest.mark.parametrize("views", [VIEWS, ("thermal",)])
def test_predict_reads_them_as_labels_and_a_second_review_keeps_them(
    views, session, model, pairs_root, tmp_path
):
    _, edited, _ = correct(session)
    color, out = pairs_root / "color" if "color" in views else None, tmp_path / "again"
    labels = f"seed.path={session.store.folder}"
    assert predict(color, pairs_root / "thermal", out, model, labels) == 0
    again = Session(Footage.open(out))
    again.adopt_labels()
    assert again.footage.views == views
    for view in views:
        assert {*boxes(again, view, BUSY).values()} == {*boxes(session, view, BUSY).values()}
    assert again.states == session.states
    assert [row["name"] for row in rows(out / "checked.csv")].count(edited) == 1


@pytest.mark.slow
def test_the_command_that_is_shown_trains_on_the_corrections(session, folder):
    _, edited, _ = correct(session)
    quick = ["seed=background", "rounds=0"]
    assert main([*shlex.split(retrain_command(session.footage))[1:], *quick]) == 0
    run = Session(Footage.open(folder.with_name("masks-corrected")))
    for view in VIEWS:
        mask = read_mask(run.footage.folder / f"labels/{view}/{edited}.png")
        assert np.array_equal(mask, session.frame(BUSY).as_people().mask(view))
    assert "seed=background" in retrain_command(run.footage)
    assert "masks-corrected-2" in retrain_command(session.footage)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 2}, "upgrade cosegnet"), ({"sizes": {"color": [4, 4]}}, "is damaged")],
)
def test_a_correction_that_cannot_be_used_is_named(change, message, session, folder, capsys):
    path = session.store.path(correct(session)[1])
    path.write_text(json.dumps(read_json(path) | change))
    assert main(["review", str(folder), "--export", str(folder / "out")]) == 2
    assert str(path) in (line := error_line(capsys)) and message in line


def test_a_folder_that_moved_with_its_footage_opens(model, pairs_root, tmp_path, capsys):
    frames = shutil.copytree(pairs_root / "thermal", tmp_path / "old/thermal")
    assert predict(None, frames, tmp_path / "old/masks", model) == 0
    new = (tmp_path / "old").rename(tmp_path / "new")
    assert Session(Footage.open(new / "masks")).scene(0).image("thermal").shape == (120, 160)
    shutil.rmtree(new / "thermal")
    capsys.readouterr()
    assert main(["review", str(new / "masks")]) == 2
    assert "no longer where they were" in error_line(capsys)


def test_a_run_of_the_first_release_opens(monkeypatch):
    monkeypatch.chdir(RELEASE)
    footage = Footage.open(RELEASE / "run")
    people = footage.found(2).as_people()
    mask = read_mask(RELEASE / f"run/labels/thermal/{footage.entries[2].pair.name}.png")
    assert mask.any() and (people.mask("thermal") != mask).sum() < 20
    assert any(person.color and person.thermal for person in people.listed())
    assert f"checkpoint={RELEASE / 'run/model.ckpt'}" in retrain_command(footage)


def test_the_most_doubtful_frames_come_first_and_near_copies_not_at_all():
    def entry(level, doubt):
        thumbnail = np.full(192, level, np.uint8)
        return Entry(Pair("a", Views(None, None)), False, False, doubt, thumbnail, 0, (0, 0))

    entries = [entry(0, 1), entry(100, 5), entry(104, 6), entry(200, 3), entry(3, 2)]
    assert helpful_order(entries) == [2, 3, 4]
    panning = [replace(entry(20 * n, 10 - n), seconds=n / 4) for n in range(7)]
    assert helpful_order(panning) == [0, 3, 6]


@pytest.mark.slow
def test_every_edit_that_was_answered_survives_a_kill(folder, tmp_path, capsys):
    command = [sys.executable, "-m", "cosegnet", "review", folder, f"seed.segmenter={tmp_path}"]
    saved, enough, opener = {}, threading.Event(), build_opener(ProxyHandler({}))

    def paint(address, frame):
        with suppress(OSError, ValueError):
            for step in count():
                stroke = [[4 + 6 * (step % 25), 4 + 6 * (step // 25)]]
                edit = {"kind": "brush", "view": "color", "stroke": stroke, "radius": 2}
                body, kind = json.dumps(edit).encode(), {"Content-Type": "application/json"}
                with opener.open(
                    Request(f"{address}api/frames/{frame}/edits", body, kind)
                ) as reply:
                    saved.setdefault(frame, set()).add(json.load(reply)["person"])
                if step == 12:
                    enough.set()
        enough.set()

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:")
        try:
            assert main(["review", str(folder)]) == 2 and "already" in error_line(capsys)
            tabs = [threading.Thread(target=paint, args=(address, frame)) for frame in (0, BUSY)]
            for tab in tabs:
                tab.start()
            enough.wait(120)
        finally:
            server.kill()
    for tab in tabs:
        tab.join()
    restarted = Session(Footage.open(folder))
    assert max(map(len, saved.values())) > 12
    assert all(ids <= boxes(restarted, "color", frame).keys() for frame, ids in saved.items())
