/** @file Joining the keys and buttons to their commands. */

import { commands } from "./commands.js";
import { make, typed } from "./dom.js";
import { say, state, update, watch } from "./state.js";

/** @import { Command } from "./commands.js" */

/** @type {Record<string, string>} */
const KEY_NAMES = { " ": "Space", Escape: "Esc", ArrowLeft: "←", ArrowRight: "→" };

/** @param {Command} command */
function isUsable({ can, interrupts }) {
  return (state.carried === null || Boolean(interrupts)) && (can?.() ?? true);
}

/** @param {KeyboardEvent} event */
function keyOf(event) {
  const isLetter = /^[a-z]$/i.test(event.key);
  // A sign may need Shift or AltGr, depending on the keyboard.
  if (event.key.length === 1 && !isLetter && !event.metaKey && event.ctrlKey === event.altKey)
    return event.key;
  const held = [
    (event.ctrlKey || event.metaKey) && "Ctrl",
    event.altKey && "Alt",
    event.shiftKey && "Shift",
  ];
  return [...held, isLetter ? event.key.toUpperCase() : event.key].filter(Boolean).join("+");
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const key = keyOf(event);
  const command = Object.values(commands).find(({ keys }) => keys?.includes(key));
  const isForButton = event.target instanceof HTMLButtonElement && (key === "Enter" || key === " ");
  const isForSlider = event.target instanceof HTMLInputElement && key.startsWith("Arrow");
  if (!command || isForButton || isForSlider || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  if (event.repeat && !command.repeats) return;
  if (isUsable(command)) command.run();
  else if (command.otherwise && state.carried === null) say(command.otherwise);
}

/** @param {string | undefined} name */
function commandCalled(name = "") {
  const command = commands[name];
  if (!command) throw new Error(`There is no command called ${name}.`);
  return command;
}

/** @param {Command} command */
function keyCap({ keys: [key = ""] = [] }) {
  return make("kbd", "", KEY_NAMES[key] ?? key.replace("Shift+", "⇧"));
}

/** @param {HTMLButtonElement} button */
function connect(button) {
  const command = commandCalled(button.dataset.command);
  button.addEventListener("click", command.run);
  watch(
    [
      "frame",
      "wanted",
      "selection",
      "tool",
      "fix",
      "carried",
      "history",
      "unsaved",
      "isPlaying",
      "showsOutlines",
    ],
    () => {
      button.disabled = !isUsable(command);
      if (command.isOn) button.ariaPressed = String(command.isOn());
    },
  );
}

export function connectControls() {
  addEventListener("keydown", onKey);
  for (const button of document.querySelectorAll("button"))
    if (button.dataset.command) connect(button);
  for (const slot of document.querySelectorAll("[data-keys]")) {
    const names = slot.getAttribute("data-keys")?.split(" ") ?? [];
    slot.append(...names.map(commandCalled).map(keyCap));
  }
  // The mouse leaves no focus behind, so that Enter, Space and the arrows keep their meaning.
  addEventListener("mousedown", (event) => {
    if (event.target instanceof Element && event.target.closest("button")) event.preventDefault();
  });
  addEventListener("pointerup", () => {
    const focused = document.activeElement;
    if (focused instanceof HTMLElement && !focused.closest("dialog"))
      setTimeout(() => focused.blur());
  });
  const size = typed("brush-size", HTMLInputElement);
  size.valueAsNumber = state.brushSize;
  size.addEventListener("input", () => update({ brushSize: size.valueAsNumber }));
}
