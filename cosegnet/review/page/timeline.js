/** @file The strip of the open frame's recording, with a mark for each frame that was worked on. */

import { freshContext, setText, typed } from "./dom.js";
import { recordingOf, seek } from "./playback.js";
import { entryOf, state, watch } from "./state.js";
import { number } from "./words.js";

const LEAST_MARK = 2; // pixels

const canvas = typed("marks", HTMLCanvasElement);
const slider = typed("scrubber", HTMLInputElement);
/** @type {number[]} */
let recording = [];

function drawMarks() {
  const context = freshContext(canvas);
  const { clientWidth: width, clientHeight: height } = canvas;
  const [pitch, colours] = [width / recording.length, getComputedStyle(canvas)];
  const mark = Math.max(pitch > 6 ? pitch - 1 : pitch, LEAST_MARK);
  const suggested = new Set(state.run.order);
  slider.style.setProperty("--pitch", `${Math.max(pitch, 4)}px`);
  // Edited frames come last, so that one among thousands of checked ones still shows.
  for (const kind of ["suggested", "checked", "edited"]) {
    context.fillStyle = colours.getPropertyValue(`--${kind}`);
    const top = kind === "suggested" ? height - 4 : 0;
    for (const [at, index] of recording.entries()) {
      const has = kind === "suggested" ? suggested.has(index) : state.states[index] === kind;
      if (has) context.fillRect(at * pitch, top, mark, height - top);
    }
  }
}

/** @param {number} seconds */
function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${(Math.floor((seconds % 60) * 10 + 1e-6) / 10).toFixed(1).padStart(4, "0")}`;
}

function movePlayhead() {
  if (recording !== recordingOf(state.wanted)) {
    recording = recordingOf(state.wanted);
    slider.max = String(recording.length - 1);
    drawMarks();
  }
  const at = recording.indexOf(state.wanted);
  const { seconds } = entryOf(state.wanted);
  slider.valueAsNumber = at;
  slider.ariaValueText = `${number(at + 1)} / ${number(recording.length)}`;
  setText("position", slider.ariaValueText);
  setText("clock", seconds === null ? "" : clock(seconds));
}

export function showTimeline() {
  watch(["wanted"], movePlayhead);
  watch(["states"], drawMarks);
  watch(["carried"], () => {
    slider.disabled = state.carried !== null;
  });
  new ResizeObserver(drawMarks).observe(canvas);
  slider.addEventListener("input", () => seek(recording[slider.valueAsNumber] ?? state.wanted));
}
