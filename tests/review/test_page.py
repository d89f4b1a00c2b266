"""The real page in headless Chromium, against the real server with a stand-in for SAM."""

import json
import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn
from playwright.sync_api import expect

from cosegnet.results.frame_index import index_path
from cosegnet.review.footage import Footage
from cosegnet.review.ordering import helpful_order
from cosegnet.review.server import build_app
from cosegnet.review.session import Session
from tests.review.browser import (
    CHROMIUM,
    LAPTOP,
    chromium,
    click,
    drag,
    spot,
    wait_for_frame,
    wait_until_loaded,
    wait_until_saved,
)
from tests.review.conftest import DiscOutliner
from tests.support import predict

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH; try `apt install chromium`"),
]
FRAME, LAST = 12, 15
expect.set_options(timeout=20_000)
# The page takes its messages back after a few seconds, which a busy machine may need to look.
KEEP_MESSAGES = """{
    const later = setTimeout;
    window.setTimeout = (task, time) => later(task, time >= 2000 ? 2 ** 30 : time);
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextmanager
def serving(session):
    app = build_app(session, DiscOutliner(), "secret")
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/secret/"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def rewrite_frames(folder, change):
    header, *lines = index_path(folder, None).read_text().splitlines()
    changed = [json.dumps(record | change(record)) for record in map(json.loads, lines)]
    index_path(folder, None).write_text("\n".join([header, *changed]) + "\n")


@pytest.fixture
def session(folder):
    """One tracked recording, in which the model found nobody."""
    rewrite_frames(folder, lambda _: {"people": [], "tracked": True})
    return Session(Footage.open(folder))


@pytest.fixture
def errors():
    """Of the browser's console. A test takes out those that it expects."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def open_page(browser, errors):
    """No page may ask for anything but its own server's addresses."""
    addresses, requested = {}, []

    def open_page(session, index=FRAME):
        if session not in addresses:
            addresses[session] = stack.enter_context(serving(session))
        page = stack.enter_context(context.new_page())
        page.goto(addresses[session] + ("" if index is None else f"#{index + 1}"))
        if index is not None:
            wait_for_frame(page, index)
        return page

    with browser.new_context(viewport=LAPTOP) as context, ExitStack() as stack:
        context.add_init_script(KEEP_MESSAGES)
        context.on("request", lambda request: requested.append(request.url))
        context.on("console", lambda line: line.type == "error" and errors.append(line.text))
        context.on("weberror", lambda error: errors.append(str(error.error)))
        yield open_page
    assert requested and all(url.startswith(tuple(addresses.values())) for url in requested)


@pytest.fixture
def page(open_page, session):
    return open_page(session)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        wait_until_saved(page)


def add(page, start, end, view="color"):
    drag(page, view, start, end)
    wait_until_saved(page)


def ids(session, index=FRAME):
    return [person.id for person in session.frame(index).people]


def having(session, id):
    return [index for index in range(LAST + 1) if id in ids(session, index)]


def covers(session, id, x, y):
    """In the colour view and in the thermal one."""
    (person,) = (one for one in session.frame(FRAME).people if one.id == id)
    return [bool(seen and seen.mask[y, x]) for seen in (person.color, person.thermal)]


def shown_at(page, view, x, y):
    script = """async ([view, x, y]) => {
        await new Promise(requestAnimationFrame);
        const canvas = document.getElementById(view), pane = canvas.getBoundingClientRect();
        return [...canvas.getContext("2d").getImageData(x - pane.x, y - pane.y, 1, 1).data];
    }"""
    return page.evaluate(script, [view, *spot(page, view, x, y)])


def hold(page, address):
    """Keeps back the next such request. The function that is returned lets it go."""
    held = []
    page.route(address, lambda route: held.append(route), times=1)

    def release():
        while not held:
            page.wait_for_timeout(10)
        held[0].continue_()

    return release


def forget_failed_requests(errors):
    assert any(error.startswith("Failed to load resource") for error in errors)
    errors[:] = [error for error in errors if not error.startswith("Failed to load resource")]


