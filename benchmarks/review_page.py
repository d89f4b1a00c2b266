"""Time the review page in Chromium, against a real `cosegnet review` of a copy of FOLDER.

Run it as `python -m benchmarks.review_page FOLDER`. It goes through the suggested frames, looks at
each for two seconds, and then clicks on its largest person, in each view by turns. With
--screenshot it times nothing, and saves the README's picture instead.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
from playwright.sync_api import Page
from scipy.ndimage import distance_transform_edt

from cosegnet.core.views import View
from cosegnet.review.footage import Footage
from cosegnet.review.ordering import helpful_order
from tests.review.browser import LAPTOP, chromium, click, wait_for_frame, wait_until_saved

LOOK = 2000  # milliseconds
NEXT_FRAME, OUTLINE = "the next frame", "a click's outline"
TARGETS = {NEXT_FRAME: 200, OUTLINE: 300}
# From the input until the browser has painted a frame that differs from the one before it.
STOPWATCH = """async (input) => {
    const { state, watch } = await import("./state.js");
    const before = state.frame, { promise, resolve } = Promise.withResolvers();
    let start;
    addEventListener(input, (event) => { start = event.timeStamp; }, { once: true, capture: true });
    const stop = () => setTimeout(() => resolve(performance.now() - start));
    watch(["frame"], () => state.frame !== before && requestAnimationFrame(stop));
    window.stopwatch = promise;
}"""


@contextmanager
def served(folder: Path, overrides: Sequence[str]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch, folder.resolve().name), symlinks=True)
        command = [sys.executable, "-m", "cosegnet", "review", copy, *overrides]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield server.stdout.readline().strip() or sys.exit("the server did not start")
            finally:
                server.terminate()


def click_largest(page: Page, footage: Footage, index: int, view: View) -> None:
    """As if the model had missed them. Where it found nobody, in the middle of the picture."""
    frame = footage.found(index)
    seen = [person[view] for person in frame.people if person[view]]
    mask = max(seen, key=lambda one: one.area).mask if seen else np.ones(frame.shapes[view])
    depth = distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    page.keyboard.down("Shift")
    click(page, view, float(x) + 0.5, float(y) + 0.5)
    page.keyboard.up("Shift")
    wait_until_saved(page)


def measure(page: Page, footage: Footage, count: int) -> None:
    first, *others = helpful_order(footage.entries)[: count + 1]
    if not others:
        sys.exit("the page suggests only one frame of this folder")
    page.evaluate(f"location.hash = {first + 1}")
    wait_for_frame(page, first)
    click_largest(page, footage, first, footage.views[0])  # waits until SAM is loaded
    times = {name: [] for name in TARGETS}
    for index, view in zip(others, cycle(footage.views), strict=False):
        page.evaluate(STOPWATCH, "keydown")
        page.keyboard.press("ArrowRight")
        times[NEXT_FRAME].append(page.evaluate("stopwatch"))
        page.wait_for_timeout(LOOK)
        page.evaluate(STOPWATCH, "pointerup")
        click_largest(page, footage, index, view)
        times[OUTLINE].append(page.evaluate("stopwatch"))
    for name, taken in times.items():
        within = f"{sum(one <= TARGETS[name] for one in taken)} of {len(taken)}"
        spread = f"median {np.median(taken):.0f} ms, longest {max(taken):.0f} ms"
        print(f"{name}: {spread}; {within} within {TARGETS[name]} ms")


def photograph(page: Page, index: int, path: Path) -> None:
    page.evaluate(f"location.hash = {index + 1}")
    wait_for_frame(page, index)
    page.locator(".person").last.click()
    page.mouse.move(0, 0)
    page.screenshot(path=path, type="jpeg", quality=88)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of train or predict")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="for cosegnet review")
    parser.add_argument("--frames", type=int, default=12, help="how many to time")
    parser.add_argument("--screenshot", type=Path, help="such as docs/images/review.jpg")
    parser.add_argument("--frame", type=int, default=1, help="of the screenshot, counted from 1")
    options = parser.parse_args()
    with served(options.folder, options.overrides) as address, chromium() as browser:
        page = browser.new_page(viewport=LAPTOP)
        page.goto(address)
        page.locator("#panes[data-frame]:not([data-frame=''])").wait_for()
        if options.screenshot:
            photograph(page, options.frame - 1, options.screenshot)
        else:
            measure(page, Footage.open(options.folder), options.frames)


if __name__ == "__main__":
    main()
