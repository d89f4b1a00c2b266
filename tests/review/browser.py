"""Driving the review page in headless Chromium, for its tests and its benchmark."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LAPTOP = {"width": 1366, "height": 768}
# The others keep it off the network.
_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS) as browser,
    ):
        yield browser


def wait_until_loaded(page):
    expect(page.locator("#loading")).to_have_js_property("hidden", True)


def wait_for_frame(page, index):
    wait_until_loaded(page)  # or the picture may still be of a frame that has been left
    expect(page.locator("#panes")).to_have_attribute("data-frame", str(index))


def wait_until_saved(page):
    expect(page.locator("#saving")).to_have_text("Saved", timeout=60_000)


def spot(page, view, x, y):
    """Where a point of a view's picture is in the window."""
    script = """async ([view, x, y]) => {
        const { state } = await import("./state.js");
        const { placementOf } = await import("./zoom.js");
        const at = placementOf(state.frame, view);
        const pane = document.getElementById(view).getBoundingClientRect();
        return [pane.x + at.x + x * at.scale, pane.y + at.y + y * at.scale];
    }"""
    return page.evaluate(script, [view, x, y])


def click(page, view, x, y, button="left"):
    page.mouse.click(*spot(page, view, x, y), button=button)


def drag(page, view, start, end, button="left"):
    page.mouse.move(*spot(page, view, *start))
    page.mouse.down(button=button)
    page.mouse.move(*spot(page, view, *end), steps=2)
    page.mouse.up(button=button)
