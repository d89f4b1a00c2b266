/** @file The dialog that exports the corrected set, and gives the command to retrain with. */

import { get, messageOf, post } from "./api.js";
import { byId, setText, typed } from "./dom.js";
import { state, watch } from "./state.js";
import { frames, number } from "./words.js";

/** @import { ExportJob } from "./types.js" */

const POLL_TIME = 300; // milliseconds

const start = typed("start-export", HTMLButtonElement);
const progress = typed("export-progress", HTMLProgressElement);
let isFollowing = false;

/** @param {string} text @param {"" | "failed" | "done"} outcome */
function report(text, outcome = "") {
  setText("export-status", text);
  byId("export-status").dataset.state = outcome;
}

/** An export would lack the edits that are not saved yet. */
function allowStart() {
  start.disabled = isFollowing || state.unsaved > 0;
  progress.hidden = !isFollowing;
}

/** @param {Promise<ExportJob>} first */
async function follow(first) {
  isFollowing = true;
  allowStart();
  progress.max = state.states.length;
  try {
    let job = await first;
    while (job.running) {
      progress.value = job.done;
      report(`Exporting ${number(job.done)} of ${frames(progress.max)}…`);
      await new Promise((resolve) => setTimeout(resolve, POLL_TIME));
      job = await get("export");
    }
    if (job.error !== null) throw new Error(job.error);
    const skipped = job.skipped ? ` ${frames(job.skipped)} could not be read.` : "";
    report(`Exported ${frames(job.done - job.skipped)}.${skipped}`, "done");
  } catch (error) {
    report(`The export failed: ${messageOf(error)}`, "failed");
  }
  isFollowing = false;
  allowStart();
}

export async function openExport() {
  const checked = state.states.filter((one) => one === "checked").length;
  setText(
    "export-summary",
    `You have checked ${number(checked)} of ${frames(state.states.length)}.`,
  );
  if (!isFollowing) report(state.unsaved ? "Some edits are not saved yet." : "");
  typed("export", HTMLDialogElement).showModal();
  // One may have been started in another tab, or before a reload.
  const job = await get("export").catch(() => null);
  if (job?.running && !isFollowing) follow(job);
  // The command names a folder that is free, which the last one may no longer be.
  const { retrainCommand } = await get("run").catch(() => state.run);
  setText("retrain-command", retrainCommand ?? "");
}

/** @param {string} name @param {string} command */
function offer(name, command) {
  setText(`${name}-command`, command);
  byId(`copy-${name}`).addEventListener("click", async () => {
    getSelection()?.selectAllChildren(byId(`${name}-command`));
    const label = await navigator.clipboard.writeText(byId(`${name}-command`).textContent).then(
      () => "Copied",
      () => "Press Ctrl+C",
    );
    setText(`copy-${name}`, label);
    setTimeout(() => setText(`copy-${name}`, "Copy"), 2000);
  });
}

export function connectExport() {
  const { exportFolder, exportCommand, retrainCommand } = state.run;
  setText("export-folder", exportFolder);
  offer("export", exportCommand);
  offer("retrain", retrainCommand ?? "");
  byId("retrain").hidden = !retrainCommand;
  byId("no-retrain").hidden = Boolean(retrainCommand);
  start.addEventListener("click", () => follow(post("export")));
  byId("close-export").addEventListener("click", () => typed("export", HTMLDialogElement).close());
  watch(["unsaved"], allowStart);
}