def test_clicks_add_refine_and_select_people_in_both_views(page, session):
    expect(page.locator("#nobody")).to_be_visible()
    bare = shown_at(page, "thermal", 30.5, 30.5)
    click(page, "color", 30, 30)
    click(page, "color", 30, 55)
    click(page, "color", 30, 62, button="right")
    wait_until_saved(page)
    expect(page.locator("#action")).to_have_text("Refine person 1")
    assert ids(session) == [1]
    assert [covers(session, 1, 30, y) for y in (30, 48, 60)] == [[True] * 2] * 2 + [[False] * 2]
    assert shown_at(page, "thermal", 30.5, 30.5) != bare
    press(page, "o")
    assert shown_at(page, "thermal", 30.5, 30.5) == bare

    press(page, "Escape")
    click(page, "thermal", 100, 30)
    expect(page.locator(".person")).to_have_count(2)
    click(page, "color", 30, 30)
    expect(
        page.get_by_role("button", name="Person 1, Checked, both views", pressed=True)
    ).to_be_visible()
    wait_until_saved(page)
    assert ids(session) == [1, 2]


def test_clicks_before_the_first_answer_refine_the_same_person(page, session):
    release = hold(page, "**/edits")
    click(page, "color", 30, 30)
    click(page, "color", 30, 60)
    expect(page.locator("#saving")).to_have_text("Saving…")
    page.keyboard.press(".")
    wait_for_frame(page, FRAME + 1)
    release()
    wait_until_saved(page)
    assert ids(session) == [1] and covers(session, 1, 30, 60) == [True, True]
    assert ids(session, FRAME + 1) == []
    expect(page.locator(".person")).to_have_count(0)


def test_split_merge_and_remove(page, session):
    add(page, (20, 20), (80, 80))
    press(page, "s")
    add(page, (60, 10), (60, 100))
    assert covers(session, 1, 25, 50) == covers(session, 2, 75, 50) == [True, True]
    press(page, "m")
    click(page, "color", 25, 50)
    click(page, "color", 75, 50)
    wait_until_saved(page)
    assert ids(session) == [1] and covers(session, 1, 75, 50) == [True, True]
    page.mouse.move(*spot(page, "thermal", 5, 5))
    press(page, "Shift+X")
    assert covers(session, 1, 25, 50) == [True, False]
    page.get_by_role("button", name="colour only").click()
    press(page, "x")
    assert ids(session) == []
    press(page, "z", "Control+z")
    assert covers(session, 1, 25, 50) == [True, True]


def test_brush_and_erase(page, session):
    press(page, "b")
    add(page, (20, 40), (90, 40))
    assert covers(session, 1, 50, 40) == [True, True] and covers(session, 1, 50, 46) == [False] * 2
    press(page, *"]]]]")
    add(page, (20, 40), (90, 40))
    assert covers(session, 1, 50, 46) == [True, True]
    press(page, "Escape", "e")
    add(page, (50, 20), (50, 60))
    assert covers(session, 1, 50, 40) == [False] * 2 and covers(session, 1, 80, 40) == [True] * 2
    add(page, (140, 100), (150, 100))
    expect(page.locator("#notice")).to_have_text("That changed nothing.")


def test_the_views_zoom_and_move_together(page, session):
    def span(view):
        return spot(page, view, 90, 60)[0] - spot(page, view, 80, 60)[0]

    fitted, held = span("thermal"), spot(page, "color", 80, 60)
    page.mouse.move(*held)
    page.mouse.wheel(0, -600)
    expect(page.locator("figcaption").last).to_contain_text("zoom 4.0")
    assert spot(page, "color", 80, 60) == pytest.approx(held, abs=4)
    assert span("thermal") == pytest.approx(4 * fitted, rel=0.15)
    before = spot(page, "thermal", 80, 60)[0]
    drag(page, "color", (80, 60), (90, 60), button="right")
    assert spot(page, "thermal", 80, 60)[0] - before == pytest.approx(span("color"), rel=0.15)
    click(page, "color", 75, 65)
    press(page, "f")
    assert covers(session, 1, 75, 65)[0] and span("thermal") == pytest.approx(fitted)


