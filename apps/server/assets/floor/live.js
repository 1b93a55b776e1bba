// The live mode. The server's stream is only a cue to fetch again.

import { follow } from "/dashboard/assets/app/live.js";
import { byId } from "/dashboard/assets/dom.js";
import { floorEvents, listRuns } from "./api.js";
import { showNotice, showRepositories, showTotals } from "./header.js";
import { CHECK_MS, sleep } from "./waiting.js";

/** @import { Run } from "./api.js" */
/** @import { Player } from "./player.js" */

const RETRY_MS = 3000;

/** One stream lasts as long as the page, whichever repository is chosen. */
let isListening = false;
let cues = 0;

/** Follows the running run of a repository, or of all. With none running, it shows how the last one ended. */
export class Live {
  /** @type {{ runId: string, cursor: string | null } | null} */
  #shown = null;
  /** Another run waits for the floor. */
  #superseded = false;
  #player;
  #repo;
  #signal;

  /**
   * @param {Player} player
   * @param {string} repo
   * @param {AbortSignal} signal
   */
  constructor(player, repo, signal) {
    this.#player = player;
    this.#repo = repo;
    this.#signal = signal;
  }

  /** Refreshes at most once a check, however many changes the server tells of. */
  async keepUp() {
    if (!isListening) follow(() => cues++);
    isListening = true;
    for (let answered = -1; !this.#signal.aborted; await sleep(CHECK_MS)) {
      if (answered === cues && !(this.#superseded && this.#player.rested)) continue;
      const asked = cues;
      try {
        showNotice(await this.#refresh());
        answered = asked;
      } catch {
        if (this.#signal.aborted) return;
        // While the connection is said to be lost, the floor stays as it was.
        showNotice(this.#shown && !byId("reconnecting").hidden ? null : "error");
        await sleep(RETRY_MS);
      }
    }
  }

  /** @returns {Promise<"empty" | "queued" | null>} The notice that fits. */
  async #refresh() {
    const repoId = this.#repo;
    const [all, own, running] = await Promise.all([
      listRuns({}, this.#signal),
      repoId ? listRuns({ repoId }, this.#signal) : null,
      // A run that is resumed keeps its place in the list, which may be far down.
      listRuns({ repoId, state: "running" }, this.#signal),
    ]);
    const runs = own ?? all;
    showRepositories(all.map((run) => run.repoId), this.#repo);
    showTotals(runs.map((run) => run.totalCostUsd));

    let shown = this.#shown && (await this.#catchUp(this.#shown));
    const next = running.find((run) => run.state === "running") ?? lastMoved(shown ? [shown, ...runs] : runs);
    this.#superseded = !!next && next.runId !== shown?.runId && shown?.state !== "running";
    if (next && this.#superseded && (!shown || this.#player.rested)) shown = await this.#take(next.runId);
    if (!shown) return runs.length ? "queued" : "empty";
    return shown.state === "queued" ? "queued" : null;
  }

  /** @param {{ runId: string, cursor: string | null }} shown */
  async #catchUp(shown) {
    const { run, events, nextCursor } = await floorEvents(shown.runId, shown.cursor, this.#signal);
    shown.cursor = nextCursor;
    this.#player.events.push(...events);
    return run;
  }

  /** @param {string} runId */
  async #take(runId) {
    const { run, events, nextCursor } = await floorEvents(runId, null, this.#signal);
    this.#shown = { runId, cursor: nextCursor };
    this.#superseded = false;
    this.#player.load(events, { live: true });
    return run;
  }
}

/** @type {(runs: Run[]) => Run | undefined} */
const lastMoved = (runs) =>
  runs.filter((run) => run.attempt > 0).sort((a, b) => Date.parse(b.updatedAt) - Date.parse(a.updatedAt))[0];
