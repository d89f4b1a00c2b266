/** @file Painting one view: its picture, its people, and what the user is drawing. */

import { pathOf, topOf } from "./shapes.js";
import { selectedPerson, state } from "./state.js";

/** @import { Click, Frame, Person, Point, Sighting, Sketch, View } from "./types.js" */
/** @import { Placement } from "./zoom.js" */
/** @typedef {CanvasRenderingContext2D} Context */

const CRISP_FROM = 2; // screen pixels for each of the picture's
const INK = "#0c0e12";

/** The colour of text that can be read on `hue`. @param {string} hue As #rrggbb. */
export function inkOn(hue) {
  const rgb = Number.parseInt(hue.slice(1), 16);
  return 0.3 * (rgb >> 16) + 0.6 * ((rgb >> 8) & 255) + 0.1 * (rgb & 255) < 115 ? "#fff" : INK;
}

/** @param {Context} context @param {Frame} frame @param {View} view @param {Placement} placement */
export function drawView(context, frame, view, placement) {
  const { scale, x, y } = placement;
  const picture = state.pictures[view];
  const [width, height] = frame.sizes[view];
  const people = state.showsOutlines ? frame.people : [];
  const chosen = selectedPerson();
  context.save();
  context.transform(scale, 0, 0, scale, x, y);
  context.lineJoin = context.lineCap = "round";
  if (picture) {
    context.imageSmoothingEnabled = scale < CRISP_FROM || picture.width < width;
    // The better filter is slow without a GPU, and only a picture that shrinks much needs it.
    const shrinks = 2 * scale * width * devicePixelRatio < picture.width;
    context.imageSmoothingQuality = shrinks ? "medium" : "low";
    context.drawImage(picture, 0, 0, width, height);
  }
  for (const person of people.toSorted((a, b) => Number(a === chosen) - Number(b === chosen))) {
    const seen = person.views[view];
    if (seen) drawOutline(context, person, seen, scale);
  }
  for (const sketch of state.sketches) {
    if (sketch.index === frame.index && sketch.view === view) drawSketch(context, sketch, scale);
  }
  context.restore();
  for (const person of people) {
    const seen = person.views[view];
    if (seen) drawTag(context, person, seen, placement);
  }
  if (!state.showsOutlines) return;
  for (const click of state.selection?.prompts[view]?.clicks ?? [])
    drawClick(context, click, placement);
}

/** With a dark edge, so that it shows on any picture. @param {Context} context @param {Path2D} path @param {string} colour @param {number} width */
function strokeEdged(context, path, colour, width) {
  context.strokeStyle = `${INK}80`;
  context.lineWidth = width * 2;
  context.stroke(path);
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.stroke(path);
}

/** @param {Context} context @param {Person} person @param {Sighting} seen @param {number} scale */
function drawOutline(context, { id, hue }, seen, scale) {
  const isSelected = id === state.selection?.id;
  context.fillStyle = hue + (isSelected || id === state.hovered ? "66" : "38");
  context.fill(pathOf(seen), "evenodd");
  strokeEdged(context, pathOf(seen), isSelected ? "#fff" : hue, (isSelected ? 1.75 : 1.5) / scale);
}

/** @param {Context} context @param {Person} person @param {Sighting} seen @param {Placement} placement */
function drawTag(context, { id, hue }, seen, { scale, x, y }) {
  const head = topOf(seen);
  if (y + (head[1] + seen.box[3]) * scale < 0) return;
  context.font = "600 11px system-ui, sans-serif";
  context.textAlign = "center";
  const width = context.measureText(String(id)).width + 10;
  const [wanted, room] = [x + head[0] * scale, context.canvas.clientWidth];
  if (wanted < -width || wanted > room + width) return;
  const middle = Math.min(Math.max(wanted, width / 2), room - width / 2);
  const top = Math.max(y + head[1] * scale - 20, 2);
  context.beginPath();
  context.roundRect(middle - width / 2, top, width, 16, 4);
  context.fillStyle = hue;
  context.fill();
  context.fillStyle = inkOn(hue);
  context.fillText(String(id), middle, top + 12);
}

/** @param {Context} context @param {Sketch} sketch @param {number} scale */
function drawSketch(context, { kind, points, radius }, scale) {
  const [x, y] = points[0] ?? [0, 0];
  const [endX, endY] = points.at(-1) ?? [0, 0];
  const path = new Path2D();
  if (kind === "click") path.arc(x, y, 11 / scale, 0, 2 * Math.PI);
  else if (kind === "box") path.rect(x, y, endX - x, endY - y);
  else for (const point of points) path.lineTo(...point);
  if (kind === "brush" || kind === "erase") {
    context.strokeStyle = kind === "erase" ? `${INK}b0` : `${selectedPerson()?.hue ?? "#ffffff"}a0`;
    path.lineTo(endX + 0.01, endY); // a single point would not be drawn
    context.lineWidth = 2 * radius;
    context.stroke(path);
  } else {
    strokeEdged(context, path, "#fff", 1.5 / scale);
  }
}

/** @param {Context} context @param {Click} click @param {Placement} placement */
function drawClick(context, [clickX, clickY, isOn], { scale, x, y }) {
  const [left, top] = [x + clickX * scale, y + clickY * scale];
  context.beginPath();
  context.arc(left, top, 6, 0, 2 * Math.PI);
  context.fillStyle = isOn ? "#4fd1a1" : "#ff7a7a";
  context.fill();
  context.fillStyle = INK;
  context.fillRect(left - 3.5, top - 1, 7, 2);
  if (isOn) context.fillRect(left - 1, top - 3.5, 2, 7);
}

/** The brush's size. @param {Context} context @param {Point} spot */
export function drawBrush(context, [x, y]) {
  const ring = new Path2D();
  ring.arc(x, y, state.brushSize / 2, 0, 2 * Math.PI);
  strokeEdged(context, ring, "#fff", 1.25);
}
