/** @file What a finished click or drag does with each tool, and the hint that says so. */

import { merge, outline, paint, split } from "./fixing.js";
import { personAlong, personAt } from "./shapes.js";
import { say, select, state } from "./state.js";

/** @import { Frame, Point, Sketch, View } from "./types.js" */

/**
 * @param {Frame} frame @param {View} view @param {Point} point
 * @param {{isOn: boolean, isForced: boolean}} keys A forced click selects nobody.
 */
export function click(frame, view, point, { isOn, isForced }) {
  const there = personAt(frame, view, point);
  const selected = state.selection?.id;
  if (state.tool === "merge" && selected && there && there !== selected) {
    return merge(frame, there, selected);
  }
  if (state.tool !== "outline") return select(there);
  if (isOn && !isForced && there && there !== selected) return select(there);
  if (!isOn && !state.selection) {
    if (!there) return say("Select a person first, then right-click what is not theirs.");
    select(there);
  }
  outline({ kind: "click", index: frame.index, view, points: [point], radius: 0 }, isOn);
}

/** @param {Frame} frame @param {Sketch} sketch */
export function finishSketch(frame, sketch) {
  const { kind, view, points } = sketch;
  if (kind === "brush" || kind === "erase") return paint(frame, sketch, kind);
  if (kind === "box") return outline(sketch, true);
  const id = points[0] && points[1] && personAlong(frame, view, points[0], points[1]);
  if (id) split(sketch, id);
  else say("Draw the line across a person.");
}

/** @returns {[string, string]} What the pointer will do, and how. */
export function hint() {
  const { tool, selection, hovered } = state;
  const who = selection?.id ? `person ${selection.id}` : "the new person";
  switch (tool) {
    case "outline":
      if (hovered && hovered !== selection?.id) {
        const forced = selection ? `gives this part to ${who}` : "adds somebody new here";
        return [`Select person ${hovered}`, `Click to select them. Shift-click ${forced}.`];
      }
      return selection
        ? [
            `Refine ${who}`,
            "Click what is missing, right-click what is not theirs. Esc to add somebody else.",
          ]
        : ["Add a person", "Click somebody who was missed, or drag a box around them."];
    case "brush":
      return selection
        ? [`Brush ${who}`, "Paint what is missing. Esc to paint somebody else."]
        : ["Brush", "Start on a person to add to them, or elsewhere to paint somebody new."];
    case "erase":
      return selection
        ? [`Erase from ${who}`, "Paint over what is not theirs. Esc to erase from everybody."]
        : ["Erase from everybody", "Select a person first to leave the others alone."];
    case "split":
      return ["Split", "Drag a line between two people who share one outline."];
    case "merge":
      return selection
        ? [`Merge into ${who}`, "Click the other part of them."]
        : ["Merge", "Click the person to keep, and then the other part of them."];
    case "pan":
      return ["Move", "Drag to move both views, and scroll to zoom. A click selects."];
  }
}
