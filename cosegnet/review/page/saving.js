/** @file The one queue that edits go through. A failed save holds it up until the user decides. */

import { messageOf, post, ServerError } from "./api.js";
import { keep } from "./frames.js";
import { refresh } from "./opening.js";
import { seek } from "./playback.js";
import { say, state, update } from "./state.js";

/** @import { Answer, Edit } from "./types.js" */

/** Ends the task that an edit belongs to. */
class Dropped extends Error {}

let queue = Promise.resolve();
/** @type {PromiseWithResolvers<boolean> | undefined} */
let decision;

/** Runs `task` after all earlier ones. @param {() => Promise<void>} task */
export function enqueue(task) {
  update({ unsaved: state.unsaved + 1 });
  queue = queue
    .then(task)
    .catch((error) => (error instanceof Dropped ? say(error.message) : reportError(error)))
    .finally(() => update({ unsaved: state.unsaved - 1 }));
  return queue;
}

/**
 * Only for a task of the queue. It returns once the edit is on the disk.
 * @param {number} index
 * @param {Edit} edit
 * @returns {Promise<Answer>}
 */
export async function send(index, edit) {
  while (true) {
    try {
      const answer = await post(`frames/${index}/edits`, edit);
      keep(answer.frame);
      return answer;
    } catch (error) {
      if (error instanceof ServerError && error.status === 409) {
        await refresh();
        seek(index);
        throw new Dropped(error.message);
      }
      decision = Promise.withResolvers();
      update({ saveError: messageOf(error) });
      if (!(await decision.promise)) throw new Dropped("The edit was discarded.");
    }
  }
}

/** Sends the edit that failed again, or gives it up. @param {boolean} shouldRetry */
export function decide(shouldRetry) {
  update({ saveError: "" });
  decision?.resolve(shouldRetry);
}

addEventListener("beforeunload", (event) => {
  if (state.unsaved) event.preventDefault();
});
