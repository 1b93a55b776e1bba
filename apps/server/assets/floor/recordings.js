// The demo and replay modes. Each feeds the player until its signal is aborted.

import { Problem } from "/dashboard/assets/app/api.js";
import { floorEvents, listRuns } from "./api.js";
import { DEMO_RUNS } from "./demo.js";
import { showNotice, showReplays, showTotals } from "./header.js";
import { CHECK_MS, sleep } from "./waiting.js";

/** @import { Player } from "./player.js" */

/** @type {(player: Player, signal: AbortSignal) => Promise<void>} */
export async function demo(player, signal) {
  const costs = DEMO_RUNS.map((events) =>
    events.reduce((sum, event) => sum + ((event.type === "usage" && event.costUsd) || 0), 0));
  showTotals(costs);
  showNotice(null);
  for (let turn = 0; !signal.aborted; turn++) {
    player.load(DEMO_RUNS[turn % DEMO_RUNS.length], { live: false });
    while (!signal.aborted && !player.rested) await sleep(CHECK_MS);
  }
}

/**
 * Plays the run `runId`, or else the newest that has finished.
 * @type {(player: Player, runId: string, signal: AbortSignal) => Promise<void>}
 */
export async function replay(player, runId, signal) {
  try {
    const runs = await listRuns({}, signal);
    showTotals(runs.map((run) => run.totalCostUsd));
    const finished = runs.filter((run) => run.status !== "RUNNING");
    showReplays(finished, null);
    const wanted = runId || finished[0]?.runId;
    if (!wanted) return showNotice("nothing-finished");
    const { run, events } = await floorEvents(wanted, null, signal);
    showReplays(finished, run);
    player.load(events, { live: false });
    showNotice(null);
  } catch (error) {
    if (!signal.aborted) showNotice(error instanceof Problem && error.status === 404 ? "unknown-run" : "error");
  }
}
