/** @file Stepping and playing through the open frame's recording. */

import { open } from "./opening.js";
import { entryOf, state, update } from "./state.js";

const STILLS_A_SECOND = 5;

/** @type {Map<string, number[]> | undefined} */
let recordings;
let ticking = 0;

/** The frames of the same recording, in order of time. @param {number} index */
export function recordingOf(index) {
  recordings ??= Map.groupBy(state.run.frames.keys(), (one) => entryOf(one).recording);
  return recordings.get(entryOf(index).recording) ?? [];
}

/** @param {number} index */
export function seek(index) {
  update({ isPlaying: false });
  open(index);
}

/** @param {1 | -1} direction */
export function step(direction) {
  const recording = recordingOf(state.wanted);
  seek(recording[recording.indexOf(state.wanted) + direction] ?? state.wanted);
}

export function playOrPause() {
  if (state.isPlaying) return seek(state.frame?.index ?? state.wanted);
  const recording = recordingOf(state.wanted);
  const seconds = recording.map((index, at) => entryOf(index).seconds ?? at / STILLS_A_SECOND);
  let at = recording.indexOf(state.wanted);
  if (at === recording.length - 1) at = 0;
  const zero = performance.now() / 1000 - (seconds[at] ?? 0);

  function tick() {
    if (!state.isPlaying) return;
    while ((seconds[at + 1] ?? Infinity) <= performance.now() / 1000 - zero) at += 1;
    const index = recording[at] ?? state.wanted;
    if (at === recording.length - 1) return seek(index);
    if (index !== state.wanted) open(index);
    ticking = requestAnimationFrame(tick);
  }

  cancelAnimationFrame(ticking);
  update({ isPlaying: true, selection: null });
  tick();
}
