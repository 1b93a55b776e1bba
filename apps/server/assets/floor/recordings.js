// The demo and replay modes. Each gives the floor to one recording at a time.

import { here } from "/dashboard/assets/app/route.js";
import { floorEvents, listRuns, totals } from "./api.js";
import { DEMO_RUNS } from "./demo.js";
import { showDemos, showNotice, showReplays, showTotals } from "./header.js";
import { CHECK_MS, sleep } from "./sleep.js";
import { sum } from "./team.js";

/** @import { History } from "./api.js" */
/** @import { Team } from "./team.js" */

/** @typedef {{ team: Team, position: number, signal: AbortSignal }} Showing */

/**
 * Plays the demos in turn, from the one with this number.
 * @type {(first: number, showing: Showing) => Promise<void>}
 */
export async function demo(first, { team, position, signal }) {
  const spentUsd = sum(DEMO_RUNS.flat().map((event) => (event.type === "usage" ? event.costUsd : null))) ?? 0;
  showTotals({ runs: DEMO_RUNS.length, spentUsd, costIsEstimate: false });
  showNotice(null);
  for (let number = first; !signal.aborted; number = (number % DEMO_RUNS.length) + 1, position = 1) {
    history.replaceState(null, "", here({ demo: number }));
    showDemos(DEMO_RUNS, number);
    const player = team.playOnly(null, DEMO_RUNS[number - 1], position);
    while (!signal.aborted && !player.rested) await sleep(CHECK_MS);
  }
}

/**
 * Plays the run that has been asked for, or else the newest that has finished.
 * @type {(asked: Promise<History> | null, showing: Showing) => Promise<void>}
 */
export async function replay(asked, { team, position, signal }) {
  const [runs, figures] = await Promise.all([listRuns(signal), totals("", signal)]);
  const finished = runs.filter((run) => run.group !== "active");
  showTotals(figures);
  showReplays(finished, null);
  if (!asked && !finished.length) return showNotice("nothing-finished");
  const { run, events } = await (asked ?? floorEvents(finished[0].runId, null, signal));
  // Back must return to this run, even when a newer one has finished since.
  history.replaceState(history.state, "", here({ run: run.runId }));
  showReplays(finished, run);
  team.playOnly(run, events, position);
  showNotice(null);
}
