/** @file The views, side by side. */

import { byId, freshContext, make } from "./dom.js";
import { drawBrush, drawView } from "./drawing.js";
import { listen, spots } from "./pointer.js";
import { state, watch } from "./state.js";
import { VIEW_NAMES } from "./words.js";
import { move, placementOf, resetZoom, rooms, zoomLevel } from "./zoom.js";

/** @import { Point, View } from "./types.js" */

const STACKED_GAIN = 1.4; // how many times the area it takes to put one view above the other

/** @type {{view: View, figure: HTMLElement, canvas: HTMLCanvasElement, note: HTMLElement}[]} */
const panes = [];
let isDue = false;

export function showPanes() {
  const resizing = new ResizeObserver(redraw);
  for (const view of state.run.views) {
    const canvas = make("canvas", "");
    const note = make("span", "faint");
    const figure = make("figure", "pane", make("figcaption", "", VIEW_NAMES[view], note), canvas);
    Object.assign(canvas, { id: view, role: "img", ariaLabel: `${VIEW_NAMES[view]} view` });
    listen(canvas, view, redraw);
    resizing.observe(canvas);
    panes.push({ view, figure, canvas, note });
    byId("panes").append(figure);
  }
  watch(
    ["frame", "selection", "hovered", "sketches", "showsOutlines", "tool", "brushSize"],
    redraw,
  );
}

/** About the middle of the view. @param {number} factor */
export function zoomBy(factor) {
  /** @type {Point} */
  const middle = [rooms[state.view][0] / 2, rooms[state.view][1] / 2];
  if (state.frame) move(state.frame, state.view, middle, middle, factor);
  redraw();
}

export function zoomToFit() {
  resetZoom();
  redraw();
}

function redraw() {
  if (!isDue) requestAnimationFrame(draw);
  isDue = true;
}

/** Both pictures get the same height, or in a tall window the same width. @param {Record<View, Point>} sizes */
function arrange(sizes) {
  const stage = byId("panes");
  const { clientWidth: width, clientHeight: height } = stage;
  const aspects = panes.map(({ view }) => sizes[view][0] / sizes[view][1]);
  const wide = aspects.reduce((sum, aspect) => sum + aspect, 0);
  const tall = aspects.reduce((sum, aspect) => sum + 1 / aspect, 0);
  const areaBeside = Math.min(height, width / wide) ** 2 * wide;
  const isStacked = Math.min(width, height / tall) ** 2 * tall > STACKED_GAIN * areaBeside;
  stage.classList.toggle("stacked", isStacked);
  for (const [at, { figure }] of panes.entries()) {
    figure.style.flexGrow = String(100 * (aspects[at] ?? 1) ** (isStacked ? -1 : 1));
  }
}

function draw() {
  isDue = false;
  const { frame, tool, hovered, selection } = state;
  if (frame) arrange(frame.sizes);
  for (const { view, canvas } of panes)
    rooms[view] = [canvas.clientWidth || 1, canvas.clientHeight || 1];
  const wouldSelect = hovered && hovered !== selection?.id;
  const action = wouldSelect ? "select" : selection ? "refine" : "add";
  byId("panes").dataset.cursor = tool === "outline" ? action : tool;
  byId("panes").dataset.frame = frame ? String(frame.index) : "";
  for (const { view, canvas, note } of panes) {
    const context = freshContext(canvas);
    const zoom = zoomLevel() > 1 ? ` · zoom ${zoomLevel().toFixed(1)}` : "";
    note.textContent = frame ? frame.sizes[view].join(" × ") + zoom : "";
    if (frame) drawView(context, frame, view, placementOf(frame, view));
    if (spots[view] && (tool === "brush" || tool === "erase")) drawBrush(context, spots[view]);
  }
}
