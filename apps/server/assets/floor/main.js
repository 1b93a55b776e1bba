// The Agent Floor: a source feeds the player, whose scene the office and the panels show.

import { byId } from "/dashboard/assets/dom.js";
import { logOut } from "./api.js";
import { Controls, reducedMotion } from "./controls.js";
import { showNotice } from "./header.js";
import { Live } from "./live.js";
import { Office } from "./office/office.js";
import { addToFeed, resetFeed, showScene, showTimes } from "./panels.js";
import { Player } from "./player.js";
import { demo, replay } from "./recordings.js";

/** A hidden tab draws no frames, and the floor's time stands still meanwhile. */
const LONGEST_FRAME_MS = 250;

const office = new Office(/** @type {SVGElement} */ (/** @type {Element} */ (byId("office"))));
const player = new Player({
  played(event) {
    if (event.type === "handoff" && !reducedMotion.matches) office.carry(event.from, event.to, event.file ?? "");
    addToFeed(event);
    office.show(player.scene);
    showScene(player.scene);
  },
  jumped() {
    office.settle();
    resetFeed(player.events.slice(0, player.position));
    office.show(player.scene);
    showScene(player.scene);
  },
});
const controls = new Controls(player);
let source = new AbortController();

/** Starts the mode that the address names. */
function start() {
  source.abort();
  source = new AbortController();
  const query = new URLSearchParams(location.search);
  const mode = query.get("demo") === "1" ? "demo" : query.has("run") ? "replay" : "live";
  byId(`mode-${mode}`).ariaCurrent = "true";
  byId("demo-note").hidden = mode !== "demo";
  player.load([], { live: false });
  showNotice("loading");
  if (mode === "demo") demo(player, source.signal);
  else if (mode === "replay") replay(player, query.get("run") ?? "", source.signal);
  else new Live(player, query.get("repo") ?? "", source.signal).keepUp();
}

for (const [id, parameter] of [["repo", "repo"], ["replay", "run"]]) {
  const select = /** @type {HTMLSelectElement} */ (byId(id));
  select.addEventListener("change", () => {
    history.replaceState(null, "", `?${new URLSearchParams({ [parameter]: select.value })}`);
    start();
  });
}
byId("try-again").addEventListener("click", start);
byId("log-out").addEventListener("click", () => logOut().catch(() => (byId("log-out-failed").hidden = false)));

let lastFrame = performance.now();

/** @param {number} time */
function frame(time) {
  requestAnimationFrame(frame);
  const ms = Math.min(time - lastFrame, LONGEST_FRAME_MS) * controls.rate;
  lastFrame = time;
  if (ms > 0) {
    player.advance(ms);
    office.advance(ms);
  }
  office.showFigures(player.scene, player.now);
  showTimes(player.scene, player.now);
  controls.show();
}

start();
requestAnimationFrame(frame);
