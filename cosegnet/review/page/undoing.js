/** @file Taking back what this tab did, newest first, on whichever frames it was. */

import { revisionOf } from "./frames.js";
import { seek } from "./playback.js";
import { enqueue, send } from "./saving.js";
import { say, state, update } from "./state.js";
import { frames } from "./words.js";

/** @param {number} home @param {number[]} changed A frame for each edit that was saved. */
export function remember(home, changed = [home]) {
  if (changed.length) update({ history: [...state.history, { home, changed }] });
}

export function undo() {
  const here = state.wanted;
  if (state.selection) state.selection.prompts = {}; // or the next click would redo the last
  enqueue(async () => {
    // After a reload, only the server remembers, and it does so for each frame.
    const { home, changed } = state.history.at(-1) ?? { home: here, changed: [here] };
    const count = new Set(changed).size;
    update({ history: state.history.slice(0, -1) });
    if (changed.includes(home)) update({ fix: null });
    if (home !== state.wanted) seek(home);
    let isUndone = false;
    try {
      for (let index = changed.pop(); index !== undefined; index = changed.pop()) {
        const answer = await send(index, { kind: "undo", revision: revisionOf(index) });
        isUndone ||= answer.changed;
      }
    } finally {
      remember(home, changed); // the rest of a carry, if one of its frames was refused
    }
    if (!isUndone) say("There is nothing to undo.");
    else say(count > 1 ? `Undone in ${frames(count)}.` : "Undone.");
  });
}
