/** @file The frames that were fetched lately. The server forbids the browser to cache them. */

import { get, getPicture } from "./api.js";
import { state, update } from "./state.js";

/** @import { Frame, Pictures } from "./types.js" */

const KEPT = 10;

/** @type {Map<number, Promise<Frame>>} */
const frames = new Map();
/** @type {Map<number, Promise<Pictures>>} */
const pictures = new Map();
/** Of each frame as this tab last showed or changed it. @type {Map<number, string>} */
const revisions = new Map();

/**
 * @template T
 * @param {Map<number, Promise<T>>} cache
 * @param {number} index
 * @param {() => Promise<T>} fetcher
 */
function cached(cache, index, fetcher) {
  const promise = cache.get(index) ?? fetcher();
  cache.delete(index); // so that the first key is the one used longest ago
  cache.set(index, promise);
  for (const key of [...cache.keys()].slice(0, -KEPT)) cache.delete(key);
  promise.catch(() => cache.get(index) === promise && cache.delete(index));
  return promise;
}

/** In turn, or the server would read the pair once for each. @param {number} index */
async function fetchPictures(index) {
  /** @type {Pictures} */
  const found = {};
  for (const view of state.run.views) found[view] = await getPicture(`frames/${index}/${view}.jpg`);
  return found;
}

/** @param {number} index @returns {Promise<{frame: Frame, pictures: Pictures}>} */
export async function load(index) {
  const asked = cached(frames, index, () => get(`frames/${index}`));
  const both = await Promise.all([asked, cached(pictures, index, () => fetchPictures(index))]);
  // An edit may have been answered meanwhile.
  return frames.get(index) === asked ? { frame: both[0], pictures: both[1] } : load(index);
}

/** Takes `frame` as the newest there is, and redraws it if it is open. @param {Frame} frame */
export function keep(frame) {
  frames.delete(frame.index);
  cached(frames, frame.index, async () => frame);
  revisions.set(frame.index, frame.revision);
  if (state.states[frame.index] !== frame.state) {
    update({ states: state.states.with(frame.index, frame.state) });
  }
  if (state.frame?.index !== frame.index) return;
  const id = state.selection?.id;
  const isGone = id && !frame.people.some((person) => person.id === id);
  update(isGone ? { frame, selection: null } : { frame });
}

/** After another tab may have changed them. */
export function forgetPeople() {
  frames.clear();
}

/** @param {number} index */
export function revisionOf(index) {
  return revisions.get(index) ?? "";
}
