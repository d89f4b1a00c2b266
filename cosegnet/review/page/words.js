/** @file Wording that several parts of the page share. */

export const VIEW_NAMES = { color: "Colour", thermal: "Thermal" };

/** @param {number} count */
export function number(count) {
  return count.toLocaleString("en");
}

/** @param {number} count */
export function frames(count) {
  return `${number(count)} ${count === 1 ? "frame" : "frames"}`;
}
