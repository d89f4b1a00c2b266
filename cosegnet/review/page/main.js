/** @file Starts the page. */

import { get, messageOf } from "./api.js";
import { connectControls } from "./controls.js";
import { byId, setText } from "./dom.js";
import { connectExport } from "./exporting.js";
import { refresh } from "./opening.js";
import { showPanes } from "./panes.js";
import { showPeople } from "./people.js";
import { startRoute } from "./route.js";
import { update } from "./state.js";
import { showStatus } from "./status.js";
import { showTimeline } from "./timeline.js";

try {
  const [run, states] = await Promise.all([get("run"), get("states")]);
  update({ run, states, route: run.order, view: run.views[0] });
  startRoute();
  showPanes();
  showPeople();
  showTimeline();
  showStatus();
  connectExport();
  connectControls();
  addEventListener("focus", refresh);
  byId("app").hidden = false;
  byId("start").hidden = true;
} catch (error) {
  setText("start-text", `The review could not be opened. ${messageOf(error)}`);
}
