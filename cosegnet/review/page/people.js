/** @file The list of the frame's people, and what can be done to them. */

import { carriable } from "./carrying.js";
import { byId, make, setText } from "./dom.js";
import { inkOn } from "./drawing.js";
import { entryOf, select, state, update, watch } from "./state.js";
import { VIEW_NAMES } from "./words.js";

/** @import { Fix, Person } from "./types.js" */

/** @param {Person} person */
function row({ id, hue, checked, views }) {
  const swatch = make("span", "swatch", String(id));
  Object.assign(swatch.style, { background: hue, color: inkOn(hue) });
  const seenIn = state.run.views
    .filter((view) => views[view])
    .map((view) => VIEW_NAMES[view].toLowerCase());
  const where = seenIn.length > 1 ? "both views" : `${seenIn[0]} only`;
  const source = make(
    "span",
    checked ? "source checked" : "source",
    checked ? "Checked" : "Model-labelled",
  );
  const button = make("button", "person", swatch, source);
  if (state.run.views.length > 1)
    button.append(make("span", seenIn.length > 1 ? "faint" : "lone", where));
  const isSelected = id === state.selection?.id;
  button.id = `person-${id}`;
  button.ariaPressed = String(isSelected);
  button.ariaLabel = `Person ${id}, ${source.textContent}, ${where}`;
  button.addEventListener("click", () => select(isSelected ? null : id));
  button.addEventListener("pointerenter", () => update({ hovered: id }));
  button.addEventListener("pointerleave", () => update({ hovered: null }));
  return make("li", "", button);
}

function listPeople() {
  const people = state.frame?.people.toSorted((a, b) => a.id - b.id) ?? [];
  const focused = document.activeElement?.id ?? "";
  byId("people").replaceChildren(...people.map(row));
  if (focused.startsWith("person-")) document.getElementById(focused)?.focus();
  document.querySelector(".person[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  byId("nobody").hidden = !state.frame || people.length > 0;
  setText("people-count", people.length ? String(people.length) : "");
}

/** @param {Fix | null} fix */
function described(fix) {
  if (!fix) return "Carry a fix along the track";
  if (fix.kind === "follow")
    return `Carry ${fix.ids.length > 1 ? "people" : "person"} ${fix.ids.join(" and ")}`;
  return fix.kind === "merge"
    ? `Carry the merge of ${fix.id} into ${fix.into}`
    : `Carry the removal of ${fix.id}`;
}

export function showPeople() {
  watch(["frame", "selection"], listPeople);
  for (const part of document.querySelectorAll(state.run.views.length < 2 ? ".of-two" : ".of-one"))
    part.remove();
  watch(["frame", "selection", "fix"], () => {
    byId("carry").hidden = !entryOf(state.wanted).tracked;
    setText("carry-what", described(carriable()));
  });
}
