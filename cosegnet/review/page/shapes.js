/** @file People's outlines as paths, and who is at a place. */

import { state } from "./state.js";

/** @import { Frame, Point, Sighting, View } from "./types.js" */

const SAMPLES = 200; // along a line

/** @type {WeakMap<Sighting, Path2D>} */
const paths = new WeakMap();
const tester = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d")
);

/** @param {Sighting} seen */
export function pathOf(seen) {
  const path = paths.get(seen) ?? new Path2D(seen.path);
  paths.set(seen, path);
  return path;
}

/** The highest point. Each ring of the path starts at its own. @param {Sighting} seen @returns {Point} */
export function topOf(seen) {
  const starts = [...seen.path.matchAll(/M(\d+) (\d+)/g)];
  const [, x, y] = starts.find((start) => Number(start[2]) === seen.box[1]) ?? [0, ...seen.box];
  return [Number(x), Number(y)];
}

/** @param {Frame} frame @param {View} view @param {Point} point @returns {number | null} */
export function personAt(frame, view, [x, y]) {
  const found = frame.people.find(({ views }) => {
    const seen = views[view];
    return seen && tester.isPointInPath(pathOf(seen), x, y, "evenodd");
  });
  return found?.id ?? null;
}

/**
 * The selected person if the line crosses them, or else the one it runs through longest.
 * @param {Frame} frame @param {View} view @param {Point} from @param {Point} to
 */
export function personAlong(frame, view, [x, y], [endX, endY]) {
  const met = Array.from({ length: SAMPLES + 1 }, (_, at) =>
    personAt(frame, view, [x + ((endX - x) * at) / SAMPLES, y + ((endY - y) * at) / SAMPLES]),
  ).filter((id) => id !== null);
  const longest = [...Map.groupBy(met, (id) => id).values()].sort((a, b) => b.length - a.length);
  return met.find((id) => id === state.selection?.id) ?? longest[0]?.[0] ?? null;
}
