/** @file The fixes that the user can make to the frame on the screen. */

import { revisionOf } from "./frames.js";
import { goToUnchecked } from "./route.js";
import { enqueue, send } from "./saving.js";
import { say, select, state, update } from "./state.js";
import { remember } from "./undoing.js";

/** @import { Answer, Edit, Frame, Selection, Sketch, Span, View } from "./types.js" */

const MOST_CLICKS = 64;

/** @param {number} index @param {Edit} edit @param {string} ifUnchanged */
async function apply(index, edit, ifUnchanged = "That changed nothing.") {
  const answer = await send(index, edit);
  if (answer.changed) remember(index);
  else say(ifUnchanged);
  return answer;
}

/**
 * Shows `sketch` until the server has answered, or the edit is given up.
 * @param {Sketch} sketch
 * @param {(hide: () => void) => Promise<void>} task
 */
function enqueueSketched(sketch, task) {
  const hide = () => update({ sketches: state.sketches.filter((one) => one !== sketch) });
  update({ sketches: [...state.sketches, sketch] });
  enqueue(() => task(hide).finally(hide)).then(() => {
    if (!state.unsaved && state.selection?.id === null) select(null); // adding them was given up
  });
}

/** Fits these people to the other view. @param {Sketch} sketch @param {number[]} ids */
async function mirror({ index, view }, ids) {
  if (ids.length) update({ fix: { index, kind: "follow", ids } });
  if (state.run.views.length < 2) return;
  for (const id of ids) await send(index, { kind: "mirror", view, id });
}

/** Gives somebody new the id that the server chose. @param {Selection} selection @param {Answer} answer */
function name(selection, answer) {
  if (answer.changed) selection.id = answer.person;
  if (state.selection === selection) update({ selection: selection.id ? selection : null });
}

/** @param {Sketch} sketch @returns {Span} */
function spanOf({ points }) {
  return [...(points[0] ?? [0, 0]), ...(points.at(-1) ?? [0, 0])];
}

/**
 * A click refines the selected person, or adds one. A box always adds one.
 * @param {Sketch} sketch
 * @param {boolean} isOn
 */
export function outline(sketch, isOn) {
  const { index, view } = sketch;
  const span = spanOf(sketch);
  const isBox = sketch.kind === "box";
  /** @type {Selection} */
  const selection = (!isBox && state.selection) || { id: null, prompts: {} };
  const { clicks: earlier, box } = selection.prompts[view] ?? {
    clicks: [],
    box: isBox ? span : null,
  };
  const clicks = earlier.slice(1 - MOST_CLICKS);
  if (!isBox) clicks.push([span[0], span[1], isOn]);
  selection.prompts[view] = { clicks, box };
  update({ selection });
  enqueueSketched(sketch, async (hide) => {
    const { id } = selection;
    const ifUnchanged = id ? "That click changed nothing." : "Nobody new was found there.";
    const answer = await apply(index, { kind: "outline", view, id, clicks, box }, ifUnchanged);
    name(selection, answer);
    hide();
    if (answer.changed && answer.person) await mirror(sketch, [answer.person]);
  });
}

/** @param {Frame} before @param {Sketch} sketch @param {"brush" | "erase"} kind */
export function paint(before, sketch, kind) {
  const { index, view, points: stroke, radius } = sketch;
  const selection = state.selection ?? (kind === "brush" ? { id: null, prompts: {} } : null);
  if (selection) selection.prompts = {}; // the clicks no longer describe the outline
  update({ selection });
  enqueueSketched(sketch, async (hide) => {
    const answer = await apply(index, { kind, view, id: selection?.id ?? null, stroke, radius });
    if (selection) name(selection, answer);
    hide();
    if (!answer.changed) return;
    await mirror(sketch, answer.person ? [answer.person] : redrawn(before, answer.frame, view));
  });
}

/** @param {Frame} before @param {Frame} after @param {View} view */
function redrawn(before, after, view) {
  const paths = new Map(before.people.map(({ id, views }) => [id, views[view]?.path]));
  return after.people
    .filter((one) => one.views[view]?.path !== paths.get(one.id))
    .map((one) => one.id);
}

/** @param {Sketch} sketch @param {number} id */
export function split(sketch, id) {
  const { index, view } = sketch;
  update({ tool: "outline", selection: null });
  enqueueSketched(sketch, async () => {
    const { changed, person } = await apply(index, {
      kind: "split",
      view,
      id,
      line: spanOf(sketch),
    });
    if (changed && person) update({ fix: { index, kind: "follow", ids: [id, person] } });
  });
}

/** @param {number} index @param {Extract<Edit, {kind: "remove" | "merge"}>} edit */
function enqueueCarriable(index, edit) {
  enqueue(async () => {
    if ((await apply(index, edit)).changed) update({ fix: { index, ...edit } });
  });
}

/** @param {Frame} frame @param {number} id @param {number} into */
export function merge({ index }, id, into) {
  select(into);
  update({ tool: "outline" });
  enqueueCarriable(index, { kind: "merge", id, into });
}

/** Removes the selected person. @param {View | null} view Only from this one. */
export function remove(view) {
  const id = state.selection?.id;
  if (!state.frame || !id) return;
  select(null);
  enqueueCarriable(state.frame.index, { kind: "remove", id, view });
}

export function accept() {
  if (!state.frame) return;
  const { index } = state.frame;
  enqueue(async () => {
    const answer = await send(index, { kind: "accept", revision: revisionOf(index) });
    if (answer.changed) remember(index);
    if (state.wanted === index) goToUnchecked();
  });
}
