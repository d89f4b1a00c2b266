/** @file Everything that a key or a button does. A button names its command in `data-command`. */

import { carriable, carry, stopCarrying } from "./carrying.js";
import { typed } from "./dom.js";
import { openExport } from "./exporting.js";
import { accept, remove } from "./fixing.js";
import { open } from "./opening.js";
import { zoomBy, zoomToFit } from "./panes.js";
import { playOrPause, recordingOf, step } from "./playback.js";
import { cancelDrag } from "./pointer.js";
import { goToLeftOut, goToNext, goToPrevious, goToUnchecked } from "./route.js";
import { decide } from "./saving.js";
import { entryOf, select, selectedPerson, state, update } from "./state.js";
import { undo } from "./undoing.js";

/** @import { Tool, View } from "./types.js" */

/**
 * @typedef {object} Command
 * @property {() => void} run
 * @property {string[]} [keys] The first is the one that is shown.
 * @property {() => boolean} [can] Whether it can be used now.
 * @property {string} [otherwise] What to say to its key when it cannot.
 * @property {() => boolean} [isOn] For a button that stays pressed.
 * @property {boolean} [repeats] While its key is held.
 * @property {boolean} [interrupts] It also works while a fix is carried.
 */

/** @param {Tool} tool @param {string} key @returns {Command} */
function toolCommand(tool, key) {
  return { keys: [key], run: () => update({ tool }), isOn: () => state.tool === tool };
}

/** @param {1 | -1} direction @param {string} key @returns {Command} */
function carryCommand(direction, key) {
  const isComing = () => state.unsaved > 0 && entryOf(state.wanted).tracked;
  return {
    keys: [key],
    run: () => carry(direction),
    can: () => state.frame?.index === state.wanted && (carriable() !== null || isComing()),
    otherwise: "To carry a fix, first make one in a frame of a tracked video.",
  };
}

/** @param {() => View} view @returns {Command} */
function removeCommand(view) {
  return { run: () => remove(view()), can: () => Boolean(selectedPerson()?.views[view()]) };
}

/** @param {number} factor */
function resizeBrush(factor) {
  const slider = typed("brush-size", HTMLInputElement);
  slider.valueAsNumber = state.brushSize * factor; // which keeps it within bounds
  update({ brushSize: slider.valueAsNumber });
}

function backOut() {
  if (state.carried !== null) return stopCarrying();
  if (cancelDrag()) return;
  if (state.isRouteDone) update({ isRouteDone: false });
  else if (state.selection) select(null);
  else update({ tool: "outline" });
}

const hasNeighbours = () => recordingOf(state.wanted).length > 1;

/** @type {Record<string, Command>} */
export const commands = {
  outline: toolCommand("outline", "A"),
  brush: toolCommand("brush", "B"),
  erase: toolCommand("erase", "E"),
  split: toolCommand("split", "S"),
  merge: toolCommand("merge", "M"),
  pan: toolCommand("pan", "H"),
  smaller: { keys: ["["], run: () => resizeBrush(0.8), repeats: true },
  larger: { keys: ["]"], run: () => resizeBrush(1.25), repeats: true },
  remove: {
    keys: ["X", "Delete", "Backspace"],
    run: () => remove(null),
    can: () => Boolean(selectedPerson()),
    otherwise: "Select a person first.",
  },
  removeColor: removeCommand(() => "color"),
  removeThermal: removeCommand(() => "thermal"),
  removeHere: {
    ...removeCommand(() => state.view),
    keys: ["Shift+X", "Shift+Delete", "Shift+Backspace"],
    otherwise: "Select a person first, and point at the view to take them from.",
  },
  carryOn: carryCommand(1, "C"),
  carryBack: carryCommand(-1, "Shift+C"),
  backOut: { keys: ["Escape"], run: backOut, interrupts: true },
  undo: {
    keys: ["Z", "Ctrl+Z"],
    run: undo,
    can: () => Boolean(state.history.length || state.unsaved || state.frame?.canUndo),
    otherwise: "There is nothing to undo.",
  },
  accept: {
    keys: ["Enter"],
    run: accept,
    can: () => state.frame?.index === state.wanted && !state.isPlaying,
  },
  next: { keys: ["ArrowRight"], run: goToNext, repeats: true },
  previous: { keys: ["ArrowLeft"], run: goToPrevious, repeats: true },
  unchecked: { run: goToUnchecked },
  leftOut: { run: goToLeftOut },
  stepOn: { keys: ["."], run: () => step(1), can: hasNeighbours, repeats: true },
  stepBack: { keys: [","], run: () => step(-1), can: hasNeighbours, repeats: true },
  play: { keys: [" "], run: playOrPause, can: hasNeighbours, isOn: () => state.isPlaying },
  outlines: {
    keys: ["O"],
    run: () => update({ showsOutlines: !state.showsOutlines }),
    isOn: () => !state.showsOutlines,
  },
  zoomIn: { keys: ["+", "="], run: () => zoomBy(1.4), repeats: true },
  zoomOut: { keys: ["-"], run: () => zoomBy(1 / 1.4), repeats: true },
  fit: { keys: ["F", "0"], run: zoomToFit },
  export: { run: openExport },
  reopen: { run: () => open(state.wanted) },
  retry: { run: () => decide(true), interrupts: true },
  discard: { run: () => decide(false), interrupts: true },
};