def test_a_fix_is_carried_to_a_checked_frame_or_the_end_and_undone_whole(open_page, session):
    page = open_page(session, 9)
    press(page, "Enter")
    wait_until_loaded(page)  # the page then writes the next frame's number into the address
    page.evaluate(f"location.hash = {FRAME + 1}")
    wait_for_frame(page, FRAME)
    add(page, (20, 20), (60, 80))
    press(page, "c")
    expect(page.locator("#notice")).to_have_text("Carried to 3 frames: the recording ends.")
    wait_for_frame(page, FRAME)
    press(page, "Shift+C")
    expect(page.locator("#notice")).to_have_text("Carried to 2 frames: the next frame is checked.")
    assert having(session, 1) == [10, 11, 12, 13, 14, 15]
    wait_for_frame(page, FRAME)
    page.locator("#person-1").click()
    press(page, "x", "c")
    assert having(session, 1) == [10, 11]
    press(page, "z")
    assert having(session, 1) == [10, 11, 13, 14, 15]
    press(page, "z", ",", "z", "z")
    wait_for_frame(page, FRAME)
    assert having(session, 1) == [FRAME] and session.states.count("edited") == 1


def test_a_split_and_a_merge_are_carried(page, session):
    add(page, (20, 20), (80, 80))
    press(page, "s")
    add(page, (60, 10), (60, 100))
    press(page, "c")
    assert having(session, 1) == having(session, 2) == [12, 13, 14, 15]
    wait_for_frame(page, FRAME)
    press(page, "m")
    click(page, "color", 25, 50)
    click(page, "color", 75, 50)
    press(page, "c")
    assert having(session, 1) == [12, 13, 14, 15] and having(session, 2) == []


def test_a_carry_ends_where_the_person_is_lost(page, session, monkeypatch):
    monkeypatch.setattr(DiscOutliner, "follow", lambda *_: None)
    add(page, (20, 20), (60, 80))
    press(page, "c")
    expect(page.locator("#notice")).to_contain_text("the person is no longer found")
    assert having(session, 1) == [FRAME]


def test_escape_stops_a_carry(page, session):
    add(page, (20, 20), (60, 80))
    release = hold(page, f"**/{FRAME - 2}/edits")
    page.keyboard.press("Shift+C")
    wait_for_frame(page, FRAME - 1)
    expect(page.locator("#how")).to_have_text("1 frame so far.")
    page.keyboard.press("Escape")
    release()
    wait_until_saved(page)
    assert having(session, 1) == [10, 11, 12]


def test_accepting_goes_through_the_order_and_then_offers_the_rest(open_page, folder):
    looks = iter(["00"] * 8 + ["ff"] * 8)
    rewrite_frames(folder, lambda _: {"thumbnail": next(looks) * 64})
    session = Session(Footage.open(folder))
    first, second = helpful_order(session.footage.entries)
    page = open_page(session, None)
    wait_for_frame(page, first)
    for key, index in ("ArrowRight", second), ("ArrowLeft", first), ("Enter", second), ("z", first):
        press(page, key)
        wait_for_frame(page, index)
    assert set(session.states) == {"new"}
    press(page, "Enter")
    wait_for_frame(page, second)
    press(page, "Enter")
    expect(page.locator("#progress")).to_contain_text("2 checked 0 edited 14 left")
    expect(page.locator("#route-title")).to_have_text("Every suggested frame is checked.")
    page.get_by_role("button", name="Go on with the other 14 frames").click()
    wait_for_frame(page, session.states.index("new"))


def test_the_timeline_steps_scrubs_and_plays(page):
    press(page, ",")
    wait_for_frame(page, FRAME - 1)
    page.locator("#scrubber").click(position={"x": 2, "y": 16})
    wait_for_frame(page, 0)
    page.locator("#scrubber").fill(str(FRAME))
    press(page, "Space")
    wait_for_frame(page, LAST)
    expect(page.get_by_role("button", name="Play", pressed=False)).to_be_visible()
    expect(page.locator("#position")).to_have_text("16 / 16")


def test_a_frame_that_is_no_longer_wanted_does_not_come_between(page):
    address = page.url
    page.goto("about:blank")  # in case it was fetched ahead
    release = hold(page, "**/frames/1")
    page.goto(address)
    wait_for_frame(page, FRAME)
    page.locator("#scrubber").fill("1")
    page.locator("#scrubber").fill(str(FRAME))
    add(page, (20, 20), (60, 80))
    page.evaluate("""async () => {
        const { state, watch } = await import("./state.js"), { dataset } = document.body;
        dataset.shown = "";
        watch(["pictures"], () => { dataset.shown += `${state.frame.index} ` });
    }""")
    release()
    expect(page.locator("body")).to_have_attribute("data-shown", f"{FRAME} {FRAME} ")
    expect(page.locator("#person-1")).to_have_attribute("aria-pressed", "true")


