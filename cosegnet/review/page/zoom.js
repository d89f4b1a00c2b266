/** @file Which part of each picture is on the screen. The views move together, by the rig. */

/** @import { Frame, Point, View } from "./types.js" */

/** @typedef {{scale: number, x: number, y: number}} Placement From a picture's pixels to its pane's. */

const MOST_ZOOM = 32;

/** Each pane's size, in CSS pixels. @type {Record<View, Point>} */
export const rooms = { color: [1, 1], thermal: [1, 1] };

let zoom = 1;
/** The view that was moved last, and its centre, from -0.5 to 0.5. @type {[View, Point]} */
let lead = ["color", [0, 0]];

/** @param {Frame} frame @param {View} view */
function fitScale({ sizes }, view) {
  return Math.min(rooms[view][0] / sizes[view][0], rooms[view][1] / sizes[view][1]);
}

/** @param {Frame} frame */
function determinant({ rig: [, [a, b], [c, d]] }) {
  return a * d - b * c || 1;
}

/** From a zoom of 2, a person is as large in both views. @param {Frame} frame @param {View} view */
function scaleOf(frame, view) {
  const fit = fitScale(frame, view);
  if (!frame.sizes.color || !frame.sizes.thermal) return fit * zoom;
  /** @param {View} one */
  const area = (one) => fitScale(frame, one) ** 2 * frame.sizes[one][0] * frame.sizes[one][1];
  const ratio = Math.sqrt(area("thermal") / Math.abs(determinant(frame)) / area("color"));
  const catchUp = Math.max(view === "color" ? ratio : 1 / ratio, 1);
  return fit * zoom * Math.min(catchUp, 4) ** Math.min(Math.log2(zoom), 1);
}

/** @param {Frame} frame @param {View} view @returns {Point} */
function centreOf(frame, view) {
  const [leader, [x, y]] = lead;
  const [[left, top], [a, b], [c, d]] = frame.rig;
  if (view === leader) return [x, y];
  if (view === "color") return [left + x * a + y * c, top + x * b + y * d];
  const whole = determinant(frame);
  return [((x - left) * d - (y - top) * c) / whole, ((y - top) * a - (x - left) * b) / whole];
}

/** @param {number} room @param {number} length @param {number} centre */
function offset(room, length, centre) {
  if (length <= room) return (room - length) / 2;
  return Math.min(Math.max(room / 2 - (centre + 0.5) * length, room - length), 0);
}

/** @param {Frame} frame @param {View} view @returns {Placement} */
export function placementOf(frame, view) {
  const scale = scaleOf(frame, view);
  const [x, y] = centreOf(frame, view);
  const [width, height] = frame.sizes[view];
  const room = rooms[view];
  return { scale, x: offset(room[0], width * scale, x), y: offset(room[1], height * scale, y) };
}

/** @param {Frame} frame @param {View} view @param {Point} spot In the pane. @returns {Point} */
export function toPicture(frame, view, spot) {
  const { scale, x, y } = placementOf(frame, view);
  return [(spot[0] - x) / scale, (spot[1] - y) / scale];
}

/**
 * Zooms by `factor`, and puts what was at `from` in the pane at `to`.
 * @param {Frame} frame @param {View} view @param {Point} from @param {Point} to
 */
export function move(frame, view, from, to, factor = 1) {
  const held = toPicture(frame, view, from);
  zoom = Math.min(Math.max(zoom * factor, 1), MOST_ZOOM);
  const scale = scaleOf(frame, view);
  /** @param {0 | 1} axis */
  const centre = (axis) =>
    (held[axis] + (rooms[view][axis] / 2 - to[axis]) / scale) / frame.sizes[view][axis] - 0.5;
  lead = [view, [centre(0), centre(1)]];
}

export function resetZoom() {
  zoom = 1;
}

export function zoomLevel() {
  return zoom;
}
