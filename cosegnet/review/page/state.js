/** @file All that the page knows. Every change goes through `update`, which tells the watchers. */

/** @import { Fix, Frame, FrameState, Person, Pictures, Run, Selection, Sketch, Tool, View } from "./types.js" */

export const state = {
  run: /** @type {Run} */ ({}), // set before anything watches
  states: /** @type {FrameState[]} */ ([]),
  /** The frames that Next goes through, and the last place in it that was opened. */
  route: /** @type {number[]} */ ([]),
  place: -1,
  isRouteDone: false,
  /** The frame that was asked for. `frame` is the one on the screen, which edits go to. */
  wanted: 0,
  frame: /** @type {Frame | null} */ (null),
  pictures: /** @type {Pictures} */ ({}),
  loadError: "",
  isPlaying: false,
  tool: /** @type {Tool} */ ("outline"),
  brushSize: 24, // across, in pixels of the screen
  showsOutlines: true,
  /** The view that the pointer was last in. */
  view: /** @type {View} */ ("color"),
  selection: /** @type {Selection | null} */ (null),
  hovered: /** @type {number | null} */ (null),
  sketches: /** @type {Sketch[]} */ ([]),
  fix: /** @type {Fix | null} */ (null),
  /** How many frames a running carry has been through. */
  carried: /** @type {number | null} */ (null),
  /** For each thing that can be undone: the frame it was done on, and the frames it changed. */
  history: /** @type {{home: number, changed: number[]}[]} */ ([]),
  unsaved: 0,
  saveError: "",
  notice: { text: "" },
};

/** @typedef {keyof typeof state} Key */

/** @type {{keys: Key[], react: () => void}[]} */
const watchers = [];

/** An object that was changed in place counts as changed. @param {Partial<typeof state>} changes */
export function update(changes) {
  Object.assign(state, changes);
  for (const { keys, react } of watchers) if (keys.some((key) => key in changes)) react();
}

/** Calls `react` now, and whenever one of `keys` is set. @param {Key[]} keys @param {() => void} react */
export function watch(keys, react) {
  watchers.push({ keys, react });
  react();
}

/** Says something briefly. @param {string} text */
export function say(text) {
  update({ notice: { text } });
}

/** @param {number | null} id */
export function select(id) {
  update({ selection: id === null ? null : { id, prompts: {} } });
}

/** @returns {Person | undefined} */
export function selectedPerson() {
  return state.frame?.people.find((person) => person.id === state.selection?.id);
}

/** @param {number} index */
export function entryOf(index) {
  const entry = state.run.frames[index];
  if (!entry) throw new RangeError(`There is no frame ${index + 1}.`);
  return entry;
}
