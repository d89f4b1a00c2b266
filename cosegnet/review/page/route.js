/** @file Going through the frames in the order in which a look helps most. */

import { load } from "./frames.js";
import { frameInAddress, open } from "./opening.js";
import { say, state, update, watch } from "./state.js";

/** @param {number} index */
const isUnchecked = (index) => state.states[index] !== "checked";

/** Of the open frame in the route, or else of the one at which the route was left. */
function currentPlace() {
  const place = state.route.indexOf(state.wanted);
  return place < 0 ? state.place : place;
}

function nextUnchecked() {
  const [{ route, wanted }, place] = [state, currentPlace()];
  const ahead = [...route.slice(place + 1), ...route.slice(0, place + 1)];
  return ahead.find((index) => index !== wanted && isUnchecked(index));
}

/** @param {number | undefined} index */
function goTo(index) {
  if (index === undefined) return update({ isRouteDone: true });
  update({ isPlaying: false, place: state.route.indexOf(index) });
  open(index);
}

export function goToNext() {
  goTo(state.route[currentPlace() + 1]);
}

export function goToUnchecked() {
  goTo(nextUnchecked());
}

/** From a frame that the timeline led to, this returns to where the route was left. */
export function goToPrevious() {
  const index = state.route[currentPlace() - Number(state.route.includes(state.wanted))];
  if (index === undefined) say("This is the start of the suggested frames.");
  else goTo(index);
}

/** The unchecked frames that the route leaves out. */
export function leftOut() {
  const taken = new Set(state.route);
  return [...state.states.keys()].filter((index) => !taken.has(index) && isUnchecked(index));
}

export function goToLeftOut() {
  const rest = leftOut();
  update({ route: [...state.route, ...rest] });
  goTo(rest[0]);
}

/** Opens the frame in the address, or else the first that is left to check. */
export function startRoute() {
  goTo(frameInAddress() ?? state.route.find(isUnchecked) ?? state.route[0]);
  addEventListener("hashchange", () => goTo(frameInAddress() ?? state.wanted));
  watch(["pictures"], fetchAhead);
}

async function fetchAhead() {
  const here = state.frame?.index;
  if (here === undefined || state.isPlaying || state.carried !== null) return;
  for (const index of new Set([nextUnchecked(), state.route[currentPlace() + 1], here + 1])) {
    if (state.wanted !== here) return;
    // A frame that cannot be read says so when it is opened.
    if (index !== undefined && index in state.states) await load(index).catch(() => {});
  }
}
