/** @file Putting a frame on the screen. While one loads, all but the last one asked for are dropped. */

import { get, messageOf, post } from "./api.js";
import { forgetPeople, keep, load } from "./frames.js";
import { state, update } from "./state.js";

const PREPARE_AFTER = 250; // milliseconds

let isLoading = false;
let preparing = 0;

/** @param {number} index */
export function open(index) {
  update({ wanted: index, isRouteDone: false });
  if (!isLoading) loadWanted();
}

async function loadWanted() {
  isLoading = true;
  clearTimeout(preparing);
  let index;
  do {
    index = state.wanted;
    await show(index);
  } while (index !== state.wanted);
  isLoading = false;
  if (state.isPlaying || state.carried !== null) return;
  history.replaceState(null, "", `#${index + 1}`);
  // It only saves time, and the first click reports whatever is wrong.
  const prepare = () => post(`frames/${index}/prepare`).catch(() => {});
  if (state.frame) preparing = setTimeout(prepare, PREPARE_AFTER);
}

/** @param {number} index */
async function show(index) {
  // Showing it on the way back to the frame on the screen would only drop the selection.
  const isNeedless = () => index !== state.wanted && state.frame?.index === state.wanted;
  try {
    const { frame, pictures } = await load(index);
    if (isNeedless()) return;
    const isSame = state.frame?.index === index;
    update({
      frame,
      pictures,
      loadError: "",
      ...(isSame ? {} : { selection: null, hovered: null }),
    });
    keep(frame);
  } catch (error) {
    if (isNeedless()) return;
    update({ frame: null, pictures: {}, selection: null, loadError: messageOf(error) });
  }
}

/** The frame in the address, which counts from 1. */
export function frameInAddress() {
  const index = Number(location.hash.slice(1)) - 1;
  return state.run.frames[index] ? index : undefined;
}

/** Takes up what other tabs have done. */
export async function refresh() {
  forgetPeople();
  const before = state.states;
  const states = await get("states").catch(() => before); // opening the frame says what is wrong
  if (state.states === before) update({ states });
  if (!isLoading) loadWanted();
}
