// The Agent Floor: a mode puts runs on the team's floor, which the office and the panels show.

import { Problem } from "/dashboard/assets/app/api.js";
import { listenToKeys } from "/dashboard/assets/app/keys.js";
import { here, param } from "/dashboard/assets/app/route.js";
import { rowOf } from "/dashboard/assets/app/rows.js";
import { byId } from "/dashboard/assets/dom.js";
import { floorEvents, logOut } from "./api.js";
import { Controls, reducedMotion } from "./controls.js";
import { DEMO_RUNS } from "./demo.js";
import { announce, showFeed } from "./feed.js";
import { showMode, showNotice } from "./header.js";
import { Live } from "./live.js";
import { Office } from "./office/office.js";
import { showPanels, showTimes } from "./panels.js";
import { demo, replay } from "./recordings.js";
import { Team } from "./team.js";

/** @import { Bookmark } from "./controls.js" */

/** A hidden tab draws no frames, and the floor's time stands still meanwhile. */
const LONGEST_FRAME_MS = 250;

const office = new Office(/** @type {SVGElement} */ (/** @type {Element} */ (byId("office"))));
const team = new Team({
  played(player, event) {
    if (event.type === "handoff" && !reducedMotion.matches) office.carry(event.from, event.to, event.file ?? "");
    announce(team, player);
    draw();
  },
  jumped() {
    office.settle();
    draw();
  },
  changed: draw,
});
const controls = new Controls(team);
let source = new AbortController();

function draw() {
  office.show(team);
  showPanels(team);
  showFeed(team);
}

/** Starts the mode that the address names, and ends the one before. */
function start() {
  source.abort();
  const { signal } = (source = new AbortController());
  team.clear({ live: false });
  showNotice("loading");
  play(history.state, signal).catch((error) => {
    if (!signal.aborted) showNotice(error instanceof Problem && error.status === 404 ? "unknown-run" : "error");
  });
}

/** @type {(bookmark: Bookmark | null, signal: AbortSignal) => Promise<void>} */
async function play(bookmark, signal) {
  const [runId, demoNumber] = [param("run"), Number(param("demo"))];
  const isDemo = demoNumber - 1 in DEMO_RUNS;
  const asked = runId && !isDemo ? floorEvents(runId, null, signal) : null;
  // The replay reports a failure, once it has offered other runs.
  const named = await asked?.catch(() => null);
  signal.throwIfAborted();
  const live = !isDemo && (named?.run.group === "active" || !new URLSearchParams(location.search).has("run"));
  showMode(live ? "live" : isDemo ? "demo" : "replay");
  team.clear({ live });
  controls.begin(bookmark);

  const showing = { team, position: bookmark?.position ?? 1, signal };
  if (!live) return isDemo ? demo(demoNumber, showing) : replay(asked, showing);
  team.followed = runId;
  if (named) team.seat([named], { jump: true });
  return new Live({ team, controls, repo: param("repo"), signal }).keepUp();
}

/** To follow the followed run again, or none, shows them all. @param {string} runId */
function followRun(runId) {
  if (!team.live) return;
  // The button for showing them all is about to be hidden, and would take the focus with it.
  if (!runId) rowOf(team.followed)?.focus();
  team.followed = runId === team.followed ? "" : runId;
  history.replaceState(null, "", here({ run: team.followed }));
  draw();
}

for (const [id, parameter] of [["repo", "repo"], ["replay", "run"], ["demo", "demo"]]) {
  const select = /** @type {HTMLSelectElement} */ (byId(id));
  select.addEventListener("change", () => {
    history.replaceState(null, "", `?${new URLSearchParams({ [parameter]: select.value })}`);
    start();
  });
}
document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  const runId = target.closest("[data-follow]")?.getAttribute("data-follow");
  if (runId != null) followRun(runId);
  if (target.closest(".papers")) byId("tray").querySelector("a")?.focus();
  // For the browser's Back button.
  if (target.closest("a")) history.replaceState(controls.bookmark, "");
});
byId("try-again").addEventListener("click", start);
byId("log-out").addEventListener("click", () => logOut().catch(() => (byId("log-out-failed").hidden = false)));

let lastFrame = performance.now();

/** @param {number} time */
function frame(time) {
  requestAnimationFrame(frame);
  const ms = Math.min(time - lastFrame, LONGEST_FRAME_MS) * controls.rate;
  lastFrame = time;
  if (ms > 0) {
    for (const player of team.players) player.advance(ms);
    office.advance(ms);
  }
  // A live run's clock would go on through a pause.
  if (!(team.live && controls.paused)) {
    office.showFigures(team);
    showTimes(team);
  }
  controls.show();
}

listenToKeys();
start();
requestAnimationFrame(frame);
