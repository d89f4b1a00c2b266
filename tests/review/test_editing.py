"""Each kind of edit through a session, on a frame that starts with nobody in it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from cosegnet.core.people import Person, Sighting
from cosegnet.data.io.people_json import person_from, person_record
from cosegnet.review.edits import Edit
from cosegnet.review.footage import Footage
from cosegnet.review.session import Session, revision
from tests.review.conftest import DiscOutliner

EDITS = TypeAdapter(Edit)


def do(session, kind, frame=0, **values):
    if kind in ("accept", "undo"):
        values["revision"] = revision(session.frame(frame))
    return session.apply(frame, EDITS.validate_python({"kind": kind, **values}), DiscOutliner())


def add(session, box, frame=0, view="thermal"):
    id = do(session, "outline", frame, view=view, box=box).person
    do(session, "mirror", frame, view=view, id=id)
    return id


def boxes(session, view="thermal", frame=0):
    return {one.id: one[view].box for one in session.frame(frame).people if one[view]}


@given(st.integers(0, 1000), st.floats(0.05, 1))
def test_a_mask_survives_being_saved(seed, density):
    mask = np.random.default_rng(seed).random((9, 13)) < density
    mask[4, 5] = True
    person = person_from(person_record(Person(3, 0.5, Sighting.of(mask))), {"color": mask.shape})
    assert np.array_equal(person.color.mask, mask) and person.thermal is None


def test_a_new_person_appears_in_both_views_and_one_undo_takes_them_back(session, folder):
    assert not session.frame(0).people
    id = add(session, (40, 60, 20, 10))
    assert boxes(session) == boxes(session, "color") == {id: (20, 10, 20, 50)}
    assert boxes(Session(Footage.open(folder))) == boxes(session)
    assert do(session, "undo").is_changed and not session.frame(0).people
    assert not do(session, "undo").is_changed and not list(session.store.names())


def test_what_the_user_drew_is_not_replaced_from_the_other_view(session):
    id = add(session, (20, 10, 40, 60))
    do(session, "erase", view="color", id=id, stroke=[(0, 10), (60, 10)], radius=10)
    do(session, "brush", view="thermal", id=id, stroke=[(30, 60), (30, 70)], radius=3)
    for view in ("color", "thermal"):
        assert not do(session, "mirror", view=view, id=id).is_changed
    assert boxes(session, "color")[id][1] == 21 and boxes(session)[id] == (20, 10, 20, 64)


def test_only_the_brush_takes_pixels_from_somebody_whom_the_user_drew(session):
    first, second = add(session, (20, 10, 40, 60)), add(session, (30, 10, 60, 60))
    assert boxes(session) == {first: (20, 10, 20, 50), second: (40, 10, 20, 50)}
    do(session, "brush", view="thermal", id=second, stroke=[(35, 0), (35, 80)], radius=5)
    assert boxes(session)[first][2] == 10


def test_a_split_holds_in_both_views_and_a_merge_undoes_it(session):
    id = add(session, (50, 30, 100, 90))
    new = do(session, "split", view="thermal", id=id, line=(80, 0, 80, 5)).person
    assert boxes(session) == {id: (50, 30, 30, 60), new: (80, 30, 20, 60)}
    color = boxes(session, "color")
    assert color[id][0] == 50 < color[new][0] and sum(color[new][::2]) == 100
    do(session, "merge", id=new, into=id)
    assert boxes(session) == boxes(session, "color") == {id: (50, 30, 50, 60)}


def test_somebody_is_removed_from_one_view_or_from_both(session):
    id = add(session, (20, 10, 40, 60))
    do(session, "remove", id=id, view="color")
    do(session, "mirror", view="thermal", id=id)
    assert not boxes(session, "color") and boxes(session)
    do(session, "remove", id=id)
    assert not session.frame(0).people and session.states[0] == "edited"


def test_a_carried_person_is_model_labelled_and_stops_at_a_checked_frame(session):
    id = add(session, (2, 2, 12, 22))
    do(session, "accept", 2)
    assert do(session, "follow", 1, id=id, source=0).is_changed
    assert not do(session, "follow", 2, id=id, source=1).is_changed
    (carried,) = (one for one in session.frame(1).people if one.id == id)
    assert carried.thermal.box == carried.color.box == (2, 2, 10, 20) and not carried.checked
    do(session, "remove", 1, id=id, view="color", is_carried=True)
    (carried,) = (one for one in session.frame(1).people if one.id == id)
    assert not (carried.color or carried.checked)
    assert session.states[:4] == ["edited", "edited", "checked", "new"]


@pytest.mark.parametrize("box", [(-50, -50, -10, -10), (5, 5, 5, 5)])
def test_a_box_with_nothing_in_it_changes_nothing(session, box):
    assert not do(session, "outline", view="color", box=box).is_changed
    assert session.states[0] == "new"
