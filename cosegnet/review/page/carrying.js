/** @file Carrying the last fix along a track, one neighbouring frame after another. */

import { open } from "./opening.js";
import { enqueue, send } from "./saving.js";
import { entryOf, say, state, update } from "./state.js";
import { remember } from "./undoing.js";
import { frames } from "./words.js";

/** @import { Fix } from "./types.js" */

const LONGEST_GAP = 10; // frames without the person, through which a removal or a merge goes on

let shouldStop = false;

/** @param {Fix} fix */
function peopleOf(fix) {
  return fix.kind === "follow" ? fix.ids : [fix.kind === "merge" ? fix.into : fix.id];
}

/** The last fix on this frame, unless somebody else has been selected since. @returns {Fix | null} */
export function carriable() {
  const { frame, fix, selection } = state;
  if (!frame || !entryOf(frame.index).tracked) return null;
  const last = fix?.index === frame.index ? fix : null;
  const id = selection?.id;
  if (!id || (last && peopleOf(last).includes(id))) return last;
  return { index: frame.index, kind: "follow", ids: [id] };
}

export function stopCarrying() {
  shouldStop = true;
}

/** @param {1 | -1} direction */
export function carry(direction) {
  const home = state.wanted;
  shouldStop = false;
  update({ carried: 0, isPlaying: false });
  enqueue(async () => {
    /** @type {number[]} */
    const changed = [];
    try {
      const fix = carriable(); // only now are the edits before it answered
      if (!fix) return say("There is no fix to carry from this frame.");
      update({ fix }); // so that it can then be carried the other way
      const reason = await carryFix(fix, direction, changed);
      const count = new Set(changed).size;
      say(`${count ? `Carried to ${frames(count)}` : "Nothing was carried"}: ${reason}.`);
    } finally {
      remember(home, changed);
      update({ carried: null });
      open(home);
    }
  });
}

/**
 * @param {Fix} fix
 * @param {1 | -1} direction
 * @param {number[]} changed Gets a frame for each edit that is saved.
 * @returns {Promise<string>} Why it ended.
 */
async function carryFix({ index: home, ...fix }, direction, changed) {
  let ids = fix.kind === "follow" ? fix.ids : [];
  let lastChanged = home;
  for (let index = home + direction; !shouldStop; index += direction) {
    if (state.run.frames[index]?.recording !== entryOf(home).recording) {
      return direction > 0 ? "the recording ends" : "the recording starts there";
    }
    const source = index - direction;
    const edits =
      fix.kind === "follow"
        ? ids.map((id) => /** @type {const} */ ({ kind: "follow", id, source }))
        : [{ ...fix, is_carried: true }];
    for (const edit of edits) {
      const answer = await send(index, edit);
      if (answer.frame.state === "checked") return "the next frame is checked";
      if (answer.changed) {
        changed.push(index);
        lastChanged = index;
      }
      if (!answer.frame.people.some(({ id }) => id === edit.id))
        ids = ids.filter((id) => id !== edit.id);
    }
    const isLost =
      fix.kind === "follow" ? !ids.length : Math.abs(index - lastChanged) >= LONGEST_GAP;
    if (isLost) return "the person is no longer found";
    update({ carried: Math.abs(index - home) });
    open(index);
  }
  return "you stopped it";
}
