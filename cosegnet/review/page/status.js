/** @file What the page says: the frame's name, the progress, whether all is saved, and messages. */

import { byId, setText } from "./dom.js";
import { leftOut } from "./route.js";
import { entryOf, state, watch } from "./state.js";
import { hint } from "./tools.js";
import { frames, number } from "./words.js";

const STATE_NAMES = { new: "Not checked", edited: "Edited", checked: "Checked" };
const NOTICE_TIME = 4500; // milliseconds

let fading = 0;

function showFrame() {
  const { frame, wanted, route, loadError } = state;
  const index = frame?.index ?? wanted;
  const kind = state.states[index] ?? "new";
  setText("frame-name", entryOf(index).name);
  byId("frame-name").title = entryOf(index).name;
  setText("frame-state", STATE_NAMES[kind]);
  byId("frame-state").dataset.state = kind;
  const place = route.indexOf(wanted) + 1;
  const kindOfPlace = route.length > state.run.order.length ? "Frame" : "Suggested";
  setText(
    "place",
    place ? `${kindOfPlace} ${number(place)} of ${number(route.length)}` : "Not a suggested frame",
  );
  byId("loading").hidden = frame?.index === wanted || state.isPlaying || loadError !== "";
  byId("load-error").hidden = !loadError;
  setText("load-reason", loadError);
}

function showProgress() {
  for (const kind of Object.keys(STATE_NAMES)) {
    const count = state.states.filter((one) => one === kind).length;
    setText(`count-${kind}`, number(count));
    byId(`bar-${kind}`).style.flexGrow = String(count);
    byId(`bar-${kind}`).hidden = count === 0;
  }
}

function showSaving() {
  const { unsaved, saveError } = state;
  const [kind, text] = saveError
    ? ["failed", "Not saved"]
    : unsaved
      ? ["saving", "Saving…"]
      : ["saved", "Saved"];
  byId("saving").dataset.state = kind;
  setText("saving", text);
  byId("save-error").hidden = !saveError;
  setText(
    "save-title",
    unsaved > 1 ? `${unsaved} edits are not saved.` : "Your edit is not saved.",
  );
  setText("save-reason", saveError);
}

function showHint() {
  const { carried, tool } = state;
  const [action, how] =
    carried === null ? hint() : ["Carrying the fix", `${frames(carried)} so far.`];
  setText("action", action);
  setText("how", how);
  const isActive = carried !== null || (state.selection !== null && !action.startsWith("Select"));
  byId("action").classList.toggle("active", isActive);
  byId("stop").hidden = carried === null;
  byId("size").hidden = tool !== "brush" && tool !== "erase";
}

function showNotice() {
  byId("notice").textContent = state.notice.text;
  clearTimeout(fading);
  fading = setTimeout(() => setText("notice", ""), NOTICE_TIME);
}

function showRouteEnd() {
  byId("route-end").hidden = !state.isRouteDone;
  if (!state.isRouteDone) return;
  const rest = leftOut().length;
  const skipped = state.route.filter((index) => state.states[index] !== "checked");
  const elsewhere = skipped.filter((index) => index !== state.wanted).length;
  const done = rest ? "Every suggested frame is checked." : "Every frame is checked.";
  setText("route-title", skipped.length ? "That was the last of the suggested frames." : done);
  setText(
    "route-text",
    rest ? "The rest are nearly copies of these, so checking them helps less." : "",
  );
  setText("go-unchecked", `Back to the ${number(elsewhere)} unchecked`);
  setText("go-left-out", `Go on with the other ${frames(rest)}`);
  byId("go-unchecked").hidden = !elsewhere;
  byId("go-left-out").hidden = !rest;
}

export function showStatus() {
  document.title = `${state.run.title} · cosegnet review`;
  setText("title", state.run.title);
  watch(["frame", "wanted", "states", "route", "isPlaying"], showFrame);
  watch(["states"], showProgress);
  watch(["unsaved", "saveError"], showSaving);
  watch(["tool", "selection", "hovered", "carried"], showHint);
  watch(["notice"], showNotice);
  watch(["isRouteDone", "states"], showRouteEnd);
}
