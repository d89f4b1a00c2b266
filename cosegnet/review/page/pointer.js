/** @file Turning the pointer's moves in a pane into clicks, sketches, pans and zooms. */

import { playOrPause } from "./playback.js";
import { personAt } from "./shapes.js";
import { select, state, update, watch } from "./state.js";
import { click, finishSketch } from "./tools.js";
import { move, placementOf, toPicture } from "./zoom.js";

/** @import { Frame, Point, Sketch, View } from "./types.js" */

const LEAST_DRAG = 5; // pixels of the screen
const MOST_POINTS = 5000; // of a stroke
const SKETCHES = /** @type {const} */ ({
  outline: "box",
  split: "line",
  brush: "brush",
  erase: "erase",
  merge: null,
  pan: null,
});

/** Where the pointer is, in the pane that it is over. @type {Partial<Record<View, Point>>} */
export const spots = {};

/** With no `sketch`, it pans. @type {{start: Point, hasMoved: boolean, sketch: Sketch | null} | null} */
let drag = null;

/** @param {MouseEvent} event @returns {Point} */
const spotOf = (event) => [event.offsetX, event.offsetY];
/** @param {Sketch | null} sketch */
const isStroke = (sketch) => sketch?.kind === "brush" || sketch?.kind === "erase";

/** @param {View} view */
function hover(view) {
  const [frame, spot] = [state.frame, spots[view]];
  if (!frame || !spot) return;
  const hovered = personAt(frame, view, toPicture(frame, view, spot));
  if (hovered !== state.hovered || view !== state.view) update({ hovered, view });
}

/** @returns {boolean} Whether there was a drag to give up. */
export function cancelDrag() {
  const ended = drag;
  drag = null;
  update({ sketches: state.sketches.filter((one) => one !== ended?.sketch) });
  return ended !== null;
}

/** @param {Frame} frame @param {View} view @param {PointerEvent} event */
function press(frame, view, event) {
  cancelDrag();
  if (state.isPlaying) return playOrPause();
  const start = spotOf(event);
  const point = toPicture(frame, view, start);
  const kind = event.button === 0 && state.carried === null && SKETCHES[state.tool];
  const radius = Math.max(state.brushSize / 2 / placementOf(frame, view).scale, 0.5);
  const sketch = kind ? { kind, index: frame.index, view, points: [point], radius } : null;
  drag = { start, hasMoved: false, sketch };
  if (kind === "brush" && !state.selection) select(personAt(frame, view, point));
  if (sketch) update({ sketches: [...state.sketches, sketch], showsOutlines: true });
}

/** @param {Frame} frame @param {View} view @param {PointerEvent} event */
function glide(frame, view, event) {
  const spot = spotOf(event);
  const before = spots[view] ?? spot;
  const point = toPicture(frame, view, spot);
  spots[view] = spot;
  if (!drag) return hover(view);
  const { start, sketch } = drag;
  drag.hasMoved ||= Math.hypot(spot[0] - start[0], spot[1] - start[1]) >= LEAST_DRAG;
  if (!sketch) move(frame, view, before, spot);
  else if (!isStroke(sketch)) sketch.points[1] = point;
  else if (sketch.points.push(point) >= MOST_POINTS)
    sketch.points = sketch.points.filter((_, at) => at % 2 === 0);
}

/** @param {Frame} frame @param {View} view @param {PointerEvent} event */
function release(frame, view, event) {
  if (!drag) return;
  const { start, hasMoved, sketch } = drag;
  cancelDrag();
  if (state.carried !== null || (sketch && sketch.index !== frame.index)) return;
  if (sketch && (hasMoved || isStroke(sketch))) return finishSketch(frame, sketch);
  const point = toPicture(frame, view, start);
  const [width, height] = frame.sizes[view];
  if (hasMoved || event.button === 1) return;
  if (point[0] < 0 || point[1] < 0 || point[0] >= width || point[1] >= height) return select(null);
  click(frame, view, point, {
    isOn: event.button === 0 && !event.altKey,
    isForced: event.shiftKey,
  });
}

/** @param {Frame} frame @param {View} view @param {WheelEvent} event */
function scroll(frame, view, event) {
  event.preventDefault();
  // Some browsers count lines, and a touchpad's pinch comes as small steps with Ctrl.
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
  move(frame, view, spotOf(event), spotOf(event), 2 ** (-pixels / 300));
}

/** @param {HTMLCanvasElement} canvas @param {View} view @param {() => void} redraw */
export function listen(canvas, view, redraw) {
  /**
   * @template {keyof HTMLElementEventMap} Name
   * @param {Name} name
   * @param {(frame: Frame, view: View, event: HTMLElementEventMap[Name]) => void} handle
   */
  function on(name, handle) {
    /** @param {HTMLElementEventMap[Name]} event */
    const listener = (event) => {
      if (state.frame) handle(state.frame, view, event);
      const hasRing = state.tool === "brush" || state.tool === "erase";
      if (name !== "pointermove" || drag || hasRing) redraw();
    };
    canvas.addEventListener(name, listener, { passive: false });
  }

  canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
  on("pointerdown", press);
  on("pointermove", glide);
  on("pointerup", release);
  on("pointercancel", cancelDrag);
  on("wheel", scroll);
  on("pointerleave", () => {
    delete spots[view];
    update({ hovered: null });
  });
  watch(["frame"], () => hover(view));
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
}