def test_a_reload_returns_to_the_frame_and_can_still_undo(page, session):
    press(page, ".")
    wait_for_frame(page, FRAME + 1)
    add(page, (20, 20), (60, 80))
    page.reload()
    wait_for_frame(page, FRAME + 1)
    expect(page.locator(".person")).to_have_count(1)
    press(page, "z")
    assert set(session.states) == {"new"}


def test_a_second_tab_adds_to_the_first_and_accepts_only_what_it_saw(
    page, open_page, session, errors
):
    other = open_page(session)
    add(page, (20, 20), (60, 80))
    press(other, "Enter")
    expect(other.locator("#notice")).to_contain_text("changed in another tab")
    expect(other.locator(".person")).to_have_count(1)
    assert session.states[FRAME] == "edited"
    forget_failed_requests(errors)
    add(other, (90, 20), (120, 80))
    press(other, "Enter")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator(".person")).to_have_count(2)
    expect(page.locator("#frame-state")).to_have_text("Checked")


def test_a_failed_save_is_kept_until_it_is_retried_or_discarded(page, session, folder, errors):
    (folder / "corrections").write_text("in the way")
    drag(page, "color", (20, 20), (60, 80))
    drag(page, "color", (90, 20), (120, 80))
    expect(page.locator("#save-error")).to_contain_text("2 edits are not saved.")
    expect(page.locator("#save-reason")).to_contain_text("corrections")
    expect(page.locator("#saving")).to_have_text("Not saved")
    with page.expect_event("dialog") as leaving:
        page.close(run_before_unload=True)
    leaving.value.dismiss()
    (folder / "corrections").unlink()
    page.get_by_role("button", name="Retry").click()
    wait_until_saved(page)
    assert ids(session) == [1, 2]

    page.route("**/edits", lambda route: route.abort(), times=1)
    page.keyboard.press("x")
    expect(page.locator("#save-reason")).to_contain_text("The server does not answer.")
    page.get_by_role("button", name="Discard this edit").click()
    wait_until_saved(page)
    assert ids(session) == [1, 2]
    forget_failed_requests(errors)


def test_a_frame_that_fails_to_load_says_so_and_can_be_tried_again(page, errors):
    page.route("**/frames/1", lambda route: route.abort())
    # In case it was fetched ahead. A focus event would do too, but it tries again by itself.
    page.reload()
    wait_for_frame(page, FRAME)
    page.locator("#scrubber").fill("1")
    expect(page.locator("#load-error")).to_be_visible()
    expect(page.locator("#accept")).to_be_disabled()
    page.unroute("**/frames/1")
    page.get_by_role("button", name="Try again").click()
    wait_for_frame(page, 1)
    forget_failed_requests(errors)


def test_one_camera_has_one_view(open_page, model, few_pairs, tmp_path):
    assert predict(None, few_pairs / "thermal", tmp_path / "alone", model) == 0
    session = Session(Footage.open(tmp_path / "alone"))
    page, found = open_page(session, 0), len(ids(session, 0))
    expect(page.locator("figure")).to_have_count(1)
    add(page, (2, 2), (12, 12), "thermal")
    expect(page.locator(".person")).to_have_count(found + 1)


def test_a_name_is_shown_as_text(open_page, folder):
    name = "<img src=x onerror=alert(1)><b>&amp;"
    rewrite_frames(folder, lambda one: {"names": [name + one["names"][0]] * 2})
    page = open_page(Session(Footage.open(folder.rename(folder.with_name(name)))))
    for place in ("#title", "#frame-name", "#export-folder", "#export-command"):
        expect(page.locator(place)).to_contain_text(name)
        expect(page.locator(f"{place} *")).to_have_count(0)


def test_the_dialog_exports_and_copies_the_commands(page, folder):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator("header button").click()
    page.get_by_role("button", name="Export now").click()
    expect(page.locator("#export-status")).to_have_text("Exported 16 frames.", timeout=60_000)
    assert len(list(folder.glob("corrected/color/*.png"))) == 16
    page.locator("#copy-retrain").click()
    expect(page.locator("#copy-retrain")).to_have_text("Copied")
    assert f"seed.path={folder}/corrections" in page.evaluate("navigator.clipboard.readText()")
